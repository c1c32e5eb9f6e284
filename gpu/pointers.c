/* Checks where a caller's array lies. A bad address in a kernel would ruin the host's context. */
#include "core/base/convert.h"
#include "gpu/device.h"

#include <inttypes.h>

typedef struct Location {
    unsigned type, managed; /* the type is 0 for memory that CUDA does not know */
    int card;
    CUdeviceptr reachable; /* its address in our context, if it has one */
    CUdeviceptr start;     /* of its allocation */
    size_t size;
} Location;

static Location locate(Gpu *gpu, CUdeviceptr address) {
    Location at = {0};
    CUpointer_attribute wanted[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&at.type, &at.managed, &at.card, &at.reachable, &at.start, &at.size};
    CUresult result =
        TRY_CUDA(gpu, PointerGetAttributes, COUNT_OF(wanted), wanted, answers, address);
    if (result == CUDA_ERROR_INVALID_VALUE)
        return (Location){0};
    driver_check(&gpu->driver, result, "PointerGetAttributes");
    return at;
}

static bool is_on_card(const Location *at) {
    return at->type == CU_MEMORYTYPE_DEVICE || at->managed;
}

static bool holds(const Location *at, CUdeviceptr last) {
    return last >= at->start && last - at->start < at->size;
}

static void check_on_card(Gpu *gpu, const nb_array *array, const Location *at, CUdeviceptr last) {
    if (!is_on_card(at))
        fail(NB_INVALID, "the array is marked NB_CUDA, but its data is not in a GPU's memory; mark "
                         "host memory NB_HOST");
    if (at->card != gpu->index)
        fail(NB_INVALID, "the array is on cuda:%d, but this batch runs on cuda:%d; move it there",
             at->card, gpu->index);
    if (at->reachable != address_of(array->data))
        fail(NB_INVALID,
             "the array belongs to another CUDA context; allocate it in the primary one");
    /* A reserved range of addresses may be mapped only in part, so look at the end too. */
    Location end = locate(gpu, last);
    if ((at->size && !holds(at, last)) || !is_on_card(&end))
        fail(NB_INVALID,
             "the NB_CUDA array of %" PRId64 " bytes runs past the end of its "
             "allocation; check its shape and dtype",
             array_bytes(array));
}

bool check_location(Gpu *gpu, const nb_array *array) {
    Location at = locate(gpu, address_of(array->data));
    CUdeviceptr last = address_of(array->data) + (CUdeviceptr)array_bytes(array) - 1;
    if (array->memory == NB_CUDA)
        check_on_card(gpu, array, &at, last);
    else if (at.type == CU_MEMORYTYPE_DEVICE && !at.managed)
        fail(NB_INVALID, "the array is marked NB_HOST, but its data is on a GPU; mark it NB_CUDA");
    return at.type == CU_MEMORYTYPE_HOST && !at.managed && holds(&at, last);
}

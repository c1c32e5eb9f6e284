/* Moves arrays between a caller and the GPU. The host only copies bytes; a kernel converts. */
#include "core/base/convert.h"
#include "gpu/device.h"
#include "gpu/kernel/conversion.h"

#include <string.h>

enum {
    LANDING_BYTES = 64 << 10,
    /* Below this size, a kernel that accesses pinned memory directly is faster than the copy
     * engine. */
    ENGINE_BYTES = 1 << 20,
    /* From this size on, it is faster to copy straight from a caller's pinned memory and wait, than
     * to stage it. */
    DIRECT_UPLOAD_BYTES = 4 << 20
};

typedef struct Transfer {
    Gpu *gpu;
    Channel *channel;
    const nb_array *into, *from;
} Transfer;

static void under_mutex(Gpu *gpu, void (*body)(void *), void *context) {
    Failure failure;
    pthread_mutex_lock(&gpu->mutex);
    bool done = attempt(&failure, body, context);
    pthread_mutex_unlock(&gpu->mutex);
    if (!done)
        fail_again(&failure);
}

static void compile_converter(void *context) {
    static const char *const files[] = {"gpu/kernel/conversion.h", "gpu/kernel/convert.cu"};
    Gpu *gpu = context;
    KernelSource source = {.name = "conversion", .threads = CONVERSION_THREADS, .hot = true};
    if (!gpu->converter)
        gpu->converter = compile_files(gpu, source, files, COUNT_OF(files));
}

void prepare_transfers(Gpu *gpu) {
    if (!gpu->converter)
        under_mutex(gpu, compile_converter, gpu);
    channel_prepare(gpu, &gpu->compute);
}

/* Maps the indices of `indexed` to places in `stored`. Along an axis where `varying` has length 1,
 * the place stays at 0. A scalar has length 1 along every axis. */
static void set_mapping(Conversion *conversion, const nb_array *indexed, const nb_array *stored,
                        const nb_array *varying) {
    int64_t stride = 1;
    for (int64_t d = indexed->ndim - 1; d >= 0; d--) {
        if (indexed->shape[d] > 1) {
            conversion->shape[conversion->ndim] = indexed->shape[d];
            conversion->strides[conversion->ndim++] =
                varying->ndim && varying->shape[d] > 1 ? stride : 0;
        }
        stride *= stored->ndim ? stored->shape[d] : 1;
    }
}

static bool repeats(const Transfer *transfer) {
    return array_count(transfer->from) != array_count(transfer->into);
}

static bool is_plain_copy(const Transfer *transfer) {
    return transfer->into->dtype == transfer->from->dtype && !repeats(transfer);
}

static Conversion whole_conversion(const nb_array *into, const nb_array *from) {
    return (Conversion){.into = into->data,
                        .from = from->data,
                        .count = array_count(into),
                        .into_dtype = into->dtype,
                        .from_dtype = from->dtype};
}

static void queue_conversion(const Transfer *transfer, const Conversion *conversion) {
    Gpu *gpu = transfer->gpu;
    queue_items(gpu, transfer->channel->stream, gpu->converter, conversion->count, conversion);
}

/* Queues items [first, first + count) of `into`, to be put at `place`, from the GPU's memory. */
static void gather(const Transfer *transfer, void *place, int64_t first, int64_t count) {
    const nb_array *from = transfer->from;
    Conversion conversion = whole_conversion(transfer->into, from);
    conversion.into = place;
    conversion.first = first;
    conversion.count = count;
    conversion.from_mapped = repeats(transfer);
    if (conversion.from_mapped)
        set_mapping(&conversion, transfer->into, from, from);
    else
        conversion.from = (const char *)from->data + first * dtype_size(from->dtype);
    queue_conversion(transfer, &conversion);
}

static void convert_on_gpu(const Transfer *transfer) {
    gather(transfer, transfer->into->data, 0, array_count(transfer->into));
    channel_settle(transfer->gpu, transfer->channel);
}

void upload_bytes(Gpu *gpu, Channel *channel, void *into, const void *from, int64_t bytes) {
    for (int64_t offset = 0; offset < bytes; offset += SEGMENT_BYTES) {
        int64_t size = min64(SEGMENT_BYTES, bytes - offset);
        const void *staged = channel_stage(gpu, channel, (const char *)from + offset, size);
        CUDA(gpu, MemcpyHtoDAsync, address_of(into) + offset, staged, (size_t)size,
             channel->stream);
    }
}

static void upload_scalar(const Transfer *transfer) {
    const nb_array *from = transfer->from;
    Conversion conversion = whole_conversion(transfer->into, from);
    int32_t narrow = 0;
    memcpy(&narrow, from->data, sizeof narrow);
    conversion.scalar = narrow;
    if (dtype_size(from->dtype) > (int64_t)sizeof narrow)
        memcpy(&conversion.scalar, from->data, sizeof conversion.scalar);
    conversion.from = NULL;
    queue_conversion(transfer, &conversion);
}

/* Each item is uploaded once, to the first place that it fills; a second kernel broadcasts it from
 * there. */
static void upload_converted(const Transfer *transfer) {
    const nb_array *into = transfer->into, *from = transfer->from;
    int64_t count = array_count(from), size = dtype_size(from->dtype);
    Conversion conversion = whole_conversion(into, from);
    conversion.into_mapped = repeats(transfer);
    if (conversion.into_mapped)
        set_mapping(&conversion, from, into, from);
    for (conversion.first = 0; conversion.first < count; conversion.first += conversion.count) {
        conversion.count = min64(SEGMENT_BYTES / size, count - conversion.first);
        conversion.from = channel_stage(transfer->gpu, transfer->channel,
                                        (const char *)from->data + conversion.first * size,
                                        conversion.count * size);
        if (!conversion.into_mapped)
            conversion.into = (char *)into->data + conversion.first * dtype_size(into->dtype);
        queue_conversion(transfer, &conversion);
    }
    if (!repeats(transfer))
        return;
    conversion = whole_conversion(into, into);
    conversion.from_mapped = true;
    set_mapping(&conversion, into, into, from);
    queue_conversion(transfer, &conversion);
}

static void upload(const Transfer *transfer) {
    Gpu *gpu = transfer->gpu;
    const nb_array *into = transfer->into, *from = transfer->from;
    bool pinned = check_location(gpu, from);
    int64_t bytes = array_bytes(from);
    if (from->memory == NB_CUDA) {
        convert_on_gpu(transfer);
    } else if (array_count(from) == 1) {
        upload_scalar(transfer);
    } else if (!is_plain_copy(transfer) || bytes < ENGINE_BYTES) {
        upload_converted(transfer);
    } else if (pinned && bytes >= DIRECT_UPLOAD_BYTES) {
        CUDA(gpu, MemcpyHtoDAsync, address_of(into->data), from->data, (size_t)bytes,
             transfer->channel->stream);
        channel_settle(gpu, transfer->channel);
    } else {
        upload_bytes(gpu, transfer->channel, into->data, from->data, bytes);
    }
    gpu->device.counters.bytes_in += bytes;
}

void gpu_write(Device *device, const nb_array *on_device, const nb_array *from) {
    Gpu *gpu = gpu_of(device);
    if (!array_count(on_device))
        return;
    prepare_transfers(gpu);
    upload(&(Transfer){gpu, &gpu->compute, on_device, from});
}

static void produce(void *context, void *staged, int64_t offset, int64_t bytes) {
    const Transfer *transfer = context;
    int64_t size = dtype_size(transfer->into->dtype);
    if (is_plain_copy(transfer) && array_bytes(transfer->into) >= ENGINE_BYTES)
        CUDA(transfer->gpu, MemcpyDtoHAsync, staged, address_of(transfer->from->data) + offset,
             (size_t)bytes, transfer->channel->stream);
    else
        gather(transfer, staged, offset / size, bytes / size);
}

void *gpu_landing(Device *device, int64_t bytes) {
    Gpu *gpu = gpu_of(device);
    if (bytes > LANDING_BYTES)
        return NULL;
    prepare_transfers(gpu);
    gpu->compute.downloading = true;
    return gpu->compute.ring;
}

void gpu_read(Device *device, const nb_array *into, const nb_array *on_device) {
    Gpu *gpu = gpu_of(device);
    Transfer transfer = {gpu, &gpu->compute, into, on_device};
    int64_t bytes = array_bytes(into);
    if (!bytes)
        return;
    prepare_transfers(gpu);
    bool pinned = check_location(gpu, into);
    if (into->memory == NB_CUDA) {
        convert_on_gpu(&transfer);
    } else if (on_device->data == gpu->compute.ring) {
        channel_settle(gpu, &gpu->compute);
        convert_array(into, on_device);
    } else if (pinned && is_plain_copy(&transfer) && bytes >= ENGINE_BYTES) {
        produce(&transfer, into->data, 0, bytes);
        channel_settle(gpu, &gpu->compute);
    } else {
        channel_download(gpu, &gpu->compute, into->data, bytes, produce, &transfer);
    }
    device->counters.bytes_out += bytes;
}

static void deliver(void *context) {
    const Transfer *transfer = context;
    compile_converter(transfer->gpu);
    channel_prepare(transfer->gpu, transfer->channel);
    upload(transfer);
    channel_settle(transfer->gpu, transfer->channel);
}

void gpu_deliver(Device *device, const nb_array *into, const nb_array *on_host) {
    Gpu *gpu = gpu_of(device);
    if (!array_count(into))
        return;
    refuse_after_fork();
    check_location(gpu, into);
    if (into->memory == NB_HOST)
        convert_array(into, on_host);
    else
        under_mutex(gpu, deliver, &(Transfer){gpu, &gpu->delivery, into, on_host});
}

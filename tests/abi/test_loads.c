/* Loads, uses and unloads the library a thousand times, and weighs what stays.
 *
 * This program's malloc ends each block with a mark that tells who asked for it, because NVIDIA's
 * driver keeps blocks of its own. test_faults shows that it gets back every handle of ours. */
#include "tests/support/process.h"
#include "tests/support/tour.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <stdio.h>

typedef enum Owner { OURS, DRIVERS, OWNERS } Owner;

static _Atomic int64_t live_bytes[OWNERS];
static uintptr_t driver_start, driver_size;

static uintptr_t *mark_in(void *block) {
    return (uintptr_t *)((char *)block + malloc_usable_size(block)) - 1;
}

static uintptr_t mark_for(const void *block, Owner owner) {
    return ((uintptr_t)block ^ 0x9E3779B97F4A7C15) + owner;
}

static void *marked(void *block, const void *caller) {
    Owner owner = (uintptr_t)caller - driver_start < driver_size ? DRIVERS : OURS;
    if (block) {
        *mark_in(block) = mark_for(block, owner);
        live_bytes[owner] += (int64_t)malloc_usable_size(block);
    }
    return block;
}

static void *unmarked(void *block) {
    for (Owner owner = OURS; block && owner < OWNERS; owner++)
        if (*mark_in(block) == mark_for(block, owner)) {
            *mark_in(block) = 0;
            live_bytes[owner] -= (int64_t)malloc_usable_size(block);
        }
    return block;
}

#define WITH_MARK(size) ((size) + sizeof(uintptr_t))
#define CALLER __builtin_return_address(0)

void *malloc(size_t size) {
    return marked(__libc_malloc(WITH_MARK(size)), CALLER);
}

void *calloc(size_t count, size_t size) {
    return marked(__libc_calloc(1, WITH_MARK(count * size)), CALLER);
}

void *realloc(void *block, size_t size) {
    return marked(__libc_realloc(unmarked(block), WITH_MARK(size)), CALLER);
}

int posix_memalign(void **block, size_t alignment, size_t size) {
    *block = marked(__libc_memalign(alignment, WITH_MARK(size)), CALLER);
    return *block ? 0 : ENOMEM;
}

void free(void *block) {
    __libc_free(unmarked(block));
}

static int find_driver(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    for (int k = 0; strstr(library->dlpi_name, "libcuda.so") && k < library->dlpi_phnum; k++)
        if (library->dlpi_phdr[k].p_type == PT_LOAD && library->dlpi_phdr[k].p_flags & PF_X) {
            driver_start = library->dlpi_addr + library->dlpi_phdr[k].p_vaddr;
            driver_size = library->dlpi_phdr[k].p_memsz;
        }
    return 0;
}

static void load_use_and_unload(const char *path, Tour *tour, int cycles) {
    for (int k = 0; k < cycles; k++) {
        Library library;
        void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
#define FIND(name) library.name = dlsym(handle, "nb_" #name);
        NB_FUNCTIONS(FIND)
        tour->nb = &library;
        tour->long_ticks = k % 50 ? 5 : TOUR_QUEUED_GPU_TICKS;
        ASSERT_TOUR(tour);
        tour->nb = NULL;
        dlclose(handle);
    }
}

/* The limit of a plan is 90% of what is free at that time. */
static int64_t free_on_device(nb_batch *batch) {
    const char *text = NULL;
    ASSERT_OK(batch, nb()->plan(batch, tour_config(""), &text));
    return json_integer_value(
        json_object_get(json_object_get(parse_json(text), "memory"), "limit"));
}

TEST(a_thousand_loads_leave_memory_flat) {
    enum { WARM_UP = 10, PARTS = 4 };
    nb_batch *keeper = open_batch(NULL); /* of a GPU's context, which takes 0.4 s to make */
    bool is_emulated = !on_gpu() && !json_object_get(describe(keeper), "threads");
    int cycles = is_emulated ? 2 : 1000 / PARTS;
    const char *path = library_path();
    Tour *tour = new_tour("{\"threads\": 2}", false);
    dl_iterate_phdr(find_driver, NULL);
    load_use_and_unload(path, tour, WARM_UP);
    int descriptors = open_descriptors(), threads = running_threads(), mappings = memory_mappings();
    int64_t on_device = free_on_device(keeper);
    printf("cycles, and the bytes of heap that stayed: ours, the driver's\n");
    int64_t before[] = {live_bytes[OURS], live_bytes[DRIVERS]}, ours = 0, drivers = 0;
    for (int part = 1; part <= PARTS; part++) {
        load_use_and_unload(path, tour, cycles);
        ours = live_bytes[OURS] - before[OURS], drivers = live_bytes[DRIVERS] - before[DRIVERS];
        printf("cycle %d: %lld, %lld\n", part * cycles, (long long)ours, (long long)drivers);
    }
    fflush(stdout);
    /* The smallest block, lost once in each cycle, would make 24,000 bytes. */
    ck_assert_int_lt(ours, 12000);
    ck_assert_int_lt(drivers, 4 << 20);
    ck_assert_int_le(on_gpu() ? on_device - free_on_device(keeper) : 0, 4 << 20);
    ck_assert_int_eq(open_descriptors(), descriptors);
    ck_assert_int_lt(memory_mappings(), mappings + 20);
    ck_assert(threads_fall_to(threads));
}

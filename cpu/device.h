/* What the files of the CPU back end share. */
#ifndef NB_CPU_DEVICE_H
#define NB_CPU_DEVICE_H

#include "core/base/cache.h"
#include "core/base/pool.h"
#include "core/linear/linear.h"
#include "cpu/processor.h"

typedef struct Cpu {
    Device device;
    Arena arena;
    Cache cache;
    Processor processor;
    Pool *pool;
    int64_t pool_stack_bytes;
    const struct Lapack *lapack;
} Cpu;

static inline Cpu *cpu_of(Device *device) {
    return (Cpu *)device;
}

/* cpu.c */
void *cpu_allocate(Device *device, int64_t bytes);
void cpu_release(Device *device, void *memory);
void check_on_host(const nb_array *array);

/* kernels.c */
Kernel *cpu_compile(Device *device, const KernelSource *source);
void cpu_unload(Device *device, Kernel *kernel);
void cpu_bind(Device *device, Kernel *kernel, void *const *arrays, int count);
void cpu_launch(Device *device, Kernel *kernel, int64_t blocks, const void *arguments,
                size_t bytes);

/* Runs a loop whose body needs this much stack. The caller takes part if it has that much. */
void cpu_run(Cpu *cpu, Loop loop, int64_t stack_bytes);

/* lapack.c */
void cpu_need_linear_algebra(Device *device);
void cpu_add_moments(Device *device, double *moments, const double *samples, int64_t simulations,
                     int64_t width, int64_t rows, int64_t capacity);
void cpu_solve_readout(Device *device, const ReadoutProblem *problem);
void cpu_ridge(Device *device, const RidgeProblem *problem);

#endif

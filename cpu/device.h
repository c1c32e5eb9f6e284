/* The parts of the CPU back end, as they know each other. */
#ifndef NB_CPU_DEVICE_H
#define NB_CPU_DEVICE_H

#include "core/base/cache.h"
#include "core/base/pool.h"
#include "cpu/processor.h"

typedef struct Cpu {
    Device device;
    Arena arena;
    Cache cache;
    Processor processor;
    int threads;
    Pool *pool;
    int64_t pool_stack_bytes;
} Cpu;

static inline Cpu *cpu_of(Device *device) {
    return (Cpu *)device;
}

/* cpu.c */
void *cpu_allocate(Device *device, int64_t bytes);
void cpu_release(Device *device, void *memory);

/* kernels.c */
Kernel *cpu_compile(Device *device, const KernelSource *source);
void cpu_unload(Device *device, Kernel *kernel);
void cpu_bind(Device *device, Kernel *kernel, void *const *arrays, int count);
void cpu_launch(Device *device, Kernel *kernel, int64_t blocks, const void *arguments,
                size_t bytes);

/* Runs a loop on all threads, each of which needs this much stack. */
void cpu_run(Cpu *cpu, Loop loop, int64_t stack_bytes);

#endif

#include "cpu/processor.h"

#include "core/base/text.h"

#include <fenv.h>
#include <stdio.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <xmmintrin.h>

static const char *brand(Arena *arena) {
    unsigned words[13] = {0};
    for (unsigned k = 0, *at = words; k < 3; k++, at += 4)
        __get_cpuid(0x80000002 + k, at, at + 1, at + 2, at + 3);
    const char *name = (const char *)words + strspn((const char *)words, " ");
    int length = (int)strlen(name);
    while (length && name[length - 1] == ' ')
        length--;
    return length ? formatted(arena, "%.*s", length, name) : "x86-64";
}

/* __builtin_cpu_supports also checks that the operating system saves these registers. */
static int widest_vector(void) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        return 64;
    return __builtin_cpu_supports("avx2") ? 32 : 16;
}

Processor find_processor(Arena *arena) {
    static const unsigned leaves[][2] = {{0, 0}, {1, 0}, {7, 0}, {7, 1}, {0x80000001, 0}};
    Processor processor = {.name = brand(arena), .vector_bytes = widest_vector()};
    Text features = {.arena = arena};
    text_add(&features, "%s %d", processor.name, processor.vector_bytes);
    for (int k = 0; k < COUNT_OF(leaves); k++) {
        unsigned a = 0, b = 0, c = 0, d = 0;
        __get_cpuid_count(leaves[k][0], leaves[k][1], &a, &b, &c, &d);
        text_add(&features, " %x %x %x %x", a,
                 leaves[k][0] == 1 ? 0 : b /* differs between cores */, c, d);
    }
    processor.features = text_string(&features);
    return processor;
}

/* The C library prints and reads numbers in the rounding mode of the x87 unit. */
static uint16_t swap_x87_control(uint16_t control) {
    uint16_t before = 0;
    __asm__ volatile("fnstcw %0" : "=m"(before));
    if (before != control)
        __asm__ volatile("fldcw %0" ::"m"(control));
    return before;
}

FloatMode float_mode_enter(bool flush_denormals) {
    enum { X87_DEFAULT = 0x037F };
    enum { TRAPS_MASKED = 0x1F80, FLUSH_RESULTS = 0x8000, FLUSH_OPERANDS = 0x40 };
    FloatMode before = {.control = _mm_getcsr(), .status = swap_x87_control(X87_DEFAULT)};
    _mm_setcsr(TRAPS_MASKED | (flush_denormals ? FLUSH_RESULTS | FLUSH_OPERANDS : 0));
    return before;
}

void float_mode_restore(FloatMode mode) {
    _mm_setcsr((unsigned)mode.control);
    swap_x87_control((uint16_t)mode.status);
}

#else
#include <sys/auxv.h>
#include <sys/utsname.h>

Processor find_processor(Arena *arena) {
    struct utsname system = {.machine = "CPU"};
    char model[32] = "";
    uname(&system);
    FILE *file = fopen("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", "re");
    if (file) {
        if (!fgets(model, sizeof model, file))
            *model = '\0';
        fclose(file);
    }
    return (Processor){.name = formatted(arena, "%s", system.machine),
                       .features = formatted(arena, "%s %lx %lx %s", system.machine,
                                             getauxval(AT_HWCAP), getauxval(AT_HWCAP2), model),
                       .vector_bytes = 16};
}

#if defined(__aarch64__)
FloatMode float_mode_enter(bool flush_denormals) {
    enum { FLUSH = 1 << 24 };
    FloatMode before;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(before.control), "=r"(before.status));
    float_mode_restore((FloatMode){.control = flush_denormals ? FLUSH : 0});
    return before;
}

void float_mode_restore(FloatMode mode) {
    __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" ::"r"(mode.control), "r"(mode.status));
}
#else
/* Other processors keep their denormals. */
FloatMode float_mode_enter(bool flush_denormals) {
    (void)flush_denormals;
    FloatMode before = {.control = (uint64_t)fegetround()};
    fesetround(FE_TONEAREST);
    return before;
}

void float_mode_restore(FloatMode mode) {
    fesetround((int)mode.control);
}
#endif
#endif

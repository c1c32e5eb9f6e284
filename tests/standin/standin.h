/* A stand-in for NVIDIA's driver, NVRTC, cuBLAS and cuSOLVER, all in one libcuda.so.1.
 *
 * Its device memory is the host's. It compiles kernels as C++ and runs their threads one after
 * another, so they may not use barriers. Queued work is put off until something waits for it,
 * which shows up a missing wait. It says nothing about a real GPU's speed or limits.
 *
 * use_standin() puts it in place of all four. With only its folder in LD_LIBRARY_PATH it replaces
 * just the driver: then the real NVRTC compiles, and launches do nothing. */
#ifndef NB_TESTS_STANDIN_STANDIN_H
#define NB_TESTS_STANDIN_STANDIN_H

#include <stdbool.h>

typedef struct Card {
    int processors, kilohertz, float64_ratio;
    bool has_watchdog;
} Card;

/* Exported as `standin`. */
typedef struct Standin {
    /* These two come first, where test_dlpack.py reads them. */
    _Atomic int pushed;  /* contexts, on all threads */
    _Atomic int misuses; /* calls without a context, or with bad arguments */
    int version, cards;
    int fail_at, fail_with; /* the call with this number gives this CUresult */
    const char *missing;    /* cuGetProcAddress succeeds for this name, and gives NULL */
    Card card;
    int architecture;            /* the card's */
    int nvrtc_version, known[4]; /* 1208 for 12.8, and the architectures that it compiles for */
    _Atomic int compiled_for;
    bool is_slow;      /* work is never done when it is polled */
    _Atomic int spins; /* waits for slow work in which the real driver would not sleep */
    /* If set, a generated kernel is not run, and moves the card's clock on by this much. */
    double (*launch_seconds)(const void *arguments);
    _Atomic int calls, waits, timings;
    _Atomic int live; /* allocations, handles and retained contexts */
} Standin;

extern Standin standin;

/* Between the stand-in's files. Counts a call, and returns its error or 0. */
int standin_enter(bool needs_context);
int standin_misuse(void);
void standin_run_all(void);

#endif

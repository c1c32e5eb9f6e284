#include "core/base/error.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Trap {
    jmp_buf jump;
    Failure *failure;
    struct Trap *outer;
} Trap;

/* A pthread key, because a loaded library's _Thread_local variables are allocated on first use, and
 * glibc aborts if that fails. */
static pthread_key_t innermost;
static bool has_key;

/* The priority puts this before the constructors of a program that links the library statically. */
__attribute__((constructor(101))) static void make_key(void) {
    has_key = pthread_key_create(&innermost, NULL) == 0;
}

bool attempt(Failure *failure, void (*body)(void *), void *context) {
    Trap trap;
    trap.failure = failure;
    trap.outer = has_key ? pthread_getspecific(innermost) : NULL;
    if (!has_key || pthread_setspecific(innermost, &trap) != 0) {
        *failure = (Failure){NB_NO_MEMORY, "out of host memory for a thread's own data"};
        return false;
    }
    if (setjmp(trap.jump)) {
        pthread_setspecific(innermost, trap.outer);
        return false;
    }
    body(context);
    pthread_setspecific(innermost, trap.outer);
    return true;
}

void fail_again(const Failure *failure) {
    Trap *trap = pthread_getspecific(innermost);
    if (failure != trap->failure)
        *trap->failure = *failure;
    longjmp(trap->jump, 1);
}

/* The length of the whole UTF-8 character at `text`, or 0. */
static int character_length(const unsigned char *text) {
    int length = *text < 0x80 ? 1 : *text < 0xC2 ? 0 : *text < 0xE0 ? 2 : *text < 0xF0 ? 3 : 4;
    for (int k = 1; k < length; k++)
        if ((text[k] & 0xC0) != 0x80)
            return 0;
    int start = length > 2 ? text[0] << 8 | text[1] : 0xE0A0;
    bool overlong = start < 0xE0A0 || (start >= 0xF000 && start < 0xF090);
    bool surrogate = start >= 0xEDA0 && start < 0xEE00;
    return overlong || surrogate || start >= 0xF490 ? 0 : length;
}

void mend_encoding(char *message) {
    while (*message) {
        int length = character_length((const unsigned char *)message);
        if (!length)
            *message++ = '?';
        message += length;
    }
}

void fail(nb_status status, const char *format, ...) {
    Failure failure = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure.message, sizeof failure.message, format, arguments);
    va_end(arguments);
    mend_encoding(failure.message);
    fail_again(&failure);
}

void refuse(const char *place, const char *format, ...) {
    char reason[1536];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    fail(NB_INVALID, "%.400s: %s", *place ? place : "/", reason);
}

void *allocate(size_t bytes) {
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        fail(NB_NO_MEMORY, "out of host memory: could not allocate %zu bytes", bytes);
    return memory;
}

int64_t size_add(int64_t a, int64_t b) {
    int64_t sum = 0;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

int64_t size_mul(int64_t a, int64_t b) {
    int64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

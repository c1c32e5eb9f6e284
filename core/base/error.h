/* Failures unwind to the nearest attempt() on their thread. Whatever must be freed on the way
 * belongs to an arena, or to an object that its owner tears down after the attempt. */
#ifndef NB_CORE_BASE_ERROR_H
#define NB_CORE_BASE_ERROR_H

#include <neurobatch.h>
#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef struct Failure {
    nb_status status;
    char message[2048];
} Failure;

/* Runs body(context). Returns false if it failed, and only then writes *failure. */
bool attempt(Failure *failure, void (*body)(void *), void *context);

_Noreturn void fail(nb_status status, const char *format, ...) PRINTF_LIKE(2, 3);

/* Passes a caught failure on, after cleaning up. */
_Noreturn void fail_again(const Failure *failure);

/* Refuses bad input with NB_INVALID and the message "PLACE: ...". */
_Noreturn void refuse(const char *place, const char *format, ...) PRINTF_LIKE(2, 3);

/* Replaces bytes that are not UTF-8 with ?. Hosts are promised UTF-8, but a message quotes input
 * and may be cut within a character. */
void mend_encoding(char *message);

/* Zeroed memory for free(); fails with NB_NO_MEMORY. Every heap allocation goes through here. */
void *allocate(size_t bytes);

/* Arithmetic on sizes >= 0 that saturates at INT64_MAX, so that an overflow fails any limit. */
int64_t size_add(int64_t a, int64_t b);
int64_t size_mul(int64_t a, int64_t b);

static inline int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

#endif

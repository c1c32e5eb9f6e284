/* What this process holds, for tests of leaks. These allocate nothing that stays. */
#ifndef NB_TESTS_SUPPORT_PROCESS_H
#define NB_TESTS_SUPPORT_PROCESS_H

#include <stdbool.h>
#include <stddef.h>

/* glibc's allocator, for a test program that defines malloc itself. */
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t),
    *__libc_memalign(size_t, size_t), __libc_free(void *);

int open_descriptors(void);
int running_threads(void);
int memory_mappings(void);

/* Waits until no more than so many threads run; one that was joined may still be listed.
 * Gives up after a minute. */
bool threads_fall_to(int count);

#endif

/* What this process holds, for tests of leaks. These allocate nothing that stays. */
#ifndef NB_TESTS_SUPPORT_PROCESS_H
#define NB_TESTS_SUPPORT_PROCESS_H

#include <stdbool.h>

int open_descriptors(void);
int running_threads(void);
int memory_mappings(void);

/* Waits until no more than so many threads run; one that was joined may still be listed.
 * Gives up after a minute. */
bool threads_fall_to(int count);

#endif

/* What the system allows this process, from /proc and the control groups. */
#ifndef NB_CORE_BASE_SYSTEM_H
#define NB_CORE_BASE_SYSTEM_H

#include <stdint.h>

/* The number that follows `key` at the start of a line of folder/name, after `skipped` other
 * words; `fallback` if there is none. An empty key stands for the first line. */
int64_t system_number(const char *folder, const char *name, const char *key, int skipped,
                      int64_t fallback);

/* The least measure(folder) of this process's control groups, v1 or v2, and all their parents. */
int64_t least_of_cgroups(const char *controller, int64_t (*measure)(const char *folder));

/* The cores of the affinity mask, capped by the control group's quota. */
int allowed_cores(void);
/* The same without the quota. */
int cores_in_mask(void);

/* The address space that `ulimit -v` and `ulimit -d` leave. Untouched pages count as used. */
int64_t free_address_bytes(void);

enum { HUGE_PAGE = 2 << 20 };

/* Huge pages spare a large array most of its page faults. */
void advise_huge_pages(void *memory, int64_t bytes);

/* The time on the monotonic clock. */
int64_t nanoseconds(void);

#endif

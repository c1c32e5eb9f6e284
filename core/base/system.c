#include "core/base/system.h"

#include "core/base/error.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { LINE_BYTES = 1024, PATH_BYTES = LINE_BYTES + 128 };

static int64_t number_after(const char *text, int skipped, int64_t fallback) {
    for (; skipped; skipped--) {
        text += strspn(text, " \t");
        text += strcspn(text, " \t");
    }
    char *end = NULL;
    int64_t number = strtoll(text, &end, 10);
    return end == text || number < 0 ? fallback : number;
}

int64_t system_number(const char *folder, const char *name, const char *key, int skipped,
                      int64_t fallback) {
    char path[PATH_BYTES], line[LINE_BYTES];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return fallback;
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    return found ? number_after(line + strlen(key), skipped, fallback) : fallback;
}

static bool lists(char *controllers, const char *controller) {
    while (controllers)
        if (strcmp(strsep(&controllers, ","), controller) == 0)
            return true;
    return false;
}

/* In a container the path may not exist below the mount, but one of its parents does. */
static int64_t least_upwards(const char *mount, char *path, int64_t (*measure)(const char *)) {
    int64_t least = INT64_MAX;
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        char folder[PATH_BYTES];
        *end = '\0';
        snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", mount, path);
        least = min64(least, measure(folder));
    }
    return least;
}

int64_t least_of_cgroups(const char *controller, int64_t (*measure)(const char *folder)) {
    int64_t least = INT64_MAX;
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return least;
    char line[LINE_BYTES]; /* "4:cpu,cpuacct:/path" in v1, "0::/path" in v2 */
    while (fgets(line, sizeof line, file)) {
        char *path = line;
        line[strcspn(line, "\n")] = '\0';
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        if (path && !*controllers)
            least = min64(least, least_upwards("", path, measure));
        else if (path && lists(controllers, controller))
            least = min64(least, least_upwards(controller, path, measure));
    }
    fclose(file);
    return least;
}

static int64_t cores_in_quota(const char *folder) {
    int64_t quota = system_number(folder, "cpu.max", "", 0, 0);
    int64_t period = system_number(folder, "cpu.max", "", 1, 0);
    if (!period) {
        quota = system_number(folder, "cpu.cfs_quota_us", "", 0, 0);
        period = system_number(folder, "cpu.cfs_period_us", "", 0, 0);
    }
    return quota && period ? divide_up(quota, period) : INT64_MAX;
}

int cores_in_mask(void) {
    cpu_set_t mask[8]; /* a cpu_set_t holds only 1,024 cores */
    return sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask)
                                                        : (int)sysconf(_SC_NPROCESSORS_ONLN);
}

int allowed_cores(void) {
    return (int)max64(1, min64(cores_in_mask(), least_of_cgroups("cpu", cores_in_quota)));
}

void advise_huge_pages(void *memory, int64_t bytes) {
    int64_t skipped = (int64_t)(-(uintptr_t)memory % HUGE_PAGE);
    int64_t pages = (bytes - skipped) / HUGE_PAGE;
    if (pages > 0)
        madvise((char *)memory + skipped, (size_t)pages * HUGE_PAGE, MADV_HUGEPAGE);
}

int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* How much more memory this process may take. */
#include "core/backend.h"
#include "core/base/system.h"

#include <sys/resource.h>
#include <unistd.h>

typedef struct CgroupFiles {
    const char *limit, *usage, *inactive_cache, *active_cache;
} CgroupFiles;

/* The usage includes cached files, which the kernel drops when memory is needed. */
static int64_t free_in_cgroup(const char *folder) {
    static const CgroupFiles versions[] = {
        {"memory.max", "memory.current", "inactive_file ", "active_file "},
        {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file ",
         "total_active_file "}};
    for (const CgroupFiles *files = versions; files < versions + COUNT_OF(versions); files++) {
        int64_t limit = system_number(folder, files->limit, "", 0, -1);
        if (limit < 0)
            continue;
        int64_t used = system_number(folder, files->usage, "", 0, 0) -
                       system_number(folder, "memory.stat", files->inactive_cache, 0, 0) -
                       system_number(folder, "memory.stat", files->active_cache, 0, 0);
        return limit - max64(used, 0);
    }
    return INT64_MAX;
}

static int64_t free_under_limit(int resource, const char *usage_key) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX)
        return INT64_MAX;
    return (int64_t)limit.rlim_cur - 1024 * system_number("/proc/self", "status", usage_key, 0, 0);
}

int64_t free_address_bytes(void) {
    return min64(free_under_limit(RLIMIT_AS, "VmSize:"), free_under_limit(RLIMIT_DATA, "VmData:"));
}

int64_t host_free_bytes(void) {
    int64_t unused_kib = sysconf(_SC_AVPHYS_PAGES) * (sysconf(_SC_PAGESIZE) / 1024);
    int64_t bytes = 1024 * system_number("/proc", "meminfo", "MemAvailable:", 0, unused_kib);
    bytes = min64(bytes, least_of_cgroups("memory", free_in_cgroup));
    return max64(min64(bytes, free_address_bytes()), 0);
}

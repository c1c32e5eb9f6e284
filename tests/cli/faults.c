/* Preloaded into the command line. At the FAULT_AT-th call that changes a file, it sends the
 * process the signal FAULT_SIGNAL, or else makes the disk full from there on. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static long calls;

static long setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

static bool is_next_faulty(void) {
    return calls + 1 == setting("FAULT_AT");
}

static bool is_disk_full(void) {
    if (++calls == setting("FAULT_AT")) {
        fputs("fault\n", stderr);
        if (setting("FAULT_SIGNAL"))
            raise((int)setting("FAULT_SIGNAL"));
    }
    if (calls < setting("FAULT_AT") || setting("FAULT_SIGNAL"))
        return false;
    errno = ENOSPC;
    return true;
}

ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset) {
    if (is_next_faulty())
        REAL(pwrite)(descriptor, data, bytes / 2, offset);
    return is_disk_full() ? -1 : REAL(pwrite)(descriptor, data, bytes, offset);
}

int posix_fallocate(int descriptor, off_t offset, off_t bytes) {
    return is_disk_full() ? ENOSPC : REAL(posix_fallocate)(descriptor, offset, bytes);
}

int rename(const char *from, const char *to) {
    return is_disk_full() ? -1 : REAL(rename)(from, to);
}

int remove(const char *path) {
    is_disk_full();
    return REAL(remove)(path);
}

/* A process that dies loses nothing that it wrote, so the tests need not wait for the disk. */
int fsync(int descriptor) {
    (void)descriptor;
    return 0;
}

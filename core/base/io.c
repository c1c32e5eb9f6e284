#include "core/base/io.h"

#include "core/base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_descriptor(void *descriptor) {
    close((int)(intptr_t)descriptor);
}

int close_with(Arena *arena, int descriptor) {
    if (descriptor >= 0)
        arena_defer(arena, close_descriptor, (void *)(intptr_t)descriptor);
    return descriptor;
}

bool read_whole(Arena *arena, int descriptor, Bytes *bytes) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return false;
    *bytes = (Bytes){arena_alloc(arena, size_add(status.st_size, 1), 1), 0};
    for (off_t at = 0; at < status.st_size;) {
        ssize_t got = pread(descriptor, bytes->data + at, (size_t)(status.st_size - at), at);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return false;
        at += max64(got, 0);
        bytes->size = (size_t)at;
    }
    return true;
}

bool write_whole(int descriptor, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t put = write(descriptor, (const char *)data + done, size - done);
        if (put < 0 && errno != EINTR)
            return false;
        done += (size_t)max64(put, 0);
    }
    return true;
}

const char *file_identity(Arena *arena, const char *path) {
    char *real = arena_alloc(arena, PATH_MAX, 1);
    struct stat status;
    if (!realpath(path, real) || stat(real, &status) != 0)
        return path;
    return formatted(arena, "%s %lld %lld.%09ld", real, (long long)status.st_size,
                     (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

const char *error_text(Arena *arena, int error) {
    enum { ROOM = 128 };
    if (error == EMFILE)
        return "too many open files: close some, or raise `ulimit -n`";
    return strerror_r(error, arena_alloc(arena, ROOM, 1), ROOM);
}

/* An entry is named by its key and holds the code, then the SHA-256 of the key and the code. */
#include "core/base/cache.h"

#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { LARGEST_ENTRY = 1 << 30 };

static const char *default_folder(Arena *arena) {
    const char *caches = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (caches && *caches == '/')
        return formatted(arena, "%s/neurobatch", caches);
    return home && *home == '/' ? formatted(arena, "%s/.cache/neurobatch", home) : NULL;
}

/* Makes the path absolute, because the host may change its working directory later. */
static const char *absolute(Arena *arena, const char *path) {
    const char *current = *path == '/' ? NULL : getcwd(arena_alloc(arena, PATH_MAX, 1), PATH_MAX);
    return current ? formatted(arena, "%s/%s", current, path) : formatted(arena, "%s", path);
}

void cache_start(Cache *cache, Arena *arena, const char *folder, Device *device) {
    cache->folder = folder && *folder ? absolute(arena, folder) : default_folder(arena);
    cache->device = device;
    atomic_init(&cache->warned, false);
}

CacheKey cache_key(const char *compiler, Strings flags, const char *source) {
    CacheKey key;
    Sha256 hash;
    sha256_start(&hash);
    sha256_add(&hash, compiler, strlen(compiler) + 1);
    FOR_EACH (flag, flags)
        sha256_add(&hash, flag, strlen(flag) + 1);
    sha256_add(&hash, source, strlen(source));
    sha256_finish(&hash, key.digest);
    return key;
}

static void warn(Cache *cache, const char *reason) {
    if (atomic_exchange(&cache->warned, true))
        return;
    /* Only ASCII is kept of the path, because a warning must be UTF-8. */
    char *warning = cache->device->warning;
    snprintf(warning, sizeof cache->device->warning,
             "compiled code is not kept in the cache '%.250s': %s; set the option 'cache_dir' to a "
             "folder that you, and only you, can write",
             cache->folder ? cache->folder : "~/.cache/neurobatch", reason);
    for (; *warning; warning++)
        if ((unsigned char)*warning >= 0x80)
            *warning = '?';
}

static const char *why_not_private(const struct stat *status) {
    if (status->st_uid != geteuid())
        return "it belongs to another user";
    return status->st_mode & (S_IWGRP | S_IWOTH) ? "other users can write to it" : NULL;
}

/* Returns the errno of the first folder that is missing and cannot be made, or 0. */
static int make_folders(char *path) {
    for (char *end = path + 1;; end++) {
        char ending = *end;
        if (ending && ending != '/')
            continue;
        *end = '\0';
        if (access(path, F_OK) != 0 && mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
            return errno;
        *end = ending;
        if (!ending)
            return 0;
    }
}

/* Entries are opened relative to the checked descriptor, so nobody can swap the folder after the
 * check. */
static int open_folder(Cache *cache, Arena *arena) {
    if (!cache->folder) {
        warn(cache, "HOME is not set");
        return -1;
    }
    int error = make_folders(formatted(arena, "%s", cache->folder));
    int folder = close_with(arena, open(cache->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    struct stat status;
    const char *reason = folder >= 0 && fstat(folder, &status) == 0
                             ? why_not_private(&status)
                             : error_text(arena, error ? error : errno);
    if (reason)
        warn(cache, reason);
    return reason ? -1 : folder;
}

static const char *entry_name(Arena *arena, const CacheKey *key) {
    Text name = {.arena = arena};
    for (int k = 0; k < DIGEST_BYTES; k++)
        text_add(&name, "%02x", key->digest[k]);
    return text_string(&name);
}

static void make_checksum(const CacheKey *key, Bytes code, unsigned char checksum[DIGEST_BYTES]) {
    Sha256 hash;
    sha256_start(&hash);
    sha256_add(&hash, key->digest, DIGEST_BYTES);
    sha256_add(&hash, code.data, code.size);
    sha256_finish(&hash, checksum);
}

bool cache_fetch(Cache *cache, Arena *arena, const CacheKey *key, Bytes *code) {
    int folder = open_folder(cache, arena);
    if (folder < 0)
        return false;
    int entry = close_with(arena, openat(folder, entry_name(arena, key),
                                         O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    struct stat status;
    if (entry < 0 || fstat(entry, &status) != 0 || !S_ISREG(status.st_mode) ||
        why_not_private(&status) || status.st_size > LARGEST_ENTRY ||
        !read_whole(arena, entry, code) || code->size <= DIGEST_BYTES)
        return false;
    unsigned char checksum[DIGEST_BYTES];
    code->size -= DIGEST_BYTES;
    make_checksum(key, *code, checksum);
    if (memcmp(checksum, code->data + code->size, DIGEST_BYTES) != 0)
        return false;
    cache->device->counters.cache_hits++;
    return true;
}

/* Returns an errno, or 0. A crash may leave a partial entry, which then fails its checksum. */
static int write_entry(int folder, const char *draft, const char *name, const CacheKey *key,
                       Bytes code) {
    int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return errno;
    unsigned char checksum[DIGEST_BYTES];
    make_checksum(key, code, checksum);
    bool written =
        write_whole(file, code.data, code.size) && write_whole(file, checksum, DIGEST_BYTES);
    int error = written ? 0 : errno;
    if (close(file) != 0 && !error)
        error = errno;
    if (!error && renameat(folder, draft, folder, name) != 0)
        error = errno;
    if (error)
        unlinkat(folder, draft, 0);
    return error;
}

void cache_store(Cache *cache, Arena *arena, const CacheKey *key, Bytes code) {
    cache->device->counters.compilations++;
    int folder = open_folder(cache, arena);
    if (folder < 0)
        return;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const char *name = entry_name(arena, key);
    const char *draft = formatted(arena, "%s.%d.%lx.%ld.part", name, (int)getpid(),
                                  (unsigned long)pthread_self(), now.tv_nsec);
    int error = write_entry(folder, draft, name, key, code);
    if (error)
        warn(cache, error_text(arena, error));
}

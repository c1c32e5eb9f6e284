#include "tests/support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static Arena arena;
Arena *const test_arena = &arena;

static struct {
    char *folder;
    pid_t owner; /* a test's forked child must leave the folder alone */
} scratch;

const char *setting(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

const char *source_path(const char *path) {
    return formatted(test_arena, "%s/%s", setting("NEUROBATCH_SOURCE", SOURCE_FOLDER), path);
}

const char *build_path(const char *path) {
    return formatted(test_arena, "%s/%s", setting("NEUROBATCH_BUILD", BUILD_FOLDER), path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_scratch(void *folder) {
    if (scratch.owner == getpid())
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    scratch.folder = NULL;
}

const char *scratch_path(const char *name) {
    if (!scratch.folder) {
        scratch.folder = formatted(test_arena, "%s/neurobatch-XXXXXX", setting("TMPDIR", "/tmp"));
        scratch.owner = getpid();
        ck_assert_ptr_nonnull(mkdtemp(scratch.folder));
        arena_defer(test_arena, remove_scratch, scratch.folder);
    }
    return formatted(test_arena, "%s/%s", scratch.folder, name);
}

const char *scratch_file(const char *name, const void *bytes, size_t count) {
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file, "cannot write %s", path);
    size_t written = fwrite(bytes, 1, count, file);
    ck_assert(fclose(file) == 0 && written == count);
    return path;
}

char *file_text(const char *path) {
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file, "cannot read %s", path);
    Text text = {.arena = test_arena};
    char chunk[4096];
    while (!feof(file) && !ferror(file))
        text_append(&text, chunk, fread(chunk, 1, sizeof chunk, file));
    fclose(file);
    return text.data;
}

const char *json_text(const char *format, ...) {
    Text text = {.arena = test_arena};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    for (char *at = text.data; (at = strpbrk(at, "'`"));)
        *at = '"';
    return text.data;
}

/* Opens a data file and hands it to its reader. */
#include "core/base/text.h"
#include "core/config/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static _Noreturn void fail_system(const char *place, const char *action, const char *advice) {
    char reason[128];
    fail(errno == ENOMEM ? NB_NO_MEMORY : NB_IO, "%s cannot be %s: %s%s", place, action,
         strerror_r(errno, reason, sizeof reason), advice);
}

void read_bytes(const DataFile *file, void *into, int64_t bytes) {
    if (fread(into, 1, (size_t)bytes, file->stream) == (size_t)bytes)
        return;
    if (ferror(file->stream))
        fail_system(file->place, "read", "");
    refuse(file->place, "the file is cut short; copy or save it again");
}

void check_room(const DataFile *file, int64_t bytes) {
    if (bytes > file->memory_limit)
        fail(NB_NO_MEMORY, "%s needs %s of memory, and the limit is %s; raise 'memory_limit'",
             file->place, bytes_text(file->scratch, bytes),
             bytes_text(file->scratch, file->memory_limit));
}

void doubt(const DataFile *file, const char *place, const char *format, ...) {
    Text text = {.arena = file->arena};
    text_add(&text, "%s: ", place);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    PUSH(file->arena, *file->warnings, text.data);
}

static void close_stream(void *stream) {
    fclose(stream);
}

static const char *open_advice(Arena *arena, const char *base_dir, const char *path) {
    if (strchr(path, '\\'))
        return "; part folders with /";
    if (*path == '~')
        return "; write out the folder that ~ stands for";
    if (*path == '/')
        return "";
    return base_dir ? formatted(arena, "; paths are relative to '%s'", base_dir)
                    : "; paths are relative to the working directory";
}

/* O_NONBLOCK, because opening a pipe would wait for a writer. */
static void open_file(DataFile *file, const char *base_dir, const char *path) {
    const char *advice = open_advice(file->scratch, base_dir, path);
    if (base_dir && *path != '/')
        path = formatted(file->scratch, "%s/%s", base_dir, path);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        fail_system(file->place, "opened", advice);
    file->stream = fdopen(descriptor, "rb");
    if (!file->stream) {
        close(descriptor);
        fail(NB_NO_MEMORY, "out of host memory");
    }
    arena_defer(file->scratch, close_stream, file->stream);
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        fail_system(file->place, "opened", "");
    if (!S_ISREG(status.st_mode))
        fail(NB_IO, "%s is a %s; name a plain file", file->place,
             S_ISDIR(status.st_mode) ? "folder" : "pipe or a device");
    file->bytes = status.st_size;
}

static bool is_npy(const DataFile *file, const char *path) {
    char start[sizeof NPY_MAGIC] = "";
    const char *ending = strrchr(path, '.');
    return (ending && strcasecmp(ending, ".npy") == 0) ||
           (pread(fileno(file->stream), start, sizeof start - 1, 0) > 0 &&
            same_text(start, NPY_MAGIC));
}

static void free_scratch(void *scratch) {
    arena_free(scratch);
}

Data read_data_file(Arena *arena, const FileAccess *access, const char *place, const char *path,
                    const DataOptions *options) {
    Strings warnings = {0};
    DataFile file = {.arena = arena,
                     .scratch = NEW(arena, Arena),
                     .place = formatted(arena, "%.150s: '%.200s'", place, path),
                     .memory_limit = access->memory_limit,
                     .options = options,
                     .warnings = &warnings};
    if (!access->allowed)
        refuse(file.place, "the option 'allow_files' is false; write the numbers into the "
                           "configuration");
    arena_defer(arena, free_scratch, file.scratch);
    open_file(&file, access->base_dir && *access->base_dir ? access->base_dir : NULL, path);
    if (file.bytes == 0)
        refuse(file.place, "the file is empty");
    bool npy = is_npy(&file, path);
    if (npy && options->needs_header)
        refuse(file.place, "a .npy file has no column names; give a table of text with a header");
    Data data = npy ? read_npy(&file) : read_table(&file);
    if (npy && options->columns.count)
        keep_columns(&file, &data);
    if (options->transpose)
        transpose(&file, &data);
    data.warnings = warnings;
    arena_free(file.scratch);
    return data;
}

#include "cpu/compiler.h"

#include "core/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TOO_OLD "this compiler is too old"

enum { LINES_SHOWN = 12, STATUS_UNKNOWN = -1, HUGE_SOURCE_BYTES = 512 << 10 };

/* Follows the source, so that its lines keep their numbers. gcc 8 cannot convert vectors. */
static const char version_check[] =
    "\n#if defined __clang__ ? __clang_major__ < 8 : defined __GNUC__ && __GNUC__ < 9\n"
    "#error " TOO_OLD "\n#endif\n";

Strings compiler_flags(Arena *arena, const KernelSource *source, int vector_bytes) {
    static const char *const always[] = {"-std=gnu11",
                                         "-march=native",
                                         "-ffp-contract=off",
                                         "-fno-math-errno",
                                         "-fno-trapping-math",
                                         "-fPIC",
                                         "-shared",
                                         "-pipe",
                                         "-w",
                                         "-Wno-psabi"};
    Strings flags = {0};
    /* On a huge function gcc's -O2 takes minutes, and its tree-ter overflows the stack. */
    bool is_huge = strlen(source->text) > HUGE_SOURCE_BYTES;
    PUSH(arena, flags, source->hot && !is_huge ? "-O2" : "-O1");
    if (source->has_vector_loops)
        PUSH(arena, flags, "-ftree-vectorize");
    if (is_huge)
        PUSH(arena, flags, "-fno-tree-ter");
    for (int k = 0; k < COUNT_OF(always); k++)
        PUSH(arena, flags, always[k]);
#if defined(__x86_64__)
    /* Under an emulator such as Valgrind, cc sees more features than this process has. */
    PUSH(arena, flags, vector_bytes == 64 ? "-mprefer-vector-width=512" : "-mno-avx512f");
#else
    (void)vector_bytes;
#endif
    return flags;
}

static void remove_folder(void *path) {
    DIR *folder = opendir(path);
    if (folder) {
        for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
            unlinkat(dirfd(folder), entry->d_name, 0);
        closedir(folder);
    }
    rmdir(path);
}

const char *temporary_file(Arena *arena, const char *name, const void *data, size_t size) {
    const char *const parents[] = {secure_getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (int k = 0; k < COUNT_OF(parents); k++) {
        if (!parents[k] || *parents[k] != '/')
            continue;
        char *folder = formatted(arena, "%s/neurobatch-XXXXXX", parents[k]);
        if (!mkdtemp(folder))
            continue;
        arena_defer(arena, remove_folder, folder);
        const char *path = formatted(arena, "%s/%s", folder, name);
        int file = close_with(arena, open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRWXU));
        if (file >= 0 && write_whole(file, data, size))
            return path;
    }
    fail(NB_COMPILER,
         "cannot write a temporary file for the C compiler (%s); set TMPDIR to a "
         "writable folder with free space",
         error_text(arena, errno));
}

/* The child gets default signals, whatever the host blocks or ignores. Returns an errno. */
static int spawn(pid_t *child, Strings arguments, const char *log) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&files);
    int error = ENOMEM;
    if (!posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) &&
        !posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT,
                                          S_IRWXU) &&
        !posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO))
        error = posix_spawn(child, arguments.items[0], &files, &attributes,
                            (char *const *)arguments.items, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* The exit status is unknown if the host ignores SIGCHLD or reaps all children itself. */
static int wait_for(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return STATUS_UNKNOWN;
    return status;
}

static Bytes contents(Arena *arena, const char *path) {
    Bytes bytes;
    int file = close_with(arena, open(path, O_RDONLY | O_CLOEXEC));
    return file >= 0 && read_whole(arena, file, &bytes) ? bytes : (Bytes){"", 0};
}

/* Loading a truncated file would crash, so check that it reaches the end of its section table,
 * which comes last. */
static bool is_whole_object(Bytes code) {
    ElfW(Ehdr) header;
    if (code.size < sizeof header)
        return false;
    memcpy(&header, code.data, sizeof header);
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
           header.e_shoff + (size_t)header.e_shnum * header.e_shentsize <= code.size;
}

static const char *ending_text(Arena *arena, int status) {
    if (status == STATUS_UNKNOWN || status == 0)
        return "it made no library";
    if (WIFSIGNALED(status))
        return formatted(arena, "killed by signal %d", WTERMSIG(status));
    return formatted(arena, "exit status %d", WEXITSTATUS(status));
}

/* A fault of the circumstances, which another compiler would meet too; or NULL. */
static const char *mishap_advice(int status, const char *log) {
    bool was_killed = status != STATUS_UNKNOWN && WIFSIGNALED(status);
    if (was_killed || strstr(log, "signal terminated") || strstr(log, "out of memory"))
        return "it was interrupted or ran out of memory, so try again, or with more memory";
    if (strstr(log, "Too many open files"))
        return "it could not open enough files, so raise `ulimit -n`";
    return NULL;
}

static const char *failure_advice(const char *log) {
    if (strstr(log, TOO_OLD))
        return "it is too old; " COMPILER_ADVICE;
    if (strstr(log, "kernel.c:") && !strstr(log, "fatal error"))
        return "it rejects the generated source, which is neurobatch's fault if it is gcc or "
               "clang; set NEUROBATCH_CC to another, or report this with the files "
               "that the option 'dump_dir' gives";
    return COMPILER_ADVICE;
}

static const char *first_lines(Arena *arena, const char *log) {
    const char *end = log;
    for (int k = 0; k < LINES_SHOWN && *end; k++)
        end = strchrnul(end + 1, '\n');
    while (end > log && end[-1] == '\n')
        end--;
    return end > log ? formatted(arena, ". It said:\n%.*s", (int)(end - log), log) : "";
}

Bytes run_compiler(Arena *arena, const char *compiler, Strings flags, const KernelSource *source,
                   bool *is_unfit) {
    const char *text = formatted(arena, "%s%s", source->text, version_check);
    const char *input = temporary_file(arena, "kernel.c", text, strlen(text));
    const char *output = formatted(arena, "%s.so", input), *log = formatted(arena, "%s.log", input);
    const char *const ending[] = {input, "-o", output, "-lm", NULL};
    Strings arguments = {0};
    PUSH(arena, arguments, compiler);
    FOR_EACH (flag, flags)
        PUSH(arena, arguments, flag);
    for (int k = 0; k < COUNT_OF(ending); k++)
        PUSH(arena, arguments, ending[k]);

    pid_t child = 0;
    int error = spawn(&child, arguments, log);
    *is_unfit = error != 0;
    if (error)
        fail(NB_COMPILER, "the C compiler '%.300s' could not be started (%s); " COMPILER_ADVICE,
             compiler, error_text(arena, error));
    int status = wait_for(child);
    Bytes code = contents(arena, output);
    if ((status == 0 || status == STATUS_UNKNOWN) && is_whole_object(code))
        return code;
    const char *said = contents(arena, log).data, *mishap = mishap_advice(status, said);
    *is_unfit = !mishap;
    fail(NB_COMPILER, "the C compiler '%.300s' failed on the %s kernel (%s); %s%s", compiler,
         source->name, ending_text(arena, status), mishap ? mishap : failure_advice(said),
         strstr(said, TOO_OLD) ? "" : first_lines(arena, said));
}

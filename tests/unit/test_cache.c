/* The cache and the C compiler, when their surroundings are at fault. */
#include "cpu/cpu.h"
#include "tests/support/backend.h"

#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534 };

typedef struct Use {
    const char *folder, *body;
    Device *device;
    Failure failure;
    bool compiled;
    char warning[512];
} Use;

static void run_kernel(void *context) {
    Use *use = context;
    Device *device = use->device =
        cpu_open(&(DeviceOptions){.threads = 1, .cache_dir = use->folder});
    KernelSource source = tiny_source(device, use->body ? use->body : "a[0] = 42;");
    Kernel *kernel = device->ops->compile(device, &source);
    double answer = 0;
    device->ops->bind(device, kernel, (void *[]){&answer, NULL}, 2);
    device->ops->launch(device, kernel, 1, &(Arguments){0}, sizeof(Arguments));
    device->ops->unload(device, kernel);
    if (answer != 42 || device->counters.compilations + device->counters.cache_hits != 1)
        fail(NB_DEVICE, "a wrong answer or count");
}

static const Use *try_cache(const char *folder, const char *body) {
    Use *use = NEW(test_arena, Use);
    *use = (Use){.folder = folder, .body = body};
    attempt(&use->failure, run_kernel, use);
    use->compiled = use->device->counters.compilations;
    memcpy(use->warning, use->device->warning, sizeof use->warning);
    use->device->ops->close(use->device);
    return use;
}

static void assert_works(const char *folder, bool compiled, const char *warning) {
    const Use *use = try_cache(folder, NULL);
    ASSERT_FAILURE(&use->failure, NB_OK, "");
    ck_assert_int_eq(use->compiled, compiled);
    ck_assert_msg(*warning ? !!strstr(use->warning, warning) : !*use->warning,
                  "the warning is '%s'", use->warning);
}

static const char *cache(void) {
    return scratch_path("cache");
}

static Strings files_in(const char *folder) {
    glob_t found;
    Strings files = {0};
    glob(formatted(test_arena, "%s/*", folder), 0, NULL, &found);
    for (size_t k = 0; k < found.gl_pathc; k++)
        PUSH(test_arena, files, formatted(test_arena, "%s", found.gl_pathv[k]));
    globfree(&found);
    return files;
}

static const char *only_entry(void) {
    Strings files = files_in(cache());
    ck_assert_int_eq(files.count, 1);
    return files.items[0];
}

static struct stat status_of(const char *path) {
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return status;
}

static void use_compiler(const char *script) {
    const char *text = formatted(test_arena, "#!/bin/sh\n%s\n", script);
    const char *path = scratch_file("compiler", text, strlen(text));
    chmod(path, S_IRWXU);
    setenv("NEUROBATCH_CC", path, 1);
}

TEST(the_default_folder_is_made_private) {
    umask(0);
    setenv("HOME", scratch_path("home"), 1);
    unsetenv("XDG_CACHE_HOME");
    assert_works(NULL, true, "");
    assert_works(NULL, false, "");
    const char *folder = scratch_path("home/.cache/neurobatch");
    ck_assert_int_eq(status_of(folder).st_mode & 0777, 0700);
    ck_assert_int_eq(status_of(files_in(folder).items[0]).st_mode & 0777, 0600);
    setenv("XDG_CACHE_HOME", scratch_path("other"), 1);
    assert_works(NULL, true, "");
    ck_assert_int_eq(files_in(scratch_path("other/neurobatch")).count, 1);
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
    assert_works(NULL, true, "HOME");
}

TEST(a_hit_spawns_nothing_and_another_compiler_or_source_misses) {
    use_compiler(formatted(test_arena, "echo >>%s; exec cc \"$@\"", scratch_path("calls")));
    assert_works(cache(), true, "");
    assert_works(cache(), false, "");
    ck_assert_str_eq(file_text(scratch_path("calls")), "\n");
    ck_assert(try_cache(cache(), "a[0] = 6 * 7;")->compiled);
    use_compiler("exec cc \"$@\"");
    assert_works(cache(), true, "");
}

TEST_EACH(a_damaged_entry_is_rebuilt, 6) {
    assert_works(cache(), true, "");
    const char *entry = only_entry(), *moved = scratch_path("moved");
    off_t size = status_of(entry).st_size;
    char *bytes = file_text(entry);
    bytes[size / 2] ^= 1;
    switch (_i) {
    case 0: ck_assert(!truncate(entry, 0)); break;
    case 1: ck_assert(!truncate(entry, size - 1)); break;
    case 2:
        ck_assert(!rename(scratch_file("altered", bytes, size), entry) && !chmod(entry, 0600));
        break;
    case 3: ck_assert(!chmod(entry, 0620)); break;
    case 4: ck_assert(!rename(entry, moved) && !symlink(moved, entry)); break;
    default:
        try_cache(scratch_path("other"), "a[0] = 7;");
        try_cache(scratch_path("other"), "a[0] = 6 * 7;");
        ck_assert(!rename(files_in(scratch_path("other")).items[0], entry));
    }
    assert_works(cache(), true, "");
    assert_works(cache(), false, "");
}

TEST(a_folder_that_others_can_write_is_not_used) {
    assert_works(cache(), true, "");
    chmod(cache(), 0770);
    assert_works(cache(), true, "other users can write");
    chmod(cache(), 0755);
    assert_works(cache(), false, "");
}

TEST(what_belongs_to_another_user_is_not_used) {
    assert_works(cache(), true, "");
    if (chown(only_entry(), NOBODY, NOBODY) != 0)
        SKIP("only root can give a file away");
    assert_works(cache(), true, "");
    ck_assert(!chown(cache(), NOBODY, NOBODY));
    assert_works(cache(), true, "another user");
}

TEST(a_read_only_folder_still_gives_its_entries) {
    /* Root may write anywhere. */
    if (geteuid() == 0 && (chown(scratch_path(""), NOBODY, NOBODY) != 0 || setuid(NOBODY) != 0))
        SKIP("root cannot become another user here");
    assert_works(cache(), true, "");
    chmod(cache(), 0500);
    assert_works(cache(), false, "");
    ASSERT_CONTAINS(try_cache(cache(), "a[0] = 6 * 7;")->warning, "Permission denied");
    assert_works(scratch_path("cache/below"), true, "Permission denied");
    chmod(cache(), 0700);
}

TEST(a_file_in_place_of_the_folder_costs_a_warning) {
    assert_works(scratch_file("file", "", 0), true, "cache_dir");
}

/* In a mount namespace of this process alone. */
TEST(full_and_noexec_folders_work) {
    const char *small = scratch_path("small"), *noexec = scratch_path("noexec");
    ck_assert(!mkdir(small, 0700) && !mkdir(noexec, 0700));
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("tmpfs", small, "tmpfs", 0, "size=4k,mode=700") != 0 ||
        mount("tmpfs", noexec, "tmpfs", MS_NOEXEC, "mode=700") != 0)
        SKIP("mounting is not allowed here");
    assert_works(small, true, "No space left");
    ck_assert_int_eq(files_in(small).count, 0);
    setenv("TMPDIR", noexec, 1);
    assert_works(noexec, true, "");
    assert_works(noexec, false, "");
    ck_assert(!umount(small) && !umount(noexec));
}

TEST(sixteen_processes_share_a_cold_cache) {
    const char *folder = cache();
    for (int k = 0; k < 16; k++)
        if (!fork()) {
            const Use *use = try_cache(folder, NULL);
            _exit(use->failure.status || *use->warning);
        }
    for (int k = 0, status = -1; k < 16; k++)
        ck_assert(wait(&status) > 0 && status == 0);
    only_entry();
    assert_works(folder, false, "");
}

TEST(temporary_files_are_removed) {
    ck_assert(!mkdir(scratch_path("tmp"), 0700));
    setenv("TMPDIR", scratch_path("tmp"), 1);
    assert_works(cache(), true, "");
    ASSERT_FAILURE(&try_cache(cache(), "nonsense")->failure, NB_COMPILER, "nonsense");
    ASSERT_FAILURE(&try_cache(cache(), "nonsense")->failure, NB_COMPILER, "dump_dir");
    ck_assert_int_eq(files_in(scratch_path("tmp")).count, 0);
}

TEST(a_missing_compiler_is_named) {
    setenv("PATH", scratch_path(""), 1);
    unsetenv("NEUROBATCH_CC");
    unsetenv("CC");
    unsetenv("CONDA_PREFIX");
    ASSERT_FAILURE(&try_cache(cache(), NULL)->failure, NB_COMPILER, "'cc' was not found");
    setenv("NEUROBATCH_CC", scratch_path("absent"), 1);
    ASSERT_FAILURE(&try_cache(cache(), NULL)->failure, NB_COMPILER, "apt install gcc");
}

/* A compiler in the folder bin, which notes its name and then runs the script. */
static void install_compiler(const char *name, const char *script) {
    mkdir(scratch_path("bin"), S_IRWXU);
    const char *text =
        formatted(test_arena, "#!/bin/sh\nprintf '%s ' >>'%s'\nPATH=/usr/bin:/bin\n%s\n", name,
                  scratch_path("calls"), script);
    chmod(scratch_file(formatted(test_arena, "bin/%s", name), text, strlen(text)), S_IRWXU);
    setenv("PATH", scratch_path("bin"), 1);
    unsetenv("NEUROBATCH_CC");
    unsetenv("CC");
}

static void assert_called(const char *names) {
    char calls[100] = "";
    FILE *file = fopen(scratch_path("calls"), "r");
    ck_assert(file && fgets(calls, sizeof calls, file) && !fclose(file));
    ck_assert_str_eq(calls, names);
}

#define WORKING "exec cc \"$@\""
#define GCC_8 "exec cc -U__clang__ -U__GNUC__ -D__GNUC__=8 \"$@\""

TEST(compilers_are_tried_in_turn) {
    install_compiler("vendor", "echo 'unknown switch'; exit 1");
    install_compiler("cc", GCC_8);
    install_compiler("clang", WORKING);
    ck_assert_int_eq(symlink("cc", scratch_path("bin/gcc")), 0);
    setenv("CC", "ccache  vendor -ffast-math -B folder", 1);
    assert_works(cache(), true, "");
    assert_called("vendor cc clang ");
}

TEST(an_interrupted_compiler_is_not_followed_by_another) {
    install_compiler("gcc", "kill -9 $$");
    install_compiler("clang", WORKING);
    ASSERT_FAILURE(&try_cache(cache(), NULL)->failure, NB_COMPILER, "signal 9");
    assert_called("gcc ");
}

TEST(an_old_compiler_is_told_the_minimum) {
    install_compiler("cc", GCC_8);
    unsetenv("CONDA_PREFIX");
    ASSERT_FAILURE(&try_cache(cache(), NULL)->failure, NB_COMPILER, "too old; install gcc 9");
}

TEST(condas_compiler_is_found) {
    install_compiler("gcc", WORKING);
    setenv("PATH", "", 1);
    setenv("CONDA_PREFIX", scratch_path(""), 1);
    assert_works(cache(), true, "");
    assert_called("gcc ");
}

/* The second turn's host ignores SIGCHLD, and so never learns an exit status. */
TEST_EACH(a_failing_compiler_is_quoted_and_nothing_is_kept, 2) {
    signal(SIGCHLD, _i ? SIG_IGN : SIG_DFL);
    use_compiler("echo 'licence expired' >&2; exit 3");
    ASSERT_FAILURE(&try_cache(cache(), NULL)->failure, NB_COMPILER, "licence expired");
    use_compiler(
        "cc \"$@\"; while [ \"$1\" != -o ]; do shift; done; truncate -s 5000 \"$2\"; kill -9 $$");
    ASSERT_FAILURE(&try_cache(cache(), NULL)->failure, NB_COMPILER, _i ? "no library" : "signal 9");
    ck_assert_int_eq(files_in(cache()).count, 0);
    unsetenv("NEUROBATCH_CC");
    assert_works(cache(), true, "");
}

#include "files.h"

#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void fail_to(const char *verb, const char *path) {
    fail("cannot %s %s: %s", verb, path, strerror(errno));
}

File open_file(const char *folder, const char *name, int flags) {
    File file = {.path = formatted("%s/%s", folder, name)};
    file.descriptor = open(file.path, flags | O_CLOEXEC, 0666);
    if (file.descriptor < 0 && (errno != ENOENT || flags & O_CREAT))
        fail_to("open", file.path);
    return file;
}

void close_file(File *file) {
    if (file->descriptor >= 0 && close(file->descriptor))
        fail_to("write", file->path);
    free(file->path);
    *file = (File){.descriptor = -1};
}

int64_t file_size(const File *file) {
    struct stat status;
    if (file->descriptor < 0)
        return -1;
    if (fstat(file->descriptor, &status))
        fail_to("read", file->path);
    return status.st_size;
}

void read_at(const File *file, int64_t offset, void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        ssize_t count = pread(file->descriptor, (char *)data + done, bytes - done, offset + done);
        if (count == 0)
            fail("%s is cut short", file->path);
        if (count < 0 && errno != EINTR)
            fail_to("read", file->path);
        done += max64(count, 0);
    }
}

void write_at(const File *file, int64_t offset, const void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        ssize_t count =
            pwrite(file->descriptor, (const char *)data + done, bytes - done, offset + done);
        if (count < 0 && errno != EINTR)
            fail_to("write", file->path);
        done += max64(count, 0);
    }
}

char *map_file(const File *file, int64_t bytes, int protection) {
    char *mapping = mmap(NULL, (size_t)bytes, protection, MAP_SHARED, file->descriptor, 0);
    if (mapping == MAP_FAILED)
        fail_to("map", file->path);
    return mapping;
}

void sync_file(const File *file) {
    /* Some file systems cannot do it for folders. */
    if (fsync(file->descriptor) && errno != EINVAL && errno != ENOTSUP)
        fail_to("write", file->path);
}

void sync_path(const char *folder, const char *name) {
    File file = open_file(folder, name, O_RDONLY);
    if (file.descriptor >= 0)
        sync_file(&file);
    close_file(&file);
}

File open_draft(const char *folder) {
    return open_file(folder, "draft", O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW);
}

void publish_draft(File *draft, const char *folder, const char *name) {
    char *from = formatted("%s", draft->path), *to = formatted("%s/%s", folder, name);
    close_file(draft);
    if (rename(from, to))
        fail_to("write", to);
    free(from);
    free(to);
}

void publish_json(const char *draft_folder, const char *folder, const char *name,
                  const json_t *json) {
    char *text = json_dumps(json, JSON_INDENT(1) | JSON_ENSURE_ASCII);
    File draft = open_draft(draft_folder);
    write_at(&draft, 0, text, (int64_t)strlen(text));
    sync_file(&draft);
    publish_draft(&draft, folder, name);
    free(text);
}

void make_folder(const char *path) {
    if (mkdir(path, 0777))
        fail_to("make the folder", path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    if (remove(path))
        fail_to("remove", path);
    return 0;
}

void remove_tree(const char *folder, const char *name) {
    char *path = formatted("%s/%s", folder, name);
    if (exists(path) && nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT))
        fail_to("remove", path);
    free(path);
}

static int64_t counted_bytes; /* nftw passes no context */

static int count_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)path, (void)walk;
    counted_bytes += type == FTW_F ? status->st_size : 0;
    return 0;
}

int64_t tree_bytes(const char *folder) {
    char *inside = formatted("%s/.", folder); /* which follows a link to the folder, and no other */
    counted_bytes = 0;
    nftw(inside, count_entry, 8, FTW_PHYS | FTW_MOUNT);
    free(inside);
    return counted_bytes;
}

bool exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool same_file(const char *a, const char *b) {
    struct stat one, other;
    return stat(a, &one) == 0 && stat(b, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

char *folder_of(const char *path) {
    char *copy = formatted("%s", path), *folder = formatted("%s", dirname(copy));
    free(copy);
    return folder;
}

void check_creatable(const char *flag, const char *path) {
    char *folder = folder_of(path);
    if (!exists(path) && errno != ENOENT)
        refuse("%s %s: %s", flag, path, strerror(errno));
    if (access(folder, W_OK | X_OK))
        refuse("%s %s: cannot write into the folder %s: %s", flag, path, folder,
               errno == ENOENT ? "it does not exist; make it first" : strerror(errno));
    free(folder);
}

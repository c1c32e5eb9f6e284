/* Files. A failure ends the program with a message that names the path. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct File {
    int descriptor; /* negative if the file is absent */
    char *path;
} File;

/* With the cause from errno. */
_Noreturn void fail_to(const char *verb, const char *path);

/* `flags` are open's. Without O_CREAT, an absent file is no failure. */
File open_file(const char *folder, const char *name, int flags);
void close_file(File *file);
int64_t file_size(const File *file);
void read_at(const File *file, int64_t offset, void *data, int64_t bytes);
void write_at(const File *file, int64_t offset, const void *data, int64_t bytes);

/* `protection` is mmap's, and munmap follows. */
char *map_file(const File *file, int64_t bytes, int protection);

/* Wait until the disk has it; for a folder, its list of names. */
void sync_file(const File *file);
void sync_path(const char *folder, const char *name);

/* A file appears whole or not at all: it is written as a draft in `folder`, then moved. */
File open_draft(const char *folder);
void publish_draft(File *draft, const char *folder, const char *name);
void publish_json(const char *draft_folder, const char *folder, const char *name,
                  const json_t *json);

void make_folder(const char *path);
/* Removes a file, or a folder with all that is in it. Follows no link. */
void remove_tree(const char *folder, const char *name);
int64_t tree_bytes(const char *folder);
bool exists(const char *path);
bool is_folder(const char *path);
bool same_file(const char *a, const char *b);

/* The caller frees the result. */
char *folder_of(const char *path);

/* Refuses the value of `flag` unless a new file can be made at that path. */
void check_creatable(const char *flag, const char *path);

#endif

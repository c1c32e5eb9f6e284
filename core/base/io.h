/* Whole files, by descriptor. What returns false leaves the reason in errno. */
#ifndef NB_CORE_BASE_IO_H
#define NB_CORE_BASE_IO_H

#include "core/base/arena.h"

typedef struct Bytes {
    char *data;
    size_t size;
} Bytes;

/* Has the arena close a descriptor, unless it is negative, and returns it. */
int close_with(Arena *arena, int descriptor);

/* Reads a regular file from its start, and puts a zero byte after it. */
bool read_whole(Arena *arena, int descriptor, Bytes *bytes);

bool write_whole(int descriptor, const void *data, size_t size);

/* A file's real path, size and date, which tell one installation of a tool from another. */
const char *file_identity(Arena *arena, const char *path);

/* The text for an errno. Unlike strerror, it is safe in threads. */
const char *error_text(Arena *arena, int error);

#endif

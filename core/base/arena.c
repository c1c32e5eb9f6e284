#include "core/base/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 32 << 10, FIRST_CAPACITY = 4 };

typedef struct ArenaBlock {
    struct ArenaBlock *next;
    size_t used, capacity;
    max_align_t data[];
} ArenaBlock;

typedef struct ArenaCleanup {
    struct ArenaCleanup *next;
    void (*run)(void *);
    void *object;
} ArenaCleanup;

static ArenaBlock *add_block(ArenaBlock **link, size_t capacity) {
    ArenaBlock *block = allocate(sizeof(ArenaBlock) + capacity);
    block->capacity = capacity;
    block->next = *link;
    return *link = block;
}

void *arena_alloc(Arena *arena, int64_t count, size_t item_size) {
    size_t bytes = (size_t)size_mul(count, (int64_t)item_size);
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    ArenaBlock *block = arena->blocks;
    if (block && bytes > BLOCK_BYTES / 4)
        block = add_block(&block->next, bytes); /* behind the block that is being filled */
    else if (!block || block->capacity - block->used < bytes)
        block = add_block(&arena->blocks, bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES);
    block->used += bytes;
    return (char *)block->data + block->used - bytes;
}

void arena_defer(Arena *arena, void (*cleanup)(void *), void *object) {
    ArenaCleanup *entry = calloc(1, sizeof *entry);
    if (!entry) {
        cleanup(object);
        fail(NB_NO_MEMORY, "out of host memory");
    }
    *entry = (ArenaCleanup){arena->cleanups, cleanup, object};
    arena->cleanups = entry;
}

void arena_free(Arena *arena) {
    while (arena->cleanups) {
        ArenaCleanup *entry = arena->cleanups;
        arena->cleanups = entry->next;
        entry->run(entry->object);
        free(entry);
    }
    while (arena->blocks) {
        ArenaBlock *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
}

/* A list does not store its capacity, which is its count rounded up to a power of two. */
void *list_grow(Arena *arena, void *items, int count) {
    bool full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (!full)
        return items;
    void *grown = arena_alloc(arena, count ? 2 * (int64_t)count : FIRST_CAPACITY, sizeof(void *));
    return count ? memcpy(grown, items, count * sizeof(void *)) : grown;
}

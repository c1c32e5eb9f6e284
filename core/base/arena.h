/* Memory that is freed all at once, and lists that grow in it. A zeroed Arena is empty. */
#ifndef NB_CORE_BASE_ARENA_H
#define NB_CORE_BASE_ARENA_H

#include "core/base/error.h"

typedef struct Arena {
    struct ArenaBlock *blocks;
    struct ArenaCleanup *cleanups;
} Arena;

/* Zeroed room for `count` items. */
void *arena_alloc(Arena *arena, int64_t count, size_t item_size);
#define NEW(arena, Type) ((Type *)arena_alloc(arena, 1, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

/* Registers cleanup(object), which arena_free calls in reverse order of registration. If there is
 * no memory to register it, it is called at once. */
void arena_defer(Arena *arena, void (*cleanup)(void *), void *object);

/* Leaves the arena empty and ready for use. */
void arena_free(Arena *arena);

/* A list of pointers. A zeroed list is empty. */
#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Type **items;                                                                              \
        int count;                                                                                 \
    }

/* Returns `items` with room for one more pointer. */
void *list_grow(Arena *arena, void *items, int count);

/* The item is worked out first, because doing so may itself push to the list. */
#define PUSH(arena, list, item)                                                                    \
    do {                                                                                           \
        __typeof__(*(list).items) pushed = (item);                                                 \
        (list).items = list_grow(arena, (void *)(list).items, (list).count);                       \
        (list).items[(list).count++] = pushed;                                                     \
    } while (0)

/* Visits the items that the list has when the loop starts. None may be NULL. */
#define FOR_EACH(name, list)                                                                       \
    for (__typeof__(*(list).items) name = NULL, *name##_at = (list).items,                         \
                                   *name##_end = name##_at ? name##_at + (list).count : NULL;      \
         name##_at != name##_end && ((name) = *name##_at); name##_at++)

typedef LIST(const char) Strings;

#endif

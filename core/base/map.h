/* A hash table in an arena, keyed by address or by text. Start with {.arena = arena}. */
#ifndef NB_CORE_BASE_MAP_H
#define NB_CORE_BASE_MAP_H

#include "core/base/arena.h"

typedef struct Map {
    Arena *arena;
    bool by_text; /* keys are strings, which must outlive the map */
    struct MapEntry *entries;
    size_t capacity, count;
} Map;

/* NULL where the key is absent. */
void *map_get(const Map *map, const void *key);
void map_put(Map *map, const void *key, const void *value);

#endif

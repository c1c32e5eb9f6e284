#include "core/base/map.h"

#include "core/base/hash.h"
#include "core/base/text.h"

typedef struct MapEntry {
    const void *key, *value;
} MapEntry;

static MapEntry *find(const Map *map, const void *key) {
    size_t at = map->by_text ? hash_text(key) : hash_mix((uintptr_t)key);
    for (;; at++) {
        MapEntry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key || entry->key == key || (map->by_text && same_text(entry->key, key)))
            return entry;
    }
}

static void grow(Map *map) {
    Map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->entries = NEW_ARRAY(map->arena, MapEntry, (int64_t)map->capacity);
    for (size_t k = 0; k < old.capacity; k++)
        if (old.entries[k].key)
            *find(map, old.entries[k].key) = old.entries[k];
}

void *map_get(const Map *map, const void *key) {
    return map->count ? (void *)find(map, key)->value : NULL;
}

void map_put(Map *map, const void *key, const void *value) {
    if (2 * map->count >= map->capacity)
        grow(map);
    MapEntry *entry = find(map, key);
    map->count += !entry->key;
    *entry = (MapEntry){key, value};
}

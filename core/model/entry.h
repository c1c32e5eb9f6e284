/* Walking a configuration that has passed its schema. */
#ifndef NB_CORE_MODEL_ENTRY_H
#define NB_CORE_MODEL_ENTRY_H

#include "core/model/network.h"

Entry member(const Network *net, Entry object, const char *key);
Entry item_at(const Network *net, Entry list, int64_t index);
Entries items_of(const Network *net, Entry list);
Strings sorted_keys(const Network *net, Entry object);

/* The position of the entry's text in a list that ends in NULL; 0 if the entry is absent. */
int choice_of(Entry entry, const char *const *choices);

/* A time as ticks, within the limit. */
int64_t read_ticks(const Network *net, Entry time);

Data read_list(const Network *net, Entry list);

/* The numbers of the object's `file`. Its `columns` and `transpose` are added to the options. */
Data read_file(Network *net, Entry object, DataOptions options);

/* A list of rows of so many numbers, or {"file": PATH} in its place. */
Data read_rows(Network *net, Entry entry, int64_t columns);
const char *place_of_row(const Network *net, Entry entry, int64_t row);

static inline bool is_index(double number, int64_t count) {
    return number >= 0 && number < (double)count && number == (double)(int64_t)number;
}

/* Refuses a reserved name, or one that is taken at the top level. */
void check_not_reserved(const char *name, const char *place);
void claim_name(Network *net, const char *name, const char *place);

static inline const char *text_of(Entry entry) {
    return json_string_value(entry.json);
}

static inline double number_of(Entry entry) {
    return json_number_value(entry.json);
}

/* Sticks at 2^62, which is past every limit. */
static inline int64_t whole_of(Entry entry) {
    return number_of(entry) < 0x1p62 ? (int64_t)number_of(entry) : (int64_t)1 << 62;
}

static inline int64_t length_of(Entry list) {
    return (int64_t)json_array_size(list.json);
}

#endif

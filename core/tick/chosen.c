/* Outputs that keep some of a projection's synapses. */
#include "core/tick/builder.h"

#include <stdlib.h>

/* A pair, by target and then by source, and its place in the output. */
typedef struct Listed {
    int64_t key, place;
} Listed;

static Variable *add_ints(Builder *b, const Output *output, const char *what, int64_t count,
                          int32_t **items) {
    *items = NEW_ARRAY(b->arena, int32_t, count);
    return add_table(b->net, formatted(b->arena, "%s:%s", output->name, what), TYPE_INT, *items,
                     count);
}

static Listed *sorted_pairs(Builder *b, const Output *output) {
    const Group *projection = output->group;
    Selection pairs = output->pairs;
    Listed *listed = NEW_ARRAY(b->arena, Listed, pairs.count);
    for (int64_t k = 0; k < pairs.count; k++) {
        int64_t source = pairs.items[k] / projection->to->size;
        int64_t target = pairs.items[k] % projection->to->size;
        listed[k] = (Listed){target * projection->from->size + source, k};
    }
    qsort(listed, (size_t)pairs.count, sizeof *listed, compare_int64);
    return listed;
}

/* Where each target's pairs start in the sorted list, or -1. */
static Node *first_of_target(Builder *b, const Output *output) {
    const Group *projection = output->group;
    Node *known = map_get(&b->positions, output->synapses);
    if (known)
        return known;
    const Listed *listed = sorted_pairs(b, output);
    int32_t *starts = NULL;
    const Variable *table = add_ints(b, output, "starts", projection->to->size, &starts);
    memset(starts, -1, (size_t)table->size * sizeof *starts);
    for (int64_t k = output->pairs.count - 1; k >= 0; k--)
        starts[listed[k].key / projection->from->size] = (int32_t)k;
    known = load_item(b->net, table, element_index(b->g, projection->to));
    map_put(&b->positions, output->synapses, known);
    return known;
}

Node *has_chosen_target(Builder *b, const Output *output) {
    return at_target(b->g, output->group,
                     at_most(b->g, integer(b->g, 0), first_of_target(b, output)));
}

/* A binary search among the target's pairs. It may run on into later ones, or the padding. */
static Node *search_pairs(Builder *b, const Output *output) {
    Graph *g = b->g;
    const Group *projection = output->group;
    const Listed *listed = sorted_pairs(b, output);
    int64_t count = output->pairs.count, sources = projection->from->size;
    int64_t longest = min64(count, sources);
    int32_t *keys = NULL, *places = NULL;
    const Variable *key_table = add_ints(b, output, "keys", count + longest, &keys);
    const Variable *place_table = add_ints(b, output, "places", count, &places);
    for (int64_t k = 0; k < count + longest; k++)
        keys[k] = k < count ? (int32_t)listed[k].key : INT32_MAX;
    for (int64_t k = 0; k < count; k++)
        places[k] = (int32_t)listed[k].place;

    Node *i = at_source(g, projection, element_index(g, projection->from));
    Node *j = at_target(g, projection, element_index(g, projection->to));
    Node *key = add(g, multiply(g, j, integer(g, sources)), i);
    Node *at = choose(g, has_chosen_target(b, output),
                      at_target(g, projection, first_of_target(b, output)), integer(g, 0));
    for (int64_t left = longest; left > 1; left -= left / 2) {
        Node *middle = add(g, at, integer(g, left / 2));
        at = choose(g, at_most(g, load_item(b->net, key_table, middle), key), middle, at);
    }
    return choose(g, equal(g, load_item(b->net, key_table, at), key),
                  load_item(b->net, place_table, at), integer(g, -1));
}

Node *synapse_position(Builder *b, const Output *output) {
    if (!map_get(&b->positions, output->pairs.items))
        map_put(&b->positions, output->pairs.items, search_pairs(b, output));
    return map_get(&b->positions, output->pairs.items);
}

Node *at_chosen_synapse(Builder *b, const Output *output, Node *value, Node *place) {
    Graph *g = b->g;
    Node *synapse = load_item(b->net, output->synapses, place);
    Node *is_there = at_most(g, integer(g, 0), synapse);
    if (!output->group->size)
        return number(g, 0);
    return choose(g, is_there,
                  at_element(g, output->group, value, choose(g, is_there, synapse, integer(g, 0))),
                  number(g, 0));
}

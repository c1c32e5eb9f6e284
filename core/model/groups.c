/* Declares the groups: their sizes, ends, elements and names. */
#include "core/model/entry.h"
#include "core/model/parts.h"
#include "core/model/scope.h"

#include <inttypes.h>

enum { MAX_NEURONS = 32768, MAX_STATES = 256 };

static Group *new_group(Network *net, Entry section, const char *name, bool is_population) {
    Group *group = NEW(net->arena, Group);
    *group = (Group){.name = name,
                     .entry = member(net, section, name),
                     .id = net->populations.count + net->projections.count,
                     .names = {.arena = net->arena, .by_text = true}};
    merge_models(net, group, is_population);
    group->method = group->body.method.json ? text_of(group->body.method) : net->method;
    if (group->states.count > MAX_STATES)
        refuse(group->entry.place, "an element has %d states here; the limit is %d",
               group->states.count, MAX_STATES);
    map_put(&net->group_names, name, group);
    return group;
}

static void add_elements(Network *net, Group *group, const char *what, int64_t count) {
    add_dimension(&group->shape, dimension_name(net, group->name, what), count);
    group->size = shape_items(&group->shape);
}

static void declare_population(Network *net, Entry section, const char *name) {
    Group *group = new_group(net, section, name, true);
    add_elements(net, group, "neuron", group->body.size.json ? whole_of(group->body.size) : 1);
    net->neurons += group->size;
    if (net->neurons > MAX_NEURONS)
        refuse(group->entry.place,
               "a simulation has %" PRId64 " neurons with this population; the limit is 32,768 "
               "(32768). Independent neurons belong on an axis of the batch",
               net->neurons);
    PUSH(net->arena, net->populations, group);
}

Group *population_named(Network *net, Entry name) {
    Group *group = map_get(&net->group_names, text_of(name));
    Strings known = {0};
    FOR_EACH (population, net->populations) {
        if (population == group)
            return group;
        PUSH(net->arena, known, population->name);
    }
    refuse(name.place, "unknown population '%s'%s", text_of(name),
           suggestion(net->arena, text_of(name), known));
}

static Group *read_end(Network *net, const Group *projection, Entry name, const char *key) {
    if (!name.json)
        refuse(projection->entry.place, "'%s' is required: name a population", key);
    return population_named(net, name);
}

static int32_t read_pair_end(Network *net, Entry pairs, const Data *data, int64_t item,
                             const Group *end) {
    double neuron = data->values[item];
    if (!is_index(neuron, end->size))
        refuse(formatted(net->arena, "%s/%d", place_of_row(net, pairs, item / 2), (int)(item % 2)),
               "'%s' has no neuron %.15g; it has 0 to %" PRId64, end->name, neuron, end->size - 1);
    return (int32_t)neuron;
}

static bool has_repeats(Arena *arena, const Group *group, int64_t count) {
    uint8_t *seen = NEW_ARRAY(arena, uint8_t, group->from->size * group->to->size / 8 + 1);
    for (int64_t k = 0; k < count; k++) {
        int64_t pair = group->sources[k] * group->to->size + group->targets[k];
        if (seen[pair / 8] >> pair % 8 & 1)
            return true;
        seen[pair / 8] |= (uint8_t)(1 << pair % 8);
    }
    return false;
}

static void read_pairs(Network *net, Group *group, Entry pairs) {
    Data data = read_rows(net, pairs, 2);
    int64_t count = data.count / 2;
    if (count > MAX_SYNAPSES)
        refuse_synapses(group, count, "");
    group->sources = NEW_ARRAY(net->arena, int32_t, count + 1);
    group->targets = NEW_ARRAY(net->arena, int32_t, count + 1);
    for (int64_t k = 0; k < count; k++) {
        group->sources[k] = read_pair_end(net, pairs, &data, 2 * k, group->from);
        group->targets[k] = read_pair_end(net, pairs, &data, 2 * k + 1, group->to);
    }
    group->repeats_pairs = has_repeats(net->arena, group, count);
    add_elements(net, group, "synapse", count);
}

static void read_connect(Network *net, Group *group) {
    Entry connect = group->body.connect, pairs = member(net, connect, "pairs");
    if (pairs.json) {
        group->connect = CONNECT_PAIRS;
        read_pairs(net, group, pairs);
    } else if (json_is_string(connect.json) && same_text(text_of(connect), "one_to_one")) {
        group->connect = CONNECT_ONE_TO_ONE;
        if (group->from->size != group->to->size)
            refuse(connect.place,
                   "one_to_one needs ends of one size, but '%s' has %" PRId64 " neurons and '%s' "
                   "has %" PRId64 "; use {\"when\": \"i == j\"} or \"pairs\"",
                   group->from->name, group->from->size, group->to->name, group->to->size);
        add_elements(net, group, "synapse", group->to->size);
    } else {
        group->connect = json_is_object(connect.json) ? CONNECT_WHEN : CONNECT_ALL;
        add_elements(net, group, "pre", group->from->size);
        add_elements(net, group, "post", group->to->size);
        if (group->connect == CONNECT_ALL && group->size > MAX_SYNAPSES)
            refuse_synapses(group, group->size, "");
    }
}

int most_incoming(const Network *net, const Group *projection) {
    if (projection->connect != CONNECT_PAIRS)
        return projection->connect == CONNECT_ONE_TO_ONE ? 1 : (int)projection->from->size;
    int *counts = NEW_ARRAY(net->arena, int, projection->to->size), most = 1;
    for (int64_t k = 0; k < projection->size; k++)
        most = (int)max64(most, ++counts[projection->targets[k]]);
    return most;
}

static void declare_delay(Network *net, Group *group) {
    group->delay = NEW(net->arena, Symbol);
    *group->delay = (Symbol){"delay", ROLE_PARAMETER, group, .definition = group->body.delay};
    group->delay->is_read = group->delay->has_effect = group->body.on_pre.count > 0;
    if (!group->body.delay.json)
        group->delay->definition.place = place_of(net->arena, group->entry.place, "delay");
    map_put(&group->names, "delay", group->delay);
    PUSH(net->arena, group->symbols, group->delay);
}

static void declare_projection(Network *net, Entry section, const char *name) {
    Group *group = new_group(net, section, name, false);
    group->from = read_end(net, group, group->body.from, "from");
    group->to = read_end(net, group, group->body.to, "to");
    read_connect(net, group);
    group->in_degree = most_incoming(net, group);
    declare_delay(net, group);
    PUSH(net->arena, net->projections, group);
}

void declare_groups(Network *net) {
    Entry populations = member(net, net->root, "populations");
    Strings names = sorted_keys(net, populations);
    FOR_EACH (name, names)
        declare_population(net, populations, name);
    Entry projections = member(net, net->root, "projections");
    names = sorted_keys(net, projections);
    FOR_EACH (name, names)
        declare_projection(net, projections, name);
}

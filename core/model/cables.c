/* Reads a population's `cable`: its compartments' tree, and the state that flows along it. */
#include "core/model/entry.h"
#include "core/model/parts.h"
#include "core/model/scope.h"

#include <inttypes.h>

static Symbol *read_state(Network *net, const Group *population, Entry name) {
    Symbol *state = state_named(net, population, text_of(name), name.place);
    if (!state->rate)
        refuse(name.place,
               "'%s' has no d/dt; give it one with the membrane's currents, as in 'd%s/dt = 0'",
               state->name, state->name);
    if (state->rate->traits & ON_NOISE)
        refuse(state->equation.place,
               "white noise cannot drive '%s', the state of a cable; let it drive a current that "
               "is a state of its own",
               state->name);
    Entries held = items_of(net, population->body.hold);
    FOR_EACH (entry, held)
        if (same_text(text_of(*entry), state->name))
            refuse(entry->place,
                   "'%s' is the state of a cable, which 'hold' cannot keep still; drop it here",
                   state->name);
    return state;
}

static int32_t *read_parents(Network *net, const Group *population, Entry list) {
    Data data = read_rows(net, list, 1);
    if (data.count != population->size)
        refuse(list.place,
               "there are %" PRId64 " parents here, but '%s' has %" PRId64 " compartments; give "
               "one for each, or change 'size'",
               data.count, population->name, population->size);
    int32_t *parents = NEW_ARRAY(net->arena, int32_t, data.count);
    for (int64_t k = 0; k < data.count; k++) {
        if (data.values[k] != -1 && !is_index(data.values[k], k))
            refuse(place_of_row(net, list, k),
                   "compartment %" PRId64 " has the parent %.15g; count the compartments from 0, "
                   "put each after its parent, and give a root the parent -1",
                   k, data.values[k]);
        parents[k] = (int32_t)data.values[k];
    }
    return parents;
}

static Node *read_property(Network *net, Group *population, const char *key) {
    Entry entry = member(net, population->body.cable, key);
    if (!json_is_string(entry.json))
        return number(net->g, number_of(entry));
    Scope scope = new_scope(net, population, USE_PROPERTY, key);
    return as_double(net->g, parse_in(&scope, entry));
}

void read_cable(Network *net, Group *population) {
    Entry entry = population->body.cable, theta = member(net, entry, "theta");
    if (!entry.json)
        return;
    if (!same_text(population->method, "staggered"))
        refuse(entry.place, "a cable cannot run under %s; give '%s' \"method\": \"staggered\"",
               population->method, population->name);
    Cable *cable = population->cable = NEW(net->arena, Cable);
    cable->state = read_state(net, population, member(net, entry, "of"));
    cable->state->is_leading = true;
    cable->parents = read_parents(net, population, member(net, entry, "parent"));
    cable->capacitance = read_property(net, population, "capacitance");
    cable->theta = theta.json ? number_of(theta) : 1;
    Node *parent = load_item(net,
                             add_table(net, formatted(net->arena, "%s:parent", population->name),
                                       TYPE_INT, cable->parents, population->size),
                             element_index(net->g, population));
    cable->conductance = choose(net->g, less(net->g, parent, integer(net->g, 0)), number(net->g, 0),
                                read_property(net, population, "conductance"));
}

/* Wiring by rule, with or without a fixed degree; and the degrees that expressions may name. */
#include "core/model/entry.h"
#include "core/model/parts.h"
#include "core/model/scope.h"
#include "core/model/values.h"

#include <inttypes.h>

void refuse_degree(const Group *projection, const char *who, int64_t allowed) {
    Degree degree = projection->degree;
    refuse(degree.place,
           "%s has only %" PRId64 " %s to draw from, but needs %" PRId64
           " distinct ones; lower this number%s",
           who, allowed, degree.is_outgoing ? "targets" : "sources", degree.count,
           allowed < end_of_degree(projection, !degree.is_outgoing)->size
               ? ", or let 'when' allow more"
               : "");
}

static Node *with_fixed_degree(Scope *scope, Node *allowed) {
    Network *net = scope->net;
    Group *projection = scope->group;
    Entry connect = projection->body.connect, given = member(net, connect, "out_degree");
    bool is_outgoing = given.json;
    given = is_outgoing ? given : member(net, connect, "in_degree");
    if (!given.json)
        return allowed;
    projection->degree = (Degree){given.place, whole_of(given), is_outgoing};
    int64_t others = end_of_degree(projection, !is_outgoing)->size;
    if (projection->degree.count > others)
        refuse_degree(projection, "a neuron", others);
    if (!scope->stream && net->axes.count)
        refuse(
            given.place,
            "in a batch, what draws must say which simulations share the draw: beside this, give "
            "\"per\": \"simulation\" (each its own), an axis's name, or [] (one for all)");
    Node *draw =
        random_draw(net, (Draw){.distribution = DRAW_UNIFORM, .redraw = DRAWN_ONCE},
                    formatted(net->arena, "%s/connect:degree", projection->name),
                    or_zero(net->g, scope->stream), as_int(net->g, builtin(net->g, &ITEM)));
    return intern(net->g, (Node){OP_SAMPLED, TYPE_BOOL, projection, .operands = {allowed, draw}});
}

void read_wiring(Network *net, Group *projection) {
    if (projection->connect != CONNECT_WHEN)
        return;
    Scope scope = new_scope(net, projection, USE_PARAMETER, "connect:when");
    Per per = read_per(net, member(net, projection->body.connect, "per"));
    scope.stream = per.is_given ? per_stream(net, &per) : NULL;
    Entry when = member(net, projection->body.connect, "when");
    Node *allowed =
        when.json ? convert(net->g, parse_in(&scope, when), TYPE_BOOL) : truth(net->g, true);
    projection->wiring = with_fixed_degree(&scope, allowed);
}

static Node *count_listed(Network *net, const Group *projection, bool is_outgoing,
                          const char *name) {
    const Group *end = end_of_degree(projection, is_outgoing);
    const int32_t *neurons = is_outgoing ? projection->sources : projection->targets;
    double *counts = NEW_ARRAY(net->arena, double, end->size);
    for (int64_t k = 0; k < projection->size; k++)
        counts[neurons[k]]++;
    return load_item(net, add_table(net, name, TYPE_DOUBLE, counts, end->size),
                     element_index(net->g, end));
}

static Node *degree_in_bits(Graph *g, const Group *projection, bool is_outgoing) {
    return intern(g, (Node){OP_DEGREE, TYPE_INT, end_of_degree(projection, is_outgoing), projection,
                            is_outgoing,
                            .own_traits = is_wired_apart(projection) ? ON_SIMULATION : 0});
}

static Node *count_at_neuron(Network *net, const Group *projection, bool is_outgoing) {
    const char *name =
        formatted(net->arena, "%s:N_%s", projection->name, is_outgoing ? "out" : "in");
    if (projection->connect == CONNECT_PAIRS)
        return count_listed(net, projection, is_outgoing, name);
    if (projection->connect == CONNECT_ONE_TO_ONE)
        return number(net->g, 1);
    if (projection->connect == CONNECT_ALL)
        return number(net->g, (double)end_of_degree(projection, !is_outgoing)->size);
    Variable counts = {name,
                       KIND_TABLE,
                       TYPE_DOUBLE,
                       .per_simulation = is_wired_apart(projection),
                       .group = end_of_degree(projection, is_outgoing),
                       .value = degree_in_bits(net->g, projection, is_outgoing)};
    return read_variable(net, add_variable(net, counts));
}

Node *read_degree(Scope *scope, const Mention *mention) {
    Group *projection = scope->group;
    bool is_outgoing = same_text(mention->name, "N_out");
    if (has_absent_elements(projection) && !projection->wiring)
        refuse(
            mention_place(mention),
            "'%s' counts the synapses that 'connect' makes, so 'when' cannot depend on it; for a "
            "fixed number, give 'in_degree' or 'out_degree'",
            mention->name);
    scope->per_element = true;
    scope->per_simulation |= is_wired_apart(projection);
    Node **count = &projection->synapses_at[is_outgoing];
    *count = *count ? *count : count_at_neuron(scope->net, projection, is_outgoing);
    return (is_outgoing ? at_source : at_target)(scope->net->g, projection, *count);
}

/* Parses every expression of the groups. Names are resolved on demand, so order is free. */
#include "core/expr/derivative.h"
#include "core/model/entry.h"
#include "core/model/parts.h"
#include "core/model/scope.h"
#include "core/model/values.h"

static Node *contribution_of(Network *net, const Contribution *c) {
    Group *projection = c->projection;
    const char *site = formatted(net->arena, "post.%s/%d", c->name, c->ordinal);
    Scope scope = new_scope(net, projection, USE_TERM, site);
    Head head;
    Node *term = parse_right_side(&scope, c->entry, &head);
    return sum_over(net->g, projection, head.update == OP_ADD ? term : negate(net->g, term));
}

static Node *received_sum(Network *net, const Symbol *symbol) {
    Node *sum = NULL;
    FOR_EACH (c, symbol->contributions)
        sum = sparse_add(net->g, sum, contribution_of(net, c));
    return or_zero(net->g, sum);
}

static Node *helper_term(Network *net, const Symbol *symbol) {
    Scope scope = new_scope(net, symbol->group, USE_TERM, symbol->name);
    Head head;
    return parse_right_side(&scope, symbol->definition, &head);
}

static _Noreturn void refuse_cycle(const Network *net, const Symbol *symbol) {
    Text path = {.arena = net->arena};
    FOR_EACH (link, net->resolving)
        if (link == symbol || path.length)
            text_add(&path, "%s -> ", full_name(net, link));
    refuse(symbol->definition.place,
           "these names are defined by each other: %.1200s%s; break the cycle, for instance by "
           "making one of them a state",
           text_string(&path), full_name(net, symbol));
}

Node *resolve(Network *net, Symbol *symbol) {
    if (symbol->node)
        return symbol->node;
    if (symbol->is_resolving)
        refuse_cycle(net, symbol);
    symbol->is_resolving = true;
    PUSH(net->arena, net->resolving, symbol);
    if (symbol->role == ROLE_PARAMETER)
        define_parameter(net, symbol);
    else if (symbol->role == ROLE_STATE)
        declare_state(net, symbol);
    symbol->node = symbol->role == ROLE_HELPER ? helper_term(net, symbol)
                   : symbol->role == ROLE_SUM  ? received_sum(net, symbol)
                                               : read_variable(net, symbol->variable);
    net->resolving.count--;
    return labelled(symbol->node, symbol->name);
}

/* Looks for the noises itself, because an index holds a wider copy of the group's. */
static bool is_linear_in_noise(Network *net, Node *rate) {
    Nodes nodes = nodes_under(net->g, rate), noises = {0};
    FOR_EACH (node, nodes)
        if (node->op == OP_NOISE)
            PUSH(net->arena, noises, node);
    return linear_uses(net->g, rate, noises) >= 0;
}

static void read_rate(Network *net, Symbol *state) {
    const char *site = formatted(net->arena, "d%s/dt", state->name);
    Scope scope = new_scope(net, state->group, USE_RATE, site);
    Head head;
    state->rate = labelled(parse_right_side(&scope, state->equation, &head), site);
    if ((state->rate->traits & ON_NOISE) && !is_linear_in_noise(net, state->rate))
        refuse(state->equation.place,
               "white noise must stand linearly, as in 'drift + size * xi'; for other noise, draw "
               "with normal(0, 1)");
}

static void read_refractory(Network *net, Group *group) {
    Entry refractory = group->body.refractory;
    Scope scope = new_scope(net, group, USE_PROPERTY, "spike:refractory");
    if (json_is_string(refractory.json))
        group->refractory = ticks_of(net, parse_in(&scope, refractory));
    else if (read_ticks(net, refractory) > 0)
        group->refractory = number(net->g, (double)read_ticks(net, refractory));
    Entries held = items_of(net, group->body.hold);
    FOR_EACH (name, held)
        state_named(net, group, text_of(*name), name->place)->is_held = group->refractory != NULL;
}

/* The schema cannot check these, because a model may give some of the keys. */
static void check_spike_keys(Network *net, const Group *group) {
    const Body *body = &group->body;
    Entry of_times = body->period.json ? body->period : body->train;
    if (of_times.json && !body->times.json)
        refuse(of_times.place, "this goes with 'times', the given spikes; add those, or remove it");
    if (body->times.json && body->rearm.json)
        refuse(body->rearm.place,
               "'rearm' goes with 'when' or 'onset', not with 'times'; remove it");
    if (!body->when.json && !body->onset.json && !body->times.json &&
        (body->reset.json || body->rearm.json || body->refractory.json || body->hold.json))
        refuse(place_of(net->arena, group->entry.place, "spike"),
               "a spike needs 'when' or 'onset', the test that fires it, or given 'times'");
}

static void read_spike(Network *net, Group *group) {
    const Body *body = &group->body;
    Entry test = body->when.json ? body->when : body->onset;
    check_spike_keys(net, group);
    if (!test.json && !body->times.json)
        return;
    Scope scope = new_scope(net, group, USE_STATEMENT, "spike:test");
    group->threshold = test.json ? convert(net->g, parse_in(&scope, test), TYPE_BOOL)
                                 : read_given_spikes(net, group);
    group->reset = read_statements(net, group, items_of(net, body->reset), "reset");
    if (body->rearm.json) {
        scope = new_scope(net, group, USE_STATEMENT, "spike:rearm");
        group->rearm = convert(net->g, parse_in(&scope, body->rearm), TYPE_BOOL);
    }
    group->undecided = is_undecided(net->g, group);
    read_refractory(net, group);
}

static void read_equations(Network *net, Group *group) {
    FOR_EACH (symbol, group->symbols)
        resolve(net, symbol);
    FOR_EACH (state, group->states) {
        define_initial_value(net, state);
        if (state->equation.json)
            read_rate(net, state);
    }
}

static Symbol *receiving_sum(Network *net, const Contribution *c) {
    const Group *target = c->projection->to;
    Symbol *symbol = map_get(&target->names, c->name);
    if (symbol && symbol->role == ROLE_SUM)
        return symbol;
    const char *mend =
        symbol && symbol->role == ROLE_STATE
            ? "; a state is changed by spikes, under 'on_pre'"
            : suggestion(net->arena, c->name, names_with_role(net, target, ROLE_SUM));
    refuse(c->entry.place, "'%s' does not list '%s' under 'receives'%s", target->name, c->name,
           *mend ? mend : "; add it there, and use it in an equation");
}

static void add_to_sum(Network *net, Contribution *c) {
    Symbol *sum = receiving_sum(net, c);
    int count = sum->contributions.count;
    const Contribution *last = count ? sum->contributions.items[count - 1] : NULL;
    c->ordinal = last && last->projection == c->projection ? last->ordinal + 1 : 0;
    PUSH(net->arena, sum->contributions, c);
}

static void check_spikes(const Group *end, Entries statements, const char *key) {
    if (statements.count && !end->threshold)
        refuse(statements.items[0]->place,
               "'%s' runs when '%s' fires, but that has no 'spike'; give it one", key, end->name);
}

static void read_synapse_statements(Network *net, Group *projection) {
    check_spikes(projection->from, projection->body.on_pre, "on_pre");
    check_spikes(projection->to, projection->body.on_post, "on_post");
    projection->on_tick = read_statements(net, projection, projection->body.on_tick, "on_tick");
    projection->on_pre = read_statements(net, projection, projection->body.on_pre, "on_pre");
    projection->is_walked_by_source = projection->on_pre.count;
    projection->on_post = read_statements(net, projection, projection->body.on_post, "on_post");
}

static void mark_precise_states(Network *net, Groups groups) {
    FOR_EACH (group, groups)
        FOR_EACH (name, group->body.precise)
            state_named(net, group, text_of(*name), name->place)->is_precise = true;
}

static void mark_leading_states(Network *net, const Group *population) {
    Symbol *voltage = map_get(&population->names, "v");
    if (voltage && voltage->rate && !population->body.gives_lead)
        voltage->is_leading = true;
    FOR_EACH (name, population->body.lead) {
        Symbol *state = state_named(net, population, text_of(*name), name->place);
        if (!state->rate)
            refuse(name->place, "'%s' has no d/dt, so it cannot lead; drop it here", state->name);
        state->is_leading = true;
    }
}

void read_dynamics(Network *net) {
    mark_precise_states(net, net->populations);
    mark_precise_states(net, net->projections);
    FOR_EACH (symbol, net->parameters)
        resolve(net, symbol);
    FOR_EACH (projection, net->projections) {
        FOR_EACH (contribution, projection->body.contributions)
            add_to_sum(net, contribution);
        read_wiring(net, projection);
    }
    FOR_EACH (population, net->populations) {
        read_equations(net, population);
        population->on_tick = read_statements(net, population, population->body.on_tick, "on_tick");
        read_spike(net, population);
        mark_leading_states(net, population);
        read_cable(net, population);
    }
    FOR_EACH (projection, net->projections) {
        read_equations(net, projection);
        read_synapse_statements(net, projection);
        read_actions(net, projection);
    }
    FOR_EACH (population, net->populations)
        read_actions(net, population);
}

/* Doubts about tests, and about states that float32 cannot move. */
#include "core/model/doubts.h"

#include "core/expr/derivative.h"
#include "core/model/scope.h"

#include <math.h>

/* A float32 state stalls about 0.6% of its size from its goal at such a time constant. */
static const double MOST_TICKS_TO_RELAX = 1e5;
static const Window AT_START = {0, 1, 1};

enum { TIME_DEPTH = 6, MOST_DIFFERENTIATED_NODES = 1 << 21 };

/* t, shifted, scaled or wrapped, but not rounded. */
static bool is_time(const Node *node, int depth) {
    if (node->op == OP_TIME)
        return true;
    bool passes = has_class(node, CLASS_ARITHMETIC) || node->op == OP_MODULO || node->op == OP_ABS;
    for (int k = 0; passes && depth && k < node->arity; k++)
        if (is_time(node->operands[k], depth - 1))
            return true;
    return false;
}

static bool is_chance(const Node *test) {
    const Node *left = test->op == OP_LESS || test->op == OP_LESS_EQUAL ? test->operands[0] : NULL;
    return left && left->op == OP_DRAW &&
           ((const Draw *)left->subject)->distribution == DRAW_UNIFORM;
}

void note_comparison(Network *net, Node *comparison, const char *place) {
    if (comparison->op == OP_EQUAL && (is_time(comparison->operands[0], TIME_DEPTH) ||
                                       is_time(comparison->operands[1], TIME_DEPTH)))
        warn(net, place,
             "t is a rounded multiple of dt, so '==' may miss the tick that is meant; write "
             "pulse(start, stop) for a stretch of time, or every(period) for a rhythm");
    if (!is_chance(comparison))
        return;
    Chance *chance = NEW(net->arena, Chance);
    *chance = (Chance){comparison->operands[1], place};
    PUSH(net->arena, net->chances, chance);
}

static void doubt_constant_test(Network *net, Node *test, const char *place) {
    Nodes nodes = is_dynamic(test) ? (Nodes){0} : nodes_under(net->g, test);
    FOR_EACH (node, nodes)
        if (node->op == OP_LOAD && ((const Variable *)node->subject)->kind == KIND_INPUT)
            return;
    if (nodes.count)
        warn(net, place,
             "this test depends on no state, time, input or draw, so it is always true or never; "
             "compare a state with the threshold, as in 'v > v_th'");
}

/* A test by chance is meant to fire at any level of a state. */
static Node *visit_tested(Rewrite *pass, Node *node) {
    for (int k = 0; k < node->arity && !crosses_groups(node) && !is_chance(node); k++)
        rewrite(pass, node->operands[k]);
    return node;
}

/* A tested state of the neuron's own whose rate has one of the traits, or any rate for 0. */
static const Symbol *tested_state(Graph *g, const Group *population, unsigned traits) {
    Rewrite tested = rewrite_pass(g, visit_tested, NULL);
    rewrite(&tested, population->threshold);
    FOR_EACH (state, population->states)
        if (state->rate && (!traits || state->rate->traits & traits) &&
            map_get(&tested.done, state->node))
            return state;
    return NULL;
}

static bool is_ever_refractory(Surveyor *surveyor, Graph *g, const Group *population) {
    return population->refractory &&
           survey(surveyor, less(g, number(g, 0), population->refractory), AT_START).simulations;
}

static void doubt_given_spikes(Network *net, Surveyor *surveyor, const Group *population) {
    double closest = (double)population->trains->closest;
    if (population->refractory &&
        survey(surveyor, less(net->g, number(net->g, closest), population->refractory), AT_START)
            .simulations)
        warn(net, population->body.refractory.place,
             "a neuron's given spikes are as little as %g apart, and one that comes while it is "
             "refractory is lost; shorten 'refractory' to keep them all",
             closest * net->dt);
}

static void doubt_spikes(Network *net, Surveyor *surveyor, const Group *population) {
    const Body *body = &population->body;
    doubt_constant_test(net, population->threshold,
                        (body->when.json ? body->when : body->onset).place);
    if (population->rearm) {
        if (population->rearm->op != OP_CONSTANT) /* "0" is the way to fire only once */
            doubt_constant_test(net, population->rearm, body->rearm.place);
        return;
    }
    const Symbol *state = tested_state(net->g, population, body->when.json ? 0 : ON_DRAW);
    if (state && body->when.json && !population->reset.count && !population->actions.count)
        warn(net, body->when.place,
             "nothing resets '%s', so 'when' fires again and again while its test is true; give "
             "'onset' in its place, or a 'reset', or a 'rearm' test",
             state->name);
    else if (state && body->onset.json && !is_ever_refractory(surveyor, net->g, population))
        warn(net, body->onset.place,
             "'%s' is noisy, so 'onset' may count one action potential several times; give a "
             "'rearm' test well below the threshold, or a 'refractory' time",
             state->name);
}

typedef struct Stalling {
    Network *net;
    Surveyor *surveyor;
    Map written; /* the states that statements assign */
    size_t differentiated;
} Stalling;

static void note_written(Stalling *s, Groups groups) {
    FOR_EACH (group, groups) {
        const Statements lists[] = {group->on_tick, group->reset, group->on_pre, group->on_post};
        for (int k = 0; k < COUNT_OF(lists); k++)
            FOR_EACH (statement, lists[k])
                map_put(&s->written, statement->target, statement);
        FOR_EACH (action, group->actions)
            FOR_EACH (statement, action->statements)
                map_put(&s->written, statement->target, statement);
    }
}

static void doubt_growth(Stalling *s, const Symbol *state) {
    Graph *g = s->net->g;
    if (!map_get(&s->written, state) &&
        survey(s->surveyor, unequal(g, state->rate, number(g, 0)), AT_START).simulations)
        warn(s->net, state->equation.place,
             "'%s' grows without bound, and float32 rounds its steps ever more coarsely; list it "
             "under the group's 'precise'",
             state->name);
}

static void doubt_relaxation(Stalling *s, const Symbol *state) {
    Graph *g = s->net->g;
    Rewrite derivative = derivative_by(g, state->node);
    Node *slope = rewrite(&derivative, state->rate);
    s->differentiated += derivative.done.count;
    if (!slope || is_dynamic(slope))
        return;
    Node *ticks = divide(g, number(g, 1 / s->net->dt), apply1(g, OP_ABS, as_double(g, slope)));
    Finding slow =
        survey(s->surveyor, within(g, ticks, MOST_TICKS_TO_RELAX * (1 + 1e-9), INFINITY), AT_START);
    if (slow.simulations)
        warn(s->net, state->equation.place,
             "'%s' has a time constant of %.3g ticks, so float32 loses much of each step, or all; "
             "list it under the group's 'precise'",
             state->name, value_at(s->surveyor, ticks, slow.example));
}

static void doubt_precision(Stalling *s, Groups groups) {
    FOR_EACH (group, groups)
        FOR_EACH (state, group->states) {
            if (!state->rate || state->variable->type != TYPE_FLOAT)
                continue;
            if (!is_dynamic(state->rate))
                doubt_growth(s, state);
            else if (s->differentiated < MOST_DIFFERENTIATED_NODES)
                doubt_relaxation(s, state);
        }
}

void warn_of_doubts(Network *net) {
    Surveyor *surveyor = new_surveyor(net);
    doubt_parameters(net, surveyor);
    doubt_chances(net, surveyor);
    doubt_inputs(net, surveyor);
    FOR_EACH (population, net->populations)
        if (population->trains)
            doubt_given_spikes(net, surveyor, population);
        else if (population->threshold)
            doubt_spikes(net, surveyor, population);
    Stalling stalling = {net, surveyor, .written = {.arena = net->arena}};
    note_written(&stalling, net->populations);
    note_written(&stalling, net->projections);
    doubt_precision(&stalling, net->populations);
    doubt_precision(&stalling, net->projections);
    doubt_conservation(net, net->populations);
    doubt_conservation(net, net->projections);
}

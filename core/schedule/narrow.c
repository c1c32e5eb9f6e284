/* Terms of time and parameters are float64, which most GPUs run slowly. The usual stimuli need none
 * in the tick loop: a test of the time becomes one of the launch's count of ticks, and a term that
 * only such tests change becomes a choice between values that are worked out beforehand. */
#include "core/schedule/scheduler.h"

enum { MOST_TESTS = 2 };

static bool is_time(Graph *g, const Node *node) {
    return node->op == OP_TIME || node == builtin(g, &TICK);
}

/* The test as it comes out in another tick. */
static Node *in_tick(Scheduler *s, Node *test, int side, Node *tick) {
    Node *x[MAX_OPERANDS] = {test->operands[0], test->operands[1]};
    x[side] = x[side]->op == OP_TIME ? times(s->g, tick, s->net->dt) : tick;
    return remake(s->g, test, x);
}

/* `time < x` holds up to some tick, and `x < time` from some tick on. Trying the ticks around x /
 * dt finds the very one, whatever the rounding. */
static Node *by_count_of_ticks(Scheduler *s, Node *test, int side) {
    Graph *g = s->g;
    Node *bound = as_double(g, test->operands[!side]);
    Node *near =
        floored(g, test->operands[side]->op == OP_TIME ? over(g, bound, s->net->dt) : bound);
    Node *turn = plus(g, near, 2);
    for (int offset = 1; offset >= -1; offset--) {
        Node *tick = plus(g, near, offset), *holds = in_tick(s, test, side, tick);
        turn = choose(g, side ? holds : opposite(g, holds), tick, turn);
    }
    turn = choose(g, equal(g, bound, bound), turn, number(g, side ? (double)MAX_TICKS : 0));
    Node *k = builtin(g, &K), *until = ticks_until(s, turn);
    return side ? at_most(g, until, k) : less(g, k, until);
}

static Node *test_of_time(Scheduler *s, Node *test) {
    Graph *g = s->g;
    Node *const *x = test->operands;
    int side = is_time(g, x[1]);
    if (!is_time(g, x[side]) || is_dynamic(x[!side]) || x[!side]->group ||
        operand_type(g, test, 0) != TYPE_DOUBLE || test->op == OP_NOT_EQUAL)
        return NULL;
    if (test->op == OP_EQUAL)
        return both(g, at_most(g, x[0], x[1]), at_most(g, x[1], x[0]));
    return by_count_of_ticks(s, test, side);
}

/* Gives whether the node changes through nothing but the truth values that it adds to `tests`. */
static bool find_tests(Map *seen, Nodes *tests, Node *node) {
    if (!is_dynamic(node) || map_get(seen, node))
        return true;
    map_put(seen, node, node);
    if (node->type == TYPE_BOOL) {
        PUSH(seen->arena, *tests, node);
        return tests->count <= MOST_TESTS;
    }
    bool is_found = !has_class(node, CLASS_ATOM);
    for (int k = 0; k < node->arity && is_found; k++)
        is_found = find_tests(seen, tests, node->operands[k]);
    return is_found;
}

static Node *with_outcome(Graph *g, Node *node, Node *test, bool outcome) {
    Rewrite pass = local_substitution(g);
    replace(&pass, test, truth(g, outcome));
    return convert(g, rewrite(&pass, node), TYPE_FLOAT);
}

/* Only the optimizer may round the factors of a product one by one, as in gain * input. */
static Node *in_float32(Scheduler *s, Node *node) {
    Graph *g = s->g;
    Node *const *x = node->operands;
    Nodes tests = {0};
    if (find_tests(&(Map){.arena = s->arena}, &tests, node) && tests.count)
        return choose(g, tests.items[0], with_outcome(g, node, tests.items[0], true),
                      with_outcome(g, node, tests.items[0], false));
    if (node->op != OP_MULTIPLY || !s->net->optimize || is_dynamic(x[0]) == is_dynamic(x[1]))
        return NULL;
    const Node *fixed = x[is_dynamic(x[0])];
    if (!fixed->group && !(fixed->traits & ON_SIMULATION))
        return NULL; /* a warp works that out for many ticks at once */
    return multiply(g, convert(g, x[0], TYPE_FLOAT), convert(g, x[1], TYPE_FLOAT));
}

Node *narrowed(Scheduler *s, Node *node) {
    if (!shuns_float64(s->p) || !is_dynamic(node))
        return NULL;
    if (has_class(node, CLASS_COMPARISON))
        return test_of_time(s, node);
    bool rounds = node->op == OP_CONVERT && node->type == TYPE_FLOAT &&
                  node->operands[0]->type == TYPE_DOUBLE;
    return rounds ? in_float32(s, node->operands[0]) : NULL;
}

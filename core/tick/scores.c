/* Scores and the test of `stop`, as formulas that read the measures' arrays. */
#include "core/tick/builder.h"

#include <math.h>

static Node *read_results(Rewrite *pass, Node *node) {
    Builder *b = pass->context;
    Graph *g = b->g;
    if (node->op == OP_REDUCE)
        return remake(g, node,
                      (Node *[MAX_OPERANDS]){or_nan_at_fault(g, rewrite(pass, node->operands[0]))});
    if (node->op != OP_MEASURE)
        return rewrite_operands(pass, node);
    const Variable *result = map_get(&b->results, node->subject);
    Node *index = rewrite(pass, node->operands[0]);
    return result->group ? at_element(g, result->group, current(b, result), index)
                         : load_item(b->net, result, index);
}

/* As a score, the test is NaN in a failed simulation; that does not pass. */
static void define_stop(Builder *b, Node *test) {
    Graph *g = b->g;
    Variable *ticks = add_carried(b, "stopped", "tick", TYPE_DOUBLE, NULL, NAN);
    Node *stop = current(b, ticks);
    add_result(b, "stopped", KIND_MEASURE, (Shape){0})->value = time_of_stop(b->net, stop);
    Node *passes = less(g, number(g, 0), apply1(g, OP_ABS, test));
    Node *is_sound = equal(g, current(b, b->net->status), integer(g, 0));
    b->tick->sinks.stop_ticks = ticks;
    b->tick->sinks.last_stop =
        add_variable(b->net, (Variable){"stopped:last", KIND_WORKSPACE, TYPE_DOUBLE, .size = 1});
    Assign stopping = {ticks, builtin(g, &TICK),
                       .when = both(g, both(g, passes, is_sound), unequal(g, stop, stop))};
    push_assign(g, &b->tick->stop_test, stopping);
    stopping.to = b->tick->sinks.last_stop;
    push_assign(g, &b->tick->stop_test, stopping);
}

void define_scores(Builder *b) {
    Rewrite pass = rewrite_pass(b->g, read_results, b);
    FOR_EACH (score, b->net->scores)
        define_measure(b, score, or_nan_at_fault(b->g, rewrite(&pass, score->of)));
    if (b->net->stop.when)
        define_stop(b, or_nan_at_fault(b->g, rewrite(&pass, b->net->stop.when)));
}

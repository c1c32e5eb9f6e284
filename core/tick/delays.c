/* Delays in ticks, and the delay lines that hold a source's past values. */
#include "core/tick/builder.h"

static Node *is_valid_delay(Builder *b, Node *delay, int64_t most) {
    return within(b->g, ticks_of(b->net, delay), 0, (double)most + 1);
}

/* A simulation with a bad delay is flagged, and runs on without it. */
static Node *valid_ticks(Builder *b, Node *delay, int64_t most) {
    Graph *g = b->g;
    if (!most)
        return integer(g, 0);
    Node *ticks = ticks_of(b->net, delay);
    return labelled(as_int(g, choose(g, is_valid_delay(b, delay, most), ticks, number(g, 0))),
                    "delay_ticks");
}

Node *delay_ticks(Builder *b, const Group *projection) {
    return valid_ticks(b, projection->delay->node, projection->max_delay);
}

static void flag_bad_delay(Builder *b, Stage *stage, const Group *projection, Node *delay,
                           int64_t most) {
    Node *is_bad = opposite(b->g, is_valid_delay(b, delay, most));
    raise_flag(b, add_clause(b, stage, projection, is_bad), FLAG_BAD_DELAY, NULL);
}

void check_delays(Builder *b) {
    Stage *stage = add_stage(b, &b->tick->checks, "Flag bad delays");
    FOR_EACH (projection, b->net->projections)
        flag_bad_delay(b, stage, projection, projection->delay->node, projection->max_delay);
}

Node *checked_delay(Builder *b, const Group *projection, const Action *action) {
    Stage *stage = add_stage(b, &b->tick->checks, "Flag an action's bad delays");
    flag_bad_delay(b, stage, projection, action->delay, action->max_delay);
    return valid_ticks(b, action->delay, action->max_delay);
}

/* Each line has a stage of its own, because its value may read another line at a delay of 0. */
static Variable *add_delay_line(Builder *b, const Node *delayed, Node *value) {
    const Group *source = delayed->group->from;
    const char *name = history_name(b->arena, delayed);
    int64_t items = (delayed->group->max_delay + 1) * source->size;
    /* Terms of parameters and of precise states keep their digits. */
    Node *present = without_delays(b->g, delayed->operands[0]);
    bool is_fixed = !is_dynamic(present);
    bool is_wide = is_fixed || (present->type == TYPE_DOUBLE && present->traits & ON_STATE);
    Variable *line = add_variable(
        b->net, (Variable){name, KIND_DELAY_LINE, is_wide ? TYPE_DOUBLE : b->g->real, items,
                           .per_simulation = true, .group = source, .may_be_unsaved = is_fixed});
    Stage *stage = add_stage(b, &b->histories, "Remember what is read with a delay");
    Clause *clause = add_clause(b, stage, source, NULL);
    assign(b, clause, line, value);
    flag_input_faults(b, clause, value);
    return line;
}

/* A delay of 0 is none: the synapse sees its source as a method's stage or a statement has it. */
static Node *delayed_value(Builder *b, const Node *delayed, Node *value) {
    Graph *g = b->g;
    const Group *projection = delayed->group;
    Node *delay = delay_ticks(b, projection);
    const Variable *line = add_delay_line(b, delayed, value);
    Node *past = intern(g, (Node){OP_PAST, line->type, projection, line, .operands = {delay},
                                  .own_traits = ON_STATE | ON_SIMULATION});
    map_put(&b->pasts, delayed, past);
    Node *either_way = choose(g, equal(g, delay, integer(g, 0)),
                              at_source(g, projection, convert(g, value, line->type)), past);
    replace(&b->sum_delays, either_way, past);
    return either_way;
}

/* A sum that is only ever taken at the tick's start finds a delay of 0 in the line too. */
static Node *read_from_lines(Rewrite *pass, Node *node) {
    Builder *b = pass->context;
    if (node->op == OP_DELAYED)
        return delayed_value(b, node, rewrite(pass, node->operands[0]));
    node = rewrite_operands(pass, node);
    bool is_taken_once =
        node->op == OP_SUM && evaluates_once(node->group->method) && !is_ordered(b->net);
    return is_taken_once ? rewrite(&b->sum_delays, node) : node;
}

void start_delays(Builder *b) {
    b->delays = rewrite_pass(b->g, read_from_lines, b);
    b->sum_delays = substitution(b->g);
}

Node *with_delay_lines(Builder *b, Node *node) {
    return rewrite(&b->delays, node);
}

static Node *read_earlier_rows(Rewrite *pass, Node *node) {
    Builder *b = pass->context;
    Graph *g = b->g;
    if (node->op != OP_DELAYED)
        return rewrite_operands(pass, node);
    with_delay_lines(b, node);
    Node *past = map_get(&b->pasts, node), *present = rewrite(pass, node->operands[0]);
    Node *is_present = either(g, equal(g, past->operands[0], integer(g, 0)),
                              equal(g, builtin(g, &TICK), number(g, 0)));
    return choose(g, is_present, at_source(g, node->group, convert(g, present, past->type)), past);
}

Node *between_ticks(Builder *b, Node *node) {
    Rewrite pass = rewrite_pass(b->g, read_earlier_rows, b);
    return rewrite(&pass, node);
}

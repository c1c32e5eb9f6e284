/* The tape holds the leaves that the way back reads: states as a stage found them, draws and
 * spikes. All else is worked out again. Delayed values and spikes are earlier rows of it. */
#include "core/passes/gradient/parts.h"

static const Builtin IS_TAPING = {"(launch.items != 0)", TYPE_BOOL, 0};
static const Builtin ROW_THERE = {"((int)launch.first_item + k)", TYPE_INT, ON_TICK};
static const Builtin TICK_BACK = {"((double)launch.tick - k)", TYPE_DOUBLE, ON_TICK};
const Builtin ROW_BACK = {"((int)launch.first_item - k)", TYPE_INT, ON_TICK};

typedef struct Reading {
    Differentiation *d;
    int place;
} Reading;

/* Only a tape that starts at tick 0 is read in its first rows. */
Node *age_within_run(Graph *g, Node *age) {
    Node *row = builtin(g, &ROW_BACK);
    return is_constant(age, 0) ? age : choose(g, less(g, row, age), row, age);
}

static Node *item_in_row(Graph *g, const Group *group, Node *row, Node *element) {
    return group ? add(g, multiply(g, row, integer(g, group->size)), element) : row;
}

/* The column for a leaf, which is written before the forward stage in that place. A delay line's
 * has the value that the stage gives it. */
static const Variable *column_of(Differentiation *d, const Node *leaf, Node *value, int place) {
    Graph *g = d->g;
    const Group *group = leaf->group;
    Variable *column = map_get(&d->taped[place], leaf);
    if (column)
        return column;
    const char *name = leaf->op == OP_READ ? ((const Variable *)leaf->subject)->name
                       : group             ? group->name
                                           : "across";
    column = add_variable(d->net, (Variable){formatted(d->arena, "%s:tape", name), KIND_WORKSPACE,
                                             value->type == TYPE_BOOL ? TYPE_INT : value->type,
                                             group ? group->size : 1, .per_simulation = true});
    column->tick_items = column->size;
    map_put(&d->taped[place], leaf, column);
    PUSH(d->arena, d->tape->columns, column);
    if (!d->taping[place]) {
        d->taping[place] = new_titled_stage(d->net, "Write the tape", builtin(g, &IS_TAPING));
        d->taping[place]->is_output = true;
    }
    Node *item =
        item_in_row(g, group, builtin(g, &ROW_THERE), group ? element_index(g, group) : NULL);
    push_assign(g, &clause_for(d->net, d->taping[place], group, false)->assigns,
                (Assign){column, value, .index = item});
    return column;
}

static Node *load_own(Differentiation *d, const Variable *column, const Group *group, Node *age) {
    Graph *g = d->g;
    Node *row = subtract(g, builtin(g, &ROW_BACK), age_within_run(g, age));
    return load_item(d->net, column,
                     item_in_row(g, group, row, group ? element_index(g, group) : NULL));
}

/* A GPU's lane would wait for memory in each tick, unless it has many neurons to load at once. */
static Node *own_value(Differentiation *d, const Variable *column, const Group *group, Node *age) {
    enum { MOST_FETCHED_NEURONS = 1024 };
    if (!d->is_for_gpu || (group && (is_projection(group) || group->size > MOST_FETCHED_NEURONS)))
        return load_own(d, column, group, age);
    FOR_EACH (known, d->fetches)
        if (known->column == column && known->age == age)
            return read_variable(d->net, known->now);
    Fetch *fetch = NEW(d->arena, Fetch);
    *fetch = (Fetch){column, group, age,
                     add_own(d, (Variable){column->name, KIND_LOCAL, column->type,
                                           .per_simulation = true, .group = group})};
    PUSH(d->arena, d->fetches, fetch);
    return read_variable(d->net, fetch->now);
}

static Node *taped(Differentiation *d, Node *leaf, int place) {
    const Variable *column = column_of(d, leaf, leaf, place);
    return convert(d->g, own_value(d, column, leaf->group, integer(d->g, 0)), leaf->type);
}

/* The last step that writes the variable before a place, or NULL. */
static const Step *last_write(const Differentiation *d, const Variable *variable, int place) {
    const Step *last = NULL;
    FOR_EACH (step, d->steps)
        last = step->assign.to == variable && step->stage < place ? step : last;
    return last;
}

/* Stages that find a variable alike share its column. */
static int place_of_version(const Differentiation *d, const Variable *variable, int place) {
    const Step *last = last_write(d, variable, place);
    return last ? last->stage + 1 : 0;
}

/* A source's item of the row so many ticks ago. With one delay for all, the source reads it. */
static Node *earlier(Differentiation *d, const Variable *column, const Group *projection,
                     Node *age) {
    Graph *g = d->g;
    const Group *source = projection->from;
    d->tape->margin = max64(d->tape->margin, projection->max_delay);
    if (!age->group)
        return at_source(g, projection, own_value(d, column, source, age));
    Node *row = subtract(g, builtin(g, &ROW_BACK), age_within_run(g, age));
    Node *neuron = at_source(g, projection, element_index(g, source));
    return load_item(d->net, column, item_in_row(g, source, row, neuron));
}

static Node *past_value(const Reading *r, const Node *past) {
    const Variable *line = past->subject;
    const Step *step = last_write(r->d, line, r->place);
    const Variable *column =
        column_of(r->d, read_variable(r->d->net, line), step->assign.value, step->stage);
    return earlier(r->d, column, past->group, past->operands[0]);
}

static Node *has_arrived(const Reading *r, const Node *arrives) {
    Differentiation *d = r->d;
    Graph *g = d->g;
    const Variable *fired = d->tick->fired[arrives->group->from->id];
    Node *leaf = read_variable(d->net, fired);
    const Variable *column = column_of(d, leaf, leaf, place_of_version(d, fired, r->place));
    Node *age = arrives->operands[0];
    Node *spike = convert(g, earlier(d, column, arrives->group, age), TYPE_BOOL);
    return is_constant(age, 0) ? spike : both(g, spike, at_most(g, age, builtin(g, &ROW_BACK)));
}

/* A deadline can be read only in its test. */
static const Variable *variable_read_by(const Node *node) {
    if (node->op == OP_READ)
        return node->subject;
    const Variable *compared =
        node->op == OP_LESS && node->operands[1]->op == OP_READ ? node->operands[1]->subject : NULL;
    return compared && compared->domain == DOMAIN_DEADLINE ? compared : NULL;
}

static Node *from_tape(Rewrite *pass, Node *node) {
    const Reading *r = pass->context;
    Differentiation *d = r->d;
    Graph *g = d->g;
    if (!is_dynamic(node))
        return node;
    const Variable *variable = variable_read_by(node);
    if (variable && !is_own(d, variable))
        return taped(d, node, place_of_version(d, variable, r->place));
    if (node == builtin(g, &TICK))
        return builtin(g, &TICK_BACK);
    switch (node->op) {
    case OP_TIME: return times(g, builtin(g, &TICK_BACK), d->net->dt);
    case OP_DRAW: return taped(d, node, 0);
    case OP_TOTAL: return taped(d, node, r->place);
    case OP_PAST: return past_value(r, node);
    case OP_ARRIVES: return has_arrived(r, node);
    default: return rewrite_operands(pass, node);
    }
}

void read_from_tape(Differentiation *d, Stage *stage, int place) {
    Rewrite pass = rewrite_pass(d->g, from_tape, &(Reading){d, place});
    rewrite_stage(&pass, stage);
}

Node *with_tape(Differentiation *d, Node *node, int place) {
    Rewrite pass = rewrite_pass(d->g, from_tape, &(Reading){d, place});
    return rewrite(&pass, node);
}

void fetch_tape_ahead(Differentiation *d) {
    Graph *g = d->g;
    Stage *first = new_titled_stage(d->net, "Load a launch's first row", NULL);
    Stage *each = new_titled_stage(d->net, "Load the tape for the tick before", NULL);
    FOR_EACH (fetch, d->fetches) {
        const Group *group = fetch->population;
        const Variable *next = add_own(d, *fetch->now);
        Node *before = add(g, fetch->age, integer(g, 1));
        Assigns *assigns = &clause_for(d->net, each, group, false)->assigns;
        push_assign(g, &clause_for(d->net, first, group, false)->assigns,
                    (Assign){next, .value = load_own(d, fetch->column, group, fetch->age)});
        push_assign(g, assigns, (Assign){fetch->now, .value = read_variable(d->net, next)});
        push_assign(g, assigns, (Assign){next, .value = load_own(d, fetch->column, group, before)});
    }
    if (!d->fetches.count)
        return;
    Stages all = {0};
    PUSH(d->arena, d->opening, first);
    PUSH(d->arena, all, each);
    FOR_EACH (stage, d->stages)
        PUSH(d->arena, all, stage);
    d->stages = all;
}

void write_tape(Differentiation *d) {
    Stages all = {0};
    for (int k = 0; k < d->tick->stages.count; k++) {
        if (d->taping[k])
            PUSH(d->arena, all, d->taping[k]);
        PUSH(d->arena, all, d->tick->stages.items[k]);
    }
    d->tick->stages = all;
}

/* The jobs that work out wiring, parameters, initial values and results, all in float64. */
#include "core/codegen/lower.h"

#include <stdlib.h>

typedef struct Initials {
    Program *p;
    Variables path; /* the states whose initial values are being followed */
} Initials;

void add_job(Program *p, Purpose purpose, const Variable *space, Assign assign) {
    if (!space->size)
        return;
    Job *job = NEW(p->arena, Job);
    *job = (Job){purpose, space, assign, .order = p->jobs.count};
    Nodes nodes = purpose == JOB_PARAMETER ? nodes_under(p->g, assign.value) : (Nodes){0};
    FOR_EACH (node, nodes)
        if (node->op == OP_READ)
            PUSH(p->arena, job->reads, (Variable *)node->subject);
    PUSH(p->arena, p->jobs, job);
}

static Node *is_pinned(Program *p, const Variable *state) {
    return convert(p->g, load_item(p->net, p->pinned, integer(p->g, state->slot)), TYPE_BOOL);
}

static _Noreturn void refuse_cycle(const Initials *initials, const Variable *state) {
    Text path = {.arena = initials->p->arena};
    FOR_EACH (link, initials->path)
        if (link == state || path.length)
            text_add(&path, "%s -> ", link->name);
    const Symbol *symbol = map_get(&state->group->names, strchr(state->name, '.') + 1);
    refuse(symbol->definition.place,
           "these initial values are defined by each other: %.1200s%s; give one of them a number",
           text_string(&path), state->name);
}

/* A state stands for its own initial value, unless the host has set it. So no job waits for
 * another, and a reset is one launch. */
static Node *at_tick_zero(Rewrite *pass, Node *node) {
    Initials *initials = pass->context;
    Graph *g = pass->g;
    const Variable *state = node->op == OP_READ ? node->subject : NULL;
    if (node->op == OP_TIME || node == named(g, NAMED_TICK))
        return number(g, 0);
    if (node->op == OP_CONVERT && node->type == TYPE_FLOAT)
        return as_double(g, rewrite(pass, node->operands[0]));
    if (!state || state->kind != KIND_STATE)
        return rewrite_operands(pass, node);
    FOR_EACH (earlier, initials->path)
        if (earlier == state)
            refuse_cycle(initials, state);
    PUSH(g->arena, initials->path, (Variable *)state);
    Node *value = as_double(g, rewrite(pass, without_delays(initials->p, state->value)));
    initials->path.count--;
    return choose(g, is_pinned(initials->p, state), as_double(g, node), value);
}

static void add_initial_job(Program *p, Rewrite *initials, const Variable *state) {
    rewrite(initials, current(p, state));
    add_job(p, JOB_INITIAL, state,
            (Assign){state, rewrite(initials, without_delays(p, state->value)),
                     .when = opposite(p->g, is_pinned(p, state))});
}

/* Nothing ever reads what an absent synapse holds, so it is cleared only when the host looks. */
static void add_clearing_job(Program *p, const Variable *array) {
    const Group *projection = array->group;
    if (!projection || projection->connect != CONNECT_WHEN)
        return;
    Node *exists = array->per_simulation ? synapse_exists(p, projection)
                                         : exists_in_any_simulation(p, projection);
    add_job(p, JOB_VIEW, array, (Assign){array, number(p->g, 0), .when = opposite(p->g, exists)});
}

static int compare_jobs(const void *a, const void *b) {
    const Job *x = *(Job *const *)a, *y = *(Job *const *)b;
    return x->purpose != y->purpose ? (int)x->purpose - (int)y->purpose : x->order - y->order;
}

/* A parameter enters the table after those that it names, so that order serves for the jobs. */
void lower_jobs(Program *p) {
    Initials context = {.p = p};
    Rewrite initials = rewrite_pass(p->g, at_tick_zero, &context);
    p->pinned = add_table(p->net, "pinned", TYPE_INT, NULL, p->net->arrays.count);
    FOR_EACH (array, p->net->arrays) {
        Assign assign = {.to = array, .value = array->value};
        if (array->kind == KIND_STATE)
            add_initial_job(p, &initials, array);
        else if (array->kind == KIND_PARAMETER || (array->kind == KIND_TABLE && array->value))
            add_job(p, JOB_PARAMETER, array, assign);
        else if (array->value)
            add_job(p, is_saved(array) ? JOB_INITIAL : JOB_VIEW, array, assign);
        if (array->kind <= KIND_STATE)
            add_clearing_job(p, array);
    }
    qsort((void *)p->jobs.items, p->jobs.count, sizeof(Job *), compare_jobs);
}

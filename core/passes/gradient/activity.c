/* Which variables depend on `wrt`, and which of those reach the loss. Only they get adjoints. */
#include "core/passes/gradient/parts.h"

static bool has_slope_by(const Node *node, int operand) {
    if (has_class(node, CLASS_LOOKUP) || !is_floating(node->type) ||
        !is_floating(node->operands[operand]->type))
        return false;
    if (has_class(node, CLASS_SELECT))
        return operand > 0;
    return op_info[node->op].partials != op_info[OP_FLOOR].partials;
}

static const Variable *variable_under(const Differentiation *d, const Node *node) {
    if (node->op == OP_ARRIVES)
        return d->tick->fired[node->group->from->id];
    return node->op == OP_READ || node->op == OP_LOAD || node->op == OP_PAST ? node->subject : NULL;
}

/* A spike's time does not follow from a delay smoothly enough to be worth a warning. */
static bool is_followed(const Activity *a, const Node *node, int operand) {
    return a->through_tests ? !has_class(node, CLASS_LOOKUP) : has_slope_by(node, operand);
}

/* Gives the node if it depends on a varied variable; otherwise NULL. */
static Node *depends_on_varied(Rewrite *pass, Node *node) {
    const Activity *a = pass->context;
    const Variable *variable = variable_under(a->d, node);
    bool depends = variable && (map_get(&a->varied, variable) || variable->kind == KIND_MEASURE);
    depends |= node->op == OP_CABLE && rewrite(pass, node->group->cable->conductance);
    for (int k = 0; k < node->arity && !depends; k++)
        depends = is_followed(a, node, k) && rewrite(pass, node->operands[k]);
    return depends ? node : NULL;
}

const Group *trigger_of(const Step *step) {
    if (!step->guard || !step->group || !is_projection(step->group))
        return NULL;
    return step->guard->op == OP_ARRIVES ? step->group->from : step->group->to;
}

const Surrogate *surrogate_of(const Differentiation *d, const Group *population) {
    FOR_EACH (surrogate, d->tick->surrogates)
        if (surrogate->population == population)
            return surrogate;
    return NULL;
}

enum { SOURCES = 3 };

/* What a step's result depends on. Any may be NULL. */
static void find_sources(const Activity *a, const Step *step, Node **sources) {
    Differentiation *d = a->d;
    const Surrogate *surrogate = surrogate_of(d, step->group);
    bool is_test = surrogate && step->assign.to == d->tick->fired[step->group->id];
    const Group *trigger = trigger_of(step);
    sources[0] = is_test ? rewrite(&d->inlined, surrogate->excess) : step->assign.value;
    sources[1] = trigger            ? read_variable(d->net, d->tick->fired[trigger->id])
                 : a->through_tests ? step->guard
                                    : NULL;
    sources[2] = a->through_tests ? step->assign.when : NULL;
}

static bool vary(Activity *a, const Variable *variable, Node *source) {
    if (map_get(&a->varied, variable) || !rewrite(&a->varies, source))
        return false;
    map_put(&a->varied, variable, variable);
    return true;
}

static bool vary_further(Activity *a) {
    Differentiation *d = a->d;
    bool has_grown = false;
    a->varies = rewrite_pass(d->g, depends_on_varied, a);
    FOR_EACH (array, d->net->arrays)
        if (array->kind == KIND_PARAMETER || array->kind == KIND_STATE)
            has_grown |= vary(a, array, array->value);
    FOR_EACH (step, d->steps) {
        Node *sources[SOURCES];
        find_sources(a, step, sources);
        for (int k = 0; k < SOURCES; k++)
            has_grown |= vary(a, step->assign.to, sources[k]);
    }
    return has_grown;
}

void find_varied(Differentiation *d, Activity *activity, bool through_tests) {
    Map empty = {.arena = d->arena};
    *activity = (Activity){d, through_tests, empty, .needed = empty};
    FOR_EACH (array, d->net->gradient->wrt)
        map_put(&activity->varied, array, array);
    while (vary_further(activity))
        continue;
}

/* Notes the variables under a node in `needed`, and the nodes on the way too. */
static void need(Activity *a, Node *node) {
    if (!node || !rewrite(&a->varies, node) || map_get(&a->needed, node))
        return;
    map_put(&a->needed, node, node);
    const Variable *variable = variable_under(a->d, node);
    if (variable)
        map_put(&a->needed, variable, variable);
    for (int k = 0; k < node->arity; k++)
        if (is_followed(a, node, k))
            need(a, node->operands[k]);
}

void find_needed(Activity *activity) {
    Differentiation *d = activity->d;
    FOR_EACH (seed, d->seeds)
        need(activity,
             seed->of ? seed->of : read_variable(d->net, d->tick->fired[seed->output->group->id]));
    for (size_t known = 0; known < activity->needed.count;) {
        known = activity->needed.count;
        FOR_EACH (step, d->steps) {
            Node *sources[SOURCES] = {NULL};
            if (map_get(&activity->needed, step->assign.to))
                find_sources(activity, step, sources);
            for (int k = 0; k < SOURCES; k++)
                need(activity, sources[k]);
        }
    }
}

bool is_varied(Differentiation *d, Node *node) {
    return rewrite(&d->activity.varies, node);
}

bool is_active(const Differentiation *d, const Variable *variable) {
    return map_get(&d->activity.needed, variable);
}

void warn_of_fixed_spikes(Differentiation *d) {
    Activity any;
    find_varied(d, &any, true);
    find_needed(&any);
    FOR_EACH (population, d->net->populations)
        if (population->threshold && !population->surrogate &&
            map_get(&any.needed, d->tick->fired[population->id]))
            warn(d->net, place_of(d->arena, population->entry.place, "spike"),
                 "the spikes of '%s' depend on 'wrt' and reach the loss, but the gradient takes "
                 "them to stay at their ticks; to train through them, add a 'surrogate' such as "
                 "\"1 / (1 + 10 * abs(x))^2\"",
                 population->name);
}

/* Moves the drafted way back into a network of its own. Its groups have the forward ones' neurons
 * and synapses, but none of their dynamics, and it borrows the forward arrays that it reads. */
#include "core/model/formulas.h"
#include "core/passes/gradient/parts.h"

typedef struct Transplant {
    const Differentiation *d;
    Network *net;
    Graph *g;
    Group **groups; /* by their ids in the draft */
    Map variables;
    Map mirrored;      /* by a variable of synapses: its counterpart in the mirror */
    Variables twinned; /* the adjoints among those */
    Rewrite in_tick, in_job, in_mirror;
} Transplant;

static Group *group_for(const Transplant *t, const Group *group) {
    return group ? t->groups[group->id] : NULL;
}

static Group *mirror_for(const Transplant *t, const Group *projection) {
    return group_for(t, map_get(&t->d->mirrors, projection));
}

/* The layout counts a group's states. */
static Variable *add_to_network(Transplant *t, Variable variable) {
    Variable *added = add_variable(t->net, variable);
    if (added->kind == KIND_STATE) {
        Symbol *state = NEW(t->net->arena, Symbol);
        *state = (Symbol){added->name, ROLE_STATE, .variable = added};
        PUSH(t->net->arena, ((Group *)added->group)->states, state);
    }
    return added;
}

static Variable borrowed(const Transplant *t, const Variable *lender, Kind kind) {
    return (Variable){lender->name,
                      kind,
                      lender->type,
                      lender->size,
                      lender->per_simulation,
                      .rows = lender->rows,
                      .group = lender->position ? NULL : group_for(t, lender->group),
                      .is_packed = lender->is_packed,
                      .interleave = lender->interleave,
                      .tick_items = lender->tick_items,
                      .lender = lender};
}

/* The formulas of the way back mean a state's initial value. */
static const Variable *at_start(const Transplant *t, const Variable *variable) {
    FOR_EACH (start, t->d->tape->starts)
        if (start->state == variable)
            return start->copy;
    return variable;
}

static Variable *variable_for(Transplant *t, const Variable *variable) {
    Variable *known = map_get(&t->variables, variable);
    if (known)
        return known;
    Variable copy = *variable;
    copy.group = group_for(t, variable->group);
    if (!is_own(t->d, variable))
        copy =
            borrowed(t, variable, variable->kind == KIND_WORKSPACE ? KIND_WORKSPACE : KIND_TABLE);
    else if (variable->lender)
        copy = borrowed(t, variable->lender, variable->kind);
    copy.value = is_own(t->d, variable) ? rewrite(&t->in_job, variable->value) : NULL;
    known = add_to_network(t, copy);
    map_put(&t->variables, variable, known);
    return known;
}

/* The number that a mirror's synapse has in the projection. */
static Node *number_before_mirroring(const Transplant *t, const Group *mirror) {
    Graph *g = t->g;
    if (mirror->connect == CONNECT_PAIRS || mirror->connect == CONNECT_ONE_TO_ONE)
        return element_index(g, mirror);
    Node *i = at_target(g, mirror, element_index(g, mirror->to));
    Node *j = at_source(g, mirror, element_index(g, mirror->from));
    return add(g, multiply(g, i, integer(g, mirror->from->size)), j);
}

/* Only the value kernel can look a synapse up. */
static Node *looked_up(Transplant *t, const Group *projection, Node *value) {
    const Group *mirror = mirror_for(t, projection);
    return intern(t->g, (Node){OP_AT, value->type, mirror, group_for(t, projection),
                               .operands = {value, number_before_mirroring(t, mirror)}});
}

/* A mirror has a copy of a table. It works an adjoint out for itself, in the same way as the
 * projection, so that the two need never exchange anything. */
static Variable *mirrored_variable(Transplant *t, const Variable *variable) {
    Variable *known = map_get(&t->mirrored, variable);
    if (known)
        return known;
    const Group *projection = variable->group, *mirror = mirror_for(t, projection);
    const Variable *original = variable_for(t, variable);
    Variable copy = {formatted(t->net->arena, "%s:mirror", variable->name),
                     original->kind,
                     variable->type,
                     .per_simulation = variable->per_simulation,
                     .group = mirror,
                     .value = original->value};
    if (original->kind == KIND_STATE)
        PUSH(t->net->arena, t->twinned, (Variable *)variable);
    else if (!variable->per_simulation && is_wired_apart(projection)) /* it has every pair */
        copy.value = load_item(t->net, original, number_before_mirroring(t, mirror));
    else
        copy.value = looked_up(t, projection, read_variable(t->net, original));
    known = add_to_network(t, copy);
    map_put(&t->mirrored, variable, known);
    return known;
}

static Node *moved_to(Rewrite *pass, const Node *node, const Group *group, const void *subject) {
    Node copy = *node;
    copy.group = group;
    copy.subject = subject;
    for (int k = 0; k < node->arity; k++)
        copy.operands[k] = rewrite(pass, node->operands[k]);
    return labelled(intern(pass->g, copy), node->label);
}

static Node *loaded(Rewrite *pass, const Node *load) {
    Transplant *t = pass->context;
    return load_from_row(t->net, variable_for(t, load->subject), rewrite(pass, load->operands[0]),
                         rewrite(pass, load->operands[1]));
}

static Node *into_mirror(Rewrite *pass, Node *node) {
    Transplant *t = pass->context;
    if (!node->group)
        return rewrite(&t->in_tick, node);
    const Group *mirror = mirror_for(t, node->group);
    switch (node->op) {
    case OP_PRE: return at_target(t->g, mirror, rewrite(&t->in_tick, node->operands[0]));
    case OP_POST: return at_source(t->g, mirror, rewrite(&t->in_tick, node->operands[0]));
    case OP_ELEMENT: return number_before_mirroring(t, mirror);
    case OP_READ: return read_variable(t->net, mirrored_variable(t, node->subject));
    case OP_LOAD: return loaded(pass, node);
    case OP_DRAW:
    case OP_SAMPLED: return moved_to(pass, node, mirror, node->subject);
    default: return rewrite_operands(pass, node);
    }
}

static Node *moved_sum(Rewrite *pass, const Node *sum) {
    Transplant *t = pass->context;
    const Group *projection = sum->subject, *original = projection->mirrors;
    Node *term = rewrite(original && pass == &t->in_tick ? &t->in_mirror : pass, sum->operands[0]);
    if (original && pass == &t->in_job && term->group)
        term = looked_up(t, original, term);
    return labelled(sum_over(t->g, group_for(t, projection), term), sum->label);
}

static Node *into_network(Rewrite *pass, Node *node) {
    Transplant *t = pass->context;
    const Group *group = group_for(t, node->group);
    switch (node->op) {
    case OP_CONSTANT:
    case OP_BUILTIN: return node;
    case OP_READ: return read_variable(t->net, variable_for(t, at_start(t, node->subject)));
    case OP_LOAD: return loaded(pass, node);
    case OP_SUM: return moved_sum(pass, node);
    case OP_IS_SET: return moved_to(pass, node, group, variable_for(t, node->subject));
    case OP_PRE:
    case OP_POST:
    case OP_POPULATION_SUM:
    case OP_AT: return moved_to(pass, node, group, group_for(t, node->subject));
    case OP_ELEMENT:
    case OP_EXISTS:
    case OP_DRAW:
    case OP_SAMPLED:
    case OP_CABLE:
    case OP_REDUCE: return moved_to(pass, node, group, node->subject);
    default: break;
    }
    if (has_class(node, CLASS_ATOM))
        refuse("/gradient", "'%s' has no gradient yet; remove it, or 'gradient'",
               op_info[node->op].name);
    return rewrite_operands(pass, node);
}

static void copy_groups(Transplant *t, Groups groups, Groups *copies) {
    FOR_EACH (group, groups) {
        Group *copy = t->groups[group->id] = NEW(t->net->arena, Group);
        *copy = *group;
        copy->states = (Symbols){0};
        copy->draws = copy->noises = (Nodes){0};
        copy->threshold = copy->refractory = NULL;
        copy->trains = NULL;
        copy->from = group_for(t, group->from);
        copy->to = group_for(t, group->to);
        copy->keeps_owners |= map_get(&t->d->owned, group) != NULL;
        PUSH(t->net->arena, *copies, copy);
    }
}

static Cable *moved_cable(Transplant *t, const Cable *cable) {
    Cable *moved = NEW(t->net->arena, Cable);
    *moved =
        (Cable){.parents = cable->parents, .conductance = rewrite(&t->in_tick, cable->conductance)};
    return moved;
}

static void copy_network(Transplant *t) {
    const Network *forward = t->d->net, *draft = t->d->draft;
    Network *net = t->net;
    *net = *forward;
    net->variables = net->arrays = (Variables){0};
    net->populations = net->projections = (Groups){0};
    net->outputs.count = net->scores.count = 0;
    net->numbers = NULL;
    net->status =
        add_variable(net, (Variable){"flags", KIND_STATUS, TYPE_INT, .per_simulation = true});
    copy_groups(t, draft->populations, &net->populations);
    copy_groups(t, draft->projections, &net->projections);
    net->simulation = rewrite(&t->in_tick, forward->simulation);
    FOR_EACH (population, net->populations)
        population->cable = population->cable ? moved_cable(t, population->cable) : NULL;
    FOR_EACH (projection, net->projections)
        projection->wiring = rewrite(projection->mirrors ? &t->in_mirror : &t->in_tick,
                                     as_configured(t->g, projection->wiring));
}

static void move_assign(Transplant *t, Stage *stage, const Clause *clause, Assign assign,
                        bool is_twin) {
    const Group *group = is_twin ? mirror_for(t, clause->group) : group_for(t, clause->group);
    Rewrite *pass = group && group->mirrors ? &t->in_mirror : &t->in_tick;
    assign.to = is_twin ? mirrored_variable(t, assign.to) : variable_for(t, assign.to);
    assign.value = rewrite(pass, assign.value);
    assign.index = rewrite(pass, assign.index);
    assign.when = rewrite(pass, assign.when);
    push_assign(t->g, &clause_for(t->net, stage, group, clause->takes_turns)->assigns, assign);
}

/* All assignments of the draft; or those of one adjoint, for its twin in the mirror. */
static void move_assigns(Transplant *t, Stages drafts, Stages stages, const Variable *twinned) {
    for (int k = 0; k < stages.count; k++)
        FOR_EACH (clause, drafts.items[k]->clauses)
            FOR_EACH (assign, clause->assigns)
                if (!twinned || assign->to == twinned)
                    move_assign(t, stages.items[k], clause, *assign, twinned);
}

static Stages moved_stages(Transplant *t, Stages drafts) {
    Stages stages = {0};
    FOR_EACH (stage, drafts)
        PUSH(t->net->arena, stages,
             new_titled_stage(t->net, stage->title, rewrite(&t->in_tick, stage->guard)));
    move_assigns(t, drafts, stages, NULL);
    return stages;
}

Tick *way_back(const Differentiation *d) {
    Arena *arena = d->arena;
    Graph *g = d->g;
    const Network *draft = d->draft;
    Transplant t = {d,
                    NEW(arena, Network),
                    g,
                    NEW_ARRAY(arena, Group *, draft->populations.count + draft->projections.count),
                    {.arena = arena},
                    {.arena = arena},
                    .in_tick = rewrite_pass(g, into_network, &t),
                    .in_job = rewrite_pass(g, into_network, &t),
                    .in_mirror = rewrite_pass(g, into_mirror, &t)};
    copy_network(&t);
    FOR_EACH (variable, draft->variables)
        variable_for(&t, variable);
    Tick *tick = NEW(arena, Tick);
    *tick = (Tick){t.net, .fired = NEW_ARRAY(arena, Variable *, draft->populations.count)};
    tick->opening = moved_stages(&t, d->opening);
    tick->stages = moved_stages(&t, d->stages);
    for (int k = 0; k < t.twinned.count; k++)
        move_assigns(&t, d->stages, tick->stages, t.twinned.items[k]);
    FOR_EACH (product, d->outer_products) {
        product->of_sources = variable_for(&t, product->of_sources);
        product->of_targets = variable_for(&t, product->of_targets);
        product->sums = variable_for(&t, product->sums);
    }
    tick->outer_products = d->outer_products;
    return tick;
}

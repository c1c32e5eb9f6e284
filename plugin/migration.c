/* Format 1 numbers a projection's delayed values, "PROJECTION:historyN", in the order in which the
 * traversal below meets them. That order must never change. */
#include "plugin/migration.h"

#include "core/expr/rewrite.h"

typedef struct Numbering {
    Map names;
    Map numbered; /* two names for one value share a number */
    int *counts;  /* by the projection's id */
} Numbering;

static Node *number_delayed(Rewrite *pass, Node *node) {
    Numbering *numbering = pass->context;
    Arena *arena = pass->g->arena;
    Node copy = *node;
    for (int k = 0; k < node->arity; k++)
        copy.operands[k] = rewrite(pass, node->operands[k]);
    if (node->op != OP_DELAYED)
        return intern(pass->g, copy);
    if (!is_dynamic(copy.operands[0])) /* format 1 did not delay parameters */
        return copy.operands[0];
    copy.subject = NULL;
    Node *value = intern(pass->g, copy);
    if (!map_get(&numbering->numbered, value))
        map_put(&numbering->numbered, value,
                formatted(arena, "%s:history%d", node->group->name,
                          numbering->counts[node->group->id]++));
    map_put(&numbering->names, history_name(arena, node), map_get(&numbering->numbered, value));
    return value;
}

static void visit_rates(Rewrite *pass, Groups groups) {
    FOR_EACH (group, groups)
        FOR_EACH (state, group->states)
            rewrite(pass, state->rate);
}

static void visit_statements(Rewrite *pass, Statements statements) {
    FOR_EACH (statement, statements)
        rewrite(pass, statement->value);
}

Map format_1_names(const Network *net) {
    Numbering numbering = {
        {.arena = net->arena, .by_text = true},
        {.arena = net->arena},
        NEW_ARRAY(net->arena, int, net->populations.count + net->projections.count)};
    Rewrite pass = rewrite_pass(net->g, number_delayed, &numbering);
    visit_rates(&pass, net->populations);
    visit_rates(&pass, net->projections);
    FOR_EACH (population, net->populations) {
        visit_statements(&pass, population->on_tick);
        rewrite(&pass, population->threshold);
    }
    FOR_EACH (projection, net->projections) {
        visit_statements(&pass, projection->on_pre);
        visit_statements(&pass, projection->on_post);
    }
    FOR_EACH (population, net->populations)
        visit_statements(&pass, population->reset);
    FOR_EACH (output, net->outputs)
        rewrite(&pass, output->of);
    return numbering.names;
}

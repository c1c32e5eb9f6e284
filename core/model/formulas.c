#include "core/model/formulas.h"

#include "core/expr/rewrite.h"
#include "core/model/terms.h"

static Node *inline_parameter(Rewrite *pass, Node *node) {
    Variables *replaced = pass->context;
    const Variable *variable = node->op == OP_READ ? node->subject : NULL;
    if (!variable || variable->kind != KIND_PARAMETER || (replaced && !variable->per_simulation))
        return rewrite_operands(pass, node);
    if (replaced)
        PUSH(pass->g->arena, *replaced, (Variable *)variable);
    return as_double(pass->g, rewrite(pass, variable->value));
}

Node *without_own_parameters(Graph *g, Node *node, Variables *replaced) {
    Rewrite pass = rewrite_pass(g, inline_parameter, replaced);
    return rewrite(&pass, node);
}

Node *as_configured(Graph *g, Node *node) {
    return without_own_parameters(g, node, NULL);
}

bool find_axes(Network *net, Node *formula, Per *per) {
    Graph *g = net->g;
    Rewrite without_axes = substitution(g);
    FOR_EACH (axis, net->axes) {
        Node *index = axis_index(net, axis);
        replace(&without_axes, index, builtin(g, &ITEM));
        if (!names_axis(per, axis) && contains(g, formula, index))
            PUSH(net->arena, per->axes, axis);
    }
    return !(rewrite(&without_axes, formula)->traits & ON_SIMULATION);
}

int64_t places_on(const Per *per) {
    int64_t places = 1;
    FOR_EACH (axis, per->axes)
        places *= axis->count;
    return places;
}

void find_dependencies(Map *seen, Variables *found, Node *node) {
    Nodes nodes = {0};
    collect(seen, &nodes, node);
    FOR_EACH (part, nodes) {
        Variable *variable = part->op == OP_READ ? (Variable *)part->subject : NULL;
        if (variable)
            PUSH(seen->arena, *found, variable);
        if (variable && variable->kind == KIND_PARAMETER)
            find_dependencies(seen, found, variable->value);
    }
}

/* What one thread of the value kernel reads of many elements. */
#include "core/print/printer.h"

const char *print_at_element(Region *team, const Node *node) {
    const Group *group = node->subject;
    const char *index = let_int(team, "e", "(int)%s", print_node(team, node->operands[1]).text);
    const char *result = define(team, node, "0", false);
    Region *element = open_region(team, "%s", "");
    if (is_projection(group))
        element = open_region(element, "if (%s) ", find_numbered(element, group, index));
    else
        as_neuron(element, group, index, NULL);
    line(element, "%s = %s;", result, print_node(element, node->operands[0]).text);
    close_regions(element, team);
    return result;
}

/* An inner reduction does not depend on the outer one's place, so their loops never nest. */
const char *print_reduction(Region *team, const Node *node) {
    Printer *printer = team->printer;
    Op op = (Op)((const OpInfo *)node->subject - op_info);
    Nodes parts = nodes_under(printer->p->net->g, node->operands[0]);
    FOR_EACH (part, parts)
        if (part->op == OP_REDUCE)
            print_node(team, part);
    const char *result = define(team, node,
                                op == OP_ADD   ? "0"
                                : op == OP_MIN ? "ENDLESS"
                                               : "-ENDLESS",
                                false);
    Region *loop = as_team(
        open_region(team, "NO_UNROLL for (double nth = 0; nth < %.1f; nth += 1) ", node->number));
    const char *term = print_node(loop, node->operands[0]).text;
    if (op == OP_ADD)
        line(loop, "%s += %s;", result, term);
    else
        line(loop, "%s = double_%s(%s, %s);", result, op_info[op].name, result, term);
    close_regions(loop, team);
    return result;
}

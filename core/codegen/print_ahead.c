/* Terms of time alone, such as an input or sin(t), are worked out in float64 and would be the same
 * in all lanes of a GPU's warp. So every 32 ticks each lane works them out for another tick, and a
 * tick then costs one shuffle for each term. */
#include "core/codegen/printer.h"

enum { WORTHWHILE_COST = 5, MOST_TERMS = 16 };

void start_looking_ahead(Printer *printer, int depth) {
    if (printer->p->target.vector_bytes)
        return;
    printer->ahead = root_region(printer, depth + 1);
    printer->tick_start = root_region(printer, depth);
}

/* Up to WORTHWHILE_COST, and negative for what is known only in mid-tick. */
static int cost_of(Program *p, Node *root) {
    int64_t cost = 0;
    Nodes nodes = nodes_under(p->g, root);
    FOR_EACH (node, nodes) {
        if (node == named(p->g, NAMED_DELAY))
            return -1;
        if (is_dynamic(node) && node->op != OP_NAMED)
            cost += node->op == OP_LOAD || node->op >= OP_DIVIDE ? WORTHWHILE_COST : 1;
    }
    return (int)min64(cost, WORTHWHILE_COST);
}

static bool is_the_same_in_a_warp(const Program *p, const Node *node) {
    return !node->group && !(node->traits & ON_STATE) &&
           (!(node->traits & ON_SIMULATION) || p->layout.team >= WARP);
}

const char *looked_ahead(Region *region, Node *node) {
    Printer *printer = region->printer;
    if (!printer->ahead || !printer->hoists || region->team == printer->ahead ||
        !is_the_same_in_a_warp(printer->p, node))
        return NULL;
    const char *name = map_get(&printer->tick_start->names, node);
    if (name || printer->terms_ahead == MOST_TERMS || cost_of(printer->p, node) < WORTHWHILE_COST)
        return name;
    const char *type = type_name(node->type == TYPE_BOOL ? TYPE_INT : node->type, false);
    const char *value = print_node(printer->ahead, node).text, *kept = fresh_name(printer, "ahead");
    name = fresh_name(printer, "v");
    line(printer->prologue, "%s %s = 0;", type, kept);
    line(printer->ahead, "%s = %s;", kept, value);
    line(printer->tick_start, "const %s %s = warp_value(%s, k);", type_name(node->type, false),
         name, kept);
    map_put(&printer->tick_start->names, node, name);
    printer->terms_ahead++;
    return name;
}

void print_looking_ahead(Region *loop) {
    const Printer *printer = loop->printer;
    if (!printer->terms_ahead)
        return;
    line(loop, "/* Work out the terms of time for 32 ticks at once. */");
    line(loop, "const int now = k;");
    Region *turn = open_region(loop, "if (k %% 32 == 0) ");
    line(turn, "const int k = now + threadIdx.x %% 32;");
    line(turn, "const double tick = (double)launch.tick + k;");
    text_add(turn->out, "%s", printer->ahead->out->data);
    close_regions(turn, loop);
    text_add(loop->out, "%s", printer->tick_start->out->data);
}

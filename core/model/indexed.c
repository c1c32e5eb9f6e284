/* Indexed targets, such as cell.g[17]. A symbol may have thousands, so those whose formulas differ
 * only in constants form a family, with one formula and a table that has a row for each target. */
#include "core/expr/rewrite.h"
#include "core/model/terms.h"
#include "core/model/values.h"

#include <stdlib.h>

typedef struct Member {
    Sweep *sweep;
    Nodes constants; /* its element, and then its formula's from left to right */
} Member;

typedef struct Family {
    Network *net;
    const Map *axis_indices;
    Node *formula;        /* of any member */
    LIST(Member) members; /* by element */
    Variable *table;      /* column after column; made when one is first read */
} Family;

typedef LIST(Family) Families;

/* Simulations share a wiring by the axis indices that are found in it, so those stay whole. */
static Map axis_indices(Network *net) {
    Map indices = {.arena = net->arena};
    FOR_EACH (axis, net->axes)
        map_put(&indices, axis_index(net, axis), axis);
    return indices;
}

/* A formula as text without its constants, which are set aside. */
typedef struct Outline {
    const Map *axis_indices;
    Map labels; /* of the nodes so far */
    Text text;
    Nodes constants;
} Outline;

static void outline_node(Outline *outline, Node *node) {
    Arena *arena = outline->text.arena;
    if (node->op == OP_CONSTANT) {
        text_add(&outline->text, " c%d", node->type);
        PUSH(arena, outline->constants, node);
    } else if (map_get(outline->axis_indices, node)) {
        text_add(&outline->text, " a%d", node->id);
    } else if (map_get(&outline->labels, node)) {
        text_add(&outline->text, " @%s", (const char *)map_get(&outline->labels, node));
    } else {
        map_put(&outline->labels, node, formatted(arena, "%zu", outline->labels.count));
        text_add(&outline->text, " (%d %d %p", node->op, node->type, node->subject);
        for (int k = 0; k < node->arity; k++)
            outline_node(outline, node->operands[k]);
        text_add(&outline->text, ")");
    }
}

static int compare_members(const void *a, const void *b) {
    return compare_int64(&(*(Member *const *)a)->sweep->element,
                         &(*(Member *const *)b)->sweep->element);
}

static Families gather_families(Network *net, const Symbol *symbol, const Map *indices,
                                Extent *extent) {
    Arena *arena = net->arena;
    Map by_outline = {.arena = arena, .by_text = true};
    Families families = {0};
    FOR_EACH (sweep, symbol->sweeps) {
        if (sweep->element < 0)
            continue;
        Node *formula = sweep_value(net, sweep, extent);
        Outline outline = {indices, .labels = {.arena = arena}, .text = {.arena = arena}};
        PUSH(arena, outline.constants, number(net->g, (double)sweep->element));
        outline_node(&outline, formula);
        Family *family = map_get(&by_outline, outline.text.data);
        if (!family) {
            family = NEW(arena, Family);
            *family = (Family){net, indices, .formula = formula};
            map_put(&by_outline, outline.text.data, family);
            PUSH(arena, families, family);
        }
        Member *member = NEW(arena, Member);
        *member = (Member){sweep, outline.constants};
        PUSH(arena, family->members, member);
    }
    FOR_EACH (family, families)
        qsort((void *)family->members.items, family->members.count, sizeof(Member *),
              compare_members);
    return families;
}

static Variable *table_of(Family *family) {
    if (family->table)
        return family->table;
    const Member *first = family->members.items[0];
    int64_t rows = family->members.count, size = rows * first->constants.count;
    double *items = NEW_ARRAY(family->net->arena, double, size);
    for (int64_t k = 0; k < size; k++)
        items[k] = family->members.items[k % rows]->constants.items[k / rows]->number;
    return family->table =
               add_table(family->net, first->sweep->entry.place, TYPE_DOUBLE, items, size);
}

/* A constant that all members share stays one. */
static Node *constant_at(Family *family, Node *row, int column) {
    Graph *g = family->net->g;
    Node *first = family->members.items[0]->constants.items[column];
    FOR_EACH (member, family->members)
        if (member->constants.items[column] != first) {
            Node *index = plus(g, row, (double)column * family->members.count);
            return convert(g, load_item(family->net, table_of(family), index), first->type);
        }
    return first;
}

typedef struct Filling {
    Family *family;
    Node *row;
    int column; /* the last one taken */
} Filling;

static Node *filled(Rewrite *pass, Node *node) {
    Filling *at = pass->context;
    if (node->op == OP_CONSTANT)
        return constant_at(at->family, at->row, ++at->column);
    return map_get(at->family->axis_indices, node) ? node : rewrite(pass, node);
}

static Node *fill_operands(Rewrite *pass, Node *node) {
    Node *operands[MAX_OPERANDS] = {NULL};
    for (int k = 0; k < node->arity; k++)
        operands[k] = filled(pass, node->operands[k]);
    return node->arity ? remake(pass->g, node, operands) : node;
}

/* Meets the constants in the order of outline_node. */
static Node *formula_at(Family *family, Node *row) {
    Filling filling = {family, row, .column = 0};
    Rewrite pass = rewrite_pass(family->net->g, fill_operands, &filling);
    return filled(&pass, family->formula);
}

/* A binary search for the element's row. An element without one gets some other row. */
static Node *row_for(Family *family, Node *element) {
    Graph *g = family->net->g;
    Node *row = number(g, 0);
    for (int left = family->members.count, half = 0; (half = left / 2); left -= half) {
        Node *middle = plus(g, row, half);
        row = choose(g, at_most(g, constant_at(family, middle, 0), element), middle, row);
    }
    return row;
}

/* The members' swept arrays take turns in the first one's memory, and need only its formula. */
static void share_swept_arrays(Family *family) {
    Network *net = family->net;
    Variable *shared = family->members.items[0]->sweep->values;
    Variable *selector = add_table(net, "selector", TYPE_DOUBLE, NULL, 1);
    for (int row = 0; row < family->members.count; row++) {
        Variable *array = family->members.items[row]->sweep->values;
        array->turn = (Turn){shared, selector, row};
        array->size = array == shared;
        array->value = NULL;
    }
    shared->value = formula_at(family, read_variable(net, selector));
}

Node *with_indexed_targets(Network *net, const Symbol *symbol, Node *value, Extent *extent) {
    Graph *g = net->g;
    Map indices = axis_indices(net);
    Families families = gather_families(net, symbol, &indices, extent);
    Node *element = as_double(g, element_index(g, symbol->group));
    FOR_EACH (family, families) {
        Node *row = row_for(family, element);
        value = choose(g, equal(g, constant_at(family, row, 0), element), formula_at(family, row),
                       value);
        if (family->members.count > 1)
            share_swept_arrays(family);
    }
    return value;
}

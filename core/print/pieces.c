/* A compiler's time grows far faster than the length of a function. So once a kernel is long, the
 * arithmetic of its larger blocks goes into subroutines, which hand values on in a structure. No
 * bit changes. */
#include "core/print/printer.h"

enum {
    MOST_INLINE = 2500,
    SHORTEST_SPLIT = 200,
    PIECE_LENGTH = 500,
    BANKS = 2 * (TYPE_DOUBLE + 1)
};

/* The structure has an array for each type, whose items are reused. */
typedef struct Bank {
    int length;
    Strings vacant;
} Bank;

typedef struct Value {
    Node *node;
    int piece;      /* that works it out; -1 for the caller */
    int last_piece; /* that reads it; the caller counts as one past the last */
    const char *item;
} Value;

typedef struct Split {
    Region *caller;
    const char *name; /* of the structure */
    Map values;       /* by their nodes */
    LIST(Value) given, worked_out;
    Bank banks[BANKS];
} Split;

/* What needs more than its operands, such as memory or a loop, is left to the caller. */
static Value *visit(Split *split, Node *node) {
    Arena *arena = split->values.arena;
    Value *value = map_get(&split->values, node);
    if (value || node->op == OP_CONSTANT)
        return value;
    value = NEW(arena, Value);
    *value = (Value){node, .piece = -1, .last_piece = -1};
    map_put(&split->values, node, value);
    bool is_of_outer_team = !node->group && split->caller != split->caller->team;
    if (has_class(node, CLASS_ATOM) || is_of_outer_team || known_name(split->caller, node)) {
        PUSH(arena, split->given, value);
        return value;
    }
    Value *operands[MAX_OPERANDS] = {NULL};
    for (int k = 0; k < node->arity; k++)
        operands[k] = visit(split, node->operands[k]);
    value->piece = split->worked_out.count / PIECE_LENGTH;
    for (int k = 0; k < node->arity; k++)
        if (operands[k])
            operands[k]->last_piece = value->piece;
    PUSH(arena, split->worked_out, value);
    return value;
}

static int bank_of(const Split *split, const Node *node) {
    return 2 * (int)node->type + is_vector_node(split->caller->printer, node);
}

static void store(Split *split, Region *region, Value *value) {
    int number = bank_of(split, value->node);
    Bank *bank = &split->banks[number];
    value->item = bank->vacant.count ? bank->vacant.items[--bank->vacant.count]
                                     : formatted(split->values.arena, "%s->bank%d[%d]", split->name,
                                                 number, bank->length++);
    line(region, "%s = %s;", value->item, print_node(region, value->node).text);
}

static void load(Region *region, const Value *value) {
    define(region, value->node, value->item, true);
}

static void print_piece(Split *split, int piece, Text *out) {
    Printer *printer = split->caller->printer;
    const char *name = fresh_name(printer, "piece");
    Region *body = root_region(printer, 1);
    int stop = (int)min64((piece + 1L) * PIECE_LENGTH, split->worked_out.count);
    for (int at = piece * PIECE_LENGTH; at < stop; at++) {
        Value *value = split->worked_out.items[at];
        for (int k = 0; k < value->node->arity; k++) {
            const Value *operand = map_get(&split->values, value->node->operands[k]);
            if (!operand || operand->piece == piece || known_name(body, operand->node))
                continue;
            load(body, operand);
            if (operand->last_piece == piece)
                PUSH(printer->arena, split->banks[bank_of(split, operand->node)].vacant,
                     operand->item);
        }
        if (value->last_piece > piece)
            store(split, body, value);
    }
    text_add(out, "SUBROUTINE void %s(struct %s *%s) {\n%s}\n", name, split->name, split->name,
             text_string(body->out));
    line(split->caller, "%s(%s);", name, split->name);
}

static void define_structure(const Split *split, Text *out) {
    text_add(out, "struct %s {\n", split->name);
    for (int k = 0; k < BANKS; k++)
        if (split->banks[k].length)
            text_add(out, "  %s bank%d[%d];\n", type_name((Type)(k / 2), k % 2), k,
                     split->banks[k].length);
    text_add(out, "};\n");
}

void print_in_pieces(Region *region, Assigns assigns) {
    Printer *printer = region->printer;
    Split split = {region, .values = {.arena = printer->arena}};
    FOR_EACH (assign, assigns)
        visit(&split, assign->value);
    int length = split.worked_out.count;
    if (length <= SHORTEST_SPLIT || printer->inline_operations + length <= MOST_INLINE) {
        printer->inline_operations += length;
        return;
    }
    int pieces = (int)divide_up(length, PIECE_LENGTH);
    FOR_EACH (assign, assigns) {
        Value *result = map_get(&split.values, assign->value);
        if (result && result->piece >= 0)
            result->last_piece = pieces;
    }

    split.name = fresh_name(printer, "handed");
    line(region, "struct %s %s[1];", split.name, split.name);
    FOR_EACH (value, split.given)
        if (value->last_piece >= 0)
            store(&split, region, value);
    Text subroutines = {.arena = printer->arena};
    for (int piece = 0; piece < pieces; piece++)
        print_piece(&split, piece, &subroutines);
    FOR_EACH (value, split.worked_out)
        if (value->last_piece == pieces)
            load(region, value);
    define_structure(&split, &printer->subroutines);
    text_add(&printer->subroutines, "%s", subroutines.data);
}

#include "core/model/network.h"

#include "core/base/convert.h"

const KindInfo kind_info[] = {
    [KIND_PARAMETER] = {"parameter", true, .is_saved = true, .is_settable = true,
                        .is_read_only = true},
    [KIND_STATE] = {"state", true, .is_saved = true, .is_settable = true},
    [KIND_INPUT] = {"input", true, .is_saved = true, .is_settable = true, .is_read_only = true},
    [KIND_STATUS] = {"status", true, .is_saved = true},
    [KIND_MEASURE] = {"measure", .in_table = true, .is_read_only = true},
    [KIND_READOUT] = {"readout", .in_table = true},
    [KIND_SWEPT] = {"swept", .in_table = true},
    [KIND_WEIGHT] = {"weight", true, .is_saved = true, .is_settable = true, .is_read_only = true},
    [KIND_GRADIENT] = {"gradient", .in_table = true},
    [KIND_CARRIED] = {.in_table = true, .is_saved = true},
    [KIND_TABLE] = {.in_table = true, .is_read_only = true},
    [KIND_WORKSPACE] = {.in_table = true},
    [KIND_RECORD] = {0},
    [KIND_LOCAL] = {0},
    [KIND_TEMPORARY] = {0},
    [KIND_DELAY_LINE] = {0},
    [KIND_SHARED] = {0},
    [KIND_INVARIANT] = {.is_read_only = true},
};

void enter_in_table(Network *net, Variable *variable) {
    variable->slot = net->arrays.count;
    PUSH(net->arena, net->arrays, variable);
}

Variable *add_variable(Network *net, Variable variable) {
    Variable *added = NEW(net->arena, Variable);
    *added = variable;
    added->id = net->variables.count;
    if (!added->size)
        added->size = added->group ? added->group->size : 1;
    PUSH(net->arena, net->variables, added);
    if (kind_info[added->kind].in_table)
        enter_in_table(net, added);
    return added;
}

Variable *add_table(Network *net, const char *name, Type type, const void *data, int64_t size) {
    return add_variable(net, (Variable){name, KIND_TABLE, type, size, .data = data});
}

static unsigned traits_of(const Variable *variable) {
    return (variable->per_simulation ? ON_SIMULATION : 0) | (is_read_only(variable) ? 0 : ON_STATE);
}

Node *read_variable(Network *net, const Variable *variable) {
    return intern(net->g, (Node){OP_READ, variable->type, variable->group, variable,
                                 .own_traits = traits_of(variable)});
}

Node *load_from_row(Network *net, const Variable *variable, Node *index, Node *row) {
    const Group *group = index->group ? index->group : row ? row->group : NULL;
    return intern(net->g, (Node){OP_LOAD, variable->type, group, variable, .operands = {index, row},
                                 .own_traits = traits_of(variable)});
}

Node *load_item(Network *net, const Variable *variable, Node *index) {
    return load_from_row(net, variable, index, NULL);
}

int32_t dtype_of(Type type) {
    return type == TYPE_DOUBLE ? NB_FLOAT64 : type == TYPE_FLOAT ? NB_FLOAT32 : NB_INT32;
}

int64_t variable_items(const Variable *variable, int64_t simulations) {
    if (variable->interleave)
        simulations = size_mul(divide_up(simulations, variable->interleave), variable->interleave);
    return size_mul(variable->size,
                    variable->per_simulation ? simulations : max64(variable->rows, 1));
}

int64_t variable_bytes(const Variable *variable, int64_t simulations) {
    return size_mul(variable_items(variable, simulations), dtype_size(dtype_of(variable->type)));
}

int64_t own_bytes(const Variable *variable, int64_t simulations) {
    return variable->records || variable->lender ? 0 : variable_bytes(variable, simulations);
}

void add_dimension(Shape *shape, const char *name, int64_t extent) {
    shape->dims[shape->ndim] = name;
    shape->extents[shape->ndim++] = extent;
}

int64_t shape_items(const Shape *shape) {
    int64_t items = 1;
    for (int d = 0; d < shape->ndim; d++)
        items = size_mul(items, shape->extents[d]);
    return items;
}

/* Reading and writing variables, wherever they live. */
#include "core/print/printer.h"

#include <inttypes.h>

enum { PREFETCHED_TICKS = 4, MOST_PREFETCHED_ITEMS = 1 << 16 };

const char *lane_name(const Printer *printer, const Variable *variable) {
    return identifier(printer->arena, variable->name, "x", variable->id);
}

const char *array_name(Printer *printer, const Variable *variable) {
    if (!map_get(&printer->used_arrays, variable))
        PUSH(printer->arena, printer->undeclared, (Variable *)variable);
    map_put(&printer->used_arrays, variable, variable);
    return identifier(printer->arena, variable->name, "a", variable->id);
}

Home kernel_home(const Printer *printer, const Variable *variable) {
    return printer->is_step ? home_of(printer->p, variable) : HOME_MEMORY;
}

bool is_vector_variable(const Printer *printer, const Variable *variable) {
    return printer->is_vector && variable->per_simulation;
}

static void declare_table(Region *region, const Variable *table) {
    Text items = {.arena = region->printer->arena};
    for (int64_t k = 0; k < table->size; k++)
        text_add(&items, "%s%d", k ? ", " : "", ((const int32_t *)table->data)[k]);
    line(region, "const int %s[] = {%s};", array_name(region->printer, table), items.data);
}

void declare_arrays(Region *region) {
    Printer *printer = region->printer;
    FOR_EACH (variable, printer->undeclared) {
        const char *type =
            variable->is_halved ? "unsigned short" : type_name(variable->type, false);
        const char *name = array_name(printer, variable);
        if (kernel_home(printer, variable) == HOME_SOURCE)
            declare_table(region, variable);
        else if (variable->records)
            line(region, "%s *const %s = (%s *)ALIGNED(global(nb_arrays[%d])) + %d;", type, name,
                 type, variable->records->slot, variable->offset);
        else if (variable->kind == KIND_MEASURE &&
                 variable == printer->result) /* wherever the plugin wants it */
            line(region, "%s *const %s = (%s *)launch.records[0];", type, name, type);
        else
            line(region, "%s *const %s = (%s *)global(%s[%d]);", type, name, type,
                 variable->kind == KIND_RECORD ? "launch.records" : "nb_arrays", variable->slot);
    }
    printer->undeclared.count = 0;
    printer->used_arrays = (Map){.arena = printer->arena};
}

/* The index of the element's own item. To a synapse, a neuron's variable is its target's. */
Operand own_item(Region *region, const Variable *variable, Home home) {
    if (!variable->group)
        return scalar(home == HOME_LANE ? NULL : "0");
    if (region->group != variable->group)
        region = end_of(region, OP_POST);
    if (home == HOME_LANE)
        return scalar(region->slot);
    if (variable->is_packed)
        return scalar(region->place);
    return variable->position ? print_node(region, variable->position) : scalar(region->element);
}

static const char *in_lanes(const Region *region, const Variable *variable, Operand index) {
    const char *name = lane_name(region->printer, variable);
    return index.text ? formatted(region->printer->arena, "%s[%s]", name, index.text) : name;
}

static Operand item_number(Region *region, const Variable *variable, Operand index,
                           Node *row_node) {
    Printer *printer = region->printer;
    Operand row = {"own", printer->is_vector};
    if (row_node)
        row = print_node(region, row_node);
    else if (!variable->per_simulation)
        row = scalar(NULL);
    const char *item = index.is_vector ? formatted(printer->arena, "CONVERT(i64, %s)", index.text)
                                       : formatted(printer->arena, "(long long)(%s)", index.text);
    if (variable->interleave)
        return (Operand){formatted(printer->arena,
                                   "(own & %d) * %" PRId64 "LL + (own & %d) + %s * %d",
                                   -variable->interleave, variable->size, variable->interleave - 1,
                                   item, variable->interleave),
                         row.is_vector};
    if (!row.text)
        return (Operand){item, index.is_vector};
    const char *start = row_node && row.is_vector
                            ? formatted(printer->arena, "CONVERT(i64, %s)", row.text)
                            : row.text;
    return (Operand){formatted(printer->arena, "%s * %" PRId64 "LL + %s", start,
                               variable->size << variable->is_halved, item),
                     index.is_vector || row.is_vector};
}

static Operand offset_of(Region *region, const Variable *variable, Operand index, Node *row) {
    Operand item = item_number(region, variable, index, row);
    if (variable->records)
        item.text = formatted(region->printer->arena, "(%s) * %d", item.text, variable->stride);
    return item;
}

/* The address of a whole vector's items, where they lie side by side; or NULL. */
static const char *vector_address(Printer *printer, const Variable *variable, Operand index) {
    if (!printer->is_vector || index.is_vector ||
        variable->interleave != printer->p->layout.width || printer->p->order)
        return NULL;
    return formatted(printer->arena, "%s + (block * %" PRId64 "LL + %s) * LANES",
                     array_name(printer, variable), variable->size, index.text);
}

static const char *active_lanes(const Region *region) {
    return region->active ? region->active : "ALL_LANES";
}

Operand print_load(Region *region, const Variable *variable, Home home, Operand index, Node *row) {
    Printer *printer = region->printer;
    Arena *arena = printer->arena;
    if (home == HOME_SOURCE)
        return scalar(formatted(arena, "%s[%s]", array_name(printer, variable), index.text));
    if (has_compact_form(printer, variable))
        return load_fired(printer, variable, index.text);
    if (home != HOME_MEMORY && index.is_vector)
        return (Operand){formatted(arena, "%s_pick(%s, %s)", type_name(variable->type, true),
                                   lane_name(printer, variable), index.text),
                         true};
    if (home != HOME_MEMORY)
        return (Operand){in_lanes(region, variable, index), is_vector_variable(printer, variable)};
    const char *address = vector_address(printer, variable, index);
    if (address)
        return (Operand){formatted(arena, "%s_at(%s)", type_name(variable->type, true), address),
                         true};
    Operand offset = offset_of(region, variable, index, row);
    const char *array = array_name(printer, variable);
    if (offset.is_vector)
        return (Operand){formatted(arena, "%s_load(%s, %s, %s)", type_name(variable->type, true),
                                   array, offset.text, active_lanes(region)),
                         true};
    int64_t before = PREFETCHED_TICKS * variable->tick_items * max64(variable->interleave, 1);
    if (before && before <= MOST_PREFETCHED_ITEMS && !is_on_cpu(printer->p))
        line(region, "PREFETCH(%s[%s], %" PRId64 ");", array, offset.text, before);
    bool is_constant = printer->is_step && is_read_only(variable) &&
                       !placement_of(printer->p, variable).is_reloaded;
    return scalar(
        formatted(arena, is_constant ? "CONSTANT(%s[%s])" : "%s[%s]", array, offset.text));
}

const char *start_of_row(Region *region, const Variable *variable, Node *row) {
    Printer *printer = region->printer;
    if (kernel_home(printer, variable) != HOME_MEMORY)
        return lane_name(printer, variable);
    return formatted(printer->arena, "%s + %s", array_name(printer, variable),
                     offset_of(region, variable, scalar("0"), row).text);
}

const char *start_of(Region *region, const Variable *variable) {
    return start_of_row(region, variable, NULL);
}

static void store_in_lanes(Region *region, const Assign *assign, Operand index, Operand value) {
    Printer *printer = region->printer;
    const Variable *to = assign->to;
    bool is_vector = is_vector_variable(printer, to);
    const char *place = in_lanes(region, to, index);
    const char *result = widen_to(printer, value, to->type, is_vector);
    if (assign->update == UPDATE_ADD)
        result = formatted(printer->arena, "%s + %s", place, result);
    else if (assign->update == UPDATE_WIDE_ADD)
        result = formatted(printer->arena, "double_wide_add(%s, %s)", place, result);
    else if (assign->update == UPDATE_OR)
        result = formatted(printer->arena, "%s | %s", place, result);
    else if (assign->update == UPDATE_MAX)
        result = formatted(printer->arena, "i32_larger(%s, %s)", place, result);
    else if (assign->update == UPDATE_CHECK)
        result = formatted(printer->arena, "probe(%s, %s)", place, result);
    if (region->active && to->kind != KIND_INVARIANT)
        line(region, "%s = %s_select(%s, %s, %s);", place, type_name(to->type, true),
             region->active, result, place);
    else
        line(region, "%s = %s;", place, result);
}

/* The lanes past the last simulation repeat its work, but must not write. */
void print_store(Region *region, const Assign *assign, Home home, Operand index, Operand value) {
    static const char *const verbs[] = {[UPDATE_SET] = "store",
                                        [UPDATE_ADD] = "add_to",
                                        [UPDATE_OR] = "or_into",
                                        [UPDATE_MAX] = "max_into",
                                        [UPDATE_SET_BIT] = "set_bit"};
    Printer *printer = region->printer;
    const Variable *to = assign->to;
    if (has_compact_form(printer, to)) {
        store_fired(region, to, index.text, value);
        return;
    }
    bool commutes = assign->update == UPDATE_OR || assign->update == UPDATE_MAX;
    if (home == HOME_TEAM && commutes && printer->p->layout.team > 1) {
        line(region, "%s(%s, %s, %s);", verbs[assign->update], lane_name(printer, to), index.text,
             value.text);
        return;
    }
    if (home == HOME_LANE && assign->update == UPDATE_SET_BIT) {
        line(region, "if (%s) %s[%s >> 5] |= 1U << (%s & 31);", value.text, lane_name(printer, to),
             index.text, index.text);
        return;
    }
    if (home != HOME_MEMORY) {
        store_in_lanes(region, assign, index, value);
        return;
    }
    const char *address = region->active ? NULL : vector_address(printer, to, index);
    if (address) {
        line(region, "%s_put(%s, %s);", type_name(to->type, true), address,
             widen_to(printer, value, to->type, true));
        return;
    }
    Operand offset = offset_of(region, to, index, NULL);
    const char *array = array_name(printer, to);
    if (printer->is_vector) {
        line(region, "%s_%s(%s, %s%s, %s, live & %s);", type_name(to->type, true),
             verbs[assign->update], array, offset.is_vector ? "" : "(i64){0} + ", offset.text,
             widen_to(printer, value, to->type, true), active_lanes(region));
        return;
    }
    bool once = !region->group && !region->is_spread && assign->update != UPDATE_OR;
    const char *who = !printer->is_step ? "" : once ? "if (live && lane == 0) " : "if (live) ";
    if (assign->update == UPDATE_SET)
        line(region, "%s%s[%s] = %s;", who, array, offset.text, value.text);
    else
        line(region, "%s%s(%s, %s, %s);", who, verbs[assign->update], array, offset.text,
             value.text);
}

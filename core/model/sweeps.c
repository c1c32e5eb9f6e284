/* The axes' targets, and the values that they are given. */
#include "core/model/entry.h"
#include "core/model/parts.h"
#include "core/model/scope.h"
#include "core/model/values.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_TARGETS = 10000 };

static void push_targets(const Network *net, Strings *known, Symbols symbols) {
    FOR_EACH (symbol, symbols)
        if (symbol->role == ROLE_PARAMETER || symbol->role == ROLE_STATE)
            PUSH(net->arena, *known, full_name(net, symbol));
}

static _Noreturn void refuse_target(const Network *net, const Sweep *sweep, const char *name) {
    Strings known = {0};
    push_targets(net, &known, net->parameters);
    FOR_EACH (group, net->populations)
        push_targets(net, &known, group->symbols);
    FOR_EACH (group, net->projections)
        push_targets(net, &known, group->symbols);
    const char *mend = suggestion(net->arena, name, known);
    FOR_EACH (other, known)
        if (strchr(other, '.') && same_text(strchr(other, '.') + 1, name))
            mend = formatted(net->arena, "; did you mean '%s'?", other);
    refuse(sweep->entry.place, "the target '%s' is no parameter and no initial value%s", name,
           mend);
}

static Symbol *read_target_name(const Network *net, Lexer *lexer, const Sweep *sweep) {
    const char *name = lexer_name(lexer).text;
    Symbol *symbol = map_get(&net->parameter_names, name);
    if (lexer_accept(lexer, ".")) {
        const Group *group = map_get(&net->group_names, name);
        const char *inner = lexer_name(lexer).text;
        symbol = group ? map_get(&group->names, inner) : NULL;
        name = formatted(net->arena, "%s.%s", name, inner);
    }
    if (!symbol || symbol->role == ROLE_HELPER || symbol->role == ROLE_SUM)
        refuse_target(net, sweep, name);
    return symbol;
}

/* index = "[" NUMBER ("," NUMBER)* "]" */
static int64_t read_target_index(const Network *net, Lexer *lexer, const Sweep *sweep,
                                 const Group *group) {
    if (!lexer_accept(lexer, "["))
        return -1;
    if (!group)
        refuse(sweep->entry.place, "'%s': a top-level parameter takes no index", sweep->target);
    int64_t element = 0;
    bool fits = true;
    for (int d = 0; fits && d < group->shape.ndim; d++) {
        fits = d == 0 || lexer_accept(lexer, ",");
        Token index = lexer_take(lexer);
        fits &= index.kind == TOKEN_NUMBER && index.number == floor(index.number) &&
                index.number < (double)group->shape.extents[d];
        element = element * group->shape.extents[d] + (fits ? (int64_t)index.number : 0);
    }
    if (!fits || !lexer_accept(lexer, "]"))
        refuse(sweep->entry.place,
               "'%s' is no element of '%s', whose shape is %s; indices count from 0", sweep->target,
               group->name, shape_text(net->arena, group->shape.ndim, group->shape.extents));
    return element;
}

/* `taken` has the sweeps so far, by what they set. */
static void add_sweep(Network *net, Map *taken, Axis *axis, const char *target, Entry entry,
                      int column) {
    if (++net->targets > MAX_TARGETS)
        refuse(entry.place,
               "this is target %d; the limit is %d. Give the whole array as one value: "
               "{\"file\": \"w.npy\", \"per\": \"%s\"}",
               MAX_TARGETS + 1, MAX_TARGETS, axis->name);
    Sweep *sweep = NEW(net->arena, Sweep);
    *sweep = (Sweep){target, entry, axis, .column = column};
    Lexer lexer = lexer_start(net->arena, entry.place, target);
    Symbol *symbol = read_target_name(net, &lexer, sweep);
    sweep->element = read_target_index(net, &lexer, sweep, symbol->group);
    if (lexer.token.kind != TOKEN_END)
        lexer_expected(&lexer, "a target such as gain, cell.a or cell.a[3] to end");
    const char *key = formatted(net->arena, "%s %" PRId64, full_name(net, symbol), sweep->element);
    const Sweep *other = map_get(taken, key);
    if (other)
        refuse(entry.place, "'%s' is already set by %s; drop one of them", target,
               other->entry.place);
    map_put(taken, key, sweep);
    PUSH(net->arena, symbol->sweeps, sweep);
    PUSH(net->arena, axis->sweeps, sweep);
}

/* Words under a target's name were probably meant as its values. */
static void check_labels(Network *net, const Axis *axis, const char *place) {
    FOR_EACH (labels, axis->table.labels) {
        const char *name = labels->name;
        bool is_target = map_get(&net->parameter_names, name) != NULL;
        const char *dot = strchr(name, '.');
        if (dot)
            is_target = map_get(&net->group_names,
                                formatted(net->arena, "%.*s", (int)(dot - name), name)) != NULL;
        if (is_target)
            warn(net, place,
                 "the column '%s' holds text such as '%s', so it labels the entries and sets "
                 "nothing; write numbers, or rename the column",
                 name, labels->texts.items[0]);
    }
}

static bool is_list(const Network *net, Entry entry) {
    return json_is_array(entry.json) || member(net, entry, "file").json;
}

void read_sweeps(Network *net) {
    Map taken = {.arena = net->arena, .by_text = true};
    FOR_EACH (axis, net->axes) {
        Entry set = member(net, axis->entry, "set"), file = member(net, axis->entry, "file");
        Strings targets = sorted_keys(net, set);
        int columns = axis->table.header.count;
        FOR_EACH (target, targets) {
            Entry entry = member(net, set, target);
            add_sweep(net, &taken, axis, target, entry, is_list(net, entry) ? columns++ : -1);
        }
        for (int column = 0; column < axis->table.header.count; column++) {
            const char *target = axis->table.header.items[column];
            const char *place =
                formatted(net->arena, "%s: %s, header '%s'", file.place, text_of(file), target);
            add_sweep(net, &taken, axis, target, (Entry){NULL, place}, column);
        }
        check_labels(net, axis, file.place);
        int64_t size = size_mul(columns, axis->count);
        if (size)
            axis->lists = add_table(net, axis->entry.place, TYPE_DOUBLE,
                                    NEW_ARRAY(net->arena, double, size), size);
    }
}

/* An axis's lists share a table, so that their formulas differ only in where they start. */
static Node *listed_value(Network *net, const Sweep *sweep, Extent *extent) {
    const Axis *axis = sweep->axis;
    const double *given = sweep->entry.json ? read_rows(net, sweep->entry, 1).values : NULL;
    int64_t start = sweep->column * axis->count;
    double *values = (double *)axis->lists->data + start;
    for (int64_t k = 0; k < axis->count; k++) {
        values[k] = given ? given[k] : axis->table.values[k * axis->table.shape[1] + sweep->column];
        extend(extent, values[k]);
    }
    return load_item(net, axis->lists, plus(net->g, axis_index(net, axis), (double)start));
}

/* As NumPy: start + index * step, with the last entry exactly on the end. */
static Node *spaced_value(Network *net, const Sweep *sweep, Extent *extent) {
    Graph *g = net->g;
    Entry range = member(net, sweep->entry, "logspace");
    bool is_log = range.json != NULL;
    if (!is_log)
        range = member(net, sweep->entry, "linspace");
    double steps = (double)sweep->axis->count - 1, start = number_of(item_at(net, range, 0));
    double stop = steps > 0 ? number_of(item_at(net, range, 1)) : start;
    extend(extent, is_log ? pow(10, start) : start);
    extend(extent, is_log ? pow(10, stop) : stop);
    if (!isfinite(extent->largest) || !isfinite(stop - start))
        refuse(range.place, "the range does not fit in float64%s",
               is_log ? "; logspace takes the exponents of ten, not the values" : "");
    Node *index = axis_index(net, sweep->axis);
    Node *step = stored_number(net, (stop - start) / fmax(steps, 1));
    Node *value = add(g, multiply(g, index, step), stored_number(net, start));
    value = choose(g, equal(g, index, number(g, steps)), stored_number(net, stop), value);
    return is_log ? apply2(g, OP_POWER, number(g, 10), value) : value;
}

static Node *sampled_value(Network *net, const Sweep *sweep, Extent *extent) {
    const char *site = formatted(net->arena, "%s:%s", sweep->axis->name, sweep->target);
    Scope scope = new_scope(net, NULL, USE_PARAMETER, site);
    scope.stream = axis_index(net, sweep->axis);
    extent->has_expression = true;
    return parse_in(&scope, sweep->entry);
}

Node *sweep_value(Network *net, Sweep *sweep, Extent *extent) {
    Node *value = sweep->column >= 0                  ? listed_value(net, sweep, extent)
                  : json_is_string(sweep->entry.json) ? sampled_value(net, sweep, extent)
                                                      : spaced_value(net, sweep, extent);
    const char *name = formatted(net->arena, "%s:%s", sweep->axis->name, sweep->target);
    sweep->values = add_variable(
        net, (Variable){name, KIND_SWEPT, TYPE_DOUBLE, .per_simulation = true, .value = value});
    add_dimension(&sweep->values->shape, "simulation", net->held);
    return value;
}

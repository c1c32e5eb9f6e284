#include "core/model/network.h"

#include "core/config/document.h"
#include "core/model/entry.h"
#include "core/model/parts.h"
#include "core/model/scope.h"

#include <math.h>

enum { MAX_DEFINITIONS = 250000, MAX_SECTION_NAMES = 10000 };

void count_definition(Network *net, const char *place) {
    if (++net->definitions > MAX_DEFINITIONS)
        refuse(place,
               "the network has %d names, lines and models here; the limit is %d. Use "
               "populations for like neurons, and lists or files for their values",
               MAX_DEFINITIONS + 1, MAX_DEFINITIONS);
}

void warn(Network *net, const char *place, const char *format, ...) {
    Text text = {.arena = net->arena};
    text_add(&text, "%s: ", place);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    PUSH(net->arena, net->warnings, text.data);
}

static bool is_taken(const Network *net, const char *name) {
    FOR_EACH (axis, net->axes)
        if (same_text(axis->name, name))
            return true;
    return map_get(&net->top_level, name);
}

const char *dimension_name_in(Arena *arena, const Network *net, const char *owner,
                              const char *what) {
    const char *name = formatted(arena, "%s_%s", owner, what);
    while (is_taken(net, name))
        name = formatted(arena, "%s_", name);
    return name;
}

const char *dimension_name(const Network *net, const char *owner, const char *what) {
    return dimension_name_in(net->arena, net, owner, what);
}

int64_t samples_before(Window window, int64_t tick) {
    return divide_up(max64(min64(tick, window.to) - window.from, 0), window.every);
}

const char *history_name(Arena *arena, const Node *delayed) {
    const Symbol *symbol = delayed->subject;
    return formatted(arena, "%s:pre.%s", delayed->group->name, symbol->name);
}

static Network *new_network(Arena *arena, json_t *json, FileAccess files) {
    Network *net = NEW(arena, Network);
    Map names = {.arena = arena, .by_text = true};
    *net = (Network){.arena = arena, .g = NEW(arena, Graph), .root = {json, ""}, .files = files};
    net->top_level = net->parameter_names = net->input_names = net->group_names = names;
    net->g->arena = net->read_files.arena = arena;
    return net;
}

static void read_settings(Network *net) {
    static const char *const precisions[] = {"float32", "float64", NULL};
    static const char *const generators[] = {"philox", "ranlux", NULL};
    static const char *const calculi[] = {"ito", "stratonovich", NULL};
    Entry root = net->root, duration = member(net, root, "duration");
    Entry compiler = member(net, root, "compiler");
    net->dt = number_of(member(net, root, "dt"));
    if (!isfinite(1 / net->dt))
        refuse("/dt", "%g is too small to divide by; choose other units", net->dt);
    net->method = text_of(member(net, root, "method"));
    net->g->real = choice_of(member(net, root, "precision"), precisions) ? TYPE_DOUBLE : TYPE_FLOAT;
    net->duration = duration.json ? read_ticks(net, duration) : -1;
    net->seed = (uint64_t)whole_of(member(net, root, "seed"));
    net->uses_ranlux = choice_of(member(net, member(net, root, "noise"), "generator"), generators);
    net->is_stratonovich = choice_of(member(net, member(net, root, "noise"), "calculus"), calculi);
    net->optimize = !json_is_false(member(net, compiler, "optimize").json);
    net->team = (int)whole_of(member(net, compiler, "team"));
}

static void claim_names(Network *net) {
    static const char *const sections[] = {"parameters", "inputs",  "populations", "projections",
                                           "record",     "measure", "readouts",    "scores"};
    for (int k = 0; k < COUNT_OF(sections); k++) {
        Entry section = member(net, net->root, sections[k]);
        if (json_object_size(section.json) > MAX_SECTION_NAMES &&
            !same_text(sections[k], "populations"))
            refuse(section.place, "there are %zu names here; the limit is %d",
                   json_object_size(section.json), MAX_SECTION_NAMES);
        Strings names = sorted_keys(net, section);
        FOR_EACH (name, names)
            claim_name(net, name, member(net, section, name).place);
    }
}

static void declare_parameters(Network *net) {
    Entry section = member(net, net->root, "parameters");
    Strings names = sorted_keys(net, section);
    FOR_EACH (name, names) {
        Symbol *symbol = NEW(net->arena, Symbol);
        *symbol = (Symbol){name, ROLE_PARAMETER, .definition = member(net, section, name)};
        map_put(&net->parameter_names, name, symbol);
        PUSH(net->arena, net->parameters, symbol);
    }
}

static void add_status(Network *net) {
    net->status =
        add_variable(net, (Variable){"status", KIND_STATUS, TYPE_INT, .per_simulation = true,
                                     .value = integer(net->g, 0)});
    add_dimension(&net->status->shape, "simulation", net->held);
}

static const char *not_in_model(const Network *net, const Symbol *symbol) {
    Strings others = {0};
    FOR_EACH (other, symbol->group->symbols)
        if (!other->added_to_model)
            PUSH(net->arena, others, other->name);
    return formatted(net->arena, "the model has no '%s', and nothing reads it%s", symbol->name,
                     suggestion(net->arena, symbol->name, others));
}

static void check_is_read(Network *net, const Symbol *symbol) {
    if (symbol->has_effect || symbol->role == ROLE_SUM)
        return;
    const char *name = full_name(net, symbol);
    if (symbol->role == ROLE_STATE) {
        if (symbol->added_to_model && !symbol->equation.json && !symbol->is_read)
            warn(net, symbol->definition.place, "%s", not_in_model(net, symbol));
    } else if (symbol->is_read) {
        if (symbol->sweeps.count)
            warn(net, symbol->sweeps.items[0]->entry.place,
                 "'%s' has no effect, because an axis sets every value that names it", name);
    } else if (symbol->sweeps.count) {
        refuse(symbol->sweeps.items[0]->entry.place,
               "nothing reads '%s', so every simulation along this axis would be the same; use it "
               "in an expression, or sweep another name",
               name);
    } else if (symbol->added_to_model) {
        refuse(symbol->definition.place, "%s", not_in_model(net, symbol));
    } else if (symbol->definition.json) {
        warn(net, symbol->definition.place, "nothing reads '%s'", name);
    }
}

static void check_groups_are_read(Network *net, Groups groups) {
    FOR_EACH (group, groups)
        FOR_EACH (symbol, group->symbols)
            check_is_read(net, symbol);
}

static void check_all_is_read(Network *net) {
    FOR_EACH (symbol, net->parameters)
        check_is_read(net, symbol);
    check_groups_are_read(net, net->populations);
    check_groups_are_read(net, net->projections);
    FOR_EACH (input, net->inputs) {
        const char *name = input->variable->name;
        if (!input->is_read)
            warn(net, map_get(&net->top_level, name), "nothing reads '%s'", name);
    }
}

Network *read_network(Arena *arena, const char *config, FileAccess files) {
    Network *net = new_network(arena, read_config(arena, config), files);
    read_settings(net);
    claim_names(net);
    read_axes(net);
    add_status(net);
    declare_parameters(net);
    read_inputs(net);
    declare_groups(net);
    read_sweeps(net);
    read_dynamics(net);
    FOR_EACH (projection, net->projections)
        count_synapses(net, projection);
    read_outputs(net);
    read_scores(net);
    read_order(net);
    read_gradient(net);
    check_all_is_read(net);
    digest_network(net);
    return net;
}

static void visit_statements(Statements statements, Visitor *visit, void *context) {
    FOR_EACH (statement, statements)
        visit(context, &statement->value);
}

static void visit_groups(Groups groups, Visitor *visit, void *context) {
    FOR_EACH (group, groups) {
        FOR_EACH (state, group->states) {
            visit(context, &state->rate);
            visit(context, &state->variable->value);
        }
        visit(context, &group->threshold);
        visit(context, &group->rearm);
        visit(context, &group->undecided);
        const Statements lists[] = {group->on_tick, group->reset, group->on_pre, group->on_post};
        for (int k = 0; k < COUNT_OF(lists); k++)
            visit_statements(lists[k], visit, context);
        FOR_EACH (action, group->actions) {
            visit(context, &action->when);
            visit_statements(action->statements, visit, context);
        }
    }
}

void visit_expressions(Network *net, Visitor *visit, void *context) {
    visit_groups(net->populations, visit, context);
    visit_groups(net->projections, visit, context);
    FOR_EACH (output, net->outputs) {
        visit(context, &output->of);
        visit(context, &output->when);
    }
}

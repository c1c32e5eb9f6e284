/* Merges a group with its chain of models, base first. */
#include "core/base/embedded.h"
#include "core/config/document.h"
#include "core/expr/parser.h"
#include "core/model/entry.h"
#include "core/model/parts.h"

#include <stdlib.h>

typedef struct Merge {
    Network *net;
    Group *group;
    bool is_population;
    int layer; /* from 1 */
    bool is_last_over_model, has_reached_catalogue;
    Map visited; /* the models so far */
} Merge;

static Entry catalogue(Network *net) {
    if (!net->catalogue)
        net->catalogue = parse_document(net->arena, embedded_file("schemas/models"));
    return (Entry){net->catalogue, "catalogue"};
}

static _Noreturn void refuse_model(Network *net, Entry name) {
    Strings known = sorted_keys(net, member(net, net->root, "models"));
    Strings built_in = sorted_keys(net, catalogue(net));
    FOR_EACH (other, built_in)
        PUSH(net->arena, known, other);
    const char *mend = suggestion(net->arena, text_of(name), known);
    refuse(name.place, "unknown model '%s'%s", text_of(name),
           *mend ? mend : "; define it under 'models', or name one of the catalogue");
}

/* An entry of `models` that names itself builds on the catalogue's model of that name. */
static Entry base_of(Merge *m, Entry body, Entry name) {
    Network *net = m->net;
    Entry base = member(net, member(net, net->root, "models"), text_of(name));
    if (base.json && base.json != body.json && !m->has_reached_catalogue)
        return base;
    base = member(net, catalogue(net), text_of(name));
    if (!base.json)
        refuse_model(net, name);
    m->has_reached_catalogue = true;
    base.place = formatted(net->arena, "%s, by way of %s", m->group->entry.place, base.place);
    return base;
}

static Symbol *symbol_named(Merge *m, const char *name, const char *place) {
    Symbol *symbol = map_get(&m->group->names, name);
    count_definition(m->net, place);
    if (symbol)
        return symbol;
    check_not_reserved(name, place);
    if (map_get(&m->net->parameter_names, name) || map_get(&m->net->input_names, name))
        refuse(place, "'%s' in '%s' would hide %s; rename one of them", name, m->group->name,
               (const char *)map_get(&m->net->top_level, name));
    if (!m->is_population && same_text(name, "delay"))
        refuse(place, "'delay' is the projection's own key; give it beside 'from' and 'to'");
    symbol = NEW(m->net->arena, Symbol);
    *symbol = (Symbol){name, .group = m->group, .added_to_model = m->is_last_over_model};
    map_put(&m->group->names, name, symbol);
    PUSH(m->net->arena, m->group->symbols, symbol);
    return symbol;
}

static void define(Merge *m, const char *name, Role role, Entry definition) {
    Symbol *symbol = symbol_named(m, name, definition.place);
    if (symbol->layer == m->layer)
        refuse(definition.place, "'%s' is already defined at %s; drop or rename one of them", name,
               symbol->definition.place);
    if (role != ROLE_STATE && symbol->equation_layer < m->layer)
        symbol->equation = (Entry){0};
    symbol->role = role;
    symbol->definition = definition;
    symbol->layer = m->layer;
}

static void define_all(Merge *m, Entry section, Role role) {
    Strings names = sorted_keys(m->net, section);
    FOR_EACH (name, names)
        define(m, name, role, member(m->net, section, name));
}

static void define_rate(Merge *m, const char *name, Entry equation) {
    Symbol *symbol = symbol_named(m, name, equation.place);
    if (symbol->equation_layer == m->layer)
        refuse(equation.place, "d%s/dt is already given at %s; drop one of them", name,
               symbol->equation.place);
    symbol->equation = equation;
    symbol->equation_layer = m->layer;
}

static void contribute(Merge *m, const char *name, Entry equation) {
    Contribution *contribution = NEW(m->net->arena, Contribution);
    *contribution = (Contribution){name, equation, m->group, 0};
    count_definition(m->net, equation.place);
    PUSH(m->net->arena, m->group->body.contributions, contribution);
}

static void merge_equation(Merge *m, Entry equation) {
    Lexer lexer = lexer_start(m->net->arena, equation.place, text_of(equation));
    Head head = parse_head(&lexer);
    const char *qualifier = head.target.qualifier;
    bool adds = head.update == OP_ADD || head.update == OP_SUBTRACT;
    const char *name = head.target.name, *suffix = strrchr(name, '_');
    if (adds && !qualifier && !m->is_population && suffix && same_text(suffix, "_post"))
        refuse(equation.place, "to add to a sum of the target, write 'post.%.*s' for '%s'",
               (int)(suffix - name), name, name);
    if (qualifier && !m->is_population && same_text(qualifier, "post") && adds)
        contribute(m, head.target.name, equation);
    else if (qualifier || head.update != OP_CONSTANT)
        refuse(equation.place, "an equation is 'dx/dt = ...' or 'name = ...'%s",
               m->is_population ? "; statements belong in 'on_tick' or in the spike's 'reset'"
                                : " or 'post.name += ...'; statements belong in 'on_pre'");
    else if (head.is_rate)
        define_rate(m, head.target.name, equation);
    else
        define(m, head.target.name, ROLE_HELPER, equation);
}

static void override(const Merge *m, Entry *slot, Entry object, const char *key) {
    Entry entry = member(m->net, object, key);
    if (entry.json)
        *slot = entry;
}

static void append(const Merge *m, Entries *list, Entry body, const char *key) {
    Entries items = items_of(m->net, member(m->net, body, key));
    FOR_EACH (item, items) {
        count_definition(m->net, item->place);
        PUSH(m->net->arena, *list, item);
    }
}

static void merge_spike(Merge *m, Entry spike) {
    Body *body = &m->group->body;
    if (member(m->net, spike, "when").json || member(m->net, spike, "onset").json)
        body->when = body->onset = body->times = body->period = body->train = (Entry){0};
    if (member(m->net, spike, "times").json)
        body->when = body->onset = body->rearm = body->surrogate = (Entry){0};
    override(m, &body->times, spike, "times");
    override(m, &body->period, spike, "period");
    override(m, &body->train, spike, "train");
    override(m, &body->when, spike, "when");
    override(m, &body->onset, spike, "onset");
    override(m, &body->rearm, spike, "rearm");
    override(m, &body->reset, spike, "reset");
    override(m, &body->refractory, spike, "refractory");
    override(m, &body->hold, spike, "hold");
    override(m, &body->surrogate, spike, "surrogate");
}

static void check_kind(const Merge *m, Entry body) {
    static const char *const population[] = {"size", "receives", "spike", "lead", "cable", NULL};
    static const char *const projection[] = {"from",   "to",      "connect",   "delay",
                                             "on_pre", "on_post", "max_delay", NULL};
    for (const char *const *key = m->is_population ? projection : population; *key; key++)
        if (member(m->net, body, *key).json)
            refuse(body.place,
                   "this model has '%s', which the %s '%s' cannot have; name a model of the other "
                   "kind",
                   *key, m->is_population ? "population" : "projection", m->group->name);
}

static void merge_layer(Merge *m, Entry entry) {
    Network *net = m->net;
    Body *body = &m->group->body;
    check_kind(m, entry);
    m->layer++;
    define_all(m, member(net, entry, "parameters"), ROLE_PARAMETER);
    define_all(m, member(net, entry, "state"), ROLE_STATE);
    Entries received = items_of(net, member(net, entry, "receives"));
    FOR_EACH (name, received)
        define(m, text_of(*name), ROLE_SUM, *name);
    Entries equations = items_of(net, member(net, entry, "equations"));
    FOR_EACH (equation, equations)
        merge_equation(m, *equation);
    override(m, &body->method, entry, "method");
    override(m, &body->size, entry, "size");
    override(m, &body->cable, entry, "cable");
    override(m, &body->from, entry, "from");
    override(m, &body->to, entry, "to");
    override(m, &body->connect, entry, "connect");
    override(m, &body->delay, entry, "delay");
    override(m, &body->max_delay, entry, "max_delay");
    append(m, &body->on_tick, entry, "on_tick");
    append(m, &body->on_pre, entry, "on_pre");
    append(m, &body->on_post, entry, "on_post");
    append(m, &body->precise, entry, "precise");
    append(m, &body->lead, entry, "lead");
    body->gives_lead |= member(net, entry, "lead").json != NULL;
    merge_spike(m, member(net, entry, "spike"));
}

static void merge_chain(Merge *m, Entry entry) {
    count_definition(m->net, entry.place);
    map_put(&m->visited, entry.json, entry.json);
    Entry name = member(m->net, entry, "model");
    if (name.json) {
        Entry base = base_of(m, entry, name);
        if (map_get(&m->visited, base.json))
            refuse(base.place, "this model is its own base, by way of %s; break the cycle",
                   entry.place);
        merge_chain(m, base);
    }
    m->is_last_over_model = name.json && entry.json == m->group->entry.json;
    merge_layer(m, entry);
}

static int compare_symbols(const void *a, const void *b) {
    return strcmp((*(Symbol *const *)a)->name, (*(Symbol *const *)b)->name);
}

void merge_models(Network *net, Group *group, bool is_population) {
    Merge merge = {.net = net, .group = group, .is_population = is_population};
    merge.visited.arena = net->arena;
    merge_chain(&merge, group->entry);
    if (group->symbols.count)
        qsort((void *)group->symbols.items, group->symbols.count, sizeof(Symbol *),
              compare_symbols);
    FOR_EACH (symbol, group->symbols) {
        if (symbol->equation.json && symbol->role != ROLE_STATE)
            refuse(symbol->equation.place,
                   "d%s/dt needs an initial value: add \"%s\" to the group's 'state'", symbol->name,
                   symbol->name);
        if (symbol->role == ROLE_STATE)
            PUSH(net->arena, group->states, symbol);
    }
}

/* `gradient`, and the surrogates that stand in for the slopes of spikes. */
#include "core/model/entry.h"
#include "core/model/parts.h"
#include "core/model/scope.h"

typedef struct SurrogateScope {
    Scope scope;
    Vocabulary of_parameters;
} SurrogateScope;

static Node *name_in_surrogate(Vocabulary *words, const Mention *m) {
    if (!m->qualifier && !m->count && same_text(m->name, "x"))
        return builtin(words->g, &EXCESS);
    return ((SurrogateScope *)words)->of_parameters.name(words, m);
}

static void read_surrogate(Network *net, Group *population) {
    Entry text = population->body.surrogate;
    const Node *test = population->threshold;
    if (!text.json)
        return;
    if (!test || (test->op != OP_LESS && test->op != OP_LESS_EQUAL))
        refuse(text.place,
               "a surrogate needs 'when' or 'onset' to be one comparison by >, >=, < or "
               "<=, as in 'v > theta'; write the test so, or remove the surrogate");
    SurrogateScope s = {.scope = new_scope(net, population, USE_PROPERTY, "spike:surrogate")};
    s.of_parameters = s.scope.words;
    s.scope.words.name = name_in_surrogate;
    population->surrogate = parse_in(&s.scope, text);
}

static const Output *measure_named(const Network *net, const char *name, const char *place) {
    Strings known = {0};
    for (int k = 0; k < net->outputs.count + net->scores.count; k++) {
        const Output *output = k < net->outputs.count ? net->outputs.items[k]
                                                      : net->scores.items[k - net->outputs.count];
        bool is_number = output->section == SECTION_MEASURE || output->section == SECTION_SCORE;
        if (is_number && same_text(output->name, name))
            return output;
        if (same_text(output->name, name))
            refuse(place, "'%s' is a %s, which has no gradient; name a measure or a score", name,
                   output->section == SECTION_READOUT ? "readout" : "record");
        if (is_number)
            PUSH(net->arena, known, output->name);
    }
    refuse(place, "there is no measure or score '%.200s'%s", name,
           suggestion(net->arena, name, known));
}

static void add_loss_term(Network *net, const char *name, double weight, const char *place) {
    LossTerm *term = NEW(net->arena, LossTerm);
    *term = (LossTerm){measure_named(net, name, place), weight, place};
    PUSH(net->arena, net->gradient->of, term);
}

static void read_loss(Network *net, Entry of) {
    if (json_is_string(of.json))
        add_loss_term(net, text_of(of), 1, of.place);
    Strings names = sorted_keys(net, of);
    FOR_EACH (name, names)
        add_loss_term(net, name, number_of(member(net, of, name)), member(net, of, name).place);
    if (!net->gradient->of.count)
        refuse(of.place, "the loss is empty; name a measure or a score");
}

static Variable *settable_named(const Network *net, Entry name) {
    Strings known = {0};
    FOR_EACH (projection, net->projections)
        if (same_text(projection->delay->variable->name, text_of(name)))
            refuse(name.place,
                   "'%s' is a delay, a whole number of ticks, and has no gradient; "
                   "remove it here",
                   text_of(name));
    FOR_EACH (array, net->arrays)
        if (is_settable(array) && same_text(array->name, text_of(name)))
            return array;
        else if (is_settable(array))
            PUSH(net->arena, known, array->name);
    refuse(name.place, "there is no parameter, state or input '%.200s'%s", text_of(name),
           suggestion(net->arena, text_of(name), known));
}

static void read_wrt(Network *net, Entries names) {
    Map seen = {.arena = net->arena};
    FOR_EACH (name, names) {
        Variable *array = settable_named(net, *name);
        if (map_get(&seen, array))
            refuse(name->place, "'%s' is named twice; drop one", array->name);
        map_put(&seen, array, array);
        PUSH(net->arena, net->gradient->wrt, array);
    }
}

void read_gradient(Network *net) {
    FOR_EACH (population, net->populations)
        read_surrogate(net, population);
    Entry gradient = member(net, net->root, "gradient");
    if (!gradient.json)
        return;
    if (net->stop.when)
        refuse("/stop",
               "simulations that stop early have no gradient; remove 'stop' or 'gradient'");
    if (net->uses_ranlux)
        refuse(
            "/noise/generator",
            "there is no gradient beside ranlux (RANLUX); choose \"philox\", or remove 'gradient'");
    if (map_get(&net->top_level, "grad"))
        refuse(map_get(&net->top_level, "grad"),
               "beside 'gradient', the arrays grad.NAME hold the gradients; choose another name");
    net->gradient = NEW(net->arena, Gradient);
    read_loss(net, member(net, gradient, "of"));
    read_wrt(net, items_of(net, member(net, gradient, "wrt")));
}

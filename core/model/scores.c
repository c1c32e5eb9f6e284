/* Scores and the test of `stop`: expressions of measures, which are worked out in float64. */
#include "core/expr/rewrite.h"
#include "core/model/entry.h"
#include "core/model/parts.h"
#include "core/model/scope.h"

#include <inttypes.h>
#include <math.h>

/* `i` and `j`, until their reduction's shape is known. */
static const Builtin PLACE_I = {"i", TYPE_DOUBLE, 0}, PLACE_J = {"j", TYPE_DOUBLE, 0};

typedef struct Scores {
    Network *net;
    Map results;       /* the measures and the scores, by name */
    LIST(Output) path; /* the scores that are being read */
} Scores;

/* A bare measure, `i` or `j`, which waits for the reduction around it. */
typedef struct Bare {
    Mention mention;
    Shape shape;
    bool is_measure;
} Bare;

typedef struct ScoreScope {
    Scope scope;
    Vocabulary in_outputs; /* for parameters and constants */
    Scores *scores;
    Node *time; /* NULL in a score */
    LIST(Bare) waiting;
} ScoreScope;

static void read_score(Scores *scores, Output *score);

static Node *item_of(Graph *g, const Output *output, Node *index) {
    return intern(g, (Node){OP_MEASURE, TYPE_DOUBLE, .subject = output, .operands = {index},
                            .own_traits = ON_SIMULATION});
}

static void await_reduction(ScoreScope *s, Bare bare) {
    Bare *kept = NEW(s->scope.net->arena, Bare);
    *kept = bare;
    PUSH(s->scope.net->arena, s->waiting, kept);
}

static const char *extents_text(const Network *net, const Shape *shape) {
    return shape_text(net->arena, shape->ndim, shape->extents);
}

/* As with an input, an index is rounded, and one that is outside makes the score NaN. */
static Node *indexed_measure(Network *net, const Mention *m, const Output *measure, Shape shape) {
    Graph *g = net->g;
    if (m->count != shape.ndim)
        refuse(mention_place(m), "'%s' %s, so write %s%s", m->name,
               shape.ndim ? formatted(net->arena, "has the shape %s", extents_text(net, &shape))
                          : "is one number",
               m->name,
               shape.ndim == 2 ? "[i, j]"
               : shape.ndim    ? "[i]"
                               : " without an index");
    Node *index = number(g, 0), *is_inside = truth(g, true);
    for (int d = 0; d < shape.ndim; d++) {
        Node *place = floored(g, plus(g, as_double(g, m->operands[d]), 0.5));
        is_inside = both(g, is_inside, within(g, place, 0, (double)shape.extents[d]));
        if (is_constant(is_inside, 0))
            refuse(mention_place(m), "'%s' has no element %g; there are 0 to %" PRId64, m->name,
                   place->number, shape.extents[d] - 1);
        index = add(g, times(g, index, (double)shape.extents[d]), place);
    }
    return apply2(g, OP_CHECKED, item_of(g, measure, choose(g, is_inside, index, number(g, 0))),
                  opposite(g, is_inside));
}

static Node *result_named(ScoreScope *s, const Mention *m, Output *output) {
    Network *net = s->scope.net;
    Shape shape = measure_shape(net, output);
    if (output->section == SECTION_SCORE)
        read_score(s->scores, output);
    if (m->count)
        return indexed_measure(net, m, output, shape);
    if (output->section == SECTION_MEASURE)
        await_reduction(s, (Bare){*m, shape, true});
    return item_of(net->g, output,
                   shape_items(&shape) == 1 ? number(net->g, 0) : builtin(net->g, &NTH));
}

static Node *input_item(Network *net, const Mention *m, Input *input) {
    if (m->count != 2)
        refuse(mention_place(m), "a score has no present sample of '%s'; write %s[sample, column]",
               m->name, m->name);
    input->is_read = true;
    return read_input(net, input, m->operands[0], m->operands[1]);
}

static _Noreturn void refuse_name(const Network *net, const Mention *m) {
    static const char *const sections[] = {"measure", "scores", "parameters", "inputs"};
    if (m->qualifier)
        refuse(mention_place(m),
               "'%s.%s' cannot stand here; for a group's name, add a measure such as {\"of\": "
               "\"%s.%s\", \"stat\": \"final\"}, and name that",
               m->qualifier, m->name, m->qualifier, m->name);
    if (same_text(m->name, "t"))
        refuse(mention_place(m), "a score has no 't'; add the measure {\"of\": \"t\", \"stat\": "
                                 "\"final\"}, and name that");
    const char *owner = map_get(&net->top_level, m->name);
    if (owner)
        refuse(mention_place(m), "'%s' is %s; name a measure, a score, a parameter or an input",
               m->name, owner);
    Strings known = {0};
    for (int k = 0; k < COUNT_OF(sections); k++) {
        Strings names = sorted_keys(net, member(net, net->root, sections[k]));
        FOR_EACH (name, names)
            PUSH(net->arena, known, name);
    }
    const char *mend = suggestion(net->arena, m->name, known);
    refuse(mention_place(m), "unknown name '%s'%s", m->name,
           *mend ? mend : "; define it under 'measure', 'scores' or 'parameters'");
}

static Node *any_name(Vocabulary *words, const Mention *m) {
    ScoreScope *s = (ScoreScope *)words;
    Network *net = s->scope.net;
    if (m->qualifier)
        refuse_name(net, m);
    if (map_get(&s->scores->results, m->name))
        return result_named(s, m, map_get(&s->scores->results, m->name));
    if (map_get(&net->input_names, m->name))
        return input_item(net, m, map_get(&net->input_names, m->name));
    bool is_place = same_text(m->name, "i") || same_text(m->name, "j");
    bool is_time = s->time && same_text(m->name, "t");
    if (!is_place && !is_time && !same_text(m->name, "dt") && !same_text(m->name, "pi") &&
        !map_get(&net->parameter_names, m->name))
        refuse_name(net, m);
    if (m->count)
        refuse(mention_place(m), "'%s' is one number; only measures and inputs take an index",
               m->name);
    if (is_time)
        return s->time;
    if (!is_place)
        return as_double(net->g, s->in_outputs.name(words, m));
    await_reduction(s, (Bare){.mention = *m});
    return builtin(net->g, same_text(m->name, "i") ? &PLACE_I : &PLACE_J);
}

static Node *refuse_call(Vocabulary *words, const Mention *call) {
    (void)words;
    refuse(mention_place(call),
           "'%s' cannot stand in a score or in 'stop'; put it in a parameter or a measure, and "
           "name that",
           call->name);
}

/* The measure that gives a reduction its shape. One with a single element goes with any. */
static const Bare *shaping_measure(const ScoreScope *s, const Mention *call, int first) {
    const Network *net = s->scope.net;
    const Bare *found = NULL;
    for (int k = first; k < s->waiting.count; k++) {
        const Bare *bare = s->waiting.items[k];
        if (!bare->is_measure || (found && shape_items(&bare->shape) == 1))
            continue;
        if (found && shape_items(&found->shape) > 1 &&
            !same_text(extents_text(net, &found->shape), extents_text(net, &bare->shape)))
            refuse(mention_place(&bare->mention),
                   "one '%s' runs over '%s' of shape %s and '%s' of shape %s; give them one shape "
                   "with 'neurons', or index one of them",
                   call->name, found->mention.name, extents_text(net, &found->shape),
                   bare->mention.name, extents_text(net, &bare->shape));
        found = bare;
    }
    if (!found)
        refuse(mention_place(call),
               "this '%s' has nothing to run over; name a measure in it without an index, as in "
               "%s(count)",
               call->name, call->name);
    return found;
}

static Node *with_places(const ScoreScope *s, Node *term, const Bare *measure, int first) {
    Graph *g = s->scope.net->g;
    bool is_matrix = measure->shape.ndim == 2;
    for (int k = first; k < s->waiting.count && !is_matrix; k++)
        if (same_text(s->waiting.items[k]->mention.name, "j"))
            refuse(mention_place(&s->waiting.items[k]->mention),
                   "'%s' is no matrix, so there is no 'j'; an element's place is 'i'",
                   measure->mention.name);
    int64_t columns = is_matrix ? measure->shape.extents[1] : 1;
    Node *nth = builtin(g, &NTH);
    Rewrite places = local_substitution(g);
    replace(&places, builtin(g, &PLACE_I), floored(g, over(g, nth, (double)columns)));
    replace(&places, builtin(g, &PLACE_J), whole_modulo(g, nth, columns));
    return rewrite(&places, term);
}

/* What waits to the right of the function's name stands between its brackets. */
static Node *reduction(Vocabulary *words, const Mention *call) {
    ScoreScope *s = (ScoreScope *)words;
    int first = s->waiting.count;
    while (first && s->waiting.items[first - 1]->mention.column > call->column)
        first--;
    const Bare *measure = shaping_measure(s, call, first);
    Node *term = with_places(s, call->operands[0], measure, first);
    s->waiting.count = first;
    int64_t count = shape_items(&measure->shape);
    Op op = same_text(call->name, "min") ? OP_MIN : same_text(call->name, "max") ? OP_MAX : OP_ADD;
    Node *joined = reduce_over(words->g, op, count, term);
    return same_text(call->name, "mean") ? over(words->g, joined, (double)count) : joined;
}

static void refuse_unreduced(const ScoreScope *s) {
    FOR_EACH (bare, s->waiting) {
        const char *name = bare->mention.name, *place = mention_place(&bare->mention);
        if (!bare->is_measure)
            refuse(place, "'%s' is an element's place, and stands only in sum, mean, min or max",
                   name);
        if (shape_items(&bare->shape) != 1)
            refuse(place,
                   "'%s' has the shape %s, but one number is needed; write %s[%s], or put it in "
                   "sum, mean, min or max",
                   name, extents_text(s->scope.net, &bare->shape), name,
                   bare->shape.ndim == 2 ? "0, 0" : "0");
    }
}

static Node *parse_score(Scores *scores, Entry text, Node *time) {
    Network *net = scores->net;
    ScoreScope s = {new_scope(net, NULL, USE_OUTPUT, ""), .scores = scores, .time = time};
    s.in_outputs = s.scope.words;
    s.scope.words.name = any_name;
    s.scope.words.call = refuse_call;
    s.scope.words.reduce = reduction;
    Lexer lexer = lexer_start(net->arena, text.place, text_of(text));
    Node *value = parse_expression(&lexer, &s.scope.words);
    refuse_unreduced(&s);
    return as_double(net->g, value);
}

static void refuse_cycle(const Scores *scores, const Output *score) {
    Text path = {.arena = scores->net->arena};
    FOR_EACH (link, scores->path)
        if (link == score || path.length)
            text_add(&path, "%s -> ", link->name);
    if (path.length)
        refuse(score->entry.place,
               "these scores are defined by each other: %.1200s%s; define one by measures",
               text_string(&path), score->name);
}

static void read_score(Scores *scores, Output *score) {
    Network *net = scores->net;
    if (score->of)
        return;
    refuse_cycle(scores, score);
    PUSH(net->arena, scores->path, score);
    score->of = parse_score(scores, score->entry, NULL);
    scores->path.count--;
    PUSH(net->arena, net->scores, score);
}

static void read_stop(Scores *scores, Entry stop) {
    Network *net = scores->net;
    Entry every = member(net, stop, "every");
    const char *owner = map_get(&net->top_level, "stopped");
    FOR_EACH (axis, net->axes)
        owner = same_text(axis->name, "stopped") ? axis->entry.place : owner;
    if (owner)
        refuse(owner, "beside 'stop', the array 'stopped' holds the times; choose another name");
    net->stop = (Stop){.every = read_every(net, every), .period = number_of(every)};
    net->stop.when =
        parse_score(scores, member(net, stop, "when"), time_of_stop(net, builtin(net->g, &TICK)));
}

void read_scores(Network *net) {
    Scores scores = {net, .results = {.arena = net->arena, .by_text = true}};
    FOR_EACH (output, net->outputs)
        if (output->section == SECTION_MEASURE)
            map_put(&scores.results, output->name, output);
    Entry section = member(net, net->root, "scores");
    Strings names = sorted_keys(net, section);
    FOR_EACH (name, names) {
        Output *score = NEW(net->arena, Output);
        *score = (Output){name, member(net, section, name), SECTION_SCORE, .stat = ""};
        map_put(&scores.results, name, score);
    }
    FOR_EACH (name, names)
        read_score(&scores, map_get(&scores.results, name));
    Entry stop = member(net, net->root, "stop");
    if (stop.json)
        read_stop(&scores, stop);
}

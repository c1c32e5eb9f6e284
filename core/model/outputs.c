/* Records, measures and readouts, as they are asked for. */
#include "core/model/entry.h"
#include "core/model/parts.h"
#include "core/model/scope.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_TARGET_COLUMNS = 4096 };

/* The first group that qualifies a name in the text. */
static Group *group_named_in(const Network *net, Entry text) {
    Lexer lexer = lexer_start(net->arena, text.place, text_of(text));
    while (lexer.token.kind != TOKEN_END) {
        Group *group = map_get(&net->group_names, lexer_take(&lexer).text);
        if (group && lexer_sees(&lexer, "."))
            return group;
    }
    return NULL;
}

static Group *firing_population(Network *net, Entry name) {
    Group *population = population_named(net, name);
    if (!population->threshold)
        refuse(name.place, "'%s' has no 'spike', so it never fires; give it one", text_of(name));
    return population;
}

static void read_subject(Network *net, Output *output) {
    Entry of = member(net, output->entry, "of"), spikes = member(net, output->entry, "spikes");
    Entry when = member(net, output->entry, "when");
    Group *group = spikes.json ? firing_population(net, spikes) : group_named_in(net, of);
    Scope scope = new_scope(net, group || !when.json ? group : group_named_in(net, when),
                            USE_OUTPUT, output->name);
    output->is_of_spikes = spikes.json;
    output->group = scope.group;
    output->of = of.json ? parse_in(&scope, of) : NULL;
    output->when = when.json ? parse_in(&scope, when) : NULL;
}

int64_t read_every(const Network *net, Entry every) {
    if (!every.json)
        return 1;
    int64_t ticks = read_ticks(net, every);
    double exact = number_of(every) / net->dt;
    if (ticks < 1 || fabs(exact - (double)ticks) > 1e-6)
        refuse(every.place,
               "'every' must be a whole number of ticks, but %g is %.9g ticks of %g; try %.9g",
               number_of(every), exact, net->dt, (double)max64(ticks, 1) * net->dt);
    return ticks;
}

static Window read_window(Network *net, const Output *output, Entry from, Entry to) {
    Window window = {read_ticks(net, from), to.json ? read_ticks(net, to) : MAX_TICKS,
                     read_every(net, member(net, output->entry, "every"))};
    if (window.to < window.from)
        refuse(to.place, "the window ends at %g, before it starts at %g", number_of(to),
               number_of(from));
    if (window.to == window.from)
        warn(net, to.place, "the window holds no tick");
    return window;
}

static Selection read_selection(const Network *net, Entry list, int64_t limit, const char *what) {
    if (!list.json)
        return (Selection){NULL, limit};
    Data data = read_list(net, list);
    Selection selection = {NEW_ARRAY(net->arena, int64_t, data.count), data.count};
    for (int64_t k = 0; k < data.count; k++) {
        if (data.values[k] >= (double)limit)
            refuse(item_at(net, list, k).place, "there is no %s %.0f; there are 0 to %" PRId64,
                   what, data.values[k], limit - 1);
        selection.items[k] = (int64_t)data.values[k];
    }
    return selection;
}

static void read_simulations(const Network *net, Output *output) {
    Selection listed =
        read_selection(net, member(net, output->entry, "simulations"), net->total, "simulation");
    output->listed_simulations = listed.count;
    output->simulations = (Selection){listed.items, listed.items ? 0 : net->held};
    for (int64_t k = 0; listed.items && k < listed.count; k++)
        if (held_position(net, listed.items[k]) >= 0)
            listed.items[output->simulations.count++] = listed.items[k];
}

/* By place: the number of the listed synapse that has this pair, or -1. */
static void find_listed(Network *net, const Output *output, Entry list, int32_t *numbers) {
    const Group *projection = output->group;
    int64_t count = output->pairs.count;
    int64_t(*sorted)[2] = (int64_t(*)[2])NEW_ARRAY(net->arena, int64_t, 2 * count);
    for (int64_t k = 0; k < count; k++) {
        sorted[k][0] = output->pairs.items[k];
        sorted[k][1] = k;
        numbers[k] = -1;
    }
    qsort(sorted, (size_t)count, sizeof *sorted, compare_int64);
    for (int32_t n = 0; n < projection->size; n++) {
        int64_t pair = projection->sources[n] * projection->to->size + projection->targets[n];
        const int64_t *found = bsearch(&pair, sorted, (size_t)count, sizeof *sorted, compare_int64);
        if (found && numbers[found[1]] >= 0)
            refuse(item_at(net, list, found[1]).place,
                   "'%s' has this pair twice, as its synapses %d and %d; drop 'synapses' to keep "
                   "them all",
                   projection->name, numbers[found[1]], n);
        if (found)
            numbers[found[1]] = n;
    }
}

static int64_t read_pair(const Network *net, const Group *projection, Entry pair) {
    const Group *ends[] = {projection->from, projection->to};
    int64_t number = 0;
    for (int k = 0; k < COUNT_OF(ends); k++) {
        Entry neuron = item_at(net, pair, k);
        if (whole_of(neuron) >= ends[k]->size)
            refuse(neuron.place, "'%s' has no neuron %" PRId64 "; it has 0 to %" PRId64,
                   ends[k]->name, whole_of(neuron), ends[k]->size - 1);
        number = number * ends[k]->size + whole_of(neuron);
    }
    return number;
}

static void read_synapses(Network *net, Output *output, Entry list) {
    const Group *projection = output->group;
    if (!projection || !is_projection(projection))
        refuse(list.place, "'synapses' picks from a projection, but the output names %s",
               projection ? "a population; pick from that with 'neurons'" : "none");
    int64_t count = output->neurons.count = length_of(list), targets = projection->to->size;
    output->pairs = (Selection){NEW_ARRAY(net->arena, int64_t, count), count};
    int32_t *numbers = NEW_ARRAY(net->arena, int32_t, count);
    for (int64_t k = 0; k < count; k++) {
        int64_t pair = output->pairs.items[k] = read_pair(net, projection, item_at(net, list, k));
        if (projection->connect == CONNECT_ONE_TO_ONE)
            pair = pair / targets == pair % targets ? pair % targets : -1;
        numbers[k] = (int32_t)pair;
    }
    if (projection->connect == CONNECT_PAIRS)
        find_listed(net, output, list, numbers);
    output->synapses = add_table(net, formatted(net->arena, "%s:synapses", output->name), TYPE_INT,
                                 numbers, count);
}

static void read_elements(Network *net, Output *output) {
    static const char *const reductions[] = {
        [ACROSS_NONE] = "", [ACROSS_MEAN] = "mean", [ACROSS_SUM] = "sum", NULL};
    const Group *group = output->group;
    Entry neurons = member(net, output->entry, "neurons");
    Entry across = member(net, output->entry, "across");
    if (neurons.json && (!group || is_projection(group)))
        refuse(neurons.place, "'neurons' picks from a population, but the output names %s",
               group ? "a projection; pick from that with 'synapses'" : "none");
    if (across.json && !group)
        refuse(across.place, "'across' reduces a group's elements, but the output names no group");
    Entry synapses = member(net, output->entry, "synapses");
    if (synapses.json)
        read_synapses(net, output, synapses);
    else if (group)
        output->neurons = read_selection(net, neurons, group->size, "neuron");
    else
        return;
    output->across = (Across)choice_of(across, reductions);
    if (across.json)
        add_dimension(&output->elements, dimension_name(net, output->name, "across"), 1);
    else if (neurons.json || synapses.json)
        add_dimension(&output->elements,
                      dimension_name(net, output->name, neurons.json ? "neuron" : "synapse"),
                      output->neurons.count);
    else
        output->elements = group->shape;
}

/* A bin is recorded in its last tick. */
static void read_bins(Network *net, Output *output) {
    Window *window = &output->window;
    output->span = window->every;
    if (window->from < window->to && window->to - window->from < output->span)
        warn(net, member(net, output->entry, "every").place,
             "the window is shorter than one bin, so nothing is recorded; shorten 'every'");
    window->from += output->span - 1;
}

static void read_other_train(Network *net, Output *output) {
    Entry against = member(net, output->entry, "against");
    output->tau = number_of(member(net, output->entry, "tau"));
    output->against = firing_population(net, against);
    if (output->against->size != output->group->size)
        refuse(against.place,
               "'%s' has %" PRId64 " neurons and '%s' has %" PRId64
               ", but each is compared with the one of its own number; give them one size",
               output->against->name, output->against->size, output->group->name,
               output->group->size);
}

static void check_condition(const Network *net, const Output *output) {
    const char *place = member(net, output->entry, "when").place;
    if (output->when->group && output->across)
        refuse(place,
               "with 'across' a sample counts for all elements or for none, so the test cannot "
               "name '%s'; remove 'across', and take the mean or the sum in a score",
               output->group->name);
    if (output->when->group && same_text(output->stat, "corr"))
        refuse(place,
               "'corr' needs the same samples of all neurons, so the test cannot name '%s'; test "
               "t, inputs and top-level parameters",
               output->group->name);
}

static void check_final(const Network *net, const Output *output) {
    bool in_test = output->when && output->when->traits & ON_DRAW;
    if (in_test || output->of->traits & ON_DRAW)
        refuse(member(net, output->entry, in_test ? "when" : "of").place,
               "this draws while running, and 'final' is taken between ticks; draw into a state "
               "under 'on_tick', and measure that");
}

/* The schema has checked which keys go with which stat. */
static void read_stat(Network *net, Output *output) {
    output->stat = text_of(member(net, output->entry, "stat"));
    if (same_text(output->stat, "corr") && (!output->group || is_projection(output->group)))
        refuse(output->entry.place, "'corr' compares neurons, so 'of' must name a population");
    output->gap = number_of(member(net, output->entry, "gap"));
    output->level = number_of(member(net, output->entry, "level"));
    if (output->when)
        check_condition(net, output);
    if (same_text(output->stat, "final"))
        check_final(net, output);
    if (same_text(output->stat, "van_rossum"))
        read_other_train(net, output);
    Entry reference = member(net, output->entry, "reference");
    output->reference = whole_of(reference);
    if (reference.json && output->reference >= output->group->size)
        refuse(reference.place, "there is no neuron %" PRId64 "; there are 0 to %" PRId64,
               output->reference, output->group->size - 1);
}

static void read_readout(Network *net, Output *output) {
    Entry target = member(net, output->entry, "target"), test = member(net, output->entry, "test");
    Entry train = member(net, output->entry, "train");
    Input *input = map_get(&net->input_names, text_of(target));
    if (!input)
        refuse(target.place, "unknown input '%s'%s", text_of(target),
               suggestion(net->arena, text_of(target),
                          sorted_keys(net, member(net, net->root, "inputs"))));
    if (input->columns > MAX_TARGET_COLUMNS)
        refuse(target.place, "'%s' has %" PRId64 " columns; the limit for a target is %d",
               text_of(target), input->columns, MAX_TARGET_COLUMNS);
    input->is_read = true;
    output->target = input;
    Data lambdas = read_list(net, member(net, output->entry, "lambda"));
    output->lambdas = lambdas.values;
    output->lambda_count = (int)lambdas.count;
    output->window = read_window(net, output, item_at(net, train, 0), item_at(net, train, 1));
    if (test.json)
        output->test = read_window(net, output, item_at(net, test, 0), item_at(net, test, 1));
}

static void read_output(Network *net, Section section, const char *name, Entry entry) {
    Output *output = NEW(net->arena, Output);
    *output = (Output){.name = name, .entry = entry, .section = section, .stat = "", .span = 1};
    read_subject(net, output);
    read_elements(net, output);
    read_simulations(net, output);
    output->window = read_window(net, output, member(net, entry, "from"), member(net, entry, "to"));
    if (section == SECTION_MEASURE)
        read_stat(net, output);
    else if (section == SECTION_READOUT)
        read_readout(net, output);
    else if (output->is_of_spikes && !is_raster(output))
        read_bins(net, output);
    PUSH(net->arena, net->outputs, output);
}

Shape measure_shape(const Network *net, const Output *measure) {
    Shape shape = measure->elements;
    if (same_text(measure->stat, "corr"))
        add_dimension(&shape, dimension_name(net, measure->name, "other"), measure->neurons.count);
    return shape;
}

void read_outputs(Network *net) {
    static const char *const sections[] = {
        [SECTION_RECORD] = "record", [SECTION_MEASURE] = "measure", [SECTION_READOUT] = "readouts"};
    for (int k = 0; k < COUNT_OF(sections); k++) {
        Entry section = member(net, net->root, sections[k]);
        Strings names = sorted_keys(net, section);
        FOR_EACH (name, names)
            read_output(net, (Section)k, name, member(net, section, name));
    }
}

/* Records and measures of spikes. All their work is done when a neuron fires, in memory, so they
 * cost a quiet tick nothing. Times are kept in ticks, and NaN stands for "not yet". */
#include "core/codegen/lower.h"

#include <math.h>
#include <stdlib.h>

typedef struct Tally {
    Program *p;
    const Output *output;
    Block *block;
    Node *tick, *in_window;
} Tally;

static Selection rising(Program *p, Selection selection) {
    if (selection.items) {
        int64_t *items = NEW_ARRAY(p->arena, int64_t, selection.count + 1);
        selection.items = memcpy(items, selection.items, selection.count * sizeof(int64_t));
        qsort(items, (size_t)selection.count, sizeof(int64_t), compare_int64);
    }
    return selection;
}

/* A sample is a tick's bits, by simulation and then neuron, padded to whole words. */
static void record_spikes(const Tally *t) {
    Program *p = t->p;
    Graph *g = p->g;
    const Output *output = t->output;
    Selection neurons = rising(p, output->neurons), simulations = rising(p, output->simulations);
    Record *record = add_record(p, output, TYPE_INT,
                                divide_up(size_mul(simulations.count, neurons.count), WARP));
    record->needs_zeros = true;
    record->neurons = neurons;
    record->simulations = simulations;
    Node *row = simulation_row(p, output, simulations);
    Node *position = neuron_position(p, output, neurons);
    Node *rows = simulation_count(p, output);
    Node *bits = times(g, apply1(g, OP_CEIL, times(g, rows, (double)neurons.count / WARP)), WARP);
    Node *first = maximum(g, named(g, NAMED_FIRST_TICK), number(g, (double)output->window.from));
    Node *in_sample = add(g, times(g, row, (double)neurons.count), position);
    Node *index = add(g, multiply(g, subtract(g, t->tick, first), bits), in_sample);
    Node *is_wanted = both(g, named(g, NAMED_RECORDING), t->in_window);
    add_assign(p, t->block,
               (Assign){record->samples, integer(g, 1), MODE_SET_BIT, index,
                        both(g, is_wanted, both(g, is_kept(p, row), is_kept(p, position)))});
}

/* A lone lane with a few neurons counts in registers, or it would branch for each in every tick. */
static Variable *memory(const Tally *t, const char *what, double initial) {
    enum { FEW_NEURONS = 4 };
    const Output *output = t->output;
    const Plan *plan = plan_of(t->p, output->group);
    bool has_few = plan->firing == FIRING_FLAGS && plan->slots > 1 && plan->slots <= FEW_NEURONS;
    Variable *variable = add_accumulator(t->p, output, what, initial);
    variable->in_place = !has_few || output->stat != STAT_COUNT || output->across;
    return variable;
}

static void update(const Tally *t, const Variable *to, Mode mode, Node *when, Node *value) {
    add_assign(t->p, t->block, (Assign){to, value, mode, .when = when});
}

static Node *is_known(Graph *g, Node *tick) {
    return equal(g, tick, tick);
}

/* Each of these gives the item that the result reads. */
static Node *sum_when(const Tally *t, const char *what, Node *when, Node *amount) {
    Variable *sum = memory(t, what, 0);
    update(t, sum, MODE_ADD, when, amount);
    return result_item(t->p, sum);
}

static Node *count_when(const Tally *t, const char *what, Node *when) {
    return sum_when(t, what, when, number(t->p->g, 1));
}

static Variable *latest_when(const Tally *t, const char *what, Node *when) {
    Variable *latest = memory(t, what, NAN);
    update(t, latest, MODE_SET, when, t->tick);
    return latest;
}

static Node *earliest_when(const Tally *t, const char *what, Node *when) {
    Graph *g = t->p->g;
    Variable *earliest = memory(t, what, NAN);
    update(t, earliest, MODE_SET, both(g, when, opposite(g, is_known(g, current(t->p, earliest)))),
           t->tick);
    return result_item(t->p, earliest);
}

/* In ticks; NaN for fewer than two. */
static Node *mean_interval(const Tally *t, const Variable *latest, Node *earliest, Node *count) {
    Graph *g = t->p->g;
    return divide(g, subtract(g, result_item(t->p, latest), earliest), plus(g, count, -1));
}

static Node *intervals(const Tally *t) {
    Graph *g = t->p->g;
    Variable *latest = latest_when(t, "last", t->in_window);
    Node *count = count_when(t, "count", t->in_window);
    Node *mean = mean_interval(t, latest, earliest_when(t, "first", t->in_window), count);
    if (t->output->stat == STAT_ISI_MEAN)
        return times(g, mean, t->p->net->dt);
    Node *gap = subtract(g, t->tick, current(t->p, latest));
    Node *squares =
        sum_when(t, "squares", both(g, t->in_window, is_known(g, gap)), multiply(g, gap, gap));
    Node *variance = subtract(g, divide(g, squares, plus(g, count, -1)), multiply(g, mean, mean));
    return divide(g, apply1(g, OP_SQRT, maximum(g, variance, number(g, 0))), mean);
}

/* Whether this spike starts a burst. `previous` is the spike before, in the window or not. */
static Node *starts_burst(const Tally *t, const char *what, Node **previous) {
    Graph *g = t->p->g;
    *previous = current(t->p, latest_when(t, what, NULL));
    double gap = t->output->gap / t->p->net->dt - 1e-6;
    return opposite(g, less(g, subtract(g, t->tick, *previous), number(g, gap)));
}

/* A burst's length and spikes are known when the next one starts. */
static Node *burst_extent(const Tally *t, Node *starts, Node *counts, Node *previous) {
    Graph *g = t->p->g;
    Node *start = current(t->p, latest_when(t, "start", counts));
    Node *ends = both(g, counts, is_known(g, start)), *extent = NULL;
    if (t->output->stat == STAT_BURST_DURATION) {
        extent = subtract(g, previous, start);
    } else {
        Variable *spikes = memory(t, "spikes", 0);
        extent = current(t->p, spikes);
        update(t, spikes, MODE_SET, NULL, plus(g, choose(g, starts, number(g, 0), extent), 1));
    }
    Node *mean = divide(g, sum_when(t, "sum", ends, extent), count_when(t, "ended", ends));
    return t->output->stat == STAT_BURST_DURATION ? times(g, mean, t->p->net->dt) : mean;
}

/* Every neuron follows the reference's bursts for itself, first, so that none has to wait. */
static Node *burst_phase(const Tally *t, Block *stage, Node *counts) {
    Program *p = t->p;
    Graph *g = p->g;
    const Output *output = t->output;
    Tally reference = *t;
    Node *fired = has_spiked(p, output->group, integer(g, output->reference), integer(g, 0));
    Node *previous = NULL, *kept = is_kept(p, neuron_position(p, output, output->neurons));
    reference.block = add_block(p, stage, BLOCK_NEURONS, output->group, both(g, fired, kept));
    Node *leads = both(g, t->in_window, starts_burst(&reference, "reference_spike", &previous));
    Variable *start = latest_when(&reference, "reference_start", leads);
    Node *period = mean_interval(t, start, earliest_when(&reference, "reference_first", leads),
                                 count_when(&reference, "reference_count", leads));
    Node *lag = subtract(g, t->tick, current(p, start)),
         *follows = both(g, counts, is_known(g, lag));
    return divide(g, divide(g, sum_when(t, "lags", follows, lag), count_when(t, "count", follows)),
                  period);
}

static Node *bursts(const Tally *t, Block *stage) {
    Graph *g = t->p->g;
    Node *previous = NULL, *starts = starts_burst(t, "spike", &previous);
    Node *counts = both(g, starts, t->in_window);
    switch (t->output->stat) {
    case STAT_BURST_COUNT: return count_when(t, "count", counts);
    case STAT_BURST_PHASE: return burst_phase(t, stage, counts);
    case STAT_BURST_PERIOD: break;
    default: return burst_extent(t, starts, counts, previous);
    }
    Variable *start = latest_when(t, "start", counts);
    Node *earliest = earliest_when(t, "first", counts);
    return times(g, mean_interval(t, start, earliest, count_when(t, "count", counts)),
                 t->p->net->dt);
}

/* All lanes add to one count; sums of whole numbers are exact in any order. */
static Node *count_across(const Tally *t) {
    Node *total = count_when(t, "count", t->in_window);
    return t->output->across == ACROSS_SUM ? total
                                           : over(t->p->g, total, (double)t->output->neurons.count);
}

static Node *statistic(const Tally *t, Block *stage) {
    Graph *g = t->p->g;
    double dt = t->p->net->dt;
    switch (t->output->stat) {
    case STAT_COUNT:
        return t->output->across ? count_across(t) : count_when(t, "count", t->in_window);
    case STAT_FIRST: return times(g, earliest_when(t, "first", t->in_window), dt);
    case STAT_LAST: return times(g, result_item(t->p, latest_when(t, "last", t->in_window)), dt);
    case STAT_ISI_MEAN:
    case STAT_ISI_CV: return intervals(t);
    default: return bursts(t, stage);
    }
}

static Node *in_window(Graph *g, Window window) {
    Node *tick = named(g, NAMED_TICK), *inside = truth(g, true);
    if (window.from > 0)
        inside = at_most(g, number(g, (double)window.from), tick);
    if (window.to < MAX_TICKS)
        inside = both(g, inside, less(g, tick, number(g, (double)window.to)));
    return inside;
}

void lower_spike_outputs(Program *p, const Group *population, Block *stage, Block *on_spike) {
    Graph *g = p->g;
    FOR_EACH (output, p->net->outputs) {
        if (output->of || output->group != population)
            continue;
        Tally tally = {p, output, on_spike, named(g, NAMED_TICK), in_window(g, output->window)};
        if (output->section == SECTION_RECORD) {
            record_spikes(&tally);
            continue;
        }
        if (output->neurons.items) {
            Node *kept = is_kept(p, neuron_position(p, output, output->neurons));
            tally.block = new_block(p, BLOCK_NEURONS, population, both(g, on_spike->guard, kept));
        }
        add_measure(p, output, output->elements, statistic(&tally, stage));
        if (tally.block != on_spike)
            PUSH(p->arena, stage->inner, tally.block);
    }
}

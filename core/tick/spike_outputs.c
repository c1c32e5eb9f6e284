/* Records and measures of spikes. All their work is done when a neuron fires, so they
 * cost a quiet tick nothing. Times are kept in ticks, and NaN stands for "not yet". */
#include "core/tick/builder.h"

#include <math.h>
#include <stdlib.h>

enum { WORD_BITS = 32 };

/* A statistic adds its accumulators' assignments to `clause`, and gives the result's formula. */
typedef struct Tally {
    Builder *b;
    const Output *output;
    Clause *clause;
    Stage *before; /* for what the clause must find done */
    Node *tick, *in_window;
} Tally;

static Selection rising(Builder *b, Selection selection) {
    if (selection.items) {
        int64_t *items = NEW_ARRAY(b->arena, int64_t, selection.count + 1);
        selection.items = memcpy(items, selection.items, selection.count * sizeof(int64_t));
        qsort(items, (size_t)selection.count, sizeof(int64_t), compare_int64);
    }
    return selection;
}

/* A sample is a tick's bits, by simulation and then neuron, padded to whole words. */
static void record_spikes(const Tally *t) {
    Builder *b = t->b;
    Graph *g = b->g;
    const Output *output = t->output;
    Selection neurons = rising(b, output->neurons), simulations = rising(b, output->simulations);
    Record *record = add_record(b, output, TYPE_INT,
                                divide_up(size_mul(simulations.count, neurons.count), WORD_BITS));
    record->needs_zeros = true;
    record->neurons = neurons;
    record->simulations = simulations;
    Node *row = simulation_row(b, output, simulations);
    Node *position = neuron_position(b, output, neurons);
    Node *rows = simulation_count(b, output);
    Node *bits =
        times(g, apply1(g, OP_CEIL, times(g, rows, (double)neurons.count / WORD_BITS)), WORD_BITS);
    Node *in_sample = add(g, times(g, row, (double)neurons.count), position);
    Node *index = add(g, multiply(g, sample_row(g, &output->window), bits), in_sample);
    Node *is_wanted = both(g, builtin(g, &RECORDING), t->in_window);
    add_assign(
        b, t->clause,
        (Assign){record->samples, integer(g, 1), UPDATE_SET_BIT, index,
                 .when = both(g, is_wanted, both(g, is_kept(b, row), is_kept(b, position)))});
}

static Variable *accumulator(const Tally *t, const char *what, double initial) {
    return add_accumulator(t->b, t->output, what, initial);
}

static void update(const Tally *t, const Variable *to, Update how, Node *when, Node *value) {
    add_assign(t->b, t->clause, (Assign){to, value, how, .when = when});
}

static Node *is_known(Graph *g, Node *tick) {
    return equal(g, tick, tick);
}

/* Each of these gives the item that the result reads. */
static Node *sum_when(const Tally *t, const char *what, Node *when, Node *amount) {
    Variable *sum = accumulator(t, what, 0);
    update(t, sum, UPDATE_ADD, when, amount);
    return result_item(t->b, sum);
}

static Node *count_when(const Tally *t, const char *what, Node *when) {
    Variable *count = accumulator(t, what, 0);
    count->domain = DOMAIN_COUNT;
    update(t, count, UPDATE_ADD, when, number(t->b->g, 1));
    return result_item(t->b, count);
}

static Variable *latest_when(const Tally *t, const char *what, Node *when) {
    Variable *latest = accumulator(t, what, NAN);
    update(t, latest, UPDATE_SET, when, t->tick);
    return latest;
}

static Node *earliest_when(const Tally *t, const char *what, Node *when) {
    Graph *g = t->b->g;
    Variable *earliest = accumulator(t, what, NAN);
    update(t, earliest, UPDATE_SET,
           both(g, when, opposite(g, is_known(g, current(t->b, earliest)))), t->tick);
    return result_item(t->b, earliest);
}

/* The intervals between the spikes that pass a test. */
typedef struct Intervals {
    Node *latest;       /* such spike before this one */
    Node *count, *mean; /* for the result; the mean is in ticks, and NaN without an interval */
} Intervals;

/* The three names are those of its accumulators. */
static Intervals intervals_when(const Tally *t, const char *latest_name, const char *earliest_name,
                                const char *count_name, Node *when) {
    Graph *g = t->b->g;
    Variable *latest = latest_when(t, latest_name, when);
    Node *span = subtract(g, result_item(t->b, latest), earliest_when(t, earliest_name, when));
    Node *count = plus(g, count_when(t, count_name, when), -1);
    return (Intervals){current(t->b, latest), count, divide(g, span, count)};
}

static Node *in_time(const Tally *t, Node *ticks) {
    return times(t->b->g, ticks, t->b->net->dt);
}

/* With `across` all neurons add to one count; sums of whole numbers are exact in any order. */
static Node *count(const Tally *t) {
    Node *total = count_when(t, "count", t->in_window);
    return t->output->across == ACROSS_MEAN ? over(t->b->g, total, (double)t->output->neurons.count)
                                            : total;
}

static Node *rate(const Tally *t) {
    Graph *g = t->b->g;
    return divide(g, count(t), in_time(t, count_samples(g, t->output->window, t->tick)));
}

static Node *first(const Tally *t) {
    return in_time(t, earliest_when(t, "first", t->in_window));
}

static Node *last(const Tally *t) {
    return in_time(t, result_item(t->b, latest_when(t, "last", t->in_window)));
}

static Node *interval_mean(const Tally *t) {
    return in_time(t, intervals_when(t, "last", "first", "count", t->in_window).mean);
}

static Node *interval_variation(const Tally *t) {
    Graph *g = t->b->g;
    Intervals intervals = intervals_when(t, "last", "first", "count", t->in_window);
    Node *gap = subtract(g, t->tick, intervals.latest), *mean = intervals.mean;
    Node *squares =
        sum_when(t, "squares", both(g, t->in_window, is_known(g, gap)), multiply(g, gap, gap));
    Node *variance = subtract(g, divide(g, squares, intervals.count), multiply(g, mean, mean));
    return divide(g, apply1(g, OP_SQRT, maximum(g, variance, number(g, 0))), mean);
}

static Node *mean_when(const Tally *t, Node *when, Node *amount) {
    Node *sum = sum_when(t, "sum", when, amount);
    return divide(t->b->g, sum, count_when(t, "count", when));
}

static Node *adaptation(const Tally *t) {
    Graph *g = t->b->g;
    Node *latest = subtract(g, t->tick, current(t->b, latest_when(t, "last", t->in_window)));
    Variable *interval = accumulator(t, "interval", NAN);
    update(t, interval, UPDATE_SET, t->in_window, latest);
    Node *earlier = current(t->b, interval);
    return mean_when(t, both(g, t->in_window, is_known(g, earlier)),
                     divide(g, subtract(g, latest, earlier), add(g, latest, earlier)));
}

static Node *extreme_between(const Tally *t) {
    Graph *g = t->b->g;
    const Variable *extreme = map_get(&t->b->extremes, t->output);
    Node *previous = current(t->b, latest_when(t, "last", t->in_window));
    update(t, extreme, UPDATE_SET, NULL, extreme->value);
    return mean_when(t, both(g, t->in_window, is_known(g, previous)), current(t->b, extreme));
}

/* With spikes of the other train counted negative, the square is the sum over all pairs. A trace
 * holds the earlier spikes' decayed sum. Two spikes in one tick cancel. */
static Node *van_rossum(const Tally *t) {
    Builder *b = t->b;
    Graph *g = b->g;
    const Output *output = t->output;
    Node *own = has_fired(b, output->group);
    Node *other =
        load_item(b->net, b->tick->fired[output->against->id], element_index(g, output->group));
    Node *is_alone = choose(g, own, opposite(g, other), other);
    Node *kept = is_kept(b, neuron_position(b, output, output->neurons));
    Tally alone = *t;
    alone.clause =
        add_clause(b, t->before, output->group, both(g, both(g, is_alone, kept), t->in_window));
    Variable *latest = accumulator(t, "last", 0), *trace = accumulator(t, "trace", 0);
    Node *age = in_time(t, subtract(g, t->tick, current(b, latest)));
    Node *decayed = multiply(g, current(b, trace), apply1(g, OP_EXP, over(g, age, -output->tau)));
    Node *sign = choose(g, own, number(g, 1), number(g, -1));
    update(&alone, latest, UPDATE_SET, NULL, t->tick);
    update(&alone, trace, UPDATE_SET, NULL, add(g, decayed, sign));
    Node *square =
        sum_when(&alone, "square", NULL, plus(g, times(g, multiply(g, sign, decayed), 2), 1));
    return apply1(g, OP_SQRT, maximum(g, square, number(g, 0)));
}

/* What a spike means for bursts. */
typedef struct Burst {
    Node *previous; /* the spike before, in the window or not */
    Node *starts;   /* a burst */
    Node *counts;   /* it starts one in the window */
} Burst;

static Burst follow_bursts(const Tally *t, const char *what) {
    Graph *g = t->b->g;
    Node *previous = current(t->b, latest_when(t, what, NULL));
    double gap = t->output->gap / t->b->net->dt - 1e-6;
    Node *starts = opposite(g, less(g, subtract(g, t->tick, previous), number(g, gap)));
    return (Burst){previous, starts, both(g, starts, t->in_window)};
}

static Node *burst_count(const Tally *t) {
    return count_when(t, "count", follow_bursts(t, "spike").counts);
}

static Node *burst_period(const Tally *t) {
    Node *counts = follow_bursts(t, "spike").counts;
    return in_time(t, intervals_when(t, "start", "first", "count", counts).mean);
}

/* A burst's length and its spikes are known when the next one starts. */
static Node *mean_of_ended(const Tally *t, Burst burst, Node *start, Node *extent) {
    Node *ends = both(t->b->g, burst.counts, is_known(t->b->g, start));
    Node *sum = sum_when(t, "sum", ends, extent);
    return divide(t->b->g, sum, count_when(t, "ended", ends));
}

static Node *burst_duration(const Tally *t) {
    Burst burst = follow_bursts(t, "spike");
    Node *start = current(t->b, latest_when(t, "start", burst.counts));
    return in_time(t, mean_of_ended(t, burst, start, subtract(t->b->g, burst.previous, start)));
}

static Node *burst_spikes(const Tally *t) {
    Graph *g = t->b->g;
    Burst burst = follow_bursts(t, "spike");
    Node *start = current(t->b, latest_when(t, "start", burst.counts));
    Variable *spikes = accumulator(t, "spikes", 0);
    Node *so_far = current(t->b, spikes);
    update(t, spikes, UPDATE_SET, NULL, plus(g, choose(g, burst.starts, number(g, 0), so_far), 1));
    return mean_of_ended(t, burst, start, so_far);
}

/* Each neuron keeps its own account of the reference's bursts, so none reads another's. */
static Node *burst_phase(const Tally *t) {
    Builder *b = t->b;
    Graph *g = b->g;
    const Output *output = t->output;
    Node *fired =
        load_item(b->net, b->tick->fired[output->group->id], integer(g, output->reference));
    Node *kept = is_kept(b, neuron_position(b, output, output->neurons));
    Tally reference = *t;
    reference.clause = add_clause(b, t->before, output->group, both(g, fired, kept));
    Node *leads = follow_bursts(&reference, "reference_spike").counts;
    Intervals periods =
        intervals_when(&reference, "reference_start", "reference_first", "reference_count", leads);
    Node *lag = subtract(g, t->tick, periods.latest);
    Node *follows = both(g, follow_bursts(t, "spike").counts, is_known(g, lag));
    Node *lags = sum_when(t, "lags", follows, lag);
    return divide(g, divide(g, lags, count_when(t, "count", follows)), periods.mean);
}

static const struct {
    const char *name;
    Node *(*build)(const Tally *t);
} statistics[] = {
    {"count", count},
    {"rate", rate},
    {"first", first},
    {"last", last},
    {"isi_mean", interval_mean},
    {"isi_cv", interval_variation},
    {"adaptation", adaptation},
    {"peak", extreme_between},
    {"trough", extreme_between},
    {"van_rossum", van_rossum},
    {"burst_count", burst_count},
    {"burst_period", burst_period},
    {"burst_duration", burst_duration},
    {"burst_spikes", burst_spikes},
    {"burst_phase", burst_phase},
};

static Node *statistic(const Tally *t) {
    for (int k = 0; k < COUNT_OF(statistics); k++)
        if (same_text(statistics[k].name, t->output->stat))
            return statistics[k].build(t);
    fail(NB_COMPILER, "the schema's statistic '%s' is not in the table", t->output->stat);
}

void note_spikes(Builder *b, Stage *before, Stage *stage, Clause *on_spike) {
    Graph *g = b->g;
    FOR_EACH (output, b->net->outputs) {
        if (!output->is_of_spikes || output->group != on_spike->group ||
            same_text(output->stat, "half_width"))
            continue;
        if (output->section == SECTION_RECORD && !is_raster(output)) {
            record_bins(b, output, on_spike);
            continue;
        }
        Tally tally = {b, output, on_spike, before, builtin(g, &TICK), is_due(g, &output->window)};
        if (output->section == SECTION_RECORD) {
            record_spikes(&tally);
            continue;
        }
        if (output->neurons.items) {
            Node *kept = is_kept(b, neuron_position(b, output, output->neurons));
            tally.clause = add_clause(b, stage, output->group, both(g, on_spike->guard, kept));
            tally.clause->neurons = &output->neurons;
        }
        define_measure(b, output, statistic(&tally));
        if (b->net->gradient &&
            (same_text(output->stat, "count") || same_text(output->stat, "rate")))
            note_measured(b, output, NULL, NULL);
    }
}

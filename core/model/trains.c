/* Given spikes: checks their rows, and sorts them by train, neuron and tick. */
#include "core/expr/rewrite.h"
#include "core/model/entry.h"
#include "core/model/parts.h"
#include "core/model/scope.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_SPIKES = 1 << 30 };
static const int64_t MAX_TRAINS = (int64_t)1 << 32;

typedef struct Spike {
    int64_t key, tick, row;
} Spike;

typedef struct Rows {
    Network *net;
    const Group *population;
    Entry entry;
    const double *values;
    int64_t count, columns, period;
} Rows;

static Rows read_times(Network *net, const Group *population) {
    Entry times = population->body.times, file = member(net, times, "file");
    Data data = file.json ? read_file(net, times, (DataOptions){0}) : read_list(net, times);
    if (data.count && (data.ndim != 2 || data.shape[1] < 2 || data.shape[1] > 3))
        refuse(file.place,
               "%s has the shape %s, but needs a row for each spike, with the columns time and "
               "neuron, or time, neuron and train; 'columns' and 'transpose' rearrange a file",
               text_of(file), shape_text(net->arena, data.ndim, data.shape));
    Rows rows = {net, population, times, data.values, .columns = data.count ? data.shape[1] : 2};
    rows.count = data.count / rows.columns;
    if (rows.count > MAX_SPIKES)
        refuse(times.place, "there are %" PRId64 " spikes here; the limit is 2^30 (%d)", rows.count,
               MAX_SPIKES);
    return rows;
}

static int64_t read_period(const Network *net, Entry period) {
    if (period.json && read_ticks(net, period) < 1)
        refuse(period.place, "%g is less than a tick; give at least %g", number_of(period),
               net->dt);
    return read_ticks(net, period);
}

static const char *row_place(const Rows *rows, int64_t row) {
    return place_of_row(rows->net, rows->entry, row);
}

static int64_t tick_of(const Rows *rows, int64_t row) {
    double time = rows->values[row * rows->columns], tick = ticks_in(time, rows->net->dt);
    if (time < 0 || tick > (double)MAX_TICKS)
        refuse(row_place(rows, row),
               "the time %.15g is outside 0 to 2^58 ticks; times count from "
               "the reset, in the unit of dt",
               time);
    if (rows->period && tick >= (double)rows->period)
        refuse(row_place(rows, row),
               "the time %.15g is tick %.0f, but 'period' has only the ticks 0 to %" PRId64
               "; lengthen it, or drop this spike",
               time, tick, rows->period - 1);
    return (int64_t)tick;
}

static Spike read_spike_row(const Rows *rows, int64_t row) {
    const double *values = rows->values + row * rows->columns;
    double neuron = values[1], train = rows->columns > 2 ? values[2] : 0;
    int64_t size = rows->population->size;
    if (!is_index(neuron, size))
        refuse(row_place(rows, row),
               "'%s' has no neuron %.15g; it has 0 to %" PRId64 ". A row is the time first, and "
               "then the neuron",
               rows->population->name, neuron, size - 1);
    if (!is_index(train, MAX_TRAINS))
        refuse(row_place(rows, row),
               "%.15g is no train; number them with whole numbers from 0 and below 2^32", train);
    return (Spike){(int64_t)train * size + (int64_t)neuron, tick_of(rows, row), row};
}

static int compare_spikes(const void *a, const void *b) {
    const Spike *x = a, *y = b;
    return x->key != y->key     ? compare_int64(&x->key, &y->key)
           : x->tick != y->tick ? compare_int64(&x->tick, &y->tick)
                                : compare_int64(&x->row, &y->row);
}

static _Noreturn void refuse_repeat(const Rows *rows, Spike first, Spike second) {
    refuse(row_place(rows, second.row),
           "neuron %" PRId64 " fires twice in tick %" PRId64 ", at %.15g and at %.15g (entry "
           "%" PRId64 "); drop one of them, or shorten dt",
           first.key % rows->population->size, first.tick, rows->values[second.row * rows->columns],
           rows->values[first.row * rows->columns], first.row);
}

static int64_t closest_spikes(const Rows *rows, const Spike *sorted) {
    int64_t closest = MAX_TICKS;
    for (int64_t k = 0, first = 0; k < rows->count; k++) {
        if (sorted[k].key != sorted[first].key)
            first = k;
        else if (k > first && sorted[k].tick == sorted[k - 1].tick)
            refuse_repeat(rows, sorted[k - 1], sorted[k]);
        else if (k > first)
            closest = min64(closest, sorted[k].tick - sorted[k - 1].tick);
        if (rows->period)
            closest = min64(closest, sorted[first].tick + rows->period - sorted[k].tick);
    }
    return closest;
}

static Variable *add_column(Network *net, const Group *population, const char *what,
                            const double *values, int64_t count) {
    return add_table(net, formatted(net->arena, "%s:given_%s", population->name, what), TYPE_DOUBLE,
                     values, count);
}

static void sort_spikes(const Rows *rows, Trains *trains) {
    Network *net = rows->net;
    int64_t count = rows->count;
    Spike *spikes = NEW_ARRAY(net->arena, Spike, count + 1);
    for (int64_t row = 0; row < count; row++)
        spikes[row] = read_spike_row(rows, row);
    qsort(spikes, (size_t)count, sizeof *spikes, compare_spikes);
    double *keys = NEW_ARRAY(net->arena, double, count + 1);
    double *ticks = NEW_ARRAY(net->arena, double, count + 1);
    for (int64_t k = 0; k < count; k++) {
        keys[k] = (double)spikes[k].key;
        ticks[k] = (double)spikes[k].tick;
    }
    trains->closest = closest_spikes(rows, spikes);
    keys[count] = -1;
    trains->keys = add_column(net, rows->population, "keys", keys, count + 1);
    trains->ticks = add_column(net, rows->population, "ticks", ticks, count + 1);
}

static Node *read_train(Network *net, const Rows *rows) {
    Entry train = rows->population->body.train;
    if (rows->count && train.json && rows->columns == 2)
        warn(net, train.place,
             "the rows of 'times' have no third column, so they are all train 0, and any other "
             "train is silent; give each row its train");
    if (!train.json && rows->columns == 3)
        warn(net, rows->entry.place,
             "the third column numbers trains, but only train 0 is played; pick with 'train', as "
             "in \"index(AXIS)\"");
    if (!json_is_string(train.json))
        return number(net->g, number_of(train));
    Scope scope = new_scope(net, NULL, USE_PROPERTY, "spike:train");
    return rounded(net->g, widened(net->g, parse_in(&scope, train)));
}

Node *read_given_spikes(Network *net, Group *population) {
    Rows rows = read_times(net, population);
    rows.period = read_period(net, population->body.period);
    Trains *trains = population->trains = NEW(net->arena, Trains);
    *trains = (Trains){.chosen = read_train(net, &rows), .period = rows.period};
    sort_spikes(&rows, trains);
    return intern(net->g,
                  (Node){OP_GIVEN, TYPE_BOOL, population, .own_traits = ON_STATE | ON_SIMULATION});
}

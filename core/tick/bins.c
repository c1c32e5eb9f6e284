/* Records of the spikes in bins. Each neuron counts its own, and a bin's last tick hands them on.
 */
#include "core/tick/builder.h"

static Variable *count_spikes(Builder *b, const Output *output, Clause *on_spike) {
    Variable *count = add_carried(b, output->name, "count", TYPE_DOUBLE, output->group, 0);
    count->steers = true;
    Window *ticks = NEW(b->arena, Window);
    *ticks = (Window){output->window.from - (output->span - 1), output->window.to, 1};
    add_assign(b, on_spike,
               (Assign){count, number(b->g, 1), UPDATE_ADD, .when = is_due(b->g, ticks)});
    return count;
}

/* A bin is emptied whether or not the step has a frame. */
void record_bins(Builder *b, const Output *output, Clause *on_spike) {
    Variable *count = count_spikes(b, output, on_spike);
    record_samples(b, output, add_sampling(b, output->window, true), current(b, count));
    Stage *stage = add_sampling(b, output->window, false)->stage;
    stage->title = "Empty the bins";
    assign(b, add_clause(b, stage, output->group, NULL), count, number(b->g, 0));
}

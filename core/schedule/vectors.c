/* The CPU's layout. Mostly a value is a vector across simulations. But those do not fire together,
 * and a small batch leaves the vector part empty. Then a thread takes one simulation at a time, and
 * the C compiler makes vectors of its neurons. Nothing is unrolled: a lane's variables are arrays.
 */
#include "core/base/convert.h"
#include "core/schedule/scheduler.h"

#include <math.h>

enum {
    MOST_TILE_ITEMS = 1 << 18, /* vectors of a projection that are copied for a launch */
    FEW_TILE_ITEMS = 1 << 10,
    LANE_BY_LANE = 6, /* times as long takes an operation on items in memory, for one simulation */
};

static double event_operations(const Program *p, const Group *projection, Load load) {
    const Plan *plan = plan_of(p, projection);
    double each = (plan->on_pre ? load.on_pre + 3 * ages_visited(plan) : 0) +
                  (plan->on_post ? load.on_post + 3 : 0);
    return FIRING_SHARE * (double)projection->synapses * each;
}

/* The instructions for one tick of one simulation, if `width` of them run side by side. */
static double tick_work(const Program *p, const Loads *loads, int width, int vector) {
    double filled = fmin(width, (double)p->net->total);
    double work = 20 / filled + loads->product_operations / (width > 1 ? filled : vector / 4.0);
    FOR_EACH (population, p->net->populations) {
        Load load = loads->groups[population->id];
        double size = (double)population->size;
        double at_once = width > 1 ? filled : load.is_irregular ? 1 : fmin(size, vector) / 1.5;
        work += size * (load.operations + 3) / fmax(at_once, 1) + (width > 1 ? 0 : 20);
        work += cable_work(population, 1) / filled;
    }
    FOR_EACH (projection, p->net->projections) {
        Load load = loads->groups[projection->id];
        double each = load.operations > 0 ? load.operations + 2 : 0;
        double in_memory = width > 1 && projection->states.count ? LANE_BY_LANE : 1;
        work += (double)projection->synapses * each / filled +
                event_operations(p, projection, load) * (width > 1 ? 2 * in_memory : 1);
    }
    return work;
}

/* Simulations in a vector go through one list of synapses. */
static bool can_use_vectors(const Program *p) {
    FOR_EACH (projection, p->net->projections)
        if (plan_of(p, projection)->storage.format == FORMAT_LIST && is_wired_apart(projection))
            return false;
    return true;
}

static void choose_copies(Program *p, const Loads *loads) {
    double room = MOST_TILE_ITEMS;
    FOR_EACH (projection, p->net->projections) {
        Plan *plan = plan_of(p, projection);
        const Load *load = &loads->groups[projection->id];
        double items = (double)lane_items(p, projection) * (load->values + 1);
        plan->in_lanes = items <= (load->operations > 0 ? room : FEW_TILE_ITEMS);
        room -= plan->in_lanes ? items : 0;
    }
}

void lay_out_vectors(Scheduler *s, const Loads *loads) {
    Program *p = s->p;
    int vector = p->target.vector_bytes / (int)dtype_size(dtype_of(s->g->real));
    bool gains = tick_work(p, loads, vector, vector) < 2 * tick_work(p, loads, 1, vector);
    p->layout.width = can_use_vectors(p) && (gains || s->net->uses_ranlux) ? vector : 1;
    p->layout.work =
        tick_work(p, loads, p->layout.width, vector) * fmin(p->layout.width, (double)s->net->total);
    FOR_EACH (population, s->net->populations)
        plan_of(p, population)->slots = (int)population->size;
    choose_copies(p, loads);
}

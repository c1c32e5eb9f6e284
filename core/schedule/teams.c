/* A GPU's layout: estimates a lane's instructions for each size of team, and takes the cheapest. */
#include "core/base/convert.h"
#include "core/model/formulas.h"
#include "core/schedule/scheduler.h"

#include <math.h>

enum {
    /* Threads and blocks that keep a large GPU busy. A smaller batch gains from larger teams. */
    THREADS_TO_FILL = 64 << 10,
    BLOCKS_TO_FILL = 100,
    MOST_REGISTERS = 216,
    FREE_REGISTERS = 64, /* beyond these, fewer warps are resident */
    MOST_UNROLLED_OPERATIONS = 4000,
    MOST_POLLING_SYNAPSES = 32, /* that each look for their own spike in every tick */
    MOST_DRAWS_IN_REGISTERS = 40,
    LARGEST_TILE = 32,
    TENSOR_COLUMNS = 8,        /* a smaller tile takes the tensor cores as long */
    MOST_TILE_THREADS = 512,   /* which leaves a product enough registers */
    ENOUGH_TILE_THREADS = 256, /* to keep the tensor cores busy */
    TILE_SPARE_BYTES = 512,    /* of a team's shared memory, beside the products' buffers */
};

typedef struct Estimate {
    double work, registers, code; /* of one lane */
    double budget;                /* of registers */
    int next_warp;                /* to be given spikes to deliver */
    bool is_unfit, is_spread;
} Estimate;

static void place_populations(Program *p, const Load *loads, int team, Estimate *e) {
    double values = 0, scratch = 0;
    FOR_EACH (population, p->net->populations) {
        const Load *load = &loads[population->id];
        int slots = plan_of(p, population)->slots = (int)divide_up(population->size, team);
        e->work += slots * (load->operations + 3) + cable_work(population, team);
        e->code += (slots - 1) * (load->operations + 3);
        values += slots * (load->values + (population->cable ? 1 + 2 * (team == 1) : 0));
        double tested =
            has_bit_for_each_slot(p->net, team, slots) ? slots * load->tested_values : 0;
        double drawn = slots * load->drawn_values - tested;
        bool indexes = drawn > MOST_DRAWS_IN_REGISTERS && (team > WARP || p->layout.has_tiles);
        plan_of(p, population)->indexes_draws = indexes;
        values -= tested + (indexes ? drawn : 0);
        e->work += indexes ? drawn / 4 : 0;
        scratch = fmax(scratch, fmin(load->operations / 6, 32));
    }
    e->registers += scratch;
    bool fit = e->registers + values <= e->budget && e->code <= MOST_UNROLLED_OPERATIONS;
    FOR_EACH (population, p->net->populations)
        plan_of(p, population)->is_unrolled = fit || plan_of(p, population)->slots == 1;
    e->registers = fmin(e->registers + values, e->budget);
    e->work += fit ? 0 : 6 * values;
    e->is_unfit = !fit;
}

static double spikes_of(const Group *population) {
    return FIRING_SHARE * (double)population->size;
}

/* Every warp sees every spike, and waits while one of its lanes runs an event. */
static double own_event_work(const Program *p, const Group *projection, Load load, int team) {
    const Plan *plan = plan_of(p, projection);
    double warps = fmax(team / (double)WARP, 1), slots = plan_of(p, projection->to)->slots;
    double on_post = FIRING_SHARE * (double)projection->synapses * (load.on_post + 6) / warps;
    if (!plan->on_pre)
        return plan->on_post ? on_post : 0;
    double words = (double)spike_words(projection->from);
    /* Teams that share a warp wait for each other's spikes. */
    double spikes = spikes_of(projection->from) * fmax(WARP / (double)team, 1);
    double scan = team < WARP ? 4 * words : 10 * ceil(words / WARP);
    double visit = 20 + (plan->storage.format == FORMAT_LIST ? 8 : 4) * slots;
    return 3 * plan_of(p, projection->from)->slots + ages_visited(plan) * (scan + spikes * visit) +
           (plan->on_post ? on_post : 0);
}

/* Where each lane has its own neurons' synapses, in memory. */
static double own_work(const Program *p, const Group *projection, Load load, int team) {
    const Plan *plan = plan_of(p, projection);
    double in_degree = plan->storage.format == FORMAT_LIST && has_absent_elements(projection)
                           ? 1.5 * (double)projection->synapses / (double)projection->to->size + 2
                           : projection->in_degree;
    double synapses =
        team == 1 ? (double)projection->capacity : plan_of(p, projection->to)->slots * in_degree;
    /* Lanes that own neighbouring targets read neighbouring items; small teams and lists do not. */
    double access = plan->storage.format == FORMAT_LIST ? 20 : 4 + 16.0 / team;
    double each =
        load.operations + 4 + access * (load.values + (plan->storage.format == FORMAT_LIST));
    return (load.operations > 0 ? synapses * each : 0) + own_event_work(p, projection, load, team);
}

/* The time of the warps that take part, shared out over the whole team. */
static double walk_work(const Group *projection, const Group *end, Partition split, double event,
                        int team) {
    double length = (double)projection->synapses / (double)end->size / split.parts;
    double spikes = spikes_of(end) / split.crews;
    double rounds = spikes * split.lanes / WARP + fmin(spikes, 0.5);
    double warp = 8 * ceil((double)spike_words(end) / WARP) + 10 +
                  rounds * (15 + ceil(length / split.lanes) * event);
    return warp * split.parts * split.crews * WARP / team;
}

static double spread_work(const Program *p, const Group *projection, Load load, int team) {
    const Plan *plan = plan_of(p, projection);
    double work = 0, slots = plan_of(p, projection->to)->slots;
    if (load.operations > 0) {
        double places =
            (double)(plan->storage.format == FORMAT_LIST ? projection->synapses : projection->size);
        double sums =
            ceil((double)projection->to->size * plan->sums.parts * plan->sums.lanes / team);
        work += ceil(places / team) * (load.operations + 10 + 4 * load.values) +
                sums * (14 + 2 * log2(plan->sums.lanes)) + 4 * slots + 30;
    }
    if (plan->on_pre)
        work += ages_visited(plan) * walk_work(projection, projection->from, plan->rows,
                                               load.on_pre + (plan->counts_spikes ? 5 : 14), team) +
                3 * plan_of(p, projection->from)->slots + 20 +
                4 * slots * fmin(spikes_of(projection->from), 1);
    if (plan->on_post)
        work += walk_work(projection, projection->to, plan->columns, load.on_post + 14, team) + 10;
    return work;
}

/* Whole warps walk a spike's synapses. Lists that are made from a rule serve nothing else, and
 * a target's lane cannot add to a source. */
static bool needs_warps(const Program *p, const Group *projection) {
    const Plan *plan = plan_of(p, projection);
    return changes_sources(plan) ||
           (plan->on_pre && plan->storage.format == FORMAT_LIST && has_absent_elements(projection));
}

static void place_in_memory(Program *p, const Group *projection, Load load, int team, Estimate *e) {
    Plan *plan = plan_of(p, projection);
    int next_warp = e->next_warp;
    double own = own_work(p, projection, load, team), spread = INFINITY;
    if (team >= (plan->on_pre || plan->on_post ? WARP : 2) && !projection->takes_turns &&
        !projection->keeps_owners && plan->storage.format != FORMAT_DIAGONAL &&
        (own > 0 || needs_warps(p, projection))) {
        split_synapses(p, projection, team, &next_warp);
        spread = spread_work(p, projection, load, team);
    }
    /* On a matrix, a lane for each target does as well if there are enough of them. */
    bool may_gain = plan->storage.format == FORMAT_LIST || 2 * projection->to->size <= team;
    plan->is_spread = needs_warps(p, projection) || (may_gain && spread < own);
    e->work += plan->is_spread ? spread : own;
    e->is_spread |= plan->is_spread;
    e->next_warp = plan->is_spread ? next_warp : e->next_warp;
}

static void place_projection(Program *p, const Group *projection, Load load, int team,
                             Estimate *e) {
    Plan *plan = plan_of(p, projection);
    const Plan *target = plan_of(p, projection->to);
    plan->storage.format = format_of(p->net, projection, team > WARP);
    bool is_list = plan->storage.format == FORMAT_LIST;
    double places = (double)target->slots * projection->in_degree;
    double synapses = team == 1 ? (double)projection->size : places;
    bool may_poll = plan->storage.format == FORMAT_DIAGONAL ||
                    (team == 1 && places <= MOST_POLLING_SYNAPSES && !projection->takes_turns);
    plan->is_unrolled = target->is_unrolled && (plan->on_pre ? may_poll : load.operations > 0) &&
                        !(is_list && has_absent_elements(projection)) && !changes_sources(plan) &&
                        e->registers + synapses * load.values <= e->budget &&
                        e->code + places * (load.operations + 2) <= MOST_UNROLLED_OPERATIONS;
    plan->in_lanes = plan->is_unrolled;
    plan->is_spread = false;
    if (plan->is_unrolled) {
        e->registers += synapses * load.values;
        e->code += places * (load.operations + 2);
        e->work += synapses * (load.operations + (plan->on_pre ? 3 : 0));
    } else {
        place_in_memory(p, projection, load, team, e);
    }
    if (load.operations > 0 && team > 1 && !plan->is_spread) /* reading what the sources publish */
        e->work += 6 + (!is_list ? projection->in_degree : plan->is_unrolled ? 3 * places : 0);
}

static Estimate try_team(Program *p, const Loads *loads, int team, int threads) {
    Estimate e = {.work = team > WARP ? 30 : 12,
                  .registers = 24,
                  .budget = fmin(MOST_REGISTERS, REGISTERS_IN_A_PROCESSOR / (double)threads)};
    place_populations(p, loads->groups, team, &e);
    FOR_EACH (projection, p->net->projections)
        place_projection(p, projection, loads->groups[projection->id], team, &e);
    p->layout.team = team;
    p->layout.work = e.work * team + loads->product_operations / 8;
    p->layout.registers = (int)e.registers;
    p->layout.waits_for_memory = e.is_spread;
    return e;
}

/* A team is a power of two up to a warp, and whole warps beyond. */
static int next_team(int team) {
    return team + (int)min64(team, WARP);
}

static int smallest_team(const Program *p) {
    int least = p->net->team, team = 1;
    FOR_EACH (projection, p->net->projections)
        least = needs_warps(p, projection) ? (int)max64(least, WARP) : least;
    while (team < least && team < p->target.max_team)
        team = next_team(team);
    return team;
}

static int best_team(Program *p, const Loads *loads) {
    int best = smallest_team(p);
    double least = INFINITY;
    for (int team = best; !p->net->team && team <= p->target.max_team; team = next_team(team)) {
        Estimate e = try_team(p, loads, team, team);
        /* Spread synapses wait for memory, which only more warps can hide. */
        double crowding = 1 + fmax(e.registers - FREE_REGISTERS, 0) / (e.is_spread ? 100 : 500);
        double fill = e.is_spread ? 2 * THREADS_TO_FILL : THREADS_TO_FILL;
        double time = e.work * crowding * fmax((double)p->net->total * team, fill);
        if (time < least) {
            least = time;
            best = team;
        }
    }
    return best;
}

/* The more simulations a block has, the less often a weight is read. */
static int largest_tile(const Scheduler *s, const Loads *loads) {
    const Network *net = s->net;
    int64_t bytes = loads->product_items * dtype_size(dtype_of(net->g->real)) + TILE_SPARE_BYTES;
    int64_t alike = net->total / places_on(&s->tick->matrix_axes);
    int tile = LARGEST_TILE;
    while (tile > 1 && (tile * bytes > s->p->target.shared_bytes || tile >= 2 * alike ||
                        (tile > TENSOR_COLUMNS && net->total < (int64_t)tile * BLOCKS_TO_FILL) ||
                        (tile > 2 * TENSOR_COLUMNS && loads->product_panels <= 4)))
        tile /= 2;
    return tile;
}

/* A warp for each panel and 32 columns, and more if the neurons' registers call for them. */
static void lay_out_tiles(Scheduler *s, const Loads *loads) {
    Program *p = s->p;
    p->layout.has_tiles = true;
    int tile = largest_tile(s, loads), team = (int)max64(smallest_team(p), 2 * WARP / tile);
    int64_t lanes = loads->product_panels * max64(tile, TENSOR_COLUMNS);
    p->layout.is_roomy = p->net->total <= (int64_t)tile * BLOCKS_TO_FILL;
    lanes = p->layout.is_roomy ? ENOUGH_TILE_THREADS : lanes;
    while (!p->net->team && 2 * team * tile <= MOST_TILE_THREADS &&
           (team * tile < min64(lanes, ENOUGH_TILE_THREADS) ||
            try_team(p, loads, team, team * tile).is_unfit))
        team *= 2;
    while (tile > 1 && team * tile > MOST_TILE_THREADS)
        tile /= 2;
    p->layout.threads = team * tile;
    try_team(p, loads, team, team * tile);
}

void lay_out_teams(Scheduler *s, const Loads *loads) {
    Program *p = s->p;
    p->layout.value_threads = 4 * WARP;
    if (loads->product_items) {
        lay_out_tiles(s, loads);
        return;
    }
    int team = best_team(p, loads);
    try_team(p, loads, team, team);
    /* Small blocks spread a small batch over all multiprocessors, and even out the last wave. */
    p->layout.threads = (int)max64(team, p->net->total * team < THREADS_TO_FILL ? WARP : 2 * WARP);
}

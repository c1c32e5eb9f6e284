#include "core/compiler.h"

#include "core/model/doubts.h"
#include "core/passes/passes.h"
#include "core/print/print.h"

static void dump_tick(void *context, const char *pass, const Tick *tick) {
    Compiled *compiled = context;
    Arena *arena = tick->net->arena;
    Dump *dump = NEW(arena, Dump);
    *dump =
        (Dump){formatted(arena, "tick-%d-%s.txt", compiled->dumps.count, pass), print_tick(tick)};
    PUSH(arena, compiled->dumps, dump);
}

static unsigned pass_options(const Network *net, const Target *target) {
    return (net->optimize ? OPTIMIZE : 0) |
           (target->vector_bytes ? 0 : SPARE_SPECIAL_FUNCTIONS | CHEAP_PRODUCTS);
}

static void summarize(Compiled *compiled, const Program *p) {
    const Layout *layout = &p->layout;
    compiled->program = p;
    compiled->jobs = p->jobs;
    compiled->sinks = *p->sinks;
    compiled->team = layout->team;
    compiled->threads = layout->threads;
    compiled->blocks = layout->blocks;
    compiled->block_simulations = layout->width * layout->threads / layout->team;
    compiled->order = p->order;
    compiled->matrix_rows = p->matrix_rows;
    compiled->value_threads = layout->value_threads;
    compiled->work = layout->work;
    compiled->spike_rings = NEW_ARRAY(p->net->arena, const Variable *, p->net->populations.count);
    FOR_EACH (population, p->net->populations)
        compiled->spike_rings[population->id] = plan_of(p, population)->spike_ring;
}

static void finish_compiling(Compiled *compiled, Tick *tick, const Target *target,
                             bool keeps_dumps) {
    compiled->net = tick->net;
    if (keeps_dumps)
        dump_tick(compiled, "built", tick);
    run_passes(tick, pass_options(tick->net, target), keeps_dumps ? dump_tick : NULL, compiled);
    summarize(compiled, schedule_tick(tick, target));
}

/* A vector, or a warp of small teams, then writes neighbouring items. */
static void interleave_tape(const Tape *tape, const Program *p) {
    enum { SECTOR_ITEMS = 8 };
    int team = p->layout.team;
    int together = is_on_cpu(p) ? p->layout.width : team < SECTOR_ITEMS ? WARP / team : 1;
    FOR_EACH (column, tape->columns)
        column->interleave = together > 1 && together <= p->net->held && !p->order ? together : 0;
}

Compiled *compile_network(Network *net, const Target *target, bool keeps_dumps) {
    Compiled *compiled = NEW(net->arena, Compiled);
    make_arithmetic_safe(net);
    warn_of_doubts(net);
    Tick *tick = build_tick(net);
    compiled->tape = net->gradient ? NEW(net->arena, Tape) : NULL;
    const Differentiation *drafted =
        net->gradient ? differentiate(tick, compiled->tape, !target->vector_bytes) : NULL;
    finish_compiling(compiled, tick, target, keeps_dumps);
    if (drafted) {
        interleave_tape(compiled->tape, compiled->program);
        compiled->back = NEW(net->arena, Compiled);
        finish_compiling(compiled->back, way_back(drafted), target, keeps_dumps);
    }
    return compiled;
}

KernelSource step_source(const Compiled *compiled) {
    return print_step_kernel(compiled->program);
}

KernelSource value_source(const Compiled *compiled) {
    return print_value_kernel(compiled->program);
}

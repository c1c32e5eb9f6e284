#include "core/passes/passes.h"

void run_passes(Tick *tick, unsigned options, Observer *observer, void *context) {
    static const struct {
        const char *name;
        void (*run)(Tick *tick);
        unsigned needs;
    } passes[] = {
        {"reuse_slopes", reuse_slopes, OPTIMIZE},
        {"optimize_arithmetic", optimize_arithmetic, OPTIMIZE},
        {"inline_temporaries", inline_temporaries, 0},
        {"pair_reciprocals", pair_reciprocals, OPTIMIZE | SPARE_SPECIAL_FUNCTIONS},
        {"move_terms_to_neurons", move_terms_to_neurons, 0},
        {"factor_sums", factor_sums, OPTIMIZE},
    };
    for (int k = 0; k < COUNT_OF(passes); k++) {
        if (passes[k].needs & ~options)
            continue;
        passes[k].run(tick);
        if (observer)
            observer(context, passes[k].name, tick);
    }
}

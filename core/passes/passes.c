#include "core/passes/passes.h"

void run_passes(Tick *tick, unsigned options, Observer *observer, void *context) {
    static const struct {
        const char *name;
        void (*run)(Tick *tick);
        unsigned needs, unless;
    } passes[] = {
        {"reuse_slopes", reuse_slopes, .needs = OPTIMIZE},
        {"make_synapses_lazy", make_synapses_lazy, .needs = OPTIMIZE},
        {"form_products", form_products, OPTIMIZE, CHEAP_PRODUCTS},
        {"form_products", form_cheap_products, .needs = OPTIMIZE | CHEAP_PRODUCTS},
        {"optimize_arithmetic", optimize_arithmetic, .needs = OPTIMIZE},
        {"inline_temporaries", inline_temporaries, .needs = 0},
        {"pair_reciprocals", pair_reciprocals, .needs = OPTIMIZE | SPARE_SPECIAL_FUNCTIONS},
        {"move_terms_to_neurons", move_terms_to_neurons, .needs = 0},
        {"factor_sums", factor_sums, .needs = OPTIMIZE},
    };
    for (int k = 0; k < COUNT_OF(passes); k++) {
        if (passes[k].needs & ~options || passes[k].unless & options)
            continue;
        passes[k].run(tick);
        if (observer)
            observer(context, passes[k].name, tick);
    }
}

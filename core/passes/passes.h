/* The passes, each of which rewrites a Tick into one of the same meaning. */
#ifndef NB_CORE_PASSES_PASSES_H
#define NB_CORE_PASSES_PASSES_H

#include "core/tick/tick.h"

/* Which of the optional passes run. They may change rounding. */
typedef enum PassOption {
    OPTIMIZE = 1 << 0,
    SPARE_SPECIAL_FUNCTIONS = 1 << 1, /* the device has far fewer units for them than multipliers */
    CHEAP_PRODUCTS = 1 << 2, /* it multiplies matrices far faster than it follows indices */
} PassOption;

/* Is shown the tick after each pass that has run. */
typedef void Observer(void *context, const char *pass, const Tick *tick);

/* `options` are PassOptions joined by |. `observer` may be NULL. */
void run_passes(Tick *tick, unsigned options, Observer *observer, void *context);

/* safety.c: before the Tick is built, so that the methods take their slopes from the safe forms. */
void make_arithmetic_safe(Network *net);

/* arithmetic.c */
void reuse_slopes(Tick *tick);
void optimize_arithmetic(Tick *tick);
void pair_reciprocals(Tick *tick);

/* lazy.c */
void make_synapses_lazy(Tick *tick);

/* products.c: the second takes sparse matrices too. The last says which of those stay lists. */
void form_products(Tick *tick);
void form_cheap_products(Tick *tick);
bool is_multiplied_as_lists(const Group *projection, const Node *weight);

/* temporaries.c */
void inline_temporaries(Tick *tick);

/* synapses.c */
void move_terms_to_neurons(Tick *tick);
void factor_sums(Tick *tick);

#endif

/* What names mean in an expression, which depends on where it stands. */
#ifndef NB_CORE_MODEL_SCOPE_H
#define NB_CORE_MODEL_SCOPE_H

#include "core/expr/parser.h"
#include "core/model/terms.h"

typedef enum Use {
    /* Worked out before the first tick. */
    USE_PARAMETER, /* and a wiring, or an axis's samples */
    USE_INITIAL,
    USE_PROPERTY, /* `refractory`, `train`, `surrogate`, or a cable's */
    /* While running. */
    USE_RATE,
    USE_TERM, /* a helper term or a contribution to a sum */
    USE_STATEMENT,
    USE_OUTPUT,
} Use;

typedef struct Scope {
    Vocabulary words;
    Network *net;
    Group *group; /* or NULL */
    Use use;
    const char *site; /* with a count, it tells each draw from all others */
    int draws;
    const Map *temporaries; /* of the statements so far; or NULL */
    /* For a value. */
    Node *stream; /* along which its draws differ; NULL if it has no `per` */
    Redraw redraw;
    bool is_overridden;               /* an axis sets it, so it is checked but not used */
    bool per_simulation, per_element; /* what the names so far make it */
} Scope;

/* Whether the expression is worked out before the first tick. */
static inline bool is_value(const Scope *scope) {
    return scope->use == USE_PARAMETER || scope->use == USE_INITIAL || scope->use == USE_PROPERTY;
}

Scope new_scope(Network *net, Group *group, Use use, const char *site);
Node *parse_in(Scope *scope, Entry text);

/* The right side of an equation or a statement. */
Node *parse_right_side(Scope *scope, Entry text, Head *head);

/* What reading the symbol gives. Works out its definition first, and refuses a cycle. */
Node *resolve(Network *net, Symbol *symbol);

/* "cell.v" */
const char *full_name(const Network *net, const Symbol *symbol);

/* Refuses Brian2's spelling of a name at a synapse's end, such as v_post, and gives ours. */
void refuse_suffix(const Network *net, const Group *group, const Mention *m);

Group *population_named(Network *net, Entry name);

/* The names of a group's symbols that have the role. */
Strings names_with_role(const Network *net, const Group *group, Role role);

/* wiring.c: N_in or N_out, in the scope's projection. */
Node *read_degree(Scope *scope, const Mention *mention);

/* functions.c: the scope's draws, pulse, every and white noise. */
Node *call_function(Vocabulary *words, const Mention *call);
Node *white_noise(Scope *scope, const Mention *mention);

#endif

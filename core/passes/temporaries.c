/* Replaces each temporary by its value. The stages of a method then become one expression for each
 * state, which the scheduler cuts only where neurons must exchange values. */
#include "core/passes/passes.h"

/* "cell.v_k1" without its group. */
static const char *short_name(const Variable *temporary) {
    return strchr(temporary->name, '.') + 1;
}

/* Gives whether any assignment is left. */
static bool take_temporaries(Network *net, Rewrite *inlined, Clause *clause) {
    Assigns kept = {0};
    FOR_EACH (assign, clause->assigns)
        if (assign->to->kind == KIND_TEMPORARY)
            replace(inlined, read_variable(net, assign->to),
                    labelled(assign->value, short_name(assign->to)));
        else
            PUSH(net->arena, kept, assign);
    clause->assigns = kept;
    return kept.count;
}

/* No variable that a temporary reads is assigned before its last use, so its value may move. */
void inline_temporaries(Tick *tick) {
    Network *net = tick->net;
    Rewrite inlined = substitution(net->g);
    Stages kept = {0};
    FOR_EACH (stage, tick->stages) {
        rewrite_stage(&inlined, stage);
        bool is_needed = false;
        FOR_EACH (clause, stage->clauses)
            is_needed |= take_temporaries(net, &inlined, clause) || clause->guard;
        if (is_needed)
            PUSH(net->arena, kept, stage);
    }
    tick->stages = kept;
    tick->linearizations.count = 0;
}

/* A sum such as post.i += w * g * (e - post.v) would visit a lazy g in every tick. But if all of a
 * neuron's synapses have one map, the total of w * g obeys that map too. So the neuron advances the
 * total as a hidden state of its own, and each event adds the change that it makes. */
#include "core/expr/derivative.h"
#include "core/passes/lazy.h"
#include "core/passes/separable.h"

/* Of `weight` times one of the map's states; or of the weight alone, for the place after them. */
typedef struct Total {
    Node *weight;
    int state;
    Node **row;         /* the state's row of the map, as the target sees it */
    Variable *variable; /* NULL for a weight that is fixed */
} Total;

typedef struct SeparatedSum {
    Node *sum;
    Terms *terms; /* for each state, and for the rest */
    Node *rest;   /* if that does not separate */
} SeparatedSum;

static bool is_event_weight(Separator *s, Node *node) {
    return changes_only_at_events(s->g, s->projection, node);
}

static Total *find_total(const Lazy *lazy, const Node *weight, int state) {
    FOR_EACH (total, lazy->totals)
        if (total->weight == weight && total->state == state)
            return total;
    return NULL;
}

/* Adds the total and those that it is advanced from. Gives whether its map is the neuron's. */
static bool need_total(Lazy *lazy, Separator *separator, Node *weight, int state) {
    Arena *arena = separator->g->arena;
    int count = lazy->map.states.count;
    if (find_total(lazy, weight, state))
        return true;
    Total *total = NEW(arena, Total);
    *total = (Total){weight, state, .row = NEW_ARRAY(arena, Node *, count + 1)};
    PUSH(arena, lazy->totals, total);
    for (int l = 0; state < count && l <= count; l++) {
        Node *coefficient = lazy->map.rows[state][l];
        total->row[l] = coefficient ? seen_from_target(separator, coefficient) : NULL;
        if (coefficient && !(total->row[l] && need_total(lazy, separator, weight, l)))
            return false;
    }
    return true;
}

static bool is_free_of_sources(Terms terms) {
    FOR_EACH (term, terms)
        if (term->source)
            return false;
    return terms.count;
}

static bool separate_sum(Lazy *lazy, Separator *separator, Node *sum) {
    Graph *g = separator->g;
    int count = lazy->map.states.count;
    Node **coefficients = linear_coefficients(g, sum->operands[0], lazy->map.states);
    if (!coefficients)
        return false;
    SeparatedSum *separated = NEW(g->arena, SeparatedSum);
    *separated = (SeparatedSum){sum, .terms = NEW_ARRAY(g->arena, Terms, count + 1)};
    PUSH(g->arena, lazy->sums, separated);
    for (int l = 0; l <= count; l++) {
        Terms terms = coefficients[l] ? separate(separator, coefficients[l]) : (Terms){0};
        if (coefficients[l] && !is_free_of_sources(terms)) {
            separated->rest = coefficients[l];
            return l == count;
        }
        separated->terms[l] = terms;
        FOR_EACH (term, terms)
            if (!need_total(lazy, separator, term->weight, l))
                return false;
    }
    return true;
}

static bool reads_lazy_state(const Lazy *lazy, Node *node) {
    FOR_EACH (state, lazy->map.states)
        if (contains(lazy->tick->net->g, node, state))
            return true;
    return false;
}

/* Outputs take the totals that there are, and otherwise visit the synapses. */
bool can_keep_totals(Lazy *lazy) {
    Graph *g = lazy->tick->net->g;
    Separator separator = {g, lazy->projection, is_event_weight, .pulls_out_constants = true};
    start_separating(&separator);
    Map seen = {.arena = g->arena};
    Nodes nodes = {0};
    FOR_EACH (stage, lazy->tick->stages)
        for (int c = 0; !stage->is_output && c < stage->clauses.count; c++)
            FOR_EACH (assign, stage->clauses.items[c]->assigns) {
                collect(&seen, &nodes, rewrite(&lazy->inlined, assign->value));
                collect(&seen, &nodes, rewrite(&lazy->inlined, assign->when));
            }
    FOR_EACH (node, nodes)
        if (node->op == OP_SUM && node->subject == lazy->projection &&
            reads_lazy_state(lazy, node) && !separate_sum(lazy, &separator, node))
            return false;
    return true;
}

static Node *summand(const Lazy *lazy, const Total *total) {
    Graph *g = lazy->tick->net->g;
    Nodes states = lazy->map.states;
    Node *state = total->state < states.count ? states.items[total->state] : number(g, 1);
    return product_of(g, total->weight, state);
}

static Node *value_of_total(const Lazy *lazy, const Total *total) {
    Network *net = lazy->tick->net;
    return total->variable ? read_variable(net, total->variable)
                           : sum_over(net->g, lazy->projection, summand(lazy, total));
}

/* "syn:total.g"; a second weight's is "syn:total2.g". */
static const char *total_name(const Lazy *lazy, const Total *total) {
    Nodes states = lazy->map.states;
    int number = 1;
    for (int k = 0; lazy->totals.items[k] != total; k++)
        number += lazy->totals.items[k]->state == total->state;
    const char *state =
        total->state < states.count
            ? strchr(((const Variable *)states.items[total->state]->subject)->name, '.')
            : "";
    return formatted(lazy->tick->net->arena, "%s:total%.0d%s", lazy->projection->name,
                     number > 1 ? number : 0, state);
}

/* As a change, because a coefficient near 1 has few digits of its own in float32. */
static Node *advanced(const Lazy *lazy, const Total *total) {
    Graph *g = lazy->tick->net->g;
    Node *change = NULL;
    for (int l = 0; l <= lazy->map.states.count; l++) {
        Node *coefficient = total->row[l];
        coefficient = l == total->state ? plus(g, or_zero(g, coefficient), -1) : coefficient;
        if (coefficient)
            change = sparse_add(
                g, change,
                multiply(g, coefficient, value_of_total(lazy, find_total(lazy, total->weight, l))));
    }
    return add(g, value_of_total(lazy, total), change);
}

static Node *sum_from_totals(const Lazy *lazy, const SeparatedSum *separated) {
    Graph *g = lazy->tick->net->g;
    Node *sum = separated->rest ? sum_over(g, lazy->projection, separated->rest) : NULL;
    for (int l = 0; l <= lazy->map.states.count; l++)
        FOR_EACH (term, separated->terms[l]) {
            Node *total = value_of_total(lazy, find_total(lazy, term->weight, l));
            sum = sparse_add(g, sum, scaled_sum_over(g, lazy->projection, term->target, total));
        }
    return labelled(convert(g, or_zero(g, sum), separated->sum->type), separated->sum->label);
}

static Clause *update_of_targets(const Lazy *lazy) {
    FOR_EACH (clause, lazy->update->clauses)
        if (clause->group == lazy->projection->to && !clause->guard)
            return clause;
    fail(NB_COMPILER, "the synapses of '%s' advance apart from their targets",
         lazy->projection->name);
}

/* One sum may hold another through `post.`, and the inner one comes first. */
void keep_totals(Lazy *lazy) {
    Network *net = lazy->tick->net;
    FOR_EACH (total, lazy->totals)
        if (is_dynamic(summand(lazy, total)))
            total->variable = add_variable(net, (Variable){total_name(lazy, total), KIND_CARRIED,
                                                           net->g->real, .per_simulation = true,
                                                           .group = lazy->projection->to});
    FOR_EACH (total, lazy->totals)
        if (total->variable)
            push_assign(net->g, &update_of_targets(lazy)->assigns,
                        (Assign){total->variable,
                                 total->state < lazy->map.states.count
                                     ? advanced(lazy, total)
                                     : value_of_total(lazy, total),
                                 .is_approximate = true});
    FOR_EACH (separated, lazy->sums)
        replace(&lazy->from_totals, separated->sum,
                rewrite(&lazy->from_totals, sum_from_totals(lazy, separated)));
}

void pass_changes_to_totals(const Lazy *lazy, Clause *event) {
    Network *net = lazy->tick->net;
    Rewrite afterwards = substitution(net->g);
    FOR_EACH (assign, event->assigns)
        if (assign->to->group == lazy->projection)
            replace(&afterwards, read_variable(net, assign->to), assign->value);
    FOR_EACH (total, lazy->totals) {
        Node *before = summand(lazy, total), *after = rewrite(&afterwards, before);
        if (after != before)
            push_assign(
                net->g, &event->assigns,
                (Assign){total->variable, subtract(net->g, after, before), .update = UPDATE_ADD});
    }
}

void sum_totals_anew(const Lazy *lazy, Assigns *assigns, Rewrite *present) {
    Graph *g = lazy->tick->net->g;
    FOR_EACH (total, lazy->totals)
        if (total->variable) {
            Node *term = as_real(g, rewrite(present, summand(lazy, total)));
            push_assign(g, assigns,
                        (Assign){total->variable, .value = sum_over(g, lazy->projection, term)});
        }
}

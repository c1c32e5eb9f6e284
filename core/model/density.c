/* Estimates how many synapses a `when` makes, by trying its rule on random pairs. Layouts and
 * memory are planned from this, long before a device works the wiring out. The draws here are not
 * the wiring's own, and depend on neither the seed nor the slice. */
#include "core/expr/rewrite.h"
#include "core/model/formulas.h"
#include "core/model/parts.h"
#include "core/model/survey.h"
#include "core/model/terms.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_PAIRS = 1 << 16, /* that are tried in one simulation */
    FEWEST_PAIRS = 256,
    MOST_OPERATIONS = 1 << 22,
    SWEPT_SIMULATIONS = 16,
};

/* By so many standard deviations the true count may differ from the estimate. */
static const double MARGIN = 4.5;

/* Leaves a formula in which a row is a simulation's number in the whole batch. The seed cancels
 * from each draw's key, and an element's draws are alike in all simulations. */
static Node *for_any_seed(Rewrite *pass, Node *node) {
    const Network *net = pass->context;
    if (node == net->simulation)
        return builtin(net->g, &ROW);
    node = rewrite_operands(pass, node);
    if (node->op != OP_DRAW)
        return node;
    Draw *draw = NEW(net->arena, Draw);
    *draw = *(const Draw *)node->subject;
    draw->key ^= hash_mix(net->seed);
    Node copy = *node;
    copy.subject = draw;
    copy.operands[0] = node->group ? number(net->g, 0) : node->operands[0];
    return intern(net->g, copy);
}

static int count_hits(Surveyor *surveyor, const Group *projection, const Node *rule,
                      int64_t simulation, int pairs) {
    int hits = 0;
    for (int n = 0; n < pairs; n++) {
        int64_t pair = (int64_t)(hash_mix((uint64_t)n) % (uint64_t)projection->size);
        hits += value_at(surveyor, rule, (Point){simulation, pair, 0}) != 0;
    }
    return hits;
}

/* The batch's two ends, where a sweep has its extremes, and random ones between. */
static int64_t sampled_simulation(const Network *net, int k) {
    return k < 2 ? k * (net->total - 1) : (int64_t)(hash_mix((uint64_t)k) % (uint64_t)net->total);
}

/* To five bits, so that similar networks get the same kernel. */
static int64_t rounded_up(double count) {
    double step = exp2(fmax(floor(log2(count)) - 4, 0));
    return (int64_t)(ceil(count / step) * step);
}

static void estimate(Network *net, Group *projection, Node *rule) {
    Surveyor *surveyor = new_surveyor(net);
    int simulations = rule->traits & ON_SIMULATION ? SWEPT_SIMULATIONS : 1;
    int operations = nodes_under(net->g, rule).count * simulations;
    int pairs = (int)max64(min64(MOST_OPERATIONS / operations, MOST_PAIRS), FEWEST_PAIRS);
    double all = 0, most = 0, for_a_hit = (double)projection->size / pairs;
    for (int k = 0; k < simulations; k++) {
        int hits = count_hits(surveyor, projection, rule, sampled_simulation(net, k), pairs);
        all += hits;
        most = fmax(most, hits);
    }
    if ((most - MARGIN * sqrt(most)) * for_a_hit > MAX_SYNAPSES)
        refuse_synapses(projection, (int64_t)(most * for_a_hit), "about ");
    projection->synapses = (int64_t)ceil(fmax(all / simulations, 0.5) * for_a_hit);
    double count = (most + 1) * for_a_hit;
    double deviation = sqrt(count * (for_a_hit + 1));
    projection->capacity =
        min64(rounded_up(count + MARGIN * deviation + MARGIN * for_a_hit), projection->size);
}

void refuse_synapses(const Group *projection, int64_t count, const char *about) {
    refuse(projection->body.connect.json ? projection->body.connect.place : projection->entry.place,
           "%s%" PRId64 " synapses; the limit is 2^26 (%d). Connect fewer pairs", about, count,
           MAX_SYNAPSES);
}

static void count_by_degree(Group *projection) {
    int64_t count =
        projection->degree.count * end_of_degree(projection, projection->degree.is_outgoing)->size;
    if (count > MAX_SYNAPSES)
        refuse_synapses(projection, count, "");
    projection->synapses = projection->capacity = max64(count, 1);
}

void count_synapses(Network *net, Group *projection) {
    projection->synapses = projection->capacity = projection->size;
    if (!has_absent_elements(projection) || projection->size <= FEW_PAIRS)
        return;
    if (projection->degree.place) {
        count_by_degree(projection);
        return;
    }
    Rewrite pass = rewrite_pass(net->g, for_any_seed, net);
    estimate(net, projection, rewrite(&pass, as_configured(net->g, projection->wiring)));
}

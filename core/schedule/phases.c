/* Cuts a stage whose graph spans neurons into phases with barriers between.
 *
 * What a synapse reads of its source is worked out by the source's lane and published. A node is
 * ready after as many phases as it has nested exchanges. A neuron's value that a later phase needs
 * again is kept in a variable; a synapse's is worked out again, as there is no room. Between two
 * phases the team works out together what no lane can alone: products, sums across lanes, cables.
 */
#include "core/schedule/scheduler.h"

typedef struct Phase {
    struct Phases *all;
    Nodes wanted;     /* by synapses in the next phase */
    Nodes collective; /* that the team works out before the next phase */
    Rewrite cut;
    Block **blocks; /* by the population's id */
    Block *before, *after;
} Phase;

typedef struct Phases {
    Scheduler *s;
    Phase *items, *last;
    Map owners;        /* the phase that first works a neuron's node out */
    Map kept;          /* and what later ones read in its place */
    Map published;     /* what synapses read in place of a source's node */
    bool reads_inputs; /* of products in the last phase, which later stages will overwrite */
} Phases;

static bool is_exchange(const Node *node) {
    return (node->op == OP_PRE || node->op == OP_PUBLISHED) && is_dynamic(node);
}

static bool is_collective(const Node *node) {
    return node->op == OP_PRODUCT || node->op == OP_TEAM_SUM || node->op == OP_POPULATION_SUM ||
           node->op == OP_CABLE;
}

static Block *phase_block(Phase *phase, const Group *population) {
    Block **block = &phase->blocks[population->id];
    if (!*block)
        *block = new_block(phase->all->s, BLOCK_NEURONS, population, NULL);
    return *block;
}

static const char *stored_name(Arena *arena, const Node *node, const char *how) {
    if (node->op == OP_READ)
        return formatted(arena, "%s:%s", ((const Variable *)node->subject)->name, how);
    return formatted(arena, "%s.%s:%s", node->group->name, node->label ? node->label : "term", how);
}

static Node *stored_by(Phase *phase, Node *node, Kind kind) {
    Scheduler *s = phase->all->s;
    bool is_shared = kind == KIND_SHARED;
    Variable *variable = add_variable(
        s->net, (Variable){stored_name(s->arena, node, is_shared ? "published" : "kept"), kind,
                           is_shared && node->type == TYPE_BOOL ? TYPE_INT : node->type,
                           .per_simulation = true, .group = node->group});
    place(s, variable, is_shared ? HOME_TEAM : HOME_LANE);
    emit_set(s, phase_block(phase, node->group), variable, rewrite(&phase->cut, node));
    return value_of(s, variable);
}

static Node *cut(Rewrite *pass, Node *node) {
    Phase *phase = pass->context;
    Phases *all = phase->all;
    if (!is_dynamic(node) || has_class(node, CLASS_LEAF))
        return node;
    if (is_exchange(node)) {
        Node *published = map_get(&all->published, node->operands[0]);
        published = node->op == OP_PRE ? at_source(pass->g, node->subject, published) : published;
        return convert(pass->g, published, node->type);
    }
    if (node->op == OP_POPULATION_SUM)
        return map_get(&all->kept, node);
    if (!node->group || is_projection(node->group))
        return rewrite_operands(pass, node);
    Phase *owner = map_get(&all->owners, node);
    if (!owner) {
        map_put(&all->owners, node, phase);
        return rewrite_operands(pass, node);
    }
    if (!map_get(&all->kept, node))
        map_put(&all->kept, node, stored_by(owner, node, KIND_LOCAL));
    return map_get(&all->kept, node);
}

static void publish(Phase *phase) {
    Phases *all = phase->all;
    FOR_EACH (value, phase->wanted)
        if (!map_get(&all->published, value))
            map_put(&all->published, value, stored_by(phase, value, KIND_SHARED));
}

/* The result must be read in the next phase, as a later one may have overwritten it. */
static void give_result(Phase *phase, Node *node, Node *result) {
    Phase *next = phase + 1;
    map_put(&phase->all->owners, node, next);
    replace(&next->cut, node, labelled(result, node->label));
}

static Node *own_item_from(Scheduler *s, const Group *population, int64_t first, int64_t stride) {
    Graph *g = s->g;
    return add(g, multiply(g, element_index(g, population), integer(g, stride)), integer(g, first));
}

/* The last phase finds the inputs still in their buffer, and needs no registers for them. */
static void multiply_matrices(Phase *phase, Nodes products) {
    Scheduler *s = phase->all->s;
    const Vectors *places = append_products(s, phase->after, products);
    for (int k = 0; k < products.count; k++) {
        Node *product = products.items[k];
        const Group *sources = sources_of(product);
        Node *input = product->operands[0], *item = own_item_from(s, sources, places[k].inputs, 1);
        emit(s, phase_block(phase, sources),
             (Assign){s->p->product_inputs, rewrite(&phase->cut, input), .index = item});
        if (phase + 1 == phase->all->last && !map_get(&phase->all->kept, input)) {
            map_put(&phase->all->kept, input, load_item(s->net, s->p->product_inputs, item));
            phase->all->reads_inputs |= !has_class(input, CLASS_LEAF);
        }
        give_result(phase, product,
                    load_item(s->net, s->p->product_outputs,
                              own_item_from(s, product->group, places[k].outputs, 1)));
    }
}

static void sum_population(Phase *phase, Node *sum) {
    Scheduler *s = phase->all->s;
    const Group *population = sum->subject;
    Variable *total = add_lane_variable(s, population->name, "sum", sum->type, NULL);
    emit_set(s, append_elements(s, phase->before, NULL), total, number(s->g, 0));
    emit(s, phase_block(phase, population),
         (Assign){total, rewrite(&phase->cut, sum->operands[0]), .update = UPDATE_ADD});
    append_block(s, phase->after, BLOCK_TOTAL, NULL, NULL)->variable = total;
    map_put(&phase->all->kept, sum, value_of(s, total));
}

/* Sums over one projection share a loop. */
static Block *gather_block(Phase *phase, const Group *projection) {
    FOR_EACH (block, phase->after->inner)
        if (block->kind == BLOCK_GATHER && block->group == projection)
            return block;
    return append_block(phase->all->s, phase->after, BLOCK_GATHER, projection, NULL);
}

static void sum_synapses(Phase *phase, Node *sum) {
    Scheduler *s = phase->all->s;
    const Group *projection = sum->subject;
    int parts = plan_of(s->p, projection)->sums.parts;
    Variable *results =
        add_variable(s->net, (Variable){stored_name(s->arena, sum, "parts"), KIND_SHARED, sum->type,
                                        parts * projection->to->size, .per_simulation = true});
    place(s, results, HOME_TEAM);
    Addition *addition = NEW(s->arena, Addition);
    *addition = (Addition){
        results, .amount = add_lane_variable(s, projection->name, "sum", sum->type, NULL)};
    Block *block = gather_block(phase, projection);
    PUSH(s->arena, block->additions, addition);
    emit(
        s, block,
        (Assign){addition->amount, rewrite(&phase[1].cut, sum->operands[0]), .update = UPDATE_ADD});
    Node *whole = NULL;
    for (int part = 0; part < parts; part++)
        whole = sparse_add(s->g, whole,
                           load_item(s->net, results, own_item_from(s, sum->group, part, parts)));
    give_result(phase, sum, whole);
}

static void solve_together(Phase *phase, Node *system) {
    Node *ready = rewrite_operands(&phase->cut, system);
    give_result(phase, system,
                solve_cable(phase->all->s, phase_block(phase, system->group), phase->after, ready));
}

static Nodes nodes_of_op(Arena *arena, Nodes nodes, Op op) {
    Nodes found = {0};
    FOR_EACH (node, nodes)
        if (node->op == op)
            PUSH(arena, found, node);
    return found;
}

/* A tile's barrier serves the team too, and a sum across lanes needs none. */
static void work_together(Phase *phase, bool owes_barrier) {
    Scheduler *s = phase->all->s;
    Nodes products = nodes_of_op(s->arena, phase->collective, OP_PRODUCT);
    Nodes totals = nodes_of_op(s->arena, phase->collective, OP_POPULATION_SUM);
    Nodes sums = nodes_of_op(s->arena, phase->collective, OP_TEAM_SUM);
    FOR_EACH (total, totals)
        sum_population(phase, total);
    if (products.count)
        multiply_matrices(phase, products);
    else if (owes_barrier || phase->wanted.count || sums.count)
        append_block(s, phase->after, BLOCK_BARRIER, NULL, NULL);
    FOR_EACH (sum, sums)
        sum_synapses(phase, sum);
    if (sums.count)
        append_block(s, phase->after, BLOCK_BARRIER, NULL, NULL);
    FOR_EACH (node, phase->collective)
        if (node->op == OP_CABLE)
            solve_together(phase, node);
    s->publishes |= phase->wanted.count > 0;
}

static void append_phase(Scheduler *s, Block *stage, const Phase *phase) {
    FOR_EACH (block, phase->before->inner)
        PUSH(s->arena, stage->inner, block);
    FOR_EACH (population, s->net->populations)
        if (phase->blocks[population->id])
            PUSH(s->arena, stage->inner, phase->blocks[population->id]);
    FOR_EACH (block, phase->after->inner)
        PUSH(s->arena, stage->inner, block);
}

static void start_phases(Phases *all, Nodes nodes, int last) {
    Scheduler *s = all->s;
    for (int n = 0; n <= last; n++)
        all->items[n] =
            (Phase){all, .cut = rewrite_pass(s->g, cut, &all->items[n]),
                    NEW_ARRAY(s->arena, Block *, s->net->populations.count),
                    new_block(s, BLOCK_STAGE, NULL, NULL), new_block(s, BLOCK_STAGE, NULL, NULL)};
    FOR_EACH (node, nodes)
        if (is_exchange(node))
            PUSH(s->arena, all->items[node->exchanges - 1].wanted, node->operands[0]);
        else if (is_collective(node))
            PUSH(s->arena, all->items[node->exchanges - 1].collective, node);
}

/* A barrier that an earlier stage still owes is the same one as the first here. */
void publish_sources(Scheduler *s, Block *stage) {
    Map empty = {.arena = s->arena}, seen = empty;
    Nodes nodes = {0};
    collect_block(&seen, &nodes, stage);
    int last = 0;
    FOR_EACH (node, nodes)
        last = (int)max64(last, node->exchanges);
    bool owes_barrier = s->needs_barrier;
    last = (int)max64(last, owes_barrier);
    s->needs_barrier &= stage->guard != NULL;
    if (!last)
        return;
    Phases all = {s, NEW_ARRAY(s->arena, Phase, last + 1), .owners = empty, empty, empty};
    all.last = &all.items[last];
    start_phases(&all, nodes, last);
    for (int n = 0; n < last; n++) {
        publish(&all.items[n]);
        work_together(&all.items[n], owes_barrier && n == 0);
    }
    rewrite_block(&all.items[last].cut, stage);
    Blocks readers = stage->inner;
    stage->inner = (Blocks){0};
    for (int n = 0; n < last; n++)
        append_phase(s, stage, &all.items[n]);
    FOR_EACH (block, readers)
        PUSH(s->arena, stage->inner, block);
    if (all.reads_inputs)
        append_block(s, stage, BLOCK_BARRIER, NULL, NULL);
}

bool shares_exchanges(Scheduler *s, const Block *guest, const Block *host) {
    Map of_guest = {.arena = s->arena}, of_host = of_guest;
    Nodes guests = {0}, hosts = {0};
    collect_block(&of_guest, &guests, guest);
    collect_block(&of_host, &hosts, host);
    bool has_sums = false;
    FOR_EACH (node, hosts)
        if (node->exchanges > 1)
            return false;
    FOR_EACH (node, guests) {
        if ((is_exchange(node) || is_collective(node)) && !map_get(&of_host, node))
            return false;
        has_sums |= is_collective(node);
    }
    return has_sums;
}

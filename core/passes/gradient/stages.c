/* The stages of the way back: one for each forward stage, from the last to the first, and one for
 * each measure in the loss. A variable's adjoint is the loss's slope by its value at that point.
 *
 * What a synapse has read with a delay goes back into a ring of the source, in the row of the tick
 * that it came from. */
#include "core/passes/gradient/parts.h"

/* A float32 sum over the ticks is moved to float64 this often. */
enum { TICKS_IN_A_SUM = 256 };

typedef struct Reversal {
    Reverse reverse;
    Differentiation *d;
    Stage *stage;
    int place; /* it reads the forward values as they were before the stage there */
    Variables changed;
    Map values; /* of those, after the stage */
} Reversal;

static Node *adjoint_of(Differentiation *d, const Variable *variable) {
    if (!map_get(&d->adjoints, variable))
        map_put(&d->adjoints, variable,
                add_own_state(d, variable->name, "adjoint",
                              is_floating(variable->type) ? variable->type : d->g->real,
                              variable->group));
    return read_variable(d->net, map_get(&d->adjoints, variable));
}

static Node *present(const Reversal *r, Node *own) {
    Node *value = map_get(&r->values, own->subject);
    return value ? value : own;
}

static void change(Reversal *r, const Node *own, Node *value) {
    if (!map_get(&r->values, own->subject))
        PUSH(r->d->arena, r->changed, (Variable *)own->subject);
    map_put(&r->values, own->subject, value);
}

static void add_to(Reversal *r, Node *own, Node *amount) {
    Graph *g = r->d->g;
    change(r, own, add(g, present(r, own), convert(g, amount, own->type)));
}

static void emit(Reversal *r, const Group *group, bool takes_turns, Assign assign) {
    push_assign(r->d->g, &clause_for(r->d->net, r->stage, group, takes_turns)->assigns, assign);
}

static int64_t ring_rows(const Differentiation *d, const Group *source) {
    int64_t rows = 1;
    FOR_EACH (projection, d->net->projections)
        rows = projection->from == source ? max64(rows, projection->max_delay + 1) : rows;
    return rows;
}

static Node *ring_item(Differentiation *d, const Group *source, Node *neuron, Node *age) {
    Graph *g = d->g;
    int64_t rows = ring_rows(d, source);
    Node *row = subtract(g, as_int(g, whole_modulo(g, builtin(g, &TICK), rows)), age);
    row = choose(g, less(g, row, integer(g, 0)), add(g, row, integer(g, rows)), row);
    return add(g, multiply(g, neuron, integer(g, rows)), row);
}

static const Variable *ring_of(Differentiation *d, const Variable *variable) {
    if (!map_get(&d->rings, variable)) {
        Variable *ring =
            add_own_state(d, variable->name, "ring", adjoint_of(d, variable)->type, NULL);
        ring->size = variable->group->size * ring_rows(d, variable->group);
        map_put(&d->rings, variable, ring);
    }
    return map_get(&d->rings, variable);
}

/* From synapses to their sources' variable as it was `delay` ticks ago, or else at tick 0. */
static void send_back(Reversal *r, const Variable *variable, const Group *projection, Node *delay,
                      Node *amount) {
    Differentiation *d = r->d;
    Graph *g = d->g;
    const Group *source = projection->from;
    if (is_constant(delay, 0)) {
        add_to(r, adjoint_of(d, variable), sum_outgoing(d, projection, amount));
        return;
    }
    Node *neuron = element_index(g, source), *age = age_within_run(g, delay);
    if (delay->group) {
        mirror_of(d, projection)->keeps_owners = true;
        neuron = at_source(g, projection, neuron);
    }
    emit(r, delay->group ? mirror_of(d, projection) : source, false,
         (Assign){ring_of(d, variable), delay->group ? amount : sum_outgoing(d, projection, amount),
                  UPDATE_ADD, .index = ring_item(d, source, neuron, age)});
}

static void accumulate(Reversal *r, Node *term, Flow flow) {
    Differentiation *d = r->d;
    const Group *group = flow.context.group;
    if (sum_by_products(d, r->stage, r->place, term, flow))
        return;
    Accumulator *found = NULL;
    FOR_EACH (known, d->accumulators)
        found = known->term == term && known->context.group == group ? known : found;
    if (!found) {
        const char *name = term->op == OP_READ ? ((const Variable *)term->subject)->name : "term";
        found = NEW(d->arena, Accumulator);
        *found = (Accumulator){term, flow.context,
                               .sum = add_own_state(d, name, "sum", d->g->real, group)};
        if (d->g->real == TYPE_FLOAT && !(group && is_projection(group)))
            found->total = add_formula(d, name, "total", KIND_WORKSPACE, group, 1, NULL);
        PUSH(d->arena, d->accumulators, found);
    }
    add_to(r, read_variable(d->net, found->sum), settled(d->g, flow));
}

/* Each simulation has an adjoint of the whole input, which its elements add to in turn. */
static void add_to_input(Reversal *r, const Node *load, Flow flow) {
    Differentiation *d = r->d;
    const Variable *input = load->subject;
    const Group *group = flow.context.group;
    if (!map_get(&d->adjoints, input))
        map_put(&d->adjoints, input,
                add_formula(d, input->name, "adjoint", KIND_WORKSPACE, NULL, input->size, NULL));
    if (group && is_projection(group))
        map_put(&d->owned, group, group);
    emit(r, group, group != NULL,
         (Assign){map_get(&d->adjoints, input), flow.value, UPDATE_ADD, load->operands[0],
                  .when = flow.when});
}

static void arrive(Reverse *reverse, Node *leaf, Flow flow) {
    Reversal *r = (Reversal *)reverse;
    if (!is_dynamic(leaf))
        accumulate(r, leaf, flow);
    else if (leaf->op == OP_LOAD)
        add_to_input(r, leaf, flow);
    else if (leaf->op == OP_PAST)
        send_back(r, leaf->subject, leaf->group, leaf->operands[0], settled(r->d->g, flow));
    else
        add_to(r, adjoint_of(r->d, leaf->subject), settled(r->d->g, flow));
}

static Reversal *start_reversal(Differentiation *d, const char *title, int place, Node *guard) {
    Reversal *r = NEW(d->arena, Reversal);
    *r = (Reversal){start_reverse(d, arrive), d, new_titled_stage(d->net, title, guard), place,
                    .values = {.arena = d->arena}};
    r->reverse.opens = hides_shared_weight;
    return r;
}

static void finish_reversal(Reversal *r) {
    run_reverse(&r->reverse);
    FOR_EACH (own, r->changed)
        emit(r, own->group, false, (Assign){own, map_get(&r->values, own), .is_approximate = true});
    read_from_tape(r->d, r->stage, r->place);
    if (r->stage->clauses.count)
        PUSH(r->d->arena, r->d->stages, r->stage);
}

/* The adjoint of what a step writes, as the step's element sees it. */
static Node *adjoint_after(Differentiation *d, const Step *step) {
    const Assign *assign = &step->assign;
    Node *adjoint = adjoint_of(d, assign->to);
    if (assign->to->group == step->group)
        return adjoint;
    bool is_source = adds_to_source(assign) || assign->to->group != step->group->to;
    return (is_source ? at_source : at_target)(d->g, step->group, adjoint);
}

static void reverse_step(Reversal *r, const Step *step) {
    Differentiation *d = r->d;
    Graph *g = d->g;
    const Assign *assign = &step->assign;
    Flow flow = {
        {.group = step->group}, adjoint_after(d, step), and_also(g, step->guard, assign->when)};
    Node *value = assign->value, *zero = typed_constant(g, flow.value->type, 0);
    if (assign->update == UPDATE_SET)
        change(r, flow.value,
               flow.when ? choose(g, flow.when, zero, present(r, flow.value)) : zero);
    if (assign->to->type == TYPE_BOOL) {
        const Surrogate *surrogate = surrogate_of(d, step->group);
        flow.value = multiply(g, flow.value, rewrite(&d->inlined, surrogate->slope));
        flow.when = and_also(g, NULL, rewrite(&d->inlined, surrogate->could_fire));
        value = rewrite(&d->inlined, surrogate->excess);
    }
    seed(&r->reverse, value, flow);
}

static void refuse_settings(const Group *projection) {
    FOR_EACH (statement, projection->on_pre)
        if (statement->write == SET_POST)
            refuse(place_of(projection->names.arena, projection->entry.place, "on_pre"),
                   "'post.%s = ...' has no gradient by a spike with a surrogate; write it with +=, "
                   "or remove the surrogate of '%s'",
                   statement->target->name, projection->from->name);
}

/* A spike s makes `old + s (value - old)` of a state that it sets, and adds `s value`. */
static void reverse_trigger(Reversal *r, const Group *projection, int place) {
    Differentiation *d = r->d;
    Graph *g = d->g;
    const Step *any = NULL;
    Node *amount = NULL;
    FOR_EACH (step, d->steps) {
        const Assign *assign = &step->assign;
        if (step->stage != place || step->group != projection || !trigger_of(step) ||
            !is_active(d, assign->to) || !is_active(d, d->tick->fired[trigger_of(step)->id]))
            continue;
        Node *effect = assign->update == UPDATE_SET
                           ? subtract(g, assign->value, read_variable(d->net, assign->to))
                           : assign->value;
        Flow flow = {.value = multiply(g, effect, adjoint_after(d, step)), .when = assign->when};
        amount = sparse_add(g, amount, as_real(g, settled(g, flow)));
        any = step;
    }
    if (!any)
        return;
    const Variable *fired = d->tick->fired[trigger_of(any)->id];
    if (any->guard->op != OP_ARRIVES) {
        add_to(r, adjoint_of(d, fired), sum_over(g, projection, amount));
        return;
    }
    refuse_settings(projection);
    Node *delay = any->guard->operands[0];
    Node *was_running = is_constant(delay, 0) ? NULL : at_most(g, delay, builtin(g, &ROW_BACK));
    send_back(r, fired, projection, delay,
              settled(g, (Flow){.value = amount, .when = was_running}));
}

/* What later ticks have sent back to a value of this one is complete when that is reached. */
static void empty_rings(Differentiation *d, int place, Node *guard) {
    Reversal *r = start_reversal(d, "Take what was sent back with a delay", place, guard);
    FOR_EACH (step, d->steps) {
        const Variable *to = step->assign.to, *ring = map_get(&d->rings, to);
        if (step->stage != place || !ring)
            continue;
        Node *item = ring_item(d, to->group, element_index(d->g, to->group), integer(d->g, 0));
        add_to(r, adjoint_of(d, to), load_item(d->net, ring, item));
        emit(r, to->group, false, (Assign){ring, number(d->g, 0), .index = item});
    }
    finish_reversal(r);
}

static void reverse_stage(Differentiation *d, int place, Node *guard) {
    empty_rings(d, place, guard);
    const char *title = d->tick->stages.items[place]->title;
    Reversal *r =
        start_reversal(d, formatted(d->arena, "Go back through: %s", title), place, guard);
    FOR_EACH (step, d->steps)
        if (step->stage == place && is_active(d, step->assign.to))
            reverse_step(r, step);
    FOR_EACH (projection, d->net->projections)
        reverse_trigger(r, projection, place);
    finish_reversal(r);
}

Node *is_sampled(Graph *g, const Output *output, Node *has_run) {
    Node *tick = builtin(g, &TICK), *is_due = has_run;
    Window window = output->window;
    if (same_text(output->stat, "final"))
        return opposite(g, has_run);
    if (window.from || window.to < MAX_TICKS)
        is_due = and_also(g, is_due, within(g, tick, (double)window.from, (double)window.to));
    Node *phase = whole_modulo(g, plus(g, tick, -(double)window.from), window.every);
    return window.every > 1 ? and_also(g, is_due, equal(g, phase, number(g, 0))) : is_due;
}

static void reverse_samples(Differentiation *d, bool of_spikes, int place, Node *has_run) {
    FOR_EACH (sown, d->seeds) {
        const Output *output = sown->output;
        if (output->is_of_spikes != of_spikes)
            continue;
        Reversal *r =
            start_reversal(d, "Start from a measure", place, is_sampled(d->g, output, has_run));
        seed(&r->reverse,
             of_spikes ? read_variable(d->net, d->tick->fired[output->group->id]) : sown->of,
             sown->flow);
        finish_reversal(r);
    }
}

/* These ticks are fixed, so no bit depends on how the run is cut. */
Node *is_time_to_move_sums(Graph *g) {
    return equal(g, whole_modulo(g, builtin(g, &TICK), TICKS_IN_A_SUM), number(g, 0));
}

static void move_sums(Differentiation *d) {
    Graph *g = d->g;
    Reversal *r =
        start_reversal(d, "Move the sums over ticks to float64", 0, is_time_to_move_sums(g));
    FOR_EACH (a, d->accumulators)
        if (a->total) {
            Node *sum = read_variable(d->net, a->sum);
            emit(r, a->context.group, false, (Assign){a->total, sum, .update = UPDATE_ADD});
            change(r, sum, number(g, 0));
        }
    finish_reversal(r);
}

/* Samples are taken once the delay lines are written. */
static int place_of_samples(const Differentiation *d) {
    int place = 0;
    FOR_EACH (step, d->steps)
        place = step->assign.to->kind == KIND_DELAY_LINE ? step->stage + 1 : place;
    return place;
}

void reverse_stages(Differentiation *d) {
    Graph *g = d->g;
    int last = d->tick->stages.count - 1, samples = place_of_samples(d);
    Node *has_run =
        d->tape->samples_end ? less(g, builtin(g, &TICK), builtin(g, &TICKS_RUN)) : NULL;
    reverse_samples(d, true, last, has_run);
    for (int place = last; place >= samples; place--)
        reverse_stage(d, place, has_run);
    reverse_samples(d, false, samples, has_run);
    for (int place = samples - 1; place >= 0; place--)
        reverse_stage(d, place, NULL);
    move_sums(d);
}

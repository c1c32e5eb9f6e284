/* The functions whose meaning depends on the network: draws, pulse, every and white noise. */
#include "core/expr/rewrite.h"
#include "core/model/scope.h"

enum { MAX_NOISES = 1024 };

static Node *draw_while_running(Scope *scope, Distribution distribution, const char *site) {
    Network *net = scope->net;
    Node *node = random_draw(net, (Draw){.distribution = distribution, .redraw = DRAWN_EACH_TICK},
                             site, net->noise_stream, element_index(net->g, scope->group));
    PUSH(net->arena, scope->group->draws, node);
    return node;
}

static Node *draw(Scope *scope, const Mention *call, Distribution distribution) {
    Network *net = scope->net;
    const char *site = formatted(net->arena, "%s#%d", scope->site, scope->draws++);
    if (scope->use == USE_OUTPUT || scope->use == USE_PROPERTY)
        refuse(mention_place(call), "a draw such as '%s' is not allowed in %s", call->name,
               scope->use == USE_OUTPUT
                   ? "an output; draw into a state under 'on_tick'"
                   : "'refractory', 'train' or 'cable'; draw a parameter, and name that");
    if (!is_value(scope))
        return draw_while_running(scope, distribution, site);
    if (!scope->stream && net->axes.count)
        refuse(mention_place(call),
               "in a batch, what draws must say which simulations share the draw: beside \"%s\", "
               "give \"per\": \"simulation\" (each its own), an axis's name, or [] (one for all)",
               strstr(call->lexer->place, "/connect/") ? "when" : "value");
    scope->per_element = true;
    Node *element = scope->group ? element_index(net->g, scope->group) : integer(net->g, 0);
    return random_draw(net, (Draw){.distribution = distribution, .redraw = scope->redraw}, site,
                       or_zero(net->g, scope->stream), element);
}

static Node *uniform(Scope *scope, const Mention *call, Node *low, Node *high) {
    Graph *g = scope->net->g;
    return add(g, low, multiply(g, subtract(g, high, low), draw(scope, call, DRAW_UNIFORM)));
}

static Node *timing(Scope *scope, const Mention *call) {
    Network *net = scope->net;
    Graph *g = net->g;
    if (is_value(scope))
        refuse(mention_place(call),
               "'%s' depends on t and cannot stand in a value; write a helper term under "
               "'equations'",
               call->name);
    Node *tick = builtin(g, &TICK), *first = ticks_of(net, call->operands[0]);
    if (call->count == 2)
        return both(g, at_most(g, first, tick), less(g, tick, ticks_of(net, call->operands[1])));
    /* The half keeps the rounded reciprocal from falling short of a whole number of periods. */
    Node *period = minimum(g, maximum(g, first, number(g, 1)), number(g, (double)MAX_TICKS));
    Node *periods = floored(g, multiply(g, plus(g, tick, 0.5), divide(g, number(g, 1), period)));
    return equal(g, tick, multiply(g, periods, period));
}

Node *call_function(Vocabulary *words, const Mention *call) {
    Scope *scope = (Scope *)words;
    Graph *g = words->g;
    Node *a = call->operands[0], *b = call->operands[1];
    if (same_text(call->name, "uniform"))
        return uniform(scope, call, a, b);
    if (same_text(call->name, "loguniform"))
        return apply1(g, OP_EXP, uniform(scope, call, apply1(g, OP_LOG, a), apply1(g, OP_LOG, b)));
    if (same_text(call->name, "normal"))
        return add(g, a, multiply(g, b, draw(scope, call, DRAW_NORMAL)));
    if (same_text(call->name, "poisson"))
        return apply2(g, OP_POISSON, a, draw(scope, call, DRAW_BITS));
    if (same_text(call->name, "binomial"))
        return apply3(g, OP_BINOMIAL, rounded(g, a), clipped(g, b, number(g, 0), number(g, 1)),
                      draw(scope, call, DRAW_BITS));
    return timing(scope, call);
}

Node *white_noise(Scope *scope, const Mention *m) {
    Network *net = scope->net;
    Group *group = scope->group;
    if (scope->use != USE_RATE)
        refuse(mention_place(m),
               "the white noise '%s' may stand only in a d/dt itself; elsewhere, draw with "
               "normal(0, 1)",
               m->name);
    if (same_text(m->name, "xi")) {
        if (group->bare_noise_place && group->bare_noise_place != m->lexer->place)
            refuse(mention_place(m),
                   "bare 'xi' already stands in %s; write xi_a and xi_b for two noises, or xi_a in "
                   "both for one",
                   group->bare_noise_place);
        group->bare_noise_place = m->lexer->place;
    }
    FOR_EACH (noise, group->noises)
        if (same_text(noise->subject, m->name))
            return noise;
    if (group->noises.count == MAX_NOISES)
        refuse(mention_place(m), "this is white noise %d of the group; the limit is %d",
               MAX_NOISES + 1, MAX_NOISES);
    const char *site = formatted(net->arena, "%s/%s", group->name, m->name);
    Node *normal = draw_while_running(scope, DRAW_NORMAL, site);
    Node *noise = intern(net->g, (Node){OP_NOISE, normal->type, group, m->name,
                                        .operands = {normal}, .own_traits = ON_NOISE});
    PUSH(net->arena, group->noises, noise);
    return noise;
}

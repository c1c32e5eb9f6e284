/* The groups' `actions`, and the `order` of a tick's parts. */
#include "core/model/entry.h"
#include "core/model/parts.h"
#include "core/model/scope.h"
#include "core/model/values.h"

static void check_action_name(const char *name, const char *place) {
    static const char *const own[] = {"equations", "on_tick", "spike",
                                      "reset",     "on_pre",  "on_post"};
    for (int k = 0; k < COUNT_OF(own); k++)
        if (same_text(name, own[k]))
            refuse(place, "in 'order', '%s' means the group's own key; rename the action", name);
}

static Trigger read_trigger(const Group *group, Entry on) {
    static const char *const triggers[] = {"tick", "spike", "pre", "post", NULL};
    Trigger trigger = (Trigger)choice_of(on, triggers);
    if (trigger != EACH_TICK && is_projection(group) == (trigger == AT_SPIKE))
        refuse(on.place, "%s",
               is_projection(group) ? "a projection's action runs on 'tick', 'pre' or 'post'"
                                    : "a population's action runs on 'tick' or 'spike'");
    const Group *fires = firing_group(group, trigger);
    if (fires && !fires->threshold)
        refuse(on.place, "this runs when '%s' fires, but that has no 'spike'; give it one",
               fires->name);
    return trigger;
}

static void read_action_delay(Network *net, Group *group, Action *action, Entry entry) {
    Entry delay = member(net, entry, "delay"), most = member(net, entry, "max_delay");
    action->delay = number(net->g, 0);
    if (!delay.json && !most.json)
        return;
    if (action->on != AT_PRE || !delay.json)
        refuse(entry.place, "'delay' goes with \"on\": \"pre\", and 'max_delay' with 'delay'");
    if (json_is_string(delay.json) && !most.json)
        refuse(delay.place, "the delay is an expression, so the action needs 'max_delay': the "
                            "longest delay that it can take");
    Scope scope = new_scope(net, group, USE_PROPERTY, action->name);
    action->delay =
        json_is_string(delay.json) ? parse_in(&scope, delay) : number(net->g, number_of(delay));
    Entry longest = most.json ? most : delay;
    action->max_delay = allow_delay(net, group, number_of(longest), longest.place);
}

static void check_in_turn(const Group *group, const Action *action, const char *place) {
    if (!is_projection(group) || action->on == AT_POST || has_absent_elements(group))
        refuse(place, "'in_turn' is for a projection's action on 'pre' or 'tick', whose 'connect' "
                      "is \"all\", \"one_to_one\" or 'pairs'");
}

static void read_action(Network *net, Group *group, Entry actions, const char *name) {
    Entry entry = member(net, actions, name), when = member(net, entry, "when");
    Entry in_turn = member(net, entry, "in_turn");
    check_action_name(name, entry.place);
    count_definition(net, entry.place);
    Action *action = NEW(net->arena, Action);
    *action = (Action){name, read_trigger(group, member(net, entry, "on")),
                       .is_in_turn = json_is_true(in_turn.json)};
    if (action->is_in_turn)
        check_in_turn(group, action, in_turn.place);
    read_action_delay(net, group, action, entry);
    const char *site = formatted(net->arena, "actions/%s", name);
    Scope scope = new_scope(net, group, USE_STATEMENT, formatted(net->arena, "%s/when", site));
    action->when = when.json ? convert(net->g, parse_in(&scope, when), TYPE_BOOL) : NULL;
    action->statements = read_action_statements(net, group, items_of(net, member(net, entry, "do")),
                                                site, action->is_in_turn);
    group->is_walked_by_source |= action->on == AT_PRE || reaches_neurons_each_tick(action);
    group->takes_turns |= action->is_in_turn;
    PUSH(net->arena, group->actions, action);
}

static bool changes_source(Statements statements) {
    FOR_EACH (statement, statements)
        if (statement->write == ADD_TO_PRE)
            return true;
    return false;
}

void read_actions(Network *net, Group *group) {
    Entry actions = member(net, group->entry, "actions");
    Strings names = sorted_keys(net, actions);
    FOR_EACH (name, names)
        read_action(net, group, actions, name);
    if (names.count && !is_ordered(net))
        refuse(actions.place, "actions run where the top-level 'order' lists them; add that");
    bool changes = changes_source(group->on_pre) || changes_source(group->on_post);
    FOR_EACH (action, group->actions)
        changes |= changes_source(action->statements);
    if (group->takes_turns && changes && group->connect != CONNECT_ONE_TO_ONE)
        refuse(actions.place, "a projection with an action 'in_turn' cannot also change 'pre'; "
                              "give those statements a projection of their own");
}

/* What `order` may list. */
typedef struct Offer {
    Network *net;
    Map parts;
    Strings required, all;
} Offer;

static void offer(Offer *o, const char *name, TickPart part) {
    TickPart *kept = NEW(o->net->arena, TickPart);
    *kept = part;
    kept->name = name;
    map_put(&o->parts, name, kept);
    PUSH(o->net->arena, o->all, name);
    if (part.kind != PART_OUTPUT)
        PUSH(o->net->arena, o->required, name);
}

static void offer_own(Offer *o, const Group *group, const char *name, PartKind kind,
                      const Action *action) {
    offer(o, formatted(o->net->arena, "%s.%s", group->name, name),
          (TickPart){kind, group, .action = action});
}

static void offer_list(Offer *o, const Group *group, PartKind kind, Action action) {
    Action *kept = NEW(o->net->arena, Action);
    *kept = action;
    if (action.statements.count)
        offer_own(o, group, action.name, kind, kept);
}

static void offer_group(Offer *o, const Group *group) {
    bool has_rates = false;
    FOR_EACH (state, group->states)
        has_rates |= state->rate != NULL;
    if (has_rates)
        offer_own(o, group, "equations", PART_EQUATIONS, NULL);
    if (group->threshold)
        offer_own(o, group, "spike", PART_SPIKE, NULL);
    offer_list(o, group, PART_ACTION, (Action){"on_tick", EACH_TICK, .statements = group->on_tick});
    offer_list(o, group, PART_RESET, (Action){"reset", AT_SPIKE, .statements = group->reset});
    offer_list(o, group, PART_ON_PRE, (Action){"on_pre", AT_PRE, .statements = group->on_pre});
    offer_list(o, group, PART_ACTION, (Action){"on_post", AT_POST, .statements = group->on_post});
    FOR_EACH (action, group->actions)
        offer_own(o, group, action->name, PART_ACTION, action);
}

static void check_follows_spike(const Network *net, const TickPart *part, const Map *listed,
                                const char *place) {
    const Group *fires = part->action ? firing_group(part->group, part->action->on) : NULL;
    if (fires && !map_get(listed, formatted(net->arena, "%s.spike", fires->name)))
        refuse(place, "'%s' runs when '%s' fires, so list it after '%s.spike'", part->name,
               fires->name, fires->name);
}

static Offer parts_of(Network *net) {
    Offer o = {net, .parts = {.arena = net->arena, .by_text = true}};
    FOR_EACH (population, net->populations)
        offer_group(&o, population);
    FOR_EACH (projection, net->projections)
        offer_group(&o, projection);
    FOR_EACH (output, net->outputs)
        if (output->of && !output->is_of_spikes && !same_text(output->stat, "final"))
            offer(&o, output->name, (TickPart){PART_OUTPUT, .output = output});
    return o;
}

void read_order(Network *net) {
    Entry order = member(net, net->root, "order");
    if (!order.json)
        return;
    if (member(net, net->root, "gradient").json)
        refuse(order.place,
               "'gradient' follows the usual order of a tick only; remove one of them");
    Offer o = parts_of(net);
    Map listed = {.arena = net->arena, .by_text = true};
    Entries names = items_of(net, order);
    FOR_EACH (name, names) {
        TickPart *part = map_get(&o.parts, text_of(*name));
        if (!part)
            refuse(name->place, "'%s' is no part of this network's tick, and no sampled output%s",
                   text_of(*name), suggestion(net->arena, text_of(*name), o.all));
        if (map_get(&listed, part->name))
            refuse(name->place, "'%s' is listed twice; drop one", part->name);
        check_follows_spike(net, part, &listed, name->place);
        map_put(&listed, part->name, part);
        PUSH(net->arena, net->order, part);
    }
    FOR_EACH (name, o.required)
        if (!map_get(&listed, name))
            refuse(order.place, "'%s' is missing; list every part of the tick", name);
}

/* Lists of statements, and their temporaries. */
#include "core/expr/rewrite.h"
#include "core/model/entry.h"
#include "core/model/parts.h"
#include "core/model/scope.h"

Symbol *state_named(Network *net, const Group *group, const char *name, const char *place) {
    Symbol *symbol = map_get(&group->names, name);
    if (symbol && symbol->role == ROLE_STATE)
        return symbol;
    refuse(place, "'%s' is not a state of '%s'%s", name, group->name,
           symbol ? "; only states change, so move it to 'state'"
                  : suggestion(net->arena, name, names_with_role(net, group, ROLE_STATE)));
}

typedef struct List {
    Network *net;
    Group *group;
    const char *key;
    bool is_action, is_in_turn;
    Map names;           /* of temporaries, each to its latest assignment */
    Symbols temporaries; /* all their assignments */
    int settled;         /* so many of those no longer stand for their formulas */
} List;

static bool reads_a_precise_state(Graph *g, Node *value) {
    Nodes nodes = nodes_under(g, value);
    FOR_EACH (node, nodes)
        if (node->op == OP_READ && node->type == TYPE_DOUBLE && is_dynamic(node))
            return true;
    return false;
}

/* Like a helper term, a temporary stands for its formula, so that a 0/0 can be seen through it. */
static Statement assign_temporary(List *list, const Head *head, Entry entry, Node *value) {
    Network *net = list->net;
    const char *name = head->target.name;
    const Symbol *earlier = map_get(&list->names, name);
    check_not_reserved(name, mention_place(&head->target));
    if (head->update != OP_CONSTANT)
        value = apply2(net->g, head->update, earlier->node, value);
    Type type = reads_a_precise_state(net->g, value) ? TYPE_DOUBLE : net->g->real;
    Symbol *temporary = NEW(net->arena, Symbol);
    *temporary = (Symbol){name,
                          ROLE_HELPER,
                          list->group,
                          entry,
                          .is_read = earlier && earlier->is_read,
                          .node = labelled(value, name)};
    temporary->variable = add_variable(
        net, (Variable){name, KIND_TEMPORARY, type, .per_simulation = true, .group = list->group});
    map_put(&list->names, name, temporary);
    PUSH(net->arena, list->temporaries, temporary);
    return (Statement){temporary, value, SET_OWN};
}

/* Once a state has changed, the temporaries so far stand for the values that they were given. */
static void settle_temporaries(List *list) {
    for (; list->settled < list->temporaries.count; list->settled++) {
        Symbol *temporary = list->temporaries.items[list->settled];
        if (temporary->node->traits & ON_STATE)
            temporary->node =
                convert(list->net->g, read_variable(list->net, temporary->variable),
                        temporary->node->type == TYPE_BOOL ? TYPE_BOOL : temporary->variable->type);
    }
}

static bool is_temporary(const List *list, const Head *head) {
    const char *name = head->target.name;
    if (map_get(&list->group->names, name) || map_get(&list->net->parameter_names, name) ||
        map_get(&list->net->input_names, name))
        return false;
    return head->update == OP_CONSTANT || map_get(&list->names, name);
}

static Write write_of(const List *list, const Head *head) {
    const char *qualifier = head->target.qualifier, *place = mention_place(&head->target);
    if (!qualifier)
        return SET_OWN;
    bool is_pre = same_text(qualifier, "pre"), is_on_pre = same_text(list->key, "on_pre");
    if (!(is_pre || same_text(qualifier, "post")) ||
        !(is_on_pre || same_text(list->key, "on_post") ||
          (list->is_action && is_projection(list->group))))
        refuse(place, "a statement assigns the group's own states, by their bare names; only "
                      "'on_pre' and 'on_post' may also change those of 'pre' and 'post', as may a "
                      "projection's actions");
    if (head->update == OP_ADD || head->update == OP_SUBTRACT)
        return is_pre ? ADD_TO_PRE : ADD_TO_POST;
    if (head->update != OP_CONSTANT || is_pre || !(is_on_pre || list->is_in_turn))
        refuse(
            place,
            "several synapses may change '%s.%s' in one tick, so write it with '+=' or '-='; "
            "the one other form is 'post.x = ...' in 'on_pre', or in an action that is 'in_turn'",
            qualifier, head->target.name);
    return SET_POST;
}

static Statement write_to_neuron(const List *list, const Head *head, Write write, Node *value) {
    Network *net = list->net;
    const Group *projection = list->group,
                *end = write == ADD_TO_PRE ? projection->from : projection->to;
    const char *place = mention_place(&head->target);
    Symbol *target = state_named(net, end, head->target.name, place);
    target->has_effect = true;
    if (write == SET_POST && !is_ordered(net) && target->set_by && target->set_by != projection)
        refuse(place,
               "'%s' and '%s' both set '%s', and neither would be known to win; let one of them "
               "add with '+=', or give each a state of its own",
               target->set_by->name, projection->name, full_name(net, target));
    if (write == SET_POST)
        target->set_by = projection;
    value = head->update == OP_SUBTRACT ? negate(net->g, value) : value;
    return (Statement){target, as_real(net->g, value), write};
}

static Statement read_statement(List *list, Scope *scope, Entry entry) {
    Network *net = scope->net;
    Head head;
    Node *value = parse_right_side(scope, entry, &head);
    const char *place = mention_place(&head.target);
    if (head.is_rate)
        refuse(place, "a d/dt belongs in 'equations'; a statement is 'x = ...' or 'x += ...'");
    Write write = write_of(list, &head);
    if (write != SET_OWN)
        return write_to_neuron(list, &head, write, value);
    refuse_suffix(net, scope->group, &head.target);
    if (is_temporary(list, &head))
        return assign_temporary(list, &head, entry, value);
    Symbol *target = state_named(net, scope->group, head.target.name, place);
    target->has_effect = true;
    if (head.update != OP_CONSTANT)
        value = apply2(net->g, head.update, resolve(net, target), value);
    settle_temporaries(list);
    return (Statement){target, as_real(net->g, value), SET_OWN};
}

static void check_temporaries_are_read(const List *list) {
    Network *net = list->net;
    FOR_EACH (temporary, list->temporaries)
        if (!((const Symbol *)map_get(&list->names, temporary->name))->is_read)
            refuse(temporary->definition.place,
                   "'%s' is not a state of '%s', and as a temporary, no later statement reads it%s",
                   temporary->name, list->group->name,
                   suggestion(net->arena, temporary->name,
                              names_with_role(net, list->group, ROLE_STATE)));
}

static Statements read_all(List list, Entries entries) {
    Network *net = list.net;
    Statements statements = {0};
    list.names = (Map){.arena = net->arena, .by_text = true};
    FOR_EACH (entry, entries) {
        const char *site = formatted(net->arena, "%s/%d", list.key, statements.count);
        Scope scope = new_scope(net, list.group, USE_STATEMENT, site);
        scope.temporaries = &list.names;
        Statement *statement = NEW(net->arena, Statement);
        *statement = read_statement(&list, &scope, *entry);
        PUSH(net->arena, statements, statement);
    }
    check_temporaries_are_read(&list);
    return statements;
}

Statements read_statements(Network *net, Group *group, Entries entries, const char *key) {
    return read_all((List){net, group, .key = key}, entries);
}

Statements read_action_statements(Network *net, Group *group, Entries entries, const char *key,
                                  bool is_in_turn) {
    return read_all((List){net, group, key, .is_action = true, .is_in_turn = is_in_turn}, entries);
}

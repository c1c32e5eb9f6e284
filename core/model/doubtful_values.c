/* Doubts about the values of parameters, chances and inputs. */
#include "core/expr/rewrite.h"
#include "core/model/doubts.h"
#include "core/model/scope.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_NAMED = 6 };

static const Variable *variable_in(const Node *node, Kind kind) {
    const Variable *variable = node->op == OP_READ || node->op == OP_LOAD ? node->subject : NULL;
    return variable && variable->kind == kind ? variable : NULL;
}

/* Gives the node if it could make a NaN of finite numbers; otherwise NULL. */
static Node *is_risky(Rewrite *pass, Node *node) {
    const Variable *parameter = variable_in(node, KIND_PARAMETER);
    if (parameter)
        return rewrite(pass, parameter->value) ? node : NULL;
    bool risks = node->op == OP_CONSTANT ? !isfinite(node->number)
                 : node->op == OP_DIVIDE
                     ? node->operands[1]->op != OP_CONSTANT || is_constant(node->operands[1], 0)
                     : has_class(node, CLASS_FUNCTION | CLASS_SENSITIVE) && node->op != OP_FLOOR;
    for (int k = 0; k < node->arity && !risks; k++)
        risks = rewrite(pass, node->operands[k]);
    return risks ? node : NULL;
}

typedef struct Parameters {
    Network *net;
    Surveyor *surveyor;
    Map seen;
    Nodes nodes; /* of all that the model and its outputs work out */
    Map symbols; /* by their variables */
    Map named;   /* in a warning so far */
} Parameters;

static void gather_nodes(void *context, Node **expression) {
    Parameters *p = context;
    collect(&p->seen, &p->nodes, *expression);
}

static void gather_symbols(Parameters *p, Symbols symbols) {
    FOR_EACH (symbol, symbols)
        if (symbol->role == ROLE_PARAMETER)
            map_put(&p->symbols, symbol->variable, symbol);
}

static void gather_groups(Parameters *p, Groups groups) {
    FOR_EACH (group, groups) {
        gather_symbols(p, group->symbols);
        collect(&p->seen, &p->nodes, group->refractory);
        collect(&p->seen, &p->nodes, group->wiring);
        if (group->cable) {
            collect(&p->seen, &p->nodes, group->cable->conductance);
            collect(&p->seen, &p->nodes, group->cable->capacitance);
        }
        if (group->delay && group->delay->has_effect)
            collect(&p->seen, &p->nodes, group->delay->node);
    }
}

/* Follows a NaN through the operands that are NaN, to the last parameter on the way. */
static Node *origin_of(Parameters *p, Node *parameter, Point point) {
    for (Node *node = parameter, *next = NULL; node; node = next) {
        next = NULL;
        if (variable_in(node, KIND_PARAMETER)) {
            parameter = node;
            next = ((const Variable *)node->subject)->value;
        } else if (node->op == OP_PRE || node->op == OP_POST) {
            point.element = end_of_synapse(node->group, point.element, node->op == OP_PRE);
            next = node->operands[0];
        } else if (node->op == OP_SELECT) {
            next = node->operands[value_at(p->surveyor, node->operands[0], point) != 0 ? 1 : 2];
        }
        for (int k = 0; k < node->arity && !next; k++)
            if (isnan(value_at(p->surveyor, node->operands[k], point)))
                next = node->operands[k];
    }
    return parameter;
}

static Finding find_nan(Parameters *p, Node *parameter) {
    return survey(p->surveyor, unequal(p->net->g, parameter, parameter), (Window){0, 1, 1});
}

static void doubt_parameter(Parameters *p, Node *parameter) {
    Network *net = p->net;
    Finding found = find_nan(p, parameter);
    Node *origin = found.simulations ? origin_of(p, parameter, found.example) : NULL;
    if (!origin || map_get(&p->named, origin))
        return;
    map_put(&p->named, origin, origin);
    const Symbol *symbol = map_get(&p->symbols, origin->subject);
    int64_t row = found.example.row;
    warn(net, symbol->definition.place,
         "'%s' is NaN in %s%" PRId64 " of %" PRId64 " simulation%s, such as number %" PRId64
         "; look for a 0/0, or a root or logarithm of a negative number, and give that case a "
         "value with where()",
         full_name(net, symbol), found.is_estimate ? "about " : "", found.simulations, net->held,
         net->held == 1 ? "" : "s", net->only ? net->only[row] : net->first + row);
}

void doubt_parameters(Network *net, Surveyor *surveyor) {
    Map empty = {.arena = net->arena};
    Parameters p = {net, surveyor, empty, .symbols = empty, .named = empty};
    visit_expressions(net, gather_nodes, &p);
    gather_symbols(&p, net->parameters);
    gather_groups(&p, net->populations);
    gather_groups(&p, net->projections);
    Rewrite risks = rewrite_pass(net->g, is_risky, NULL);
    FOR_EACH (node, p.nodes)
        if (variable_in(node, KIND_PARAMETER) && rewrite(&risks, node))
            doubt_parameter(&p, node);
}

static const char *names_in(Network *net, Node *formula) {
    Text names = {.arena = net->arena};
    Map named = {.arena = net->arena};
    Nodes nodes = nodes_under(net->g, formula);
    FOR_EACH (node, nodes) {
        const Variable *variable = variable_in(node, KIND_PARAMETER);
        variable = variable ? variable : variable_in(node, KIND_INPUT);
        const char *name = variable ? variable->name : node->label;
        if (name && !map_get(&named, name) && named.count < MOST_NAMED) {
            text_add(&names, "%s'%s'", named.count ? ", " : " of ", name);
            map_put(&named, name, name);
        }
    }
    return text_string(&names);
}

void doubt_chances(Network *net, Surveyor *surveyor) {
    Graph *g = net->g;
    Window run = {0, max64(net->duration, 1), 1};
    FOR_EACH (chance, net->chances) {
        if (chance->p->traits & ON_STATE)
            continue;
        Finding found = survey(surveyor, less(g, number(g, 1 + 1e-9), chance->p), run);
        if (found.simulations)
            warn(net, chance->place,
                 "the chance%s is %.3g, but a test of uniform(0, 1) passes at most once; lower "
                 "it, or shorten dt if it is a rate times dt, or count events with poisson()",
                 names_in(net, chance->p), value_at(surveyor, chance->p, found.example));
    }
}

/* The read's own series is the last that it looks into; those of its indices come before. */
static const Input *input_of(const Network *net, const Node *read) {
    const Node *load = NULL;
    Nodes nodes = nodes_under(net->g, read->operands[0]);
    FOR_EACH (node, nodes)
        load = variable_in(node, KIND_INPUT) ? node : load;
    return load ? map_get(&net->input_names, ((const Variable *)load->subject)->name) : NULL;
}

/* Whether a read that the context names faults, and is not behind a choice that can be foreseen. */
static Node *reaches_fault(Rewrite *pass, Node *node) {
    Graph *g = pass->g;
    if (node == pass->context)
        return node->operands[1];
    if (!(node->traits & ON_INPUT) || node->op == OP_SUM)
        return NULL;
    Node *faults[MAX_OPERANDS] = {NULL};
    for (int k = 0; k < node->arity; k++)
        faults[k] = rewrite(pass, node->operands[k]);
    if (crosses_groups(node))
        return faults[0] ? remake(g, node, faults) : NULL;
    if (node->op == OP_SELECT && !(node->operands[0]->traits & ON_STATE))
        return sparse_either(g, faults[0],
                             sparse_choose(g, node->operands[0], faults[1], faults[2]));
    return sparse_either(g, faults[0], sparse_either(g, faults[1], faults[2]));
}

static void doubt_measure(Network *net, Surveyor *surveyor, const Output *measure) {
    Window window = measure->window;
    window.to = min64(window.to, net->duration);
    if (same_text(measure->stat, "final") && net->duration >= 0)
        window = (Window){net->duration, net->duration + 1, 1};
    Node *value = measure->of;
    if (measure->when)
        value = choose(net->g, measure->when, value, number(net->g, 0));
    Map named = {.arena = net->arena};
    Nodes nodes = nodes_under(net->g, value);
    FOR_EACH (node, nodes) {
        const Input *input =
            node->op == OP_CHECKED && !(node->traits & ON_STATE) ? input_of(net, node) : NULL;
        if (!input || input->after != AFTER_FAULT || map_get(&named, input))
            continue;
        Rewrite pass = rewrite_pass(net->g, reaches_fault, node);
        Node *fault = rewrite(&pass, value);
        if (!fault || !survey(surveyor, fault, window).simulations)
            continue;
        map_put(&named, input, input);
        warn(net, measure->entry.place,
             "this reads '%s' where it has no value, and so will be NaN; its %" PRId64
             " samples end at t = %g. Give the input an 'after', or the measure a 'to'",
             input->variable->name, input->samples, (double)input->samples * input->dt);
    }
}

void doubt_inputs(Network *net, Surveyor *surveyor) {
    FOR_EACH (output, net->outputs)
        if (output->section == SECTION_MEASURE && output->of &&
            (output->of->traits | (output->when ? output->when->traits : 0)) & ON_INPUT)
            doubt_measure(net, surveyor, output);
}

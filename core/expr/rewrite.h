/* Passes over the graph that visit each node once. */
#ifndef NB_CORE_EXPR_REWRITE_H
#define NB_CORE_EXPR_REWRITE_H

#include "core/base/map.h"
#include "core/expr/graph.h"

typedef struct Rewrite Rewrite;

/* Gives a node's replacement, which may be NULL if the pass has a meaning for that. */
typedef Node *Rule(Rewrite *pass, Node *node);

struct Rewrite {
    Graph *g;
    Rule *rule;
    void *context;
    Map done;
};

Rewrite rewrite_pass(Graph *g, Rule *rule, void *context);
Node *rewrite(Rewrite *pass, Node *node);

/* The usual end of a rule: the same node over rewritten operands. */
Node *rewrite_operands(Rewrite *pass, Node *node);

/* Passes that only replace the nodes given to replace(). The second keeps to the node's own
 * element: it leaves sums and the two ends of a synapse as they are. */
Rewrite substitution(Graph *g);
Rewrite local_substitution(Graph *g);
void replace(Rewrite *pass, Node *node, Node *replacement);

/* The same expression, worked out in float64 from its leaves on. */
Node *widened(Graph *g, Node *node);

/* Adds the nodes under `root` that are not in `seen` to it and to `found`, operands first. */
void collect(Map *seen, Nodes *found, Node *root);
Nodes nodes_under(Graph *g, Node *root);

/* Whether `wanted` is among the nodes under `root`. */
bool contains(Graph *g, Node *root, const Node *wanted);

static inline bool crosses_groups(const Node *node) {
    return has_class(node, CLASS_CROSSING);
}

#endif

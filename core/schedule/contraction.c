/* Tree contraction (Miller and Reif 1985). A leaf can be eliminated without filling the matrix in,
 * which is Hines's method, and so can a node with one child, which joins that child to its parent.
 * Lanes that find no leaf take such nodes, so even an unbranched axon needs few steps. */
#include "core/schedule/contraction.h"

#include <math.h>

enum { FEWEST_LANES = 32 };

typedef struct Vertex {
    int32_t parent, children;
    int32_t child_bits; /* the exclusive or of the children, which is the child if there is one */
    int32_t busy_in;    /* the last step, from 1, in which it took part */
} Vertex;

typedef struct Queue {
    int32_t *nodes;
    int32_t first, count;
} Queue;

typedef struct Forest {
    Arena *arena;
    Vertex *vertices;
    int32_t size;
    Queue waiting[2]; /* the nodes that have no child left, and one */
    Contraction result;
} Forest;

static void enqueue(Forest *f, int32_t node) {
    int32_t children = f->vertices[node].children;
    if (children == 0 || children == 1) {
        Queue *queue = &f->waiting[children];
        queue->nodes[(queue->first + queue->count++) % f->size] = node;
    }
}

static int32_t dequeue(const Forest *f, Queue *queue) {
    int32_t node = queue->nodes[queue->first];
    queue->first = (queue->first + 1) % f->size;
    queue->count--;
    return node;
}

static void append(Forest *f, Elimination elimination) {
    Elimination *copy = NEW(f->arena, Elimination);
    *copy = elimination;
    PUSH(f->arena, f->result.order, copy);
}

static void remove_node(Forest *f, Elimination e) {
    Vertex *parent = &f->vertices[e.parent];
    bool is_leaf = e.child == e.node;
    if (!is_leaf)
        f->vertices[e.child].parent = f->vertices[e.node].parent;
    if (e.parent == e.node)
        return;
    parent->child_bits ^= is_leaf ? e.node : e.node ^ e.child;
    parent->children -= is_leaf;
    if (is_leaf)
        enqueue(f, e.parent);
}

static bool try_to_eliminate(Forest *f, int32_t node) {
    Vertex *v = f->vertices;
    int step = f->result.steps;
    Elimination e = {node, v[node].parent < 0 ? node : v[node].parent,
                     v[node].children ? v[node].child_bits : node};
    if (v[node].busy_in == step || v[e.parent].busy_in == step || v[e.child].busy_in == step)
        return false;
    v[node].busy_in = v[e.parent].busy_in = v[e.child].busy_in = step;
    append(f, e);
    remove_node(f, e);
    return true;
}

/* Gives lanes of the present step to nodes with so many children, and returns how many. */
static int fill_step(Forest *f, int children, int lanes) {
    Queue *queue = &f->waiting[children];
    int taken = 0;
    for (int32_t left = queue->count; left && taken < lanes; left--) {
        int32_t node = dequeue(f, queue);
        if (f->vertices[node].children != children)
            continue; /* it has become a leaf since */
        if (try_to_eliminate(f, node))
            taken++;
        else
            enqueue(f, node);
    }
    return taken;
}

/* A node's children take a step each, so more lanes than this would mostly idle. */
static int useful_lanes(const Forest *f) {
    int64_t most_children = 1;
    for (int32_t node = 0; node < f->size; node++)
        most_children = max64(most_children, f->vertices[node].children);
    return (int)max64(2 * (int64_t)f->size / most_children, FEWEST_LANES);
}

static Forest new_forest(Arena *arena, const int32_t *parents, int32_t size) {
    Forest f = {arena, NEW_ARRAY(arena, Vertex, size), .size = size};
    for (int k = 0; k < COUNT_OF(f.waiting); k++)
        f.waiting[k].nodes = NEW_ARRAY(arena, int32_t, size);
    for (int32_t node = 0; node < size; node++) {
        f.vertices[node].parent = parents[node];
        if (parents[node] >= 0) {
            f.vertices[parents[node]].children++;
            f.vertices[parents[node]].child_bits ^= node;
        }
    }
    for (int32_t node = 0; node < size; node++)
        enqueue(&f, node);
    return f;
}

Contraction contract_forest(Arena *arena, const int32_t *parents, int32_t size, int most_lanes) {
    Forest f = new_forest(arena, parents, size);
    Contraction *c = &f.result;
    c->lanes = (int)min64(most_lanes, useful_lanes(&f));
    for (int32_t left = size; left;) {
        c->steps++;
        int leaves = fill_step(&f, 0, c->lanes), inner = fill_step(&f, 1, c->lanes - leaves);
        c->leaf_steps += !inner && c->leaf_steps == c->steps - 1;
        left -= leaves + inner;
        for (int lane = leaves + inner; lane < c->lanes; lane++)
            append(&f, (Elimination){.node = -1});
    }
    return *c;
}

/* At the end there are more lanes than nodes, and each step removes about a third of those. */
double contraction_steps(int64_t size, int lanes) {
    return (double)size / lanes + 1.5 * log2((double)min64(size, lanes));
}

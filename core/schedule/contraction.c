/* Tree contraction (Miller and Reif 1985). A leaf can be eliminated without filling the matrix in,
 * which is Hines's method, and so can a node with one child, which joins that child to its parent.
 * Lanes that find no leaf take such nodes, so even an unbranched axon needs few steps. As long as
 * there are enough of them, a lane takes a whole run of such nodes at a time. */
#include "core/schedule/contraction.h"

#include <math.h>
#include <string.h>

enum { FEWEST_LANES = 32 };
enum { STEP_WORK = 35, NODE_WORK = 20, LONE_LANE_WORK = 14 }; /* in instructions */

typedef struct Vertex {
    int32_t parent, children;
    int32_t child_bits; /* the exclusive or of the children, which is the child if there is one */
    int32_t busy_in;    /* the last step, from 1, in which it was a neighbour */
    int32_t ranks;      /* the runs whose parent it was in that step */
    bool is_gone;
} Vertex;

typedef struct Queue {
    int32_t *nodes;
    int32_t first, count;
} Queue;

typedef struct Forest {
    Arena *arena;
    Vertex *vertices;
    int32_t size, left;
    Queue waiting[2]; /* the nodes that have no child left, and one */
    Contraction result;
    ContractionStep step; /* the one in hand, and its runs so far */
    Elimination *runs;
    int run_count;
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

static bool is_free_run(const Forest *f, int32_t first, int32_t last) {
    for (int32_t node = first; node <= last; node++) {
        const Vertex *v = &f->vertices[node];
        if (v->is_gone || v->children > 1 || v->busy_in > f->result.steps.count ||
            (node > first && v->parent != node - 1))
            return false;
    }
    return true;
}

static Vertex *as_neighbour(Forest *f, int32_t node) {
    Vertex *v = &f->vertices[node];
    v->ranks = v->busy_in > f->result.steps.count ? v->ranks : 0;
    v->busy_in = f->result.steps.count + 1;
    return v;
}

static bool try_to_eliminate(Forest *f, int32_t first) {
    Vertex *v = f->vertices;
    int32_t last = first + f->step.length - 1, above = v[first].parent;
    if (!is_free_run(f, first, last) || (above >= 0 && as_neighbour(f, above)->ranks == MOST_RANKS))
        return false;
    bool is_leaf = !v[last].children;
    Elimination e = {first, above < 0 ? first : above, is_leaf ? last : v[last].child_bits, 0};
    for (int32_t node = first; node <= last; node++)
        v[node].is_gone = true;
    if (!is_leaf)
        as_neighbour(f, e.child)->parent = above;
    if (above >= 0) {
        e.rank = v[above].ranks++;
        v[above].child_bits ^= is_leaf ? first : first ^ e.child;
        v[above].children -= is_leaf;
    }
    f->runs[f->run_count++] = e;
    f->step.has_children |= !is_leaf;
    f->step.ranks = (int)max64(f->step.ranks, e.rank + 1);
    return true;
}

static void start_step(Forest *f, int length) {
    f->step = (ContractionStep){.length = length};
    f->run_count = 0;
}

static void finish_step(Forest *f) {
    ContractionStep *step = NEW(f->arena, ContractionStep);
    *step = f->step;
    PUSH(f->arena, f->result.steps, step);
    for (int lane = 0; lane < f->result.lanes; lane++) {
        Elimination *e = NEW(f->arena, Elimination);
        *e = lane < f->run_count ? f->runs[lane] : IDLE_LANE;
        PUSH(f->arena, f->result.order, e);
    }
    f->left -= f->run_count * f->step.length;
}

/* Gives the nodes that go for each instruction. */
static double take_runs(Forest *f, int length) {
    start_step(f, length);
    for (int32_t first = f->size - length; first >= 0 && f->run_count < f->result.lanes; first--)
        try_to_eliminate(f, first);
    return (double)f->run_count * length / (STEP_WORK + NODE_WORK * length);
}

/* Tries each length on a copy of the vertices. */
static int best_length(const Forest *f, Vertex *copy, int longest) {
    int best = 1;
    double most = 0;
    for (int length = 1; length <= longest; length++) {
        Forest trial = *f;
        trial.vertices = memcpy(copy, f->vertices, (size_t)f->size * sizeof *copy);
        double yield = take_runs(&trial, length);
        best = yield > most ? length : best;
        most = fmax(most, yield);
    }
    return best;
}

/* A lane has room for the weights of so many nodes. */
static void eliminate_runs(Forest *f, int room) {
    Vertex *copy = NEW_ARRAY(f->arena, Vertex, f->size);
    for (int length; (length = best_length(f, copy, (int)min64(room, LONGEST_RUN))) > 1;
         room -= length) {
        take_runs(f, length);
        finish_step(f);
    }
}

/* Gives lanes of the present step to nodes with so many children. */
static void take_nodes(Forest *f, int children) {
    Queue *queue = &f->waiting[children];
    for (int32_t left = queue->count; left && f->run_count < f->result.lanes; left--) {
        int32_t node = dequeue(f, queue), above = f->vertices[node].parent;
        if (f->vertices[node].children != children)
            continue; /* it has become a leaf since */
        if (!try_to_eliminate(f, node))
            enqueue(f, node);
        else if (!children && above >= 0)
            enqueue(f, above);
    }
}

static void eliminate_nodes(Forest *f) {
    for (int32_t node = 0; node < f->size; node++)
        if (!f->vertices[node].is_gone)
            enqueue(f, node);
    for (; f->left; finish_step(f)) {
        start_step(f, 1);
        take_nodes(f, 0);
        take_nodes(f, 1);
    }
}

/* A node's children take turns, so more lanes than this would mostly idle. */
static int useful_lanes(const Forest *f) {
    int64_t most_children = 1;
    for (int32_t node = 0; node < f->size; node++)
        most_children = max64(most_children, f->vertices[node].children);
    return (int)max64(2 * (int64_t)f->size / most_children, FEWEST_LANES);
}

static Forest new_forest(Arena *arena, const int32_t *parents, int32_t size) {
    Forest f = {arena, NEW_ARRAY(arena, Vertex, size), size, .left = size};
    for (int k = 0; k < COUNT_OF(f.waiting); k++)
        f.waiting[k].nodes = NEW_ARRAY(arena, int32_t, size);
    for (int32_t node = 0; node < size; node++) {
        f.vertices[node].parent = parents[node];
        if (parents[node] >= 0) {
            f.vertices[parents[node]].children++;
            f.vertices[parents[node]].child_bits ^= node;
        }
    }
    return f;
}

Contraction contract_forest(Arena *arena, const int32_t *parents, int32_t size, int most_lanes,
                            int room) {
    Forest f = new_forest(arena, parents, size);
    f.result.lanes = (int)min64(most_lanes, useful_lanes(&f));
    f.runs = NEW_ARRAY(arena, Elimination, f.result.lanes);
    eliminate_runs(&f, room);
    eliminate_nodes(&f);
    return f.result;
}

/* At the end there are more lanes than nodes, and each step removes about a third of those. */
double contraction_work(int64_t size, int lanes) {
    if (lanes == 1)
        return (double)size * LONE_LANE_WORK;
    return (double)size / lanes * (NODE_WORK + STEP_WORK / 4.0) +
           1.5 * log2((double)min64(size, lanes)) * (STEP_WORK + NODE_WORK);
}

#include "core/tick/solver.h"

#include "core/expr/algebra.h"

/* One step of the elimination: rows `pivot` and `row` change places if `swap` holds, and then
 * `multiple` times the first is taken from the second. Either part may be NULL. */
typedef struct Step {
    int pivot, row;
    Node *swap, *multiple;
} Step;

struct Solver {
    Graph *g;
    int n;
    int *order; /* of the unknowns */
    Node **upper, **inverses;
    LIST(Step) steps;
};

static int neighbours(Node *const *matrix, int n, int unknown) {
    int count = 0;
    for (int k = 0; k < n; k++)
        count += matrix[unknown * n + k] || matrix[k * n + unknown];
    return count;
}

/* Gates before the voltage that they all touch, so that zeros stay zeros. */
static int *sparsest_first(Arena *arena, Node *const *matrix, int n) {
    int *order = NEW_ARRAY(arena, int, n), placed = 0;
    for (int count = 1; count <= n; count++)
        for (int unknown = 0; unknown < n; unknown++)
            if (neighbours(matrix, n, unknown) == count)
                order[placed++] = unknown;
    return order;
}

static void apply_step(Graph *g, const Step *step, Node **pivot, Node **other) {
    if (step->swap) {
        Node *first = sparse_choose(g, step->swap, *other, *pivot);
        *other = sparse_choose(g, step->swap, *pivot, *other);
        *pivot = first;
    }
    *other = sparse_subtract(g, *other, sparse_multiply(g, step->multiple, *pivot));
}

static void take_step(Solver *s, Step step, int first_column) {
    for (int column = first_column; column < s->n; column++)
        apply_step(s->g, &step, &s->upper[step.pivot * s->n + column],
                   &s->upper[step.row * s->n + column]);
    Step *kept = NEW(s->g->arena, Step);
    *kept = step;
    PUSH(s->g->arena, s->steps, kept);
}

/* Partial pivoting: a regular matrix can have a zero on its diagonal, as at a spike's upstroke. */
static void eliminate_column(Solver *s, int pivot) {
    Graph *g = s->g;
    Node **diagonal = &s->upper[pivot * s->n + pivot];
    for (int row = pivot + 1; row < s->n; row++) {
        Node *below = s->upper[row * s->n + pivot];
        if (below) {
            Node *swap = less(g, apply1(g, OP_ABS, *diagonal), apply1(g, OP_ABS, below));
            take_step(s, (Step){pivot, row, .swap = swap}, pivot);
        }
    }
    s->inverses[pivot] = divide(g, number(g, 1), *diagonal);
    for (int row = pivot + 1; row < s->n; row++) {
        Node *multiple = sparse_multiply(g, s->upper[row * s->n + pivot], s->inverses[pivot]);
        if (multiple)
            take_step(s, (Step){pivot, row, .multiple = multiple}, pivot + 1);
    }
}

Solver *factor_matrix(Graph *g, Node *const *matrix, int n) {
    Solver *s = NEW(g->arena, Solver);
    *s = (Solver){g, n, sparsest_first(g->arena, matrix, n),
                  NEW_ARRAY(g->arena, Node *, (int64_t)n * n),
                  .inverses = NEW_ARRAY(g->arena, Node *, n)};
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++)
            s->upper[row * n + column] = matrix[s->order[row] * n + s->order[column]];
    for (int pivot = 0; pivot < n; pivot++)
        eliminate_column(s, pivot);
    return s;
}

void solve_in_place(const Solver *s, Node **column) {
    Graph *g = s->g;
    FOR_EACH (step, s->steps)
        apply_step(g, step, &column[s->order[step->pivot]], &column[s->order[step->row]]);
    for (int row = s->n - 1; row >= 0; row--) {
        Node **unknown = &column[s->order[row]];
        for (int k = row + 1; k < s->n; k++)
            *unknown = sparse_subtract(
                g, *unknown, sparse_multiply(g, s->upper[row * s->n + k], column[s->order[k]]));
        *unknown = multiply(g, *unknown, s->inverses[row]);
    }
}

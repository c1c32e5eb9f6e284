/* Matrix products: the tables of weights, the two buffers that vectors pass through, and which
 * simulations run side by side.
 *
 * Where matrices differ along axes, each place on those axes that is held has a row in the tables.
 * The row's owner is the first such simulation, whose number stands in the weights' formulas. */
#include "core/model/formulas.h"
#include "core/passes/passes.h"
#include "core/schedule/scheduler.h"

enum { MOST_VECTORS = 4 }; /* in one call of a kernel's product */

typedef struct Matrix {
    const Group *projection;
    Variable *weights;
} Matrix;

static int64_t held_simulation(const Network *net, int64_t row) {
    return net->only ? net->only[row] : net->first + row;
}

static int64_t place_on_axes(const Per *per, int64_t simulation) {
    int64_t place = 0;
    FOR_EACH (axis, per->axes)
        place = place * axis->count + simulation / axis->stride % axis->count;
    return place;
}

/* Gives each held simulation its row of matrices, and how many simulations each row has. */
static int64_t *number_matrices(Scheduler *s) {
    Network *net = s->net;
    const Per *axes = &s->tick->matrix_axes;
    int64_t most = min64(places_on(axes), net->held), rows = 0;
    int32_t *row_after = NEW_ARRAY(s->arena, int32_t, places_on(axes));
    int32_t *row_of = NEW_ARRAY(s->arena, int32_t, net->held);
    int64_t *members = NEW_ARRAY(s->arena, int64_t, most);
    double *owners = NEW_ARRAY(s->arena, double, most);
    for (int64_t k = 0; k < net->held; k++) {
        int32_t *after = &row_after[place_on_axes(axes, held_simulation(net, k))];
        if (!*after) {
            owners[rows++] = (double)held_simulation(net, k);
            *after = (int32_t)rows;
        }
        members[row_of[k] = *after - 1]++;
    }
    s->matrix_owners = add_table(net, "matrices:owners", TYPE_DOUBLE, owners, rows);
    s->matrix_rows = add_table(net, "matrices:rows", TYPE_INT, row_of, 1);
    s->matrix_rows->per_simulation = true;
    return members;
}

/* Each row's simulations fill whole tiles. */
static void sort_into_tiles(Scheduler *s, const int64_t *members, int64_t tile) {
    const int32_t *row_of = s->matrix_rows->data;
    int64_t rows = s->matrix_owners->size, *next = NEW_ARRAY(s->arena, int64_t, rows + 1);
    for (int64_t row = 0; row < rows; row++)
        next[row + 1] = next[row] + divide_up(members[row], tile) * tile;
    int32_t *order = NEW_ARRAY(s->arena, int32_t, next[rows]);
    for (int32_t k = 0; k < s->net->held; k++)
        order[next[row_of[k]]++] = k;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t at = next[row]; at % tile; at++)
            order[at] = ~order[next[row] - 1];
    s->p->order = add_table(s->net, "matrices:order", TYPE_INT, order, next[rows]);
    s->p->layout.blocks = next[rows] / tile;
    s->p->matrix_rows = s->matrix_rows;
}

void plan_tiles(Scheduler *s) {
    Layout *layout = &s->p->layout;
    int64_t tile = layout->width * layout->threads / layout->team;
    layout->blocks = divide_up(s->net->held, tile);
    const int64_t *members = s->tick->matrix_axes.axes.count ? number_matrices(s) : NULL;
    if (members && tile > 1) {
        sort_into_tiles(s, members, tile);
    } else if (s->tick->stop_test.count) {
        s->p->order = add_table(s->net, "order", TYPE_INT, NULL, 1);
        s->p->order->per_simulation = true;
    }
}

static Variable *add_listed_weights(Scheduler *s, const Group *projection, Node *weight) {
    return add_variable(s->net,
                        (Variable){formatted(s->arena, "%s:weights", projection->name), KIND_TABLE,
                                   s->g->real, .group = projection, .value = weight});
}

static Variable *add_weights(Scheduler *s, const Group *projection, Node *weight) {
    Network *net = s->net;
    if (!is_on_cpu(s->p) && is_multiplied_as_lists(projection, weight))
        return add_listed_weights(s, projection, weight);
    Variable *weights =
        add_table(net, formatted(s->arena, "%s:matrix", projection->name), s->g->real, NULL,
                  padded_sources(projection) * padded_targets(projection));
    if (weight->traits & ON_SIMULATION) {
        Rewrite by_owner = substitution(s->g);
        replace(&by_owner, net->simulation, load_item(net, s->matrix_owners, builtin(s->g, &ROW)));
        weight = rewrite(&by_owner, weight);
        weights->rows = s->matrix_owners->size;
    }
    JobBody *body = add_job(s, &s->matrix_jobs, weights, (Assign){weights, .value = weight})->body;
    body->items = ITEMS_WEIGHTS;
    body->projection = projection;
    return weights;
}

static const Matrix *matrix_of(Scheduler *s, const Group *projection, Node *weight) {
    Map *known = map_get(&s->matrices, projection);
    if (!known) {
        known = NEW(s->arena, Map);
        known->arena = s->arena;
        map_put(&s->matrices, projection, known);
    }
    Matrix *matrix = map_get(known, weight);
    if (!matrix) {
        matrix = NEW(s->arena, Matrix);
        *matrix = (Matrix){projection, add_weights(s, projection, weight)};
        map_put(known, weight, matrix);
    }
    return matrix;
}

/* From here on a product's subject is its Matrix. A fixed one is worked out once for the launch. */
Node *lower_product(Scheduler *s, const Node *product, Node *source) {
    const Group *projection = product->subject;
    Node lowered = {OP_PRODUCT,
                    product->type,
                    product->group,
                    matrix_of(s, projection, product->operands[1]),
                    .operands = {as_real(s->g, source)},
                    .own_traits = product->own_traits};
    Node *value = labelled(intern(s->g, lowered), product->label);
    if (is_dynamic(source))
        return value;
    Variable *kept = add_lane_variable(s, projection->name, "row_sum", value->type, value->group);
    emit_set(s, append_elements(s, s->setup, value->group), kept, value);
    return value_of(s, kept);
}

/* All products share the two buffers, one phase after the other. */
static void make_room(Scheduler *s, Variable **buffer, const char *name, int64_t items) {
    if (!*buffer)
        *buffer = add_variable(
            s->net, (Variable){.name = name, KIND_SHARED, s->g->real, .per_simulation = true});
    (*buffer)->size = max64((*buffer)->size, items);
}

static Block *append_product(Scheduler *s, Block *stage, const Matrix *matrix, Vectors used) {
    Block *block = append_block(s, stage, BLOCK_PRODUCT, matrix->projection, NULL);
    block->variable = matrix->weights;
    block->position = matrix->weights->rows ? value_of(s, s->matrix_rows) : NULL;
    block->vectors = used;
    return block;
}

const Group *sources_of(const Node *product) {
    return ((const Matrix *)product->subject)->projection->from;
}

/* The vectors of one matrix lie side by side, and are multiplied together. */
Vectors *append_products(Scheduler *s, Block *stage, Nodes products) {
    Vectors *places = NEW_ARRAY(s->arena, Vectors, products.count), used = {0};
    append_block(s, stage, BLOCK_TILE_BARRIER, NULL, NULL);
    for (int first = 0; first < products.count; first++) {
        const Matrix *matrix = products.items[first]->subject;
        Block *block = places[first].count ? NULL : append_product(s, stage, matrix, used);
        for (int k = first; block && k < products.count && block->vectors.count < MOST_VECTORS; k++)
            if (products.items[k]->subject == matrix && !places[k].count) {
                places[k] = (Vectors){1, used.inputs, used.outputs};
                block->vectors.count++;
                used.inputs += padded_sources(matrix->projection);
                used.outputs += padded_targets(matrix->projection);
            }
    }
    append_block(s, stage, BLOCK_TILE_BARRIER, NULL, NULL);
    make_room(s, &s->p->product_inputs, "products:inputs", used.inputs);
    make_room(s, &s->p->product_outputs, "products:outputs", used.outputs);
    return places;
}

/* How the arrays of synapses are laid out in memory, where that is not as hosts see them. */
#include "core/base/convert.h"
#include "core/schedule/scheduler.h"

/* An array that differently wired simulations share has to keep every pair. So does a measure of
 * synapses without values, which another device may not have listed. */
static bool can_pack(const Scheduler *s, const Variable *array) {
    const Group *group = array->group;
    return group && plan_of(s->p, group)->storage.lists.order != ORDER_LISTED && !array->data &&
           !array->lender && !array->position &&
           (!has_absent_elements(group) || has_values(group)) &&
           (array->per_simulation || !is_wired_apart(group));
}

static int item_bytes(const Variable *array) {
    return (int)dtype_size(dtype_of(array->type));
}

/* An event uses a lazy synapse's states and its stamp together, so they share a line of the cache.
 */
static void gather_into_records(Scheduler *s, const LazySynapses *lazy) {
    const Group *projection = lazy->projection;
    Variables fields = {0};
    FOR_EACH (array, s->net->arrays)
        if ((array->kind == KIND_STATE && array->group == projection) || array == lazy->stamp)
            PUSH(s->arena, fields, array);
    int bytes = 0;
    FOR_EACH (field, fields)
        bytes = (int)max64(bytes, item_bytes(field));
    int words = fields.count * bytes / (int)sizeof(int32_t);
    Variable *records = add_variable(
        s->net, (Variable){formatted(s->arena, "%s:states", projection->name), KIND_WORKSPACE,
                           TYPE_INT, lazy->stamp->size * words, .per_simulation = true});
    for (int k = 0; k < fields.count; k++) {
        Variable *field = fields.items[k];
        field->records = records;
        field->stride = fields.count * bytes / item_bytes(field);
        field->offset = k * bytes / item_bytes(field);
    }
}

void pack_synapses(Scheduler *s) {
    FOR_EACH (array, s->net->arrays)
        if (can_pack(s, array)) {
            array->is_packed = true;
            array->size = array->group->capacity;
        }
    FOR_EACH (lazy, s->tick->lazy)
        if (!plan_of(s->p, lazy->projection)->in_lanes)
            gather_into_records(s, lazy);
}

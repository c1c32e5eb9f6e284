/* nb_get and nb_set. */
#include "core/base/convert.h"
#include "plugin/batch.h"
#include "plugin/gradient.h"
#include "plugin/jobs.h"
#include "plugin/shapes.h"
#include "plugin/staging.h"

static const Variable *find_array(nb_batch *batch, const char *call, const char *name) {
    const Engine *engine = batch->engine;
    const Variable *found = map_get(&engine->named, name);
    if (found)
        return found;
    FOR_EACH (track, engine->manifest->tracks)
        if (same_text(track->name, name) ||
            (track->ticks_name && same_text(track->ticks_name, name)))
            refuse(call, "'%s' is a record; read it from a step's frame with nb_read", name);
    Strings known = {0};
    FOR_EACH (array, engine->net->arrays)
        if (is_public(array))
            PUSH(&batch->scratch, known, array->name);
    const char *mend = suggestion(&batch->scratch, name, known);
    FOR_EACH (other, known)
        if (strchr(other, '.') && !strchr(other, ':') && same_text(strchr(other, '.') + 1, name))
            mend = formatted(&batch->scratch, "; did you mean '%s'?", other);
    refuse(call, "unknown array '%.200s'%s", name, mend);
}

void batch_get(nb_batch *batch, const char *name, const nb_array *into) {
    const Variable *array = find_array(batch, "nb_get", name);
    nb_array on_device = shaped_array(batch->engine, array);
    check_array("nb_get", into);
    check_same_shape(&batch->scratch, "nb_get", name, &on_device, into);
    queue_finish(batch->queue);
    if (array->kind == KIND_GRADIENT)
        work_out_gradients(batch, name);
    on_device.data = prepare_view(batch->engine, array);
    read_array(batch->engine, array, into, &on_device);
    if (array_count(into))
        queue_note_idle(batch->queue);
}

static _Noreturn void refuse_shape(nb_batch *batch, const Variable *array, const nb_array *from) {
    bool is_narrower = array->kind == KIND_PARAMETER && from->ndim == array->shape.ndim &&
                       array_count(from) > shape_items(&array->shape);
    refuse("nb_set", "'%s' has the shape %s, but the array given has %s; %s", array->name,
           shape_text(&batch->scratch, array->shape.ndim, array->shape.extents),
           shape_text(&batch->scratch, from->ndim, from->shape),
           is_narrower ? "a parameter is only as wide as the configuration makes it, so write it "
                         "as {\"value\": ..., \"per\": \"simulation\"}"
                       : "give that shape, with 1 for any axis to repeat, or a scalar");
}

void batch_set(nb_batch *batch, const char *name, const nb_array *from) {
    const Variable *array = find_array(batch, "nb_set", name);
    nb_array on_device = shaped_array(batch->engine, array);
    if (!is_settable(array))
        refuse("nb_set", "'%s' is read-only; parameters, states and inputs can be set", name);
    check_array("nb_set", from);
    if (!repeats_to(from, &on_device))
        refuse_shape(batch, array, from);
    queue_finish(batch->queue);
    prepare_set(batch->engine, array);
    write_array(batch->engine, array, &on_device, from);
    note_set(batch->engine, array);
    note_set_for_gradients(batch->engine, array);
}

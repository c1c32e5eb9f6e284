/* The entry points. Each gathers its arguments into a Call, which runs in our own locale and
 * floating-point mode and turns a failure into a status. */
#include "core/base/embedded.h"
#include "cpu/processor.h"
#include "plugin/batch.h"

#include <locale.h>
#include <stdlib.h>

/* What a call needs of its batch. */
typedef enum Need { NEEDS_NOTHING, NEEDS_DEVICE, NEEDS_SOUND_DEVICE, NEEDS_CONFIGURATION } Need;

typedef struct Call {
    const char *name;
    Need need;
    void (*body)(struct Call *call);
    nb_batch *batch;
    Arena *scratch;
    /* The arguments. */
    const char *text;
    int64_t number;
    nb_frame *frame;
    const void *data;
    void *result;
} Call;

static void require(const Call *call, const void *argument, const char *what) {
    if (!argument)
        refuse(call->name, "%s is NULL", what);
}

static void check_state(const Call *call) {
    const nb_batch *batch = call->batch;
    if (!batch->queue)
        fail(NB_WRONG_STATE, "%s: nb_init failed, so this batch can only be finalized", call->name);
    refuse_if_inherited(batch->runtime);
    if (call->need >= NEEDS_SOUND_DEVICE)
        repeat_failure(batch->runtime);
    if (call->need == NEEDS_CONFIGURATION && !batch->engine)
        fail(NB_WRONG_STATE, "%s: the batch is not configured; call nb_configure first",
             call->name);
}

static void run_body(void *context) {
    Call *call = context;
    if (call->need != NEEDS_NOTHING)
        check_state(call);
    call->body(call);
}

/* An argument may point into the last description, so the old scratch goes only afterwards. */
static nb_status perform(Call call) {
    nb_batch *batch = call.batch;
    if (!batch && call.need != NEEDS_NOTHING)
        return NB_INVALID;
    Arena old = batch ? batch->scratch : (Arena){0};
    Failure failure;
    call.scratch = batch ? &batch->scratch : &old;
    *call.scratch = (Arena){0};
    locale_t ours = newlocale(LC_ALL_MASK, "C", (locale_t)0), theirs = uselocale(ours);
    FloatMode mode = float_mode_enter(false);
    bool is_done = attempt(&failure, run_body, &call);
    float_mode_restore(mode);
    uselocale(theirs);
    if (ours)
        freelocale(ours);
    arena_free(&old);
    if (is_done)
        return NB_OK;
    if (!batch)
        return failure.status;
    if (failure.status == NB_DEVICE && call.need == NEEDS_CONFIGURATION) {
        note_failure(batch->runtime, &failure);
        failure = batch->runtime->failure;
    }
    batch->failure = failure;
    return failure.status;
}

static void do_create(Call *call) {
    *(nb_batch **)call->result = allocate(sizeof(nb_batch));
}

static void do_init(Call *call) {
    batch_open(call->batch, (int32_t)call->number, call->text);
}

nb_status nb_init(int32_t abi, const char *options, nb_batch **batch) {
    if (!batch)
        return NB_INVALID;
    *batch = NULL;
    if (perform((Call){"nb_init", NEEDS_NOTHING, do_create, .result = (void *)batch}))
        return NB_NO_MEMORY;
    return perform(
        (Call){"nb_init", NEEDS_NOTHING, do_init, *batch, .text = options, .number = abi});
}

static void do_finalize(Call *call) {
    batch_close(call->result);
}

void nb_finalize(nb_batch *batch) {
    if (batch)
        perform((Call){"nb_finalize", NEEDS_NOTHING, do_finalize, .result = batch});
}

static void do_configure(Call *call) {
    require(call, call->text, "config");
    batch_configure(call->batch, call->text);
}

nb_status nb_configure(nb_batch *batch, const char *config) {
    return perform((Call){"nb_configure", NEEDS_SOUND_DEVICE, do_configure, batch, .text = config});
}

static void do_plan(Call *call) {
    require(call, call->text, "config");
    require(call, call->result, "description");
    *(const char **)call->result = batch_plan(call->batch, call->text);
}

nb_status nb_plan(nb_batch *batch, const char *config, const char **description) {
    if (description)
        *description = NULL;
    return perform((Call){"nb_plan", NEEDS_DEVICE, do_plan, batch, .text = config,
                          .result = (void *)description});
}

static void do_describe(Call *call) {
    require(call, call->result, "description");
    *(const char **)call->result = describe_batch(call->batch, call->batch->engine);
}

nb_status nb_describe(nb_batch *batch, const char **description) {
    if (description)
        *description = NULL;
    return perform(
        (Call){"nb_describe", NEEDS_DEVICE, do_describe, batch, .result = (void *)description});
}

static void do_step(Call *call) {
    nb_frame *frame = batch_step(call->batch, call->number, call->result != NULL);
    if (call->result)
        *(nb_frame **)call->result = frame;
}

nb_status nb_step(nb_batch *batch, int64_t ticks, nb_frame **frame) {
    if (frame)
        *frame = NULL;
    return perform((Call){"nb_step", NEEDS_CONFIGURATION, do_step, batch, .number = ticks,
                          .result = (void *)frame});
}

static void do_read(Call *call) {
    require(call, call->frame, "frame");
    require(call, call->text, "name");
    require(call, call->result, "view");
    *(nb_array *)call->result = frame_view(call->frame, call->scratch, call->text);
}

nb_status nb_read(nb_batch *batch, nb_frame *frame, const char *name, nb_array *view) {
    if (view)
        *view = (nb_array){0};
    return perform((Call){"nb_read", NEEDS_NOTHING, do_read, batch, .text = name, .frame = frame,
                          .result = view});
}

static void do_copy(Call *call) {
    require(call, call->frame, "frame");
    require(call, call->text, "name");
    frame_copy(call->frame, call->scratch, call->text, call->data);
}

nb_status nb_copy(nb_batch *batch, nb_frame *frame, const char *name, const nb_array *into) {
    return perform((Call){"nb_copy", NEEDS_NOTHING, do_copy, batch, .text = name, .frame = frame,
                          .data = into});
}

void nb_release(nb_frame *frame) {
    if (frame && !is_inherited(frame->runtime))
        release_frame(frame);
}

static void do_get(Call *call) {
    require(call, call->text, "name");
    batch_get(call->batch, call->text, call->data);
}

nb_status nb_get(nb_batch *batch, const char *name, const nb_array *into) {
    return perform(
        (Call){"nb_get", NEEDS_CONFIGURATION, do_get, batch, .text = name, .data = into});
}

static void do_set(Call *call) {
    require(call, call->text, "name");
    batch_set(call->batch, call->text, call->data);
}

nb_status nb_set(nb_batch *batch, const char *name, const nb_array *from) {
    return perform(
        (Call){"nb_set", NEEDS_CONFIGURATION, do_set, batch, .text = name, .data = from});
}

static void do_reset(Call *call) {
    batch_reset(call->batch, call->number);
}

nb_status nb_reset(nb_batch *batch, int64_t run) {
    return perform((Call){"nb_reset", NEEDS_CONFIGURATION, do_reset, batch, .number = run});
}

/* The size is told even where the capacity is too small. */
static void do_save(Call *call) {
    require(call, call->result, "size");
    *(int64_t *)call->result = checkpoint_size(call->batch->engine);
    if (call->data)
        batch_save(call->batch, (void *)call->data, call->number);
}

nb_status nb_save(nb_batch *batch, void *buffer, int64_t capacity, int64_t *size) {
    if (size)
        *size = 0;
    return perform((Call){"nb_save", NEEDS_CONFIGURATION, do_save, batch, .number = capacity,
                          .data = buffer, .result = size});
}

static void do_load(Call *call) {
    require(call, call->data, "buffer");
    batch_load(call->batch, call->data, call->number);
}

nb_status nb_load(nb_batch *batch, const void *buffer, int64_t size) {
    return perform(
        (Call){"nb_load", NEEDS_CONFIGURATION, do_load, batch, .number = size, .data = buffer});
}

static void do_ridge(Call *call) {
    batch_ridge(call->batch, *(const RidgeProblem *)call->data);
}

nb_status nb_ridge(nb_batch *batch, const nb_array *x, const nb_array *y, double lambda,
                   const nb_array *weights, const nb_array *dual) {
    RidgeProblem problem = {x, y, weights, dual, .lambda = lambda};
    return perform((Call){"nb_ridge", NEEDS_SOUND_DEVICE, do_ridge, batch, .data = &problem});
}

const char *nb_error(const nb_batch *batch) {
    return batch ? batch->failure.message : "the batch is NULL";
}

const char *nb_schema(const char *name) {
    static const char *const files[][2] = {{"config", "schemas/config.json"},
                                           {"options", "schemas/options.json"},
                                           {"description", "schemas/description.json"},
                                           {"models", "schemas/models"}};
    for (int k = 0; name && k < COUNT_OF(files); k++)
        if (same_text(name, files[k][0]))
            return embedded_file(files[k][1]);
    return NULL;
}

const char *nb_version(void) {
    return PACKAGE_VERSION;
}

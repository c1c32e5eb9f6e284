/* neurobatch: many copies of a small neural network, simulated at once.
 *
 * One batch is used by one thread at a time, any thread; different batches are independent.
 * A call that fails on its input changes nothing, sets its output pointers to NULL, and leaves a
 * message for nb_error. Strings are UTF-8 and valid until the next call on that batch. */
#ifndef NEUROBATCH_H
#define NEUROBATCH_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NB_ABI 1
#define NB_MAX_DIMS 6

typedef struct nb_batch nb_batch;
typedef struct nb_frame nb_frame; /* what one step recorded */

typedef int32_t nb_status;
enum {
    NB_OK = 0,
    NB_INVALID = 1,      /* a bad configuration or argument */
    NB_WRONG_STATE = 2,  /* not configured yet, or inherited through fork */
    NB_NO_MEMORY = 3,    /* past memory_limit, or out of memory */
    NB_DEVICE = 4,       /* the device is missing or has failed; a failure in queued work stays */
    NB_COMPILER = 5,     /* cc or NVRTC is missing or has failed */
    NB_IO = 6,           /* a file cannot be opened */
    NB_WRONG_VERSION = 7 /* an unknown version, abi or checkpoint format */
};

enum { NB_FLOAT32 = 1, NB_FLOAT64 = 2, NB_INT32 = 3, NB_INT64 = 4 };
enum { NB_HOST = 0, NB_CUDA = 1 };

/* C order, contiguous. */
typedef struct nb_array {
    void *data;
    int32_t dtype;
    int32_t memory;
    int64_t ndim;
    int64_t shape[NB_MAX_DIMS];
} nb_array;

/* Opens a device. `abi` is NB_ABI; `options` is JSON (see nb_schema("options")) or NULL.
 * After a failure *batch is still a handle where possible, for nb_error and nb_finalize. */
nb_status nb_init(int32_t abi, const char *options, nb_batch **batch);

/* Checks, compiles and allocates a configuration, and stands at tick 0 of run 0.
 * After a refusal the old configuration runs on. */
nb_status nb_configure(nb_batch *batch, const char *config);

/* Queues `ticks` ticks and may return before they are done. *frame will hold their records and
 * is the caller's to release; a NULL `frame` skips the records. */
nb_status nb_step(nb_batch *batch, int64_t ticks, nb_frame **frame);

/* Ends the batch and drops the queued work that no frame waits for. Accepts NULL. */
void nb_finalize(nb_batch *batch);

/* Waits for this frame alone and gives a view that is valid until nb_release. `batch` only
 * receives the message; with NULL, any thread may call. A frame outlives its batch. */
nb_status nb_read(nb_batch *batch, nb_frame *frame, const char *name, nb_array *view);

/* As nb_read, but converts into the caller's array, which has the record's shape. */
nb_status nb_copy(nb_batch *batch, nb_frame *frame, const char *name, const nb_array *into);

/* Gives a frame back. Safe from any thread; accepts NULL. */
void nb_release(nb_frame *frame);

/* Copy an array out or in, converting the dtype, in order with the steps. Both are finished with
 * the caller's memory on return. nb_get takes the described shape; nb_set also takes axes of
 * length 1, which repeat, or a scalar (ndim 0). NB_CUDA data must be ready, on the batch's GPU. */
nb_status nb_get(nb_batch *batch, const char *name, const nb_array *into);
nb_status nb_set(nb_batch *batch, const char *name, const nb_array *from);

/* Returns to tick 0, the initial values and empty measures; parameters, wiring and inputs stay.
 * `run` selects the noise and the random initial values. */
nb_status nb_reset(nb_batch *batch, int64_t run);

/* Writes a checkpoint and its size; with a NULL `buffer`, only the size. */
nb_status nb_save(nb_batch *batch, void *buffer, int64_t capacity, int64_t *size);

/* Restores a checkpoint of the same configuration, saved on either kind of device. */
nb_status nb_load(nb_batch *batch, const void *buffer, int64_t size);

/* Minimises |y - x w|^2 + lambda |w|^2 in float64; `dual` is (x x^T + lambda I)^-1 y.
 * Needs no configuration. Either result may be NULL. */
nb_status nb_ridge(nb_batch *batch, const nb_array *x, const nb_array *y, double lambda,
                   const nb_array *weights, const nb_array *dual);

/* Checks and sizes a configuration; compiles and allocates nothing, and leaves the batch as is. */
nb_status nb_plan(nb_batch *batch, const char *config, const char **description);

/* The device and, once configured, the axes and arrays: see nb_schema("description"). */
nb_status nb_describe(nb_batch *batch, const char **description);

/* The message of the last call that failed. Never NULL; accepts NULL. */
const char *nb_error(const nb_batch *batch);

/* The JSON Schema "config", "options" or "description", or the catalogue, "models".
 * NULL for any other name. The text is static. */
const char *nb_schema(const char *name);

const char *nb_version(void);

#ifdef __cplusplus
}
#endif

#endif

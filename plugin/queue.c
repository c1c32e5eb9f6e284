#include "plugin/queue.h"

#include "core/base/thread.h"

#include <math.h>
#include <stdlib.h>

/* The device is given about twice this much work ahead. The CPU works in the caller's thread for
 * no longer than a handover would cost many times over. */
static const double PACE_SECONDS = 0.02, CPU_INLINE_SECONDS = 0.002, LAUNCH_COST_SECONDS = 2e-5;
enum { WORKER_STACK = 8 << 20 };

typedef struct Work {
    Queue *queue;
    Stretch stretch;
    nb_frame *frame;
    bool frame_is_released; /* during a launch */
    struct Work *next;
} Work;

struct Queue {
    Runtime *runtime;
    pthread_t worker;
    bool has_worker;

    /* Under the runtime's mutex. */
    Work *first, *last;
    int64_t pending_ticks, frames;
    bool is_launching, is_paused, is_abandoned, is_closed;
    Engine *left_behind; /* by a batch that did not wait; the worker then frees everything */

    /* The launching thread's. */
    Event *paces[2];
    int next_pace;
    double unpaced_seconds;
};

static void lock(const Queue *queue) {
    pthread_mutex_lock(&queue->runtime->mutex);
}

static void unlock_and_wake(const Queue *queue) {
    pthread_cond_broadcast(&queue->runtime->changed);
    pthread_mutex_unlock(&queue->runtime->mutex);
}

static void await_change(const Queue *queue) {
    pthread_cond_wait(&queue->runtime->changed, &queue->runtime->mutex);
}

Queue *queue_new(Runtime *runtime) {
    Queue *queue = allocate(sizeof *queue);
    queue->runtime = runtime_retain(runtime);
    return queue;
}

static void free_queue(Queue *queue, Engine *engine) {
    Device *device = queue->runtime->device;
    engine_free(engine);
    for (int k = 0; k < COUNT_OF(queue->paces); k++)
        if (queue->paces[k])
            device->ops->free_event(device, queue->paces[k]);
    runtime_release(queue->runtime);
    free(queue);
}

/* Marks this point of the stream, and waits for the one marked before. */
static void keep_pace(Queue *queue) {
    Device *device = queue->runtime->device;
    for (int k = 0; k < COUNT_OF(queue->paces); k++)
        if (!queue->paces[k])
            queue->paces[k] = device->ops->new_event(device);
    device->ops->mark(device, STREAM_COMPUTE, queue->paces[queue->next_pace]);
    device->ops->wait(device, queue->paces[queue->next_pace ^= 1]);
    queue->unpaced_seconds = 0;
}

static void launch_once(void *context) {
    Work *work = context;
    Queue *queue = work->queue;
    if (queue->unpaced_seconds >= PACE_SECONDS)
        keep_pace(queue);
    int64_t ticks = launch_next(&work->stretch, work->frame);
    if (!queue->runtime->device->is_host)
        queue->unpaced_seconds +=
            LAUNCH_COST_SECONDS + expected_seconds(&work->stretch.engine->timing, ticks);
}

static void detach_frame(Work *work) {
    work->frame->work = NULL;
    work->frame = NULL;
    work->queue->frames--;
}

static void remove_first(Queue *queue) {
    Work *work = queue->first;
    int64_t undone = work->stretch.stop - work->stretch.tick;
    if (work->frame) {
        work->frame->is_lost = undone > 0;
        detach_frame(work);
    }
    queue->pending_ticks -= undone;
    queue->first = work->next;
    free(work);
}

static void advance_first(Queue *queue) {
    Work *work = queue->first;
    int64_t before = work->stretch.tick;
    Failure failure;
    queue->is_launching = true;
    pthread_mutex_unlock(&queue->runtime->mutex);
    if (!attempt(&failure, launch_once, work))
        note_failure(queue->runtime, &failure);
    lock(queue);
    queue->pending_ticks -= work->stretch.tick - before;
    if (work->frame_is_released && work->frame) {
        nb_frame *frame = work->frame;
        detach_frame(work);
        pthread_mutex_unlock(&queue->runtime->mutex);
        frame_free(frame);
        lock(queue);
    }
    queue->is_launching = false;
}

static bool is_over(const Queue *queue, const Work *work) {
    return work->stretch.tick == work->stretch.stop || queue->runtime->has_failed ||
           (queue->is_abandoned && !queue->frames);
}

static void serve(void *context) {
    Queue *queue = context;
    lock(queue);
    while (queue->first || !queue->is_closed) {
        if (queue->first && is_over(queue, queue->first))
            remove_first(queue);
        else if (queue->first && !queue->is_paused)
            advance_first(queue);
        else
            await_change(queue);
        pthread_cond_broadcast(&queue->runtime->changed);
    }
    Engine *left_behind = queue->left_behind;
    pthread_mutex_unlock(&queue->runtime->mutex);
    if (left_behind)
        free_queue(queue, left_behind);
}

static void launch_all(void *context) {
    for (Work *work = context; work->stretch.tick < work->stretch.stop;)
        launch_once(work);
}

/* Such a test waits for the device. */
static bool has_stop_test(const Stretch *stretch) {
    Stop stop = stretch->engine->net->stop;
    return stop.when && stretch->stop / stop.every > stretch->tick / stop.every;
}

/* A measurement may come from a silent stretch, so a GPU's step must be short by the guess too.
 * The CPU's are too noisy at this length. */
static bool is_short(Queue *queue, const Stretch *stretch) {
    lock(queue);
    bool is_idle = !queue->first;
    pthread_mutex_unlock(&queue->runtime->mutex);
    if (!is_idle || has_stop_test(stretch))
        return false;
    Timing *timing = &stretch->engine->timing;
    int64_t ticks = stretch->stop - stretch->tick;
    double guess = (double)ticks * timing->guess;
    if (queue->runtime->device->is_host)
        return guess < CPU_INLINE_SECONDS;
    update_timing(timing, stretch->is_fresh);
    return queue->unpaced_seconds + fmax(guess, expected_seconds(timing, ticks)) < PACE_SECONDS;
}

void queue_step(Queue *queue, Stretch stretch, nb_frame *frame) {
    Work whole = {queue, stretch, .frame = frame};
    Failure failure;
    if (is_short(queue, &stretch)) {
        if (!attempt(&failure, launch_all, &whole))
            note_failure(queue->runtime, &failure);
        repeat_failure(queue->runtime);
        return;
    }
    if (!queue->has_worker)
        queue->worker = thread_start(serve, queue, WORKER_STACK);
    queue->has_worker = true;
    Work *work = allocate(sizeof *work);
    *work = whole;
    lock(queue);
    *(queue->first ? &queue->last->next : &queue->first) = work;
    queue->last = work;
    queue->pending_ticks += stretch.stop - stretch.tick;
    queue->frames += frame != NULL;
    if (frame)
        frame->work = work;
    unlock_and_wake(queue);
}

void queue_finish(Queue *queue) {
    lock(queue);
    while (queue->first)
        await_change(queue);
    queue->is_abandoned = false;
    pthread_mutex_unlock(&queue->runtime->mutex);
    repeat_failure(queue->runtime);
}

void queue_note_idle(Queue *queue) {
    queue->unpaced_seconds = 0;
}

void queue_abandon(Queue *queue) {
    lock(queue);
    queue->is_abandoned = true;
    pthread_mutex_unlock(&queue->runtime->mutex);
}

void queue_interrupt(Queue *queue, void (*body)(void *), void *context) {
    Failure failure;
    lock(queue);
    queue->is_paused = true;
    while (queue->is_launching)
        await_change(queue);
    pthread_mutex_unlock(&queue->runtime->mutex);
    bool is_done = attempt(&failure, body, context);
    lock(queue);
    queue->is_paused = false;
    unlock_and_wake(queue);
    if (!is_done)
        fail_again(&failure);
}

int64_t queue_pending_ticks(Queue *queue) {
    lock(queue);
    int64_t ticks = queue->pending_ticks;
    pthread_mutex_unlock(&queue->runtime->mutex);
    return ticks;
}

void queue_close(Queue *queue, Engine *engine) {
    if (!queue)
        return;
    lock(queue);
    bool is_needed = queue->frames > 0;
    queue->is_abandoned = queue->is_closed = true;
    if (is_needed) {
        queue->left_behind = engine;
        pthread_detach(queue->worker);
    }
    unlock_and_wake(queue);
    if (is_needed)
        return;
    if (queue->has_worker)
        pthread_join(queue->worker, NULL);
    free_queue(queue, engine);
}

/* The step goes on without recording. */
void release_frame(nb_frame *frame) {
    Runtime *runtime = frame->runtime;
    frame_stop_counting(frame);
    pthread_mutex_lock(&runtime->mutex);
    Work *work = frame->work;
    bool is_written = work && work == work->queue->first && work->queue->is_launching;
    if (is_written)
        work->frame_is_released = true;
    else if (work)
        detach_frame(work);
    pthread_mutex_unlock(&runtime->mutex);
    if (!is_written)
        frame_free(frame);
}

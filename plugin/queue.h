/* Steps on their way to the device. A short step is handed over at once. Longer ones wait here,
 * and a thread hands them over a launch at a time, only a little ahead of the device, so that
 * nb_step returns at once and work that nobody wants any more can be dropped. */
#ifndef NB_PLUGIN_QUEUE_H
#define NB_PLUGIN_QUEUE_H

#include "plugin/launch.h"

typedef struct Queue Queue;

Queue *queue_new(Runtime *runtime);

/* A failure before anything was launched changes nothing; a later one stays. */
void queue_step(Queue *queue, Stretch stretch, nb_frame *frame);

/* Waits until every step is handed over or dropped; the caller may then queue work on the device.
 * Repeats a failure. */
void queue_finish(Queue *queue);

/* The caller has waited for the device, which is therefore idle. */
void queue_note_idle(Queue *queue);

/* The state that the steps lead to is not wanted: drops them as soon as no frame needs any. No
 * step may follow before queue_finish. */
void queue_abandon(Queue *queue);

/* Runs body(context) between two launches; it may queue work on the device. */
void queue_interrupt(Queue *queue, void (*body)(void *), void *context);

int64_t queue_pending_ticks(Queue *queue);

/* Frees the queue and the engine: now, or in the background if a frame still needs them. */
void queue_close(Queue *queue, Engine *engine);

/* nb_release. */
void release_frame(nb_frame *frame);

#endif

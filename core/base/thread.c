#include "core/base/thread.h"

#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>

typedef struct Start {
    void (*body)(void *);
    void *context;
    locale_t locale;
} Start;

static void *thread_main(void *argument) {
    Start start = *(Start *)argument;
    free(argument);
    fesetenv(FE_DFL_ENV);
    uselocale(start.locale);
    start.body(start.context);
    uselocale(LC_GLOBAL_LOCALE);
    freelocale(start.locale);
    return NULL;
}

static int create_without_signals(pthread_t *thread, Start *start, size_t stack_bytes) {
    pthread_attr_t attributes;
    sigset_t all, before;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, &attributes, thread_main, start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

pthread_t thread_start(void (*body)(void *), void *context, size_t stack_bytes) {
    Start *start = allocate(sizeof *start);
    *start = (Start){body, context, newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    pthread_t thread;
    if (start->locale && create_without_signals(&thread, start, stack_bytes) == 0)
        return thread;
    if (start->locale)
        freelocale(start->locale);
    free(start);
    fail(NB_NO_MEMORY,
         "could not start a thread with a stack of %zu bytes; raise the limit on memory or "
         "processes, or lower the option 'threads'",
         stack_bytes);
}

typedef struct Task {
    void (*body)(void *);
    void *context;
    size_t stack_bytes;
    pthread_t thread;
    Failure failure;
} Task;

static void run_task(void *argument) {
    Task *task = argument;
    attempt(&task->failure, task->body, task->context);
}

static void start_task(void *argument) {
    Task *task = argument;
    task->thread = thread_start(run_task, task, task->stack_bytes);
}

void run_on_deep_stacks(void (*body)(void *), void *first, void *second, size_t stack_bytes) {
    Task tasks[2] = {{.body = body, .context = first, .stack_bytes = stack_bytes},
                     {.body = body, .context = second, .stack_bytes = stack_bytes}};
    int started = 0;
    while (started < (second ? 2 : 1) &&
           attempt(&tasks[started].failure, start_task, &tasks[started]))
        started++;
    for (int k = 0; k < started; k++)
        pthread_join(tasks[k].thread, NULL);
    for (int k = 0; k < 2; k++)
        if (tasks[k].failure.status)
            fail_again(&tasks[k].failure);
}

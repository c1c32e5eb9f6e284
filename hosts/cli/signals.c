#include "signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <time.h>

static atomic_long asked_at; /* in seconds, from 1 */

/* A later Ctrl-C ends the program at once. One that follows closely is the same request, which
 * `timeout` and job schedulers send both to the process and to its group. */
static void ask_to_stop(int number) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long first = 0;
    if (!atomic_compare_exchange_strong(&asked_at, &first, now.tv_sec + 1) && number == SIGINT &&
        now.tv_sec > first) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
}

void catch_signals(void) {
    struct sigaction action = {.sa_handler = ask_to_stop, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &action, NULL);
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails, with a message */
}

void release_signals(void) {
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
}

bool is_asked_to_stop(void) {
    return atomic_load(&asked_at) != 0;
}

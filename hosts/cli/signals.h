/* Turns the signals that would end a run into a request to stop at the next checkpoint. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <stdbool.h>

void catch_signals(void);
void release_signals(void);
bool is_asked_to_stop(void);

#endif

/* Each returns when it is done, and otherwise ends the program. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "options.h"

void run_command(const Options *options);
void check_command(const Options *options);
void verify_command(const Options *options);
void schema_command(const Options *options);
void models_command(const Options *options);
void devices_command(const Options *options);

#endif

/* --set NAME=VALUE, as a change to the configuration. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include <jansson.h>
#include <stdbool.h>

/* Without the configuration's description, gives false for a name that only it could explain. */
bool apply_setting(json_t *config, const char *setting, const json_t *description);

/* Refuses an applied setting that an axis overrides, or that the description shows ambiguous. */
void check_setting(const json_t *config, const char *setting, const json_t *description);

#endif

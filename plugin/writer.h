/* Writes JSON into an arena. Jansson's builders report a failed allocation as a missing key. */
#ifndef NB_PLUGIN_WRITER_H
#define NB_PLUGIN_WRITER_H

#include "core/base/text.h"

/* Each takes a member's key, or NULL in a list and at the top. */
void put_open(Text *json, const char *key, char bracket);
void put_close(Text *json, char bracket);
void put_text(Text *json, const char *key, const char *text);
void put_whole(Text *json, const char *key, int64_t number);
void put_real(Text *json, const char *key, double number);
void put_truth(Text *json, const char *key, bool truth);
void put_wholes(Text *json, const char *key, const int64_t *numbers, int64_t count);
void put_texts(Text *json, const char *key, const char *const *texts, int count);

#endif

/* Standard error: notes, the progress bar, and the end of the program after a failure. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include <stdbool.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, position + 1)))

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_BAD_INPUT = 2 };

/* From here on, each message and the progress are lines of JSON, for another program to read. */
void speak_json(void);
bool speaks_json(void);

void note(const char *format, ...) PRINTF_LIKE(1);
void warn(const char *format, ...) PRINTF_LIKE(1);

/* Exit with EXIT_BAD_INPUT and EXIT_FAILED. */
_Noreturn void refuse(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1);

/* Names the store in which --resume would go on after a failure, or NULL. */
void offer_resume(const char *path);

/* The bar shows on a terminal alone, or as JSON. Fractions are of the whole run. */
void start_bar(double fraction);
void show_bar(double fraction);
void clear_bar(void);

#endif

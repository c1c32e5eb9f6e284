#include "messages.h"

#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { WIDEST_BAR = 50, BESIDE_BAR = 28, LONGEST_MESSAGE = 16384 };

static const char *resumable;
static bool is_json;

static struct {
    bool is_wanted, is_shown;
    double first_fraction, start_time, last_time;
    double mark_time, mark_fraction; /* from which the pace is measured */
} bar;

void speak_json(void) {
    is_json = true;
}

bool speaks_json(void) {
    return is_json;
}

/* A path may hold bytes that are no UTF-8, and so no JSON. */
static void print_event(const char *event, char *text) {
    json_t *string = json_string(text);
    for (char *at = text; !string && *at; at++)
        *at = *at & 0x80 ? '?' : *at;
    json_t *line =
        json_pack("{ss so}", "event", event, "text", string ? string : json_string(text));
    char *dumped = json_dumps(line, 0);
    fprintf(stderr, "%s\n", dumped);
    free(dumped);
    json_decref(line);
}

static void print_line(const char *event, const char *format, va_list arguments) {
    char text[LONGEST_MESSAGE];
    vsnprintf(text, sizeof text, format, arguments);
    clear_bar();
    fflush(stdout);
    if (is_json)
        print_event(event, text);
    else
        fprintf(stderr, "neurobatch: %s%s\n", same_text(event, "warning") ? "warning: " : "", text);
}

#define PRINT_LINE(event, format)                                                                  \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    print_line(event, format, arguments);                                                          \
    va_end(arguments)

void note(const char *format, ...) {
    PRINT_LINE("note", format);
}

void warn(const char *format, ...) {
    PRINT_LINE("warning", format);
}

/* These two run no exit handlers, as the library's threads may still be at work. */
void refuse(const char *format, ...) {
    PRINT_LINE("error", format);
    _exit(EXIT_BAD_INPUT);
}

void fail(const char *format, ...) {
    PRINT_LINE("error", format);
    if (resumable)
        note("%s is unfinished; to go on, give the same command with --resume", resumable);
    _exit(EXIT_FAILED);
}

void offer_resume(const char *path) {
    resumable = path;
}

void start_bar(double fraction) {
    bar.is_wanted = is_json || (isatty(STDERR_FILENO) && !same_text(getenv("TERM"), "dumb"));
    bar.first_fraction = fraction;
    bar.start_time = seconds_now();
    show_bar(fraction);
}

static int bar_width(void) {
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) || !size.ws_col)
        return WIDEST_BAR;
    return (int)clamp64(size.ws_col - BESIDE_BAR, 0, WIDEST_BAR);
}

/* Or 0 if it cannot be told yet. Wiring and initial values come before the first tick, and must not
 * count towards the pace. */
static double seconds_left(double now, double fraction) {
    static const double START_UP = 0.5, LEAST_MEASURED = 1;
    if (!bar.mark_time && fraction > bar.first_fraction && now - bar.start_time >= START_UP)
        bar.mark_time = now, bar.mark_fraction = fraction;
    double spent = now - bar.mark_time, gained = fraction - bar.mark_fraction;
    return bar.mark_time && spent >= LEAST_MEASURED && gained > 0 ? spent * (1 - fraction) / gained
                                                                  : 0;
}

void show_bar(double fraction) {
    double now = seconds_now();
    if (!bar.is_wanted || (bar.is_shown && now - bar.last_time < 0.1 && fraction < 1))
        return;
    bar.is_shown = true;
    bar.last_time = now;
    if (is_json) {
        fprintf(stderr, "{\"event\": \"progress\", \"fraction\": %.9g}\n", fraction);
        return;
    }
    char cells[WIDEST_BAR + 1] = "";
    for (int k = 0, width = bar_width(); k < width; k++)
        cells[k] = k + 0.5 < fraction * width ? '#' : '-';
    double left = seconds_left(now, fraction);
    fprintf(stderr, "\r[%s] %3d%%  %s%s\033[K", cells, (int)(100 * fraction),
            left > 0 ? time_label(left).text : "", left > 0 ? " left" : "");
}

void clear_bar(void) {
    if (bar.is_shown && !is_json)
        fputs("\r\033[K", stderr);
    bar.is_shown = false;
}

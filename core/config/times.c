/* A recording that is played at the tick's pace, though it says that it has another. */
#include "core/base/text.h"
#include "core/config/cells.h"
#include "core/config/reader.h"

#include <math.h>

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* "Time (ms)", "elapsed_time", "t[s]" or "seconds". */
bool names_times(const char *name) {
    static const char *const first_words[] = {"t",    "ms",      "s",    "sec",   "secs",
                                              "msec", "seconds", "zeit", "temps", "milliseconds"};
    name += strcspn(name, LETTERS);
    for (int k = 0; k < COUNT_OF(first_words); k++)
        if (is_word((Span){name, name + strspn(name, LETTERS)}, first_words[k]))
            return true;
    return strcasestr(name, "time") != NULL;
}

/* Times are rounded when they are printed, so each is held to its tick, not to the one before. */
static bool steps_by(const double *times, int64_t count, double tick) {
    for (int64_t k = 1; k < count; k++)
        if (!(fabs(times[k] - times[0] - (double)k * tick) <= tick / 4 + 1e-6 * fabs(times[k])))
            return false;
    return true;
}

/* A column that falls at once, such as T for a temperature, holds no times. NaN stands for a date
 * or a time of day. */
void check_times(const DataFile *file, const char *name, const double *times, int64_t count) {
    double tick = file->options->tick;
    if (count < 2 || times[1] < times[0] || steps_by(times, count, tick))
        return;
    double step = (times[count - 1] - times[0]) / (double)(count - 1);
    bool is_even = step > 0 && steps_by(times, count, step);
    doubt(file, file->place,
          "the column '%s' %s, but the input has no 'dt', so a row lasts one tick of %g; %s", name,
          is_even ? formatted(file->scratch, "steps by %g", step) : "has no even step", tick,
          is_even ? "give 'dt', in the configuration's unit of time"
                  : "resample it evenly, and give 'dt'");
}

#include "core/config/cells.h"

#include "core/base/error.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NUMBER = 400 };

#define FULL_WIDTH "\xEF\xBC" /* how East Asian digits and signs start */
#define NO_BREAK_SPACE "\xC2\xA0"
#define TYPOGRAPHIC_MINUS "\xE2\x88\x92"

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Drops `start` from the span if it begins with it. */
static bool take(Span *span, const char *start) {
    size_t length = strlen(start);
    bool found = (size_t)(span->end - span->at) >= length && memcmp(span->at, start, length) == 0;
    span->at += found ? length : 0;
    return found;
}

static Span trimmed(Span span) {
    while (take(&span, " ") || take(&span, "\t") || take(&span, NO_BREAK_SPACE))
        ;
    for (;;) {
        if (!is_empty(span) && is_blank(span.end[-1]))
            span.end--;
        else if (span.end - span.at >= 2 && memcmp(span.end - 2, NO_BREAK_SPACE, 2) == 0)
            span.end -= 2;
        else
            return span;
    }
}

/* #N/A, #DIV/0!, #WERT!: a row that starts with one is no comment. */
static bool is_spreadsheet_error(const char *at) {
    size_t length = strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    bool not_available =
        (length == 3 && strncmp(at, "#N/", 3) == 0) || (length == 2 && strncmp(at, "#NV", 3) == 0);
    return *at == '#' &&
           (not_available || (length >= 3 && (at[length + 1] == '!' || at[length + 1] == '?')));
}

static void find_comment(Line *line) {
    Span *text = &line->text;
    const char *start = trimmed(*text).at;
    for (const char *at = start; at < text->end; at++) {
        if (*at != '#' || is_spreadsheet_error(at))
            continue;
        /* A spreadsheet quotes a comment that holds a separator. */
        if (at == start || (at == start + 1 && *start == '"' && is_blank(at[1]))) {
            line->is_comment = true;
            text->at = at + strspn(at, "# ");
            return;
        }
        if (at[-1] == ' ' || (at[-1] == '\t' && is_blank(at[1])))
            text->end = at - 1;
    }
}

/* A lone "" is how a table of one column writes an empty cell. */
static bool is_empty_row(Span text) {
    if (text.end - text.at == 2 && strncmp(text.at, "\"\"", 2) == 0)
        return false;
    text = trimmed(text);
    return text.at + strspn(text.at, " \t\f,;\"") >= text.end;
}

bool next_line(Line *line) {
    while (*line->next) {
        const char *at = line->next, *end = at + strcspn(at, "\r\n");
        const char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *line = (Line){.text = {at, end}, .number = line->number + 1, .next = next};
        find_comment(line);
        if (!is_empty_row(line->text))
            return true;
    }
    return false;
}

/* The next of `marks` outside quotes and outside the brackets of a target such as w[0,2]. */
static const char *find_mark(Span span, const char *marks) {
    bool quoted = false, bracketed = false;
    for (const char *at = span.at; at < span.end; at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (*at == '[' || *at == ']')
            bracketed = *at == '[';
        else if (!quoted && !bracketed && !is_digit(*at) && strchr(marks, *at))
            return at;
    }
    return span.end;
}

char separator_of(Span line) {
    line = trimmed(line);
    if (find_mark(line, ";") < line.end)
        return ';';
    const char *tab = find_mark(line, "\t");
    if (tab < line.end) {
        Span before = trimmed((Span){line.at, tab}), after = trimmed((Span){tab, line.end});
        if (before.end[-1] != ',' && *after.at != ',') /* or else it pads */
            return '\t';
    }
    return find_mark(line, ",") < line.end ? ',' : ' ';
}

bool next_cell(Cells *cells, Span *cell) {
    if (cells->done)
        return false;
    bool blanks = cells->separator == ' ';
    if (blanks)
        cells->rest = trimmed(cells->rest);
    const char *end = find_mark(cells->rest, (char[]){cells->separator, blanks ? '\t' : '\0', 0});
    *cell = trimmed((Span){cells->rest.at, end});
    cells->done = end == cells->rest.end;
    cells->rest.at = end + !cells->done;
    if (cell->end - cell->at >= 2 && (*cell->at == '"' || *cell->at == '\'') &&
        cell->end[-1] == *cell->at)
        *cell = trimmed((Span){cell->at + 1, cell->end - 1});
    return true;
}

int64_t count_cells(Span line, char separator) {
    Cells cells = {.rest = line, .separator = separator};
    Span cell;
    int64_t count = 0;
    for (int64_t k = 1; next_cell(&cells, &cell); k++)
        count = is_empty(cell) ? count : k;
    return count;
}

static int copy_digits(Span *cell, char **into) {
    int count = 0;
    for (; !is_empty(*cell) && is_digit(*cell->at); count++)
        *(*into)++ = *cell->at++;
    return count;
}

static char take_sign(Span *cell) {
    if (take(cell, "-") || take(cell, TYPOGRAPHIC_MINUS))
        return '-';
    take(cell, "+");
    return '+';
}

/* Spells the number anew, because strtod would also take "0x1F", "nan" and a mere start. */
bool parse_number(Span cell, locale_t plain, Number *number) {
    char spelt[LONGEST_NUMBER + 8], *into = spelt;
    if (cell.end - cell.at > LONGEST_NUMBER)
        return false;
    *into++ = take_sign(&cell);
    int whole = copy_digits(&cell, &into);
    number->mark = (char)(take(&cell, ".") ? '.' : take(&cell, ",") ? ',' : '\0');
    *into++ = '.';
    int fraction = copy_digits(&cell, &into);
    number->may_be_more =
        whole >= 1 && whole <= 3 && spelt[1] != '0' && fraction == 3 && is_empty(cell);
    if (!is_empty(cell) && strchr("eEdD", *cell.at)) { /* Fortran writes 1.0D+03 */
        cell.at++;
        *into++ = 'e';
        *into++ = take_sign(&cell);
        if (!copy_digits(&cell, &into))
            return false;
    }
    *into = '\0';
    if (whole + fraction == 0 || !is_empty(cell))
        return false;
    number->value = strtod_l(spelt, NULL, plain);
    return true;
}

bool is_missing_value(Span cell) {
    static const char *const words[] = {"nan",  "inf",  "infinity",    "n/a", "<na>",
                                        "null", "none", "missing",     "-",   "--",
                                        "?",    ".",    "\xE2\x80\x94"};
    if (cell.end - cell.at > 1)
        take_sign(&cell);
    size_t length = (size_t)(cell.end - cell.at);
    for (int k = 0; k < COUNT_OF(words); k++)
        if (length == strlen(words[k]) && strncasecmp(cell.at, words[k], length) == 0)
            return true;
    /* Na is sodium. */
    return (length == 2 && strncmp(cell.at, "NA", 2) == 0) ||
           (length && is_spreadsheet_error(cell.at));
}

bool resembles_number(Span cell) {
    if (is_missing_value(cell) || take(&cell, FULL_WIDTH))
        return true;
    while (!is_empty(cell) && (*cell.at & 0x80 || strchr("+-.,<>=~$([ '\"", *cell.at)))
        cell.at++;
    return !is_empty(cell) && is_digit(*cell.at);
}

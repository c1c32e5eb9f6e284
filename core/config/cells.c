#include "core/config/cells.h"

#include "core/base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NUMBER = 400 };

#define EM_DASH "\xE2\x80\x94"
#define FULL_WIDTH "\xEF\xBC" /* how East Asian digits and signs start */
#define NO_BREAK_SPACE "\xC2\xA0"
#define TYPOGRAPHIC_MINUS "\xE2\x88\x92"

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Greek, Cyrillic and East Asian letters too, by their first byte; signs such as ± are none. */
static bool is_letter(char c) {
    unsigned char byte = (unsigned char)c;
    return (unsigned)((byte | 0x20) - 'a') < 26 || (byte >= 0xC3 && byte != 0xE2 && byte != 0xEF);
}

bool same_span(Span a, Span b) {
    return a.end - a.at == b.end - b.at && memcmp(a.at, b.at, (size_t)(a.end - a.at)) == 0;
}

bool is_word(Span span, const char *word) {
    size_t length = (size_t)(span.end - span.at);
    return length == strlen(word) && strncasecmp(span.at, word, length) == 0;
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

/* "Trace #1" is a name. */
static bool numbers_a_name(const char *start, const char *mark) {
    return mark - start >= 2 && is_letter(mark[-2]) && is_digit(mark[1]);
}

static void find_comment(Line *line) {
    Span *text = &line->text;
    const char *start = trimmed(*text).at;
    bool quoted = false;
    for (const char *at = start; at < text->end; at++) {
        quoted ^= *at == '"';
        if (*at != '#' || is_spreadsheet_error(at))
            continue;
        /* A spreadsheet quotes a comment that holds a separator. */
        if (at == start || (at == start + 1 && *start == '"' && is_blank(at[1]))) {
            line->is_comment = true;
            text->at = at + strspn(at, "# ");
            return;
        }
        if (quoted || numbers_a_name(start, at))
            continue;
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

/* A spreadsheet quotes a cell that has a line break in it. A stray quote is left alone. */
static const char *end_of_line(const char *start) {
    const char *at = start, *end = start + strcspn(start, "\r\n");
    while ((at += strcspn(at, "\"#\r\n")) < end) {
        if (*at == '#' && (at == start || is_blank(at[-1])))
            break;
        if (*at++ != '"' || (at - 1 > start && !strchr(",;\t", at[-2])))
            continue;
        while (at += strcspn(at, "\""), at[0] && at[1] == '"')
            at += 2;
        if (!*at || !strchr(",;\t\r\n", *++at))
            break;
        if (at > end)
            end = at + strcspn(at, "\r\n");
    }
    return end;
}

static int64_t count_breaks(Span text) {
    int64_t count = 0;
    for (const char *at = text.at; (at += strcspn(at, "\r\n")) < text.end; at++)
        count += at[0] != '\r' || at[1] != '\n';
    return count;
}

bool next_line(Line *line) {
    while (*line->next) {
        const char *at = line->next, *end = end_of_line(at);
        const char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *line = (Line){.text = {at, end}, .number = line->number + line->breaks + 1, .next = next};
        line->breaks = count_breaks(line->text);
        find_comment(line);
        if (!is_empty_row(line->text))
            return true;
    }
    return false;
}

bool next_plain_line(Line *line) {
    while (next_line(line))
        if (!line->is_comment)
            return true;
    return false;
}

/* The next of `marks` outside quotes and outside the brackets of a target such as w[0,2]. */
static const char *find_mark(Span span, const char *marks) {
    bool quoted = false, bracketed = false;
    for (const char *at = span.at; at < span.end; at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (*at == '[' || *at == ']')
            bracketed = *at == '[' && at[1 + strcspn(at + 1, "[]\r\n")] == ']';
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

Span first_cell(Span line, char separator) {
    Span cell;
    next_cell(&(Cells){.rest = line, .separator = separator}, &cell);
    return cell;
}

int64_t count_cells(Span line, char separator) {
    Cells cells = {.rest = line, .separator = separator};
    Span cell;
    int64_t count = 0;
    for (int64_t k = 1; next_cell(&cells, &cell); k++)
        count = is_empty(cell) ? count : k;
    return count;
}

int64_t count_all_cells(Span line, char separator) {
    Cells cells = {.rest = line, .separator = separator};
    int64_t count = 0;
    for (Span cell; next_cell(&cells, &cell);)
        count++;
    return count;
}

bool counts_up(Cells cells) {
    Span cell;
    for (int64_t k = 0; next_cell(&cells, &cell); k++) {
        char name[24];
        snprintf(name, sizeof name, "%" PRId64, k);
        if (!is_word(cell, name))
            return false;
    }
    return true;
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

static bool is_no_finite_number(Span cell) {
    static const char *const words[] = {"nan", "inf", "infinity", "<na>"};
    if (cell.end - cell.at > 1)
        take_sign(&cell);
    for (int k = 0; k < COUNT_OF(words); k++)
        if (is_word(cell, words[k]))
            return true;
    /* Na is sodium. */
    return (cell.end - cell.at == 2 && strncmp(cell.at, "NA", 2) == 0) ||
           (!is_empty(cell) && is_spreadsheet_error(cell.at));
}

bool is_missing_value(Span cell) {
    static const char *const words[] = {"n/a", "null", "none", "missing", "-",
                                        "--",  "?",    ".",    EM_DASH};
    for (int k = 0; k < COUNT_OF(words); k++)
        if (is_word(cell, words[k]))
            return true;
    return is_no_finite_number(cell);
}

bool begins_like_number(Span cell) {
    const char *at = cell.at;
    while (at < cell.end && !is_digit(*at) &&
           (*at & 0x80 ? !is_letter(*at) : strchr("+-.,<>=~$([ '\"", *at) != NULL))
        at++;
    return (at < cell.end && is_digit(*at)) || is_no_finite_number(cell) ||
           (take(&cell, FULL_WIDTH) && !is_empty(cell));
}

bool resembles_number(Span cell) {
    return begins_like_number(cell) || is_missing_value(cell);
}

bool any_resembles_number(Span line, char separator) {
    Cells cells = {.rest = line, .separator = separator};
    for (Span cell; next_cell(&cells, &cell);)
        if (resembles_number(cell))
            return true;
    return false;
}

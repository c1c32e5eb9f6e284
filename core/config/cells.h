/* The lines of a table of text, their cells, and the numbers in them. */
#ifndef NB_CORE_CONFIG_CELLS_H
#define NB_CORE_CONFIG_CELLS_H

#include <locale.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Span {
    const char *at, *end;
} Span;

static inline bool is_empty(Span span) {
    return span.at == span.end;
}

/* Start with {.next = text}. */
typedef struct Line {
    Span text; /* of a comment, what follows the #; otherwise without a comment at the end */
    bool is_comment;
    int64_t number;
    const char *next;
} Line;

/* Moves to the next line that holds more than blanks and separators. */
bool next_line(Line *line);

/* What parts this line's cells, judged by it alone: ';', '\t', ',', or ' ' for runs of blanks. */
char separator_of(Span line);

/* Start with {line, separator}. */
typedef struct Cells {
    Span rest;
    char separator;
    bool done;
} Cells;

/* Gives the next cell without its padding and quotes. */
bool next_cell(Cells *cells, Span *cell);

/* The number of cells up to the last that is not empty. */
int64_t count_cells(Span line, char separator);

typedef struct Number {
    double value;
    char mark;        /* the decimal mark: '.', ',' or none */
    bool may_be_more; /* as in 1,234: the mark could also part thousands */
} Number;

/* Reads a whole cell as a decimal number with either mark. `plain` is the "C" locale. */
bool parse_number(Span cell, locale_t plain, Number *number);

/* NaN, NA, #DIV/0! and the like: what programs write where they have no number. */
bool is_missing_value(Span cell);

/* Whether a cell was probably meant as a number, sound or not. */
bool resembles_number(Span cell);

#endif

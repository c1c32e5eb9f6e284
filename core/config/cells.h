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

bool same_span(Span a, Span b);

/* Whether the span is this word, in either case. */
bool is_word(Span span, const char *word);

/* Start with {.next = text}. */
typedef struct Line {
    Span text; /* of a comment, what follows the #; otherwise without a comment at the end */
    bool is_comment;
    int64_t number, breaks; /* a quoted cell may hold line breaks */
    const char *next;
} Line;

/* Moves to the next line that holds more than blanks and separators. */
bool next_line(Line *line);

/* The same, but past comments. */
bool next_plain_line(Line *line);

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

Span first_cell(Span line, char separator);

/* The number of cells up to the last that is not empty, and of all. */
int64_t count_cells(Span line, char separator);
int64_t count_all_cells(Span line, char separator);

/* Whether the cells are 0, 1, 2...: the names that pandas gives to columns that have none. */
bool counts_up(Cells cells);

typedef struct Number {
    double value;
    char mark;        /* the decimal mark: '.', ',' or none */
    bool may_be_more; /* as in 1,234: the mark could also part thousands */
} Number;

/* Reads a whole cell as a decimal number with either mark. `plain` is the "C" locale. */
bool parse_number(Span cell, locale_t plain, Number *number);

/* NaN, NA, #DIV/0! and the like: what programs write where they have no number. */
bool is_missing_value(Span cell);

/* Whether a cell starts as a number does, or is NA, NaN or the like. No label may. */
bool begins_like_number(Span cell);

/* Whether a cell was probably meant as a number, sound or not: those, and any missing value. */
bool resembles_number(Span cell);
bool any_resembles_number(Span line, char separator);

#endif

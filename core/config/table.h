/* A table of text while it is read. Each step below fills in its part of the Table. */
#ifndef NB_CORE_CONFIG_TABLE_H
#define NB_CORE_CONFIG_TABLE_H

#include "core/base/text.h"
#include "core/config/cells.h"
#include "core/config/reader.h"

typedef struct Column {
    enum { AS_NOTHING, AS_NUMBERS, AS_LABELS } use;
    bool has_number, has_word, has_gap; /* among its cells; a gap is "-", "none" or the like */
    int64_t slot;                       /* among the numbers of a row, or among the labels */
} Column;

/* A line that is absent has the number 0. */
typedef struct Table {
    const DataFile *file;
    locale_t plain;

    Line start;         /* stands before the first line that counts */
    Line first, last;   /* of the rows */
    Line trailer;       /* the line that ends them */
    Line title, remark; /* the last plain line above the rows, and the last comment below that */
    Line over_title;    /* the plain line above the title */
    Line model;         /* the row whose form the others are held to */
    int64_t rows;
    char separator;
    bool is_igor;

    Line header;
    char header_separator;
    int64_t columns;    /* in the file */
    bool lacks_corner;  /* the header's names start at the second column */
    bool has_row_names; /* the first column holds labels, even if they are numbers */

    Column *column;
    Strings names;  /* of all columns, or none */
    int64_t margin; /* empty columns on the left, which do not count */
    bool has_labels;
    Data data;

    /* For each decimal mark, point and comma: a line that has it, and one where it is in doubt. */
    int64_t mark_line[2], doubt_line[2];
    int64_t marked_cells;
} Table;

/* rows.c */
void find_rows(Table *table, const char *text);
void check_skipped_lines(const Table *table);

/* header.c */
void find_header(Table *table);

/* ",gain,tau" or ",0,1"; but under a line of names `above`, ",0" is a row with an empty cell. */
bool has_empty_corner(const Line *line, const Line *above, char separator);

/* columns.c: tells numbers from labels, and gives the data its shape and names. */
void sort_columns(Table *table);
void check_columns(const Table *table);

const char *line_place(const Table *table, int64_t number);

/* A name or a label, with "" undone, and blanks for control characters. */
const char *cell_text(Arena *arena, Span cell);

#endif

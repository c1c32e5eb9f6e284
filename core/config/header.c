/* Finds the line that names a table's columns. */
#include "core/config/table.h"

/* ",V1,7a" above a row with a first cell, or ",10,20" above one that starts with a label. */
static bool heads_named_rows(Line line, Cells names, char separator) {
    if (!next_plain_line(&line))
        return false;
    Cells cells = {.rest = line.text, .separator = separator};
    Span first, name, cell;
    if (!next_cell(&cells, &first) || is_empty(first))
        return false;
    while (next_cell(&names, &name) && next_cell(&cells, &cell))
        if (!is_empty(name) && !resembles_number(name) && resembles_number(cell))
            return true;
    return !resembles_number(first);
}

bool has_empty_corner(const Line *line, const Line *above, char separator) {
    Cells cells = {.rest = line->text, .separator = separator};
    Span cell;
    if (!line->number || !next_cell(&cells, &cell) || !is_empty(cell) || cells.done)
        return false;
    bool under_names = above && above->number &&
                       count_cells(above->text, separator) == count_cells(line->text, separator);
    return !any_resembles_number(line->text, separator) ||
           (!under_names && (counts_up(cells) || heads_named_rows(*line, cells, separator)));
}

/* A first row whose last cells are empty still has room for every name. */
static bool try_header(Table *table, const Line *line, char separator, bool lacks_corner) {
    if (!line->number)
        return false;
    int64_t names = count_cells(line->text, separator) + lacks_corner;
    int64_t room =
        line->is_comment ? table->columns : count_all_cells(table->first.text, table->separator);
    if (names < table->columns || names > room)
        return false;
    table->header = *line;
    table->header_separator = separator;
    table->columns = names;
    table->lacks_corner = lacks_corner;
    table->has_row_names =
        !lacks_corner && names > 1 && is_empty(first_cell(line->text, separator));
    return true;
}

/* A square matrix whose rows are labelled as its columns. Then labels may begin like numbers. */
static bool try_repeated_header(Table *table, Line line, Line first, int64_t rows) {
    char separator = table->separator;
    if (!line.number || rows < 2 || count_cells(first.text, separator) != rows + 1)
        return false;
    int64_t names = count_cells(line.text, separator);
    Cells cells = {.rest = line.text, .separator = separator};
    Span name;
    Number number;
    if (names != rows && (names != rows + 1 || !next_cell(&cells, &name) ||
                          parse_number(name, table->plain, &number)))
        return false;
    Line row = first;
    for (int64_t k = 0; k < rows && next_cell(&cells, &name); k++, next_plain_line(&row))
        if (!same_span(name, first_cell(row.text, separator)))
            return false;
    table->first = first;
    table->rows = rows;
    table->columns = rows + 1;
    try_header(table, &line, separator, names == rows);
    table->has_row_names = true;
    table->over_title = (Line){0};
    return true;
}

void find_header(Table *table) {
    const Line *remark = &table->remark, *title = &table->title;
    char separator = table->separator;
    Line second = table->first;
    next_plain_line(&second);
    if (try_repeated_header(table, table->first, second, table->rows - 1) ||
        try_repeated_header(table, *title, table->first, table->rows))
        return;
    table->columns = max64(1, count_cells(table->first.text, separator));
    if (has_empty_corner(title, NULL, separator) && try_header(table, title, separator, false))
        return;
    if (try_header(table, remark, separator, false) || try_header(table, title, separator, false))
        return;
    const Line *last = remark->number ? remark : title;
    if (!last->number || try_header(table, last, separator_of(last->text), false))
        return;
    /* R and Igor give their first column no name. */
    if (!resembles_number(first_cell(table->first.text, separator)) &&
        !try_header(table, last, separator, true) && table->columns > 2)
        try_header(table, last, separator_of(last->text), true);
}

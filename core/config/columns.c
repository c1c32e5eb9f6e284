/* Tells a table's columns of numbers from those of labels, and keeps those that are asked for. */
#include "core/config/table.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

static void read_names(Table *table) {
    Arena *arena = table->file->arena;
    Cells cells = {.rest = table->header.text, .separator = table->header_separator};
    if (table->lacks_corner)
        PUSH(arena, table->names, "");
    for (Span cell; table->names.count < table->columns && next_cell(&cells, &cell);) {
        if (table->header_separator == ' ' && !is_empty(cell) && cell.end[-1] == ',')
            cell.end--; /* as in "a, b" */
        PUSH(arena, table->names, cell_text(arena, cell));
    }
}

static const char *name_of(const Table *table, int64_t k) {
    return table->names.count ? table->names.items[k] : "";
}

/* Most tables are settled by their first row. */
static void survey(Table *table) {
    Line line = table->first;
    bool is_settled = false;
    for (int64_t row = 0; row < table->rows && !is_settled; row++, next_plain_line(&line)) {
        Cells cells = {.rest = line.text, .separator = table->separator};
        Span cell;
        int64_t settled = 0;
        for (int64_t k = 0; k < table->columns && next_cell(&cells, &cell); k++) {
            Column *column = &table->column[k];
            if (begins_like_number(cell))
                column->has_number = true;
            else if (is_missing_value(cell))
                column->has_gap = true;
            else
                column->has_word |= !is_empty(cell);
            settled += column->has_number;
        }
        is_settled = settled == table->columns && !table->has_row_names;
    }
}

static bool is_blank_column(const Table *table, int64_t k) {
    const Column *column = &table->column[k];
    return !column->has_number && !column->has_word && !column->has_gap && !*name_of(table, k);
}

/* A sheet may start at its second column, and Igor indents its rows. */
static void find_margin(Table *table) {
    if (!table->header.number && table->rows == 1 && table->separator != '\t')
        return;
    while (table->margin + 1 < table->columns && is_blank_column(table, table->margin))
        table->margin++;
}

static bool holds_labels(const Table *table, int64_t k) {
    const Column *column = &table->column[k];
    if (k == 0 && table->has_row_names)
        return true;
    /* Between blanks, a word behind a number is its unit, unless the header names it. */
    bool may_be_unit = table->separator == ' ' && k > 0 && column[-1].has_number &&
                       (!table->header.number || table->lacks_corner);
    return column->has_word && !column->has_number && !may_be_unit;
}

static void keep_as_numbers(Table *table, int64_t k) {
    Data *data = &table->data;
    table->column[k].use = AS_NUMBERS;
    table->column[k].slot = data->shape[1]++;
    if (table->names.count)
        PUSH(table->file->arena, data->header, name_of(table, k));
}

static void keep_as_labels(Table *table, int64_t k) {
    TextColumn *labels = NEW(table->file->arena, TextColumn);
    labels->name = name_of(table, k);
    table->column[k].use = AS_LABELS;
    table->column[k].slot = table->data.labels.count;
    PUSH(table->file->arena, table->data.labels, labels);
}

/* The numbers that pandas gives to rows tell nothing. */
static void keep_all(Table *table) {
    for (int64_t k = table->margin; k < table->columns; k++)
        if (table->header.number && is_blank_column(table, k))
            continue;
        else if (!holds_labels(table, k))
            keep_as_numbers(table, k);
        else if (table->column[k].has_word || *name_of(table, k))
            keep_as_labels(table, k);
}

static void keep_picked(Table *table) {
    const DataOptions *options = table->file->options;
    Strings names = table->names;
    if (names.count)
        names = (Strings){names.items + table->margin, names.count - (int)table->margin};
    const int64_t *places = picked_places(table->file, names, table->columns - table->margin);
    if (options->transpose && holds_labels(table, table->margin) &&
        table->column[table->margin].has_word)
        keep_as_labels(table, table->margin); /* they become the header */
    for (int n = 0; n < options->columns.count; n++) {
        int64_t k = table->margin + places[n];
        if (table->column[k].use != AS_NOTHING)
            continue;
        if (!holds_labels(table, k) || !table->column[k].has_word)
            keep_as_numbers(table, k);
        else if (options->needs_header)
            keep_as_labels(table, k);
        else
            refuse(table->file->place,
                   "column %" PRId64 " holds labels, not numbers; 'columns' counts all of the "
                   "file's columns, from 0",
                   places[n]);
    }
}

void sort_columns(Table *table) {
    const DataOptions *options = table->file->options;
    table->data = (Data){.ndim = 2, .shape = {table->rows}, .is_table = true};
    table->column = NEW_ARRAY(table->file->scratch, Column, table->columns);
    if (table->header.number)
        read_names(table);
    survey(table);
    find_margin(table);
    for (int64_t k = table->margin; k < table->columns; k++)
        table->has_labels |= holds_labels(table, k);
    if (options->columns.count)
        keep_picked(table);
    else
        keep_all(table);
    /* An axis may take only its labels from the file. */
    if (!table->data.shape[1] &&
        !(options->needs_header && options->columns.count && !options->transpose))
        refuse(line_place(table, table->first.number), "the table has no column of numbers");
}

/* Doubts */

static int position_in(Strings texts, const char *text) {
    for (int k = 0; k < texts.count; k++)
        if (same_text(texts.items[k], text))
            return k;
    return -1;
}

/* Labels are not matched, so such a matrix would connect the wrong areas. */
static void check_order(const Table *table, const TextColumn *labels) {
    Strings header = table->data.header, rows = labels->texts;
    if (header.count != rows.count || table->file->options->columns.count)
        return;
    int k = 0;
    while (k < rows.count && same_text(rows.items[k], header.items[k]))
        k++;
    if (k < rows.count && position_in(header, rows.items[k]) > k &&
        position_in(rows, header.items[k]) > k)
        doubt(table->file, table->file->place,
              "row %d is '%s', but column %d is '%s', and both are taken in the file's order; "
              "sort them alike, or reorder the columns with 'columns'",
              k, rows.items[k], k, header.items[k]);
}

static void check_truth_values(const Table *table, const TextColumn *labels) {
    FOR_EACH (text, labels->texts)
        if (strcasecmp(text, "true") != 0 && strcasecmp(text, "false") != 0)
            return;
    doubt(table->file, table->file->place,
          "a column of TRUE and FALSE is skipped as labels; write 1 and 0, or leave it out with "
          "'columns'");
}

static void check_encoding(const Table *table, const TextColumn *labels) {
    FOR_EACH (text, labels->texts) {
        char *mended = formatted(table->file->scratch, "%s", text);
        mend_encoding(mended);
        if (!same_text(mended, text)) {
            doubt(table->file, table->file->place,
                  "the label '%s' is not UTF-8, and loses letters; save the file as UTF-8", mended);
            return;
        }
    }
}

/* A spreadsheet's last row may sum up the others. `columns` may have left its label out. */
static void check_last_row(const Table *table) {
    static const char *const words[] = {"total", "totals", "grand total", "sum", "mean", "average"};
    Cells cells = {.rest = table->last.text, .separator = table->separator};
    for (Span cell; table->rows > 1 && next_cell(&cells, &cell);)
        for (int k = 0; k < COUNT_OF(words); k++)
            if (is_word(cell, words[k])) {
                doubt(table->file, line_place(table, table->last.number),
                      "the row '%s' is read like the others; if it sums them up, start it with #",
                      cell_text(table->file->scratch, cell));
                return;
            }
}

/* Read anew, since `columns` may have left the times out. */
static void check_first_column(const Table *table) {
    int64_t k = table->margin;
    while (k < table->columns && holds_labels(table, k))
        k++;
    if (k + 1 >= table->columns || !names_times(name_of(table, k)))
        return;
    double *times = NEW_ARRAY(table->file->scratch, double, table->rows);
    Line line = table->first;
    for (int64_t row = 0; row < table->rows; row++, next_plain_line(&line)) {
        Cells cells = {.rest = line.text, .separator = table->separator};
        Span cell = {0};
        Number number;
        for (int64_t n = 0; n <= k; n++)
            next_cell(&cells, &cell);
        times[row] = parse_number(cell, table->plain, &number) ? number.value : NAN;
    }
    check_times(table->file, name_of(table, k), times, table->rows);
}

void check_columns(const Table *table) {
    const DataOptions *options = table->file->options;
    FOR_EACH (labels, table->data.labels)
        if (options->needs_header) {
            check_encoding(table, labels);
        } else {
            check_order(table, labels);
            check_truth_values(table, labels);
        }
    check_last_row(table);
    if (options->tick && !options->transpose)
        check_first_column(table);
}

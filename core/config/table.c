/* Reads the rows of a table of text, and refuses what was probably not meant as it parses. */
#include "core/config/table.h"

#include <inttypes.h>
#include <math.h>

const char *line_place(const Table *table, int64_t number) {
    return formatted(table->file->scratch, "%s, line %" PRId64, table->file->place, number);
}

const char *cell_text(Arena *arena, Span cell) {
    char *text = formatted(arena, "%.*s", (int)min64(cell.end - cell.at, 1000), cell.at);
    char *into = text;
    for (const char *at = text; *at; at += at[0] == '"' && at[1] == '"' ? 2 : 1)
        if (*at != '\r')
            *into++ = (unsigned char)*at < ' ' && *at != '\t' ? ' ' : *at;
    *into = '\0';
    return text;
}

static _Noreturn void refuse_cell(const Table *table, const Line *line, int64_t column, Span cell,
                                  const char *fault) {
    bool may_be_title = line->number == table->first.number && !table->header.number;
    bool may_be_label = table->column[column].has_word && table->columns > 1;
    refuse(line_place(table, line->number), "cell %" PRId64 ", '%.*s', %s%s%s", column + 1,
           (int)min64(cell.end - cell.at, 60), cell.at, fault,
           may_be_title ? "; if this line is a title or a header, start it with #" : "",
           may_be_label ? ". Labels that begin like numbers need the first column, without a name, "
                          "or must be left out with 'columns'"
                        : "");
}

/* 1,234 is in doubt in a table that also has decimal points, and 1.234 beside decimal commas. */
static void note_mark(Table *table, const Line *line, const Number *number) {
    int comma = number->mark == ',';
    table->marked_cells++;
    table->mark_line[comma] = line->number;
    if (number->may_be_more)
        table->doubt_line[comma] = line->number;
    for (int k = 0; k < 2; k++)
        if (table->doubt_line[k] && table->mark_line[!k])
            refuse(line_place(table, table->doubt_line[k]),
                   "a number can be read in two ways: its '%c' may part thousands, as line %" PRId64
                   " has a '%c'; use one decimal mark and no thousands separators",
                   k ? ',' : '.', table->mark_line[!k], k ? '.' : ',');
}

static double read_cell(Table *table, const Line *line, int64_t column, Span cell) {
    Number number = {0};
    if (is_empty(cell))
        refuse(line_place(table, line->number),
               "cell %" PRId64 " is empty; fill it in, or remove the row", column + 1);
    bool parsed = parse_number(cell, table->plain, &number);
    if (parsed ? !isfinite(number.value) : is_missing_value(cell))
        refuse_cell(table, line, column, cell, "is not a finite number; replace it");
    if (!parsed)
        refuse_cell(table, line, column, cell,
                    resembles_number(cell)
                        ? "is not a plain number; write it without units and thousands separators"
                        : "is not a number; a note among the rows starts with #");
    if (number.mark == ',' && table->separator != ';' && table->separator != '\t')
        refuse_cell(table, line, column, cell,
                    "can be read in two ways; write a decimal point and no thousands separators, "
                    "or part the cells with semicolons");
    if (number.mark)
        note_mark(table, line, &number);
    return number.value;
}

static void read_row(Table *table, const Line *line, double *values) {
    Arena *arena = table->file->arena;
    Cells cells = {.rest = line->text, .separator = table->separator};
    int64_t count = 0;
    bool too_long = false;
    for (Span cell; next_cell(&cells, &cell); count++) {
        const Column *column = count < table->columns ? &table->column[count] : NULL;
        if (!column)
            too_long |= !is_empty(cell);
        else if (column->use == AS_NUMBERS)
            values[column->slot] = read_cell(table, line, count, cell);
        else if (column->use == AS_LABELS)
            PUSH(arena, table->data.labels.items[column->slot]->texts, cell_text(arena, cell));
    }
    if (too_long || count < table->columns)
        refuse(line_place(table, line->number),
               "the row has %" PRId64 " cells, but line %" PRId64 " has %" PRId64
               "; give every row the same number, parted in the same way",
               count, table->header.number ? table->header.number : table->first.number,
               table->columns);
}

static void read_rows(Table *table) {
    const DataFile *file = table->file;
    Data *data = &table->data;
    /* A ragged table is refused before it has filled more than its text could. */
    data->count = min64(size_mul(table->rows, data->shape[1]), file->bytes + 2 * data->shape[1]);
    check_room(file, size_mul(data->count, sizeof(double)));
    data->values = NEW_ARRAY(file->arena, double, data->count);
    Line line = table->first;
    for (int64_t row = 0; row < table->rows; row++, next_plain_line(&line))
        read_row(table, &line, data->values + row * data->shape[1]);
}

static _Noreturn void refuse_header(const Table *table) {
    const Line *line = table->title.number ? &table->title : &table->remark;
    if (!line->number)
        refuse(line_place(table, table->first.number),
               "the numbers have no header; name each column's target in a line above them");
    refuse(line_place(table, line->number),
           "the header has %" PRId64 " names, but line %" PRId64 " has %" PRId64 " cells%s",
           count_cells(line->text, separator_of(line->text)), table->first.number, table->columns,
           table->separator == ',' ? "; if its commas are decimal marks, write points" : "");
}

static bool first_column_counts_rows(const Data *data) {
    for (int64_t row = 0; row < data->shape[0]; row++)
        if (data->values[row * data->shape[1]] != (double)row + (data->values[0] == 1))
            return false;
    return data->shape[0] > 1;
}

/* Fewer names than cells, and no decimal point anywhere: the commas may be decimal marks. */
static void check_commas(const Table *table) {
    const Line *title = &table->title;
    if (!title->number || table->separator != ',' || table->marked_cells ||
        (table->header.number && !table->lacks_corner) || table->has_row_names)
        return;
    int64_t names = count_cells(title->text, ',');
    bool lacks_some = table->has_labels && names > 1 && names < table->columns;
    if (lacks_some || (names && 2 * names == table->columns && !table->header.number))
        refuse(line_place(table, table->first.number),
               "the row can be read in two ways, since line %" PRId64 " names %s columns; "
               "write decimal points, or start a title with #",
               title->number, lacks_some ? "fewer" : "half as many");
}

static void check_without_header(const Table *table) {
    const Data *data = &table->data;
    const Line *title = &table->title;
    int64_t names = title->number ? count_cells(title->text, table->separator) : 0;
    if (table->has_labels && table->rows == 1 &&
        (table->separator == ' ' || data->count < 2 || table->trailer.number))
        refuse(line_place(table, table->first.number),
               "the file has no row of numbers, but for this line, which may be a title; if it is "
               "a row with labels, put a header above it");
    if (names && names + 1 == table->columns && table->column[0].use == AS_NUMBERS &&
        !table->column[0].slot && first_column_counts_rows(data))
        refuse(line_place(table, title->number),
               "the first column has no name and seems to number the rows; name it, remove it, or "
               "start a title with #");
    if (table->columns > 2 && table->rows > 2 &&
        table->marked_cells == data->count - data->shape[1] &&
        counts_up((Cells){.rest = table->first.text, .separator = table->separator}))
        refuse(line_place(table, table->first.number),
               "0, 1, 2... can be read in two ways; start the line with # if it names the columns, "
               "or write 0.0 if it is a row");
}

static void free_locale(void *locale) {
    freelocale(locale);
}

Data read_table(const DataFile *file) {
    Table table = {.file = file, .plain = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    if (!table.plain)
        fail(NB_NO_MEMORY, "out of host memory");
    arena_defer(file->scratch, free_locale, table.plain);
    find_rows(&table, read_text(file));
    find_header(&table);
    sort_columns(&table);
    read_rows(&table);

    if (file->options->needs_header && !file->options->transpose && !table.header.number)
        refuse_header(&table);
    check_commas(&table);
    if (!table.header.number)
        check_without_header(&table);
    check_skipped_lines(&table);
    check_columns(&table);
    return table.data;
}

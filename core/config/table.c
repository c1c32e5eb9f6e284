/* A table of text: finds where its numbers start and what names them, then reads every row.
 * The danger is a damaged first row that passes for a title and is silently lost. */
#include "core/base/text.h"
#include "core/config/cells.h"
#include "core/config/reader.h"

#include <inttypes.h>
#include <math.h>

typedef struct Table {
    const DataFile *file;
    locale_t plain;
    Line first;         /* of the numbers */
    Line title, remark; /* the last plain line above them, and the last comment below that */
    Line header;        /* one of those two; a line that is absent has the number 0 */
    char separator, header_separator;
    int64_t columns; /* with the labels */
    bool has_labels; /* a first column with an empty name */
    /* For each decimal mark, point and comma: a line that has it, and one where it is in doubt. */
    int64_t mark_line[2], doubt_line[2];
    int64_t marked_cells;
} Table;

static const char *line_place(const Table *table, int64_t number) {
    return formatted(table->file->scratch, "%s, line %" PRId64, table->file->place, number);
}

static Span first_cell(const Line *line, char separator) {
    Span cell;
    next_cell(&(Cells){.rest = line->text, .separator = separator}, &cell);
    return cell;
}

static bool next_row(Line *line) {
    while (next_line(line))
        if (!line->is_comment)
            return true;
    return false;
}

/* Finding the numbers */

/* Whether the cells are 0, 1, 2...: the names that pandas gives to columns that have none. */
static bool counts_up(Cells cells) {
    Span cell;
    for (int64_t k = 0; next_cell(&cells, &cell); k++) {
        char name[24];
        int length = snprintf(name, sizeof name, "%" PRId64, k);
        if (cell.end - cell.at != length || memcmp(cell.at, name, (size_t)length) != 0)
            return false;
    }
    return true;
}

static bool any_resembles_number(const Line *line, char separator) {
    Cells cells = {.rest = line->text, .separator = separator};
    for (Span cell; next_cell(&cells, &cell);)
        if (resembles_number(cell))
            return true;
    return false;
}

/* ",gain,tau" or ",0,1"; but under a line of names, ",0" is a row with an empty cell. */
static bool names_labelled_rows(const Line *line, const Line *above, char separator) {
    Cells cells = {.rest = line->text, .separator = separator};
    Span cell;
    if (!line->number || !next_cell(&cells, &cell) || !is_empty(cell) || cells.done)
        return false;
    bool under_names = above && above->number &&
                       count_cells(above->text, separator) == count_cells(line->text, separator);
    return !any_resembles_number(line, separator) || (counts_up(cells) && !under_names);
}

static bool is_row(const Table *table, const Line *line) {
    char separator = separator_of(line->text);
    Cells cells = {.rest = line->text, .separator = separator};
    Span cell;
    if (names_labelled_rows(&table->title, NULL, separator))
        next_cell(&cells, &cell);
    else if (names_labelled_rows(line, &table->title, separator))
        return false;
    bool any = false;
    for (Number number; next_cell(&cells, &cell); any |= !is_empty(cell))
        if (!is_empty(cell) && !is_missing_value(cell) &&
            !parse_number(cell, table->plain, &number))
            return false;
    return any;
}

/* The nearest line above the sound rows may be a row with a slip in it, such as "0.5,l0". */
static bool is_damaged_row(const Table *table, const Line *line, const Line *above) {
    char separator = table->separator;
    if (!line->number || names_labelled_rows(line, NULL, separator))
        return false;
    char own = separator_of(line->text);
    Number number;
    if (!count_cells(line->text, own) || parse_number(first_cell(line, own), table->plain, &number))
        return true;
    int64_t columns = count_cells(table->first.text, separator);
    if (count_cells(line->text, separator) == columns)
        return any_resembles_number(line, separator);
    bool under_names = above->number && count_cells(above->text, separator) == columns;
    return under_names && any_resembles_number(line, own);
}

static void start_at(Table *table, const Line *line) {
    table->first = *line;
    table->separator = table->header_separator = separator_of(line->text);
}

/* Without a sound row, reading starts at the likeliest, so that its fault is named. */
static void find_numbers(Table *table, const char *text) {
    Table before_title = *table, likeliest = *table;
    for (Line line = {.next = text}; next_line(&line);) {
        if (line.is_comment) {
            if (!resembles_number(first_cell(&line, separator_of(line.text))))
                table->remark = line;
            continue;
        }
        start_at(table, &line);
        if (is_row(table, &line)) {
            if (is_damaged_row(table, &table->title, &before_title.title)) {
                before_title.separator = before_title.header_separator = table->separator;
                *table = before_title;
            }
            return;
        }
        if (!likeliest.first.number && any_resembles_number(&line, table->separator) &&
            (table->separator != ' ' || resembles_number(first_cell(&line, ' '))))
            likeliest = *table;
        before_title = *table;
        table->title = line;
        table->remark = (Line){0};
    }
    if (!likeliest.first.number)
        refuse(table->file->place, "the file has no row of numbers");
    *table = likeliest;
}

/* The header */

/* A first row whose last cells are empty still has room for every name. */
static bool try_header(Table *table, const Line *line, char separator) {
    if (!line->number)
        return false;
    Cells cells = {.rest = table->first.text, .separator = table->separator};
    int64_t names = count_cells(line->text, separator), room = 0;
    for (Span cell; next_cell(&cells, &cell);)
        room++;
    if (names < table->columns || names > (line->is_comment ? table->columns : room))
        return false;
    table->header = *line;
    table->header_separator = separator;
    table->columns = names;
    table->has_labels = names > 1 && is_empty(first_cell(line, separator));
    return true;
}

static void find_header(Table *table) {
    const Line *remark = &table->remark, *title = &table->title;
    table->columns = max64(1, count_cells(table->first.text, table->separator));
    if (names_labelled_rows(title, NULL, table->separator) &&
        try_header(table, title, table->separator))
        return;
    if (try_header(table, remark, table->separator) || try_header(table, title, table->separator))
        return;
    const Line *last = remark->number ? remark : title;
    if (last->number)
        try_header(table, last, separator_of(last->text));
}

static Strings read_names(const Table *table) {
    Arena *arena = table->file->arena;
    Cells cells = {.rest = table->header.text, .separator = table->header_separator};
    Strings names = {0};
    Span cell;
    for (int64_t k = 0; k < table->columns && next_cell(&cells, &cell); k++)
        if (k >= table->has_labels)
            PUSH(arena, names,
                 formatted(arena, "%.*s", (int)min64(cell.end - cell.at, 1000), cell.at));
    return names;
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

/* The rows */

static _Noreturn void refuse_cell(const Table *table, const Line *line, int64_t column, Span cell,
                                  const char *fault) {
    bool may_be_title = line->number == table->first.number && !table->header.number;
    refuse(line_place(table, line->number), "cell %" PRId64 ", '%.*s', %s%s", column + 1,
           (int)min64(cell.end - cell.at, 60), cell.at, fault,
           may_be_title ? "; if this line is a title or a header, start it with #" : "");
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
    Cells cells = {.rest = line->text, .separator = table->separator};
    int64_t count = 0;
    bool too_long = false;
    for (Span cell; next_cell(&cells, &cell); count++)
        if (count >= table->columns)
            too_long |= !is_empty(cell);
        else if (count >= table->has_labels)
            *values++ = read_cell(table, line, count, cell);
    if (too_long || count < table->columns)
        refuse(line_place(table, line->number),
               "the row has %" PRId64 " cells, but line %" PRId64 " has %" PRId64
               "; give every row the same number, parted in the same way",
               count, table->header.number ? table->header.number : table->first.number,
               table->columns);
}

static bool first_column_counts_rows(const Data *data) {
    for (int64_t row = 0; row < data->shape[0]; row++)
        if (data->values[row * data->shape[1]] != (double)row + (data->values[0] == 1))
            return false;
    return data->shape[0] > 1;
}

/* Tables that parse, but probably not into what was meant. */
static void check_reading(const Table *table, const Data *data) {
    const Line *title = &table->title;
    int64_t names = title->number ? count_cells(title->text, table->separator) : 0;
    if (table->header.number)
        return;
    if (names && table->separator == ',' && !table->marked_cells && 2 * names == table->columns)
        refuse(line_place(table, table->first.number),
               "the row can be read in two ways, since line %" PRId64
               " names half as many columns; "
               "write decimal points, or start a title with #",
               title->number);
    if (names && names + 1 == table->columns && first_column_counts_rows(data))
        refuse(line_place(table, title->number),
               "the first column has no name and seems to number the rows; name it, remove it, or "
               "start a title with #");
    if (table->columns > 2 && data->shape[0] > 2 &&
        table->marked_cells == data->count - table->columns &&
        counts_up((Cells){.rest = table->first.text, .separator = table->separator}))
        refuse(line_place(table, table->first.number),
               "0, 1, 2... can be read in two ways; start the line with # if it names the columns, "
               "or write 0.0 if it is a row");
}

static void free_locale(void *locale) {
    freelocale(locale);
}

Data read_table(const DataFile *file, bool needs_header) {
    Table table = {.file = file, .plain = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    if (!table.plain)
        fail(NB_NO_MEMORY, "out of host memory");
    arena_defer(file->scratch, free_locale, table.plain);
    find_numbers(&table, read_text(file));
    find_header(&table);

    Data data = {.ndim = 2, .shape = {1, table.columns - table.has_labels}, .is_table = true};
    for (Line line = table.first; next_row(&line);)
        data.shape[0]++;
    /* A ragged table is refused before it has filled more than its text could. */
    data.count = min64(size_mul(data.shape[0], data.shape[1]), file->bytes + data.shape[1]);
    check_room(file, size_mul(data.count, sizeof(double)));
    data.values = NEW_ARRAY(file->arena, double, data.count);
    Line line = table.first;
    for (int64_t row = 0; row < data.shape[0]; row++, next_row(&line))
        read_row(&table, &line, data.values + row * data.shape[1]);

    if (needs_header && !table.header.number)
        refuse_header(&table);
    check_reading(&table, &data);
    if (table.header.number)
        data.header = read_names(&table);
    return data;
}

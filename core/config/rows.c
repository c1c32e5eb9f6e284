/* Finds a table's rows between the preamble and the trailer. The danger is a row that passes for
 * one of those and is silently lost, so a line in doubt is read, and its fault is named. */
#include "core/config/table.h"

#include <inttypes.h>

/* Lines in succession that have their last number in the same cell. */
typedef struct Block {
    Line first;
    char separator;
    int64_t width; /* up to that cell; 0 for a line without numbers */
    int64_t rows, numbers;
    bool is_plain; /* some line has nothing but numbers */
    bool has_header;
} Block;

static Block block_of(const Line *line) {
    Block block = {*line, separator_of(line->text), .rows = 1, .is_plain = true};
    Cells cells = {.rest = line->text, .separator = block.separator};
    Span cell;
    for (int64_t k = 1; next_cell(&cells, &cell); k++)
        if (resembles_number(cell))
            block.width = k, block.numbers++;
        else
            block.is_plain &= is_empty(cell);
    return block;
}

static bool could_head(const Line *line, const Block *block) {
    int64_t names = line->number ? count_cells(line->text, block->separator) : 0;
    return names >= block->width && names <= count_all_cells(block->first.text, block->separator);
}

/* Leaves `line` on the block's last line. */
static bool next_block(Line *line, Block *block) {
    Line title = {0}, remark = {0};
    for (block->width = 0; !block->width;) {
        if (!next_line(line))
            return false;
        if (line->is_comment)
            remark = *line;
        else if (!(*block = block_of(line)).width)
            title = *line;
    }
    for (Line next = *line; next_plain_line(&next); *line = next) {
        Block row = block_of(&next);
        if (row.separator != block->separator || row.width != block->width)
            break;
        block->rows++;
        block->numbers += row.numbers;
        block->is_plain |= row.is_plain;
    }
    /* Two sentences may have the same number of words by chance. */
    bool is_prose = block->separator == ' ' && block->rows == 1 && !block->is_plain;
    block->has_header = !is_prose && (could_head(&title, block) || could_head(&remark, block));
    return true;
}

/* As opposed to a title with a number in it, or a list of settings. */
static bool is_tabular(const Block *block) {
    return block->has_header ||
           (block->rows > 1 && (block->is_plain || block->numbers > block->rows));
}

static bool could_be_rows_of(const Block *block, const Block *table) {
    return block->separator == table->separator && block->width == table->width &&
           (block->is_plain || !table->is_plain);
}

/* Above a header, a line of counts or a list of settings may have the rows' form by chance. */
static bool could_be_preamble(const Block *block, const Block *table) {
    return table->has_header && !is_tabular(block) && block->width > 1;
}

/* The first row of the largest table. If that is the rest of one that text has interrupted, the
 * first row of that one, so that the text is named. */
static Line likeliest_row(const Table *table) {
    Block best = {0}, block;
    for (Line line = table->start; next_block(&line, &block);)
        if (is_tabular(&block) != is_tabular(&best) ? is_tabular(&block)
                                                    : block.numbers > best.numbers)
            best = block;
    if (!best.rows)
        refuse(table->file->place, "the file has no row of numbers");
    for (Line line = table->start; next_block(&line, &block);)
        if (block.first.number < best.first.number && could_be_rows_of(&block, &best) &&
            !could_be_preamble(&block, &best))
            return block.first;
    return best.first;
}

static bool holds_only_numbers(const Table *table, const Line *line, const Line *above) {
    char separator = separator_of(line->text);
    Cells cells = {.rest = line->text, .separator = separator};
    Span cell;
    if (has_empty_corner(above, NULL, separator))
        next_cell(&cells, &cell);
    else if (has_empty_corner(line, above, separator))
        return false;
    bool any = false;
    for (Number number; next_cell(&cells, &cell); any |= !is_empty(cell))
        if (!is_empty(cell) && !parse_number(cell, table->plain, &number) &&
            !is_missing_value(cell))
            return false;
    return any;
}

static Line first_row_of_numbers(const Table *table) {
    Line line = table->start;
    for (Line above = {0}; next_plain_line(&line); above = line)
        if (holds_only_numbers(table, &line, &above))
            return line;
    return (Line){0};
}

/* Counts the rows from the model on, and finds the trailer. */
static void follow_rows(Table *table, Line model) {
    table->model = table->last = model;
    table->separator = separator_of(model.text);
    table->trailer = (Line){0};
    table->rows = 1;
    char separator = table->separator;
    if (count_all_cells(model.text, separator) == 1)
        separator = ','; /* in one column, a sentence is one cell */
    for (Line line = model; !table->trailer.number && next_plain_line(&line);)
        if (any_resembles_number(line.text, separator) || !count_cells(line.text, separator))
            table->rows++, table->last = line;
        else
            table->trailer = line;
}

static bool model_has_labels(const Table *table) {
    return !block_of(&table->model).is_plain ||
           is_empty(first_cell(table->model.text, table->separator));
}

/* The numbers in a title such as "Sweep #3 at 20 pA" do not make it a row. */
static Span before_hash(Span text) {
    const char *hash = memmem(text.at, (size_t)(text.end - text.at), " #", 2);
    return (Span){text.at, hash ? hash : text.end};
}

/* Whether a line above the model is a row too, perhaps with a slip in it, such as "0.5,l0". */
static bool is_row(const Table *table, const Line *line, const Line *above, bool has_labels) {
    Span text = has_labels ? line->text : before_hash(line->text);
    char separator = table->separator, own = separator_of(text);
    if (has_empty_corner(line, above, separator))
        return false;
    Number number;
    if (!count_cells(text, own) || parse_number(first_cell(text, own), table->plain, &number))
        return true;
    int64_t columns = count_cells(table->model.text, separator);
    int64_t cells = count_cells(text, separator);
    if (cells == columns)
        return any_resembles_number(text, separator);
    bool under_names = above->number && count_cells(above->text, separator) == columns;
    if (any_resembles_number(text, own))
        return under_names || (has_labels && own == separator && own != ' ');
    return has_labels && under_names && cells < columns &&
           count_all_cells(text, separator) == columns;
}

/* A comment with numbers is a row that somebody has put aside. */
static bool is_remark(const Line *comment, bool has_labels) {
    char separator = separator_of(comment->text);
    return has_labels ? !any_resembles_number(comment->text, separator)
                      : !resembles_number(first_cell(comment->text, separator));
}

static void find_first_row(Table *table) {
    bool has_labels = model_has_labels(table);
    Line line = table->start, above = {0};
    int64_t rows = 0;
    while (next_line(&line) && line.number < table->model.number) {
        if (line.is_comment) {
            if (!rows && is_remark(&line, has_labels))
                table->remark = line;
            continue;
        }
        if (!is_row(table, &line, &above, has_labels)) {
            table->over_title = above;
            table->title = line;
            table->remark = (Line){0};
            rows = 0;
        } else if (!rows++) {
            table->first = line;
        }
        above = line;
    }
    if (!rows)
        table->first = table->model;
    table->rows += rows;
}

/* Igor names its columns in "WAVES/D vm im", above "BEGIN". */
static void find_wave_names(Table *table) {
    Line waves = table->over_title;
    if (!waves.number || !is_word(first_cell(table->title.text, ' '), "BEGIN"))
        return;
    waves.text.at = first_cell(waves.text, ' ').end;
    while (!is_empty(waves.text) && strchr(" \t", *waves.text.at))
        waves.text.at++;
    table->title = waves;
    table->over_title = (Line){0};
}

static bool starts_with(const char *text, const char *word) {
    Line line = {.next = text};
    return next_line(&line) && is_word(first_cell(line.text, separator_of(line.text)), word);
}

/* The version and two counts that open an Axon text file could pass for rows. */
static Line skip_signature(const char *text) {
    Line start = {.next = text}, line = start;
    bool is_axon = starts_with(text, "ATF") && next_plain_line(&line) &&
                   block_of(&line).width == 2 && next_plain_line(&line) &&
                   block_of(&line).numbers == 2;
    Line below = line;
    return is_axon && next_plain_line(&below) && !block_of(&below).is_plain ? line : start;
}

/* Plain numbers that run to the file's end are the table, whatever stands above them. */
void find_rows(Table *table, const char *text) {
    table->is_igor = starts_with(text, "IGOR");
    table->start = skip_signature(text);
    Line plain = first_row_of_numbers(table);
    if (plain.number)
        follow_rows(table, plain);
    if (!plain.number || (table->trailer.number && !table->is_igor))
        follow_rows(table, likeliest_row(table));
    find_first_row(table);
    if (table->is_igor)
        find_wave_names(table);
}

/* What was skipped */

static _Noreturn void refuse_trailer(const Table *table, const char *advice) {
    Span cell = first_cell(table->trailer.text, table->separator);
    refuse(line_place(table, table->trailer.number), "cell 1, '%.*s', is not a number%s",
           (int)min64(cell.end - cell.at, 60), cell.at, advice);
}

/* l0 or O.5 */
static bool is_mistyped_number(Span cell) {
    bool has_digit = false;
    for (; !is_empty(cell) && strchr("0123456789lIOo.,+-", *cell.at); cell.at++)
        has_digit |= *cell.at >= '0' && *cell.at <= '9';
    return has_digit && is_empty(cell);
}

/* Counts separators blindly, since a stray quote in a label hides them. */
static bool has_shape_of_row(const Table *table, const Line *line) {
    int64_t cells = 1;
    for (const char *at = line->text.at; at < line->text.end; at++)
        cells += *at == table->separator;
    return count_cells(line->text, table->separator) == table->columns ||
           (table->columns == 1 && any_resembles_number(line->text, ' ')) ||
           (table->has_labels && table->separator != ' ' && cells >= table->columns) ||
           (table->has_labels && table->separator == ' ' &&
            count_cells(line->text, ' ') == table->data.labels.count);
}

static void check_trailer(const Table *table) {
    const Line *trailer = &table->trailer;
    Span cell = first_cell(trailer->text, table->separator);
    if (is_word(cell, "END") || !has_shape_of_row(table, trailer))
        return;
    if (!table->has_labels && is_mistyped_number(cell))
        refuse_trailer(table, "; correct it, or start a note with #");
    doubt(table->file, line_place(table, trailer->number),
          "the line has no number, so the table ends above it; if it is a row, fill it in, and if "
          "it is a note, start it with #");
}

/* Whether a block that was skipped may be what the user wants, or a part of it. */
static bool is_rival(const Table *table, const Block *block, const Block *own) {
    bool is_list = table->has_labels && own->numbers == 1;
    bool is_preamble = block->first.number < table->header.number &&
                       (count_cells(block->first.text, block->separator) != table->columns ||
                        block->numbers != block->rows * own->numbers);
    return (could_be_rows_of(block, own) && !is_preamble) ||
           (is_tabular(block) && (block->numbers >= table->rows * own->numbers || is_list ||
                                  (block->is_plain && block->rows > 1)));
}

static void check_block(const Table *table, const Block *block, Line *rival) {
    Block own = block_of(&table->model);
    own.is_plain &= !table->has_labels;
    if (block->first.number > table->first.number && could_be_rows_of(block, &own))
        refuse_trailer(table, formatted(table->file->scratch,
                                        ", yet rows follow in line %" PRId64 "; a note among the "
                                        "rows starts with #, and a file holds one table",
                                        block->first.number));
    if (!rival->number && is_rival(table, block, &own))
        *rival = block->first;
}

/* Under another line of names, what was taken for the header may be a damaged first row. */
static void check_title(const Table *table) {
    const Line *above = &table->over_title;
    if (above->number && count_cells(above->text, table->separator) == table->columns &&
        (table->has_labels || is_mistyped_number(table->title.text)))
        doubt(table->file, line_place(table, table->title.number),
              "the line has no number, so the rows start below it; if it is a row, fill it in, and "
              "otherwise start line %" PRId64 " with #",
              above->number);
}

void check_skipped_lines(const Table *table) {
    int64_t top = table->header.number ? table->header.number : table->first.number;
    Line rival = {0}, line = table->start;
    Block block;
    while (line.number + 1 < top && next_block(&line, &block) && block.first.number < top)
        check_block(table, &block, &rival);
    if (table->trailer.number) {
        /* From the line above the trailer, whose first line may be a header. */
        line = (Line){.number = table->trailer.number - 1, .next = table->trailer.text.at};
        while (next_block(&line, &block))
            if (!table->is_igor || !is_word(first_cell(block.first.text, ' '), "X")) /* a command */
                check_block(table, &block, &rival);
        check_trailer(table);
    }
    if (rival.number)
        doubt(table->file, line_place(table, rival.number),
              "these numbers are skipped, and the table that starts in line %" PRId64
              " is read; remove what is not wanted, or start its lines with #",
              table->first.number);
    if (!table->file->options->needs_header) /* an axis's is held to the targets' names */
        check_title(table);
}

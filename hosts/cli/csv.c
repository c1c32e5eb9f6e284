#include "csv.h"

#include "files.h"
#include "table.h"
#include "text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const ArrayKind column_order[] = {LABELS,  INDEX,   TEXT,   SWEPT,
                                         MEASURE, READOUT, STATUS, DRAWN};

static bool is_standard_output(const char *path) {
    return same_text(path, "-") || same_text(path, "/dev/stdout");
}

/* A pipe or a device is written as it is, and holds nothing that could be lost. */
static bool is_stream(const char *path) {
    struct stat status;
    return is_standard_output(path) || same_text(path, "/dev/stderr") ||
           strncmp(path, "/dev/fd/", 8) == 0 ||
           (!stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static bool is_input(const Request *request, const char *path) {
    bool found = same_file(path, request->options->operand);
    for (size_t k = 0; k < json_array_size(json_object_get(request->whole, "files")); k++) {
        char *full = path_of_file(request, k);
        found |= same_file(path, full);
        free(full);
    }
    return found;
}

/* Neither has to exist. */
static bool is_at_or_in(const char *path, const char *store) {
    char *folder = folder_of(path), *store_folder = folder_of(store);
    char *last = formatted("%s", store), *end = last + strlen(last);
    while (end > last + 1 && end[-1] == '/')
        *--end = '\0';
    bool found = same_file(folder, store) ||
                 (same_file(folder, store_folder) && same_text(basename(path), basename(last)));
    free(last);
    free(store_folder);
    free(folder);
    return found;
}

void check_csv_path(const Request *request, Finding found) {
    const char *path = request->options->csv;
    struct stat status;
    if (!path || is_stream(path))
        return;
    if (is_at_or_in(path, request->options->output))
        refuse("--csv %s: that is the result's place; put the table beside it", path);
    if (path[strlen(path) - 1] == '/' || (!stat(path, &status) && S_ISDIR(status.st_mode)))
        refuse("--csv %s: that is a folder; name a file", path);
    if (is_input(request, path))
        refuse("--csv %s: that is an input of this run; choose another name", path);
    /* A complete store may have written this very table: write_csv compares them. */
    if (exists(path) && !request->options->overwrite && found != FOUND_COMPLETE)
        refuse("--csv %s: the file exists; %s, or choose another name", path,
               request->options->resume ? "remove it" : "replace it with --overwrite");
    check_creatable("--csv", path);
}

void remove_old_csv(const Request *request) {
    const char *path = request->options->csv;
    if (path && request->options->overwrite && !is_stream(path) && unlink(path) && errno != ENOENT)
        fail_to("remove", path);
}

/* Listed neurons and lambdas go by their labels. */
static Label index_label(const Request *request, const Zarr *zarr, int dimension, int64_t item) {
    for (int d = zarr->ndim - 1; d > dimension; d--)
        item /= zarr->shape[d];
    item %= zarr->shape[dimension];
    const char *name = json_string_value(json_array_get(zarr->dims, (size_t)dimension));
    const json_t *labels = json_object_get(json_object_get(request->plan, "coordinates"), name);
    return exact_label(labels ? json_number_value(json_array_get(labels, (size_t)item))
                              : (double)item);
}

/* A name starts with a letter and holds no quote, so it is no formula and cannot end its cell. */
static void print_heading(FILE *stream, const Request *request, const Array *array, int64_t item) {
    const Zarr *zarr = &array->zarr;
    bool has_index = zarr_cell_items(zarr) > 1;
    const char *quote = strchr(array->name, ',') || (has_index && zarr->ndim > 2) ? "\"" : "";
    fprintf(stream, "%s%s", quote, array->name);
    for (int d = 1; has_index && d < zarr->ndim; d++)
        fprintf(stream, "%c%s", d == 1 ? '[' : ',', index_label(request, zarr, d, item).text);
    fprintf(stream, "%s%s", has_index ? "]" : "", quote);
}

/* A spreadsheet would run text that starts like a formula, so that gets an apostrophe. */
static void print_text(FILE *stream, const Request *request, const Array *array, int64_t row) {
    int64_t place = place_on_axis(request, array->described, row);
    const char *text = json_string_value(json_array_get(array->labels, (size_t)place));
    fputs(strspn(text, "=+-@") ? "\"'" : "\"", stream);
    for (; *text; text++)
        fprintf(stream, *text == '"' ? "\"%c" : "%c", *text);
    fputc('"', stream);
}

/* Before the table's first row, the header. */
static void print_row(FILE *stream, const Request *request, const Table *table) {
    const char *separator = "";
    for (int k = 0; k < COUNT_OF(column_order); k++)
        FOR_EACH (array, table->dataset) {
            bool is_next =
                array->kind == column_order[k] && (array->is_tabled || array->kind == TEXT);
            for (int64_t item = 0; is_next && item < zarr_cell_items(&array->zarr); item++) {
                fputs(separator, stream);
                separator = ",";
                if (table->row < 0)
                    print_heading(stream, request, array, item);
                else if (array->kind == TEXT)
                    print_text(stream, request, array, table->row);
                else
                    fputs(exact_label(values_in_row(table, array)[item]).text, stream);
            }
        }
    fputc('\n', stream);
}

static bool print_table(FILE *stream, const Request *request, const Dataset *dataset) {
    Table table = open_table(dataset);
    do
        print_row(stream, request, &table);
    while (!ferror(stream) && next_row(&table));
    close_table(&table);
    return !ferror(stream) && !fflush(stream);
}

static bool print_to_path(const char *path, const Request *request, const Dataset *dataset) {
    FILE *stream = fopen(path, "we");
    if (!stream)
        return false;
    bool is_written = print_table(stream, request, dataset);
    fsync(fileno(stream));
    return !fclose(stream) && is_written;
}

static bool same_contents(const char *a, const char *b) {
    FILE *one = fopen(a, "rbe"), *other = fopen(b, "rbe");
    bool is_same = one && other;
    for (int byte = 0; is_same && byte != EOF;)
        is_same = (byte = getc(one)) == getc(other);
    if (one)
        fclose(one);
    if (other)
        fclose(other);
    return is_same;
}

static void publish_table(const char *path, const Request *request, const Dataset *dataset) {
    char *folder = folder_of(path), *draft = formatted("%s/.%s.draft", folder, basename(path));
    unlink(draft);
    bool is_written = print_to_path(draft, request, dataset);
    bool is_in_the_way = is_written && exists(path) && !same_contents(path, draft);
    if (is_in_the_way || !is_written || rename(draft, path)) {
        int cause = errno;
        unlink(draft);
        if (is_in_the_way)
            refuse("--csv %s: the file exists and is not this result's table; remove it, or choose "
                   "another name",
                   path);
        fail("cannot write %s: %s; %s is complete, and --resume will make the table from it", path,
             strerror(cause), request->options->output);
    }
    free(draft);
    free(folder);
}

void write_csv(const Request *request, const Dataset *dataset) {
    const char *path = request->options->csv;
    if (!is_stream(path))
        publish_table(path, request, dataset);
    else if (is_standard_output(path) ? !print_table(stdout, request, dataset)
                                      : !print_to_path(path, request, dataset))
        fail_to("write", path);
}

bool csv_takes_standard_output(const Options *options) {
    return is_standard_output(options->csv);
}

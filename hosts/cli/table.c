#include "table.h"

#include "chunks.h"
#include "text.h"

#include <stdlib.h>

enum { BLOCK_VALUES = 1 << 21 };

Table open_table(const Dataset *dataset) {
    Table table = {.dataset = dataset,
                   .blocks = (double **)allocate(dataset->count, sizeof(double *)),
                   .row = -1,
                   .rows = array_of_kind(dataset, STATUS)->zarr.shape[0]};
    int64_t width = 0;
    FOR_EACH (array, dataset)
        width += array->is_tabled ? zarr_cell_items(&array->zarr) : 0;
    table.block_rows = even_part(table.rows, BLOCK_VALUES / max64(width, 1));
    FOR_EACH (array, dataset)
        if (array->is_tabled)
            table.blocks[array - dataset->arrays] =
                allocate(table.block_rows * zarr_cell_items(&array->zarr), sizeof(double));
    return table;
}

bool next_row(Table *table) {
    if (++table->row >= table->rows)
        return false;
    for (int k = 0; table->row % table->block_rows == 0 && k < table->dataset->count; k++)
        if (table->blocks[k])
            zarr_read_rows(&table->dataset->arrays[k].zarr, table->row,
                           min64(table->block_rows, table->rows - table->row), table->blocks[k]);
    return true;
}

const double *values_in_row(const Table *table, const Array *array) {
    return table->blocks[array - table->dataset->arrays] +
           table->row % table->block_rows * zarr_cell_items(&array->zarr);
}

void close_table(Table *table) {
    for (int k = 0; k < table->dataset->count; k++)
        free(table->blocks[k]);
    free((void *)table->blocks);
}

/* Reads a finished result back a simulation at a time, in little memory. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "dataset.h"

typedef struct Table {
    const Dataset *dataset;
    double **blocks; /* for each array that is_tabled */
    int64_t row, rows, block_rows;
} Table;

/* Stands before the first row. */
Table open_table(const Dataset *dataset);
bool next_row(Table *table);
const double *values_in_row(const Table *table, const Array *array);
void close_table(Table *table);

#endif

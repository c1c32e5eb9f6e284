/* --csv: a table with a row for each simulation, made from the complete store. */
#ifndef CLI_CSV_H
#define CLI_CSV_H

#include "store.h"

/* These two do nothing without --csv. */
void check_csv_path(const Request *request, Finding found);
void remove_old_csv(const Request *request);

void write_csv(const Request *request, const Dataset *dataset);
bool csv_takes_standard_output(const Options *options);

#endif

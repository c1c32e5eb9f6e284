/* --csv: a table with a row for each simulation, made from the complete store. */
#ifndef CLI_CSV_H
#define CLI_CSV_H

#include "store.h"

/* These two do nothing without --csv. */
void check_csv_path(const Job *job, Finding found);
void remove_old_csv(const Job *job);

void write_csv(const Job *job, const Layout *layout);
bool csv_takes_standard_output(const Options *options);

#endif

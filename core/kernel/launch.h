/* The arguments of a launch, as the plugin and the kernels both see them. */
#ifndef NB_CORE_KERNEL_LAUNCH_H
#define NB_CORE_KERNEL_LAUNCH_H

enum { MAX_RECORDS = 480 }; /* a launch's arguments are limited to 4 KiB */

/* A kernel declares only the slots that it uses, and only those are passed. */
#ifndef RECORD_SLOTS
#define RECORD_SLOTS MAX_RECORDS
#endif

typedef struct Launch {
    long long tick;        /* the first of this launch */
    long long first, held; /* simulations */
    long long ordered;     /* entries of the table `order` that run, if there is one */
    unsigned long long seed_key, run_key; /* for what is drawn once, and anew in each run */
    int ticks;
    short recording, fresh;
    int first_job, stop_job;
    long long first_item, items; /* of a job that goes through the staging array */
    void *records[RECORD_SLOTS];
} Launch;

#endif

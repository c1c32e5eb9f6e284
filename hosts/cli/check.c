/* `neurobatch check`: what a run would be, without compiling or writing anything. */
#include "commands.h"
#include "sizing.h"
#include "summary.h"
#include "text.h"

#include <inttypes.h>
#include <string.h>

enum { INDENT = 12, LINE_WIDTH = 80 };

static void print_heading(const char *heading) {
    printf("%-*s", INDENT, heading);
}

static void print_axes(const Job *job) {
    size_t a = 0, t = 0;
    json_t *axis = NULL, *target = NULL;
    json_array_foreach (json_object_get(job->plan, "axes"), a, axis) {
        print_heading(a ? "" : "axes");
        printf("%s: %" PRId64, text_at(axis, "name"), whole_at(axis, "count"));
        json_array_foreach (json_object_get(axis, "targets"), t, target)
            printf("%s %s", t ? "," : " of", text_at(target, "target"));
        putchar('\n');
    }
}

static void print_names(const Job *job, const char *heading, const char *kind) {
    const char *name = NULL;
    json_t *array = NULL;
    size_t column = 0;
    json_object_foreach (json_object_get(job->plan, "arrays"), name, array) {
        if (!same_text(text_at(array, "kind"), kind))
            continue;
        if (!column || column + strlen(name) >= LINE_WIDTH) {
            printf("%s", column ? "\n" : "");
            print_heading(column ? "" : heading);
            column = INDENT;
        }
        column += (size_t)printf("%s%s", column > INDENT ? " " : "", name);
    }
    printf("%s", column ? "\n" : "");
}

static void print_outputs(const Job *job, const Layout *layout) {
    FOR_EACH (array, layout) {
        if (array->kind > STATUS)
            continue;
        print_heading(array == layout->arrays ? "outputs" : "");
        printf("%s [", array->name);
        for (int d = 0; d < array->zarr.ndim; d++)
            if (d == 0 && (array->kind == SPIKES || (array->kind == RECORD && job->ticks < 0)))
                printf("%s", array->kind == SPIKES ? "spikes" : "samples");
            else
                printf("%s%" PRId64, d ? ", " : "", array->zarr.shape[d]);
        puts("]");
    }
}

static void print_sizes(const Job *job, const Layout *layout) {
    const json_t *memory = json_object_get(job->plan, "memory");
    int64_t slices = divide_up(job->count, slice_length(job, layout));
    print_heading("device");
    print_device(stdout, job->plan);
    putchar('\n');
    print_heading("memory");
    printf("%s of %s", bytes_label((double)whole_at(memory, "device_bytes")).text,
           bytes_label((double)whole_at(memory, "limit")).text);
    if (slices > 1)
        printf("; 'run' will take %s", count_label(slices, "slice").text);
    putchar('\n');
    print_heading("result");
    if (job->ticks < 0)
        puts("there is no \"duration\", so 'run' needs --duration");
    else
        printf("%s%s\n", bytes_label(layout_bytes(layout)).text,
               array_of_kind(layout, SPIKES) ? ", and 32 B a spike" : "");
}

static void print_overview(const Job *job, const Layout *layout) {
    printf("%s is valid.\n", job->name);
    print_heading("batch");
    print_extent(stdout, job);
    putchar('\n');
    print_axes(job);
    print_names(job, "parameters", "parameter");
    print_names(job, "states", "state");
    print_names(job, "inputs", "input");
    print_outputs(job, layout);
    print_sizes(job, layout);
}

void check_command(const Options *options) {
    Job job = read_job(options);
    Layout layout = lay_out(&job);
    if (!whole_at(json_object_get(job.plan, "memory"), "simulations_that_fit"))
        refuse("%s: not even one simulation fits in the memory limit of %s", job.name,
               bytes_label((double)whole_at(json_object_get(job.plan, "memory"), "limit")).text);
    if (options->json) {
        json_dumpf(job.plan, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (!options->quiet) {
        print_overview(&job, &layout);
    }
    json_t *seen = json_object();
    print_warnings(job.plan, seen);
    json_decref(seen);
    free_layout(&layout);
    free_job(&job);
}

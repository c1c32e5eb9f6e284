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

static void print_axes(const Request *request) {
    size_t a = 0, t = 0;
    json_t *axis = NULL, *target = NULL;
    json_array_foreach (json_object_get(request->plan, "axes"), a, axis) {
        print_heading(a ? "" : "axes");
        printf("%s: %" PRId64, text_at(axis, "name"), whole_at(axis, "count"));
        json_array_foreach (json_object_get(axis, "targets"), t, target)
            printf("%s %s", t ? "," : " of", text_at(target, "target"));
        putchar('\n');
    }
}

static void print_names(const Request *request, const char *heading, const char *kind) {
    const char *name = NULL;
    json_t *array = NULL;
    size_t column = 0;
    json_object_foreach (json_object_get(request->plan, "arrays"), name, array) {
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

static void print_outputs(const Request *request, const Dataset *dataset) {
    FOR_EACH (array, dataset) {
        if (array->kind > STATUS)
            continue;
        print_heading(array == dataset->arrays ? "outputs" : "");
        printf("%s [", array->name);
        for (int d = 0; d < array->zarr.ndim; d++)
            if (d == 0 && (array->kind == SPIKES || (array->kind == RECORD && request->ticks < 0)))
                printf("%s", array->kind == SPIKES ? "spikes" : "samples");
            else
                printf("%s%" PRId64, d ? ", " : "", array->zarr.shape[d]);
        puts("]");
    }
}

static void print_sizes(const Request *request, const Dataset *dataset) {
    const json_t *memory = json_object_get(request->plan, "memory");
    int64_t slices = divide_up(request->count, slice_length(request, dataset));
    print_heading("device");
    print_device(stdout, request->plan);
    putchar('\n');
    print_heading("memory");
    printf("%s of %s", bytes_label((double)whole_at(memory, "device_bytes")).text,
           bytes_label((double)whole_at(memory, "limit")).text);
    if (slices > 1)
        printf("; 'run' will take %s", count_label(slices, "slice").text);
    putchar('\n');
    print_heading("result");
    if (request->ticks < 0)
        puts("there is no \"duration\", so 'run' needs --duration");
    else
        printf("%s%s, before compression\n", bytes_label(dataset_bytes(dataset)).text,
               array_of_kind(dataset, SPIKES) ? ", and 32 B a spike" : "");
}

static void print_overview(const Request *request, const Dataset *dataset) {
    printf("%s is valid.\n", request->name);
    print_heading("batch");
    print_extent(stdout, request);
    putchar('\n');
    print_axes(request);
    print_names(request, "parameters", "parameter");
    print_names(request, "states", "state");
    print_names(request, "inputs", "input");
    print_outputs(request, dataset);
    print_sizes(request, dataset);
}

void check_command(const Options *options) {
    Request request = read_request(options);
    Dataset dataset = plan_dataset(&request, STORE_FORMAT);
    if (!whole_at(json_object_get(request.plan, "memory"), "simulations_that_fit"))
        refuse(
            "%s: not even one simulation fits in the memory limit of %s", request.name,
            bytes_label((double)whole_at(json_object_get(request.plan, "memory"), "limit")).text);
    if (options->json) {
        json_dumpf(request.plan, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (!options->quiet) {
        print_overview(&request, &dataset);
    }
    json_t *seen = json_object();
    print_warnings(request.plan, seen);
    json_decref(seen);
    free_dataset(&dataset);
    free_request(&request);
}

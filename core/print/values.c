/* The kernel that runs jobs: one thread for each item, all in memory. */
#include "core/print/printer.h"

#include <inttypes.h>

static void about_element(Region *region, const Group *group) {
    const char *element = let_int(region, "e", "(int)item");
    if (is_projection(group))
        as_numbered_synapse(region, group, element);
    else
        as_neuron(region, group, element, NULL);
}

/* The synapse that bit `b` of the item stands for; see Storage. */
static void about_bit(Region *region, const JobBody *body) {
    const Program *p = region->printer->p;
    const Variable *bits = body->assign.to;
    const Group *projection = body->bitmap_of;
    int64_t sources = projection->from->size, targets = projection->to->size;
    const char *i = NULL, *j = NULL;
    if (body->is_by_source) {
        int field = plan_of(p, projection)->storage.field_bits, team = p->layout.team;
        const char *at =
            let_int(region, "at", "(int)item %% %" PRId64 " * 32 + b", bits->size / sources);
        line(region, "if (%s >= %d) break;", at, team * field);
        i = let_int(region, "i", "(int)item / %" PRId64, bits->size / sources);
        j = let_int(region, "j", "%s %% %d * %d + %s / %d", at, field, team, at, field);
    } else {
        i = let_int(region, "i", "(int)item / %" PRId64 " * 32 + b", targets);
        j = let_int(region, "j", "(int)item %% %" PRId64, targets);
    }
    line(region, "if (%s >= %" PRId64 " || %s >= %" PRId64 ") continue;", i, sources, j, targets);
    as_synapse(region, projection, i, j, NULL);
}

static void print_bits(Region *item, const JobBody *body) {
    const Assign *assign = &body->assign;
    line(item, "unsigned word = 0;");
    Region *bit = open_region(item, "NO_UNROLL for (int b = 0; b < 32; b++) ");
    about_bit(bit, body);
    line(bit, "word |= (unsigned)%s << b;", print_node(bit, assign->value).text);
    close_regions(bit, item);
    line(item, "%s[at] = (int)word;", array_name(item->printer, assign->to));
}

static void print_assignment(Region *item, const Job *job) {
    const Variable *space = job->space;
    if (space->group && !space->position)
        about_element(item, space->group);
    Block block = {.kind = BLOCK_TEAM};
    PUSH(item->printer->arena, block.assigns, &job->body->assign);
    print_assigns(item, &block);
}

static void print_job(Region *body, const Job *job, int number) {
    Printer *printer = body->printer;
    const Variable *space = job->space;
    Region *chosen =
        open_region(body, "if (launch.first_job <= %d && %d < launch.stop_job) ", number, number);
    const char *rows = space->per_simulation
                           ? "launch.held"
                           : formatted(printer->arena, "%" PRId64 "LL", max64(space->rows, 1));
    Region *item =
        as_team(open_region(chosen, "FOR_ITEMS(at, %s * %" PRId64 ") ", rows, space->size));
    line(item, "const long long own = at / %" PRId64 ", item = at %% %" PRId64 ";", space->size,
         space->size);
    if (job->body->bitmap_of) {
        print_bits(item, job->body);
    } else {
        Region *element = open_region(item, "%s", "");
        print_assignment(element, job);
        close_regions(element, item);
    }
    declare_arrays(chosen); /* all at the kernel's start would be slow to compile */
    close_regions(item, body);
}

KernelSource print_value_kernel(const Program *p) {
    Arena *arena = p->net->arena;
    Printer printer = {p, arena, .used_arrays = {.arena = arena}, .subroutines = {.arena = arena}};
    Region *body = root_region(&printer, 1);
    for (int k = 0; k < p->jobs.list.count; k++)
        print_job(body, p->jobs.list.items[k], k);
    Text source = {.arena = arena};
    print_prelude(&source, &printer);
    text_add(&source, "KERNEL {\n  VALUE_FRAME;\n  const double tick = (double)launch.tick;\n%s}\n",
             text_string(body->out));
    return (KernelSource){.name = "values",
                          .text = source.data,
                          .threads = p->layout.value_threads,
                          .stack_bytes = (int64_t)(body->out->length + printer.subroutines.length)};
}

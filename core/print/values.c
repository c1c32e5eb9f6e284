/* The kernel that runs jobs: one thread for each item, all in memory. */
#include "core/print/printer.h"

#include <inttypes.h>

static void about_element(Region *region, const Variable *space) {
    const Group *group = space->group;
    const char *element = let_int(region, "e", "(int)item");
    if (space->is_packed) {
        line(region, "if (%s >= %s) continue;", element, place_count(region, group));
        as_stored_synapse(region, group, element);
    } else if (is_projection(group)) {
        as_numbered_synapse(region, group, element);
    } else {
        as_neuron(region, group, element, NULL);
    }
}

/* The synapse that bit `b` of the item stands for; see Storage. */
static void about_bit(Region *region, const JobBody *body) {
    const Program *p = region->printer->p;
    const Variable *bits = body->assigns.items[0]->to;
    const Group *projection = body->projection;
    int64_t sources = projection->from->size, targets = projection->to->size;
    const char *i = NULL, *j = NULL;
    if (body->items == ITEMS_BITS_BY_SOURCE) {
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
    const Assign *assign = body->assigns.items[0];
    line(item, "unsigned word = 0;");
    Region *bit = open_region(item, "NO_UNROLL for (int b = 0; b < 32; b++) ");
    about_bit(bit, body);
    line(bit, "word |= (unsigned)%s << b;", print_node(bit, assign->value).text);
    close_regions(bit, item);
    line(item, "%s[at] = (int)word;", array_name(item->printer, assign->to));
}

static void print_sampling(Region *item, const Job *job) {
    Printer *printer = item->printer;
    const Group *projection = job->body->projection;
    line(item,
         "keep_partners(%s + own * %" PRId64 "LL, %" PRId64 ", %" PRId64 ", %d, %s + own * %" PRId64
         "LL, %" PRId64 ", %s);",
         array_name(printer, job->to), job->to->size, projection->from->size, projection->to->size,
         projection->degree.is_outgoing, array_name(printer, job->space), job->space->size,
         projection->degree.count, draw_arguments(item, job->body->assigns.items[0]->value));
}

static void print_outer_product(Region *item, const OuterProduct *p) {
    Printer *printer = item->printer;
    line(item, "const Outer shape = {%d, %d, launch.held * %" PRId64 ", %" PRId64 "LL};",
         p->sources, p->targets, p->ticks, p->part_simulations * p->ticks);
    const char *a = array_name(printer, p->of_sources), *b = array_name(printer, p->of_targets);
    line(item, "add_outer_products(shape, item, %s, %s, %s);", a, b, array_name(printer, p->sums));
}

/* A GPU's panel comes in squares of four sources and four targets, one for each four lanes. A
 * wiring that differs between simulations is in the weight's formula. */
static void about_weight(Region *region, const Group *projection) {
    int64_t sources = padded_sources(projection);
    int side = is_on_cpu(region->printer->p) ? 1 : 4;
    const char *at = let_int(region, "at", "(int)(item %% %" PRId64 ")", sources * PANEL_TARGETS);
    const char *i = let_int(region, "i", "%s / %d * %d + %s / %d %% %d", at, side * PANEL_TARGETS,
                            side, at, side, side);
    const char *j =
        let_int(region, "j", "(int)(item / %" PRId64 ") * %d + %s / %d %% %d * %d + %s %% %d",
                sources * PANEL_TARGETS, PANEL_TARGETS, at, side * side, PANEL_TARGETS / side, side,
                at, side);
    line(region, "if (%s >= %" PRId64 " || %s >= %" PRId64 ") continue;", i, projection->from->size,
         j, projection->to->size);
    if (is_wired_apart(projection))
        as_synapse(region, projection, i, j, NULL);
    else
        line(region, "if (!(%s)) continue;", find_pair(region, projection, i, j));
}

static void about_staged(Region *region, const JobBody *body) {
    const char *exists = find_numbered(region, body->projection, let_int(region, "e", "(int)item"));
    Region *absent = open_region(region, "if (!(%s)) ", exists);
    print_assigns(absent, &(Block){BLOCK_TEAM, .assigns = body->if_absent});
    line(absent, "continue;");
    close_regions(absent, region);
}

static void print_assignments(Region *item, const Job *job) {
    const JobBody *body = job->body;
    if (body->items == ITEMS_WEIGHTS)
        about_weight(item, body->projection);
    else if (body->items == ITEMS_STAGED)
        about_staged(item, body);
    else if (job->space->group && !job->space->position)
        about_element(item, job->space);
    print_assigns(item, &(Block){BLOCK_TEAM, .assigns = body->assigns});
}

static Region *open_items(Region *parent, const Job *job) {
    const Variable *space = job->space;
    bool is_staged = job->body->items == ITEMS_STAGED || job->body->items == ITEMS_STORED;
    int64_t size = job->body->items == ITEMS_STAGED ? job->body->projection->size
                   : is_staged                      ? job->to->size
                                                    : space->size;
    Region *item =
        is_staged ? open_region(parent, "FOR_ITEMS(at, launch.items) ")
        : space->per_simulation
            ? open_region(parent, "FOR_ITEMS(at, launch.held * %" PRId64 ") ", size)
            : open_region(parent, "FOR_ITEMS(at, %" PRId64 "LL) ", max64(space->rows, 1) * size);
    const char *at = is_staged ? "(launch.first_item + at)" : "at";
    line(item, "const long long own = %s / %" PRId64 ", item = %s %% %" PRId64 ";", at, size, at,
         size);
    return as_team(item);
}

static void print_job(Region *body, const Job *job, int number) {
    Region *chosen =
        open_region(body, "if (launch.first_job <= %d && %d < launch.stop_job) ", number, number);
    body->printer->result = job->to;
    Region *item = open_items(chosen, job);
    if (job->body->items == ITEMS_BITS_BY_SOURCE || job->body->items == ITEMS_BITS_BY_TARGET) {
        print_bits(item, job->body);
    } else if (job->body->items == ITEMS_PARTNERS) {
        print_sampling(item, job);
    } else if (job->body->items == ITEMS_TILES) {
        print_outer_product(item, job->body->product);
    } else {
        Region *element = open_region(item, "%s", "");
        print_assignments(element, job);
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
    text_add(&source,
             "KERNEL {\n  VALUE_FRAME;\n  const int k = 0;\n"
             "  const double tick = (double)launch.tick;\n%s}\n",
             text_string(body->out));
    return (KernelSource){.name = "values",
                          .text = source.data,
                          .threads = p->layout.value_threads,
                          .stack_bytes = (int64_t)(body->out->length + printer.subroutines.length),
                          .has_vector_loops = has_outer_products(p),
                          .hot = has_outer_products(p)};
}

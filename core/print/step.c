/* The step kernel: loads a simulation, runs many ticks with it in registers, and stores it. */
#include "core/base/convert.h"
#include "core/print/printer.h"

#include <inttypes.h>

typedef struct StepKernel {
    Printer printer;
    int64_t lane_bytes; /* of the arrays that it declares */
} StepKernel;

static void declare(StepKernel *kernel, Region *region, Type type, bool is_vector, const char *name,
                    int64_t count) {
    int64_t width = is_vector ? kernel->printer.p->layout.width : 1;
    kernel->lane_bytes += count * width * (type == TYPE_BOOL ? 8 : dtype_size(dtype_of(type)));
    line(region, "%s %s[%" PRId64 "];", type_name(type, is_vector), name, count);
}

static void declare_variable(StepKernel *kernel, Region *region, const Variable *variable) {
    const Printer *printer = &kernel->printer;
    Placement place = placement_of(printer->p, variable);
    bool is_vector = is_vector_variable(printer, variable);
    const char *name = lane_name(printer, variable), *type = type_name(variable->type, is_vector);
    if (has_compact_form(printer, variable))
        kernel->lane_bytes += 4 * variable->size; /* declared anew in each tick */
    else if (place.home == HOME_LANE && !variable->group && place.depth == 1)
        line(region, "%s %s;", type, name);
    else if (place.home == HOME_LANE)
        declare(kernel, region, variable->type, is_vector, name,
                place.depth * (variable->group ? lane_items(printer->p, variable->group) : 1));
    else if (place.home == HOME_TEAM && printer->p->layout.team == 1)
        declare(kernel, region, variable->type, is_vector, name, variable->size);
    else if (place.home == HOME_TEAM)
        line(region, "%s *const %s = (%s *)(team_memory + %" PRId64 ");", type, name, type,
             place.team_offset);
}

static Region *open_group(Region *team, const Group *group) {
    if (is_projection(group))
        return open_incoming(open_neurons(team, group->to), group);
    return open_neurons(team, group);
}

static void copy_item(Region *region, const Variable *variable, Home from, Home to) {
    Region *kept = region;
    if (variable->position)
        kept = open_region(region, "if (%s >= 0) ", print_node(region, variable->position).text);
    Operand source = region->is_spread ? scalar("w") : own_item(region, variable, from);
    Operand target = region->is_spread ? scalar("w") : own_item(region, variable, to);
    print_store(kept, &(Assign){.to = variable}, to, target,
                print_load(kept, variable, from, source, NULL));
    close_regions(kept, region);
}

static void copy_variable(Region *region, const Variable *variable, bool inwards) {
    Region *inner = region;
    Home home = kernel_home(region->printer, variable);
    if (home == HOME_TEAM) {
        inner =
            open_region(region, "for (int w = lane; w < %" PRId64 "; w += TEAM) ", variable->size);
        inner->is_spread = true;
    }
    copy_item(inner, variable, inwards ? HOME_MEMORY : home, inwards ? home : HOME_MEMORY);
    close_regions(inner, region);
}

/* Between memory and the kernel's own homes. */
static void copy_group(Region *team, const Group *group, bool inwards) {
    const Printer *printer = team->printer;
    Region *region = group ? open_group(team, group) : as_team(open_region(team, "%s", ""));
    size_t empty = region->out->length;
    FOR_EACH (variable, printer->p->net->arrays)
        if (variable->group == group && is_saved(variable) &&
            kernel_home(printer, variable) != HOME_MEMORY)
            copy_variable(region, variable, inwards);
    if (region->out->length > empty)
        close_regions(region, team);
}

static void copy_all(Region *team, bool inwards) {
    const Network *net = team->printer->p->net;
    line(team, inwards ? "/* Load the simulation. */" : "/* Store the simulation. */");
    copy_group(team, NULL, inwards);
    FOR_EACH (population, net->populations)
        copy_group(team, population, inwards);
    FOR_EACH (projection, net->projections)
        copy_group(team, projection, inwards);
}

static void print_stages(Region *region, const Block *stages) {
    FOR_EACH (block, stages->inner)
        print_block(region, block);
}

static void print_lookahead(Region *loop, const Block *ahead) {
    line(loop, "/* Work out the terms of time for 32 ticks at once. */");
    line(loop, "const int now = k;");
    Region *turn = open_region(loop, "if (k %% 32 == 0) ");
    line(turn, "const int k = now + threadIdx.x %% 32;");
    line(turn, "const double tick = (double)launch.tick + k;");
    print_block(turn, ahead);
    close_regions(turn, loop);
}

static void print_ticks(Region *body) {
    const Program *p = body->printer->p;
    Region *loop = open_region(body, "NO_UNROLL for (; k < launch.ticks; k++, tick += 1) ");
    FOR_EACH (population, p->net->populations)
        declare_fired(loop, population);
    if (p->ahead->assigns.count)
        print_lookahead(loop, p->ahead);
    print_stages(loop, p->loop);
    close_regions(loop, body);
}

static void print_launch(Region *body) {
    const Program *p = body->printer->p;
    line(body, "/* Work out what is fixed during the launch. */");
    print_stages(body, p->invariants);
    copy_all(body, true);
    line(body, "team_barrier();");
    print_stages(body, p->opening);
    print_ticks(body);
    print_stages(body, p->closing);
    copy_all(body, false);
}

/* The body is printed first, because that shows which arrays must be declared. */
KernelSource print_step_kernel(const Program *p) {
    Arena *arena = p->net->arena;
    StepKernel kernel = {{p, arena, .is_step = true, .is_vector = p->layout.width > 1,
                          .used_arrays = {.arena = arena}, .subroutines = {.arena = arena}},
                         0};
    Printer *printer = &kernel.printer;
    Region *declarations = root_region(printer, 1), *body = root_region(printer, 1);
    print_launch(body);
    declare_arrays(declarations);
    FOR_EACH (variable, p->net->variables)
        declare_variable(&kernel, declarations, variable);

    Text source = {.arena = arena};
    print_prelude(&source, printer);
    text_add(&source,
             "KERNEL {\n  STEP_FRAME;\n  int k = 0;\n  double tick = (double)launch.tick;\n");
    text_add(&source, "%s%s}\n", declarations->out->data, body->out->data);
    const Layout *layout = &p->layout;
    return (KernelSource){
        .name = "step",
        .text = source.data,
        .threads = layout->threads,
        .shared_bytes = (int)(layout->team_bytes * (layout->threads / layout->team)),
        .stack_bytes =
            kernel.lane_bytes + (int64_t)(body->out->length + printer->subroutines.length) * 4,
        .flush_denormals = p->net->g->real == TYPE_FLOAT,
        .has_vector_loops = is_on_cpu(p) && layout->width == 1,
        .hot = true};
}

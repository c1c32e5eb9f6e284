/* The step kernel: loads a simulation, runs many ticks with it in registers, and stores it. */
#include "core/base/convert.h"
#include "core/codegen/printer.h"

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
    bool is_vector = is_vector_variable(printer, variable);
    const char *name = lane_name(printer, variable), *type = type_name(variable->type, is_vector);
    if (is_packed(printer, variable))
        kernel->lane_bytes += 4 * variable->size; /* declared anew in each tick */
    else if (variable->home == HOME_LANE && !variable->group)
        line(region, "%s %s;", type, name);
    else if (variable->home == HOME_LANE)
        declare(kernel, region, variable->type, is_vector, name,
                lane_items(printer->p, variable->group));
    else if (variable->home == HOME_TEAM && printer->p->layout.team == 1)
        declare(kernel, region, variable->type, is_vector, name, variable->size);
    else if (variable->home == HOME_TEAM)
        line(region, "%s *const %s = (%s *)(team_memory + %" PRId64 ");", type, name, type,
             variable->team_offset);
}

static void declare_all(StepKernel *kernel, Region *region) {
    Printer *printer = &kernel->printer;
    const Program *p = printer->p;
    declare_arrays(region);
    FOR_EACH (variable, p->net->variables)
        declare_variable(kernel, region, variable);
    FOR_EACH (population, p->net->populations)
        FOR_EACH (draw, population->draws)
            declare(kernel, region, draw->type, printer->is_vector,
                    formatted(p->arena, "d%d", draw->id),
                    lane_items(p, population) * (p->net->uses_ranlux ? 1 : 4));
    FOR_EACH (node, printer->hoisted)
        declare(kernel, region, node->type, is_vector_node(printer, node),
                formatted(p->arena, "h%d", node->id), lane_items(p, node->group));
}

static Region *open_group(Region *team, const Group *group) {
    if (is_projection(group))
        return open_incoming(open_neurons(team, group->to, NULL), group);
    return open_neurons(team, group, NULL);
}

static bool is_copied(const Variable *variable) {
    return is_saved(variable) && variable->home != HOME_MEMORY;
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
    if (variable->home == HOME_TEAM) {
        inner =
            open_region(region, "for (int w = lane; w < %" PRId64 "; w += TEAM) ", variable->size);
        inner->is_spread = true;
    }
    copy_item(inner, variable, inwards ? HOME_MEMORY : variable->home,
              inwards ? variable->home : HOME_MEMORY);
    close_regions(inner, region);
}

/* Between memory and the kernel's own homes; on the way in, with what was hoisted. */
static void copy_group(Region *team, const Group *group, bool inwards) {
    const Printer *printer = team->printer;
    Region *region = group ? open_group(team, group) : team;
    size_t empty = region->out->length;
    FOR_EACH (variable, printer->p->net->arrays)
        if (variable->group == group && is_copied(variable))
            copy_variable(region, variable, inwards);
    FOR_EACH (node, printer->hoisted)
        if (node->group == group && inwards)
            print_hoisted(region, node);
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

static void print_loop(Printer *printer, Region *body) {
    const Program *p = printer->p;
    Region *loop = open_region(body, "NO_UNROLL for (; k < launch.ticks; k++, tick += 1) ");
    Region *tick = root_region(printer, loop->depth);
    start_looking_ahead(printer, loop->depth);
    FOR_EACH (population, p->net->populations)
        declare_fired(tick, population);
    printer->spare_registers = p->layout.spare_registers;
    printer->hoists = true;
    print_stages(tick, p->tick);
    printer->hoists = false;
    print_looking_ahead(loop);
    text_add(loop->out, "%s", text_string(tick->out));
    close_regions(loop, body);
}

static void print_launch(Printer *printer, Region *body) {
    const Program *p = printer->p;
    line(body, "team_barrier();");
    print_stages(body, p->opening);
    print_loop(printer, body);
    print_stages(body, p->closing);
    copy_all(body, false);
}

/* The loop is printed first, because that shows what must be hoisted and declared before it. */
KernelSource print_step_kernel(Program *p) {
    Map empty = {.arena = p->arena};
    StepKernel kernel = {{p, p->arena, .is_step = true, .is_vector = p->layout.width > 1,
                          .is_hoisted = empty, .used_arrays = empty},
                         0};
    Printer *printer = &kernel.printer;
    Region *declarations = root_region(printer, 1), *body = root_region(printer, 1);
    printer->prologue = root_region(printer, 1);
    print_launch(printer, body);
    copy_all(printer->prologue, true);
    declare_all(&kernel, declarations);

    Text source = {.arena = p->arena};
    print_prelude(&source, printer);
    text_add(&source,
             "KERNEL {\n  STEP_FRAME;\n  int k = 0;\n  double tick = (double)launch.tick;\n");
    text_add(&source, "%s%s%s}\n", declarations->out->data, printer->prologue->out->data,
             body->out->data);
    const Layout *layout = &p->layout;
    return (KernelSource){.name = "step",
                          .text = source.data,
                          .threads = layout->threads,
                          .shared_bytes =
                              (int)(layout->team_bytes * (layout->threads / layout->team)),
                          .stack_bytes = kernel.lane_bytes + (int64_t)body->out->length * 4,
                          .flush_denormals = p->g->real == TYPE_FLOAT,
                          .hot = true};
}

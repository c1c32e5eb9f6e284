/* Gives each variable its home in the step kernel. Where a variable lives changes no result. */
#include "core/schedule/scheduler.h"

enum {
    ALIGNMENT = 16,
    BANK_BYTES = 128, /* after which the banks of shared memory repeat */
    PRODUCT_REGISTERS = 96,
    FEWEST_REGISTERS = 64,
    MOST_REGISTERS = 256,
    TOTAL_BYTES = WARP * sizeof(double), /* for a sum over a block's warps */
    SHARED_BYTES_A_LANE = 512,           /* more would leave few blocks resident */
    TILE_BYTES = 1 << 17,                /* for each simulation in a CPU's vector */
};

static int64_t team_room(const Program *p) {
    if (is_on_cpu(p))
        return (int64_t)TILE_BYTES * (p->layout.width > 1 ? 1 : 16);
    int64_t teams = p->layout.threads / p->layout.team;
    if (p->layout.has_tiles)
        return p->target.shared_bytes / teams - BANK_BYTES;
    return min64(p->target.shared_bytes / teams - ALIGNMENT,
                 (int64_t)SHARED_BYTES_A_LANE * (p->layout.team + 1));
}

static bool is_product_buffer(const Program *p, const Variable *variable) {
    return variable == p->product_inputs || variable == p->product_outputs;
}

/* What does not fit beside the lanes is exchanged through device memory. */
static void house_in_team(Scheduler *s, Variable *variable) {
    Layout *layout = &s->p->layout;
    int64_t bytes = divide_up(variable_bytes(variable, 1), ALIGNMENT) * ALIGNMENT;
    bool must_fit = is_on_cpu(s->p) && is_product_buffer(s->p, variable);
    if (must_fit || layout->team_bytes + bytes <= team_room(s->p)) {
        place(s, variable, HOME_TEAM)->team_offset = layout->team_bytes;
        layout->team_bytes += bytes;
        return;
    }
    place(s, variable, HOME_MEMORY);
    if (variable->kind == KIND_SHARED) {
        variable->kind = KIND_WORKSPACE;
        enter_in_table(s->net, variable);
    }
}

static bool is_state_in_lanes(const Program *p, const Variable *variable) {
    const Group *group = variable->group;
    return variable->kind == KIND_STATE && (!is_projection(group) || plan_of(p, group)->in_lanes);
}

/* Left alone, the assembler spends registers on addresses, and fewer blocks are resident. */
static void limit_registers(Program *p) {
    Layout *layout = &p->layout;
    int64_t wanted = layout->registers + layout->registers / 10 + 4;
    wanted += layout->has_tiles ? PRODUCT_REGISTERS : 0;
    FOR_EACH (array, p->net->arrays)
        if (array->kind == KIND_CARRIED && !array->is_tangent && home_of(p, array) == HOME_LANE)
            wanted += 2 * (array->group ? lane_items(p, array->group) : 1);
    int limit = p->net->g->real == TYPE_DOUBLE ? 2 * FEWEST_REGISTERS : FEWEST_REGISTERS;
    while (limit < wanted && limit < MOST_REGISTERS)
        limit *= 2;
    if (layout->has_tiles && !layout->is_roomy &&
        wanted < MOST_REGISTERS - WARP) /* warps gain more than spills cost */
        limit = layout->threads < 8 * WARP ? 168 : 128;
    if (layout->waits_for_memory && !layout->has_tiles)
        limit = (int)min64(limit, max64(layout->registers / 8 * 8, FEWEST_REGISTERS));
    layout->registers = (int)min64(limit, REGISTERS_IN_A_PROCESSOR / layout->threads);
    layout->spare_registers = is_on_cpu(p) ? 0 : (int)(layout->registers - wanted);
    layout->avoids_branches = is_on_cpu(p) ? layout->width == 1 : limit == MOST_REGISTERS;
}

/* What is exchanged in every tick has the first claim on the team's memory. */
void choose_homes(Scheduler *s) {
    Program *p = s->p;
    Layout *layout = &p->layout;
    layout->team_bytes = layout->team > WARP ? TOTAL_BYTES : 0;
    FOR_EACH (variable, s->net->variables)
        if (is_product_buffer(p, variable))
            house_in_team(s, variable);
    FOR_EACH (variable, s->net->variables)
        if (home_of(p, variable) == HOME_TEAM && variable->kind == KIND_SHARED &&
            !is_product_buffer(p, variable))
            house_in_team(s, variable);
    FOR_EACH (variable, s->net->variables)
        if (home_of(p, variable) == HOME_TEAM && variable->kind == KIND_CARRIED)
            house_in_team(s, variable);
        else if (is_state_in_lanes(p, variable))
            place(s, variable, HOME_LANE);
    limit_registers(p);
    if (layout->team == 1)
        layout->team_bytes = 0; /* a lone lane's team variables are its own arrays */
    else if (layout->has_tiles) /* the tensor cores read 16 bytes of each of 8 teams at once */
        layout->team_bytes += (ALIGNMENT - layout->team_bytes) & (BANK_BYTES - 1);
    else if (layout->team < WARP && layout->team_bytes)
        layout->team_bytes |= ALIGNMENT; /* puts a warp's teams on different banks */
}

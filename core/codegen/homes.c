/* Gives each variable its home in the step kernel. Where a variable lives changes no result. */
#include "core/codegen/lower.h"

enum {
    ALIGNMENT = 16,
    TOTAL_BYTES = WARP * sizeof(double), /* for a sum over a block's warps */
    SHARED_BYTES_A_LANE = 256,           /* more would leave few blocks resident */
    TILE_BYTES = 1 << 20,                /* for each simulation in a CPU's vector */
};

static int64_t team_room(const Program *p) {
    if (p->target.vector_bytes)
        return TILE_BYTES;
    int64_t teams = p->layout.threads / p->layout.team;
    return min64(p->target.shared_bytes / teams - ALIGNMENT,
                 (int64_t)SHARED_BYTES_A_LANE * (p->layout.team + 1));
}

/* What does not fit beside the lanes is exchanged through device memory. */
static void house_in_team(Program *p, Variable *variable) {
    int64_t bytes = divide_up(variable_bytes(variable, 1), ALIGNMENT) * ALIGNMENT;
    if (p->layout.team_bytes + bytes <= team_room(p)) {
        variable->team_offset = p->layout.team_bytes;
        p->layout.team_bytes += bytes;
        return;
    }
    variable->home = HOME_MEMORY;
    if (variable->kind == KIND_SHARED) {
        variable->kind = KIND_WORKSPACE;
        enter_in_table(p->net, variable);
    }
}

static bool belongs_in_lanes(const Program *p, const Variable *variable) {
    const Group *group = variable->group;
    if (variable->kind == KIND_LOCAL)
        return true;
    if (variable->in_place || (variable->kind != KIND_STATE && variable->kind != KIND_CARRIED))
        return false;
    return !group || !is_projection(group) || plan_of(p, group)->in_lanes;
}

void choose_homes(Program *p) {
    Layout *layout = &p->layout;
    layout->team_bytes = layout->team > WARP ? TOTAL_BYTES : 0;
    FOR_EACH (variable, p->net->variables)
        if (variable->home == HOME_TEAM)
            house_in_team(p, variable);
        else if (belongs_in_lanes(p, variable))
            variable->home = HOME_LANE;
    if (layout->team == 1)
        layout->team_bytes = 0; /* a lone lane's team variables are its own arrays */
    else if (layout->team < WARP && layout->team_bytes)
        layout->team_bytes |= ALIGNMENT; /* puts a warp's teams on different banks */
}

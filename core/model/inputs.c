/* Series that all simulations share. */
#include "core/model/entry.h"
#include "core/model/parts.h"

static Data read_series(Network *net, Entry input) {
    Entry file = member(net, input, "file"), values = member(net, input, "values");
    if (values.json)
        return read_list(net, values);
    if (file.json) {
        double tick = member(net, input, "dt").json ? 0 : net->dt;
        Data data = read_file(net, input, (DataOptions){.tick = tick});
        if (data.is_table && (data.shape[0] == 1 || data.shape[1] == 1)) {
            data.ndim = 1;
            data.shape[0] = data.count;
        }
        return data;
    }
    Data zeros = {.count = 1};
    Entries extents = items_of(net, member(net, input, "shape"));
    FOR_EACH (extent, extents) {
        zeros.shape[zeros.ndim++] = whole_of(*extent);
        zeros.count = size_mul(zeros.count, whole_of(*extent));
    }
    return zeros;
}

static void read_input_entry(Network *net, const char *name, Entry entry) {
    static const char *const interpolations[] = {"hold", "linear", NULL};
    static const char *const afters[] = {[AFTER_FAULT] = "",
                                         [AFTER_ZERO] = "zero",
                                         [AFTER_HOLD] = "hold",
                                         [AFTER_REPEAT] = "repeat",
                                         NULL};
    Data data = read_series(net, entry);
    if (data.ndim < 1 || data.ndim > 2 || !data.count)
        refuse(entry.place,
               "the shape is %s; an input is [samples] or [samples, columns], and not empty",
               shape_text(net->arena, data.ndim, data.shape));
    Variable *variable = add_variable(
        net, (Variable){name, KIND_INPUT, TYPE_DOUBLE, data.count, .data = data.values});
    for (int d = 0; d < data.ndim; d++)
        add_dimension(&variable->shape, dimension_name(net, name, d ? "column" : "sample"),
                      data.shape[d]);
    Entry dt = member(net, entry, "dt");
    Input *input = NEW(net->arena, Input);
    *input = (Input){.variable = variable,
                     .samples = data.shape[0],
                     .columns = data.ndim == 2 ? data.shape[1] : 1,
                     .dt = dt.json ? number_of(dt) : net->dt,
                     .is_linear = choice_of(member(net, entry, "interpolate"), interpolations),
                     .after = (After)choice_of(member(net, entry, "after"), afters)};
    map_put(&net->input_names, name, input);
    PUSH(net->arena, net->inputs, input);
}

void read_inputs(Network *net) {
    Entry section = member(net, net->root, "inputs");
    Strings names = sorted_keys(net, section);
    FOR_EACH (name, names)
        read_input_entry(net, name, member(net, section, name));
}

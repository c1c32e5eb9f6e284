/* The text in front of a kernel, put together from the embedded files. */
#include "core/base/embedded.h"
#include "core/print/printer.h"

#include <inttypes.h>

/* Kernels are compiled away from the source tree, so their includes are resolved here. */
static void add_file(Text *source, const char *path) {
    static const char directive[] = "#include \"";
    const char *text = embedded_file(path);
    for (const char *at = NULL; (at = strstr(text, directive));) {
        const char *name = at + strlen(directive), *end = strchr(name, '"');
        text_append(source, text, (size_t)(at - text));
        add_file(source, formatted(source->arena, "%.*s", (int)(end - name), name));
        text = end + 1;
    }
    text_add(source, "%s\n", text);
}

void print_prelude(Text *source, const Printer *printer) {
    const Program *p = printer->p;
    bool is_step = printer->is_step;
    const Layout *layout = &p->layout;
    text_add(source, "#define FLOAT64 %d\n", p->net->g->real == TYPE_DOUBLE);
    text_add(source, "#define IS_STEP %d\n", is_step);
    text_add(source, "#define ARRAY_COUNT %d\n", p->net->arrays.count);
    text_add(source, "#define RECORD_SLOTS %d\n", record_slots(p->sinks));
    text_add(source, "#define THREADS %d\n", is_step ? layout->threads : layout->value_threads);
    text_add(source, "#define TEAM %d\n", is_step ? layout->team : 1);
    text_add(source, "#define WARP_IS_SHARED %d\n",
             layout->has_tiles ||
                 (layout->team < WARP && (layout->team > 1 || p->ahead->assigns.count)));
    text_add(source, "#define ORDER_SLOT %d\n", p->order ? p->order->slot : -1);
    text_add(source, "#define EPOCH_TICKS %d\n", EPOCH_TICKS);
    text_add(source, "#define TEAM_BYTES %" PRId64 "\n", is_step ? layout->team_bytes : 0);
    text_add(source, "#define RESIDENT_BLOCKS %d\n",
             is_step ? REGISTERS_IN_A_PROCESSOR / (layout->registers * layout->threads) : 1);
    text_add(source, "#define LANES %d\n", is_step ? layout->width : 1);
    bool is_scalar = !is_step || (is_on_cpu(p) && layout->width == 1);
    add_file(source, is_scalar ? p->target.scalar_lanes : p->target.step_lanes);
    add_file(source, "core/kernel/builtins.h");
    add_file(source, "core/kernel/float32.h");
    add_file(source, "core/kernel/draws.h");
    if (!is_step)
        add_file(source, "core/kernel/partners.h");
    if (!is_step && has_outer_products(p)) {
        text_add(source, "enum { TILE_SOURCES = %d, TILE_TARGETS = %d };\n", tile_sources(p),
                 tile_targets(p));
        add_file(source, "core/kernel/outer.h");
    }
    if (is_step && p->product_inputs)
        add_file(source, p->target.products);
    if (is_step && p->net->uses_ranlux)
        add_file(source, "core/kernel/ranlux.h");
    text_add(source, "%s", text_string(&printer->subroutines));
}

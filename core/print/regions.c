#include "core/print/printer.h"

#include <ctype.h>

const char *identifier(Arena *arena, const char *name, const char *tag, int number) {
    enum { LONGEST_NAME = 32 };
    char *text = formatted(arena, "%s%.*s__%s%d", isalpha((unsigned char)*name) ? "" : "x",
                           LONGEST_NAME, name, tag, number);
    for (char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c))
            *c = '_';
    return text;
}

const char *fresh_name(Printer *printer, const char *stem) {
    return formatted(printer->arena, "%s%d", stem, printer->next_name++);
}

static void write_line(Region *region, const char *format, va_list arguments, const char *end)
    PRINTF_LIKE(2, 0);

static void write_line(Region *region, const char *format, va_list arguments, const char *end) {
    text_add(region->out, "%*s", 2 * region->depth, "");
    text_add_list(region->out, format, arguments);
    text_add(region->out, "%s\n", end);
}

void line(Region *region, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(region, format, arguments, "");
    va_end(arguments);
}

const char *let_int(Region *region, const char *stem, const char *format, ...) {
    Text value = {.arena = region->printer->arena};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&value, format, arguments);
    va_end(arguments);
    const char *name = fresh_name(region->printer, stem);
    line(region, "const int %s = %s;", name, value.data);
    return name;
}

static Text *new_text(Arena *arena) {
    Text *text = NEW(arena, Text);
    text->arena = arena;
    return text;
}

Region *root_region(Printer *printer, int depth) {
    Region *region = NEW(printer->arena, Region);
    *region = (Region){printer, NULL, new_text(printer->arena), depth,
                       .names = {.arena = printer->arena}};
    return as_team(region);
}

static Region *child_of(Region *parent) {
    Arena *arena = parent->printer->arena;
    Region *child = NEW(arena, Region);
    *child = *parent;
    child->parent = child->outer = parent;
    child->names = (Map){.arena = arena};
    child->source = NULL;
    child->block = NULL;
    if (child->target && !child->target->slot)
        child->target = NULL;
    return child;
}

Region *open_region(Region *parent, const char *header, ...) {
    Region *child = child_of(parent);
    child->out = new_text(parent->printer->arena);
    va_list arguments;
    va_start(arguments, header);
    write_line(child, header, arguments, "{");
    va_end(arguments);
    child->depth++;
    return child;
}

Region *open_guard(Region *parent, Operand condition) {
    if (!condition.is_vector)
        return open_region(parent, "if (%s) ", condition.text);
    const char *mask = fresh_name(parent->printer, "m");
    line(parent, "const mask %s = %s & %s;", mask, parent->active ? parent->active : "ALL_LANES",
         condition.text);
    Region *child = open_region(parent, "if (mask_any(%s)) ", mask);
    child->active = mask;
    return child;
}

void close_regions(Region *region, const Region *until) {
    for (; region != until; region = region->parent) {
        region->depth--;
        line(region, "}");
        text_append(region->parent->out, region->out->data, region->out->length);
    }
}

/* Values that are the same for all elements are worked out here from now on. */
Region *as_team(Region *region) {
    region->team = region;
    return region;
}

Region *as_neuron(Region *region, const Group *population, const char *neuron, const char *slot) {
    region->group = population;
    region->element = neuron;
    region->slot = slot;
    region->outer = region->target = region->spike = NULL;
    return region;
}

Region *about_source(Region *region, const Group *projection, const char *i) {
    return as_neuron(child_of(region), projection->from, i, NULL);
}

/* An end that is not the lane's own neuron is read from memory, in the synapse's own text. */
Region *end_of(Region *synapse, Op end) {
    bool is_source = end == OP_PRE;
    if (is_source && synapse->spike)
        return synapse->spike;
    Region **known = is_source ? &synapse->source : &synapse->target;
    if (!*known)
        *known = as_neuron(child_of(synapse), is_source ? synapse->group->from : synapse->group->to,
                           is_source ? synapse->i : synapse->j, NULL);
    return *known;
}

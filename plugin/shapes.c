#include "plugin/shapes.h"

void check_same_shape(Arena *scratch, const char *call, const char *name, const nb_array *ours,
                      const nb_array *given) {
    if (given->ndim != ours->ndim ||
        memcmp(given->shape, ours->shape, (size_t)ours->ndim * sizeof(int64_t)) != 0)
        refuse(call, "'%s' has the shape %s, but the array given has %s", name,
               shape_text(scratch, ours->ndim, ours->shape),
               shape_text(scratch, given->ndim, given->shape));
}

bool repeats_to(const nb_array *given, const nb_array *ours) {
    bool fits = given->ndim == 0 || given->ndim == ours->ndim;
    for (int64_t d = 0; fits && d < given->ndim; d++)
        fits = given->shape[d] == 1 || given->shape[d] == ours->shape[d];
    return fits;
}

/* What the rules for layer, RMS and group normalization have in common. */
#ifndef PYNN_REWRITE_STANDARDIZATION_H
#define PYNN_REWRITE_STANDARDIZATION_H

#include "graph/network.h"
#include "layers/normalization/standardization.h"

/* Whether a constant gamma or beta, if there is one, broadcasts to `shape` with a value for each
 * index of axes `first` to `end - 1`, and for nothing else. */
static inline bool pynn_covers_axes(const pynn_slot *parameter, const pynn_shape *shape,
                                    int32_t first, int32_t end)
{
    if (parameter == NULL) {
        return true;
    }
    const pynn_shape *own = &parameter->tensor.shape;
    int32_t missing = shape->rank - own->rank;
    bool covers = missing >= 0;
    for (int32_t axis = 0; covers && axis < shape->rank; axis++) {
        int32_t size = axis < missing ? 1 : own->dims[axis - missing];
        covers = size == (axis >= first && axis < end ? shape->dims[axis] : 1);
    }
    return covers;
}

#endif

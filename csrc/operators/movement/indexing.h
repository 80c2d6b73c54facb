/* The operators that move elements by indices which arrive at run time, or find such indices. */
#ifndef PYNN_OPERATORS_MOVEMENT_INDEXING_H
#define PYNN_OPERATORS_MOVEMENT_INDEXING_H

#include "operators/operator.h"

enum { PYNN_PICKS_AT_ONCE = 256 };

/* Whether `count` indices, `step` apart, are within an axis of `size`. */
static inline bool pynn_indices_fit(const pynn_tensor *indices, size_t first, size_t count,
                                    size_t step, int64_t size, bool from_end)
{
    uint64_t shift = from_end ? (uint64_t)size : 0;
    uint64_t largest = 0;
    if (indices->dtype == PYNN_INT64) {
        for (size_t i = 0; i < count; i++) {
            uint64_t shifted = ((const uint64_t *)indices->data)[first + i * step] + shift;
            largest = shifted > largest ? shifted : largest;
        }
    } else {
        for (size_t i = 0; i < count; i++) {
            uint64_t shifted = (uint64_t)((const int32_t *)indices->data)[first + i * step] + shift;
            largest = shifted > largest ? shifted : largest;
        }
    }
    return largest < size + shift;
}

/* An index that fits, counted from the start. It is clamped, because the caller's other threads
 * could have changed it since it was accepted. */
static inline uint32_t pynn_position_of(int64_t index, uint32_t size)
{
    uint32_t position = (uint32_t)index + ((int32_t)index < 0 ? size : 0);
    return position < size ? position : 0;
}

pynn_operator pynn_plan_gather_nd;
pynn_operator pynn_plan_scatter;
pynn_operator pynn_plan_where;

#endif

/* The operators that move elements by indices which arrive at run time, or find such indices. */
#ifndef PYNN_OPERATORS_MOVEMENT_INDEXING_H
#define PYNN_OPERATORS_MOVEMENT_INDEXING_H

#include "operators/operator.h"

enum { PYNN_PICKS_AT_ONCE = 256 };

/* pynn_load_integer for the two types of index, without a call for each. */
static inline int64_t pynn_index_at(const pynn_tensor *indices, size_t i)
{
    return indices->dtype == PYNN_INT64 ? ((const int64_t *)indices->data)[i]
                                        : ((const int32_t *)indices->data)[i];
}

/* Whether `count` indices, `step` apart, are within an axis of `size`. */
static inline bool pynn_indices_fit(const pynn_tensor *indices, size_t first, size_t count,
                                    size_t step, int64_t size, bool from_end)
{
    uint64_t shift = from_end ? (uint64_t)size : 0;
    for (size_t i = 0; i < count; i++) {
        if ((uint64_t)pynn_index_at(indices, first + i * step) + shift >= size + shift) {
            return false;
        }
    }
    return true;
}

/* An index that fits, counted from the start. It is clamped, because the caller's other threads
 * could have changed it since it was accepted. */
static inline uint32_t pynn_position_at(const pynn_tensor *indices, size_t i, uint32_t size)
{
    int64_t index = pynn_index_at(indices, i);
    uint32_t position = (uint32_t)index + (index < 0 ? size : 0);
    return position < size ? position : 0;
}

pynn_operator pynn_plan_gather_nd;
pynn_operator pynn_plan_scatter;
pynn_operator pynn_plan_where;

#endif

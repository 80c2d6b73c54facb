/* Shapes, known in whole or in part. */
#ifndef PYNN_TENSOR_SHAPE_H
#define PYNN_TENSOR_SHAPE_H

#include "base/error.h"

#define PYNN_UNKNOWN_SHAPE ((pynn_shape){.rank = PYNN_UNKNOWN})

/* A shape of this rank (which may be unknown) with every dimension unknown. */
pynn_shape pynn_shape_of_rank(int32_t rank);

bool pynn_shape_is_known(const pynn_shape *shape);
bool pynn_shape_equal(const pynn_shape *a, const pynn_shape *b);

/* Whether two sizes are both known and not the same. */
static inline bool pynn_dims_differ(int64_t a, int64_t b)
{
    return a != PYNN_UNKNOWN && b != PYNN_UNKNOWN && a != b;
}

/* Whether the two could be the same shape. If so, `merged` (which may be NULL, or one of the two)
 * gets all that either knows. */
bool pynn_shape_merge(const pynn_shape *a, const pynn_shape *b, pynn_shape *merged);

/* NumPy's broadcasting, for known ranks. False if the shapes do not broadcast. */
bool pynn_shape_broadcast(const pynn_shape *a, const pynn_shape *b, pynn_shape *result);

/* The product of dimensions `first` to `end - 1` of a checked shape, or PYNN_UNKNOWN. */
int32_t pynn_shape_product(const pynn_shape *shape, int32_t first, int32_t end);

/* Refuses a malformed shape, and one beyond the limits on rank and size. */
pynn_status pynn_shape_check(const pynn_shape *shape, pynn_error *error);

/* The elements from one index to the next along each axis of a known shape. */
void pynn_shape_strides(const pynn_shape *shape, int32_t strides[PYNN_MAX_RANK]);

/* Steps a zero-initialized index through a known shape in row-major order. */
static inline void pynn_index_advance(int32_t index[PYNN_MAX_RANK], const pynn_shape *shape)
{
    for (int32_t axis = shape->rank - 1; axis >= 0 && ++index[axis] == shape->dims[axis]; axis--) {
        index[axis] = 0;
    }
}

/* A shape as Python prints it, for use within one expression: pynn_shape_text(&shape).text. */
typedef struct {
    char text[16 * PYNN_MAX_RANK];
} pynn_shape_string;

pynn_shape_string pynn_shape_text(const pynn_shape *shape);

#endif

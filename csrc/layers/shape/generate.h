/* Layers that make new tensors. These have no descriptor:
 *
 *     Shape, Rank          data; the output is int32 unless it is declared int64
 *     BroadcastShapes      first, second
 *     ZerosLike            data
 *     Determinant          square matrices in the last two axes
 *     MatrixDiagonal       diagonal
 *     MatrixSetDiagonal    data, diagonal
 */
#ifndef PYNN_LAYERS_SHAPE_GENERATE_H
#define PYNN_LAYERS_SHAPE_GENERATE_H

#include "layers/list.h"

/* Both are optional, and override the field of their name. */
enum { PYNN_FILL_SHAPE, PYNN_FILL_VALUE };

typedef struct {
    pynn_ints shape;
    float value; /* real; an integer output that is not quantized truncates it */
} pynn_fill;

/* All but the indices are optional. On and off default to 1 and 0. */
enum { PYNN_ONE_HOT_INDICES, PYNN_ONE_HOT_DEPTH, PYNN_ONE_HOT_ON, PYNN_ONE_HOT_OFF };

typedef struct {
    int32_t depth;
    int32_t axis; /* of the output */
} pynn_one_hot;

/* Of Range, whose inputs are start, limit and delta. */
typedef struct {
    bool allow_empty; /* steps that lead away from the limit give no elements, and not an error */
} pynn_arange;

#endif

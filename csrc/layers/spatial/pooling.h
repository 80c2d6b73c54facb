/* Pooling2d and Pooling3d. */
#ifndef PYNN_LAYERS_SPATIAL_POOLING_H
#define PYNN_LAYERS_SPATIAL_POOLING_H

#include "layers/common/arithmetic.h"
#include "layers/common/clamp.h"
#include "layers/common/volume.h"
#include "layers/list.h"

typedef enum { PYNN_POOL_MAX, PYNN_POOL_AVERAGE, PYNN_POOL_L2 } pynn_pool_kind;

/* Whether padding counts in the divisor: not under Exclude, which is also TFLite's way. */
typedef enum { PYNN_POOL_EXCLUDE, PYNN_POOL_IGNORE_VALUE } pynn_pool_padding_method;

typedef enum { PYNN_POOL_FLOOR, PYNN_POOL_CEILING } pynn_pool_rounding;

/* The 2-D layer uses the first two entries of `size` and `stride`. */
typedef struct {
    pynn_pool_kind kind;
    int32_t size[3];
    int32_t stride[3]; /* 0 on every axis gives one output; with size 0 too, of the whole input */
    pynn_padding padding;
    pynn_pool_padding_method padding_method;
    pynn_pool_rounding rounding;
    pynn_clamp_kind activation;
    pynn_layout layout;
    pynn_arithmetic arithmetic;
} pynn_pooling;

/* The geometry of a layer of either type that has passed its check. Strides are positive. */
pynn_volume_geometry pynn_pooling_geometry_of(const pynn_node *node);

/* What one output covers along one axis: inputs `first` to `end - 1`, which may be none. The
 * divisor is the product of `count` over the axes. A window that covers no input gives 0. */
typedef struct {
    int32_t first;
    int32_t end;
    int32_t count;
} pynn_pool_span;

pynn_pool_span pynn_pool_span_of(const pynn_window *window, pynn_pool_padding_method method,
                                 int32_t output);

/* The fewest inputs that any window covers. */
static inline int32_t pynn_pool_least_covered(const pynn_window *window)
{
    return (int32_t)pynn_min(
        pynn_pool_span_of(window, PYNN_POOL_EXCLUDE, 0).count,
        pynn_pool_span_of(window, PYNN_POOL_EXCLUDE, window->output - 1).count);
}

/* Whether the layer works on the stored integers, as TFLite does: it is a maximum or an average
 * whose input and output have one encoding. Counted padding is then the zero point, and an average
 * is pynn_pool_divide. Every other layer works on real values. */
bool pynn_pooling_is_integer(const pynn_node *node);

/* Whether it is instead an average of quantized values under ONNX's arithmetic. Its result is the
 * sum of the stored values less their zero point, over pynn_pool_step in float32, rounded to even.
 */
bool pynn_pooling_is_scaled_average(const pynn_node *node);

static inline float pynn_pool_step(const pynn_node *node, int64_t divisor)
{
    return pynn_scale(node->outputs[0], 0) / pynn_scale(node->inputs[0], 0) * (float)divisor;
}

/* Ties away from zero. */
static inline int64_t pynn_pool_divide(int64_t sum, int64_t count)
{
    return (sum > 0 ? sum + count / 2 : sum - count / 2) / count;
}

#endif

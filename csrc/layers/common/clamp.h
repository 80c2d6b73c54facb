/* The activations that a layer can apply to its own result, all of which are clamps. */
#ifndef PYNN_LAYERS_COMMON_CLAMP_H
#define PYNN_LAYERS_COMMON_CLAMP_H

#include "tensor/tensor.h"

typedef enum {
    PYNN_CLAMP_NONE,
    PYNN_CLAMP_RELU,
    PYNN_CLAMP_RELU6,
    PYNN_CLAMP_RELU_N1_TO_1,
} pynn_clamp_kind;

extern const char *const pynn_clamp_names[];

typedef struct {
    float low;
    float high;
} pynn_bounds;

/* The real bounds, infinite where there are none. */
pynn_bounds pynn_clamp_bounds(pynn_clamp_kind kind);

/* The same as stored integers of `output`, within its type's range. */
pynn_range pynn_clamp_range(pynn_clamp_kind kind, const pynn_tensor *output);

/* NaN stays NaN. */
static inline double pynn_clamp_real(double value, pynn_bounds bounds)
{
    return value < bounds.low ? bounds.low : value > bounds.high ? bounds.high : value;
}

#endif

#include "layers/common/clamp.h"

#include "tensor/elements.h"

#include <math.h>

const char *const pynn_clamp_names[] = {"none", "relu", "relu6", "relu_n1_to_1", NULL};

pynn_bounds pynn_clamp_bounds(pynn_clamp_kind kind)
{
    static const pynn_bounds bounds[] = {
        [PYNN_CLAMP_NONE] = {-INFINITY, INFINITY},
        [PYNN_CLAMP_RELU] = {0, INFINITY},
        [PYNN_CLAMP_RELU6] = {0, 6},
        [PYNN_CLAMP_RELU_N1_TO_1] = {-1, 1},
    };
    return bounds[kind];
}

pynn_range pynn_clamp_range(pynn_clamp_kind kind, const pynn_tensor *output)
{
    pynn_bounds bounds = pynn_clamp_bounds(kind);
    /* Whatever the scale, no bound stays no bound. */
    pynn_range range = pynn_dtype_range(output->dtype);
    range.low = isinf(bounds.low) ? range.low : pynn_quantize(output, 0, bounds.low);
    range.high = isinf(bounds.high) ? range.high : pynn_quantize(output, 0, bounds.high);
    return range;
}

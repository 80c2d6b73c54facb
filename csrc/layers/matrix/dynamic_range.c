#include "layers/matrix/dynamic_range.h"

#include "base/runs.h"
#include "layers/matrix/convolution.h"
#include "layers/matrix/fully_connected.h"

#include <math.h>

bool *pynn_dynamic_range_flag(const pynn_node *node)
{
    if (node->type == &pynn_type_convolution2d) {
        return &((pynn_convolution *)node->descriptor)->dynamic_range;
    }
    if (node->type == &pynn_type_fully_connected) {
        return &((pynn_fully_connected *)node->descriptor)->dynamic_range;
    }
    return NULL;
}

bool pynn_is_dynamic_range(const pynn_node *node)
{
    const bool *flag = pynn_dynamic_range_flag(node);
    return (flag != NULL && *flag) || pynn_weighted_quantizes_data(node);
}

pynn_dynamic_steps pynn_dynamic_steps_of(float least, float most)
{
    double low = least < 0 ? least : 0;
    double range = (most > 0 ? most : 0) - low;
    if (range < 0x1p-112) {
        return (pynn_dynamic_steps){0};
    }
    double inverse = UINT8_MAX / range;
    return (pynn_dynamic_steps){(float)(range * (1.0 / UINT8_MAX)), (float)inverse,
                                INT8_MIN + (int32_t)(0.5 - low * inverse)};
}

/* The range of the values and 0. False if one is not finite. */
static bool find_range(const float *values, int32_t count, pynn_bounds *range)
{
    *range = (pynn_bounds){0, 0};
    bool finite = true;
    for (int32_t i = 0; i < count; i++) {
        range->low = fminf(range->low, values[i]);
        range->high = fmaxf(range->high, values[i]);
        finite = finite && isfinite(values[i]);
    }
    return finite;
}

static void round_group(const float *from, int32_t length, float *to)
{
    pynn_bounds range;
    pynn_dynamic_steps steps = find_range(from, length, &range)
                                   ? pynn_dynamic_steps_of(range.low, range.high)
                                   : (pynn_dynamic_steps){NAN};
    float zero = (float)steps.zero_point;
    for (int32_t i = 0; i < length; i++) {
        float stored = fminf(fmaxf(rintf(from[i] * steps.inverse) + zero, INT8_MIN), INT8_MAX);
        to[i] = (stored - zero) * steps.scale;
    }
}

pynn_status pynn_round_to_steps(const float **values, int32_t groups, int32_t length,
                                pynn_context *context, pynn_error *error)
{
    float *rounded = pynn_scratch(context, (size_t)groups * length, sizeof *rounded, error);
    PYNN_TRY_POINTER(rounded, error);
    for (size_t first = 0; first < (size_t)groups * length; first += length) {
        round_group(*values + first, length, rounded + first);
    }
    *values = rounded;
    return PYNN_OK;
}

bool pynn_rounds_runs(const pynn_node *node)
{
    const pynn_fully_connected *d = node->descriptor;
    if (node->type != &pynn_type_fully_connected || !d->quantize_input) {
        return false;
    }
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    const pynn_blocks *blocks = pynn_tensor_blocks(weights);
    int32_t axis = d->transpose_weights ? 1 : 0;
    return blocks != NULL && pynn_dtype_in(weights->dtype, PYNN_4_BIT) &&
           weights->quantization.axis == axis && blocks->size % PYNN_RUN == 0 &&
           weights->shape.dims[axis] % PYNN_RUN == 0;
}

pynn_status pynn_round_runs(const float **values, int32_t count, pynn_context *context,
                            pynn_error *error)
{
    float *rounded = pynn_scratch(context, (size_t)count, sizeof *rounded, error);
    PYNN_TRY_POINTER(rounded, error);
    for (int32_t first = 0; first < count; first += PYNN_RUN) {
        const float *run = *values + first;
        pynn_bounds range;
        float largest = find_range(run, PYNN_RUN, &range) ? fmaxf(-range.low, range.high) : NAN;
        for (int32_t i = 0; i < PYNN_RUN; i++) {
            rounded[first + i] = largest < PYNN_LEAST_RUN
                                     ? 0
                                     : rintf(run[i] * (INT8_MAX / largest)) * (largest / INT8_MAX);
        }
    }
    *values = rounded;
    return PYNN_OK;
}

pynn_onnx_steps pynn_onnx_steps_of(float least, float most)
{
    float scale = (most - least) / UINT8_MAX;
    scale = scale == 0 ? 1 : scale;
    return (pynn_onnx_steps){scale, (int32_t)rintf(fminf(-least / scale, UINT8_MAX))};
}

pynn_onnx_steps pynn_onnx_steps_of_values(const float *values, int32_t count)
{
    pynn_bounds range;
    return find_range(values, count, &range) ? pynn_onnx_steps_of(range.low, range.high)
                                             : (pynn_onnx_steps){NAN};
}

int32_t pynn_onnx_step_of(pynn_onnx_steps steps, float x)
{
    return (int32_t)fminf(fmaxf(rintf(x / steps.scale) + (float)steps.zero_point, 0), UINT8_MAX);
}

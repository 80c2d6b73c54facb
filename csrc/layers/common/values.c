#include "layers/common/values.h"

#include "base/math.h"
#include "layers/common/expect.h"

#include <math.h>
#include <stdlib.h>

bool pynn_is_plain(const pynn_node *node)
{
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] != NULL && pynn_is_scaled(node->inputs[i])) {
            return false;
        }
    }
    return pynn_dtype_in(node->inputs[0]->dtype, PYNN_INTEGERS | PYNN_BOOLS) &&
           !pynn_is_scaled(node->outputs[0]);
}

bool pynn_is_fixed_point(const pynn_node *node, int32_t inputs)
{
    for (int32_t i = 0; i <= inputs; i++) {
        const pynn_tensor *tensor = i < inputs ? node->inputs[i] : node->outputs[0];
        if (!pynn_is_scaled(tensor) || tensor->dtype != node->outputs[0]->dtype ||
            (tensor->dtype == PYNN_INT16 && pynn_zero_point(tensor, 0) != 0)) {
            return false;
        }
    }
    return !pynn_is_onnx(pynn_arithmetic_of(node));
}

bool pynn_has_quantization(const pynn_tensor *tensor, double scale, int64_t zero_point)
{
    return pynn_zero_point(tensor, 0) == zero_point &&
           fabs(pynn_scale(tensor, 0) - scale) <= scale / 1000;
}

bool pynn_is_power_of_two(float scale, int32_t *exponent)
{
    double logarithm = pynn_log(scale) * M_LOG2E;
    *exponent = isfinite(logarithm) ? (int32_t)round(logarithm) : 0;
    return fabs(logarithm - *exponent) < 1e-3;
}

/* The types that may stand beside a tensor's own. */
static pynn_dtypes alike(const pynn_tensor *tensor)
{
    return pynn_is_scaled(tensor) ? PYNN_QUANTIZED : PYNN_DTYPE(tensor->dtype);
}

pynn_status pynn_expect_alike(const pynn_node *node, int32_t input, int32_t other,
                              pynn_error *error)
{
    return pynn_expect_dtype(node, input, alike(node->inputs[other]), error);
}

pynn_status pynn_check_scales(const pynn_node *node, pynn_error *error)
{
    for (int32_t i = 0; i <= node->input_count; i++) {
        const pynn_tensor *tensor = i < node->input_count ? node->inputs[i] : node->outputs[0];
        if (tensor != NULL && pynn_is_scaled(tensor)) {
            PYNN_TRY(pynn_expect_scales(node, tensor, error));
        }
    }
    return PYNN_OK;
}

pynn_status pynn_check_arithmetic(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_output_dtype(node, 0, alike(node->inputs[0]), error));
    return pynn_check_scales(node, error);
}

pynn_status pynn_expect_function_dtype(const pynn_node *node, const char *function,
                                       pynn_dtypes allowed, pynn_error *error)
{
    if (pynn_expect_dtype(node, 0, allowed, error) == PYNN_OK) {
        return PYNN_OK;
    }
    return pynn_error_append(error, " for the function %s", function);
}

void pynn_use_known_range(pynn_tensor *info, pynn_known_range range)
{
    /* For int8, uint8 and int16. */
    static const float scales[][3] = {
        [PYNN_ZERO_TO_ONE] = {0x1p-8F, 0x1p-8F, 0x1p-15F},
        [PYNN_MINUS_ONE_TO_ONE] = {0x1p-7F, 0x1p-7F, 0x1p-15F},
        [PYNN_MINUS_SIXTEEN_TO_ZERO] = {0x1p-4F, 0x1p-4F, 0x1p-11F},
    };
    static const int32_t zero_points[][3] = {
        [PYNN_ZERO_TO_ONE] = {-128, 0, 0},
        [PYNN_MINUS_ONE_TO_ONE] = {0, 128, 0},
        [PYNN_MINUS_SIXTEEN_TO_ZERO] = {127, 255, 0},
    };
    if (pynn_is_scaled(info)) {
        int32_t column = info->dtype == PYNN_INT8 ? 0 : info->dtype == PYNN_UINT8 ? 1 : 2;
        info->quantization = (pynn_quantization){.count = 1,
                                                 .scales = &scales[range][column],
                                                 .zero_points = &zero_points[range][column]};
    }
}

int64_t pynn_wrap(int64_t value, pynn_dtype dtype)
{
    pynn_range range = pynn_dtype_range(dtype);
    uint64_t low = (uint64_t)range.low;
    return (int64_t)((((uint64_t)value - low) & ((uint64_t)range.high - low)) + low);
}

bool pynn_stored_above(const pynn_tensor *tensor, size_t index, size_t other)
{
    if (pynn_dtype_in(tensor->dtype, PYNN_ANY_FLOAT)) {
        return pynn_load_real(tensor, index) > pynn_load_real(tensor, other);
    }
    return pynn_load_integer(tensor, index) > pynn_load_integer(tensor, other);
}

int64_t pynn_rescale_any(int64_t value, pynn_multiplier multiplier)
{
    if (pynn_rescale_fits(llabs(value), multiplier)) {
        return pynn_rescale((int32_t)value, multiplier);
    }
    double product = round(ldexp((double)value * multiplier.mantissa, multiplier.shift - 31));
    return (int64_t)fmin(fmax(product, -0x1p62), 0x1p62);
}

/* What the layers that compute on single values share. The 8-bit types and int16 stand for real
 * numbers when they have a scale. Every other integer is a plain number, even if a file gives it a
 * scale, and wraps around as it does in NumPy. */
#ifndef PYNN_LAYERS_COMMON_VALUES_H
#define PYNN_LAYERS_COMMON_VALUES_H

#include "base/fixed_point.h"
#include "graph/layer_type.h"
#include "layers/common/arithmetic.h"
#include "layers/common/poll.h"
#include "tensor/elements.h"

enum {
    PYNN_BOOLS = PYNN_DTYPE(PYNN_BOOL),
    PYNN_COMPLEXES = PYNN_DTYPE(PYNN_COMPLEX64),
    PYNN_ANY_FLOAT = PYNN_FLOATS | PYNN_DTYPE(PYNN_FLOAT64),
    PYNN_NUMBERS = PYNN_ANY_FLOAT | PYNN_INTEGERS,
};

static inline bool pynn_is_scaled(const pynn_tensor *tensor)
{
    return pynn_is_quantized(tensor) && pynn_dtype_in(tensor->dtype, PYNN_QUANTIZED);
}

/* Whether input 0 is an integer or bool, and neither an input nor output 0 is scaled. */
bool pynn_is_plain(const pynn_node *node);

/* Whether the first `inputs` inputs and output 0 have one of the quantized types, the same for all,
 * and for int16 no zero points: what TFLite's integer kernels need. Never under ONNX's arithmetic,
 * which goes through real values. */
bool pynn_is_fixed_point(const pynn_node *node, int32_t inputs);

/* Whether a tensor has this zero point and, within a thousandth, this scale. */
bool pynn_has_quantization(const pynn_tensor *tensor, double scale, int64_t zero_point);

/* Whether a scale is 2^exponent, within TFLite's tolerance. */
bool pynn_is_power_of_two(float scale, int32_t *exponent);

/* Checks the scales of the scaled tensors among the inputs and output 0. */
pynn_status pynn_check_scales(const pynn_node *node, pynn_error *error);

/* The same, and that output 0 has the type of input 0. One quantized type may stand for another. */
pynn_status pynn_check_arithmetic(const pynn_node *node, pynn_error *error);

/* Checks that an input has the type of another, or that both are quantized. */
pynn_status pynn_expect_alike(const pynn_node *node, int32_t input, int32_t other,
                              pynn_error *error);

/* Refuses input 0 unless a function, which the message names, takes its type. */
pynn_status pynn_expect_function_dtype(const pynn_node *node, const char *function,
                                       pynn_dtypes allowed, pynn_error *error);

/* For type rules: the range that a function's results fill. */
typedef enum {
    PYNN_ZERO_TO_ONE,
    PYNN_MINUS_ONE_TO_ONE,
    PYNN_MINUS_SIXTEEN_TO_ZERO,
} pynn_known_range;

/* Gives a scaled tensor the quantization that is customary for the range. */
void pynn_use_known_range(pynn_tensor *info, pynn_known_range range);

/* The same elements without their quantization. */
static inline pynn_tensor pynn_unscaled(const pynn_tensor *tensor)
{
    return (pynn_tensor){.dtype = tensor->dtype, .shape = tensor->shape, .data = tensor->data};
}

/* A stored value less the zero point, and the reverse, which saturates. */
static inline int64_t pynn_load_centred(const pynn_tensor *tensor, size_t index)
{
    return pynn_load_integer(tensor, index) - pynn_zero_point(tensor, 0);
}

static inline void pynn_store_centred(const pynn_tensor *tensor, size_t index, int64_t value)
{
    pynn_store_integer(tensor, index, value + pynn_zero_point(tensor, 0));
}

/* `value` modulo the range of an integer type. */
int64_t pynn_wrap(int64_t value, pynn_dtype dtype);

/* Whether one element's stored value is above another's. */
bool pynn_stored_above(const pynn_tensor *tensor, size_t index, size_t other);

/* The greatest magnitude of a stored value less its zero point, where pynn_is_fixed_point. */
static inline int64_t pynn_largest_centred(pynn_dtype dtype)
{
    return dtype == PYNN_INT16 ? -INT16_MIN : UINT8_MAX;
}

/* Whether pynn_rescale takes values up to this magnitude without wrapping. */
static inline bool pynn_rescale_fits(int64_t magnitude, pynn_multiplier multiplier)
{
    return magnitude <= INT32_MAX >> pynn_max(multiplier.shift, 0);
}

/* pynn_rescale wherever that does not wrap, and otherwise the rounded product, within 2^62. */
int64_t pynn_rescale_any(int64_t value, pynn_multiplier multiplier);

#endif

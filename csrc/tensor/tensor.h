/* Data types, quantization and the size of tensors. */
#ifndef PYNN_TENSOR_TENSOR_H
#define PYNN_TENSOR_TENSOR_H

#include "base/memory.h"
#include "tensor/shape.h"

/* A set of data types. */
typedef uint32_t pynn_dtypes;

#define PYNN_DTYPE(dtype) (1U << (dtype))

enum {
    PYNN_FLOATS = PYNN_DTYPE(PYNN_FLOAT32) | PYNN_DTYPE(PYNN_FLOAT16) | PYNN_DTYPE(PYNN_BFLOAT16),
    PYNN_4_BIT = PYNN_DTYPE(PYNN_INT4) | PYNN_DTYPE(PYNN_UINT4), /* in no other set */
    PYNN_8_BIT = PYNN_DTYPE(PYNN_INT8) | PYNN_DTYPE(PYNN_UINT8),
    PYNN_QUANTIZED = PYNN_8_BIT | PYNN_DTYPE(PYNN_INT16), /* the types of quantized activations */
    PYNN_INDICES = PYNN_DTYPE(PYNN_INT32) | PYNN_DTYPE(PYNN_INT64),
    PYNN_INTEGERS = PYNN_QUANTIZED | PYNN_INDICES | PYNN_DTYPE(PYNN_UINT16) |
        PYNN_DTYPE(PYNN_UINT32),
    PYNN_ANY_DTYPE = PYNN_DTYPE(PYNN_DTYPE_COUNT) - PYNN_DTYPE(PYNN_FLOAT32) - PYNN_4_BIT,
};

static inline bool pynn_dtype_in(pynn_dtype dtype, pynn_dtypes set)
{
    return (set & PYNN_DTYPE(dtype)) != 0;
}

/* Adds the names of a set of types to the message of a filled error, and returns its status. */
pynn_status pynn_error_append_dtypes(pynn_error *error, pynn_dtypes set, const char *separator);

typedef struct {
    int64_t low;
    int64_t high;
} pynn_range;

/* The values of an integer type or of bool. */
pynn_range pynn_dtype_range(pynn_dtype dtype);

/* The number of elements, or PYNN_UNKNOWN. */
static inline int32_t pynn_elements(const pynn_tensor *tensor)
{
    return pynn_shape_product(&tensor->shape, 0, tensor->shape.rank);
}

static inline bool pynn_is_quantized(const pynn_tensor *tensor)
{
    return tensor->quantization.count != 0;
}

/* At one index of the quantized axis, which a per-tensor scale ignores. Plain numbers have scale 1
 * and zero point 0. Not for blocks. */
static inline float pynn_scale(const pynn_tensor *tensor, int32_t index)
{
    const pynn_quantization *q = &tensor->quantization;
    return q->count <= 0 ? 1.0F : q->scales[q->count > 1 ? index : 0];
}

static inline int32_t pynn_zero_point(const pynn_tensor *tensor, int32_t index)
{
    const pynn_quantization *q = &tensor->quantization;
    return q->count <= 0 ? 0 : q->zero_points[q->count > 1 ? index : 0];
}

/* Whether every index of the quantized axis has the same. */
bool pynn_has_one_zero_point(const pynn_tensor *tensor);

/* Whether equal bytes mean equal values in both: the same type, scales and zero points. */
bool pynn_same_encoding(const pynn_tensor *a, const pynn_tensor *b);

/* Refuses a description that contradicts itself or is beyond the limits. Afterwards only integer
 * types are quantized, zero points lie within the type's range and a per-axis count fits its axis.
 * Scales may still be any float: the layers that compute with them check them. */
pynn_status pynn_tensor_check(const pynn_tensor *tensor, pynn_error *error);

pynn_status pynn_zero_point_check(int32_t zero_point, pynn_dtype dtype, pynn_error *error);

/* Moves a quantization's arrays into a region. It refuses blocks, which only a constant holds. */
pynn_status pynn_quantization_own(pynn_quantization *quantization, pynn_region *region,
                                  pynn_error *error);

#endif

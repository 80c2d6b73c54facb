#include "tensor/tensor.h"

#include "tensor/blocks.h"

#include <math.h>

static const struct {
    const char *name;
    size_t size;
    pynn_range range;
} dtypes[PYNN_DTYPE_COUNT] = {
    [PYNN_DTYPE_UNKNOWN] = {"unknown", 0},
    [PYNN_FLOAT32] = {"float32", 4},
    [PYNN_FLOAT16] = {"float16", 2},
    [PYNN_BFLOAT16] = {"bfloat16", 2},
    [PYNN_FLOAT64] = {"float64", 8},
    [PYNN_COMPLEX64] = {"complex64", 8},
    [PYNN_INT8] = {"int8", 1, {INT8_MIN, INT8_MAX}},
    [PYNN_UINT8] = {"uint8", 1, {0, UINT8_MAX}},
    [PYNN_INT16] = {"int16", 2, {INT16_MIN, INT16_MAX}},
    [PYNN_UINT16] = {"uint16", 2, {0, UINT16_MAX}},
    [PYNN_INT32] = {"int32", 4, {INT32_MIN, INT32_MAX}},
    [PYNN_UINT32] = {"uint32", 4, {0, UINT32_MAX}},
    [PYNN_INT64] = {"int64", 8, {INT64_MIN, INT64_MAX}},
    [PYNN_BOOL] = {"bool", 1, {0, 1}},
    [PYNN_INT4] = {"int4", 1, {-8, 7}},
    [PYNN_UINT4] = {"uint4", 1, {0, 15}},
};

static pynn_dtype listed(pynn_dtype dtype)
{
    return (unsigned)dtype < PYNN_DTYPE_COUNT ? dtype : PYNN_DTYPE_UNKNOWN;
}

const char *pynn_dtype_name(pynn_dtype dtype)
{
    return dtypes[listed(dtype)].name;
}

size_t pynn_dtype_size(pynn_dtype dtype)
{
    return dtypes[listed(dtype)].size;
}

pynn_status pynn_error_append_dtypes(pynn_error *error, pynn_dtypes set, const char *separator)
{
    const char *before = "";
    for (pynn_dtype dtype = PYNN_FLOAT32; dtype < PYNN_DTYPE_COUNT; dtype++) {
        if (pynn_dtype_in(dtype, set)) {
            pynn_error_append(error, "%s%s", before, pynn_dtype_name(dtype));
            before = separator;
        }
    }
    return error->status;
}

pynn_range pynn_dtype_range(pynn_dtype dtype)
{
    return dtypes[dtype].range;
}

size_t pynn_tensor_bytes(const pynn_tensor *tensor)
{
    int32_t elements = pynn_elements(tensor);
    size_t bytes = elements > 0 ? (size_t)elements * pynn_dtype_size(tensor->dtype) : 0;
    return pynn_dtype_in(listed(tensor->dtype), PYNN_4_BIT) ? (bytes + 1) / 2 : bytes;
}

bool pynn_has_one_zero_point(const pynn_tensor *tensor)
{
    for (int32_t i = 1; i < tensor->quantization.count; i++) {
        if (pynn_zero_point(tensor, i) != pynn_zero_point(tensor, 0)) {
            return false;
        }
    }
    return tensor->quantization.count != PYNN_IN_BLOCKS;
}

/* A damaged file may have NaN, and a tensor must still have its own encoding. */
static bool same_scale(float a, float b)
{
    return a == b || (isnan(a) && isnan(b));
}

bool pynn_same_encoding(const pynn_tensor *a, const pynn_tensor *b)
{
    const pynn_quantization *p = &a->quantization;
    const pynn_quantization *q = &b->quantization;
    if (a->dtype != b->dtype || p->count == PYNN_IN_BLOCKS || q->count == PYNN_IN_BLOCKS ||
        ((p->count > 1 || q->count > 1) && (p->count != q->count || p->axis != q->axis))) {
        return false;
    }
    for (int32_t i = 0; i == 0 || i < p->count; i++) {
        if (!same_scale(pynn_scale(a, i), pynn_scale(b, i)) ||
            pynn_zero_point(a, i) != pynn_zero_point(b, i)) {
            return false;
        }
    }
    return true;
}

pynn_status pynn_zero_point_check(int32_t zero_point, pynn_dtype dtype, pynn_error *error)
{
    pynn_range range = pynn_dtype_range(dtype);
    if (zero_point < range.low || zero_point > range.high) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION, "the zero point %d does not fit %s",
                         zero_point, pynn_dtype_name(dtype));
    }
    return PYNN_OK;
}

static pynn_status check_quantization(const pynn_tensor *tensor, pynn_error *error)
{
    const pynn_quantization *q = &tensor->quantization;
    const pynn_shape *shape = &tensor->shape;
    if (q->count < 0 || q->scales == NULL || q->zero_points == NULL) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION, "a quantization lacks its values");
    }
    if (!pynn_dtype_in(tensor->dtype, PYNN_INTEGERS | PYNN_4_BIT)) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION,
                         "only integer types can be quantized, not %s",
                         pynn_dtype_name(tensor->dtype));
    }
    if (q->count > 1 && shape->rank != PYNN_UNKNOWN &&
        (q->axis < 0 || q->axis >= shape->rank ||
         pynn_dims_differ(shape->dims[q->axis], q->count))) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION,
                         "%d scales do not fit axis %d of the shape %s", q->count, q->axis,
                         pynn_shape_text(shape).text);
    }
    for (int32_t i = 0; i < q->count; i++) {
        PYNN_TRY(pynn_zero_point_check(q->zero_points[i], tensor->dtype, error));
    }
    return PYNN_OK;
}

pynn_status pynn_tensor_check(const pynn_tensor *tensor, pynn_error *error)
{
    if (listed(tensor->dtype) != tensor->dtype) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION, "%d is not a data type", (int)tensor->dtype);
    }
    PYNN_TRY(pynn_shape_check(&tensor->shape, error));
    if (tensor->quantization.count == PYNN_IN_BLOCKS) {
        return pynn_blocks_check(tensor, error);
    }
    return tensor->quantization.count == 0 ? PYNN_OK : check_quantization(tensor, error);
}

pynn_status pynn_quantization_own(pynn_quantization *quantization, pynn_region *region,
                                  pynn_error *error)
{
    if (quantization->count == PYNN_IN_BLOCKS) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION,
                         "only a constant can be quantized in blocks");
    }
    size_t count = (size_t)quantization->count;
    if (count == 0) {
        *quantization = (pynn_quantization){0};
        return PYNN_OK;
    }
    const float *scales = pynn_region_copy(region, quantization->scales, count, 4, error);
    PYNN_TRY_POINTER(scales, error);
    const int32_t *zeros = pynn_region_copy(region, quantization->zero_points, count, 4, error);
    PYNN_TRY_POINTER(zeros, error);
    quantization->scales = scales;
    quantization->zero_points = zeros;
    return PYNN_OK;
}

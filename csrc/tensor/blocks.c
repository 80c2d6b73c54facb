#include "tensor/blocks.h"

#include "base/integers.h"
#include "tensor/elements.h"

/* The blocks take the place of the scales, so that pynn_quantization needs no further member. */
pynn_quantization pynn_block_quantization(int32_t axis, const pynn_blocks *blocks)
{
    return (pynn_quantization){PYNN_IN_BLOCKS, axis, (const void *)blocks};
}

const pynn_blocks *pynn_tensor_blocks(const pynn_tensor *tensor)
{
    const pynn_quantization *q = &tensor->quantization;
    return q->count == PYNN_IN_BLOCKS ? (const void *)q->scales : NULL;
}

static size_t blocks_along_axis(const pynn_tensor *tensor)
{
    return pynn_divide_up((size_t)tensor->shape.dims[tensor->quantization.axis],
                          (size_t)pynn_tensor_blocks(tensor)->size);
}

int32_t pynn_block_count(const pynn_tensor *tensor)
{
    pynn_shape shape = tensor->shape;
    shape.dims[tensor->quantization.axis] = (int32_t)blocks_along_axis(tensor);
    return pynn_shape_product(&shape, 0, shape.rank);
}

size_t pynn_block_of(const pynn_tensor *tensor, size_t index)
{
    const pynn_shape *shape = &tensor->shape;
    int32_t axis = tensor->quantization.axis;
    size_t inner = (size_t)pynn_shape_product(shape, axis + 1, shape->rank);
    size_t outer = index / inner / (size_t)shape->dims[axis];
    size_t along = index / inner % (size_t)shape->dims[axis];
    size_t block = along / (size_t)pynn_tensor_blocks(tensor)->size;
    return (outer * blocks_along_axis(tensor) + block) * inner + index % inner;
}

float pynn_block_scale(const pynn_blocks *blocks, size_t block)
{
    return (float)pynn_load_real(&blocks->scales, block);
}

int32_t pynn_block_zero_point(const pynn_blocks *blocks, size_t block)
{
    const pynn_tensor *zeros = &blocks->zero_points;
    return zeros->data != NULL ? (int32_t)pynn_load_integer(zeros, block) : blocks->zero_point;
}

static pynn_status check_part(const pynn_tensor *tensor, const pynn_tensor *part, const char *name,
                              pynn_dtypes dtypes, pynn_error *error)
{
    if ((unsigned)part->dtype >= PYNN_DTYPE_COUNT || !pynn_dtype_in(part->dtype, dtypes) ||
        part->quantization.count != 0) {
        pynn_fail(error, PYNN_ERROR_VALIDATION, "the blocks' %s are %s, expected unquantized ",
                  name, pynn_dtype_name(part->dtype));
        return pynn_error_append_dtypes(error, dtypes, " or ");
    }
    PYNN_TRY(pynn_shape_check(&part->shape, error));
    int32_t count = pynn_block_count(tensor);
    if (pynn_elements(part) != count || (part->data == NULL && count > 0)) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION,
                         "the shape %s in blocks of %d along axis %d needs %d %s, found %d",
                         pynn_shape_text(&tensor->shape).text, pynn_tensor_blocks(tensor)->size,
                         tensor->quantization.axis, count, name,
                         part->data != NULL ? pynn_elements(part) : 0);
    }
    return PYNN_OK;
}

pynn_status pynn_blocks_check(const pynn_tensor *tensor, pynn_error *error)
{
    const pynn_blocks *blocks = pynn_tensor_blocks(tensor);
    int32_t axis = tensor->quantization.axis;
    if (blocks == NULL) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION, "a quantization lacks its blocks");
    }
    if (!pynn_dtype_in(tensor->dtype, PYNN_4_BIT | PYNN_8_BIT)) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION,
                         "only 4-bit and 8-bit integers can be quantized in blocks, not %s",
                         pynn_dtype_name(tensor->dtype));
    }
    if (!pynn_shape_is_known(&tensor->shape) || axis < 0 || axis >= tensor->shape.rank ||
        blocks->size < 1) {
        return pynn_fail(error, PYNN_ERROR_VALIDATION,
                         "blocks of %d along axis %d do not fit the shape %s", blocks->size, axis,
                         pynn_shape_text(&tensor->shape).text);
    }
    PYNN_TRY(check_part(tensor, &blocks->scales, "scales", PYNN_FLOATS, error));
    pynn_dtype bytes = pynn_byte_dtype(tensor->dtype);
    if (blocks->zero_points.data != NULL) {
        return check_part(tensor, &blocks->zero_points, "zero points",
                          PYNN_DTYPE(tensor->dtype) | PYNN_DTYPE(bytes), error);
    }
    return pynn_zero_point_check(blocks->zero_point, tensor->dtype, error);
}

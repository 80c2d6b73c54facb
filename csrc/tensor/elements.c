#include "tensor/elements.h"

#include "base/half.h"
#include "base/integers.h"
#include "tensor/blocks.h"

#include <math.h>

void pynn_unpack_nibbles(const pynn_tensor *tensor, size_t first, size_t count, uint8_t *bytes)
{
    int32_t sign = tensor->dtype == PYNN_INT4 ? 8 : 0;
    for (size_t i = 0; i < count; i++) {
        bytes[i] = (uint8_t)((pynn_nibble(tensor->data, first + i) ^ sign) - sign);
    }
}

void pynn_pack_nibbles(const uint8_t *bytes, size_t count, uint8_t *nibbles)
{
    for (size_t i = 0; i < count; i += 2) {
        nibbles[i / 2] = (uint8_t)((bytes[i] & 15) | (i + 1 < count ? bytes[i + 1] << 4 : 0));
    }
}

int64_t pynn_load_integer(const pynn_tensor *tensor, size_t index)
{
    switch (tensor->dtype) {
    case PYNN_INT4:
        return (pynn_nibble(tensor->data, index) ^ 8) - 8;
    case PYNN_UINT4:
        return pynn_nibble(tensor->data, index);
    case PYNN_INT8:
        return ((const int8_t *)tensor->data)[index];
    case PYNN_UINT8:
        return ((const uint8_t *)tensor->data)[index];
    case PYNN_INT16:
        return ((const int16_t *)tensor->data)[index];
    case PYNN_UINT16:
        return ((const uint16_t *)tensor->data)[index];
    case PYNN_INT32:
        return ((const int32_t *)tensor->data)[index];
    case PYNN_UINT32:
        return ((const uint32_t *)tensor->data)[index];
    case PYNN_INT64:
        return ((const int64_t *)tensor->data)[index];
    default:
        return ((const uint8_t *)tensor->data)[index] != 0;
    }
}

void pynn_store_integer(const pynn_tensor *tensor, size_t index, int64_t value)
{
    pynn_range range = pynn_dtype_range(tensor->dtype);
    value = pynn_clamp(value, range.low, range.high);
    if (pynn_dtype_in(tensor->dtype, PYNN_4_BIT)) {
        uint8_t *byte = (uint8_t *)tensor->data + index / 2;
        unsigned nibble = (unsigned)value & 15;
        *byte = (uint8_t)(index % 2 == 0 ? (*byte & 0xF0) | nibble : (*byte & 0x0F) | nibble << 4);
        return;
    }
    switch (pynn_dtype_size(tensor->dtype)) {
    case 1:
        ((uint8_t *)tensor->data)[index] = (uint8_t)value;
        break;
    case 2:
        ((uint16_t *)tensor->data)[index] = (uint16_t)value;
        break;
    case 4:
        ((uint32_t *)tensor->data)[index] = (uint32_t)value;
        break;
    default:
        ((int64_t *)tensor->data)[index] = value;
    }
}

int32_t pynn_quantized_index(const pynn_tensor *tensor, size_t index)
{
    const pynn_quantization *q = &tensor->quantization;
    if (q->count <= 1) {
        return 0;
    }
    int32_t inner = pynn_shape_product(&tensor->shape, q->axis + 1, tensor->shape.rank);
    return (int32_t)index / inner % q->count;
}

pynn_encoding pynn_encoding_at(const pynn_tensor *tensor, size_t index)
{
    const pynn_blocks *blocks = pynn_tensor_blocks(tensor);
    if (blocks != NULL) {
        size_t block = pynn_block_of(tensor, index);
        return (pynn_encoding){pynn_block_scale(blocks, block),
                               pynn_block_zero_point(blocks, block)};
    }
    int32_t at = pynn_quantized_index(tensor, index);
    return (pynn_encoding){pynn_scale(tensor, at), pynn_zero_point(tensor, at)};
}

double pynn_load_real(const pynn_tensor *tensor, size_t index)
{
    switch (tensor->dtype) {
    case PYNN_FLOAT32:
        return ((const float *)tensor->data)[index];
    case PYNN_FLOAT16:
        return pynn_half_to_float(((const uint16_t *)tensor->data)[index]);
    case PYNN_BFLOAT16:
        return pynn_bfloat_to_float(((const uint16_t *)tensor->data)[index]);
    case PYNN_FLOAT64:
        return ((const double *)tensor->data)[index];
    case PYNN_COMPLEX64:
        return ((const float *)tensor->data)[2 * index];
    default: {
        pynn_encoding encoding = pynn_encoding_at(tensor, index);
        return encoding.scale * ((double)pynn_load_integer(tensor, index) - encoding.zero_point);
    }
    }
}

int64_t pynn_quantize(const pynn_tensor *tensor, int32_t axis_index, double value)
{
    if (pynn_is_quantized(tensor)) {
        value = (float)value / pynn_scale(tensor, axis_index);
    }
    double stored = (isnan(value) ? 0 : round(value)) + pynn_zero_point(tensor, axis_index);
    pynn_range range = pynn_dtype_range(tensor->dtype);
    if (stored >= (double)range.high) {
        return range.high;
    }
    return stored <= (double)range.low ? range.low : (int64_t)stored;
}

void pynn_store_real(const pynn_tensor *tensor, size_t index, double value)
{
    switch (tensor->dtype) {
    case PYNN_FLOAT32:
        ((float *)tensor->data)[index] = (float)value;
        break;
    case PYNN_FLOAT16:
        ((uint16_t *)tensor->data)[index] = pynn_float_to_half((float)value);
        break;
    case PYNN_BFLOAT16:
        ((uint16_t *)tensor->data)[index] = pynn_float_to_bfloat((float)value);
        break;
    case PYNN_FLOAT64:
        ((double *)tensor->data)[index] = value;
        break;
    case PYNN_COMPLEX64:
        ((float *)tensor->data)[2 * index] = (float)value;
        ((float *)tensor->data)[2 * index + 1] = 0;
        break;
    default:
        pynn_store_integer(tensor, index,
                           pynn_quantize(tensor, pynn_quantized_index(tensor, index), value));
    }
}

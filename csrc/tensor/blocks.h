/* Quantization in blocks (pynn_blocks), and the 4-bit types. A tensor with either is compact. Only
 * constants can be, and only the layers that say so read them. */
#ifndef PYNN_TENSOR_BLOCKS_H
#define PYNN_TENSOR_BLOCKS_H

#include "tensor/tensor.h"

static inline bool pynn_is_compact(const pynn_tensor *tensor)
{
    return pynn_dtype_in(tensor->dtype, PYNN_4_BIT) || tensor->quantization.count == PYNN_IN_BLOCKS;
}

/* The 8-bit type with the sign of a 4-bit or 8-bit one. */
static inline pynn_dtype pynn_byte_dtype(pynn_dtype dtype)
{
    return dtype == PYNN_INT4 || dtype == PYNN_INT8 ? PYNN_INT8 : PYNN_UINT8;
}

/* The number of blocks, and so of scales, of a tensor in blocks. */
int32_t pynn_block_count(const pynn_tensor *tensor);

/* The block that holds an element. */
size_t pynn_block_of(const pynn_tensor *tensor, size_t index);

float pynn_block_scale(const pynn_blocks *blocks, size_t block);
int32_t pynn_block_zero_point(const pynn_blocks *blocks, size_t block);

/* The part of pynn_tensor_check for a tensor in blocks. It reads no scale and no zero point: any
 * float is a scale, and the type of the zero points bounds them. */
pynn_status pynn_blocks_check(const pynn_tensor *tensor, pynn_error *error);

#endif

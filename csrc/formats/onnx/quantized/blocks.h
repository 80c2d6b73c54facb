/* Constants of 4-bit integers, and constants with a scale for each block. */
#ifndef PYNN_FORMATS_ONNX_QUANTIZED_BLOCKS_H
#define PYNN_FORMATS_ONNX_QUANTIZED_BLOCKS_H

#include "formats/onnx/quantized/scales.h"

/* A constant input as the file has it: of a 4-bit type if it is packed so. NULL if computed. */
pynn_slot *pynn_onnx_packed_input(pynn_onnx_op *op, int32_t input);

/* The constant `x` with the blocks that `scales` describes, whose parts must be constants. Without
 * zero points, each block has `zero_point`. */
pynn_slot *pynn_onnx_in_blocks(pynn_onnx_op *op, const pynn_slot *x, pynn_onnx_scales scales,
                               int32_t zero_point);

/* Integers of `bits` bits from a constant of bytes, where each row of `shape` starts at a byte and
 * the first integer has the lowest bits. The result is uint4 or, for more bits, uint8. */
pynn_slot *pynn_onnx_unpack_rows(pynn_onnx_op *op, const pynn_slot *bytes, pynn_shape shape,
                                 int32_t bits);

/* A 4-bit constant with a byte for each element. Any other stays as it is. */
pynn_slot *pynn_onnx_in_bytes(pynn_onnx_op *op, pynn_slot *x);

#endif

/* Between ONNX's integers and real values.
 *
 * In ONNX an integer tensor is plain, and each operator is told its scales anew. In pynn a tensor
 * carries them. So every value of the file stays plain, and a MemCopy, which keeps the bytes, adds
 * or drops the quantization. groups.h then removes most of those. */
#ifndef PYNN_FORMATS_ONNX_QUANTIZED_SCALES_H
#define PYNN_FORMATS_ONNX_QUANTIZED_SCALES_H

#include "formats/onnx/compose.h"
#include "layers/common/arithmetic.h"

typedef struct {
    pynn_slot *scale;      /* NULL for 1 */
    pynn_slot *zero_point; /* NULL for 0 */
    int32_t axis;          /* along which they vary, if they do */
    int32_t block_size;    /* 0 unless they have the tensor's rank */
} pynn_onnx_scales;

/* The node's input `first` and the next. */
pynn_onnx_scales pynn_onnx_scales_at(pynn_onnx_op *op, int32_t first, int32_t axis);

static inline bool pynn_onnx_is_constant(const pynn_slot *slot)
{
    return slot != NULL && slot->layer->node.type == &pynn_type_constant;
}

/* Whether the scales can be the quantization of the integers `x`: they are constants, none is
 * negative, and they vary only if `x` is a constant too. */
bool pynn_onnx_quantization_of(pynn_onnx_op *op, const pynn_slot *x, pynn_onnx_scales scales,
                               pynn_quantization *quantization);

/* The same bytes with another quantization, or with none. */
pynn_slot *pynn_onnx_relabel(pynn_onnx_op *op, pynn_slot *x, pynn_quantization quantization);

/* A constant whose data lies in `owner`. The second is in blocks, and shares their scales and
 * zero points with two other constants. */
pynn_slot *pynn_onnx_view_constant(pynn_onnx_op *op, const pynn_tensor *value, pynn_buffer *owner);
pynn_slot *pynn_onnx_view_blocks(pynn_onnx_op *op, const pynn_tensor *value, pynn_buffer *owner,
                                 const pynn_slot *scales, const pynn_slot *zero_points);

/* DequantizeLinear to a float type. */
pynn_slot *pynn_onnx_dequantize(pynn_onnx_op *op, pynn_slot *x, pynn_onnx_scales scales,
                                pynn_dtype dtype);

/* QuantizeLinear to an integer type. One of under 8 bits is held in bytes. */
pynn_slot *pynn_onnx_quantize(pynn_onnx_op *op, pynn_slot *x, pynn_onnx_scales scales,
                              pynn_onnx_element element);

/* A scale or a zero point in a shape that broadcasts against `x`, and in another type. */
pynn_slot *pynn_onnx_spread(pynn_onnx_op *op, pynn_slot *values, pynn_slot *x,
                            pynn_onnx_scales scales, pynn_dtype dtype);

/* A vector with this many axes of size 1 after its own. */
pynn_slot *pynn_onnx_column(pynn_onnx_op *op, pynn_slot *values, int32_t trailing);

/* Gives an arithmetic to each layer after `last` that sums products. */
void pynn_onnx_set_arithmetic(pynn_onnx_op *op, const pynn_layer *last, pynn_arithmetic arithmetic);

#endif

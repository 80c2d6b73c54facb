/* Turns a float layer between Dequantize and Quantize into an integer layer. That changes results
 * by a rounding, so it is the reader's work and not a pass's.
 *
 * One sweep takes the layers in order. A Dequantize moves down past the layers that only choose
 * among values, and a Quantize moves up past those and past clamps. Neither changes a result. The
 * layer at which the two meet becomes an integer one, if it has exact integer arithmetic. A second
 * sweep gives their integers to the products that no Quantize follows. */
#ifndef PYNN_FORMATS_ONNX_QUANTIZED_GROUPS_H
#define PYNN_FORMATS_ONNX_QUANTIZED_GROUPS_H

#include "formats/onnx/quantized/scales.h"

/* Here an op stands for the layer that is being changed, after which new ones are named. */

/* ---- edits.c ---- */

/* What a slot is dequantized from, or NULL. The second also wants 8 bits and one positive scale. */
pynn_slot *pynn_onnx_stored(pynn_onnx_op *op, const pynn_slot *real);
pynn_slot *pynn_onnx_stored_bytes(pynn_onnx_op *op, const pynn_slot *real);

/* Whether one layer alone reads the values of a slot. */
bool pynn_onnx_has_one_reader(const pynn_slot *slot);

void pynn_onnx_connect(pynn_onnx_op *op, pynn_layer *layer, int32_t input, pynn_slot *source);

/* A layer's own copy of its descriptor. */
static inline void *pynn_onnx_descriptor(const pynn_layer *layer)
{
    return (void *)layer->node.descriptor;
}

/* A new slot takes the readers and the name of one that stays, and will hold something else. */
void pynn_onnx_hand_over(pynn_slot *slot, pynn_slot *heir);

/* ---- movement.c ---- */

/* How many of a layer's first inputs hold values of which each output is one, or 0. With `real`,
 * an output may also be 0. */
int32_t pynn_onnx_moved_inputs(const pynn_node *node, bool real);

/* Lets such a layer work on the integers from which its inputs come. */
void pynn_onnx_move_integers(pynn_onnx_op *op, pynn_layer *layer);

/* ---- weighted.c ---- */

bool pynn_onnx_is_product(const pynn_node *node);

/* Makes the constant of a sum the bias of the quantized product before it. */
void pynn_onnx_take_bias(pynn_onnx_op *op, pynn_layer *sum);

/* Connects a product to integers that can give a result like `encoding`, or does nothing. */
bool pynn_onnx_connect_integers(pynn_onnx_op *op, pynn_layer *layer, const pynn_tensor *encoding);

/* For a product whose result stays real: it sums integers, or at least keeps its weights small. */
void pynn_onnx_keep_integers(pynn_onnx_op *op, pynn_layer *layer);

#endif

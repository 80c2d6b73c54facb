/* What the operators of attention share. */
#ifndef PYNN_FORMATS_ONNX_OPERATORS_ATTENTION_H
#define PYNN_FORMATS_ONNX_OPERATORS_ATTENTION_H

#include "formats/onnx/compose.h"
#include "layers/attention/attention.h"
#include "layers/attention/rotary_embedding.h"

/* An Attention layer in the making. */
typedef struct {
    pynn_attention descriptor;
    pynn_slot *inputs[PYNN_ATTENTION_INPUTS];
} pynn_onnx_attention;

/* An attribute that must be there, and positive. */
int32_t pynn_onnx_head_count(pynn_onnx_op *op, const char *attribute);

/* From (batch, sequence, heads * depth) to the layout BSHD. */
pynn_slot *pynn_onnx_split_heads(pynn_onnx_op *op, pynn_slot *x, int32_t heads);

/* Brings the keys and values to the layout BHSD, which caches have. */
void pynn_onnx_heads_first(pynn_onnx_op *op, pynn_onnx_attention *a);

/* The same, and puts the past before them, if there is one. The queries stand after that. */
void pynn_onnx_join_past(pynn_onnx_op *op, pynn_onnx_attention *a, pynn_slot *past_keys,
                         pynn_slot *past_values);

/* Adds the layer as the node's output 0, whose heads are merged if its layout is BSHD. The scores,
 * if the descriptor asks for them, are output 3. */
void pynn_onnx_attend(pynn_onnx_op *op, const pynn_onnx_attention *a);

/* Rotates `x`, of the layout BHSD or BSHD, by angles of (batch, sequence, pairs). If there are
 * `positions`, those select the angles from tables. */
pynn_slot *pynn_onnx_rotate(pynn_onnx_op *op, pynn_rotary_embedding descriptor, pynn_slot *x,
                            pynn_head_layout layout, pynn_slot *cosines, pynn_slot *sines,
                            pynn_slot *positions);

/* The rest of com.microsoft's Attention, given its input's product with the weights plus the bias.
 * Any of the other three may be NULL. */
void pynn_onnx_attend_packed(pynn_onnx_op *op, pynn_slot *packed, pynn_slot *mask_index,
                             pynn_slot *past, pynn_slot *attention_bias);

#endif

/* Symbolic inference: what is known of a tensor beyond its shape. Every unknown dimension is a term
 * (tensor/term.h), and so may be each element of a small integer or bool tensor. That is how Shape,
 * Gather, Concat and Reshape keep what is known, and how a rule can tell that two sizes are equal.
 *
 * All of this holds for a slot that is inferred. Of any other, only the numbers are known. */
#ifndef PYNN_GRAPH_SYMBOLIC_H
#define PYNN_GRAPH_SYMBOLIC_H

#include "graph/network.h"

/* The most elements of a tensor whose values are followed: the paddings of the highest rank. */
enum { PYNN_MAX_SYMBOLIC_VALUES = 2 * PYNN_MAX_RANK };

/* The size of an axis, which may count from the end. Nothing if there is no such axis. */
pynn_term pynn_size_of(const pynn_slot *slot, int32_t axis);

/* The product of the sizes of axes `first` to `end - 1`. */
pynn_term pynn_sizes_product(const pynn_slot *slot, int32_t first, int32_t end);

/* Whether two tensors have the same shape in every run. */
bool pynn_same_sizes(const pynn_slot *a, const pynn_slot *b);

/* An element of a tensor of plain int32, int64 or bool. Nothing if `slot` is NULL. */
pynn_term pynn_value_of(const pynn_slot *slot, int32_t index);

/* ---- For a layer's `infer_sizes` and `infer_value` ---- */

static inline pynn_slot *pynn_source(const pynn_layer *layer, int32_t input)
{
    return layer->inputs[input].source;
}

/* Entry `index` of a parameter that the descriptor holds as `list` unless an input supplies it. */
pynn_term pynn_parameter_term(const pynn_layer *layer, int32_t input, pynn_ints list,
                              int32_t index);

/* The element of an input that broadcasts to element `index` of output 0. */
pynn_term pynn_operand_value(const pynn_layer *layer, int32_t input, int32_t index);

/* ---- For inference.c ---- */

/* Gives terms to the unknown dimensions of an output. `*shape`, the shape rule's answer, gains the
 * sizes that turn out to be numbers. */
pynn_status pynn_infer_sizes(pynn_slot *slot, pynn_shape *shape, pynn_error *error);

/* Follows the values of a layer's small outputs, once their shapes are settled. */
pynn_status pynn_infer_values(pynn_layer *layer, pynn_error *error);

#endif

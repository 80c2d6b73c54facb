/* What the matrix and the depthwise operators both ask of a layer with pynn_weighted_inputs. */
#ifndef PYNN_OPERATORS_WEIGHTED_H
#define PYNN_OPERATORS_WEIGHTED_H

#include "kernels/matrix.h"
#include "layers/matrix/weighted_sum.h"

/* Whether a layer's weights and bias can be packed before it runs. */
static inline bool pynn_weights_are_constant(const pynn_node *node)
{
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    return node->inputs[PYNN_WEIGHTS]->data != NULL && (bias == NULL || bias->data != NULL);
}

/* Zero padding times an infinite weight is NaN, where a layer's definition has no term at all. So
 * a convolution whose float weights arrive at run time needs this as its operation's `accepts`. */
bool pynn_has_late_filters(const pynn_node *node);
bool pynn_accept_finite_weights(const void *plan, const pynn_node *node);

/* What turns one channel's sum of 16-bit inputs into its result. */
typedef struct {
    int64_t offset; /* the bias, with any terms of the zero points */
    pynn_scaling scaling;
} pynn_word_channel;

/* How a layer with an 8-bit output clamps, and what its multipliers need. */
pynn_byte_output pynn_byte_output_of(const pynn_node *node, pynn_clamp_kind activation,
                                     bool float_product);

#endif

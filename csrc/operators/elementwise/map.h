/* The micro-kernel, and its parameters, that computes one layer. */
#ifndef PYNN_OPERATORS_ELEMENTWISE_MAP_H
#define PYNN_OPERATORS_ELEMENTWISE_MAP_H

#include "kernels/elementwise.h"
#include "layers/common/clamp.h"
#include "operators/operator.h"

typedef struct {
    pynn_map_kernel *kernel;
    pynn_map_parameters parameters;
} pynn_map;

/* Parameters that change nothing: unit factors, no bounds, and the zero point and the whole range
 * of `output`. */
pynn_map_parameters pynn_map_defaults(const pynn_tensor *output);

/* The same under ONNX's arithmetic, for a quantized output with this clamp. */
pynn_map_parameters pynn_map_to_even(const pynn_tensor *output, pynn_clamp_kind activation);

static inline bool pynn_is_scalar_constant(const pynn_tensor *tensor)
{
    return tensor->data != NULL && pynn_elements(tensor) == 1;
}

/* Whether each element of the layer's one output depends only on the matching elements of its one
 * or two inputs. */
bool pynn_node_is_elementwise(const pynn_node *node);

/* The map of such a layer, whose kernel is NULL if there is none. If `swapped`, the kernel's `a` is
 * input 1 and its `b` input 0. */
pynn_map pynn_map_of(const pynn_node *node, const pynn_elementwise_kernels *kernels, bool swapped);

#endif

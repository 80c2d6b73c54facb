/* What the layers that run subgraphs share. */
#ifndef PYNN_LAYERS_CONTROL_CALLS_H
#define PYNN_LAYERS_CONTROL_CALLS_H

#include "graph/network.h"

/* NULL if there is none. Number 0 is the network itself, which nothing may call. */
static inline const pynn_network *pynn_callee(const pynn_node *node, int32_t number)
{
    return number > 0 ? pynn_network_subgraph(node->network, number) : NULL;
}

/* NULL if the subgraph or its output is missing, or is not connected. */
const pynn_tensor *pynn_subgraph_result(const pynn_node *node, int32_t number, int32_t output);

/* Its shape, which is known only if the compiler has specialized the subgraph for this layer. */
pynn_shape pynn_result_shape(const pynn_node *node, int32_t number, int32_t output);

/* The tensor, unless it is NULL, could be one bool. */
pynn_status pynn_expect_condition(const pynn_node *node, const pynn_tensor *condition,
                                  pynn_error *error);

/* Runs a loop whose turns read the values in one region and write the other, so that only two
 * turns' are alive. */
typedef pynn_status pynn_iteration(const pynn_node *node, pynn_context *context,
                                   pynn_region regions[2], pynn_error *error);
pynn_status pynn_iterate(const pynn_node *node, pynn_context *context, pynn_iteration *iterate,
                         pynn_error *error);

#endif

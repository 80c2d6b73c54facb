#include "layers/control/calls.h"

#include "layers/control/control.h"

const pynn_tensor *pynn_subgraph_result(const pynn_node *node, int32_t number, int32_t output)
{
    const pynn_network *subgraph = pynn_callee(node, number);
    return subgraph != NULL && output < subgraph->outputs.count
               ? subgraph->outputs.layers[output]->node.inputs[0]
               : NULL;
}

pynn_status pynn_expect_condition(const pynn_node *node, const pynn_tensor *condition,
                                  pynn_error *error)
{
    if (!pynn_dtype_in(PYNN_BOOL, pynn_allowed_dtypes(condition)) ||
        (condition != NULL && pynn_dims_differ(pynn_elements(condition), 1))) {
        return pynn_node_invalid(node, error, "the condition is %s of shape %s, expected one bool",
                                 pynn_dtype_name(condition->dtype),
                                 pynn_shape_text(&condition->shape).text);
    }
    return PYNN_OK;
}

pynn_status pynn_iterate(const pynn_node *node, pynn_context *context, pynn_iteration *iterate,
                         pynn_error *error)
{
    pynn_region regions[2] = {{context->scratch->budget}, {context->scratch->budget}};
    pynn_status status = iterate(node, context, regions, error);
    pynn_region_release(&regions[0]);
    pynn_region_release(&regions[1]);
    return status;
}

pynn_shape pynn_result_shape(const pynn_node *node, int32_t number, int32_t output)
{
    const pynn_tensor *result = pynn_subgraph_result(node, number, output);
    return result != NULL && pynn_callee(node, number)->specialized ? result->shape
                                                                    : PYNN_UNKNOWN_SHAPE;
}

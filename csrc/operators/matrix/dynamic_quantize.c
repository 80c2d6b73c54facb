/* DynamicQuantize by itself, where it could not become part of a product. */
#include "layers/conversion/quantize.h"
#include "operators/matrix/dynamic_input.h"
#include "tensor/elements.h"

static void run(const void *kernels, const pynn_execution *execution)
{
    pynn_tensor *const *outputs = execution->nodes->outputs;
    pynn_onnx_steps steps = pynn_quantize_by_range(kernels, execution, execution->nodes->inputs[0],
                                                   true, outputs[PYNN_DYNAMIC_VALUES]->data);
    pynn_store_real(outputs[PYNN_DYNAMIC_SCALE], 0, steps.scale);
    pynn_store_integer(outputs[PYNN_DYNAMIC_ZERO_POINT], 0, steps.zero_point);
}

pynn_status pynn_plan_dynamic_quantize(const pynn_offer *offer, pynn_operation *operation,
                                       pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_dynamic_quantize) {
        return PYNN_OK;
    }
    operation->run = run;
    operation->plan = offer->backend->matrix->real->dynamic;
    return pynn_name_operation(offer, node->inputs[0], "dynamic_quantize", operation, error);
}

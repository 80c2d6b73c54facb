/* The options float_inputs and float_outputs. */
#include "compiler/passes.h"
#include "layers/common/values.h"

pynn_status pynn_add_float_inputs(pynn_network *network, int32_t carried, pynn_error *error)
{
    for (int32_t i = 0; i < network->inputs.count - carried; i++) {
        pynn_slot *slot = network->inputs.layers[i]->outputs;
        if (pynn_is_scaled(&slot->tensor)) {
            pynn_tensor real = {PYNN_FLOAT32, slot->tensor.shape};
            PYNN_TRY(pynn_interpose(slot, &real, &pynn_type_quantize, NULL, error));
        }
    }
    return PYNN_OK;
}

pynn_status pynn_add_float_outputs(pynn_network *network, int32_t carried, pynn_error *error)
{
    for (int32_t i = 0; i < network->outputs.count - carried; i++) {
        pynn_layer *output = network->outputs.layers[i];
        pynn_slot *slot = output->inputs->source;
        if (pynn_is_scaled(&slot->tensor)) {
            PYNN_TRY(pynn_append(slot, &pynn_type_dequantize, NULL, &(pynn_tensor){PYNN_FLOAT32},
                                 &slot, error));
            PYNN_TRY(pynn_layer_connect(output, 0, slot, error));
        }
    }
    return PYNN_OK;
}

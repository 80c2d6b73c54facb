/* The options float_inputs and float_outputs. */
#include "compiler/passes.h"

static bool holds_reals(const pynn_tensor *tensor)
{
    return pynn_is_quantized(tensor) && pynn_dtype_in(tensor->dtype, PYNN_QUANTIZED);
}

pynn_status pynn_add_float_inputs(pynn_network *network, pynn_error *error)
{
    for (int32_t i = 0; i < network->inputs.count; i++) {
        pynn_slot *slot = network->inputs.layers[i]->outputs;
        if (holds_reals(&slot->tensor)) {
            pynn_tensor real = {PYNN_FLOAT32, slot->tensor.shape};
            PYNN_TRY(pynn_interpose(slot, &real, &pynn_type_quantize, NULL, error));
        }
    }
    return PYNN_OK;
}

pynn_status pynn_add_float_outputs(pynn_network *network, pynn_error *error)
{
    for (int32_t i = 0; i < network->outputs.count; i++) {
        pynn_layer *output = network->outputs.layers[i];
        pynn_slot *slot = output->inputs->source;
        if (holds_reals(&slot->tensor)) {
            PYNN_TRY(pynn_append(slot, &pynn_type_dequantize, NULL, &(pynn_tensor){PYNN_FLOAT32},
                                 &slot, error));
            PYNN_TRY(pynn_layer_connect(output, 0, slot, error));
        }
    }
    return PYNN_OK;
}

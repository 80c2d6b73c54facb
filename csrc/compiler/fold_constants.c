/* Replaces a layer whose inputs are all constant by its results. */
#include "compiler/passes.h"

#include "base/integers.h"

size_t pynn_fold_cost(const pynn_node *node)
{
    /* Each of their results may take a pass over the whole input. */
    static const pynn_layer_type *const quadratic[] = {&pynn_type_pooling2d,
                                                       &pynn_type_pooling3d,
                                                       &pynn_type_transpose_convolution2d,
                                                       &pynn_type_transpose_convolution3d,
                                                       &pynn_type_normalization,
                                                       &pynn_type_non_max_suppression,
                                                       &pynn_type_detection_post_process,
                                                       NULL};
    size_t read = 0;
    size_t written = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] != NULL && node->inputs[i]->data != NULL) {
            read = pynn_size_add(read, pynn_tensor_bytes(node->inputs[i]));
        }
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        written = pynn_size_add(written, pynn_tensor_bytes(node->outputs[i]));
    }
    size_t bytes = pynn_size_add(read, written);
    if (pynn_node_among(node, quadratic)) {
        return pynn_size_multiply(bytes, bytes);
    }
    return pynn_size_add(bytes, node->type->macs != NULL ? node->type->macs(node) : 0);
}

pynn_status pynn_fold_constants(pynn_layer *layer, pynn_pass_state *state, pynn_error *error)
{
    pynn_node node = layer->node;
    if (!pynn_can_fold(&node, false) || !pynn_afford(state, pynn_fold_cost(&node))) {
        return PYNN_OK;
    }
    node.outputs =
        pynn_region_alloc(&state->scratch, node.output_count, sizeof(pynn_tensor *), error);
    PYNN_TRY_POINTER(node.outputs, error);
    pynn_layer *first = NULL; /* of the new constants, which are the network's last layers */
    for (int32_t i = 0; i < node.output_count; i++) {
        pynn_slot *slot = &layer->outputs[i];
        pynn_slot *constant;
        PYNN_TRY(
            pynn_new_constant(layer->network, slot->name, &slot->tensor, state, &constant, error));
        constant->number = slot->number;
        node.outputs[i] = &constant->tensor;
        first = i == 0 ? constant->layer : first;
    }
    pynn_status status = pynn_node_run(&node, &(pynn_context){.scratch = &state->scratch}, error);
    if (status != PYNN_OK) {
        /* A bad value is an error only if a run gets this far: it may lie in a branch. */
        return status == PYNN_ERROR_INPUT ? PYNN_OK : status;
    }
    for (int32_t i = 0; first != NULL; i++, first = first->next) {
        pynn_slot_redirect(&layer->outputs[i], first->outputs);
    }
    return PYNN_OK;
}

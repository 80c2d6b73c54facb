/* Replaces a layer whose inputs are all constant by its results. */
#include "rewrite/rules.h"

#include "base/integers.h"

size_t pynn_fold_cost(const pynn_node *node)
{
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
    if (node->type->traits.quadratic) {
        return pynn_size_multiply(bytes, bytes);
    }
    return pynn_size_add(bytes, node->type->macs != NULL ? node->type->macs(node) : 0);
}

pynn_status pynn_fold(const pynn_match *match, pynn_error *error)
{
    pynn_rewriter *rewriter = match->rewriter;
    pynn_layer *layer = match->root;
    pynn_node node = layer->node;
    if (!pynn_can_fold(&node, true) || !pynn_afford(rewriter, pynn_fold_cost(&node))) {
        return PYNN_OK;
    }
    node.outputs =
        pynn_region_alloc(&rewriter->scratch, node.output_count, sizeof(pynn_tensor *), error);
    PYNN_TRY_POINTER(node.outputs, error);
    pynn_layer *first = NULL; /* of the new constants, which are the network's last layers */
    for (int32_t i = 0; i < node.output_count; i++) {
        pynn_slot *slot = &layer->outputs[i];
        pynn_slot *constant;
        PYNN_TRY(pynn_new_constant(rewriter, layer->network, slot->name, &slot->tensor, &constant,
                                   error));
        node.outputs[i] = &constant->tensor;
        first = i == 0 ? constant->layer : first;
    }
    pynn_status status =
        pynn_node_run(&node, &(pynn_context){.scratch = &rewriter->scratch}, error);
    for (int32_t i = 0; i < node.input_count; i++) {
        pynn_done_reading(layer->inputs[i].source);
    }
    if (status != PYNN_OK) {
        /* A bad value is an error only if a run gets this far: it may lie in a branch. */
        return status == PYNN_ERROR_INPUT ? PYNN_OK : status;
    }
    for (int32_t i = 0; first != NULL; i++, first = first->next) {
        pynn_replace(&layer->outputs[i], first->outputs);
    }
    return PYNN_OK;
}

static bool has_constant_inputs(const pynn_match *match)
{
    return pynn_can_fold(&match->root->node, false);
}

const pynn_rule pynn_fold_constants[] = {{.when = has_constant_inputs, .apply = pynn_fold}, {0}};

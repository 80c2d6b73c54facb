/* Evaluates a node's small layers whose inputs are constant. Exporters compute axes, pads and
 * scales in this way, and mappers need their values. */
#include "formats/onnx/fold.h"

enum { LARGEST_FOLD = 1024 }; /* in bytes, over a layer's inputs and outputs */

static bool is_small(const pynn_node *node)
{
    size_t bytes = 0;
    for (int32_t i = 0; i < node->input_count + node->output_count; i++) {
        const pynn_tensor *tensor = pynn_node_operand(node, i);
        if (tensor != NULL && pynn_is_quantized(tensor)) {
            return false;
        }
        bytes = pynn_size_add(bytes, tensor != NULL ? pynn_tensor_bytes(tensor) : 0);
    }
    return bytes <= LARGEST_FOLD;
}

/* Runs a layer into `results`. What it refuses is left for compiling or a call to report. */
static bool evaluate(pynn_onnx_op *op, pynn_node node, pynn_tensor *results)
{
    pynn_tensor **outputs = pynn_onnx_alloc(op, node.output_count, sizeof(pynn_tensor *));
    for (int32_t i = 0; outputs != NULL && i < node.output_count; i++) {
        results[i] = *node.outputs[i];
        results[i].data = pynn_onnx_alloc(op, pynn_tensor_bytes(&results[i]), 1);
        outputs[i] = &results[i];
    }
    if (!pynn_onnx_ok(op)) {
        return false;
    }
    node.outputs = outputs;
    pynn_region scratch = {0};
    pynn_status status = pynn_node_check(&node, op->error);
    if (status == PYNN_OK) {
        status = pynn_node_run(&node, &(pynn_context){.scratch = &scratch}, op->error);
    }
    pynn_region_release(&scratch);
    pynn_onnx_check(op, status == PYNN_ERROR_MEMORY ? status : PYNN_OK);
    return status == PYNN_OK;
}

/* Replaces a layer by constants, also where it gives one of the node's outputs. */
static void fold_layer(pynn_onnx_op *op, pynn_layer *layer)
{
    int32_t count = layer->node.output_count;
    pynn_tensor *results = pynn_onnx_alloc(op, count, sizeof *results);
    if (results == NULL || !evaluate(op, layer->node, results)) {
        return;
    }
    for (int32_t i = 0; i < count; i++) {
        pynn_slot *constant = pynn_onnx_add_constant(op, &results[i]);
        pynn_slot_redirect(&layer->outputs[i], constant);
        for (int32_t k = 0; k < op->node->outputs.count; k++) {
            pynn_onnx_value *value = op->node->outputs.items[k];
            if (value != NULL && value->slot == &layer->outputs[i]) {
                value->slot = constant;
            }
        }
    }
    pynn_layer_remove(layer);
}

void pynn_onnx_fold(pynn_onnx_op *op, pynn_layer *first)
{
    enum { MOST_OUTPUTS = 16 };
    bool allowed =
        (op->mapping->flags & PYNN_ONNX_UNFOLDED) == 0 && op->node->outputs.count <= MOST_OUTPUTS;
    for (pynn_layer *layer = first, *next; layer != NULL && pynn_onnx_ok(op); layer = next) {
        next = layer->next;
        pynn_onnx_info(op, pynn_layer_output(layer, 0));
        if (allowed && pynn_onnx_ok(op) && pynn_can_fold(&layer->node, false) &&
            is_small(&layer->node)) {
            fold_layer(op, layer);
        }
    }
}

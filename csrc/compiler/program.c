#include "compiler/program.h"

/* Gives a node lists of its own for its inputs and outputs, all NULL. */
static pynn_status detach(pynn_node *node, pynn_region *region, pynn_error *error)
{
    node->inputs = pynn_region_alloc(region, node->input_count, sizeof(pynn_tensor *), error);
    PYNN_TRY_POINTER(node->inputs, error);
    node->outputs = pynn_region_alloc(region, node->output_count, sizeof(pynn_tensor *), error);
    PYNN_TRY_POINTER(node->outputs, error);
    return PYNN_OK;
}

/* `first_tensor` gives, by layer id, the number of a layer's output 0. */
static int32_t number_of(const pynn_slot *slot, const int32_t *first_tensor)
{
    return first_tensor[slot->layer->id] + pynn_slot_index(slot);
}

static pynn_status add_node(pynn_program *program, const pynn_layer *layer,
                            const int32_t *first_tensor, pynn_region *region, pynn_error *error)
{
    program->layers[program->node_count] = layer;
    pynn_node *node = &program->nodes[program->node_count++];
    *node = layer->node;
    PYNN_TRY(detach(node, region, error));
    for (int32_t i = 0; i < node->input_count; i++) {
        if (layer->inputs[i].source != NULL) {
            node->inputs[i] = &program->tensors[number_of(layer->inputs[i].source, first_tensor)];
        }
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        node->outputs[i] = &program->tensors[first_tensor[layer->id] + i];
    }
    return PYNN_OK;
}

static pynn_status allocate(pynn_program *program, size_t nodes, pynn_region *region,
                            pynn_error *error)
{
    program->tensors = pynn_region_alloc(region, program->tensor_count, sizeof(pynn_tensor), error);
    PYNN_TRY_POINTER(program->tensors, error);
    program->nodes = pynn_region_alloc(region, nodes, sizeof(pynn_node), error);
    PYNN_TRY_POINTER(program->nodes, error);
    program->layers = pynn_region_alloc(region, nodes, sizeof(pynn_layer *), error);
    PYNN_TRY_POINTER(program->layers, error);
    program->inputs = pynn_region_alloc(region, program->input_count, sizeof(int32_t), error);
    PYNN_TRY_POINTER(program->inputs, error);
    program->outputs = pynn_region_alloc(region, program->output_count, sizeof(int32_t), error);
    PYNN_TRY_POINTER(program->outputs, error);
    return PYNN_OK;
}

static pynn_status flatten(const pynn_network *network, pynn_region *region, pynn_region *scratch,
                           pynn_program *program, pynn_error *error)
{
    pynn_layers order;
    PYNN_TRY(pynn_network_order(network, scratch, &order, error));
    int32_t *first_tensor = pynn_region_alloc(scratch, network->id_count, sizeof(int32_t), error);
    PYNN_TRY_POINTER(first_tensor, error);
    size_t nodes = 0;
    for (int32_t i = 0; i < order.count; i++) {
        first_tensor[order.layers[i]->id] = program->tensor_count;
        program->tensor_count += order.layers[i]->node.output_count;
        nodes += !pynn_is_boundary(order.layers[i]->node.type);
    }
    PYNN_TRY(allocate(program, nodes, region, error));
    for (int32_t i = 0; i < order.count; i++) {
        const pynn_layer *layer = order.layers[i];
        for (int32_t k = 0; k < layer->node.output_count; k++) {
            program->tensors[first_tensor[layer->id] + k] = layer->outputs[k].tensor;
        }
        if (!pynn_is_boundary(layer->node.type)) {
            PYNN_TRY(add_node(program, layer, first_tensor, region, error));
        }
    }
    for (int32_t i = 0; i < program->input_count; i++) {
        program->inputs[i] = number_of(network->inputs.layers[i]->outputs, first_tensor);
    }
    for (int32_t i = 0; i < program->output_count; i++) {
        program->outputs[i] = number_of(network->outputs.layers[i]->inputs->source, first_tensor);
    }
    return PYNN_OK;
}

pynn_status pynn_program_build(const pynn_network *network, pynn_region *region,
                               pynn_program *program, pynn_error *error)
{
    *program = (pynn_program){.input_count = network->inputs.count,
                              .output_count = network->outputs.count};
    pynn_region scratch = {0};
    pynn_status status = flatten(network, region, &scratch, program, error);
    pynn_region_release(&scratch);
    return status;
}

pynn_status pynn_program_copy(const pynn_program *program, pynn_region *region, pynn_program *copy,
                              pynn_error *error)
{
    *copy = *program;
    copy->tensors = pynn_region_copy(region, program->tensors, program->tensor_count,
                                     sizeof(pynn_tensor), error);
    PYNN_TRY_POINTER(copy->tensors, error);
    copy->nodes =
        pynn_region_copy(region, program->nodes, program->node_count, sizeof(pynn_node), error);
    PYNN_TRY_POINTER(copy->nodes, error);
    for (int32_t n = 0; n < program->node_count; n++) {
        const pynn_node *from = &program->nodes[n];
        pynn_node *to = &copy->nodes[n];
        PYNN_TRY(detach(to, region, error));
        for (int32_t i = 0; i < from->input_count; i++) {
            if (from->inputs[i] != NULL) {
                to->inputs[i] = &copy->tensors[pynn_program_index(program, from->inputs[i])];
            }
        }
        for (int32_t i = 0; i < from->output_count; i++) {
            to->outputs[i] = &copy->tensors[pynn_program_index(program, from->outputs[i])];
        }
    }
    return PYNN_OK;
}

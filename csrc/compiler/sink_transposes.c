/* Moves each Transpose down past the layers that do not care about the order of axes, until it
 * meets another, with which it merges or cancels. */
#include "compiler/passes.h"

#include "layers/movement/concat.h"
#include "layers/movement/pad.h"
#include "layers/movement/transpose.h"

#include <string.h>

enum { MOST_CONSUMERS = 4, MOST_INPUTS = 16 };

static const pynn_layer_type *const transposes[] = {&pynn_type_transpose, &pynn_type_permute, NULL};

static const pynn_layer_type *const indifferent[] = {
    &pynn_type_activation,
    &pynn_type_elementwise_unary,
    &pynn_type_elementwise_binary,
    &pynn_type_prelu,
    &pynn_type_quantize,
    &pynn_type_dequantize,
    &pynn_type_cast,
    &pynn_type_concat,
    &pynn_type_pad,
    NULL,
};

/* Whether a layer only reorders axes, and if so the source of each. */
static bool order_of(const pynn_layer *layer, int32_t order[PYNN_MAX_RANK])
{
    const pynn_node *node = &layer->node;
    memset(order, 0, PYNN_MAX_RANK * sizeof *order);
    return pynn_node_among(node, transposes) && pynn_node_ranks_known(node) &&
           node->inputs[0]->quantization.count <= 1 &&
           pynn_same_encoding(node->inputs[0], node->outputs[0]) &&
           pynn_transpose_sources(node, order);
}

/* An output keeps a tensor of its own, for the sake of its name. */
static pynn_status merge(pynn_layer *layer, const int32_t *outer, pynn_pass_state *state,
                         pynn_error *error)
{
    pynn_layer *producer = layer->inputs[0].source->layer;
    int32_t order[PYNN_MAX_RANK];
    int32_t inner[PYNN_MAX_RANK];
    if (!order_of(producer, inner)) {
        return PYNN_OK;
    }
    int32_t rank = layer->node.inputs[0]->shape.rank;
    bool identity = true;
    for (int32_t axis = 0; axis < rank; axis++) {
        order[axis] = inner[outer[axis]];
        identity = identity && order[axis] == axis;
    }
    pynn_slot *result = producer->inputs[0].source;
    if (!identity || pynn_slot_is_output(layer->outputs)) {
        PYNN_TRY(pynn_transposed(result, (pynn_ints){rank, order}, state, &result, error));
        if (result == NULL) {
            return PYNN_OK;
        }
        result->name = layer->outputs->name;
        result->number = layer->outputs->number;
    }
    pynn_slot_redirect(layer->outputs, result);
    pynn_layer_remove(layer);
    return PYNN_OK;
}

/* Otherwise the Transpose would stay, and sinking would add a second. */
static bool all_consumers_follow(const pynn_slot *slot)
{
    bool follow = slot->connection_count <= MOST_CONSUMERS;
    for (const pynn_connection *c = slot->first_connection; follow && c != NULL; c = c->next) {
        follow = pynn_node_among(&c->layer->node, indifferent) ||
                 pynn_node_among(&c->layer->node, transposes);
    }
    return follow;
}

/* Whether every computed input comes through a Transpose, all of one order. */
static bool common_order(const pynn_layer *layer, int32_t rank, int32_t order[PYNN_MAX_RANK])
{
    bool found = false;
    for (int32_t i = 0; i < layer->node.input_count; i++) {
        const pynn_slot *source = layer->inputs[i].source;
        int32_t own[PYNN_MAX_RANK];
        if (source == NULL || source->tensor.data != NULL) {
            continue;
        }
        if (!order_of(source->layer, own) || source->tensor.shape.rank != rank ||
            !all_consumers_follow(source) || (found && memcmp(own, order, sizeof own) != 0)) {
            return false;
        }
        memcpy(order, own, sizeof own);
        found = true;
    }
    return found;
}

static bool can_sink_past(const pynn_node *node)
{
    if (!pynn_node_among(node, indifferent) || node->input_count > MOST_INPUTS ||
        node->outputs[0]->quantization.count > 1) {
        return false;
    }
    if (node->type == &pynn_type_pad) {
        return node->inputs[PYNN_PAD_PADDING] == NULL && node->inputs[PYNN_PAD_VALUE] == NULL;
    }
    return node->type != &pynn_type_concat ||
           ((const pynn_concat *)node->descriptor)->origins.count == 0;
}

/* Renumbers the axes that a descriptor names: axis i of the layer was axis order[i] before. */
static void renumber_axes(pynn_layer *layer, const int32_t *order, int32_t rank)
{
    if (layer->node.type == &pynn_type_concat) {
        int32_t *axis = pynn_named_member(layer, "axis");
        *axis = order[*axis < 0 ? *axis + rank : *axis];
    } else if (layer->node.type == &pynn_type_pad) {
        int32_t (*padding)[2] = (void *)((pynn_ints *)pynn_named_member(layer, "padding"))->values;
        int32_t before[PYNN_MAX_RANK][2];
        memcpy(before, padding, rank * sizeof *before);
        for (int32_t axis = 0; axis < rank; axis++) {
            memcpy(padding[order[axis]], before[axis], sizeof *before);
        }
    }
}

pynn_status pynn_sink_transposes(pynn_layer *layer, pynn_pass_state *state, pynn_error *error)
{
    int32_t order[PYNN_MAX_RANK];
    if (order_of(layer, order)) {
        return merge(layer, order, state, error);
    }
    if (!can_sink_past(&layer->node)) {
        return PYNN_OK;
    }
    pynn_tensor output = layer->outputs->tensor;
    int32_t rank = output.shape.rank;
    if (!common_order(layer, rank, order)) {
        return PYNN_OK;
    }
    int32_t inverse[PYNN_MAX_RANK];
    for (int32_t axis = 0; axis < rank; axis++) {
        inverse[order[axis]] = axis;
    }
    pynn_slot *sources[MOST_INPUTS] = {0};
    for (int32_t i = 0; i < layer->node.input_count; i++) {
        pynn_slot *source = layer->inputs[i].source;
        if (source != NULL && source->tensor.data == NULL) {
            sources[i] = source->layer->inputs[0].source;
        } else if (source != NULL) {
            PYNN_TRY(
                pynn_transposed(source, (pynn_ints){rank, inverse}, state, &sources[i], error));
            if (sources[i] == NULL) {
                return PYNN_OK;
            }
        }
    }
    for (int32_t i = 0; i < layer->node.input_count; i++) {
        PYNN_TRY(pynn_layer_connect(layer, i, sources[i], error));
    }
    renumber_axes(layer, order, rank);
    output.shape = PYNN_UNKNOWN_SHAPE;
    return pynn_interpose(layer->outputs, &output, &pynn_type_transpose,
                          &(pynn_transpose){{rank, order}}, error);
}

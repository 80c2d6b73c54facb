/* Lets the float32 operators serve 16-bit floats and dynamic-range weights, by converting around
 * the layer. Constant folding then converts the weights once. */
#include "compiler/passes.h"

#include "layers/matrix/dynamic_range.h"
#include "layers/matrix/weighted_sum.h"

enum { NARROW_FLOATS = PYNN_FLOATS & ~PYNN_DTYPE(PYNN_FLOAT32) };

static bool applies(const pynn_node *node)
{
    if (node->input_count == 0 || node->inputs[0] == NULL || pynn_is_dynamic_range(node)) {
        return false;
    }
    pynn_dtype dtype = node->inputs[0]->dtype;
    pynn_traits traits = pynn_traits_of(node);
    return traits.widens && pynn_dtype_in(dtype, traits.weighted ? PYNN_FLOATS : NARROW_FLOATS);
}

static bool has_quantized_weights(const pynn_node *node, int32_t input)
{
    const pynn_tensor *tensor = node->inputs[input];
    return pynn_traits_of(node).weighted && pynn_node_input_field(node, input) == NULL &&
           pynn_is_quantized(tensor) && pynn_dtype_in(tensor->dtype, PYNN_QUANTIZED);
}

static bool keeps_weights(const pynn_node *node, int32_t input)
{
    const pynn_tensor *weights = node->inputs[input];
    return input == PYNN_WEIGHTS && weights->data != NULL && weights->dtype != PYNN_INT16 &&
           pynn_traits_of(node).takes_narrow_weights;
}

static pynn_status widen(const pynn_match *match, pynn_error *error)
{
    pynn_layer *layer = match->root;
    if (!applies(&layer->node)) {
        return PYNN_OK;
    }
    const pynn_tensor wide = {PYNN_FLOAT32, PYNN_UNKNOWN_SHAPE};
    for (int32_t i = 0; i < layer->node.input_count; i++) {
        pynn_slot *source = layer->inputs[i].source;
        if (source == NULL || keeps_weights(&layer->node, i)) {
            continue;
        }
        bool quantized = has_quantized_weights(&layer->node, i);
        if (quantized || pynn_dtype_in(source->tensor.dtype, NARROW_FLOATS)) {
            const pynn_layer_type *type = quantized ? &pynn_type_dequantize : &pynn_type_cast;
            PYNN_TRY(pynn_append(source, type, NULL, &wide, &source, error));
            PYNN_TRY(pynn_layer_connect(layer, i, source, error));
        }
    }
    for (int32_t i = 0; i < layer->node.output_count; i++) {
        if (pynn_dtype_in(layer->outputs[i].tensor.dtype, NARROW_FLOATS)) {
            PYNN_TRY(pynn_interpose(&layer->outputs[i], &wide, &pynn_type_cast, NULL, error));
        }
    }
    return PYNN_OK;
}

const pynn_rule pynn_widen_to_float32[] = {{.apply = widen, .any_rank = true}, {0}};

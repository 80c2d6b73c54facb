/* A product's operator also does the elementwise layers that directly follow it, but a view between
 * them prevents that. A 1-D convolution ends in a Squeeze, for one. So views move down past such
 * layers, and mostly cancel against the view with which the next product begins. */
#include "layers/shape/reshape.h"
#include "rewrite/rules.h"
#include "rewrite/views.h"

/* More elementwise layers in a row than an operator takes. */
enum { LONGEST_CHAIN = 16 };

static bool follows_product(const pynn_layer *layer)
{
    for (int32_t i = 0; i < LONGEST_CHAIN && pynn_traits_of(&layer->node).elementwise; i++) {
        bool is_second = layer->node.inputs[0]->data != NULL && layer->node.input_count > 1;
        layer = pynn_source(layer, is_second)->layer;
    }
    return pynn_traits_of(&layer->node).linear;
}

/* The first input that is a view of a product's result. Only one that merely drops an axis may be
 * broadcast. */
static pynn_slot *find_view(const pynn_layer *layer)
{
    for (int32_t i = 0; i < layer->node.input_count; i++) {
        pynn_slot *source = pynn_source(layer, i);
        const pynn_slot *viewed = pynn_viewed(source);
        if (viewed != NULL && viewed->tensor.shape.rank != PYNN_UNKNOWN &&
            source->tensor.shape.rank == layer->outputs->tensor.shape.rank &&
            (pynn_same_sizes(source, layer->outputs) ||
             pynn_extra_axis(viewed, source) != PYNN_UNKNOWN) &&
            follows_product(viewed->layer)) {
            return source;
        }
    }
    return NULL;
}

/* An operand as it broadcasts against what `view` views; NULL if it cannot be had. `dropped` is the
 * axis that the view removes, if that is all that it does. */
static pynn_status lift(pynn_slot *operand, const pynn_slot *view, int32_t dropped,
                        pynn_slot **lifted, pynn_error *error)
{
    pynn_slot *viewed = pynn_viewed(view);
    pynn_slot *own = pynn_viewed(operand);
    int32_t rank = operand->tensor.shape.rank;
    int32_t axis = dropped - (view->tensor.shape.rank - rank);
    const pynn_layer *producer = operand->layer;
    *lifted = NULL;
    if (own != NULL && pynn_same_sizes(operand, view) && pynn_same_sizes(own, viewed)) {
        *lifted = own;
    } else if ((pynn_elements(&operand->tensor) == 1 && rank <= viewed->tensor.shape.rank) ||
               (dropped != PYNN_UNKNOWN && axis <= 0)) {
        *lifted = operand;
    } else if (dropped != PYNN_UNKNOWN &&
               !(operand->connection_count == 1 && pynn_traits_of(&producer->node).linear)) {
        return pynn_append(operand, &pynn_type_expand_dims, &(pynn_expand_dims){axis},
                           &operand->tensor, lifted, error);
    }
    return PYNN_OK;
}

static pynn_status sink(const pynn_match *match, pynn_error *error)
{
    pynn_layer *layer = match->root;
    const pynn_node *node = &layer->node;
    pynn_slot *view = find_view(layer);
    if (view == NULL) {
        return PYNN_OK;
    }
    int32_t dropped = pynn_extra_axis(pynn_viewed(view), view);
    pynn_slot *sources[PYNN_MAX_PATTERN_INPUTS];
    for (int32_t i = 0; i < node->input_count; i++) {
        PYNN_TRY(lift(pynn_source(layer, i), view, dropped, &sources[i], error));
        if (sources[i] == NULL) {
            return PYNN_OK;
        }
    }
    pynn_slot *result;
    PYNN_TRY(pynn_combine(sources, node->input_count, node->type, node->descriptor,
                          node->outputs[0], &result, error));
    result->layer->node.name = node->name;
    result->layer->absorbed = layer->absorbed;
    const pynn_node squeeze = {&pynn_type_squeeze, view->layer->node.name,
                               &(pynn_squeeze){{1, &dropped}}, .input_count = 1};
    const pynn_node *like = dropped != PYNN_UNKNOWN ? &squeeze : &view->layer->node;
    pynn_slot *operands[] = {result, like->input_count > 1 ? pynn_source(view->layer, 1) : NULL};
    PYNN_TRY(pynn_combine(operands, like->input_count, like->type, like->descriptor,
                          node->outputs[0], &result, error));
    result->layer->node.name = like->name;
    pynn_replace(layer->outputs, result);
    return PYNN_OK;
}

static bool computes_elements(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    pynn_traits traits = pynn_traits_of(node);
    bool fits = traits.elementwise && !traits.moves_elements && node->output_count == 1 &&
                node->input_count <= PYNN_MAX_PATTERN_INPUTS;
    for (int32_t i = 0; fits && i <= node->input_count; i++) {
        const pynn_tensor *tensor = pynn_node_operand(node, i);
        fits =
            tensor != NULL && (tensor->quantization.count == 0 || tensor->quantization.count == 1);
    }
    return fits;
}

const pynn_rule pynn_sink_views[] = {{.when = computes_elements, .apply = sink}, {0}};

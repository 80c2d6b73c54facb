/* Folds a batch normalization, or a sum or product with a constant per channel, into the weights
 * and bias of the float32 layer before it. */
#include "rewrite/rules.h"

#include "layers/elementwise/binary.h"
#include "layers/matrix/weighted_sum.h"
#include "layers/normalization/normalization.h"
#include "rewrite/views.h"
#include "tensor/elements.h"
#include "tensor/finite.h"

#include <math.h>

/* y = scale * x + shift */
typedef struct {
    double scale;
    double shift;
} affine;

static bool is_float_constant(const pynn_tensor *tensor)
{
    return tensor->dtype == PYNN_FLOAT32 && tensor->data != NULL;
}

/* The axis of the weights that holds the output's last one; -1 if the layer cannot be scaled. */
static int32_t channel_axis(const pynn_node *node)
{
    pynn_traits traits = pynn_traits_of(node);
    const pynn_clamp_kind *clamp = pynn_clamp_of(node);
    if (!traits.linear || clamp == NULL || pynn_is_channels_first(node)) {
        return -1;
    }
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    const pynn_shape *result = &node->outputs[0]->shape;
    int32_t axis = traits.weights_channel_axis;
    bool scalable = *clamp == PYNN_CLAMP_NONE && node->outputs[0]->dtype == PYNN_FLOAT32 &&
                    is_float_constant(weights) && (bias == NULL || is_float_constant(bias)) &&
                    axis < weights->shape.rank && result->rank > 0 &&
                    result->dims[result->rank - 1] == weights->shape.dims[axis];
    return scalable ? axis : -1;
}

/* Whether a layer is such a map of input `data`, whose last axis has `channels`. */
static bool is_affine(const pynn_node *node, int32_t data, int32_t channels)
{
    if (node->type == &pynn_type_batch_normalization) {
        bool fits =
            data == 0 && ((const pynn_batch_normalization *)node->descriptor)->layout == PYNN_NHWC;
        for (int32_t i = 1; i < node->input_count; i++) {
            fits = fits && is_float_constant(node->inputs[i]) &&
                   pynn_elements(node->inputs[i]) == channels;
        }
        return fits;
    }
    const pynn_binary *d = node->descriptor;
    const pynn_tensor *other = node->inputs[1 - data];
    int32_t rank = other->shape.rank;
    return d->function <= PYNN_BINARY_MUL && is_float_constant(other) &&
           rank <= node->inputs[data]->shape.rank &&
           (pynn_elements(other) == 1 ||
            (pynn_elements(other) == channels && other->shape.dims[rank - 1] == channels));
}

static affine affine_of(const pynn_node *node, int32_t data, int32_t channel)
{
    if (node->type == &pynn_type_batch_normalization) {
        const pynn_batch_normalization *d = node->descriptor;
        double variance = pynn_load_real(node->inputs[PYNN_BATCH_NORMALIZATION_VARIANCE], channel);
        double scale = pynn_load_real(node->inputs[PYNN_BATCH_NORMALIZATION_GAMMA], channel) /
                       sqrt(variance + d->epsilon);
        return (affine){
            scale,
            pynn_load_real(node->inputs[PYNN_BATCH_NORMALIZATION_BETA], channel) -
                scale * pynn_load_real(node->inputs[PYNN_BATCH_NORMALIZATION_MEAN], channel)};
    }
    const pynn_tensor *other = node->inputs[1 - data];
    double value = pynn_load_real(other, pynn_elements(other) == 1 ? 0 : channel);
    switch (((const pynn_binary *)node->descriptor)->function) {
    case PYNN_BINARY_ADD:
        return (affine){1, value};
    case PYNN_BINARY_SUB:
        return data == 0 ? (affine){1, -value} : (affine){-1, value};
    default:
        return (affine){value, 0};
    }
}

/* Leaves the layer as it is if a weight would not be finite. */
static pynn_status scale_weights(pynn_layer *layer, int32_t axis, const affine *maps,
                                 pynn_rewriter *rewriter, bool *done, pynn_error *error)
{
    const pynn_slot *old = layer->inputs[PYNN_WEIGHTS].source;
    const pynn_shape *shape = &old->tensor.shape;
    pynn_slot *scaled;
    PYNN_TRY(pynn_new_constant(rewriter, layer->network, old->name, &old->tensor, &scaled, error));
    const float *from = old->tensor.data;
    float *to = scaled->tensor.data;
    int32_t inner = pynn_shape_product(shape, axis + 1, shape->rank);
    for (int32_t outer = pynn_shape_product(shape, 0, axis); outer > 0; outer--) {
        for (int32_t channel = 0; channel < shape->dims[axis]; channel++) {
            for (int32_t i = 0; i < inner; i++) {
                *to++ = (float)(*from++ * maps[channel].scale);
            }
        }
    }
    pynn_done_reading(old);
    *done = pynn_is_finite(&scaled->tensor);
    return *done ? pynn_reconnect(rewriter, layer, PYNN_WEIGHTS, scaled, error) : PYNN_OK;
}

static pynn_status map_bias(pynn_layer *layer, int32_t channels, const affine *maps,
                            pynn_rewriter *rewriter, pynn_error *error)
{
    const pynn_tensor *old = layer->node.inputs[PYNN_BIAS];
    pynn_slot *mapped;
    PYNN_TRY(pynn_new_constant(rewriter, layer->network, layer->node.name,
                               &(pynn_tensor){PYNN_FLOAT32, {1, {channels}}}, &mapped, error));
    for (int32_t channel = 0; channel < channels; channel++) {
        double bias = old != NULL ? pynn_load_real(old, channel) : 0;
        pynn_store_real(&mapped->tensor, channel, bias * maps[channel].scale + maps[channel].shift);
    }
    return pynn_reconnect(rewriter, layer, PYNN_BIAS, mapped, error);
}

static pynn_status fuse(const pynn_match *match, pynn_error *error)
{
    pynn_rewriter *rewriter = match->rewriter;
    pynn_layer *layer = match->root;
    const pynn_node *node = &layer->node;
    int32_t data = node->inputs[0]->data != NULL ? 1 : 0;
    pynn_layer *producer = pynn_sole_producer(layer, data);
    if (producer != NULL && pynn_viewed(producer->outputs) != NULL &&
        pynn_same_size(producer->outputs, -1, pynn_viewed(producer->outputs), -1)) {
        producer = pynn_sole_producer(producer, 0);
    }
    int32_t axis = producer != NULL ? channel_axis(&producer->node) : -1;
    const pynn_tensor *weights = axis >= 0 ? producer->node.inputs[PYNN_WEIGHTS] : NULL;
    if (weights == NULL || pynn_elements(weights) == 0 ||
        !is_affine(node, data, weights->shape.dims[axis]) ||
        !pynn_afford(rewriter, pynn_tensor_bytes(weights))) {
        return PYNN_OK;
    }
    int32_t channels = weights->shape.dims[axis];
    affine *maps = pynn_region_alloc(&rewriter->scratch, channels, sizeof *maps, error);
    PYNN_TRY_POINTER(maps, error);
    bool scales = false;
    for (int32_t channel = 0; channel < channels; channel++) {
        maps[channel] = affine_of(node, data, channel);
        scales = scales || maps[channel].scale != 1;
        if (!isfinite((float)maps[channel].scale) || !isfinite((float)maps[channel].shift)) {
            return PYNN_OK;
        }
    }
    bool scaled = true;
    PYNN_TRY(scales ? scale_weights(producer, axis, maps, rewriter, &scaled, error) : PYNN_OK);
    if (!scaled) {
        return PYNN_OK;
    }
    PYNN_TRY(map_bias(producer, channels, maps, rewriter, error));
    if (node->type != &pynn_type_batch_normalization) {
        *pynn_clamp_of(&producer->node) = ((const pynn_binary *)node->descriptor)->activation;
    }
    pynn_credit(producer, layer);
    pynn_replace(layer->outputs, pynn_source(layer, data));
    return PYNN_OK;
}

static bool may_be_affine(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    return (node->type == &pynn_type_batch_normalization ||
            pynn_node_is(node, &pynn_type_elementwise_binary)) &&
           node->outputs[0]->dtype == PYNN_FLOAT32;
}

const pynn_rule pynn_fuse_affine[] = {{.when = may_be_affine, .apply = fuse}, {0}};

/* A convolution whose groups are single channels becomes a depthwise one, which is far faster. */
#include "rewrite/rules.h"

#include "layers/conversion/quantize.h"
#include "layers/elementwise/binary.h"
#include "layers/matrix/convolution.h"
#include "layers/matrix/dynamic_range.h"
#include "tensor/elements.h"

/* Only the matrix kernels change an integer's type, take int16 with a zero point, or quantize
 * their own input. */
static bool has_depthwise_kernel(const pynn_node *node)
{
    const pynn_tensor *data = node->inputs[PYNN_DATA];
    return (pynn_dtype_in(data->dtype, PYNN_FLOATS) && !pynn_is_dynamic_range(node)) ||
           (pynn_dtype_in(data->dtype, PYNN_QUANTIZED) && data->dtype == node->outputs[0]->dtype &&
            (data->dtype != PYNN_INT16 || pynn_zero_point(data, 0) == 0));
}

static bool has_single_channel_groups(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    return node->type == &pynn_type_convolution2d &&
           ((const pynn_convolution *)node->descriptor)->layout == PYNN_NHWC &&
           node->inputs[PYNN_WEIGHTS]->shape.dims[0] > 1 &&
           node->inputs[PYNN_DATA]->shape.dims[3] != 0 &&
           node->inputs[PYNN_DATA]->shape.dims[3] != 1 &&
           node->inputs[PYNN_WEIGHTS]->shape.dims[3] == 1;
}

static bool can_be_depthwise(const pynn_match *match)
{
    return has_single_channel_groups(match) && has_depthwise_kernel(&match->root->node);
}

static pynn_status make_depthwise(const pynn_match *match, pynn_error *error)
{
    static const int32_t outputs_last[] = {3, 1, 2, 0};
    pynn_layer *layer = match->root;
    pynn_slot *weights;
    PYNN_TRY(pynn_transposed(match->rewriter, layer->inputs[PYNN_WEIGHTS].source,
                             (pynn_ints){4, outputs_last}, &weights, error));
    if (weights == NULL) {
        return PYNN_OK;
    }
    PYNN_TRY(pynn_reconnect(match->rewriter, layer, PYNN_WEIGHTS, weights, error));
    return pynn_restate(layer, &pynn_type_depthwise_convolution2d, layer->node.descriptor, error);
}

/* ---- Sums of bytes that are not scaled back to bytes ----
 *
 * No depthwise kernel gives those. But float32 holds them exactly if there are few taps, so the
 * float kernels can, from the integers less their zero points. */

enum { MOST_EXACT_TAPS = (1 << 24) / (UINT8_MAX * UINT8_MAX) };

static const pynn_tensor real = {PYNN_FLOAT32};

static bool has_exact_float_sums(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    if (!has_single_channel_groups(match)) {
        return false;
    }
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    pynn_dtype data = node->inputs[PYNN_DATA]->dtype;
    bool is_dynamic = pynn_weighted_quantizes_data(node) && data == PYNN_FLOAT32 &&
                      node->outputs[0]->dtype == PYNN_FLOAT32 &&
                      (bias == NULL || (bias->dtype == PYNN_FLOAT32 && bias->shape.rank == 1));
    bool keeps_sums = pynn_weighted_keeps_sums(node) && pynn_dtype_in(data, PYNN_8_BIT) &&
                      bias == NULL && *pynn_clamp_of(node) == PYNN_CLAMP_NONE;
    return (is_dynamic || keeps_sums) && weights->data != NULL &&
           pynn_dtype_in(weights->dtype, PYNN_8_BIT) &&
           pynn_shape_product(&weights->shape, 1, 3) <= MOST_EXACT_TAPS;
}

static pynn_status new_reals(const pynn_match *match, pynn_shape shape, pynn_slot **slot,
                             pynn_error *error)
{
    return pynn_new_constant(match->rewriter, match->root->network, match->root->node.name,
                             &(pynn_tensor){PYNN_FLOAT32, shape}, slot, error);
}

/* Replaces `*x` by a function of it and `y`. */
static pynn_status apply(pynn_binary d, pynn_slot **x, pynn_slot *y, pynn_error *error)
{
    return pynn_combine((pynn_slot *[]){*x, y}, 2, &pynn_type_elementwise_binary, &d, &real, x,
                        error);
}

/* Replaces the bytes `*x` by their sums. */
static pynn_status sum_in_floats(const pynn_match *match, pynn_slot **x, pynn_slot *zero_point,
                                 pynn_error *error)
{
    const pynn_tensor *weights = match->root->node.inputs[PYNN_WEIGHTS];
    const int32_t *dims = weights->shape.dims;
    pynn_slot *filters;
    PYNN_TRY(new_reals(match, (pynn_shape){4, {1, dims[1], dims[2], dims[0]}}, &filters, error));
    int32_t taps = dims[1] * dims[2];
    for (int32_t i = 0; i < pynn_elements(weights); i++) {
        int64_t centred = pynn_load_integer(weights, i) - pynn_zero_point(weights, i / taps);
        pynn_store_real(&filters->tensor, (size_t)(i % taps) * dims[0] + i / taps, (double)centred);
    }
    PYNN_TRY(pynn_append(*x, &pynn_type_cast, NULL, &real, x, error));
    PYNN_TRY(apply((pynn_binary){PYNN_BINARY_SUB}, x, zero_point, error));
    pynn_convolution d = *(const pynn_convolution *)match->root->node.descriptor;
    d.activation = PYNN_CLAMP_NONE;
    return pynn_combine((pynn_slot *[]){*x, filters}, 2, &pynn_type_depthwise_convolution2d, &d,
                        &real, x, error);
}

static pynn_status plain_sums(const pynn_match *match, pynn_slot **x, pynn_error *error)
{
    pynn_slot *zero_point;
    PYNN_TRY(new_reals(match, (pynn_shape){0}, &zero_point, error));
    pynn_store_real(&zero_point->tensor, 0, pynn_zero_point(&(*x)->tensor, 0));
    PYNN_TRY(sum_in_floats(match, x, zero_point, error));
    return pynn_append(*x, &pynn_type_cast, NULL, match->root->node.outputs[0], x, error);
}

/* The steps of pynn_weighted_quantizes_data, each as a layer. */
static pynn_status dynamic_result(const pynn_match *match, pynn_slot **x, pynn_error *error)
{
    const pynn_layer *layer = match->root;
    const pynn_tensor *weights = layer->node.inputs[PYNN_WEIGHTS];
    PYNN_TRY(
        pynn_append(*x, &pynn_type_dynamic_quantize, NULL, &(pynn_tensor){PYNN_UINT8}, x, error));
    pynn_slot *steps = (*x)->layer->outputs;
    pynn_slot *zero_point;
    PYNN_TRY(pynn_append(&steps[PYNN_DYNAMIC_ZERO_POINT], &pynn_type_cast, NULL, &real, &zero_point,
                         error));
    pynn_slot *scales;
    int32_t count = (int32_t)pynn_max(weights->quantization.count, 1);
    PYNN_TRY(new_reals(match, (pynn_shape){1, {count}}, &scales, error));
    for (int32_t i = 0; i < count; i++) {
        pynn_store_real(&scales->tensor, i, pynn_scale(weights, i));
    }
    PYNN_TRY(apply((pynn_binary){PYNN_BINARY_MUL}, &scales, &steps[PYNN_DYNAMIC_SCALE], error));
    PYNN_TRY(sum_in_floats(match, x, zero_point, error));
    pynn_slot *bias = layer->inputs[PYNN_BIAS].source;
    pynn_clamp_kind clamp = *pynn_clamp_of(&layer->node);
    PYNN_TRY(apply((pynn_binary){PYNN_BINARY_MUL, bias == NULL ? clamp : PYNN_CLAMP_NONE}, x,
                   scales, error));
    return bias != NULL ? apply((pynn_binary){PYNN_BINARY_ADD, clamp}, x, bias, error) : PYNN_OK;
}

static pynn_status make_float_depthwise(const pynn_match *match, pynn_error *error)
{
    pynn_layer *layer = match->root;
    if (!pynn_afford(match->rewriter,
                     sizeof(float) * pynn_tensor_bytes(layer->node.inputs[PYNN_WEIGHTS]))) {
        return PYNN_OK;
    }
    pynn_slot *x = layer->inputs[PYNN_DATA].source;
    PYNN_TRY(
        (pynn_weighted_keeps_sums(&layer->node) ? plain_sums : dynamic_result)(match, &x, error));
    pynn_credit(x->layer, layer);
    pynn_replace(layer->outputs, x);
    return PYNN_OK;
}

const pynn_rule pynn_make_depthwise[] = {
    {.when = can_be_depthwise, .apply = make_depthwise},
    {.when = has_exact_float_sums, .apply = make_float_depthwise},
    {0},
};

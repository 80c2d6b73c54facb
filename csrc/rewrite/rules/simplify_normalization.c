/* Gives a layer, RMS or group normalization the product and the sum after it as its gamma and beta,
 * and finds the GroupNormalization that PyTorch writes as another normalization between Reshapes.
 */
#include "rewrite/formulas.h"
#include "rewrite/rules.h"
#include "rewrite/standardization.h"
#include "rewrite/views.h"
#include "tensor/elements.h"

enum { INPUT, NORMALIZED, PARAMETER };

#define NORMALIZATION(x)                                                                           \
    PYNN_NAMED(NORMALIZED,                                                                         \
               PYNN_EITHER(PYNN_OP(layer_normalization, x), PYNN_OP(rms_normalization, x),         \
                           PYNN_OP(group_normalization, x)))

/* ---- Gamma and beta ---- */

static bool is_all(const pynn_match *match, const pynn_tensor *tensor, double value)
{
    bool all = tensor != NULL && tensor->data != NULL && pynn_load_real(tensor, 0) == value &&
               pynn_afford(match->rewriter, pynn_tensor_bytes(tensor));
    for (int32_t i = 1; all && i < pynn_elements(tensor); i++) {
        all = pynn_load_real(tensor, i) == value;
    }
    return all;
}

static pynn_status drop_neutral(const pynn_match *match, pynn_error *error)
{
    for (int32_t i = PYNN_STANDARDIZE_GAMMA; i <= PYNN_STANDARDIZE_BETA; i++) {
        const pynn_tensor *parameter = match->root->node.inputs[i];
        if (parameter != NULL && pynn_elements(parameter) > 0 &&
            is_all(match, parameter, i == PYNN_STANDARDIZE_GAMMA ? 1 : 0)) {
            PYNN_TRY(pynn_reconnect(match->rewriter, match->root, i, NULL, error));
        }
    }
    return PYNN_OK;
}

static int32_t first_normalized_axis(const pynn_node *node)
{
    int32_t axis = ((const pynn_layer_normalization *)node->descriptor)->axis;
    return axis < 0 ? axis + node->inputs[0]->shape.rank : axis;
}

static bool fits(const pynn_slot *parameter, const pynn_node *node)
{
    const pynn_shape *shape = &node->inputs[0]->shape;
    if (node->type != &pynn_type_group_normalization) {
        return pynn_covers_axes(parameter, shape, first_normalized_axis(node), shape->rank);
    }
    const pynn_group_normalization *d = node->descriptor;
    int32_t axis = d->layout == PYNN_NHWC ? shape->rank - 1 : 1;
    return pynn_covers_axes(parameter, shape, axis, axis + 1);
}

static pynn_status take_parameter(const pynn_match *match, int32_t input, pynn_error *error)
{
    const pynn_layer *layer = match->slots[NORMALIZED]->layer;
    pynn_slot *sources[] = {pynn_source(layer, 0), pynn_source(layer, 1), pynn_source(layer, 2)};
    if (sources[input] != NULL || sources[PYNN_STANDARDIZE_BETA] != NULL ||
        !fits(match->slots[PARAMETER], &layer->node)) {
        return PYNN_OK;
    }
    sources[input] = match->slots[PARAMETER];
    return pynn_fuse(match, layer->node.type, layer->node.descriptor, sources, 3, error);
}

static pynn_status take_gamma(const pynn_match *match, pynn_error *error)
{
    return take_parameter(match, PYNN_STANDARDIZE_GAMMA, error);
}

static pynn_status take_beta(const pynn_match *match, pynn_error *error)
{
    return take_parameter(match, PYNN_STANDARDIZE_BETA, error);
}

/* ---- Groups ---- */

/* Whether a layer centres and scales each index of its first two axes, and does nothing else. */
static bool normalizes_from_third_axis(const pynn_node *node, float *epsilon)
{
    const pynn_shape *shape = &node->inputs[0]->shape;
    if (node->inputs[PYNN_STANDARDIZE_GAMMA] != NULL ||
        node->inputs[PYNN_STANDARDIZE_BETA] != NULL || shape->rank < 3) {
        return false;
    }
    if (node->type == &pynn_type_group_normalization) {
        const pynn_group_normalization *d = node->descriptor;
        *epsilon = d->epsilon;
        return d->layout == PYNN_NCHW && (d->groups == 0 || d->groups == shape->dims[1]);
    }
    *epsilon = ((const pynn_layer_normalization *)node->descriptor)->epsilon;
    return node->type == &pynn_type_layer_normalization && first_normalized_axis(node) == 2;
}

static pynn_status to_groups(const pynn_match *match, pynn_error *error)
{
    const pynn_slot *x = match->slots[INPUT];
    const pynn_slot *grouped = match->slots[NORMALIZED];
    pynn_group_normalization d = {grouped->tensor.shape.dims[1], .layout = PYNN_NCHW};
    if (!normalizes_from_third_axis(&grouped->layer->node, &d.epsilon) || d.groups <= 0 ||
        !pynn_same_sizes(x, match->root->outputs) || !pynn_same_size(x, 0, grouped, 0) ||
        !pynn_is_number(pynn_size_of(x, 1))) {
        return PYNN_OK;
    }
    return pynn_fuse(match, &pynn_type_group_normalization, &d, &match->slots[INPUT], 1, error);
}

const pynn_rule pynn_simplify_normalization[] = {
    {PYNN_PATTERN(NORMALIZATION(PYNN_ANYTHING)), PYNN_FLOATS, .apply = drop_neutral},
    {PYNN_PATTERN(PYNN_MUL(NORMALIZATION(PYNN_ANYTHING), PYNN_CONSTANT(PARAMETER))), PYNN_FLOATS,
     .apply = take_gamma},
    {PYNN_PATTERN(PYNN_ADD(NORMALIZATION(PYNN_ANYTHING), PYNN_CONSTANT(PARAMETER))), PYNN_FLOATS,
     .apply = take_beta},
    {PYNN_PATTERN(PYNN_OP(reshape, NORMALIZATION(PYNN_OP(reshape, PYNN_ANY(INPUT))))), PYNN_FLOATS,
     .apply = to_groups},
    {0},
};

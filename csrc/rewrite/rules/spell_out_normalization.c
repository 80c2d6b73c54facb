/* For formats that lack them: LayerNormalization, RmsNormalization and GroupNormalization of
 * float32 as means and arithmetic. */
#include "layers/normalization/standardization.h"
#include "layers/shape/reshape.h"
#include "rewrite/formulas.h"
#include "rewrite/rules.h"

enum { INPUT };

static const pynn_tensor real = {PYNN_FLOAT32};

/* *x = function(*x, y), unless y is NULL. */
static pynn_status combine(pynn_slot **x, pynn_binary_function function, pynn_slot *y,
                           pynn_error *error)
{
    return y == NULL ? PYNN_OK
                     : pynn_combine((pynn_slot *[]){*x, y}, 2, &pynn_type_elementwise_binary,
                                    &(pynn_binary){function}, &real, x, error);
}

/* *x = (*x - mean) / sqrt(variance + epsilon) over these axes. RmsNormalization takes no mean. */
static pynn_status standardize(const pynn_match *match, pynn_slot **x, pynn_ints axes,
                               float epsilon, pynn_error *error)
{
    pynn_reduce mean = {PYNN_REDUCE_MEAN, axes, .keep_dims = true};
    pynn_slot *y;
    if (match->root->node.type != &pynn_type_rms_normalization) {
        PYNN_TRY(pynn_append(*x, &pynn_type_mean, &mean, &real, &y, error));
        PYNN_TRY(combine(x, PYNN_BINARY_SUB, y, error));
    }
    pynn_slot *small;
    PYNN_TRY(pynn_new_constant(match->rewriter, match->root->network, match->root->node.name, &real,
                               &small, error));
    *(float *)small->tensor.data = epsilon;
    y = *x;
    PYNN_TRY(combine(&y, PYNN_BINARY_MUL, y, error));
    PYNN_TRY(pynn_append(y, &pynn_type_mean, &mean, &real, &y, error));
    PYNN_TRY(combine(&y, PYNN_BINARY_ADD, small, error));
    PYNN_TRY(pynn_append(y, &pynn_type_elementwise_unary, &(pynn_unary){PYNN_UNARY_RSQRT}, &real,
                         &y, error));
    return combine(x, PYNN_BINARY_MUL, y, error);
}

/* Applies gamma and beta, given this shape unless it is empty, and replaces the layer. */
static pynn_status finish(const pynn_match *match, pynn_slot *x, pynn_ints shape, pynn_error *error)
{
    for (int32_t i = PYNN_STANDARDIZE_GAMMA; i <= PYNN_STANDARDIZE_BETA; i++) {
        pynn_slot *y = pynn_source(match->root, i);
        if (y != NULL && shape.count > 0) {
            PYNN_TRY(pynn_append(y, &pynn_type_reshape, &(pynn_reshape){shape}, &real, &y, error));
        }
        PYNN_TRY(
            combine(&x, i == PYNN_STANDARDIZE_GAMMA ? PYNN_BINARY_MUL : PYNN_BINARY_ADD, y, error));
    }
    x->layer->node.name = match->root->node.name;
    pynn_replace(match->root->outputs, x);
    return PYNN_OK;
}

static pynn_status spell_out_layer(const pynn_match *match, pynn_error *error)
{
    static const int32_t all_axes[PYNN_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    const pynn_layer_normalization *d = match->root->node.descriptor;
    pynn_slot *x = match->slots[INPUT];
    int32_t rank = x->tensor.shape.rank;
    int32_t first = d->axis < 0 ? d->axis + rank : d->axis;
    PYNN_TRY(
        standardize(match, &x, (pynn_ints){rank - first, all_axes + first}, d->epsilon, error));
    return finish(match, x, (pynn_ints){0}, error);
}

static pynn_status spell_out_groups(const pynn_match *match, pynn_error *error)
{
    const pynn_group_normalization *d = match->root->node.descriptor;
    pynn_slot *x = match->slots[INPUT];
    int32_t rank = x->tensor.shape.rank;
    bool first = d->layout == PYNN_NCHW;
    int32_t channels = x->tensor.shape.dims[first ? 1 : rank - 1];
    if (channels <= 0) {
        return PYNN_OK;
    }
    int32_t groups = d->groups != 0 ? d->groups : channels;
    int32_t parts[] = {0, first ? groups : -1, first ? -1 : groups, channels / groups};
    pynn_slot *operands[2];
    PYNN_TRY(
        pynn_append(x, &pynn_type_shape, NULL, &(pynn_tensor){PYNN_INT32}, &operands[1], error));
    PYNN_TRY(pynn_append(x, &pynn_type_reshape, &(pynn_reshape){{4, parts}, .copy_zeros = true},
                         &real, &operands[0], error));
    PYNN_TRY(standardize(match, &operands[0], (pynn_ints){2, (int32_t[]){first ? 2 : 1, 3}},
                         d->epsilon, error));
    PYNN_TRY(pynn_combine(operands, 2, &pynn_type_reshape, NULL, &real, &x, error));
    int32_t per_channel[PYNN_MAX_RANK] = {channels, 1, 1, 1, 1, 1, 1, 1};
    return finish(match, x, (pynn_ints){first ? rank - 1 : 1, per_channel}, error);
}

static bool is_all_float32(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    bool all = true;
    for (int32_t i = 0; i < node->input_count; i++) {
        all = all && (node->inputs[i] == NULL || node->inputs[i]->dtype == PYNN_FLOAT32);
    }
    return all;
}

#define X PYNN_ANY(INPUT)

const pynn_rule pynn_spell_out_normalization[] = {
    {PYNN_PATTERN(PYNN_EITHER(PYNN_OP(layer_normalization, X), PYNN_OP(rms_normalization, X))),
     PYNN_DTYPE(PYNN_FLOAT32), is_all_float32, spell_out_layer},
    {PYNN_PATTERN(PYNN_OP(group_normalization, X)), PYNN_DTYPE(PYNN_FLOAT32), is_all_float32,
     spell_out_groups},
    {0},
};

/* The normalizations that measure their input. They compute in float32 or better, whatever the
 * node's stash_type. */
#include "formats/onnx/compose.h"
#include "layers/normalization/standardization.h"

/* The optional outputs that hold a layer normalization's mean and 1 / sqrt(variance + epsilon). */
static void output_statistics(pynn_onnx_op *op, pynn_slot *x, pynn_layer_normalization d,
                              int32_t mean_output, int32_t inverse_output)
{
    bool wants_mean = mean_output > 0 && pynn_onnx_wants(op, mean_output);
    if (!wants_mean && !pynn_onnx_wants(op, inverse_output)) {
        return;
    }
    int32_t axes[PYNN_MAX_RANK];
    pynn_ints list = {0, axes};
    int32_t first = d.axis < 0 ? d.axis : d.axis - pynn_onnx_require_rank(op, x);
    for (; list.count < PYNN_MAX_RANK && -1 - list.count >= first; list.count++) {
        axes[list.count] = -1 - list.count;
    }
    x = pynn_onnx_cast(op, x, pynn_onnx_dtype(op, "stash_type", PYNN_FLOAT32));
    pynn_slot *mean = pynn_onnx_reduce(op, PYNN_REDUCE_MEAN, x, list, true);
    if (op->mapping->type == &pynn_type_layer_normalization) {
        x = pynn_onnx_sub(op, x, mean);
    } else {
        mean = pynn_onnx_layer(op, &pynn_type_zeros_like, NULL, PYNN_FROM(mean));
    }
    pynn_slot *variance =
        pynn_onnx_reduce(op, PYNN_REDUCE_MEAN, pynn_onnx_mul(op, x, x), list, true);
    variance = pynn_onnx_with(op, PYNN_BINARY_ADD, variance, d.epsilon);
    pynn_onnx_output(op, inverse_output, pynn_onnx_unary(op, PYNN_UNARY_RSQRT, variance));
    if (wants_mean) {
        pynn_onnx_output(op, mean_output, mean);
    }
}

static void map_layer_normalization(pynn_onnx_op *op)
{
    pynn_layer_normalization d = {pynn_onnx_int(op, "axis", -1),
                                  pynn_onnx_float(op, "epsilon", 1e-5F)};
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *gamma = pynn_onnx_input(op, 1);
    pynn_slot *beta = pynn_onnx_input(op, 2);
    pynn_slot *y = pynn_onnx_layer(op, op->mapping->type, &d, PYNN_FROM(x, gamma, beta));
    bool centres = op->mapping->type == &pynn_type_layer_normalization;
    pynn_onnx_output(op, 0, centres ? y : pynn_onnx_cast_like(op, y, gamma));
    output_statistics(op, x, d, centres ? 1 : 0, centres ? 2 : 1);
}

/* The inputs are x, skip, gamma, beta unless it is simplified, and a bias. */
static void map_skip_layer_normalization(pynn_onnx_op *op)
{
    bool has_beta = op->mapping->type == &pynn_type_layer_normalization;
    pynn_layer_normalization d = {-1, pynn_onnx_float(op, "epsilon", 1e-12F)};
    pynn_slot *sum = pynn_onnx_input(op, 0);
    sum = pynn_onnx_add_optional(op, sum, pynn_onnx_input(op, has_beta ? 4 : 3));
    sum = pynn_onnx_add(op, sum, pynn_onnx_input(op, 1));
    pynn_slot *gamma = pynn_onnx_input(op, 2);
    pynn_slot *beta = has_beta ? pynn_onnx_input(op, 3) : NULL;
    pynn_onnx_output(op, 0,
                     pynn_onnx_layer(op, op->mapping->type, &d, PYNN_FROM(sum, gamma, beta)));
    output_statistics(op, sum, d, 1, 2);
    pynn_onnx_output(op, 3, sum);
}

static void map_embed_layer_normalization(pynn_onnx_op *op)
{
    enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, GAMMA, BETA, MASK, POSITION_IDS, INPUTS };
    pynn_slot *in[INPUTS];
    for (int32_t i = 0; i < INPUTS; i++) {
        in[i] = pynn_onnx_input(op, i);
    }
    if (in[POSITION_IDS] == NULL) {
        in[POSITION_IDS] = pynn_onnx_count_to(op, pynn_onnx_size(op, in[IDS], 1));
    }
    pynn_slot *sum = pynn_onnx_gather(op, in[WORDS], in[IDS], 0);
    sum = pynn_onnx_add(op, sum, pynn_onnx_gather(op, in[POSITIONS], in[POSITION_IDS], 0));
    if (in[SEGMENT_IDS] != NULL) {
        sum = pynn_onnx_add(op, sum, pynn_onnx_gather(op, in[SEGMENTS], in[SEGMENT_IDS], 0));
    }
    pynn_layer_normalization d = {-1, pynn_onnx_float(op, "epsilon", 1e-12F)};
    pynn_onnx_output(op, 0,
                     pynn_onnx_layer(op, &pynn_type_layer_normalization, &d,
                                     PYNN_FROM(sum, in[GAMMA], in[BETA])));
    if (pynn_onnx_wants(op, 1)) {
        pynn_slot *mask = in[MASK] != NULL ? in[MASK] : pynn_onnx_scale(op, in[IDS], 0);
        pynn_onnx_output(op, 1, pynn_onnx_reduce(op, PYNN_REDUCE_SUM, mask, PYNN_LIST(1), false));
    }
    pynn_onnx_output(op, 2, sum);
}

static int32_t group_count(pynn_onnx_op *op, const char *attribute)
{
    int32_t groups = pynn_onnx_int(op, attribute, 0);
    if (groups < 1) {
        pynn_onnx_invalid(op, "%s is %d, expected at least 1", attribute, groups);
    }
    return groups;
}

static void map_group_normalization(pynn_onnx_op *op)
{
    pynn_group_normalization d = {group_count(op, "num_groups"),
                                  pynn_onnx_float(op, "epsilon", 1e-5F), PYNN_NCHW};
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *gamma = pynn_onnx_input(op, 1);
    pynn_slot *beta = pynn_onnx_input(op, 2);
    if (op->opset < 21) { /* those two have a value for each group */
        pynn_slot *channels = pynn_onnx_size(op, x, 1);
        pynn_slot *groups = pynn_onnx_scale(op, pynn_onnx_count_to(op, channels), d.groups);
        groups = pynn_onnx_div(op, groups, channels);
        gamma = pynn_onnx_gather(op, gamma, groups, 0);
        beta = pynn_onnx_gather(op, beta, groups, 0);
    }
    pynn_onnx_output(
        op, 0, pynn_onnx_layer(op, &pynn_type_group_normalization, &d, PYNN_FROM(x, gamma, beta)));
}

/* A vector of channels, or one for each batch, so that it broadcasts to an image. */
static pynn_slot *along_channels(pynn_onnx_op *op, pynn_slot *x, pynn_layout layout)
{
    if (x == NULL || pynn_onnx_require_rank(op, x) > 2) {
        return x;
    }
    int32_t axis = layout == PYNN_NHWC ? -2 : -1;
    return pynn_onnx_unsqueeze(op, pynn_onnx_unsqueeze(op, x, axis), axis);
}

/* SkipGroupNorm has two more inputs, which are added first, and gives that sum too. */
static void map_group_norm(pynn_onnx_op *op)
{
    pynn_group_normalization d = {
        group_count(op, "groups"),
        pynn_onnx_float(op, "epsilon", 1e-5F),
        pynn_onnx_flag(op, "channels_last", true) ? PYNN_NHWC : PYNN_NCHW,
    };
    pynn_slot *x = pynn_onnx_input(op, 0);
    x = pynn_onnx_add_optional(op, x, along_channels(op, pynn_onnx_input(op, 4), d.layout));
    x = pynn_onnx_add_optional(op, x, along_channels(op, pynn_onnx_input(op, 3), d.layout));
    pynn_slot *gamma = pynn_onnx_input(op, 1);
    pynn_slot *y = pynn_onnx_layer(op, &pynn_type_group_normalization, &d,
                                   PYNN_FROM(x, gamma, pynn_onnx_input(op, 2)));
    if (pynn_onnx_flag(op, "activation", false)) {
        y = pynn_onnx_swish(op, y, 1);
    }
    pynn_onnx_output(op, 0, y);
    pynn_onnx_output(op, 1, x);
}

static void map_mean_variance_normalization(pynn_onnx_op *op)
{
    pynn_ints axes = pynn_onnx_has(op, "axes") ? pynn_onnx_ints(op, "axes") : PYNN_LIST(0, 2, 3);
    axes = pynn_onnx_flag(op, "across_channels", false) ? PYNN_LIST(0, 1, 2, 3) : axes;
    pynn_slot *x = pynn_onnx_input(op, 0);
    x = pynn_onnx_sub(op, x, pynn_onnx_reduce(op, PYNN_REDUCE_MEAN, x, axes, true));
    if (pynn_onnx_flag(op, "normalize_variance", true)) {
        pynn_slot *variance =
            pynn_onnx_reduce(op, PYNN_REDUCE_MEAN, pynn_onnx_mul(op, x, x), axes, true);
        pynn_slot *deviation = pynn_onnx_unary(op, PYNN_UNARY_SQRT, variance);
        float epsilon = pynn_onnx_float(op, "epsilon", 1e-9F);
        x = pynn_onnx_div(op, x, pynn_onnx_with(op, PYNN_BINARY_ADD, deviation, epsilon));
    }
    pynn_onnx_output(op, 0, x);
}

const pynn_onnx_mapping pynn_onnx_normalization_operators[] = {
    {"GroupNormalization", map_group_normalization, 3, 3},
    {"LayerNormalization", map_layer_normalization, 2, 3, .type = &pynn_type_layer_normalization},
    {"MeanVarianceNormalization", map_mean_variance_normalization, 1, 1},
    {"RMSNormalization", map_layer_normalization, 2, 2, .type = &pynn_type_rms_normalization},
    {"SimplifiedLayerNormalization", map_layer_normalization, 2, 2,
     .type = &pynn_type_rms_normalization},
    {"com.microsoft.EmbedLayerNormalization", map_embed_layer_normalization, 1, 9,
     .attributes = "epsilon mask_index_type"},
    {"com.microsoft.GroupNorm", map_group_norm, 3, 3,
     .attributes = "activation channels_last epsilon groups"},
    {"com.microsoft.SkipGroupNorm", map_group_norm, 4, 5,
     .attributes = "activation channels_last epsilon groups"},
    {"com.microsoft.SkipLayerNormalization", map_skip_layer_normalization, 3, 5,
     .type = &pynn_type_layer_normalization, .attributes = "epsilon"},
    {"com.microsoft.SkipSimplifiedLayerNormalization", map_skip_layer_normalization, 3, 4,
     .type = &pynn_type_rms_normalization, .attributes = "epsilon"},
    {0},
};

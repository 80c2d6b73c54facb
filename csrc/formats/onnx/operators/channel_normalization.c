/* The normalizations of convolutional networks. Those of transformers are in normalization.c. */
#include "formats/onnx/compose.h"
#include "layers/movement/pad.h"
#include "layers/normalization/normalization.h"
#include "layers/normalization/standardization.h"
#include "layers/spatial/reduce_window.h"

static void map_batch_normalization(pynn_onnx_op *op)
{
    enum { X, GAMMA, BETA, MEAN, VARIANCE };
    bool trains = pynn_onnx_flag(op, "training_mode", false);
    for (int32_t i = 1; i < op->node->outputs.count; i++) {
        trains |= pynn_onnx_wants(op, i);
    }
    if (trains) {
        pynn_onnx_refuse(op, "it is in training mode; export the model for inference");
    }
    pynn_onnx_sources in = pynn_onnx_inputs(op);
    if (!pynn_onnx_ok(op)) {
        return;
    }
    pynn_slot *const *s = in.slots;
    pynn_batch_normalization d = {pynn_onnx_float(op, "epsilon", 1e-5F), PYNN_NCHW};
    if (pynn_onnx_flag(op, "spatial", true) && pynn_onnx_rank(op, s[X]) != 1) {
        pynn_onnx_output(op, 0,
                         pynn_onnx_layer(op, &pynn_type_batch_normalization, &d,
                                         PYNN_FROM(s[X], s[MEAN], s[VARIANCE], s[BETA], s[GAMMA])));
        return;
    }
    /* The parameters have the shape of a sample, so they broadcast. */
    pynn_slot *variance = pynn_onnx_with(op, PYNN_BINARY_ADD, s[VARIANCE], d.epsilon);
    pynn_slot *scale = pynn_onnx_div(op, s[GAMMA], pynn_onnx_unary(op, PYNN_UNARY_SQRT, variance));
    pynn_onnx_output(
        op, 0,
        pynn_onnx_add(op, pynn_onnx_mul(op, pynn_onnx_sub(op, s[X], s[MEAN]), scale), s[BETA]));
}

static void map_instance_normalization(pynn_onnx_op *op)
{
    pynn_group_normalization d = {0, pynn_onnx_float(op, "epsilon", 1e-5F), PYNN_NCHW};
    pynn_onnx_emit(op, &pynn_type_group_normalization, &d);
}

/* A norm of 0 gives zeros. */
static void map_lp_normalization(pynn_onnx_op *op)
{
    int32_t p = pynn_onnx_int(op, "p", 2);
    if (p != 1 && p != 2) {
        pynn_onnx_invalid(op, "p is %d, expected 1 or 2", p);
    }
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *terms = pynn_onnx_unary(op, p == 1 ? PYNN_UNARY_ABS : PYNN_UNARY_SQUARE, x);
    int32_t axis = pynn_onnx_int(op, "axis", -1);
    pynn_slot *norm = pynn_onnx_reduce(op, PYNN_REDUCE_SUM, terms, PYNN_LIST(axis), true);
    norm = p == 1 ? norm : pynn_onnx_unary(op, PYNN_UNARY_SQRT, norm);
    pynn_slot *is_zero = pynn_onnx_test(op, PYNN_COMPARE_EQUAL, norm, 0);
    norm = pynn_onnx_select(op, is_zero, pynn_onnx_scalar(op, x, 1), norm);
    pynn_onnx_output(op, 0, pynn_onnx_div(op, x, norm));
}

/* The layer's windows are centred. One of even size has its odd channel after the centre. */
static pynn_slot *normalize_off_centre(pynn_onnx_op *op, const pynn_normalization *d, pynn_slot *x)
{
    pynn_pad pad = {PYNN_LIST(0, 0, d->size / 2 - 1, d->size / 2, 0, 0, 0, 0)};
    pynn_slot *squares = pynn_onnx_unary(op, PYNN_UNARY_SQUARE, x);
    squares = pynn_onnx_layer(op, &pynn_type_pad, &pad, PYNN_FROM(squares));
    pynn_reduce_window window = {PYNN_WINDOW_SUM, PYNN_LIST(1, d->size, 1, 1)};
    pynn_slot *sums = pynn_onnx_layer(op, &pynn_type_reduce_window, &window,
                                      PYNN_FROM(squares, pynn_onnx_scalar(op, x, 0)));
    pynn_slot *base =
        pynn_onnx_with(op, PYNN_BINARY_ADD, pynn_onnx_scale(op, sums, d->alpha), d->k);
    return pynn_onnx_div(op, x, pynn_onnx_with(op, PYNN_BINARY_POWER, base, d->beta));
}

/* The layer takes an image, so the spatial axes of any other rank are flattened. */
static void map_local_response(pynn_onnx_op *op)
{
    int32_t size = pynn_onnx_require(op, "size") ? pynn_onnx_int(op, "size", 1) : 1;
    if (size < 1) {
        pynn_onnx_invalid(op, "size is %d, expected at least 1", size);
        return;
    }
    pynn_normalization d = {size, pynn_onnx_float(op, "alpha", 1e-4F) / (float)size,
                            pynn_onnx_float(op, "beta", 0.75F), pynn_onnx_float(op, "bias", 1),
                            .layout = PYNN_NCHW};
    pynn_slot *x = pynn_onnx_input(op, 0);
    bool image = pynn_onnx_rank(op, x) == 4;
    pynn_slot *y = image ? x : pynn_onnx_reshape(op, x, PYNN_LIST(0, 0, 1, -1));
    y = size % 2 == 0 ? normalize_off_centre(op, &d, y)
                      : pynn_onnx_layer(op, &pynn_type_normalization, &d, PYNN_FROM(y));
    pynn_onnx_output(op, 0, image ? y : pynn_onnx_reshape_to(op, y, pynn_onnx_shape(op, x)));
}

const pynn_onnx_mapping pynn_onnx_channel_normalization_operators[] = {
    {"BatchNormalization", map_batch_normalization, 5, 5},
    {"InstanceNormalization", map_instance_normalization, 3, 3},
    {"LRN", map_local_response, 1, 1},
    {"LpNormalization", map_lp_normalization, 1, 1},
    {0},
};

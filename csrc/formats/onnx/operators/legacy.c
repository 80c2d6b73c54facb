/* The operators that ONNX dropped with opset 10 as experiments, and that files of the time hold. */
#include "formats/onnx/compose.h"
#include "formats/onnx/operators/window.h"
#include "layers/movement/slice.h"

static void map_scale(pynn_onnx_op *op)
{
    float scale = pynn_onnx_float(op, "scale", 1);
    pynn_onnx_output(op, 0, pynn_onnx_scale(op, pynn_onnx_input(op, 0), scale));
}

/* Affine and ScaledTanh. */
static void map_activation(pynn_onnx_op *op)
{
    bool linear = op->mapping->variant == PYNN_ACTIVATION_LINEAR;
    pynn_activation d = {op->mapping->variant, pynn_onnx_float(op, "alpha", 1),
                         pynn_onnx_float(op, "beta", linear ? 0 : 1)};
    pynn_onnx_emit(op, &pynn_type_activation, &d);
}

static void map_image_scaler(pynn_onnx_op *op)
{
    pynn_slot *y = pynn_onnx_scale(op, pynn_onnx_input(op, 0), pynn_onnx_float(op, "scale", 1));
    pynn_onnx_float_list bias = pynn_onnx_floats(op, "bias");
    if (bias.count > 0) {
        pynn_tensor planes = {PYNN_FLOAT32, {3, {bias.count, 1, 1}}, .data = (void *)bias.values};
        y = pynn_onnx_add(op, y, pynn_onnx_cast_like(op, pynn_onnx_add_constant(op, &planes), y));
    }
    pynn_onnx_output(op, 0, y);
}

static void map_parametric_softplus(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_scale(op, pynn_onnx_input(op, 0), pynn_onnx_float(op, "beta", 1));
    x = pynn_onnx_activate(op, PYNN_ACTIVATION_SOFT_RELU, x);
    pynn_onnx_output(op, 0, pynn_onnx_scale(op, x, pynn_onnx_float(op, "alpha", 1)));
}

/* A height and a width, which it calls its scale, take the place of the far borders. */
static void map_crop(pynn_onnx_op *op)
{
    enum { LEFT, TOP, RIGHT, BOTTOM };
    pynn_onnx_require(op, "border");
    const int32_t *border = pynn_onnx_window_numbers(op, "border", 4, 0);
    const int32_t *size = pynn_onnx_window_numbers(op, "scale", 2, 1);
    if (border == NULL) {
        pynn_onnx_invalid(op, "its border is empty");
        return;
    }
    if (size != NULL) {
        pynn_slice slice = {PYNN_LIST(0, 0, border[TOP], border[LEFT]),
                            PYNN_LIST(-1, -1, size[0], size[1])};
        pynn_onnx_emit(op, &pynn_type_slice, &slice);
        return;
    }
    pynn_padding cuts = {
        .amounts = {{-border[TOP], -border[BOTTOM]}, {-border[LEFT], -border[RIGHT]}}};
    pynn_onnx_output(
        op, 0, pynn_onnx_pad_spatial(op, &(pynn_onnx_window){2}, pynn_onnx_input(op, 0), &cuts));
}

const pynn_onnx_mapping pynn_onnx_legacy_operators[] = {
    {"Affine", map_activation, 1, 1, PYNN_ACTIVATION_LINEAR},
    {"Crop", map_crop, 1, 1},
    {"ImageScaler", map_image_scaler, 1, 1},
    {"ParametricSoftplus", map_parametric_softplus, 1, 1},
    {"Scale", map_scale, 1, 1},
    {"ScaledTanh", map_activation, 1, 1, PYNN_ACTIVATION_SCALED_TANH},
    {0},
};

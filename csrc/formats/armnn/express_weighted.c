/* The rules of the layers with weights or windows. */
#include "formats/armnn/express.h"

#include "base/integers.h"
#include "layers/matrix/batch_matmul.h"
#include "layers/matrix/convolution.h"
#include "layers/matrix/convolution3d.h"
#include "layers/matrix/fully_connected.h"
#include "layers/matrix/transpose_convolution.h"
#include "layers/movement/pad.h"
#include "layers/movement/slice.h"
#include "layers/recurrent/lstm.h"
#include "layers/spatial/pooling.h"
#include "layers/spatial/resize.h"

#include <string.h>

enum { OPERANDS = PYNN_BIAS + 1 };

/* Arm NN wants a bias to state the scales that pynn takes for granted. */
static const pynn_tensor *scaled_bias(pynn_armnn_draft *draft, const pynn_tensor *const *operands)
{
    const pynn_tensor *weights = operands[PYNN_WEIGHTS];
    int32_t count = (int32_t)pynn_max(weights->quantization.count, 1);
    float *scales = pynn_armnn_alloc(draft, (size_t)count, sizeof *scales);
    const int32_t *zero_points = pynn_armnn_alloc(draft, (size_t)count, sizeof *zero_points);
    for (int32_t i = 0; zero_points != NULL && i < count; i++) {
        scales[i] = pynn_scale(operands[PYNN_DATA], 0) * pynn_scale(weights, i);
    }
    pynn_tensor bias = *operands[PYNN_BIAS];
    bias.quantization = (pynn_quantization){count, 0, scales, zero_points};
    return pynn_armnn_new_value(draft, &bias, pynn_armnn_value_of(operands[PYNN_BIAS])->name);
}

/* The data, weights and bias in the types and ranks that Arm NN runs. */
static void take_operands(pynn_armnn_draft *draft, const pynn_node *node,
                          const pynn_tensor **operands)
{
    memcpy(operands, node->inputs, OPERANDS * sizeof(pynn_tensor *));
    bool real = pynn_dtype_in(operands[PYNN_DATA]->dtype, PYNN_FLOATS);
    for (int32_t i = PYNN_WEIGHTS; operands[PYNN_DATA]->dtype == PYNN_FLOAT32 && i <= PYNN_BIAS;
         i++) {
        operands[i] = pynn_armnn_convert(draft, operands[i], PYNN_FLOAT32);
    }
    const pynn_tensor *bias = operands[PYNN_BIAS];
    if (bias != NULL && bias->data != NULL) {
        operands[PYNN_BIAS] =
            pynn_armnn_reshape(draft, bias, (pynn_shape){1, {pynn_elements(bias)}});
        operands[PYNN_BIAS] = real ? operands[PYNN_BIAS] : scaled_bias(draft, operands);
    }
}

/* Spells out "same" padding, given the windows of the `count` spatial axes. */
static void spell_out(pynn_armnn_draft *draft, pynn_padding *padding, const pynn_window *windows,
                      int32_t count)
{
    for (int32_t axis = 0; padding->same && axis < count; axis++) {
        pynn_window window = windows[axis];
        if (window.size == PYNN_UNKNOWN || (window.input == PYNN_UNKNOWN && window.stride != 1)) {
            pynn_armnn_refuse(draft, "its 'same' padding depends on sizes that are not known");
            return;
        }
        int32_t reach =
            (int32_t)pynn_clamp(((int64_t)window.size - 1) * window.dilation, 0, INT32_MAX);
        bool placed = window.input != PYNN_UNKNOWN;
        padding->amounts[axis][0] = placed ? window.before : reach / 2;
        padding->amounts[axis][1] = placed ? window.after : reach - reach / 2;
    }
}

static void give_clamped(pynn_armnn_draft *draft, const pynn_node *node, const pynn_tensor *value,
                         pynn_clamp_kind kind)
{
    pynn_armnn_give(draft, node, 0, pynn_armnn_clamp(draft, value, kind));
}

/* Part `part` of `parts` along axis 0 of a constant. */
static const pynn_tensor *share_of(pynn_armnn_draft *draft, const pynn_tensor *whole, int32_t part,
                                   int32_t parts)
{
    if (whole == NULL) {
        return NULL;
    }
    pynn_tensor share = *whole;
    share.shape.dims[0] /= parts;
    share.data = (uint8_t *)whole->data + (size_t)part * pynn_tensor_bytes(&share);
    if (share.quantization.count > 1) {
        share.quantization.count /= parts;
        share.quantization.scales += part * share.quantization.count;
        share.quantization.zero_points += part * share.quantization.count;
    }
    return pynn_armnn_new_value(draft, &share, pynn_armnn_value_of(whole)->name);
}

/* Arm NN has no groups, so each is a convolution of its own. */
static const pynn_tensor *convolve_groups(pynn_armnn_draft *draft, const pynn_node *node,
                                          const pynn_convolution *d,
                                          const pynn_tensor *const *operands, int32_t groups)
{
    const pynn_tensor *bias = operands[PYNN_BIAS];
    if (operands[PYNN_WEIGHTS]->data == NULL || (bias != NULL && bias->data == NULL)) {
        pynn_armnn_refuse(draft, "the format needs constants for the weights and bias of groups");
    }
    pynn_armnn_need_shape(draft, operands[PYNN_DATA]);
    int32_t axis = d->layout == PYNN_NHWC ? 3 : 1;
    pynn_shape size = operands[PYNN_DATA]->shape;
    size.dims[axis] /= groups;
    const pynn_tensor **results = pynn_armnn_alloc(draft, (size_t)groups, sizeof(pynn_tensor *));
    for (int32_t i = 0; i < groups && draft->status == PYNN_OK; i++) {
        int32_t begin[4] = {0};
        begin[axis] = i * size.dims[axis];
        const pynn_tensor *own[OPERANDS];
        own[PYNN_DATA] = pynn_armnn_move(
            draft, TAG_SLICE, &(pynn_slice){{4, begin}, {4, size.dims}}, operands[PYNN_DATA]);
        own[PYNN_WEIGHTS] = share_of(draft, operands[PYNN_WEIGHTS], i, groups);
        own[PYNN_BIAS] = share_of(draft, bias, i, groups);
        results[i] = pynn_armnn_apply(draft, TAG_CONVOLUTION2D, d, own, OPERANDS, node->outputs[0]);
    }
    return pynn_armnn_concat(draft, results, groups, axis, node->outputs[0]);
}

static void convolution2d(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_convolution d = *(const pynn_convolution *)node->descriptor;
    pynn_convolution_geometry g = pynn_convolution_geometry_of(node);
    spell_out(draft, &d.padding, (pynn_window[]){g.rows, g.columns}, 2);
    pynn_armnn_tag tag = pynn_armnn_tag_of(node->type);
    int32_t group = pynn_image_of(&node->inputs[PYNN_WEIGHTS]->shape, d.layout).channels;
    bool grouped = tag == TAG_CONVOLUTION2D && group > 0 && g.input.channels > group;
    const pynn_tensor *operands[OPERANDS];
    take_operands(draft, node, operands);
    const pynn_tensor *result =
        grouped ? convolve_groups(draft, node, &d, operands, g.input.channels / group)
                : pynn_armnn_apply(draft, tag, &d, operands, OPERANDS, node->outputs[0]);
    give_clamped(draft, node, result, d.activation);
}

static void convolution3d(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_convolution3d d = *(const pynn_convolution3d *)node->descriptor;
    pynn_volume_geometry g = pynn_convolution3d_geometry_of(node);
    spell_out(draft, &d.padding, g.windows, 3);
    const pynn_tensor *operands[OPERANDS];
    take_operands(draft, node, operands);
    give_clamped(
        draft, node,
        pynn_armnn_apply(draft, TAG_CONVOLUTION3D, &d, operands, OPERANDS, node->outputs[0]),
        d.activation);
}

/* Arm NN's output is all that the taps reach, less the padding. For a larger one, the input is
 * extended with zeros. */
static const pynn_tensor *fit_output(pynn_armnn_draft *draft, const pynn_node *node,
                                     pynn_transpose_convolution *d)
{
    const pynn_tensor *data = node->inputs[PYNN_DATA];
    pynn_volume_geometry g = pynn_transpose_convolution_geometry_of(node);
    int32_t extension[8] = {0}; /* before and after each axis */
    bool extended = false;
    for (int32_t axis = 0; axis < 2; axis++) {
        const pynn_window *window = &g.windows[PYNN_ROWS + axis];
        if (window->input == PYNN_UNKNOWN || window->output == PYNN_UNKNOWN) {
            pynn_armnn_refuse(draft, "its padding depends on sizes that are not known");
            return data;
        }
        int64_t after = ((int64_t)window->output - 1) * window->stride + window->size -
                        window->before - window->input;
        int64_t added = after < 0 ? (window->stride - 1 - after) / window->stride : 0;
        d->padding.amounts[axis][0] = window->before;
        d->padding.amounts[axis][1] = (int32_t)pynn_min(after + added * window->stride, INT32_MAX);
        int32_t data_axis = (d->layout == PYNN_NHWC ? 1 : 2) + axis;
        extension[2 * data_axis + 1] = (int32_t)pynn_min(added, INT32_MAX);
        extended |= added > 0;
    }
    pynn_pad pad = {{8, extension}, (float)pynn_zero_point(data, 0)};
    return extended ? pynn_armnn_move(draft, TAG_PAD, &pad, data) : data;
}

static void transpose_convolution2d(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_transpose_convolution d = *(const pynn_transpose_convolution *)node->descriptor;
    if (d.dilation[0] != 1 || d.dilation[1] != 1) {
        pynn_armnn_refuse(draft, "the format has no dilation for it");
    }
    const pynn_tensor *operands[OPERANDS];
    take_operands(draft, node, operands);
    if (d.padding.same ||
        pynn_armnn_parameter(draft, node, PYNN_TRANSPOSE_CONVOLUTION_OUTPUT_SHAPE, d.output_shape)
                .count > 0) {
        operands[PYNN_DATA] = fit_output(draft, node, &d);
    }
    give_clamped(draft, node,
                 pynn_armnn_apply(draft, TAG_TRANSPOSE_CONVOLUTION2D, &d, operands, OPERANDS,
                                  node->outputs[0]),
                 d.activation);
}

/* Arm NN takes a scale per channel only in a convolution, which for int8 rounds just the same. */
static const pynn_tensor *as_convolution(pynn_armnn_draft *draft, const pynn_node *node,
                                         const pynn_tensor **operands)
{
    pynn_fully_connected_geometry g = pynn_fully_connected_geometry_of(node);
    operands[PYNN_DATA] =
        pynn_armnn_reshape(draft, operands[PYNN_DATA], (pynn_shape){4, {g.rows, 1, 1, g.inputs}});
    operands[PYNN_WEIGHTS] = pynn_armnn_reshape(draft, operands[PYNN_WEIGHTS],
                                                (pynn_shape){4, {g.outputs, 1, 1, g.inputs}});
    pynn_convolution d = {.stride = {1, 1}, .dilation = {1, 1}};
    return pynn_armnn_apply(draft, TAG_CONVOLUTION2D, &d, operands, OPERANDS, node->outputs[0]);
}

static void fully_connected(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_fully_connected *d = node->descriptor;
    const pynn_tensor *operands[OPERANDS];
    take_operands(draft, node, operands);
    const pynn_tensor *data = operands[PYNN_DATA];
    const pynn_tensor *weights = operands[PYNN_WEIGHTS];
    if (weights->quantization.count > 1 && weights->data != NULL && d->transpose_weights &&
        data->dtype == PYNN_INT8 && d->arithmetic == PYNN_ARITHMETIC_TFLITE) {
        give_clamped(draft, node, as_convolution(draft, node, operands), d->activation);
        return;
    }
    if (d->batch != PYNN_BATCH_FIRST_AXIS) {
        pynn_fully_connected_geometry g = pynn_fully_connected_geometry_of(node);
        operands[PYNN_DATA] = pynn_armnn_reshape(draft, data, (pynn_shape){2, {g.rows, g.inputs}});
    }
    give_clamped(
        draft, node,
        pynn_armnn_apply(draft, TAG_FULLY_CONNECTED, d, operands, OPERANDS, node->outputs[0]),
        d->activation);
}

static void batch_matmul(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_batch_matmul *d = node->descriptor;
    if (node->inputs[PYNN_BIAS] != NULL) {
        pynn_armnn_refuse(draft, "the format has no bias for it");
    }
    const pynn_tensor *operands[OPERANDS];
    take_operands(draft, node, operands);
    int32_t rank = (int32_t)pynn_max(operands[0]->shape.rank, operands[1]->shape.rank);
    for (int32_t i = 0; i < 2 && d->layout_x == PYNN_NCHW && d->layout_y == PYNN_NCHW; i++) {
        operands[i] = operands[i]->quantization.count > 1
                          ? operands[i]
                          : pynn_armnn_raise_rank(draft, operands[i], rank);
    }
    pynn_armnn_replace(draft, node, TAG_BATCH_MATMUL, d, operands, 2);
}

static void pooling(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_pooling d = *(const pynn_pooling *)node->descriptor;
    pynn_armnn_tag tag = pynn_armnn_tag_of(node->type);
    int32_t axes = tag == TAG_POOLING3D ? 3 : 2;
    pynn_volume_geometry g = pynn_pooling_geometry_of(node);
    const pynn_window *windows = g.windows + PYNN_VOLUME_AXES - axes;
    spell_out(draft, &d.padding, windows, axes);
    for (int32_t i = 0; i < axes; i++) {
        d.size[i] = windows[i].size != PYNN_UNKNOWN ? windows[i].size : d.size[i];
    }
    give_clamped(draft, node, pynn_armnn_apply(draft, tag, &d, node->inputs, 1, node->outputs[0]),
                 d.activation);
}

static void resize(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_resize d = *(const pynn_resize *)node->descriptor;
    pynn_ints size = pynn_armnn_parameter(draft, node, PYNN_RESIZE_SIZE, (pynn_ints){2, d.size});
    if (draft->status == PYNN_OK) {
        memcpy(d.size, size.values, sizeof d.size);
        pynn_armnn_restate(draft, node, &d);
    }
}

static void lstm(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_lstm *d = node->descriptor;
    pynn_armnn_tag tag = pynn_armnn_tag_of(node->type);
    const pynn_tensor *inputs[PYNN_LSTM_SLOTS] = {0};
    memcpy(inputs, node->inputs, (size_t)node->input_count * sizeof(pynn_tensor *));
    pynn_lstm_geometry g = pynn_lstm_geometry_of(node);
    if (d->reverse || g.diagonal || inputs[PYNN_LSTM_AUXILIARY_INPUT] != NULL) {
        pynn_armnn_refuse(draft, "the format has no reversed, diagonal or auxiliary LSTM");
    }
    if (tag == TAG_UNIDIRECTIONAL_SEQUENCE_LSTM &&
        (pynn_lstm_is_fixed_point(node) || inputs[PYNN_LSTM_INPUT]->shape.rank != 3)) {
        pynn_armnn_refuse(draft, "the format has it only for sequences, and not in fixed point");
    }
    /* Arm NN's reader wants a bias with every projection. */
    if (inputs[PYNN_LSTM_PROJECTION] != NULL && inputs[PYNN_LSTM_PROJECTION_BIAS] == NULL &&
        pynn_armnn_need_shape(draft, inputs[PYNN_LSTM_PROJECTION])) {
        pynn_dtype dtype = tag == TAG_QLSTM ? PYNN_INT32 : inputs[PYNN_LSTM_INPUT]->dtype;
        inputs[PYNN_LSTM_PROJECTION_BIAS] =
            pynn_armnn_new_constant(draft, dtype, (pynn_shape){1, {g.outputs}}, "");
    }
    pynn_armnn_replace(draft, node, tag, d, inputs, node->input_count);
}

const pynn_armnn_rule pynn_armnn_weighted_rules[] = {
    {&pynn_type_convolution2d, convolution2d},
    {&pynn_type_depthwise_convolution2d, convolution2d},
    {&pynn_type_convolution3d, convolution3d, .recent = true},
    {&pynn_type_transpose_convolution2d, transpose_convolution2d},
    {&pynn_type_fully_connected, fully_connected},
    {&pynn_type_batch_matmul, batch_matmul, .recent = true},
    {&pynn_type_pooling2d, pooling},
    {&pynn_type_pooling3d, pooling, .recent = true},
    {&pynn_type_resize, resize},
    {&pynn_type_batch_normalization, pynn_armnn_as_is, .any_rank = true},
    {&pynn_type_instance_normalization, pynn_armnn_as_is, .any_rank = true},
    {&pynn_type_l2_normalization, pynn_armnn_as_is, .any_rank = true},
    {&pynn_type_normalization, pynn_armnn_as_is, .any_rank = true},
    {&pynn_type_lstm, lstm},
    {&pynn_type_qlstm, lstm},
    {&pynn_type_quantized_lstm, pynn_armnn_as_is},
    {&pynn_type_unidirectional_sequence_lstm, lstm, .recent = true},
    {&pynn_type_detection_post_process, pynn_armnn_as_is},
    {0},
};

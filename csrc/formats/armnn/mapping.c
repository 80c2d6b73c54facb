#include "formats/armnn/mapping.h"

#include "base/integers.h"
#include "graph/network.h"
#include "layers/control/custom.h"
#include "layers/conversion/cast.h"
#include "layers/detection/detection.h"
#include "layers/elementwise/activation.h"
#include "layers/elementwise/binary.h"
#include "layers/elementwise/comparison.h"
#include "layers/elementwise/unary.h"
#include "layers/indexing/gather.h"
#include "layers/indexing/scatter.h"
#include "layers/matrix/batch_matmul.h"
#include "layers/matrix/convolution.h"
#include "layers/matrix/convolution3d.h"
#include "layers/matrix/fully_connected.h"
#include "layers/matrix/transpose_convolution.h"
#include "layers/movement/blocks.h"
#include "layers/movement/concat.h"
#include "layers/movement/pad.h"
#include "layers/movement/reorder.h"
#include "layers/movement/slice.h"
#include "layers/movement/tile.h"
#include "layers/movement/transpose.h"
#include "layers/normalization/normalization.h"
#include "layers/recurrent/lstm.h"
#include "layers/reduction/arg_min_max.h"
#include "layers/reduction/reduce.h"
#include "layers/reduction/softmax.h"
#include "layers/shape/generate.h"
#include "layers/shape/reshape.h"
#include "layers/spatial/pooling.h"
#include "layers/spatial/resize.h"

#define LIST(array) {array, PYNN_COUNT_OF(array)}
#define FIELDS(...) ((const pynn_armnn_field[]){__VA_ARGS__, {FIELD_END}})
#define FIELD(kind, type, member, ...) {FIELD_##kind, #member, offsetof(type, member), __VA_ARGS__}
#define CHOICE(type, member, values, ...)                                                          \
    FIELD(CHOICE, type, member, .choices = LIST(values), __VA_ARGS__)
#define BIT(slot) (1U << (slot))

/* ---- Enumerations: pynn's value at the index of the file's ---- */

static const int8_t layouts[] = {[ARMNN_NHWC] = PYNN_NHWC, [ARMNN_NCHW] = PYNN_NCHW};
static const int8_t volume_layouts[] = {NO_CHOICE, NO_CHOICE, [ARMNN_NDHWC] = PYNN_NHWC,
                                        [ARMNN_NCDHW] = PYNN_NCHW};
static const int8_t any_layouts[] = {PYNN_NHWC, PYNN_NCHW, PYNN_NHWC, PYNN_NCHW};
static const int8_t activations[] = {
    PYNN_ACTIVATION_SIGMOID,    PYNN_ACTIVATION_SCALED_TANH,  PYNN_ACTIVATION_LINEAR,
    PYNN_ACTIVATION_RELU,       PYNN_ACTIVATION_BOUNDED_RELU, PYNN_ACTIVATION_SOFT_RELU,
    PYNN_ACTIVATION_LEAKY_RELU, PYNN_ACTIVATION_ABS,          PYNN_ACTIVATION_SQRT,
    PYNN_ACTIVATION_SQUARE,     PYNN_ACTIVATION_ELU,          PYNN_ACTIVATION_HARD_SWISH,
    PYNN_ACTIVATION_GELU};
static const int8_t unary_functions[] = {PYNN_UNARY_ABS, PYNN_UNARY_RSQRT, PYNN_UNARY_SQRT,
                                         PYNN_UNARY_EXP, PYNN_UNARY_NEG,   PYNN_UNARY_LOGICAL_NOT,
                                         PYNN_UNARY_LOG, PYNN_UNARY_SIN,   PYNN_UNARY_CEIL};
static const int8_t binary_functions[] = {PYNN_BINARY_ADD,
                                          PYNN_BINARY_DIV,
                                          PYNN_BINARY_MAXIMUM,
                                          PYNN_BINARY_MINIMUM,
                                          PYNN_BINARY_MUL,
                                          PYNN_BINARY_SUB,
                                          PYNN_BINARY_SQUARED_DIFFERENCE,
                                          PYNN_BINARY_POWER};
static const int8_t comparisons[] = {
    PYNN_COMPARE_EQUAL, PYNN_COMPARE_GREATER,       PYNN_COMPARE_GREATER_OR_EQUAL,
    PYNN_COMPARE_LESS,  PYNN_COMPARE_LESS_OR_EQUAL, PYNN_COMPARE_NOT_EQUAL};
static const int8_t logical_functions[] = {PYNN_LOGICAL_AND, PYNN_LOGICAL_OR};
static const int8_t extremes[] = {PYNN_ARG_MIN, PYNN_ARG_MAX};
static const int8_t reductions[] = {PYNN_REDUCE_SUM, PYNN_REDUCE_MAX, PYNN_REDUCE_MEAN,
                                    PYNN_REDUCE_MIN, PYNN_REDUCE_PROD};
static const int8_t pool_kinds[] = {PYNN_POOL_MAX, PYNN_POOL_AVERAGE, PYNN_POOL_L2};
static const int8_t pool_roundings[] = {PYNN_POOL_FLOOR, PYNN_POOL_CEILING};
static const int8_t pool_paddings[] = {PYNN_POOL_IGNORE_VALUE, PYNN_POOL_EXCLUDE};
static const int8_t resize_methods[] = {PYNN_RESIZE_NEAREST, PYNN_RESIZE_BILINEAR};
static const int8_t normalized_channels[] = {PYNN_NORMALIZE_ACROSS, PYNN_NORMALIZE_WITHIN};
static const int8_t normalization_methods[] = {PYNN_LOCAL_BRIGHTNESS, PYNN_LOCAL_CONTRAST};
static const int8_t pad_modes[] = {PYNN_PAD_CONSTANT, PYNN_PAD_REFLECT, PYNN_PAD_SYMMETRIC};
static const int8_t scatter_functions[] = {PYNN_SCATTER_UPDATE, PYNN_SCATTER_ADD, PYNN_SCATTER_SUB,
                                           PYNN_SCATTER_MAX, PYNN_SCATTER_MIN};
static const int8_t cell_activations[] = {PYNN_CELL_NONE,   PYNN_CELL_RELU, NO_CHOICE,
                                          PYNN_CELL_RELU6,  PYNN_CELL_TANH, NO_CHOICE,
                                          PYNN_CELL_SIGMOID};

/* ---- Convolution and matrices. Arm NN names the last spatial axis first. ---- */

#define MARGINS(type, axis)                                                                        \
    FIELD(INT, type, padding.amounts[axis][0]), FIELD(INT, type, padding.amounts[axis][1])
#define PLANE_MARGINS(type) MARGINS(type, 1), MARGINS(type, 0)
#define VOLUME_MARGINS(type) MARGINS(type, 2), PLANE_MARGINS(type)
#define ON_AXIS(type, member, axis, absent)                                                        \
    {FIELD_INT, #member, offsetof(type, member) + (axis) * sizeof(int32_t), (absent)}
#define PLANE(type, member, absent)                                                                \
    ON_AXIS(type, member, 1, absent), ON_AXIS(type, member, 0, absent)
#define VOLUME(type, member, absent) ON_AXIS(type, member, 2, absent), PLANE(type, member, absent)
#define HAS_BIAS {FIELD_HAS_INPUT, "bias", .slot = PYNN_BIAS, .slots = BIT(PYNN_BIAS)}

static const int8_t weights_and_bias[] = {PYNN_WEIGHTS, PYNN_BIAS};

static const pynn_armnn_field convolution[] = {
    PLANE_MARGINS(pynn_convolution),
    PLANE(pynn_convolution, stride, 0),
    PLANE(pynn_convolution, dilation, 1),
    HAS_BIAS,
    CHOICE(pynn_convolution, layout, layouts, .fallback = ARMNN_NCHW),
    {FIELD_END},
};

static const pynn_armnn_field convolution3d[] = {
    VOLUME_MARGINS(pynn_convolution3d),
    VOLUME(pynn_convolution3d, stride, 0),
    VOLUME(pynn_convolution3d, dilation, 1),
    HAS_BIAS,
    CHOICE(pynn_convolution3d, layout, volume_layouts, .fallback = ARMNN_NDHWC),
    {FIELD_END},
};

static const pynn_armnn_field transpose_convolution[] = {
    PLANE_MARGINS(pynn_transpose_convolution),
    PLANE(pynn_transpose_convolution, stride, 0),
    HAS_BIAS,
    CHOICE(pynn_transpose_convolution, layout, layouts, .fallback = ARMNN_NCHW),
    {FIELD_END},
};

static const pynn_armnn_field fully_connected[] = {
    HAS_BIAS,
    FIELD(BOOL, pynn_fully_connected, transpose_weights),
    {FIELD_CONSTANT_WEIGHTS},
    {FIELD_END},
};

static const pynn_armnn_field batch_matmul[] = {
    FIELD(BOOL, pynn_batch_matmul, transpose_x),
    FIELD(BOOL, pynn_batch_matmul, transpose_y),
    FIELD(BOOL, pynn_batch_matmul, adjoint_x),
    FIELD(BOOL, pynn_batch_matmul, adjoint_y),
    CHOICE(pynn_batch_matmul, layout_x, any_layouts, .fallback = ARMNN_NCHW),
    CHOICE(pynn_batch_matmul, layout_y, any_layouts, .fallback = ARMNN_NCHW),
    {FIELD_END},
};

/* ---- Pooling, resizing and normalization ---- */

static const pynn_armnn_field pooling2d[] = {
    CHOICE(pynn_pooling, kind, pool_kinds),
    PLANE_MARGINS(pynn_pooling),
    PLANE(pynn_pooling, size, 0),
    PLANE(pynn_pooling, stride, 0),
    CHOICE(pynn_pooling, rounding, pool_roundings),
    CHOICE(pynn_pooling, padding_method, pool_paddings),
    CHOICE(pynn_pooling, layout, layouts),
    {FIELD_END},
};

static const pynn_armnn_field pooling3d[] = {
    CHOICE(pynn_pooling, kind, pool_kinds),
    VOLUME_MARGINS(pynn_pooling),
    VOLUME(pynn_pooling, size, 0),
    VOLUME(pynn_pooling, stride, 0),
    CHOICE(pynn_pooling, rounding, pool_roundings),
    CHOICE(pynn_pooling, padding_method, pool_paddings),
    CHOICE(pynn_pooling, layout, volume_layouts),
    {FIELD_END},
};

static const pynn_armnn_field resize[] = {
    FIELD(INT, pynn_resize, size[0]),
    FIELD(INT, pynn_resize, size[1]),
    CHOICE(pynn_resize, method, resize_methods),
    CHOICE(pynn_resize, layout, layouts),
    FIELD(BOOL, pynn_resize, align_corners),
    FIELD(BOOL, pynn_resize, half_pixel_centers),
    {FIELD_END},
};

static const pynn_armnn_field resize_bilinear[] = {
    PLANE(pynn_resize, size, 0),
    CHOICE(pynn_resize, layout, layouts),
    FIELD(BOOL, pynn_resize, align_corners),
    FIELD(BOOL, pynn_resize, half_pixel_centers),
    {FIELD_END},
};

static const pynn_resize resize_preset = {.method = PYNN_RESIZE_BILINEAR,
                                          .arithmetic = PYNN_RESIZE_ARMNN};

static const int8_t statistics[] = {PYNN_BATCH_NORMALIZATION_MEAN,
                                    PYNN_BATCH_NORMALIZATION_VARIANCE,
                                    PYNN_BATCH_NORMALIZATION_BETA, PYNN_BATCH_NORMALIZATION_GAMMA};

static const pynn_armnn_field batch_normalization[] = {
    FIELD(FLOAT, pynn_batch_normalization, epsilon),
    CHOICE(pynn_batch_normalization, layout, layouts),
    {FIELD_END},
};

static const pynn_armnn_field instance_normalization[] = {
    FIELD(FLOAT, pynn_instance_normalization, gamma),
    FIELD(FLOAT, pynn_instance_normalization, beta),
    FIELD(FLOAT, pynn_instance_normalization, epsilon),
    CHOICE(pynn_instance_normalization, layout, layouts),
    {FIELD_END},
};

static const pynn_armnn_field l2_normalization[] = {
    CHOICE(pynn_l2_normalization, layout, layouts, .fallback = ARMNN_NCHW),
    FIELD(FLOAT, pynn_l2_normalization, epsilon, .fallback = 1e-12),
    {FIELD_END},
};

static const pynn_armnn_field normalization[] = {
    CHOICE(pynn_normalization, channels, normalized_channels),
    CHOICE(pynn_normalization, method, normalization_methods),
    FIELD(INT, pynn_normalization, size),
    FIELD(FLOAT, pynn_normalization, alpha),
    FIELD(FLOAT, pynn_normalization, beta),
    FIELD(FLOAT, pynn_normalization, k),
    CHOICE(pynn_normalization, layout, layouts, .fallback = ARMNN_NCHW),
    {FIELD_END},
};

/* ---- Element by element, and along an axis ---- */

static const pynn_armnn_field activation[] = {
    CHOICE(pynn_activation, function, activations, .choices_in_20_08 = 12),
    FIELD(FLOAT, pynn_activation, a),
    FIELD(FLOAT, pynn_activation, b),
    {FIELD_END},
};

#define SOFTMAX(absent_beta)                                                                       \
    .fields = FIELDS(FIELD(FLOAT, pynn_softmax, beta, absent_beta),                                \
                     FIELD(INT, pynn_softmax, axis, .fallback = -1)),                              \
    .preset = &(const pynn_softmax){.precise = true}, .rounding = offsetof(pynn_softmax, precise)
#define UNARY(name)                                                                                \
    .preset = &(const pynn_unary){PYNN_UNARY_##name, .precise = true},                             \
    .rounding = offsetof(pynn_unary, precise)
#define BINARY(name)                                                                               \
    .preset = &(const pynn_binary){PYNN_BINARY_##name},                                            \
    .rounding = offsetof(pynn_binary, power_of_two)
#define COMPARISON(name)                                                                           \
    .preset = &(const pynn_comparison){PYNN_COMPARE_##name, .precise = true},                      \
    .rounding = offsetof(pynn_comparison, precise)

static const pynn_armnn_field reduce[] = {
    FIELD(BOOL, pynn_reduce, keep_dims),
    FIELD(INTS, pynn_reduce, axes),
    CHOICE(pynn_reduce, function, reductions),
    {FIELD_END},
};

static const pynn_reduce mean_preset = {PYNN_REDUCE_MEAN, .at_least_1d = true, .precise = true};

/* ---- Moving data ---- */

static const pynn_armnn_field transpose[] = {FIELD(INTS, pynn_transpose, mappings), {FIELD_END}};

static const pynn_armnn_field pad[] = {
    FIELD(INTS, pynn_pad, padding),
    FIELD(FLOAT, pynn_pad, value),
    CHOICE(pynn_pad, mode, pad_modes, .choices_in_20_08 = 1),
    {FIELD_END},
};

static const pynn_armnn_field strided_slice[] = {
    FIELD(INTS, pynn_strided_slice, begin),
    FIELD(INTS, pynn_strided_slice, end),
    FIELD(INTS, pynn_strided_slice, stride),
    FIELD(INT, pynn_strided_slice, begin_mask),
    FIELD(INT, pynn_strided_slice, end_mask),
    FIELD(INT, pynn_strided_slice, shrink_axis_mask),
    FIELD(INT, pynn_strided_slice, ellipsis_mask),
    FIELD(INT, pynn_strided_slice, new_axis_mask),
    {FIELD_END},
};

static const pynn_armnn_field depth_blocks[] = {
    FIELD(INT, pynn_depth_blocks, block),
    CHOICE(pynn_depth_blocks, layout, layouts),
    {FIELD_END},
};

static const pynn_armnn_field batch_blocks[] = {
    FIELD(INTS, pynn_batch_blocks, block),
    FIELD(INTS, pynn_batch_blocks, margins),
    CHOICE(pynn_batch_blocks, layout, layouts),
    {FIELD_END},
};

/* ---- Recurrent layers and detection ---- */

#define LATER_GATES(first)                                                                         \
    (first) + PYNN_FORGET_GATE, (first) + PYNN_CELL_GATE, (first) + PYNN_OUTPUT_GATE
#define ALL_GATES(first) (first) + PYNN_INPUT_GATE, LATER_GATES(first)

static const int8_t lstm_weights[] = {LATER_GATES(PYNN_LSTM_INPUT_WEIGHTS),
                                      LATER_GATES(PYNN_LSTM_RECURRENT_WEIGHTS),
                                      LATER_GATES(PYNN_LSTM_BIASES),
                                      PYNN_LSTM_INPUT_WEIGHTS,
                                      PYNN_LSTM_RECURRENT_WEIGHTS,
                                      PYNN_LSTM_INPUT_PEEPHOLE,
                                      PYNN_LSTM_BIASES,
                                      PYNN_LSTM_PROJECTION,
                                      PYNN_LSTM_PROJECTION_BIAS,
                                      PYNN_LSTM_FORGET_PEEPHOLE,
                                      PYNN_LSTM_OUTPUT_PEEPHOLE,
                                      ALL_GATES(PYNN_LSTM_NORM_WEIGHTS)};
static const int8_t qlstm_weights[] = {LATER_GATES(PYNN_LSTM_INPUT_WEIGHTS),
                                       LATER_GATES(PYNN_LSTM_RECURRENT_WEIGHTS),
                                       LATER_GATES(PYNN_LSTM_BIASES),
                                       PYNN_LSTM_INPUT_WEIGHTS,
                                       PYNN_LSTM_RECURRENT_WEIGHTS,
                                       PYNN_LSTM_BIASES,
                                       PYNN_LSTM_PROJECTION,
                                       PYNN_LSTM_PROJECTION_BIAS,
                                       PYNN_LSTM_INPUT_PEEPHOLE,
                                       PYNN_LSTM_FORGET_PEEPHOLE,
                                       PYNN_LSTM_OUTPUT_PEEPHOLE,
                                       ALL_GATES(PYNN_LSTM_NORM_WEIGHTS)};
static const int8_t quantized_lstm_weights[] = {ALL_GATES(PYNN_LSTM_INPUT_WEIGHTS),
                                                ALL_GATES(PYNN_LSTM_RECURRENT_WEIGHTS),
                                                ALL_GATES(PYNN_LSTM_BIASES)};

enum {
    INPUT_GATE_SLOTS = BIT(PYNN_LSTM_INPUT_WEIGHTS) | BIT(PYNN_LSTM_RECURRENT_WEIGHTS) |
        BIT(PYNN_LSTM_BIASES) | BIT(PYNN_LSTM_INPUT_PEEPHOLE) | BIT(PYNN_LSTM_NORM_WEIGHTS),
    PEEPHOLE_SLOTS = BIT(PYNN_LSTM_INPUT_PEEPHOLE) | BIT(PYNN_LSTM_FORGET_PEEPHOLE) |
        BIT(PYNN_LSTM_OUTPUT_PEEPHOLE),
    PROJECTION_SLOTS = BIT(PYNN_LSTM_PROJECTION) | BIT(PYNN_LSTM_PROJECTION_BIAS),
    NORM_SLOTS = BIT(PYNN_LSTM_NORM_WEIGHTS + PYNN_GATES) - BIT(PYNN_LSTM_NORM_WEIGHTS),
};

#define LSTM_VARIANT                                                                               \
    {FIELD_LACKS_INPUT, "input gate", .fallback = true, .slot = PYNN_LSTM_INPUT_WEIGHTS,           \
     .slots = INPUT_GATE_SLOTS},                                                                   \
        {FIELD_HAS_INPUT, "peepholes", .slot = PYNN_LSTM_FORGET_PEEPHOLE,                          \
         .slots = PEEPHOLE_SLOTS},                                                                 \
        {FIELD_HAS_INPUT, "projection", .slot = PYNN_LSTM_PROJECTION, .slots = PROJECTION_SLOTS},  \
    {                                                                                              \
        FIELD_HAS_INPUT, "layer normalization", .slot = PYNN_LSTM_NORM_WEIGHTS + PYNN_FORGET_GATE, \
            .slots = NORM_SLOTS                                                                    \
    }
#define LSTM_CLIPS FIELD(FLOAT, pynn_lstm, cell_clip), FIELD(FLOAT, pynn_lstm, projection_clip)
#define REAL_LSTM                                                                                  \
    FIELD(WIDE_CHOICE, pynn_lstm, activation, .choices = LIST(cell_activations)), LSTM_CLIPS,      \
        LSTM_VARIANT

static const pynn_armnn_field qlstm[] = {
    LSTM_VARIANT,
    LSTM_CLIPS,
    FIELD(FLOAT, pynn_lstm, input_intermediate_scale),
    FIELD(FLOAT, pynn_lstm, forget_intermediate_scale),
    FIELD(FLOAT, pynn_lstm, cell_intermediate_scale),
    FIELD(FLOAT, pynn_lstm, output_intermediate_scale),
    FIELD(INT, pynn_lstm, hidden_zero_point),
    FIELD(FLOAT, pynn_lstm, hidden_scale),
    {FIELD_END},
};

static const int8_t anchors[] = {PYNN_DETECTION_ANCHORS};

static const pynn_armnn_field detection[] = {
    FIELD(INT, pynn_detection_post_process, max_detections),
    FIELD(INT, pynn_detection_post_process, max_classes_per_detection),
    FIELD(INT, pynn_detection_post_process, detections_per_class),
    FIELD(FLOAT, pynn_detection_post_process, score_threshold),
    FIELD(FLOAT, pynn_detection_post_process, iou_threshold),
    FIELD(INT, pynn_detection_post_process, num_classes),
    FIELD(BOOL, pynn_detection_post_process, use_regular_nms),
    FIELD(FLOAT, pynn_detection_post_process, scale_x),
    FIELD(FLOAT, pynn_detection_post_process, scale_y),
    FIELD(FLOAT, pynn_detection_post_process, scale_w),
    FIELD(FLOAT, pynn_detection_post_process, scale_h),
    {FIELD_END},
};

/* ---- The layers, in the order of their labels ---- */

static const pynn_armnn_mapping mappings[TAG_COUNT] = {
    [TAG_ADDITION] = {&pynn_type_addition, 0, BINARY(ADD)},
    [TAG_INPUT] = {&pynn_type_input, 1},
    [TAG_MULTIPLICATION] = {&pynn_type_multiplication, 2, BINARY(MUL)},
    [TAG_OUTPUT] = {&pynn_type_output, 3},
    [TAG_POOLING2D] = {&pynn_type_pooling2d, 4, pooling2d},
    [TAG_RESHAPE] = {&pynn_type_reshape, 5, FIELDS(FIELD(INTS, pynn_reshape, shape))},
    [TAG_SOFTMAX] = {&pynn_type_softmax, 6, SOFTMAX(0)},
    [TAG_CONVOLUTION2D] = {&pynn_type_convolution2d, 7, convolution,
                           .embedded = LIST(weights_and_bias), EMBEDDED_IN_20_08},
    [TAG_DEPTHWISE_CONVOLUTION2D] = {&pynn_type_depthwise_convolution2d, 8, convolution,
                                     .embedded = LIST(weights_and_bias), EMBEDDED_IN_20_08},
    [TAG_ACTIVATION] = {&pynn_type_activation, 9, activation,
                        &(const pynn_activation){.precise = true},
                        offsetof(pynn_activation, precise)},
    [TAG_PERMUTE] = {&pynn_type_permute, 10, transpose},
    [TAG_FULLY_CONNECTED] = {&pynn_type_fully_connected, 11, fully_connected,
                             .embedded = LIST(weights_and_bias), EMBEDDED_IN_20_08},
    [TAG_CONSTANT] = {&pynn_type_constant, 12},
    [TAG_SPACE_TO_BATCH_ND] = {&pynn_type_space_to_batch_nd, 13, batch_blocks},
    [TAG_BATCH_TO_SPACE_ND] = {&pynn_type_batch_to_space_nd, 14, batch_blocks},
    [TAG_DIVISION] = {&pynn_type_division, 15, BINARY(DIV)},
    [TAG_MINIMUM] = {&pynn_type_minimum, 16, BINARY(MINIMUM)},
    [TAG_EQUAL] = {&pynn_type_comparison, 17, COMPARISON(EQUAL)},
    [TAG_MAXIMUM] = {&pynn_type_maximum, 18, BINARY(MAXIMUM)},
    [TAG_NORMALIZATION] = {&pynn_type_normalization, 19, normalization},
    [TAG_PAD] = {&pynn_type_pad, 20, pad, &(const pynn_pad){.stored_value = true}},
    [TAG_RSQRT] = {&pynn_type_elementwise_unary, 21, UNARY(RSQRT)},
    [TAG_FLOOR] = {&pynn_type_floor, 22, UNARY(FLOOR)},
    [TAG_BATCH_NORMALIZATION] = {&pynn_type_batch_normalization, 23, batch_normalization,
                                 .embedded = LIST(statistics)},
    [TAG_GREATER] = {&pynn_type_comparison, 24, COMPARISON(GREATER)},
    [TAG_RESIZE_BILINEAR] = {&pynn_type_resize, 25, resize_bilinear, &resize_preset},
    [TAG_SUBTRACTION] = {&pynn_type_subtraction, 26, BINARY(SUB)},
    [TAG_STRIDED_SLICE] = {&pynn_type_strided_slice, 27, strided_slice},
    [TAG_GATHER] = {&pynn_type_gather, 28, FIELDS(FIELD(INT, pynn_gather, axis)),
                    &(const pynn_gather){.negative_indices = true}},
    [TAG_MEAN] = {&pynn_type_mean, 29,
                  FIELDS(FIELD(INTS, pynn_reduce, axes), FIELD(BOOL, pynn_reduce, keep_dims)),
                  &mean_preset},
    [TAG_MERGER] = {&pynn_type_concat, 30},
    [TAG_L2_NORMALIZATION] = {&pynn_type_l2_normalization, 31, l2_normalization,
                              &(const pynn_l2_normalization){.bound = PYNN_L2_BOUND_SQUARES},
                              offsetof(pynn_l2_normalization, bound)},
    [TAG_SPLITTER] = {&pynn_type_splitter, 32},
    [TAG_DETECTION_POST_PROCESS] = {&pynn_type_detection_post_process, 33, detection,
                                    .embedded = LIST(anchors)},
    [TAG_LSTM] = {&pynn_type_lstm, 34, FIELDS(REAL_LSTM), .embedded = LIST(lstm_weights),
                  EMBEDDED_IN_TABLE},
    [TAG_QUANTIZE] = {&pynn_type_quantize, 35},
    [TAG_DEQUANTIZE] = {&pynn_type_dequantize, 36},
    [TAG_MERGE] = {&pynn_type_merge, 37},
    [TAG_SWITCH] = {&pynn_type_switch, 38},
    [TAG_CONCAT] = {&pynn_type_concat, 39},
    [TAG_SPACE_TO_DEPTH] = {&pynn_type_space_to_depth, 40, depth_blocks},
    [TAG_PRELU] = {&pynn_type_prelu, 41},
    [TAG_TRANSPOSE_CONVOLUTION2D] = {&pynn_type_transpose_convolution2d, 42, transpose_convolution,
                                     &(const pynn_transpose_convolution){.dilation = {1, 1, 1}},
                                     .embedded = LIST(weights_and_bias)},
    [TAG_RESIZE] = {&pynn_type_resize, 43, resize, &resize_preset,
                    offsetof(pynn_resize, arithmetic)},
    [TAG_STACK] = {&pynn_type_stack, 44,
                   FIELDS(FIELD(INT, pynn_stack, axis), {FIELD_INPUT_COUNT}, {FIELD_INPUT_SHAPE})},
    [TAG_QUANTIZED_LSTM] = {&pynn_type_quantized_lstm, 45, .embedded = LIST(quantized_lstm_weights),
                            EMBEDDED_IN_TABLE},
    [TAG_ABS] = {&pynn_type_elementwise_unary, 46, UNARY(ABS)},
    [TAG_ARG_MIN_MAX] = {&pynn_type_arg_min_max, 47,
                         FIELDS(CHOICE(pynn_arg_min_max, function, extremes),
                                FIELD(INT, pynn_arg_min_max, axis)),
                         &(const pynn_arg_min_max){.at_least_1d = true}},
    [TAG_SLICE] = {&pynn_type_slice, 48,
                   FIELDS(FIELD(INTS, pynn_slice, begin), FIELD(INTS, pynn_slice, size))},
    [TAG_DEPTH_TO_SPACE] = {&pynn_type_depth_to_space, 49, depth_blocks},
    [TAG_INSTANCE_NORMALIZATION] = {&pynn_type_instance_normalization, 50, instance_normalization},
    [TAG_LOG_SOFTMAX] = {&pynn_type_log_softmax, 51, SOFTMAX(1)},
    [TAG_COMPARISON] = {&pynn_type_comparison, 52,
                        FIELDS(CHOICE(pynn_comparison, function, comparisons)), COMPARISON(EQUAL)},
    [TAG_STAND_IN] = {&pynn_type_stand_in, 53,
                      FIELDS({FIELD_INPUT_COUNT}, FIELD(INT, pynn_stand_in, outputs))},
    [TAG_ELEMENTWISE_UNARY] = {&pynn_type_elementwise_unary, 54,
                               FIELDS(CHOICE(pynn_unary, function, unary_functions,
                                             .choices_in_20_08 = 5)),
                               UNARY(ABS)},
    [TAG_TRANSPOSE] = {&pynn_type_transpose, 55, transpose},
    [TAG_QLSTM] = {&pynn_type_qlstm, 56, qlstm, &(const pynn_lstm){PYNN_CELL_TANH},
                   .embedded = LIST(qlstm_weights), EMBEDDED_IN_TABLE},
    [TAG_FILL] = {&pynn_type_fill, 57, FIELDS(FIELD(FLOAT, pynn_fill, value))},
    [TAG_RANK] = {&pynn_type_rank, 58},
    [TAG_LOGICAL_BINARY] = {&pynn_type_logical_binary, 59,
                            FIELDS(CHOICE(pynn_logical_binary, function, logical_functions))},
    [TAG_REDUCE] = {&pynn_type_reduce, 60, reduce, &mean_preset, offsetof(pynn_reduce, precise)},
    [TAG_CAST] = {&pynn_type_cast, 61, .preset = &(const pynn_cast){.saturate = true}},
    [TAG_SHAPE] = {&pynn_type_shape, 62},
    [TAG_UNIDIRECTIONAL_SEQUENCE_LSTM] = {&pynn_type_unidirectional_sequence_lstm, 63,
                                          FIELDS(REAL_LSTM, FIELD(BOOL, pynn_lstm, time_major)),
                                          .embedded = LIST(lstm_weights), EMBEDDED_IN_TABLE},
    [TAG_CHANNEL_SHUFFLE] = {&pynn_type_channel_shuffle, 64,
                             FIELDS(FIELD(INT, pynn_channel_shuffle, axis),
                                    FIELD(INT, pynn_channel_shuffle, groups))},
    [TAG_CONVOLUTION3D] = {&pynn_type_convolution3d, 65, convolution3d},
    [TAG_POOLING3D] = {&pynn_type_pooling3d, 66, pooling3d},
    [TAG_GATHER_ND] = {&pynn_type_gather_nd, 67},
    [TAG_BATCH_MATMUL] = {&pynn_type_batch_matmul, 68, batch_matmul},
    [TAG_ELEMENTWISE_BINARY] = {&pynn_type_elementwise_binary, 69,
                                FIELDS(CHOICE(pynn_binary, function, binary_functions)),
                                BINARY(ADD)},
    [TAG_REVERSE_V2] = {&pynn_type_reverse_v2, 70},
    [TAG_TILE] = {&pynn_type_tile, 71, FIELDS(FIELD(INTS, pynn_tile, multiples))},
    [TAG_SCATTER_ND] = {&pynn_type_scatter_nd, 72,
                        FIELDS(CHOICE(pynn_scatter_nd, function, scatter_functions),
                               {FIELD_HAS_INPUT, "data", .fallback = true,
                                .slot = PYNN_SCATTER_DATA})},
};

const pynn_armnn_mapping *pynn_armnn_mapping_of(int32_t tag)
{
    return tag > TAG_NONE && tag < TAG_COUNT ? &mappings[tag] : NULL;
}

pynn_armnn_tag pynn_armnn_tag_of(const pynn_layer_type *type)
{
    pynn_armnn_tag tag = TAG_COUNT - 1;
    while (tag > TAG_NONE && mappings[tag].type != type) {
        tag--;
    }
    return tag;
}

int32_t pynn_armnn_choice(const pynn_armnn_field *field, int32_t value)
{
    for (int32_t choice = 0; choice < field->choices.count; choice++) {
        if (field->choices.values[choice] == value) {
            return choice;
        }
    }
    return NO_CHOICE;
}

bool pynn_armnn_takes_scalars(pynn_armnn_tag tag)
{
    return tag == TAG_INPUT || tag == TAG_OUTPUT || tag == TAG_RESHAPE || tag == TAG_RANK ||
           tag == TAG_SHAPE || pynn_armnn_may_not_run(tag);
}

bool pynn_armnn_may_not_run(pynn_armnn_tag tag)
{
    return tag == TAG_MERGE || tag == TAG_SWITCH || tag == TAG_STAND_IN || tag == TAG_NORMALIZATION;
}

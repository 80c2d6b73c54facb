/* The rules of the layers that work element by element or along an axis. */
#include "formats/armnn/express.h"

#include "base/integers.h"
#include "layers/common/parameter.h"
#include "layers/conversion/cast.h"
#include "layers/elementwise/activation.h"
#include "layers/elementwise/binary.h"
#include "layers/elementwise/unary.h"
#include "layers/list.h"
#include "layers/normalization/normalization.h"
#include "layers/normalization/standardization.h"
#include "layers/reduction/arg_min_max.h"
#include "layers/reduction/reduce.h"
#include "layers/reduction/softmax.h"

/* Arm NN's narrow integers are all quantized: they round and saturate where plain ones truncate
 * and wrap. */
static void refuse_plain_arithmetic(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_tensor *output = node->outputs[0];
    if (pynn_dtype_in(output->dtype, PYNN_QUANTIZED) && !pynn_is_quantized(output)) {
        pynn_armnn_refuse(draft, "the format computes on %s only if it is quantized",
                          pynn_dtype_name(output->dtype));
    }
}

static void activation(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_activation d = *(const pynn_activation *)node->descriptor;
    if (d.function == PYNN_ACTIVATION_RELU6) {
        d = (pynn_activation){PYNN_ACTIVATION_BOUNDED_RELU, 6, 0, d.precise};
    } else if (d.function == PYNN_ACTIVATION_TANH) {
        d = (pynn_activation){PYNN_ACTIVATION_SCALED_TANH, 1, 1, d.precise};
    }
    pynn_armnn_restate(draft, node, &d);
}

/* Release 20.08 writes ElementwiseUnary but cannot read it, so another layer is preferred. */
static void unary(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_unary *d = node->descriptor;
    pynn_dtype dtype = node->inputs[0]->dtype;
    bool real =
        pynn_dtype_in(dtype, PYNN_FLOATS) || (d->precise && pynn_dtype_in(dtype, PYNN_QUANTIZED));
    pynn_armnn_tag tag = TAG_ELEMENTWISE_UNARY;
    pynn_activation instead = {.precise = true};
    refuse_plain_arithmetic(draft, node);
    if (d->function == PYNN_UNARY_FLOOR) {
        tag = TAG_FLOOR;
    } else if (d->function == PYNN_UNARY_SQUARE && real) {
        tag = TAG_ACTIVATION;
        instead.function = PYNN_ACTIVATION_SQUARE;
    } else if (draft->for_20_08 &&
               (d->function == PYNN_UNARY_ABS || d->function == PYNN_UNARY_RSQRT)) {
        tag = d->function == PYNN_UNARY_ABS ? TAG_ABS : TAG_RSQRT;
    } else if (draft->for_20_08 && d->function == PYNN_UNARY_SQRT && real) {
        tag = TAG_ACTIVATION;
        instead.function = PYNN_ACTIVATION_SQRT;
    } else if (draft->for_20_08 && d->function == PYNN_UNARY_NEG && real) {
        tag = TAG_ACTIVATION;
        instead = (pynn_activation){PYNN_ACTIVATION_LINEAR, -1, -0.0F, .precise = true};
    }
    pynn_armnn_replace(draft, node, tag, tag == TAG_ACTIVATION ? (const void *)&instead : d,
                       node->inputs, 1);
}

/* Arm NN broadcasts only between equal ranks. */
static const pynn_tensor *broadcast(pynn_armnn_draft *draft, pynn_armnn_tag tag,
                                    const void *descriptor, const pynn_tensor *first,
                                    const pynn_tensor *second, const pynn_tensor *like)
{
    int32_t rank = (int32_t)pynn_max(first->shape.rank, second->shape.rank);
    const pynn_tensor *inputs[2];
    inputs[0] = pynn_armnn_raise_rank(draft, first, rank);
    inputs[1] = pynn_armnn_raise_rank(draft, second, rank);
    return pynn_armnn_apply(draft, tag, descriptor, inputs, 2, like);
}

static void broadcasting(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_armnn_give(draft, node, 0,
                    broadcast(draft, pynn_armnn_tag_of(node->type), node->descriptor,
                              node->inputs[0], node->inputs[1], node->outputs[0]));
}

static void binary(pynn_armnn_draft *draft, const pynn_node *node)
{
    static const pynn_armnn_tag own_tags[] = {
        [PYNN_BINARY_ADD] = TAG_ADDITION,       [PYNN_BINARY_SUB] = TAG_SUBTRACTION,
        [PYNN_BINARY_MUL] = TAG_MULTIPLICATION, [PYNN_BINARY_DIV] = TAG_DIVISION,
        [PYNN_BINARY_MAXIMUM] = TAG_MAXIMUM,    [PYNN_BINARY_MINIMUM] = TAG_MINIMUM};
    const pynn_binary *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    if (d->function != PYNN_BINARY_MAXIMUM && d->function != PYNN_BINARY_MINIMUM) {
        refuse_plain_arithmetic(draft, node);
    }
    bool in_two_steps = draft->for_20_08 && d->function == PYNN_BINARY_SQUARED_DIFFERENCE &&
                        output->dtype == PYNN_FLOAT32;
    pynn_armnn_tag tag = in_two_steps ? TAG_SUBTRACTION : TAG_ELEMENTWISE_BINARY;
    if (d->function < PYNN_COUNT_OF(own_tags) && (draft->for_20_08 || node->type->family != NULL)) {
        tag = own_tags[d->function];
    }
    const pynn_tensor *result = broadcast(draft, tag, d, node->inputs[0], node->inputs[1], output);
    if (in_two_steps) {
        result = broadcast(draft, TAG_MULTIPLICATION, d, result, result, output);
    }
    pynn_armnn_give(draft, node, 0, pynn_armnn_clamp(draft, result, d->activation));
}

static void add_n(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_tensor *output = node->outputs[0];
    if ((output->dtype != PYNN_FLOAT32 && output->dtype != PYNN_INT32) ||
        pynn_is_quantized(output)) {
        pynn_armnn_refuse(draft, "a chain of additions would round its %s sums differently",
                          pynn_dtype_name(output->dtype));
    }
    const pynn_tensor *sum =
        node->input_count > 1 ? node->inputs[0] : pynn_armnn_view(draft, node->inputs[0], output);
    for (int32_t i = 1; i < node->input_count; i++) {
        sum = broadcast(draft, TAG_ADDITION, &(pynn_binary){PYNN_BINARY_ADD}, sum, node->inputs[i],
                        output);
    }
    pynn_armnn_give(draft, node, 0, sum);
}

/* Arm NN's saturates, and rounds floats to its quantized types but truncates them to the others. */
static void cast(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_cast *d = node->descriptor;
    pynn_dtype from = node->inputs[0]->dtype;
    pynn_dtype to = node->outputs[0]->dtype;
    bool narrow = pynn_dtype_in(to, PYNN_QUANTIZED);
    bool alike = true;
    if (pynn_dtype_in(to, PYNN_INTEGERS) && pynn_dtype_in(from, PYNN_FLOATS)) {
        alike = narrow ? d->rounding == PYNN_CAST_NEAREST && d->saturate
                       : d->rounding == PYNN_CAST_TRUNCATE;
    } else if (pynn_dtype_in(to, PYNN_INTEGERS)) {
        pynn_range source = pynn_dtype_range(from);
        pynn_range target = pynn_dtype_range(to);
        alike = d->saturate || (source.low >= target.low && source.high <= target.high);
    }
    if (!alike) {
        pynn_armnn_refuse(draft, "the format's cast from %s to %s rounds or overflows differently",
                          pynn_dtype_name(from), pynn_dtype_name(to));
    }
    pynn_armnn_replace(draft, node, TAG_CAST, d, node->inputs, 1);
}

static void convert(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_armnn_replace(draft, node, TAG_CAST, NULL, node->inputs, 1);
}

static void dequantize(pynn_armnn_draft *draft, const pynn_node *node)
{
    (pynn_dtype_in(node->inputs[0]->dtype, PYNN_FLOATS) ? convert : pynn_armnn_as_is)(draft, node);
}

/* Release 20.08 has only the last axis. */
static void softmax(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_softmax d = *(const pynn_softmax *)node->descriptor;
    int32_t last = node->inputs[0]->shape.rank - 1;
    if (!draft->for_20_08 || last < 1) {
        pynn_armnn_as_is(draft, node);
        return;
    }
    int32_t axis = pynn_armnn_axis(d.axis, last + 1);
    d.axis = -1;
    const pynn_tensor *value = pynn_armnn_move_axis(draft, node->inputs[0], axis, last);
    value = pynn_armnn_apply(draft, TAG_SOFTMAX, &d, &value, 1, node->outputs[0]);
    pynn_armnn_give(draft, node, 0, pynn_armnn_move_axis(draft, value, last, axis));
}

static void reduce(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_reduce d = *(const pynn_reduce *)node->descriptor;
    const pynn_tensor *input = node->inputs[0];
    uint32_t mask = 0;
    if (!pynn_reduce_axes(node, &mask)) {
        pynn_armnn_need_constant(draft, node, PYNN_PARAMETER_INPUT);
    }
    if (d.function != PYNN_REDUCE_MAX && d.function != PYNN_REDUCE_MIN) {
        refuse_plain_arithmetic(draft, node);
    }
    int32_t axes[PYNN_MAX_RANK];
    d.axes = (pynn_ints){0, axes};
    for (int32_t axis = 0; axis < input->shape.rank; axis++) {
        axes[d.axes.count] = axis;
        d.axes.count += pynn_has_bit(mask, axis);
    }
    if (mask == 0) {
        /* An empty list would mean every axis, so a new one of size 1 is reduced. */
        input = pynn_armnn_reshape(draft, input, (pynn_shape){2, {1, pynn_elements(input)}});
        d.axes = (pynn_ints){1, axes};
        axes[0] = 0;
    }
    bool mean = d.function == PYNN_REDUCE_MEAN && (draft->for_20_08 || node->type->family != NULL);
    pynn_armnn_replace(draft, node, mean ? TAG_MEAN : TAG_REDUCE, &d, &input, 1);
}

static void arg_min_max(pynn_armnn_draft *draft, const pynn_node *node)
{
    pynn_arg_min_max d = *(const pynn_arg_min_max *)node->descriptor;
    pynn_ints axis =
        pynn_armnn_parameter(draft, node, PYNN_PARAMETER_INPUT, (pynn_ints){1, &d.axis});
    if (axis.count > 0) {
        d.axis = axis.values[0];
    }
    pynn_armnn_restate(draft, node, &d);
}

/* ---- Normalizations by the statistics of a part of the input ---- */

static bool can_standardize(pynn_armnn_draft *draft, const pynn_node *node)
{
    for (int32_t i = 0; i < node->input_count + node->output_count; i++) {
        const pynn_tensor *operand = pynn_node_operand(node, i);
        if (operand != NULL && operand->dtype != PYNN_FLOAT32) {
            pynn_armnn_refuse(draft, "the format can express it only in float32");
        }
    }
    if (pynn_elements(node->inputs[PYNN_STANDARDIZE_INPUT]) == 0) {
        pynn_armnn_refuse(draft, "its input is empty");
    }
    return pynn_armnn_need_shape(draft, node->inputs[PYNN_STANDARDIZE_INPUT]);
}

/* Each of the equal parts that lie end to end in `x` becomes a plane of an image. */
static const pynn_tensor *standardize(pynn_armnn_draft *draft, const pynn_node *node,
                                      const pynn_tensor *x, int32_t parts, float epsilon)
{
    pynn_shape image = {4, {1, parts, 1, pynn_elements(x) / parts}};
    const pynn_tensor *y = pynn_armnn_reshape(draft, x, image);
    if (node->type == &pynn_type_rms_normalization) {
        pynn_binary product = {PYNN_BINARY_MUL};
        pynn_reduce mean = {PYNN_REDUCE_MEAN, {1, (const int32_t[]){3}}, .keep_dims = true};
        const pynn_tensor *factor = broadcast(draft, TAG_MULTIPLICATION, &product, y, y, y);
        factor = pynn_armnn_move(draft, TAG_MEAN, &mean, factor);
        factor = pynn_armnn_with_number(draft, TAG_ADDITION, factor, epsilon);
        factor = pynn_armnn_move(draft, draft->for_20_08 ? TAG_RSQRT : TAG_ELEMENTWISE_UNARY,
                                 &(pynn_unary){PYNN_UNARY_RSQRT}, factor);
        y = broadcast(draft, TAG_MULTIPLICATION, &product, y, factor, y);
    } else {
        y = pynn_armnn_move(draft, TAG_INSTANCE_NORMALIZATION,
                            &(pynn_instance_normalization){1, 0, epsilon, PYNN_NCHW}, y);
    }
    return pynn_armnn_reshape(draft, y, x->shape);
}

/* Gamma and beta are given `shape` if that is not NULL. */
static const pynn_tensor *scale_and_shift(pynn_armnn_draft *draft, const pynn_node *node,
                                          const pynn_tensor *y, const pynn_shape *shape)
{
    for (int32_t i = PYNN_STANDARDIZE_GAMMA; i <= PYNN_STANDARDIZE_BETA; i++) {
        const pynn_tensor *by = node->inputs[i];
        bool scales = i == PYNN_STANDARDIZE_GAMMA;
        if (by != NULL) {
            y = broadcast(draft, scales ? TAG_MULTIPLICATION : TAG_ADDITION,
                          &(pynn_binary){scales ? PYNN_BINARY_MUL : PYNN_BINARY_ADD}, y,
                          shape != NULL ? pynn_armnn_reshape(draft, by, *shape) : by, y);
        }
    }
    return y;
}

static void layer_normalization(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_layer_normalization *d = node->descriptor;
    const pynn_tensor *x = node->inputs[PYNN_STANDARDIZE_INPUT];
    if (can_standardize(draft, node)) {
        int32_t parts = pynn_shape_product(&x->shape, 0, pynn_armnn_axis(d->axis, x->shape.rank));
        x = standardize(draft, node, x, parts, d->epsilon);
        pynn_armnn_give(draft, node, 0, scale_and_shift(draft, node, x, NULL));
    }
}

static void group_normalization(pynn_armnn_draft *draft, const pynn_node *node)
{
    const pynn_group_normalization *d = node->descriptor;
    const pynn_tensor *x = node->inputs[PYNN_STANDARDIZE_INPUT];
    if (!can_standardize(draft, node)) {
        return;
    }
    int32_t axis = d->layout == PYNN_NCHW ? 1 : x->shape.rank - 1;
    int32_t parts = x->shape.dims[0] * (d->groups > 0 ? d->groups : x->shape.dims[axis]);
    pynn_shape channels = {x->shape.rank};
    for (int32_t i = 0; i < channels.rank; i++) {
        channels.dims[i] = i == axis ? x->shape.dims[axis] : 1;
    }
    x = standardize(draft, node, pynn_armnn_move_axis(draft, x, axis, 1), parts, d->epsilon);
    x = pynn_armnn_move_axis(draft, x, 1, axis);
    pynn_armnn_give(draft, node, 0, scale_and_shift(draft, node, x, &channels));
}

const pynn_armnn_rule pynn_armnn_pointwise_rules[] = {
    {&pynn_type_activation, activation, .any_rank = true},
    {&pynn_type_prelu, broadcasting},
    {&pynn_type_elementwise_unary, unary, .any_rank = true},
    {&pynn_type_floor, unary, .any_rank = true},
    {&pynn_type_elementwise_binary, binary},
    {&pynn_type_addition, binary},
    {&pynn_type_subtraction, binary},
    {&pynn_type_multiplication, binary},
    {&pynn_type_division, binary},
    {&pynn_type_maximum, binary},
    {&pynn_type_minimum, binary},
    {&pynn_type_add_n, add_n},
    {&pynn_type_comparison, broadcasting},
    {&pynn_type_logical_binary, broadcasting, .recent = true},
    {&pynn_type_quantize, pynn_armnn_as_is, .any_rank = true},
    {&pynn_type_dequantize, dequantize, .any_rank = true},
    {&pynn_type_cast, cast, .any_rank = true, .recent = true},
    {&pynn_type_convert_fp16_to_fp32, convert, .any_rank = true, .recent = true},
    {&pynn_type_convert_fp32_to_fp16, convert, .any_rank = true, .recent = true},
    {&pynn_type_softmax, softmax, .any_rank = true},
    {&pynn_type_log_softmax, pynn_armnn_as_is, .any_rank = true},
    {&pynn_type_reduce, reduce},
    {&pynn_type_mean, reduce},
    {&pynn_type_arg_min_max, arg_min_max},
    {&pynn_type_layer_normalization, layer_normalization},
    {&pynn_type_rms_normalization, layer_normalization},
    {&pynn_type_group_normalization, group_normalization},
    {0},
};

/* The operators that take and give integers with their scales. Each is its float operator between
 * DequantizeLinear and QuantizeLinear, and so becomes an integer layer as such a group does. */
#include "formats/onnx/quantized/products.h"
#include "tensor/elements.h"

#include <string.h>

/* The opset in whose meaning the float operators are taken. */
enum { FLOAT_OPSET = 13 };

typedef struct {
    const pynn_onnx_mapping *table;
    const char *name;
} float_operator;

/* Maps a node with these inputs, and with the attributes and the other outputs of the op's. */
static pynn_slot *apply(pynn_onnx_op *op, float_operator function, pynn_onnx_sources sources)
{
    pynn_onnx_node node = *op->node;
    int32_t outputs = (int32_t)pynn_max(node.outputs.count, 1);
    pynn_onnx_value *values = pynn_onnx_alloc(op, sources.count + 1, sizeof *values);
    pynn_onnx_value **items =
        pynn_onnx_alloc(op, sources.count + outputs, sizeof(pynn_onnx_value *));
    if (items == NULL) {
        return NULL;
    }
    for (int32_t i = 0; i < sources.count; i++) {
        values[i] = (pynn_onnx_value){node.name, .slot = sources.slots[i]};
        items[i] = sources.slots[i] != NULL ? &values[i] : NULL;
    }
    pynn_onnx_value *result = &values[sources.count];
    *result = (pynn_onnx_value){node.name, .uses = 1};
    for (int32_t i = 0; i < outputs; i++) {
        items[sources.count + i] = i == 0 ? result : node.outputs.items[i];
    }
    node.inputs = (pynn_onnx_values){items, sources.count};
    node.outputs = (pynn_onnx_values){items + sources.count, outputs};
    pynn_onnx_op inner = *op;
    inner.node = &node;
    inner.opset = pynn_onnx_int(op, "opset", FLOAT_OPSET);
    inner.mapping = function.table;
    while (strcmp(inner.mapping->name, function.name) != 0) {
        inner.mapping++;
    }
    inner.mapping->map(&inner);
    return pynn_onnx_check(op, inner.status) ? result->slot : NULL;
}

/* The real values of an input whose scale and zero point follow it. */
static pynn_slot *real_input(pynn_onnx_op *op, int32_t input, int32_t axis)
{
    pynn_slot *x = pynn_onnx_input(op, input);
    if (x == NULL || !pynn_onnx_has_input(op, input + 1)) {
        pynn_onnx_invalid(op, "it lacks input %d or %d", input, input + 1);
    }
    return pynn_onnx_dequantize(op, x, pynn_onnx_scales_at(op, input + 1, axis), PYNN_FLOAT32);
}

/* Quantizes to the type of the zero point or, without one, of input 0. */
static pynn_slot *quantize(pynn_onnx_op *op, pynn_slot *y, pynn_onnx_scales s)
{
    const pynn_slot *like = s.zero_point != NULL ? s.zero_point : pynn_onnx_input(op, 0);
    pynn_dtype dtype = pynn_onnx_info(op, like)->dtype;
    pynn_onnx_element element = {pynn_dtype_name(dtype), dtype,
                                 8 * (int32_t)pynn_dtype_size(dtype)};
    return pynn_onnx_quantize(op, y, s, element);
}

static void give(pynn_onnx_op *op, pynn_slot *y, int32_t scale)
{
    if (!pynn_onnx_has_input(op, scale)) {
        pynn_onnx_invalid(op, "it lacks input %d", scale);
    }
    pynn_onnx_output(op, 0, quantize(op, y, pynn_onnx_scales_at(op, scale, -2)));
}

/* These two follow ONNX Runtime's attribute channels_last. */
static pynn_slot *channels_first(pynn_onnx_op *op, pynn_slot *x)
{
    return pynn_onnx_flag(op, "channels_last", false) ? pynn_onnx_move_axis(op, x, -1, 1) : x;
}

static pynn_slot *channels_back(pynn_onnx_op *op, pynn_slot *y)
{
    return pynn_onnx_flag(op, "channels_last", false) ? pynn_onnx_move_axis(op, y, 1, -1) : y;
}

/* ---- Elementwise, pooling and movement ---- */

enum { ADD, MUL, LEAKY_RELU, SIGMOID, SOFTMAX, AVERAGE_POOL, GLOBAL_AVERAGE_POOL, REDUCE_MEAN };

static const float_operator simple_operators[] = {
    [ADD] = {pynn_onnx_elementwise_operators, "Add"},
    [MUL] = {pynn_onnx_elementwise_operators, "Mul"},
    [LEAKY_RELU] = {pynn_onnx_activations_operators, "LeakyRelu"},
    [SIGMOID] = {pynn_onnx_activations_operators, "Sigmoid"},
    [SOFTMAX] = {pynn_onnx_reductions_operators, "Softmax"},
    [AVERAGE_POOL] = {pynn_onnx_pooling_operators, "AveragePool"},
    [GLOBAL_AVERAGE_POOL] = {pynn_onnx_pooling_operators, "GlobalAveragePool"},
    [REDUCE_MEAN] = {pynn_onnx_reductions_operators, "ReduceMean"},
};

static void map_unary(pynn_onnx_op *op)
{
    pynn_slot *x = channels_first(op, real_input(op, 0, 0));
    give(op, channels_back(op, apply(op, simple_operators[op->mapping->variant], PYNN_FROM(x))), 3);
}

static void map_binary(pynn_onnx_op *op)
{
    pynn_slot *a = real_input(op, 0, 0);
    give(op, apply(op, simple_operators[op->mapping->variant], PYNN_FROM(a, real_input(op, 3, 0))),
         6);
}

static void map_where(pynn_onnx_op *op)
{
    pynn_slot *condition = pynn_onnx_input(op, 0);
    pynn_slot *a = real_input(op, 1, 0);
    give(op, pynn_onnx_select(op, condition, a, real_input(op, 4, 0)), 7);
}

static void map_concat(pynn_onnx_op *op)
{
    int32_t count = op->node->inputs.count / 3;
    pynn_slot **parts = pynn_onnx_alloc(op, count, sizeof(pynn_slot *));
    for (int32_t i = 0; parts != NULL && i < count; i++) {
        parts[i] = real_input(op, 2 + 3 * i, 0);
    }
    pynn_onnx_require(op, "axis");
    give(op, pynn_onnx_concat(op, (pynn_onnx_sources){parts, count}, pynn_onnx_int(op, "axis", 0)),
         0);
}

static void map_nhwc_max_pool(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_move_axis(op, pynn_onnx_input(op, 0), -1, 1);
    x = apply(op, (float_operator){pynn_onnx_pooling_operators, "MaxPool"}, PYNN_FROM(x));
    pynn_onnx_output(op, 0, pynn_onnx_move_axis(op, x, 1, -1));
}

static void map_embed_layer_normalization(pynn_onnx_op *op)
{
    enum { FIRST_TABLE = 2, MASK = 7, SCALES_AFTER = 6, ZERO_POINTS_AFTER = 11 };
    pynn_slot *in[MASK + 1];
    for (int32_t i = 0; i <= MASK; i++) {
        in[i] = pynn_onnx_input(op, i);
        if (i >= FIRST_TABLE && i < MASK && in[i] != NULL) {
            pynn_onnx_scales s = {pynn_onnx_input(op, i + SCALES_AFTER)};
            s.zero_point = pynn_onnx_input(op, i + ZERO_POINTS_AFTER);
            in[i] = pynn_onnx_dequantize(op, in[i], s, PYNN_FLOAT32);
        }
    }
    float_operator embed = {pynn_onnx_normalization_operators,
                            "com.microsoft.EmbedLayerNormalization"};
    pynn_onnx_output(op, 0, apply(op, embed, (pynn_onnx_sources){in, MASK + 1}));
}

/* ---- Products ---- */

enum { A, A_SCALE, A_ZERO_POINT, B, B_SCALE, B_ZERO_POINT, Y_SCALE, Y_ZERO_POINT, CONV_BIAS };

/* The real values of an int32 bias, whose scale is the product of the operands' and `factor`. */
static pynn_slot *real_bias(pynn_onnx_op *op, int32_t input, float factor)
{
    pynn_slot *bias = pynn_onnx_input(op, input);
    if (bias == NULL) {
        return NULL;
    }
    const pynn_tensor *a = pynn_onnx_constant(op, A_SCALE);
    const pynn_tensor *b = pynn_onnx_constant(op, B_SCALE);
    if (a == NULL || b == NULL || pynn_elements(a) != 1 || pynn_onnx_rank(op, bias) != 1 ||
        (pynn_elements(b) != 1 && pynn_elements(b) != pynn_elements(&bias->tensor))) {
        pynn_slot *y = pynn_onnx_scale(op, pynn_onnx_cast(op, bias, PYNN_FLOAT32), factor);
        y = pynn_onnx_mul(op, y, pynn_onnx_input(op, A_SCALE));
        return pynn_onnx_mul(op, y, pynn_onnx_input(op, B_SCALE));
    }
    pynn_slot *scales = pynn_onnx_new_constant(op, &(pynn_tensor){PYNN_FLOAT32, b->shape});
    for (int32_t i = 0; scales != NULL && i < pynn_elements(b); i++) {
        pynn_store_real(&scales->tensor, i, factor * pynn_load_real(a, 0) * pynn_load_real(b, i));
    }
    return pynn_onnx_dequantize(op, bias, (pynn_onnx_scales){scales}, PYNN_FLOAT32);
}

/* Whether all the scales and zero points can be the quantization of an integer layer. */
static bool has_fixed_scales(pynn_onnx_op *op, pynn_onnx_product_kind kind)
{
    for (int32_t i = A_SCALE; i <= Y_ZERO_POINT; i++) {
        const pynn_tensor *value = pynn_onnx_constant(op, i);
        const pynn_tensor *weights = pynn_onnx_constant(op, B);
        bool may_vary = (i == B_SCALE || i == B_ZERO_POINT) && weights != NULL &&
                        (kind == PYNN_ONNX_CONV || weights->shape.rank == 2);
        if (i != B && (value == NULL || (pynn_elements(value) != 1 && !may_vary))) {
            return false;
        }
    }
    return true;
}

/* The same arithmetic as that layer's, a step at a time. */
static pynn_slot *requantize_sums(pynn_onnx_op *op, pynn_onnx_product_kind kind)
{
    pynn_slot *in[CONV_BIAS + 1];
    for (int32_t i = 0; i <= CONV_BIAS; i++) {
        in[i] = pynn_onnx_input(op, i);
        bool is_scale = i == A_SCALE || i == B_SCALE || i == Y_SCALE;
        in[i] = is_scale ? pynn_onnx_cast(op, in[i], PYNN_FLOAT32) : in[i];
    }
    pynn_onnx_operand a = {channels_first(op, in[A]), NULL, in[A_ZERO_POINT]};
    pynn_slot *sums =
        pynn_onnx_integer_sums(op, kind, a, (pynn_onnx_operand){in[B], NULL, in[B_ZERO_POINT]});
    pynn_slot *scale = pynn_onnx_mul(op, pynn_onnx_by_row(op, in[A_SCALE]), in[B_SCALE]);
    scale = pynn_onnx_div(op, scale, pynn_onnx_by_row(op, in[Y_SCALE]));
    if (kind == PYNN_ONNX_CONV) {
        int32_t spatial = pynn_onnx_require_rank(op, in[B]) - 2;
        scale = pynn_onnx_column(op, scale, spatial);
        if (in[CONV_BIAS] != NULL) {
            sums = pynn_onnx_add(op, sums, pynn_onnx_column(op, in[CONV_BIAS], spatial));
        }
    }
    pynn_slot *steps = pynn_onnx_mul(op, pynn_onnx_cast(op, sums, PYNN_FLOAT32), scale);
    return quantize(op, channels_back(op, steps), (pynn_onnx_scales){NULL, in[Y_ZERO_POINT], -2});
}

static void map_product(pynn_onnx_op *op)
{
    pynn_onnx_product_kind kind = op->mapping->variant;
    if (!has_fixed_scales(op, kind)) {
        pynn_onnx_output(op, 0, requantize_sums(op, kind));
        return;
    }
    bool convolves = kind == PYNN_ONNX_CONV;
    float_operator product = convolves ? (float_operator){pynn_onnx_convolution_operators, "Conv"}
                                       : (float_operator){pynn_onnx_products_operators, "MatMul"};
    pynn_slot *a = channels_first(op, real_input(op, A, 0));
    pynn_slot *b = real_input(op, B, convolves ? 0 : 1);
    pynn_slot *y = apply(op, product, PYNN_FROM(a, b, real_bias(op, CONV_BIAS, 1)));
    give(op, channels_back(op, y), Y_SCALE);
}

/* Without a scale, the result is float. */
static void map_gemm(pynn_onnx_op *op)
{
    enum { C = B_ZERO_POINT + 1, RESULT_SCALE };
    pynn_slot *a = real_input(op, A, 0);
    pynn_slot *b = real_input(op, B, pynn_onnx_flag(op, "transB", false) ? 0 : 1);
    pynn_slot *c = real_bias(op, C, pynn_onnx_float(op, "alpha", 1));
    pynn_slot *y =
        apply(op, (float_operator){pynn_onnx_products_operators, "Gemm"}, PYNN_FROM(a, b, c));
    if (pynn_onnx_has_input(op, RESULT_SCALE)) {
        give(op, y, RESULT_SCALE);
    } else {
        pynn_onnx_output(op, 0, y);
    }
}

#define WINDOW "auto_pad kernel_shape pads strides "

const pynn_onnx_mapping pynn_onnx_qlinear_operators[] = {
    {"QLinearConv", map_product, 8, 9, PYNN_ONNX_CONV, .attributes = WINDOW "dilations group"},
    {"QLinearMatMul", map_product, 8, 8, PYNN_ONNX_MATMUL, .attributes = ""},
    {"com.microsoft.NhwcMaxPool", map_nhwc_max_pool, 1, 1,
     .attributes = WINDOW "ceil_mode dilations"},
    {"com.microsoft.QEmbedLayerNormalization", map_embed_layer_normalization, 1, 18,
     .attributes = "epsilon"},
    {"com.microsoft.QGemm", map_gemm, 2, 9, .attributes = "alpha transA transB"},
    {"com.microsoft.QLinearAdd", map_binary, 2, 8, ADD, .attributes = ""},
    {"com.microsoft.QLinearAveragePool", map_unary, 2, 5, AVERAGE_POOL,
     .attributes = WINDOW "ceil_mode channels_last count_include_pad"},
    {"com.microsoft.QLinearConcat", map_concat, 5, PYNN_ONNX_MANY, .attributes = "axis"},
    {"com.microsoft.QLinearConv", map_product, 8, 9, PYNN_ONNX_CONV,
     .attributes = WINDOW "channels_last dilations group"},
    {"com.microsoft.QLinearGlobalAveragePool", map_unary, 5, 5, GLOBAL_AVERAGE_POOL,
     .attributes = "channels_last"},
    {"com.microsoft.QLinearLeakyRelu", map_unary, 2, 5, LEAKY_RELU, .attributes = "alpha"},
    {"com.microsoft.QLinearMul", map_binary, 2, 8, MUL, .attributes = ""},
    {"com.microsoft.QLinearReduceMean", map_unary, 2, 5, REDUCE_MEAN,
     .attributes = "axes keepdims"},
    {"com.microsoft.QLinearSigmoid", map_unary, 2, 5, SIGMOID, .attributes = ""},
    {"com.microsoft.QLinearSoftmax", map_unary, 2, 5, SOFTMAX, .attributes = "axis opset"},
    {"com.microsoft.QLinearWhere", map_where, 9, 9, .attributes = ""},
    {0},
};

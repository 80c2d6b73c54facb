/* GELU, and the gated activations of a transformer's feed-forward layers. */
#include "formats/onnx/compose.h"
#include "layers/matrix/batch_matmul.h"
#include "layers/movement/split.h"

static pynn_slot *with_bias(pynn_onnx_op *op, pynn_slot *x, int32_t input)
{
    return pynn_onnx_add_optional(op, x, pynn_onnx_input(op, input));
}

/* The first half of the last axis, whose sibling is the second. */
static pynn_slot *halve(pynn_onnx_op *op, pynn_slot *x)
{
    return pynn_onnx_layer(op, &pynn_type_split, &(pynn_split){2, -1}, PYNN_FROM(x));
}

/* GeGLU has a second input, the factor. */
static void map_gelu(pynn_onnx_op *op)
{
    static const char *const forms[] = {"none", "tanh", NULL};
    bool exact = pynn_onnx_choice(op, "approximate", forms, 0) == 0;
    pynn_slot *y = pynn_onnx_activate(op, exact ? PYNN_ACTIVATION_GELU : PYNN_ACTIVATION_GELU_TANH,
                                      pynn_onnx_input(op, 0));
    pynn_onnx_output(op, 0,
                     pynn_onnx_has_input(op, 1) ? pynn_onnx_mul(op, y, pynn_onnx_input(op, 1)) : y);
}

static void map_bias_gelu(pynn_onnx_op *op)
{
    pynn_slot *x = with_bias(op, pynn_onnx_input(op, 0), 1);
    pynn_onnx_output(op, 0, pynn_onnx_activate(op, op->mapping->variant, x));
}

static void map_gemm_fast_gelu(pynn_onnx_op *op)
{
    pynn_batch_matmul d = {.layout_x = PYNN_NCHW, .layout_y = PYNN_NCHW};
    pynn_slot *x = pynn_onnx_input(op, 0);
    x = pynn_onnx_layer(op, &pynn_type_batch_matmul, &d, PYNN_FROM(x, pynn_onnx_input(op, 1)));
    pynn_onnx_output(op, 0, pynn_onnx_activate(op, PYNN_ACTIVATION_GELU_TANH, with_bias(op, x, 2)));
}

static void map_bias_split_gelu(pynn_onnx_op *op)
{
    pynn_slot *left = halve(op, with_bias(op, pynn_onnx_input(op, 0), 1));
    pynn_slot *gate = pynn_onnx_activate(op, PYNN_ACTIVATION_GELU, pynn_onnx_sibling(left, 1));
    pynn_onnx_output(op, 0, pynn_onnx_mul(op, left, gate));
}

static void map_bias_add(pynn_onnx_op *op)
{
    pynn_onnx_output(op, 0, with_bias(op, with_bias(op, pynn_onnx_input(op, 0), 1), 2));
}

static void map_quick_gelu(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_onnx_output(op, 0, pynn_onnx_swish(op, x, pynn_onnx_float(op, "alpha", 1.702F)));
}

static void map_swiglu(pynn_onnx_op *op)
{
    pynn_slot *gate = pynn_onnx_swish(op, pynn_onnx_input(op, 0), pynn_onnx_float(op, "alpha", 1));
    pynn_onnx_output(op, 0, pynn_onnx_mul(op, gate, pynn_onnx_input(op, 1)));
}

const pynn_onnx_mapping pynn_onnx_gates_operators[] = {
    {"GeGLU", map_gelu, 2, 2},
    {"Gelu", map_gelu, 1, 1},
    {"SwiGLU", map_swiglu, 2, 2},
    {"com.microsoft.BiasAdd", map_bias_add, 3, 3, .attributes = ""},
    {"com.microsoft.BiasGelu", map_bias_gelu, 2, 2, PYNN_ACTIVATION_GELU, .attributes = ""},
    {"com.microsoft.BiasSplitGelu", map_bias_split_gelu, 2, 2, .attributes = ""},
    {"com.microsoft.FastGelu", map_bias_gelu, 1, 2, PYNN_ACTIVATION_GELU_TANH, .attributes = ""},
    {"com.microsoft.Gelu", map_bias_gelu, 1, 1, PYNN_ACTIVATION_GELU, .attributes = ""},
    {"com.microsoft.GemmFastGelu", map_gemm_fast_gelu, 2, 3, .attributes = ""},
    {"com.microsoft.QuickGelu", map_quick_gelu, 1, 1, .attributes = "alpha"},
    {0},
};

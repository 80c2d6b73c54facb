/* Matrix products. */
#include "formats/onnx/compose.h"
#include "layers/matrix/batch_matmul.h"
#include "layers/matrix/fully_connected.h"

typedef struct {
    pynn_slot *slot;
    bool transposed;
} operand;

/* For integers and float64, which the matrix layers do not take: every term, and then the sums. */
static pynn_slot *sum_of_terms(pynn_onnx_op *op, operand a, operand b)
{
    pynn_slot *x = a.transposed ? pynn_onnx_move_axis(op, a.slot, -1, -2) : a.slot;
    pynn_slot *y = b.transposed ? pynn_onnx_move_axis(op, b.slot, -1, -2) : b.slot;
    if (pynn_onnx_ok(op) && pynn_onnx_rank(op, x) >= 2 && pynn_onnx_rank(op, y) >= 2) {
        const pynn_shape *left = &x->tensor.shape;
        const pynn_shape *right = &y->tensor.shape;
        if (pynn_dims_differ(left->dims[left->rank - 1], right->dims[right->rank - 2])) {
            pynn_onnx_invalid(op, "%s and %s cannot be multiplied", pynn_shape_text(left).text,
                              pynn_shape_text(right).text);
        }
    }
    x = pynn_onnx_unsqueeze(op, x, -1);
    pynn_slot *terms = pynn_onnx_mul(op, x, pynn_onnx_unsqueeze(op, y, -3));
    return pynn_onnx_reduce(op, PYNN_REDUCE_SUM, terms, PYNN_LIST(-2), false);
}

static bool is_fully_connected(pynn_onnx_op *op, operand a, operand b)
{
    return pynn_onnx_is(op, a.slot, PYNN_FLOATS) && pynn_onnx_rank(op, b.slot) == 2 &&
           !a.transposed;
}

static pynn_slot *fully_connected(pynn_onnx_op *op, operand a, operand b, pynn_slot *bias)
{
    /* A matrix is a batch of rows in any case, and that form is the one that formats share. */
    bool matrix = pynn_onnx_rank(op, a.slot) == 2;
    pynn_fully_connected d = {.transpose_weights = b.transposed,
                              .batch = matrix ? PYNN_BATCH_FIRST_AXIS : PYNN_BATCH_KEEP_DIMS};
    return pynn_onnx_layer(op, &pynn_type_fully_connected, &d, PYNN_FROM(a.slot, b.slot, bias));
}

/* As numpy.matmul. An operand whose rank is unknown is taken not to be a vector. */
static pynn_slot *multiply(pynn_onnx_op *op, operand a, operand b)
{
    if (is_fully_connected(op, a, b)) {
        return fully_connected(op, a, b, NULL);
    }
    bool row = pynn_onnx_rank(op, a.slot) == 1;
    bool column = pynn_onnx_rank(op, b.slot) == 1;
    a = row ? (operand){pynn_onnx_unsqueeze(op, a.slot, 0)} : a;
    b = column ? (operand){pynn_onnx_unsqueeze(op, b.slot, 1)} : b;
    pynn_batch_matmul d = {a.transposed, b.transposed, .layout_x = PYNN_NCHW,
                           .layout_y = PYNN_NCHW};
    pynn_slot *product =
        pynn_onnx_is(op, a.slot, PYNN_FLOATS)
            ? pynn_onnx_layer(op, &pynn_type_batch_matmul, &d, PYNN_FROM(a.slot, b.slot))
            : sum_of_terms(op, a, b);
    product = row ? pynn_onnx_squeeze(op, product, -2) : product;
    return column ? pynn_onnx_squeeze(op, product, -1) : product;
}

static operand operand_of(pynn_onnx_op *op, int32_t input, const char *transposes)
{
    return (operand){pynn_onnx_input(op, input), pynn_onnx_flag(op, transposes, false)};
}

/* The other attributes are FusedMatMul's. Its transBatch moves axis 0 behind the batch axes. */
static void map_matmul(pynn_onnx_op *op)
{
    operand a = operand_of(op, 0, "transA");
    operand b = operand_of(op, 1, "transB");
    a.slot =
        pynn_onnx_flag(op, "transBatchA", false) ? pynn_onnx_move_axis(op, a.slot, 0, -2) : a.slot;
    b.slot =
        pynn_onnx_flag(op, "transBatchB", false) ? pynn_onnx_move_axis(op, b.slot, 0, -2) : b.slot;
    pynn_onnx_output(op, 0,
                     pynn_onnx_scale(op, multiply(op, a, b), pynn_onnx_float(op, "alpha", 1)));
}

/* Whether `c` is a constant with one value for each column of the product. */
static bool is_bias(pynn_onnx_op *op, pynn_slot *c, operand b)
{
    const pynn_tensor *info = pynn_onnx_info(op, c);
    pynn_shape columns = {1, {pynn_onnx_info(op, b.slot)->shape.dims[b.transposed ? 0 : 1]}};
    return info->data != NULL && pynn_shape_equal(&info->shape, &columns);
}

static pynn_slot *gemm(pynn_onnx_op *op)
{
    operand a = operand_of(op, 0, "transA");
    operand b = operand_of(op, 1, "transB");
    float alpha = pynn_onnx_float(op, "alpha", 1);
    float beta = pynn_onnx_float(op, "beta", 1);
    pynn_slot *c = beta != 0 ? pynn_onnx_input(op, 2) : NULL;
    if (alpha == 1 && beta == 1 && is_fully_connected(op, a, b) && is_bias(op, c, b)) {
        return fully_connected(op, a, b, c);
    }
    pynn_slot *product = pynn_onnx_scale(op, multiply(op, a, b), alpha);
    return c != NULL ? pynn_onnx_add(op, product, pynn_onnx_scale(op, c, beta)) : product;
}

static void map_gemm(pynn_onnx_op *op)
{
    pynn_onnx_output(op, 0, gemm(op));
}

static void map_fused_gemm(pynn_onnx_op *op)
{
    static const char *const names[] = {
        "Elu",  "HardSigmoid", "LeakyRelu", "ParametricSoftplus", "Relu", "ScaledTanh",
        "Selu", "Sigmoid",     "Softplus",  "Softsign",           "Tanh", "ThresholdedRelu",
        NULL};
    pynn_onnx_require(op, "activation");
    const char *name = names[pynn_onnx_choice(op, "activation", names, 0)];
    pynn_onnx_output(op, 0, pynn_onnx_apply(op, name, "activation_", gemm(op)));
}

/* Each row is multiplied by a copy of each matrix that it selects. */
static void map_grouped_matmul(pynn_onnx_op *op)
{
    pynn_slot *groups = pynn_onnx_input(op, 2);
    operand rows = {pynn_onnx_unsqueeze(op, pynn_onnx_unsqueeze(op, pynn_onnx_input(op, 0), 1), 1)};
    operand weights = operand_of(op, 1, "transB");
    weights.slot = pynn_onnx_layer(op, &pynn_type_gather, NULL, PYNN_FROM(weights.slot, groups));
    pynn_slot *result = pynn_onnx_squeeze(op, multiply(op, rows, weights), 2);
    if (pynn_onnx_has_input(op, 3)) {
        result = pynn_onnx_add(op, result, pynn_onnx_gather(op, pynn_onnx_input(op, 3), groups, 0));
    }
    pynn_onnx_output(op, 0, result);
}

static void map_determinant(pynn_onnx_op *op)
{
    pynn_onnx_emit(op, &pynn_type_determinant, NULL);
}

const pynn_onnx_mapping pynn_onnx_products_operators[] = {
    {"Det", map_determinant, 1, 1},
    {"Gemm", map_gemm, 2, 3},
    {"GroupedMatMul", map_grouped_matmul, 3, 4},
    {"MatMul", map_matmul, 2, 2},
    {"com.microsoft.FusedGemm", map_fused_gemm, 2, 3},
    {"com.microsoft.FusedMatMul", map_matmul, 2, 2,
     .attributes = "alpha transA transB transBatchA transBatchB"},
    {"com.microsoft.TransposeMatMul", map_matmul, 2, 2, .attributes = "alpha transA transB"},
    {0},
};

/* The operators that work along axes. */
#include "formats/onnx/compose.h"
#include "layers/reduction/arg_min_max.h"
#include "layers/reduction/cumulative_sum.h"
#include "layers/reduction/softmax.h"
#include "layers/reduction/top_k.h"
#include "layers/shape/generate.h"

#include <math.h>

/* ---- Reductions ---- */

static pynn_slot *reduce_keeping(pynn_onnx_op *op, pynn_reduce_function function, pynn_slot *x,
                                 bool keep_dims)
{
    pynn_reduce reduce = {function, pynn_onnx_ints(op, "axes"), keep_dims,
                          .listed_only = pynn_onnx_flag(op, "noop_with_empty_axes", false)};
    pynn_slot *axes = pynn_onnx_parameter(op, 1, &reduce.axes);
    return pynn_onnx_layer(op, &pynn_type_reduce, &reduce, PYNN_FROM(x, axes));
}

static pynn_slot *reduce(pynn_onnx_op *op, pynn_reduce_function function, pynn_slot *x)
{
    return reduce_keeping(op, function, x, pynn_onnx_flag(op, "keepdims", true));
}

static void map_reduce(pynn_onnx_op *op)
{
    pynn_reduce_function function = op->mapping->variant;
    pynn_slot *x = pynn_onnx_input(op, 0);
    if (pynn_onnx_is(op, x, PYNN_BOOLS)) {
        function = function == PYNN_REDUCE_MAX   ? PYNN_REDUCE_ANY
                   : function == PYNN_REDUCE_MIN ? PYNN_REDUCE_ALL
                                                 : function;
    }
    pynn_onnx_output(op, 0, reduce(op, function, x));
}

/* The sum of a function of the elements. */
static void map_sum_of(pynn_onnx_op *op)
{
    pynn_slot *terms = pynn_onnx_unary(op, op->mapping->variant, pynn_onnx_input(op, 0));
    pynn_onnx_output(op, 0, reduce(op, PYNN_REDUCE_SUM, terms));
}

/* The input in a float type that is wide enough for its sums. */
static pynn_slot *real_input(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    return pynn_onnx_cast(op, x, pynn_onnx_is(op, x, PYNN_FLOATS) ? PYNN_FLOAT32 : PYNN_FLOAT64);
}

static void output_as_input(pynn_onnx_op *op, pynn_slot *result)
{
    pynn_onnx_output(op, 0, pynn_onnx_cast_like(op, result, pynn_onnx_input(op, 0)));
}

static void map_l2(pynn_onnx_op *op)
{
    pynn_slot *squares = pynn_onnx_unary(op, PYNN_UNARY_SQUARE, real_input(op));
    output_as_input(op, pynn_onnx_unary(op, PYNN_UNARY_SQRT, reduce(op, PYNN_REDUCE_SUM, squares)));
}

static void map_log_sum(pynn_onnx_op *op)
{
    pynn_slot *sum = reduce(op, PYNN_REDUCE_SUM, real_input(op));
    output_as_input(op, pynn_onnx_unary(op, PYNN_UNARY_LOG, sum));
}

/* The largest element is taken out of the exponentials, unless it is infinite. */
static void map_log_sum_exp(pynn_onnx_op *op)
{
    pynn_slot *x = real_input(op);
    pynn_slot *top = reduce_keeping(op, PYNN_REDUCE_MAX, x, true);
    pynn_slot *size = pynn_onnx_unary(op, PYNN_UNARY_ABS, top);
    pynn_slot *finite = pynn_onnx_test(op, PYNN_COMPARE_LESS, size, INFINITY);
    top = pynn_onnx_select(op, finite, top, pynn_onnx_scalar(op, x, 0));
    pynn_slot *terms = pynn_onnx_unary(op, PYNN_UNARY_EXP, pynn_onnx_sub(op, x, top));
    pynn_slot *rest = pynn_onnx_unary(op, PYNN_UNARY_LOG, reduce(op, PYNN_REDUCE_SUM, terms));
    output_as_input(op, pynn_onnx_add(op, rest, reduce(op, PYNN_REDUCE_MAX, top)));
}

static void map_cumulative(pynn_onnx_op *op)
{
    pynn_ints axis = PYNN_LIST(pynn_onnx_int(op, "axis", 0));
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *computed = pynn_onnx_parameter(op, 1, &axis);
    if (axis.count != 1) {
        pynn_onnx_invalid(op, "it has %d axes, expected 1", axis.count);
        return;
    }
    pynn_cumulative_sum running = {axis.values[0], pynn_onnx_flag(op, "exclusive", false),
                                   pynn_onnx_flag(op, "reverse", false)};
    pynn_onnx_output(op, 0,
                     pynn_onnx_layer(op, op->mapping->type, &running, PYNN_FROM(x, computed)));
}

/* ---- Searching ---- */

static pynn_slot *search(pynn_onnx_op *op, pynn_arg_function function, pynn_slot *x, int32_t axis)
{
    return pynn_onnx_typed_layer(op, &pynn_type_arg_min_max, &(pynn_arg_min_max){function, axis},
                                 PYNN_FROM(x), PYNN_INT64);
}

static void map_arg(pynn_onnx_op *op)
{
    int32_t axis = pynn_onnx_int(op, "axis", 0);
    bool last = pynn_onnx_flag(op, "select_last_index", false);
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *found =
        search(op, op->mapping->variant, last ? pynn_onnx_reverse(op, x, axis) : x, axis);
    if (last) {
        pynn_slot *end = pynn_onnx_with(op, PYNN_BINARY_SUB, pynn_onnx_size(op, x, axis), 1);
        found = pynn_onnx_sub(op, end, found);
    }
    pynn_onnx_output(
        op, 0, pynn_onnx_flag(op, "keepdims", true) ? pynn_onnx_unsqueeze(op, found, axis) : found);
}

/* Reverses the order of all values, and is its own inverse. */
static pynn_slot *mirror(pynn_onnx_op *op, pynn_slot *x)
{
    return pynn_onnx_is(op, x, PYNN_INTEGERS) ? pynn_onnx_invert(op, x)
                                              : pynn_onnx_unary(op, PYNN_UNARY_NEG, x);
}

static void map_top_k(pynn_onnx_op *op)
{
    int32_t axis = pynn_onnx_int(op, "axis", -1);
    bool largest = pynn_onnx_flag(op, "largest", true);
    pynn_slot *x = pynn_onnx_move_axis(op, pynn_onnx_input(op, 0), axis, -1);
    x = largest ? x : mirror(op, x);
    if (!pynn_onnx_has_input(op, 1)) {
        pynn_onnx_require(op, "k");
    }
    pynn_slot *values =
        pynn_onnx_layer(op, &pynn_type_top_k, &(pynn_top_k){pynn_onnx_int(op, "k", 1)},
                        PYNN_FROM(x, pynn_onnx_input(op, 1)));
    pynn_slot *indices =
        pynn_onnx_declare(op, pynn_onnx_sibling(values, 1), PYNN_INT64, (pynn_quantization){0});
    pynn_onnx_output(op, 0,
                     pynn_onnx_move_axis(op, largest ? values : mirror(op, values), -1, axis));
    pynn_onnx_output(op, 1, pynn_onnx_move_axis(op, indices, -1, axis));
}

/* ---- Softmax and its relatives ---- */

static pynn_slot *hardmax(pynn_onnx_op *op, pynn_slot *x, int32_t axis)
{
    pynn_slot *found = search(op, PYNN_ARG_MAX, x, axis);
    pynn_slot *depth = pynn_onnx_size(op, x, axis);
    return pynn_onnx_layer(op, &pynn_type_one_hot, &(pynn_one_hot){.axis = axis},
                           PYNN_FROM(found, depth, pynn_onnx_scalar(op, x, 1)));
}

/* Before opset 13 they work on all the axes from `axis` on, as if those were one. */
static void map_softmax(pynn_onnx_op *op)
{
    pynn_slot *input = pynn_onnx_input(op, 0);
    int32_t axis = pynn_onnx_int(op, "axis", op->opset < 13 ? 1 : -1);
    bool merges =
        op->opset < 13 && axis != -1 && (axis < 0 || axis != pynn_onnx_rank(op, input) - 1);
    pynn_slot *x = merges ? pynn_onnx_flatten(op, input, axis) : input;
    pynn_softmax softmax = {.beta = 1, .axis = merges ? 1 : axis};
    x = op->mapping->type != NULL ? pynn_onnx_layer(op, op->mapping->type, &softmax, PYNN_FROM(x))
                                  : hardmax(op, x, softmax.axis);
    pynn_onnx_output(op, 0, merges ? pynn_onnx_reshape_to(op, x, pynn_onnx_shape(op, input)) : x);
}

const pynn_onnx_mapping pynn_onnx_reductions_operators[] = {
    {"ArgMax", map_arg, 1, 1, PYNN_ARG_MAX},
    {"ArgMin", map_arg, 1, 1, PYNN_ARG_MIN},
    {"CumProd", map_cumulative, 2, 2, .type = &pynn_type_cumulative_product},
    {"CumSum", map_cumulative, 2, 2, .type = &pynn_type_cumulative_sum},
    {"Hardmax", map_softmax, 1, 1},
    {"LogCumSumExp", map_cumulative, 1, 1, .type = &pynn_type_cumulative_log_sum_exp},
    {"LogSoftmax", map_softmax, 1, 1, .type = &pynn_type_log_softmax},
    {"ReduceL1", map_sum_of, 1, 2, PYNN_UNARY_ABS},
    {"ReduceL2", map_l2, 1, 2},
    {"ReduceLogSum", map_log_sum, 1, 2},
    {"ReduceLogSumExp", map_log_sum_exp, 1, 2},
    {"ReduceMax", map_reduce, 1, 2, PYNN_REDUCE_MAX},
    {"ReduceMean", map_reduce, 1, 2, PYNN_REDUCE_MEAN},
    {"ReduceMin", map_reduce, 1, 2, PYNN_REDUCE_MIN},
    {"ReduceProd", map_reduce, 1, 2, PYNN_REDUCE_PROD},
    {"ReduceSum", map_reduce, 1, 2, PYNN_REDUCE_SUM},
    {"ReduceSumSquare", map_sum_of, 1, 2, PYNN_UNARY_SQUARE},
    {"Softmax", map_softmax, 1, 1, .type = &pynn_type_softmax},
    {"TopK", map_top_k, 1, 2},
    {0},
};

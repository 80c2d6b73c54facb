#include "formats/onnx/compose.h"

#include "layers/indexing/gather.h"
#include "layers/movement/reorder.h"
#include "layers/movement/slice.h"
#include "layers/shape/generate.h"

pynn_slot *pynn_onnx_integer(pynn_onnx_op *op, int64_t value)
{
    return pynn_onnx_add_constant(op, &(pynn_tensor){PYNN_INT64, .data = &value});
}

pynn_slot *pynn_onnx_cast_like(pynn_onnx_op *op, pynn_slot *x, const pynn_slot *like)
{
    return pynn_onnx_cast(op, x, pynn_onnx_info(op, like)->dtype);
}

pynn_slot *pynn_onnx_compare(pynn_onnx_op *op, pynn_comparison_function function, pynn_slot *x,
                             pynn_slot *y)
{
    return pynn_onnx_layer(op, &pynn_type_comparison, &(pynn_comparison){function},
                           PYNN_FROM(x, y));
}

pynn_slot *pynn_onnx_select(pynn_onnx_op *op, pynn_slot *condition, pynn_slot *if_true,
                            pynn_slot *if_false)
{
    return pynn_onnx_layer(op, &pynn_type_select, NULL, PYNN_FROM(condition, if_true, if_false));
}

pynn_slot *pynn_onnx_with(pynn_onnx_op *op, pynn_binary_function function, pynn_slot *x, double y)
{
    return pynn_onnx_binary(op, function, x, pynn_onnx_scalar(op, x, y));
}

pynn_slot *pynn_onnx_test(pynn_onnx_op *op, pynn_comparison_function function, pynn_slot *x,
                          double y)
{
    return pynn_onnx_compare(op, function, x, pynn_onnx_scalar(op, x, y));
}

pynn_slot *pynn_onnx_scale(pynn_onnx_op *op, pynn_slot *x, double factor)
{
    if (factor == 1) {
        return x;
    }
    pynn_slot *real = pynn_onnx_is(op, x, PYNN_INTEGERS) ? pynn_onnx_cast(op, x, PYNN_FLOAT64) : x;
    return pynn_onnx_cast_like(op, pynn_onnx_with(op, PYNN_BINARY_MUL, real, factor), x);
}

pynn_slot *pynn_onnx_add_optional(pynn_onnx_op *op, pynn_slot *x, pynn_slot *addend)
{
    return addend != NULL ? pynn_onnx_add(op, x, addend) : x;
}

pynn_slot *pynn_onnx_activation(pynn_onnx_op *op, pynn_activation activation, pynn_slot *x)
{
    return pynn_onnx_layer(op, &pynn_type_activation, &activation, PYNN_FROM(x));
}

pynn_slot *pynn_onnx_clamp(pynn_onnx_op *op, pynn_slot *x, float low, float high)
{
    if (pynn_onnx_is(op, x, PYNN_FLOATS)) {
        return pynn_onnx_activation(op, (pynn_activation){PYNN_ACTIVATION_BOUNDED_RELU, high, low},
                                    x);
    }
    return pynn_onnx_with(op, PYNN_BINARY_MINIMUM, pynn_onnx_with(op, PYNN_BINARY_MAXIMUM, x, low),
                          high);
}

pynn_slot *pynn_onnx_hard_sigmoid(pynn_onnx_op *op, pynn_slot *x, float alpha, float beta)
{
    pynn_activation line = {PYNN_ACTIVATION_LINEAR, alpha, beta};
    return pynn_onnx_clamp(op, pynn_onnx_activation(op, line, x), 0, 1);
}

pynn_slot *pynn_onnx_swish(pynn_onnx_op *op, pynn_slot *x, float alpha)
{
    pynn_slot *scaled = pynn_onnx_scale(op, x, alpha);
    return pynn_onnx_mul(op, x, pynn_onnx_activate(op, PYNN_ACTIVATION_SIGMOID, scaled));
}

pynn_slot *pynn_onnx_invert(pynn_onnx_op *op, pynn_slot *x)
{
    pynn_slot *ones = pynn_onnx_cast_like(op, pynn_onnx_integer(op, -1), x);
    return pynn_onnx_binary(op, PYNN_BINARY_BITWISE_XOR, x, ones);
}

pynn_slot *pynn_onnx_reduce(pynn_onnx_op *op, pynn_reduce_function function, pynn_slot *x,
                            pynn_ints axes, bool keep_dims)
{
    return pynn_onnx_layer(op, &pynn_type_reduce, &(pynn_reduce){function, axes, keep_dims},
                           PYNN_FROM(x));
}

pynn_slot *pynn_onnx_gather(pynn_onnx_op *op, pynn_slot *x, pynn_slot *indices, int32_t axis)
{
    return pynn_onnx_layer(op, &pynn_type_gather, &(pynn_gather){axis, .negative_indices = true},
                           PYNN_FROM(x, indices));
}

pynn_slot *pynn_onnx_replace_rows(pynn_onnx_op *op, pynn_slot *x, pynn_slot *indices,
                                  pynn_slot *rows)
{
    pynn_slot *coordinates = pynn_onnx_unsqueeze(op, indices, -1);
    return pynn_onnx_layer(op, &pynn_type_scatter_nd, &(pynn_scatter_nd){.negative_indices = true},
                           PYNN_FROM(x, coordinates, rows));
}

pynn_slot *pynn_onnx_span(pynn_onnx_op *op, pynn_slot *x, int32_t begin, int32_t end)
{
    pynn_strided_slice slice = {PYNN_LIST(begin), PYNN_LIST(end)};
    return pynn_onnx_layer(op, &pynn_type_strided_slice, &slice, PYNN_FROM(x));
}

pynn_slot *pynn_onnx_slice_axis(pynn_onnx_op *op, pynn_slot *x, pynn_slot *begin, pynn_slot *end,
                                int32_t axis)
{
    if (axis < -PYNN_MAX_RANK || axis >= PYNN_MAX_RANK) {
        pynn_onnx_invalid(op, "axis %d is out of range", axis);
        return NULL;
    }
    /* Every entry gets the bounds, and all but one are left open. */
    static const int32_t zeros[PYNN_MAX_RANK + 1];
    pynn_slot *picks = pynn_onnx_vector(op, (pynn_ints){1 + (axis < 0 ? -axis : axis), zeros});
    int32_t open = ~(1 << (axis < 0 ? 1 : axis));
    pynn_strided_slice slice = {.begin_mask = open, .end_mask = open, .ellipsis_mask = axis < 0};
    begin = pynn_onnx_gather(op, begin, picks, 0);
    end = pynn_onnx_gather(op, end, picks, 0);
    return pynn_onnx_layer(op, &pynn_type_strided_slice, &slice, PYNN_FROM(x, begin, end));
}

pynn_slot *pynn_onnx_size(pynn_onnx_op *op, pynn_slot *x, int32_t axis)
{
    pynn_slot *shape = pynn_onnx_shape(op, x);
    return pynn_onnx_gather(op, shape, pynn_onnx_integer(op, axis), 0);
}

pynn_slot *pynn_onnx_count_to(pynn_onnx_op *op, pynn_slot *end)
{
    pynn_slot *zero = pynn_onnx_scalar(op, end, 0);
    pynn_slot *one = pynn_onnx_scalar(op, end, 1);
    return pynn_onnx_layer(op, &pynn_type_range, NULL, PYNN_FROM(zero, end, one));
}

pynn_slot *pynn_onnx_fill(pynn_onnx_op *op, pynn_slot *shape, pynn_slot *value)
{
    return pynn_onnx_layer(op, &pynn_type_fill, NULL, PYNN_FROM(shape, value));
}

pynn_slot *pynn_onnx_reshape_to(pynn_onnx_op *op, pynn_slot *x, pynn_slot *shape)
{
    return pynn_onnx_layer(op, &pynn_type_reshape, NULL, PYNN_FROM(x, shape));
}

pynn_slot *pynn_onnx_flatten(pynn_onnx_op *op, pynn_slot *x, int32_t axis)
{
    int32_t rank = pynn_onnx_rank(op, x);
    if (rank != PYNN_UNKNOWN && (axis < -rank || axis > rank)) {
        pynn_onnx_invalid(op, "axis %d is out of range for rank %d", axis, rank);
    }
    axis += axis < 0 && rank != PYNN_UNKNOWN ? rank : 0;
    if (axis == 0 || axis == 1) {
        return pynn_onnx_reshape(op, x, PYNN_LIST(axis == 0, -1));
    }
    pynn_slot *shape = pynn_onnx_shape(op, x);
    pynn_slot *sizes[2];
    for (int32_t i = 0; i < 2; i++) {
        pynn_slot *part = pynn_onnx_span(op, shape, i == 0 ? 0 : axis, i == 0 ? axis : INT32_MAX);
        sizes[i] = pynn_onnx_reduce(op, PYNN_REDUCE_PROD, part, PYNN_LIST(0), true);
    }
    return pynn_onnx_reshape_to(op, x, pynn_onnx_concat(op, (pynn_onnx_sources){sizes, 2}, 0));
}

pynn_slot *pynn_onnx_move_axis(pynn_onnx_op *op, pynn_slot *x, int32_t from, int32_t to)
{
    if (from == to) {
        return x;
    }
    int32_t rank = pynn_onnx_require_rank(op, x);
    if (pynn_min(from, to) < -rank || pynn_max(from, to) >= rank) {
        pynn_onnx_invalid(op, "axis %d or %d is out of range for rank %d", from, to, rank);
        return NULL;
    }
    from += from < 0 ? rank : 0;
    to += to < 0 ? rank : 0;
    int32_t order[PYNN_MAX_RANK];
    for (int32_t axis = 0, next = 0; axis < rank; axis++) {
        next += next == from;
        order[axis] = axis == to ? from : next++;
    }
    return from == to ? x : pynn_onnx_transpose(op, x, (pynn_ints){rank, order});
}

pynn_slot *pynn_onnx_reverse(pynn_onnx_op *op, pynn_slot *x, int32_t axis)
{
    return pynn_onnx_layer(op, &pynn_type_reverse_v2, &(pynn_reverse_v2){PYNN_LIST(axis)},
                           PYNN_FROM(x));
}

/* The operators that change or report shapes, and those that make new tensors. */
#include "formats/onnx/compose.h"
#include "layers/shape/generate.h"
#include "layers/shape/reshape.h"

static void map_reshape(pynn_onnx_op *op)
{
    pynn_reshape reshape = {0};
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *shape = pynn_onnx_parameter(op, 1, &reshape.shape);
    bool has_zeros = shape != NULL;
    for (int32_t i = 0; i < reshape.shape.count; i++) {
        has_zeros |= reshape.shape.values[i] == 0;
    }
    reshape.copy_zeros = has_zeros && !pynn_onnx_flag(op, "allowzero", false);
    pynn_onnx_output(op, 0, pynn_onnx_layer(op, &pynn_type_reshape, &reshape, PYNN_FROM(x, shape)));
}

static void map_flatten(pynn_onnx_op *op)
{
    int32_t axis = pynn_onnx_int(op, "axis", 1);
    pynn_onnx_output(op, 0, pynn_onnx_flatten(op, pynn_onnx_input(op, 0), axis));
}

/* Squeeze and Unsqueeze. */
static void map_axes(pynn_onnx_op *op)
{
    const pynn_layer_type *type = op->mapping->type;
    pynn_squeeze squeeze = {pynn_onnx_ints(op, "axes")};
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *axes = pynn_onnx_parameter(op, 1, &squeeze.axes);
    if (type == &pynn_type_unsqueeze && !pynn_onnx_has_input(op, 1)) {
        pynn_onnx_require(op, "axes");
    }
    pynn_onnx_output(op, 0,
                     type == &pynn_type_unsqueeze && axes == NULL && squeeze.axes.count == 1
                         ? pynn_onnx_unsqueeze(op, x, squeeze.axes.values[0])
                         : pynn_onnx_layer(op, type, &squeeze, PYNN_FROM(x, axes)));
}

static void map_shape(pynn_onnx_op *op)
{
    pynn_slot *shape = pynn_onnx_shape(op, pynn_onnx_input(op, 0));
    int32_t start = pynn_onnx_int(op, "start", 0);
    int32_t end = pynn_onnx_int(op, "end", INT32_MAX);
    pynn_onnx_output(
        op, 0, start == 0 && end == INT32_MAX ? shape : pynn_onnx_span(op, shape, start, end));
}

/* The size of a shape is a rank, on which exporters branch. Unlike a size, it cannot change. */
static void map_size(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    int32_t count = pynn_elements(pynn_onnx_info(op, x));
    if (x != NULL && x->layer->node.type == &pynn_type_shape && count != PYNN_UNKNOWN) {
        pynn_onnx_output(op, 0, pynn_onnx_integer(op, count));
        return;
    }
    pynn_slot *shape = pynn_onnx_shape(op, x);
    pynn_onnx_output(op, 0, pynn_onnx_reduce(op, PYNN_REDUCE_PROD, shape, PYNN_LIST(0), false));
}

/* ---- New tensors ---- */

static pynn_slot *list_of_integers(pynn_onnx_op *op, const pynn_onnx_attribute *attribute)
{
    pynn_pb_numbers numbers = {attribute->message, ONNX_ATTRIBUTE_INTS, PYNN_PB_VARINT};
    int32_t count = pynn_onnx_ints(op, attribute->name).count;
    pynn_slot *slot = pynn_onnx_new_constant(op, &(pynn_tensor){PYNN_INT64, {1, {count}}});
    for (int32_t i = 0; slot != NULL && i < count; i++) {
        pynn_pb_next_number(&numbers, (uint64_t *)slot->tensor.data + i);
    }
    return slot;
}

/* One that holds a tensor has become an initializer. */
static void map_constant(pynn_onnx_op *op)
{
    const pynn_onnx_attribute *integers = pynn_onnx_attribute_of(op, "value_ints", ONNX_KIND_INTS);
    pynn_slot *constant = NULL;
    if (op->node->attribute_count != 1 || pynn_onnx_has(op, "value")) {
        pynn_onnx_invalid(op, "it must have one value and one output");
    } else if (integers != NULL) {
        constant = list_of_integers(op, integers);
    } else if (pynn_onnx_has(op, "value_int")) {
        constant = pynn_onnx_integer(op, pynn_onnx_int64(op, "value_int", 0));
    } else if (pynn_onnx_has(op, "value_float")) {
        constant = pynn_onnx_scalar(op, NULL, pynn_onnx_float(op, "value_float", 0));
    } else if (pynn_onnx_has(op, "value_floats")) {
        pynn_onnx_float_list list = pynn_onnx_floats(op, "value_floats");
        constant = pynn_onnx_add_constant(
            op, &(pynn_tensor){PYNN_FLOAT32, {1, {list.count}}, .data = (void *)list.values});
    } else {
        pynn_onnx_refuse(op, "it has the attribute '%.200s'", op->node->attributes->name);
    }
    pynn_onnx_output(op, 0, constant);
}

static pynn_slot *read_fill_value(pynn_onnx_op *op)
{
    const pynn_onnx_attribute *attribute = pynn_onnx_attribute_of(op, "value", ONNX_KIND_TENSOR);
    if (attribute == NULL) {
        return NULL;
    }
    pynn_onnx_value value = {"value",
                             .stored = pynn_pb_child(attribute->message, ONNX_ATTRIBUTE_TENSOR)};
    if (pynn_onnx_check(op, pynn_onnx_load(op->reader, &value)) && value.foreign != NULL) {
        pynn_onnx_refuse(op, "its value has the type %s", value.foreign);
    }
    return pynn_onnx_add_constant(op, &value.constant);
}

static void map_constant_of_shape(pynn_onnx_op *op)
{
    pynn_fill fill = {0};
    pynn_slot *shape = pynn_onnx_parameter(op, 0, &fill.shape);
    pynn_slot *value = read_fill_value(op);
    pynn_onnx_output(op, 0, pynn_onnx_layer(op, &pynn_type_fill, &fill, PYNN_FROM(shape, value)));
}

/* Narrow types are computed in 32 bits. */
static void map_range(pynn_onnx_op *op)
{
    pynn_dtype dtype = pynn_onnx_info(op, pynn_onnx_input(op, 0))->dtype;
    pynn_dtype wide = dtype == PYNN_INT16 ? PYNN_INT32
                      : pynn_dtype_size(dtype) == 2
                          ? pynn_onnx_dtype(op, "stash_type", PYNN_FLOAT32)
                          : dtype;
    pynn_slot *limits[3];
    for (int32_t i = 0; i < 3; i++) {
        limits[i] = pynn_onnx_cast(op, pynn_onnx_input(op, i), wide);
    }
    pynn_slot *range = pynn_onnx_layer(op, &pynn_type_range, &(pynn_arange){.allow_empty = true},
                                       (pynn_onnx_sources){limits, 3});
    pynn_onnx_output(op, 0, pynn_onnx_cast(op, range, dtype));
}

static void map_one_hot(pynn_onnx_op *op)
{
    pynn_slot *indices = pynn_onnx_cast(op, pynn_onnx_input(op, 0), PYNN_INT64);
    pynn_slot *depth = pynn_onnx_cast(op, pynn_onnx_input(op, 1), PYNN_INT64);
    depth = pynn_onnx_reshape(op, depth, (pynn_ints){0});
    if (op->opset >= 11) {
        pynn_slot *negative = pynn_onnx_test(op, PYNN_COMPARE_LESS, indices, 0);
        indices = pynn_onnx_select(op, negative, pynn_onnx_add(op, indices, depth), indices);
    }
    pynn_slot *off = pynn_onnx_span(op, pynn_onnx_input(op, 2), 0, 1);
    pynn_slot *on = pynn_onnx_span(op, pynn_onnx_input(op, 2), 1, INT32_MAX);
    pynn_one_hot one_hot = {.axis = pynn_onnx_int(op, "axis", -1)};
    pynn_onnx_output(
        op, 0,
        pynn_onnx_layer(op, &pynn_type_one_hot, &one_hot, PYNN_FROM(indices, depth, on, off)));
}

/* Compares column - k with row, over the last two axes of `x`. */
static pynn_slot *diagonal_mask(pynn_onnx_op *op, pynn_slot *x, pynn_slot *k,
                                pynn_comparison_function function)
{
    pynn_slot *rows = pynn_onnx_unsqueeze(op, pynn_onnx_count_to(op, pynn_onnx_size(op, x, -2)), 1);
    pynn_slot *columns = pynn_onnx_count_to(op, pynn_onnx_size(op, x, -1));
    return pynn_onnx_compare(op, function, k != NULL ? pynn_onnx_sub(op, columns, k) : columns,
                             rows);
}

static void map_eye_like(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    if (pynn_dims_differ(pynn_onnx_rank(op, x), 2)) {
        pynn_onnx_invalid(op, "the input has rank %d, expected 2", pynn_onnx_rank(op, x));
    }
    pynn_slot *k = pynn_onnx_integer(op, pynn_onnx_int(op, "k", 0));
    pynn_dtype dtype = pynn_onnx_dtype(op, "dtype", pynn_onnx_info(op, x)->dtype);
    pynn_onnx_output(op, 0, pynn_onnx_cast(op, diagonal_mask(op, x, k, PYNN_COMPARE_EQUAL), dtype));
}

static void map_trilu(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    bool upper = pynn_onnx_flag(op, "upper", true);
    pynn_slot *kept =
        diagonal_mask(op, x, pynn_onnx_input(op, 1),
                      upper ? PYNN_COMPARE_GREATER_OR_EQUAL : PYNN_COMPARE_LESS_OR_EQUAL);
    pynn_onnx_output(op, 0, pynn_onnx_select(op, kept, x, pynn_onnx_scalar(op, x, 0)));
}

const pynn_onnx_mapping pynn_onnx_shapes_operators[] = {
    {"Constant", map_constant},
    {"ConstantOfShape", map_constant_of_shape, 1, 1},
    {"EyeLike", map_eye_like, 1, 1},
    {"Flatten", map_flatten, 1, 1},
    {"OneHot", map_one_hot, 3, 3},
    {"Range", map_range, 3, 3},
    {"Reshape", map_reshape, 2, 2},
    {"Shape", map_shape, 1, 1},
    {"Size", map_size, 1, 1},
    {"Squeeze", map_axes, 1, 2, .type = &pynn_type_squeeze},
    {"Trilu", map_trilu, 1, 2},
    {"Unsqueeze", map_axes, 1, 2, .type = &pynn_type_unsqueeze},
    {"com.microsoft.ExpandDims", map_axes, 2, 2, .type = &pynn_type_unsqueeze},
    {"com.microsoft.Trilu", map_trilu, 1, 2},
    {0},
};

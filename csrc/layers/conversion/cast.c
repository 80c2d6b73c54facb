#include "layers/conversion/cast.h"

#include "graph/symbolic.h"
#include "layers/common/expect.h"
#include "layers/common/rearrange.h"
#include "layers/common/values.h"

#include <math.h>
#include <string.h>

static const char *const rounding_names[] = {"truncate", "nearest", "floor", NULL};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_cast, rounding, CHOICE, .choices = rounding_names),
    PYNN_FIELD(pynn_cast, saturate, BOOL),
    {0},
};

static pynn_status copy_bytes(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    (void)error;
    memmove(node->outputs[0]->data, node->inputs[0]->data, pynn_tensor_bytes(node->outputs[0]));
    return PYNN_OK;
}

static void store_integer(const pynn_cast *d, const pynn_tensor *to, int32_t index, int64_t value)
{
    if (to->dtype == PYNN_BOOL) {
        pynn_store_integer(to, index, value != 0);
    } else if (pynn_dtype_in(to->dtype, PYNN_INTEGERS)) {
        pynn_store_integer(to, index, d->saturate ? value : pynn_wrap(value, to->dtype));
    } else {
        /* A large int64 would be rounded twice on its way through a double to a float. */
        pynn_store_real(to, index, to->dtype == PYNN_FLOAT64 ? (double)value : (float)value);
    }
}

static void store_real(const pynn_cast *d, const pynn_tensor *to, int32_t index, double value)
{
    if (to->dtype == PYNN_BOOL) {
        pynn_store_integer(to, index, value != 0);
        return;
    }
    if (pynn_dtype_in(to->dtype, PYNN_INTEGERS)) {
        value = d->rounding == PYNN_CAST_TRUNCATE ? trunc(value)
                : d->rounding == PYNN_CAST_FLOOR  ? floor(value)
                                                  : round(value);
        /* As in C on common CPUs, a float reaches a narrower type through int32. */
        if (pynn_dtype_size(to->dtype) < sizeof(int32_t) && fabs(value) <= INT32_MAX) {
            store_integer(d, to, index, (int64_t)value);
            return;
        }
    }
    pynn_store_real(to, index, value);
}

static pynn_status cast(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_cast *d = node->descriptor;
    pynn_tensor from = pynn_unscaled(node->inputs[0]);
    pynn_tensor to = pynn_unscaled(node->outputs[0]);
    if (from.dtype == to.dtype) {
        return copy_bytes(node, context, error);
    }
    int32_t count = pynn_elements(&to);
    for (int32_t i = 0; i < count; i++) {
        if (pynn_dtype_in(from.dtype, PYNN_INTEGERS | PYNN_BOOLS)) {
            store_integer(d, &to, i, pynn_load_integer(&from, i));
        } else {
            store_real(d, &to, i, pynn_load_real(&from, i));
        }
    }
    return PYNN_OK;
}

/* A value that the output's type cannot hold is dropped by the caller. */
static pynn_term infer_value(const pynn_layer *layer, int32_t index)
{
    return pynn_value_of(pynn_source(layer, 0), index);
}

const pynn_layer_type pynn_type_cast = {
    .name = "Cast",
    .flags = PYNN_PER_AXIS,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = fields,
    .descriptor_size = sizeof(pynn_cast),
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .infer_value = infer_value,
    .run = cast,
    .traits = {.elementwise = true},
};

/* ---- The Convert layers ---- */

static pynn_dtype converted_dtype(const pynn_node *node)
{
    if (node->type == &pynn_type_convert_fp32_to_fp16) {
        return PYNN_FLOAT16;
    }
    return node->type == &pynn_type_convert_fp32_to_bf16 ? PYNN_BFLOAT16 : PYNN_FLOAT32;
}

static void infer_converted(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)output;
    pynn_take_type(info, NULL, converted_dtype(node));
}

static pynn_status check_converted(const pynn_node *node, pynn_error *error)
{
    return pynn_expect_output_dtype(node, 0, PYNN_DTYPE(converted_dtype(node)), error);
}

#define CONVERT_TYPE(type_name, from)                                                              \
    {                                                                                              \
        .name = (type_name),                                                                       \
        .family = &pynn_type_cast,                                                                 \
        .dtypes = PYNN_DTYPE(from),                                                                \
        .descriptor_size = sizeof(pynn_cast),                                                      \
        .inputs = pynn_one_input,                                                                  \
        .output_count = 1,                                                                         \
        .infer = pynn_infer_same_shape,                                                            \
        .infer_type = infer_converted,                                                             \
        .check = check_converted,                                                                  \
        .run = cast,                                                                               \
        .traits = {.elementwise = true},                                                           \
    }

const pynn_layer_type pynn_type_convert_fp16_to_fp32 =
    CONVERT_TYPE("ConvertFp16ToFp32", PYNN_FLOAT16);
const pynn_layer_type pynn_type_convert_fp32_to_fp16 =
    CONVERT_TYPE("ConvertFp32ToFp16", PYNN_FLOAT32);
const pynn_layer_type pynn_type_convert_bf16_to_fp32 =
    CONVERT_TYPE("ConvertBf16ToFp32", PYNN_BFLOAT16);
const pynn_layer_type pynn_type_convert_fp32_to_bf16 =
    CONVERT_TYPE("ConvertFp32ToBf16", PYNN_FLOAT32);

/* ---- Bitcast ---- */

/* A narrower type adds a last axis and a wider one takes it, so this rule needs the types. */
static pynn_status infer_bitcast(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_tensor *input = node->inputs[0];
    pynn_dtype dtype = node->outputs[0]->dtype;
    if (input->dtype == PYNN_DTYPE_UNKNOWN || dtype == PYNN_DTYPE_UNKNOWN) {
        return PYNN_OK;
    }
    int32_t from = (int32_t)pynn_dtype_size(input->dtype);
    int32_t to = (int32_t)pynn_dtype_size(dtype);
    pynn_shape shape = input->shape;
    if (from > to) {
        PYNN_TRY(pynn_insert_axis(node, &shape, shape.rank, from / to, error));
    } else if (from < to) {
        if (shape.rank == 0 || pynn_dims_differ(shape.dims[shape.rank - 1], to / from)) {
            return pynn_node_invalid(
                node, error, "the input has the shape %s, expected a last size of %d to make %s",
                pynn_shape_text(&shape).text, to / from, pynn_dtype_name(dtype));
        }
        shape.rank--;
    }
    outputs[0] = shape;
    return PYNN_OK;
}

static pynn_status check_bitcast(const pynn_node *node, pynn_error *error)
{
    return pynn_expect_output_dtype(node, 0, PYNN_NUMBERS | PYNN_COMPLEXES, error);
}

/* Not a view: the input may be too little aligned for a wider type. */
const pynn_layer_type pynn_type_bitcast = {
    .name = "Bitcast",
    .dtypes = PYNN_ANY_DTYPE,
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = infer_bitcast,
    .check = check_bitcast,
    .run = copy_bytes,
};

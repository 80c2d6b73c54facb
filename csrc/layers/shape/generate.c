/* Fill, ZerosLike, Range and OneHot make a tensor from a few values. */
#include "layers/shape/generate.h"

#include "base/integers.h"
#include "graph/symbolic.h"
#include "layers/common/copy.h"
#include "layers/common/rearrange.h"
#include "tensor/elements.h"

#include <math.h>

/* The input, if it is connected, is one element of the output's type. */
static pynn_status expect_value(const pynn_node *node, int32_t input, pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype_of_output(node, input, error));
    return pynn_expect_elements(node, input, 1, error);
}

/* ---- Fill ---- */

static const pynn_field fill_fields[] = {
    PYNN_FIELD(pynn_fill, shape, INTS),
    PYNN_FIELD(pynn_fill, value, FLOAT),
    {0},
};

static const pynn_input fill_inputs[] = {{"shape", PYNN_OPTIONAL}, {"value", PYNN_OPTIONAL}, {0}};

static pynn_status infer_fill(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_fill *d = node->descriptor;
    return pynn_read_shape(node, PYNN_FILL_SHAPE, d->shape, &outputs[0], error);
}

static void infer_fill_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    for (int32_t axis = 0; axis < rank; axis++) {
        sizes[axis] = pynn_value_of(pynn_source(layer, PYNN_FILL_SHAPE), axis);
    }
}

static pynn_term infer_fill_value(const pynn_layer *layer, int32_t index)
{
    (void)index;
    return pynn_value_of(pynn_source(layer, PYNN_FILL_VALUE), 0);
}

static void infer_fill_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)output;
    pynn_take_type(info, node->inputs[PYNN_FILL_VALUE], PYNN_FLOAT32);
}

static pynn_status check_fill(const pynn_node *node, pynn_error *error)
{
    return expect_value(node, PYNN_FILL_VALUE, error);
}

static pynn_status run_fill(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    (void)error;
    const pynn_fill *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    const pynn_tensor *value = node->inputs[PYNN_FILL_VALUE];
    bool whole = pynn_dtype_in(output->dtype, PYNN_INTEGERS) && !pynn_is_quantized(output);
    pynn_element element;
    pynn_tensor fallback = pynn_scalar_like(output, &element);
    pynn_store_real(&fallback, 0, whole ? truncf(d->value) : d->value);
    pynn_copy_everywhere(value != NULL ? value : &fallback, output);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_fill = {
    .name = "Fill",
    .dtypes = PYNN_INTEGERS,
    .fields = fill_fields,
    .descriptor_size = sizeof(pynn_fill),
    .inputs = fill_inputs,
    .output_count = 1,
    .infer = infer_fill,
    .infer_sizes = infer_fill_sizes,
    .infer_value = infer_fill_value,
    .infer_type = infer_fill_type,
    .check = check_fill,
    .run = run_fill,
};

/* ---- ZerosLike ---- */

static pynn_status run_zeros(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    (void)error;
    pynn_copy_everywhere(NULL, node->outputs[0]);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_zeros_like = {
    .name = "ZerosLike",
    .flags = PYNN_READS_ONLY_SHAPES,
    .dtypes = PYNN_ANY_DTYPE,
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .run = run_zeros,
};

/* ---- Range ---- */

enum { START, LIMIT, DELTA };

static const pynn_field range_fields[] = {PYNN_FIELD(pynn_arange, allow_empty, BOOL), {0}};
static const pynn_input range_inputs[] = {{"start"}, {"limit"}, {"delta"}, {0}};

/* Each of these gives the number of steps, or a negative one if they never reach the limit. */
static double integer_steps(const pynn_tensor *const *inputs)
{
    int64_t start = pynn_load_integer(inputs[START], 0);
    int64_t limit = pynn_load_integer(inputs[LIMIT], 0);
    int64_t delta = pynn_load_integer(inputs[DELTA], 0);
    if (delta == 0 || (delta > 0 ? start > limit : start < limit)) {
        return -1;
    }
    uint64_t distance = (uint64_t)pynn_max(start, limit) - (uint64_t)pynn_min(start, limit);
    uint64_t step = delta > 0 ? (uint64_t)delta : -(uint64_t)delta;
    uint64_t steps = distance / step + (distance % step != 0);
    return (double)steps;
}

static double float_steps(const pynn_tensor *const *inputs)
{
    double distance = pynn_load_real(inputs[LIMIT], 0) - pynn_load_real(inputs[START], 0);
    double delta = pynn_load_real(inputs[DELTA], 0);
    double steps =
        inputs[START]->dtype == PYNN_FLOAT64 ? distance / delta : (float)distance / (float)delta;
    return delta != 0 && steps >= 0 ? ceil(steps) : -1;
}

static pynn_status infer_range(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    outputs[0] = pynn_shape_of_rank(1);
    bool known = true;
    bool integers = true;
    for (int32_t i = 0; i < node->input_count; i++) {
        PYNN_TRY(pynn_expect_elements(node, i, 1, error));
        known = known && node->inputs[i]->data != NULL;
        integers = integers && pynn_dtype_in(node->inputs[i]->dtype, PYNN_INTEGERS);
    }
    if (!known) {
        return PYNN_OK;
    }
    double steps = integers ? integer_steps(node->inputs) : float_steps(node->inputs);
    const pynn_arange *d = node->descriptor;
    if (steps < 0 && d->allow_empty && pynn_load_real(node->inputs[DELTA], 0) != 0) {
        steps = 0;
    }
    if (steps < 0) {
        return pynn_node_invalid(node, error, "steps of %g do not lead from %g to %g",
                                 pynn_load_real(node->inputs[DELTA], 0),
                                 pynn_load_real(node->inputs[START], 0),
                                 pynn_load_real(node->inputs[LIMIT], 0));
    }
    return pynn_narrow_size(node, (int64_t)fmin(steps, 0x1p62), &outputs[0].dims[0], error);
}

static void infer_range_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    (void)rank;
    if (pynn_term_is(pynn_value_of(pynn_source(layer, START), 0), 0)) {
        sizes[0] = pynn_term_quotient(pynn_value_of(pynn_source(layer, LIMIT), 0),
                                      pynn_value_of(pynn_source(layer, DELTA), 0));
    }
}

static pynn_status check_range(const pynn_node *node, pynn_error *error)
{
    for (int32_t i = 0; i < node->input_count; i++) {
        PYNN_TRY(expect_value(node, i, error));
    }
    return PYNN_OK;
}

/* As in TFLite, each float is the one before it plus the step, so rounding errors add up. */
static pynn_status run_range(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    (void)error;
    const pynn_tensor *output = node->outputs[0];
    const pynn_tensor *delta = node->inputs[DELTA];
    int32_t count = pynn_elements(output);
    pynn_copy_run(node->inputs[START], 0, output, 0, 1);
    for (int32_t i = 1; i < count; i++) {
        if (!pynn_dtype_in(output->dtype, PYNN_INDICES)) {
            pynn_store_real(output, i, pynn_load_real(output, i - 1) + pynn_load_real(delta, 0));
        } else {
            pynn_store_integer(output, i,
                               pynn_load_integer(output, i - 1) + pynn_load_integer(delta, 0));
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_range = {
    .name = "Range",
    .dtypes = PYNN_INDICES | PYNN_DTYPE(PYNN_FLOAT32) | PYNN_DTYPE(PYNN_FLOAT64),
    .fields = range_fields,
    .descriptor_size = sizeof(pynn_arange),
    .inputs = range_inputs,
    .output_count = 1,
    .infer = infer_range,
    .infer_sizes = infer_range_sizes,
    .check = check_range,
    .run = run_range,
};

/* ---- OneHot ---- */

static const pynn_field one_hot_fields[] = {
    PYNN_FIELD(pynn_one_hot, depth, INT),
    PYNN_FIELD(pynn_one_hot, axis, INT),
    {0},
};

static const pynn_one_hot one_hot_defaults = {.axis = -1};

static const pynn_input one_hot_inputs[] = {
    {"indices"}, {"depth", PYNN_OPTIONAL}, {"on", PYNN_OPTIONAL}, {"off", PYNN_OPTIONAL}, {0}};

static pynn_status read_new_axis(const pynn_node *node, int32_t *axis, pynn_error *error)
{
    const pynn_one_hot *d = node->descriptor;
    return pynn_resolve_axis(node, d->axis, node->inputs[0]->shape.rank + 1, axis, error);
}

static pynn_status infer_one_hot(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_one_hot *d = node->descriptor;
    pynn_parameter depth;
    PYNN_TRY(pynn_read_list(node, PYNN_ONE_HOT_DEPTH, (pynn_ints){1, &d->depth}, 1, &depth, error));
    int32_t size = PYNN_UNKNOWN;
    if (depth.known) {
        PYNN_TRY(pynn_narrow_size(node, depth.values[0], &size, error));
    }
    int32_t axis;
    PYNN_TRY(read_new_axis(node, &axis, error));
    outputs[0] = node->inputs[PYNN_ONE_HOT_INDICES]->shape;
    return pynn_insert_axis(node, &outputs[0], axis, size, error);
}

static void infer_one_hot_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)output;
    const pynn_tensor *on = node->inputs[PYNN_ONE_HOT_ON];
    pynn_take_type(info, on != NULL ? on : node->inputs[PYNN_ONE_HOT_OFF], PYNN_FLOAT32);
}

static pynn_status check_one_hot(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype(node, PYNN_ONE_HOT_DEPTH, PYNN_INTEGERS, error));
    PYNN_TRY(expect_value(node, PYNN_ONE_HOT_ON, error));
    return expect_value(node, PYNN_ONE_HOT_OFF, error);
}

/* An index outside the depth turns nothing on. */
static pynn_status run_one_hot(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    const pynn_tensor *indices = node->inputs[PYNN_ONE_HOT_INDICES];
    const pynn_tensor *on = node->inputs[PYNN_ONE_HOT_ON];
    const pynn_tensor *output = node->outputs[0];
    int32_t axis;
    PYNN_TRY(read_new_axis(node, &axis, error));
    int32_t depth = output->shape.dims[axis];
    int32_t inner = pynn_shape_product(&indices->shape, axis, indices->shape.rank);
    int32_t count = pynn_elements(indices);
    pynn_element element;
    pynn_tensor one = pynn_scalar_like(output, &element);
    pynn_store_real(&one, 0, 1);
    pynn_copy_everywhere(node->inputs[PYNN_ONE_HOT_OFF], output);
    for (int32_t i = 0; i < count; i++) {
        int64_t index = pynn_load_integer(indices, i);
        if (index >= 0 && index < depth) {
            int64_t at = ((int64_t)(i / inner) * depth + index) * inner + i % inner;
            pynn_copy_run(on != NULL ? on : &one, 0, output, at, 1);
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_one_hot = {
    .name = "OneHot",
    .dtypes = PYNN_INTEGERS,
    .fields = one_hot_fields,
    .defaults = &one_hot_defaults,
    .descriptor_size = sizeof(pynn_one_hot),
    .inputs = one_hot_inputs,
    .output_count = 1,
    .infer = infer_one_hot,
    .infer_type = infer_one_hot_type,
    .check = check_one_hot,
    .run = run_one_hot,
};

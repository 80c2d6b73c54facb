#include "layers/reduction/arg_min_max.h"

#include "layers/common/expect.h"
#include "layers/common/lines.h"
#include "layers/common/parameter.h"
#include "layers/common/values.h"

static const char *const function_names[] = {"max", "min", NULL};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_arg_min_max, function, CHOICE, .choices = function_names),
    PYNN_FIELD(pynn_arg_min_max, axis, INT),
    PYNN_FIELD(pynn_arg_min_max, at_least_1d, BOOL),
    {0},
};

static const pynn_arg_min_max defaults = {.axis = -1};

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_arg_min_max *d = node->descriptor;
    const pynn_shape *input = &node->inputs[0]->shape;
    int32_t axis = 0;
    PYNN_TRY(pynn_read_axis(node, PYNN_PARAMETER_INPUT, d->axis, node->inputs[0]->shape.rank, &axis,
                            error));
    if (input->rank == 0) {
        return pynn_node_invalid(node, error, "the input is a scalar, expected at least one axis");
    }
    pynn_shape shape = pynn_shape_of_rank(input->rank - 1);
    for (int32_t i = 0; axis != PYNN_UNKNOWN && i < shape.rank; i++) {
        shape.dims[i] = input->dims[i < axis ? i : i + 1];
    }
    outputs[0] = shape.rank == 0 && d->at_least_1d ? (pynn_shape){1, {1}} : shape;
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype(node, PYNN_PARAMETER_INPUT, PYNN_INTEGERS, error));
    return pynn_expect_output_dtype(node, 0, PYNN_INDICES, error);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_arg_min_max *d = node->descriptor;
    const pynn_tensor *input = node->inputs[0];
    int32_t axis = 0;
    PYNN_TRY(pynn_read_axis(node, PYNN_PARAMETER_INPUT, d->axis, node->inputs[0]->shape.rank, &axis,
                            error));
    pynn_lines lines = pynn_lines_of(&input->shape, axis);
    if (lines.length == 0) {
        return pynn_node_bad_value(node, error, "axis %d is empty, so it has no %s", axis,
                                   function_names[d->function]);
    }
    for (int32_t line = 0; line < lines.count; line++) {
        PYNN_TRY(pynn_poll_at(context, line, error));
        int32_t first = pynn_line_at(&lines, line, 0);
        int32_t best = first;
        for (int32_t position = 1; position < lines.length; position++) {
            int32_t at = first + position * lines.stride;
            if (d->function == PYNN_ARG_MAX ? pynn_stored_above(input, at, best)
                                            : pynn_stored_above(input, best, at)) {
                best = at;
            }
        }
        pynn_store_integer(node->outputs[0], line, (best - first) / lines.stride);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_arg_min_max = {
    .name = "ArgMinMax",
    .dtypes = PYNN_NUMBERS | PYNN_BOOLS,
    .fields = fields,
    .defaults = &defaults,
    .descriptor_size = sizeof(pynn_arg_min_max),
    .inputs = pynn_line_inputs,
    .output_count = 1,
    .infer = infer,
    .infer_type = pynn_infer_int32,
    .check = check,
    .run = run,
    .traits = {.any_axis_order = true, .axis = PYNN_MEMBER(pynn_arg_min_max, axis)},
};

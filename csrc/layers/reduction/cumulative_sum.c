#include "layers/reduction/cumulative_sum.h"

#include "layers/common/expect.h"
#include "layers/common/lines.h"
#include "layers/common/parameter.h"
#include "layers/common/values.h"
#include "layers/elementwise/binary.h"

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_cumulative_sum, axis, INT),
    PYNN_FIELD(pynn_cumulative_sum, exclusive, BOOL),
    PYNN_FIELD(pynn_cumulative_sum, reverse, BOOL),
    {0},
};

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_cumulative_sum *d = node->descriptor;
    int32_t axis = 0;
    PYNN_TRY(pynn_expect_dtype(node, PYNN_PARAMETER_INPUT, PYNN_INTEGERS, error));
    PYNN_TRY(pynn_read_axis(node, PYNN_PARAMETER_INPUT, d->axis, node->inputs[0]->shape.rank, &axis,
                            error));
    return pynn_check_arithmetic(node, error);
}

static void run_line(const pynn_node *node, const pynn_lines *lines, int32_t line)
{
    const pynn_cumulative_sum *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    bool plain = pynn_is_plain(node);
    int64_t integer = 0;
    float real = 0;
    for (int32_t i = 0; i < lines->length; i++) {
        int32_t at = pynn_line_at(lines, line, d->reverse ? lines->length - 1 - i : i);
        if (plain) {
            int64_t before = integer;
            integer = pynn_binary_integer(PYNN_BINARY_ADD, before,
                                          pynn_load_integer(node->inputs[0], at));
            pynn_store_integer(output, at,
                               pynn_wrap(d->exclusive ? before : integer, output->dtype));
        } else {
            float before = real;
            real += (float)pynn_load_real(node->inputs[0], at);
            pynn_store_real(output, at, d->exclusive ? before : real);
        }
    }
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_cumulative_sum *d = node->descriptor;
    int32_t axis = 0;
    PYNN_TRY(pynn_read_axis(node, PYNN_PARAMETER_INPUT, d->axis, node->inputs[0]->shape.rank, &axis,
                            error));
    pynn_lines lines = pynn_lines_of(&node->inputs[0]->shape, axis);
    for (int32_t line = 0; line < lines.count; line++) {
        PYNN_TRY(pynn_poll_at(context, line, error));
        run_line(node, &lines, line);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_cumulative_sum = {
    .name = "CumulativeSum",
    .dtypes = PYNN_FLOATS | PYNN_INTEGERS,
    .fields = fields,
    .descriptor_size = sizeof(pynn_cumulative_sum),
    .inputs = pynn_line_inputs,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check,
    .run = run,
    .traits = {.any_axis_order = true, .axis = PYNN_MEMBER(pynn_cumulative_sum, axis)},
};

#include "layers/reduction/cumulative_sum.h"

#include "base/math.h"
#include "layers/common/expect.h"
#include "layers/common/lines.h"
#include "layers/common/parameter.h"
#include "layers/common/values.h"
#include "layers/elementwise/binary.h"

#include <math.h>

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

static double log_add_exp(double x, double y)
{
    if (x == y) {
        return x + M_LN2; /* infinities too */
    }
    return (x > y ? x : y) + pynn_log1p(pynn_exp(-fabs(x - y)));
}

static void run_line(const pynn_node *node, const pynn_lines *lines, int32_t line)
{
    const pynn_cumulative_sum *d = node->descriptor;
    const pynn_tensor *input = node->inputs[0];
    const pynn_tensor *output = node->outputs[0];
    bool plain = pynn_is_plain(node);
    bool logarithmic = node->type == &pynn_type_cumulative_log_sum_exp;
    pynn_binary_function step =
        node->type == &pynn_type_cumulative_product ? PYNN_BINARY_MUL : PYNN_BINARY_ADD;
    int64_t integer = step == PYNN_BINARY_MUL;
    double real = logarithmic ? -INFINITY : (double)integer;
    for (int32_t i = 0; i < lines->length; i++) {
        int32_t at = pynn_line_at(lines, line, d->reverse ? lines->length - 1 - i : i);
        if (plain) {
            int64_t before = integer;
            integer = pynn_binary_integer(step, before, pynn_load_integer(input, at));
            pynn_store_integer(output, at,
                               pynn_wrap(d->exclusive ? before : integer, output->dtype));
            continue;
        }
        double before = real;
        double x = pynn_load_real(input, at);
        if (logarithmic) {
            real = log_add_exp(real, x);
        } else if (input->dtype == PYNN_FLOAT64) {
            real = pynn_binary_real(step, real, x);
        } else {
            real = (float)pynn_binary_real(step, real, (float)x);
        }
        pynn_store_real(output, at, d->exclusive ? before : real);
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

#define CUMULATIVE_TYPE(type_name, types)                                                          \
    {                                                                                              \
        .name = (type_name), .dtypes = (types), .fields = fields,                                  \
        .descriptor_size = sizeof(pynn_cumulative_sum), .inputs = pynn_line_inputs,                \
        .output_count = 1, .infer = pynn_infer_same_shape, .check = check, .run = run,             \
        .traits = {.any_axis_order = true, .axis = PYNN_MEMBER(pynn_cumulative_sum, axis)}         \
    }

const pynn_layer_type pynn_type_cumulative_sum = CUMULATIVE_TYPE("CumulativeSum", PYNN_NUMBERS);
const pynn_layer_type pynn_type_cumulative_product =
    CUMULATIVE_TYPE("CumulativeProduct", PYNN_NUMBERS);
const pynn_layer_type pynn_type_cumulative_log_sum_exp =
    CUMULATIVE_TYPE("CumulativeLogSumExp", PYNN_ANY_FLOAT);

/* AddN sums any number of inputs of one shape, from the first to the last. */
#include "layers/common/expect.h"
#include "layers/common/values.h"
#include "layers/elementwise/binary.h"

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    for (int32_t i = 0; i < node->input_count; i++) {
        PYNN_TRY(pynn_expect_shape(node, i, outputs[0], error));
        pynn_shape_merge(&outputs[0], &node->inputs[i]->shape, &outputs[0]);
    }
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    for (int32_t i = 1; i < node->input_count; i++) {
        PYNN_TRY(pynn_expect_alike(node, i, 0, error));
    }
    return pynn_check_arithmetic(node, error);
}

static int64_t integer_sum(const pynn_node *node, int32_t index)
{
    int64_t sum = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        sum = pynn_binary_integer(PYNN_BINARY_ADD, sum, pynn_load_integer(node->inputs[i], index));
    }
    return pynn_wrap(sum, node->outputs[0]->dtype);
}

static float real_sum(const pynn_node *node, int32_t index)
{
    float sum = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        sum += (float)pynn_load_real(node->inputs[i], index);
    }
    return sum;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_tensor *output = node->outputs[0];
    bool plain = pynn_is_plain(node);
    int32_t count = pynn_elements(output);
    for (int32_t i = 0; i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        if (plain) {
            pynn_store_integer(output, i, integer_sum(node, i));
        } else {
            pynn_store_real(output, i, real_sum(node, i));
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_add_n = {
    .name = "AddN",
    .flags = PYNN_VARIADIC | PYNN_ANY_RANK,
    .dtypes = PYNN_FLOATS | PYNN_INTEGERS,
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = infer,
    .check = check,
    .run = run,
    .traits = {.elementwise = true},
};

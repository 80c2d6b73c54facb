#include "layers/control/loop.h"

#include "base/integers.h"
#include "layers/common/deliver.h"
#include "layers/common/rearrange.h"
#include "layers/control/calls.h"
#include "layers/control/control.h"
#include "tensor/elements.h"

#include <string.h>

enum { FIRST_RESULT = 1 }; /* of the body's outputs, after the condition */

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_loop_layer, body_subgraph, INT),
    PYNN_FIELD(pynn_loop_layer, carried, INT),
    PYNN_FIELD(pynn_loop_layer, collected, INT),
    {0},
};

static const pynn_loop_layer defaults = {.body_subgraph = 1, .carried = 1};

static const pynn_input inputs[] = {
    {"turns", PYNN_OPTIONAL}, {"condition", PYNN_OPTIONAL}, {"value", PYNN_OPTIONAL}, {0}};

static int32_t count_outputs(const void *descriptor)
{
    const pynn_loop_layer *d = descriptor;
    return d->carried < 0 || d->collected < 0
               ? -1
               : (int32_t)pynn_min((int64_t)d->carried + d->collected, INT32_MAX - FIRST_RESULT);
}

/* NULL if the body is missing or lacks it. */
static const pynn_tensor *result_of(const pynn_node *node, int32_t output)
{
    const pynn_loop_layer *d = node->descriptor;
    return pynn_subgraph_result(node, d->body_subgraph, output);
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_loop_layer *d = node->descriptor;
    for (int32_t i = 0; i < node->output_count; i++) {
        pynn_shape result = pynn_result_shape(node, d->body_subgraph, FIRST_RESULT + i);
        int32_t input = PYNN_LOOP_VALUES + i;
        if (i >= d->carried && result.rank != PYNN_UNKNOWN && result.rank < PYNN_MAX_RANK) {
            outputs[i] = result;
            PYNN_TRY(pynn_insert_axis(node, &outputs[i], 0, PYNN_UNKNOWN, error));
        } else if (i < d->carried && input < node->input_count && node->inputs[input] != NULL) {
            outputs[i] = pynn_shape_of_either(node->inputs[input]->shape, result);
        }
    }
    return PYNN_OK;
}

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    pynn_take_type(info, result_of(node, FIRST_RESULT + output), PYNN_DTYPE_UNKNOWN);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_loop_layer *d = node->descriptor;
    if (d->carried > node->input_count - PYNN_LOOP_VALUES) {
        return pynn_node_invalid(node, error, "it carries %d value(s), but has only %d", d->carried,
                                 node->input_count - PYNN_LOOP_VALUES);
    }
    PYNN_TRY(pynn_expect_dtype(node, PYNN_LOOP_TURNS, PYNN_INDICES, error));
    PYNN_TRY(pynn_expect_elements(node, PYNN_LOOP_TURNS, 1, error));
    PYNN_TRY(pynn_expect_condition(node, node->inputs[PYNN_LOOP_CONDITION], error));

    const pynn_network *body = pynn_callee(node, d->body_subgraph);
    if (body == NULL || body->inputs.count != node->input_count ||
        body->outputs.count != FIRST_RESULT + node->output_count ||
        body->inputs.layers[PYNN_LOOP_TURNS]->outputs->tensor.dtype != PYNN_INT64 ||
        body->inputs.layers[PYNN_LOOP_CONDITION]->outputs->tensor.dtype != PYNN_BOOL) {
        return pynn_node_invalid(node, error,
                                 "subgraph %d must take an int64, a bool and %d value(s), and give "
                                 "a bool and %d value(s)",
                                 d->body_subgraph, node->input_count - PYNN_LOOP_VALUES,
                                 node->output_count);
    }
    for (int32_t i = PYNN_LOOP_VALUES; i < node->input_count; i++) {
        if (node->inputs[i] == NULL) {
            return pynn_node_invalid(node, error, "input %d is not connected", i);
        }
        const pynn_tensor *parameter = body->inputs.layers[i]->node.outputs[0];
        PYNN_TRY(pynn_expect_dtype(node, i, pynn_allowed_dtypes(parameter), error));
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        pynn_dtypes allowed = pynn_allowed_dtypes(result_of(node, FIRST_RESULT + i));
        PYNN_TRY(pynn_expect_output_dtype(node, i, allowed, error));
        if (i < d->carried) {
            PYNN_TRY(pynn_expect_dtype(node, PYNN_LOOP_VALUES + i,
                                       PYNN_DTYPE(node->outputs[i]->dtype), error));
        }
    }
    return pynn_expect_condition(node, result_of(node, 0), error);
}

/* Stacks one more value. The memory doubles whenever the count reaches a power of two. */
static pynn_status collect(const pynn_node *node, const pynn_tensor *value, int64_t turn,
                           pynn_tensor *stack, pynn_context *context, pynn_error *error)
{
    pynn_tensor grown = *value;
    PYNN_TRY(pynn_insert_axis(node, &grown.shape, 0, (int32_t)turn, error));
    if (turn > 0 && !pynn_shape_equal(&grown.shape, &stack->shape)) {
        return pynn_node_bad_value(node, error, "a value of shape %s cannot be stacked on %s",
                                   pynn_shape_text(&value->shape).text,
                                   pynn_shape_text(&stack->shape).text);
    }
    PYNN_TRY(pynn_size_plus(node, &grown.shape.dims[0], 1, error));
    PYNN_TRY(pynn_shape_check(&grown.shape, error));
    size_t bytes = pynn_tensor_bytes(value);
    grown.data = stack->data;
    if ((turn & (turn - 1)) == 0) {
        grown.data = pynn_region_reserve(context->scratch, pynn_max(2 * turn, 1), bytes, error);
        PYNN_TRY_POINTER(grown.data, error);
        if (turn > 0) {
            memcpy(grown.data, stack->data, turn * bytes);
        }
    }
    memcpy((char *)grown.data + turn * bytes, value->data, bytes);
    *stack = grown;
    return PYNN_OK;
}

/* What is collected without a turn. Sizes that only a turn would tell are 0. */
static pynn_tensor empty_stack(const pynn_node *node, int32_t output)
{
    const pynn_shape *value = &result_of(node, FIRST_RESULT + output)->shape;
    pynn_tensor stack = {node->outputs[output]->dtype, {.rank = 1}};
    for (int32_t axis = 0; axis < pynn_min(value->rank, PYNN_MAX_RANK - 1); axis++) {
        stack.shape.dims[stack.shape.rank++] = (int32_t)pynn_max(value->dims[axis], 0);
    }
    return stack;
}

static pynn_status iterate(const pynn_node *node, pynn_context *context, pynn_region regions[2],
                           pynn_error *error)
{
    const pynn_loop_layer *d = node->descriptor;
    const pynn_tensor *limit = node->inputs[PYNN_LOOP_TURNS];
    const pynn_tensor *condition = node->inputs[PYNN_LOOP_CONDITION];
    int64_t turns = limit != NULL ? pynn_load_integer(limit, 0) : INT64_MAX;
    uint8_t holds = condition == NULL || pynn_load_integer(condition, 0) != 0;
    int64_t turn = 0;

    size_t count = (size_t)node->input_count + FIRST_RESULT + 2 * (size_t)node->output_count;
    pynn_tensor *arguments = pynn_scratch(context, count, sizeof *arguments, error);
    PYNN_TRY_POINTER(arguments, error);
    pynn_tensor *results = arguments + node->input_count;
    pynn_tensor *outputs = results + FIRST_RESULT + node->output_count;
    arguments[PYNN_LOOP_TURNS] = (pynn_tensor){PYNN_INT64, .data = &turn};
    arguments[PYNN_LOOP_CONDITION] = (pynn_tensor){PYNN_BOOL, .data = &holds};
    for (int32_t i = PYNN_LOOP_VALUES; i < node->input_count; i++) {
        arguments[i] = *node->inputs[i];
    }
    for (int32_t i = d->carried; i < node->output_count; i++) {
        outputs[i] = empty_stack(node, i);
    }
    for (; turn < turns && (holds || condition == NULL); turn++) {
        PYNN_TRY(pynn_poll(context, error));
        pynn_region *spare = &regions[turn % 2];
        pynn_region_rewind(spare);
        PYNN_TRY(
            context->services->invoke(context, d->body_subgraph, arguments, results, spare, error));
        PYNN_TRY(pynn_expect_condition(node, results, error));
        holds = pynn_load_integer(results, 0) != 0;
        memcpy(arguments + PYNN_LOOP_VALUES, results + FIRST_RESULT, d->carried * sizeof *results);
        for (int32_t i = d->carried; i < node->output_count; i++) {
            PYNN_TRY(collect(node, &results[FIRST_RESULT + i], turn, &outputs[i], context, error));
        }
    }
    memcpy(outputs, arguments + PYNN_LOOP_VALUES, d->carried * sizeof *outputs);
    return pynn_deliver(node, context, outputs, error);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    return pynn_iterate(node, context, iterate, error);
}

const pynn_layer_type pynn_type_loop = {
    .name = "Loop",
    .flags = PYNN_SIDE_EFFECTS | PYNN_VARIADIC | PYNN_ANY_RANK,
    .dtypes = PYNN_INDICES,
    .fields = fields,
    .defaults = &defaults,
    .descriptor_size = sizeof(pynn_loop_layer),
    .inputs = inputs,
    .count_outputs = count_outputs,
    .infer = infer,
    .infer_type = infer_type,
    .check = check,
    .run = run,
    .traits = {.subgraphs = {PYNN_MEMBER(pynn_loop_layer, body_subgraph)}},
};

/* The layers that run subgraphs: Call always, CallOnce on a stream's first run, If one of two, and
 * While a body for as long as a condition holds. A subgraph is planned for the shapes that it is
 * given, whatever it declares. So shapes flow only out of one that the compiler has specialized. */
#include "layers/control/control.h"

#include "graph/network.h"
#include "layers/common/deliver.h"
#include "layers/common/expect.h"
#include "layers/control/calls.h"
#include "tensor/elements.h"

enum { FLAGS = PYNN_SIDE_EFFECTS | PYNN_PER_AXIS | PYNN_ANY_RANK };

/* ---- Checking ---- */

/* The subgraph exists, takes the node's inputs from `first` on, and has this many outputs. */
static pynn_status expect_callable(const pynn_node *node, int32_t number, int32_t first,
                                   int32_t outputs, pynn_error *error)
{
    const pynn_network *subgraph = pynn_callee(node, number);
    if (subgraph == NULL) {
        return pynn_node_invalid(node, error, "the network has no subgraph %d to call", number);
    }
    int32_t inputs = node->input_count - first;
    if (subgraph->inputs.count != inputs || subgraph->outputs.count != outputs) {
        return pynn_node_invalid(
            node, error, "subgraph %d has %d input(s) and %d output(s), expected %d and %d", number,
            subgraph->inputs.count, subgraph->outputs.count, inputs, outputs);
    }
    for (int32_t i = 0; i < inputs; i++) {
        if (node->inputs[first + i] == NULL) {
            return pynn_node_invalid(node, error, "input %d is not connected", first + i);
        }
        const pynn_tensor *parameter = subgraph->inputs.layers[i]->node.outputs[0];
        PYNN_TRY(pynn_expect_dtype(node, first + i, pynn_allowed_dtypes(parameter), error));
    }
    return PYNN_OK;
}

/* The same for a subgraph whose outputs become the node's. */
static pynn_status expect_body(const pynn_node *node, int32_t number, int32_t first,
                               pynn_error *error)
{
    PYNN_TRY(expect_callable(node, number, first, node->output_count, error));
    for (int32_t i = 0; i < node->output_count; i++) {
        PYNN_TRY(pynn_expect_output_dtype(
            node, i, pynn_allowed_dtypes(pynn_subgraph_result(node, number, i)), error));
    }
    return PYNN_OK;
}

/* ---- Running ---- */

/* The node's inputs from `first` on, followed by room for as many tensors as it has outputs. */
static pynn_tensor *list_arguments(const pynn_node *node, int32_t first, pynn_context *context,
                                   pynn_error *error)
{
    size_t count = (size_t)(node->input_count - first);
    pynn_tensor *tensors =
        pynn_scratch(context, count + node->output_count, sizeof *tensors, error);
    for (size_t i = 0; tensors != NULL && i < count; i++) {
        tensors[i] = *node->inputs[first + i];
    }
    return tensors;
}

static pynn_status call(const pynn_node *node, int32_t subgraph, int32_t first,
                        pynn_context *context, pynn_error *error)
{
    pynn_tensor *arguments = list_arguments(node, first, context, error);
    PYNN_TRY_POINTER(arguments, error);
    pynn_tensor *results = arguments + (node->input_count - first);
    PYNN_TRY(
        context->services->invoke(context, subgraph, arguments, results, context->scratch, error));
    return pynn_deliver(node, context, results, error);
}

/* ---- Call ---- */

static const pynn_field call_fields[] = {
    PYNN_FIELD(pynn_call, subgraph, INT),
    PYNN_FIELD(pynn_call, outputs, INT),
    {0},
};

static const pynn_call call_defaults = {.subgraph = 1, .outputs = 1};

static int32_t count_call_outputs(const void *descriptor)
{
    return ((const pynn_call *)descriptor)->outputs;
}

static void infer_call_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    const pynn_call *d = node->descriptor;
    pynn_take_type(info, pynn_subgraph_result(node, d->subgraph, output), PYNN_DTYPE_UNKNOWN);
}

static pynn_status check_call(const pynn_node *node, pynn_error *error)
{
    const pynn_call *d = node->descriptor;
    return expect_body(node, d->subgraph, 0, error);
}

static pynn_status run_call(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_call *d = node->descriptor;
    return call(node, d->subgraph, 0, context, error);
}

const pynn_layer_type pynn_type_call = {
    .name = "Call",
    .flags = FLAGS | PYNN_VARIADIC,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = call_fields,
    .defaults = &call_defaults,
    .descriptor_size = sizeof(pynn_call),
    .inputs = pynn_any_inputs,
    .count_outputs = count_call_outputs,
    .infer_type = infer_call_type,
    .check = check_call,
    .run = run_call,
    .traits = {.subgraphs = {PYNN_MEMBER(pynn_call, subgraph)}},
};

/* ---- CallOnce ---- */

static const pynn_field once_fields[] = {
    PYNN_FIELD(pynn_call_once, subgraph, INT),
    PYNN_FIELD(pynn_call_once, variable, INT),
    {0},
};

static const pynn_call_once once_defaults = {.subgraph = 1};

static pynn_status check_once(const pynn_node *node, pynn_error *error)
{
    const pynn_call_once *d = node->descriptor;
    const pynn_variable *flag;
    PYNN_TRY(pynn_find_variable(node, d->variable, &flag, error));
    if (flag->initial.dtype != PYNN_BOOL || pynn_elements(&flag->initial) != 1) {
        return pynn_node_invalid(node, error, "variable %d is %s of shape %s, expected one bool",
                                 d->variable, pynn_dtype_name(flag->initial.dtype),
                                 pynn_shape_text(&flag->initial.shape).text);
    }
    return expect_body(node, d->subgraph, 0, error);
}

static pynn_status run_once(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_call_once *d = node->descriptor;
    pynn_tensor flag = *context->services->read(context, d->variable);
    if (pynn_load_integer(&flag, 0) != 0) {
        return PYNN_OK;
    }
    PYNN_TRY(call(node, d->subgraph, 0, context, error));
    uint8_t done = 1;
    flag.data = &done;
    return context->services->assign(context, d->variable, &flag, error);
}

const pynn_layer_type pynn_type_call_once = {
    .name = "CallOnce",
    .flags = FLAGS,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = once_fields,
    .defaults = &once_defaults,
    .descriptor_size = sizeof(pynn_call_once),
    .check = check_once,
    .run = run_once,
    .traits = {.subgraphs = {PYNN_MEMBER(pynn_call_once, subgraph)}},
};

/* ---- If ---- */

static const pynn_field if_fields[] = {
    PYNN_FIELD(pynn_if, then_subgraph, INT),
    PYNN_FIELD(pynn_if, else_subgraph, INT),
    PYNN_FIELD(pynn_if, outputs, INT),
    {0},
};

static const pynn_if if_defaults = {.then_subgraph = 1, .else_subgraph = 2, .outputs = 1};
static const pynn_input if_inputs[] = {{"condition"}, {"input", PYNN_OPTIONAL}, {0}};

static int32_t count_if_outputs(const void *descriptor)
{
    return ((const pynn_if *)descriptor)->outputs;
}

static pynn_status infer_if(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    (void)error;
    const pynn_if *d = node->descriptor;
    for (int32_t i = 0; i < node->output_count; i++) {
        outputs[i] = pynn_shape_of_either(pynn_result_shape(node, d->then_subgraph, i),
                                          pynn_result_shape(node, d->else_subgraph, i));
    }
    return PYNN_OK;
}

static void infer_if_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    const pynn_if *d = node->descriptor;
    pynn_take_type(info, pynn_subgraph_result(node, d->then_subgraph, output), PYNN_DTYPE_UNKNOWN);
}

static pynn_status check_if(const pynn_node *node, pynn_error *error)
{
    const pynn_if *d = node->descriptor;
    PYNN_TRY(pynn_expect_condition(node, node->inputs[0], error));
    PYNN_TRY(expect_body(node, d->then_subgraph, 1, error));
    return expect_body(node, d->else_subgraph, 1, error);
}

static pynn_status run_if(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_if *d = node->descriptor;
    bool holds = pynn_load_integer(node->inputs[0], 0) != 0;
    return call(node, holds ? d->then_subgraph : d->else_subgraph, 1, context, error);
}

const pynn_layer_type pynn_type_if = {
    .name = "If",
    .flags = FLAGS | PYNN_VARIADIC,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = if_fields,
    .defaults = &if_defaults,
    .descriptor_size = sizeof(pynn_if),
    .inputs = if_inputs,
    .count_outputs = count_if_outputs,
    .infer = infer_if,
    .infer_type = infer_if_type,
    .check = check_if,
    .run = run_if,
    .traits = {.subgraphs = {PYNN_MEMBER(pynn_if, then_subgraph),
                             PYNN_MEMBER(pynn_if, else_subgraph)}},
};

/* ---- While ---- */

static const pynn_field while_fields[] = {
    PYNN_FIELD(pynn_while, condition_subgraph, INT),
    PYNN_FIELD(pynn_while, body_subgraph, INT),
    PYNN_FIELD(pynn_while, outputs, INT),
    {0},
};

static const pynn_while while_defaults = {
    .condition_subgraph = 1, .body_subgraph = 2, .outputs = 1};

static int32_t count_while_outputs(const void *descriptor)
{
    return ((const pynn_while *)descriptor)->outputs;
}

static pynn_status infer_while(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    (void)error;
    const pynn_while *d = node->descriptor;
    for (int32_t i = 0; i < node->output_count && i < node->input_count; i++) {
        if (node->inputs[i] != NULL) {
            outputs[i] = pynn_shape_of_either(node->inputs[i]->shape,
                                              pynn_result_shape(node, d->body_subgraph, i));
        }
    }
    return PYNN_OK;
}

static void infer_while_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    const pynn_tensor *input = output < node->input_count ? node->inputs[output] : NULL;
    pynn_take_type(info, input, PYNN_DTYPE_UNKNOWN);
}

static pynn_status check_while(const pynn_node *node, pynn_error *error)
{
    const pynn_while *d = node->descriptor;
    if (node->input_count != node->output_count) {
        return pynn_node_invalid(node, error, "there are %d input(s) for %d output(s)",
                                 node->input_count, node->output_count);
    }
    PYNN_TRY(expect_callable(node, d->condition_subgraph, 0, 1, error));
    PYNN_TRY(
        pynn_expect_condition(node, pynn_subgraph_result(node, d->condition_subgraph, 0), error));
    PYNN_TRY(expect_body(node, d->body_subgraph, 0, error));
    for (int32_t i = 0; i < node->output_count; i++) {
        PYNN_TRY(pynn_expect_output_dtype(node, i, PYNN_DTYPE(node->inputs[i]->dtype), error));
    }
    return PYNN_OK;
}

/* Each turn reads the values in one region and writes the other, so only two turns' are alive. */
static pynn_status iterate(const pynn_node *node, pynn_context *context, pynn_region regions[2],
                           pynn_error *error)
{
    const pynn_while *d = node->descriptor;
    const pynn_services *services = context->services;
    pynn_tensor *values = list_arguments(node, 0, context, error);
    PYNN_TRY_POINTER(values, error);
    pynn_tensor *next = values + node->input_count;
    for (size_t turn = 0;; turn ^= 1) {
        PYNN_TRY(pynn_poll(context, error));
        pynn_region *spare = &regions[turn];
        pynn_region_rewind(spare);
        pynn_tensor holds = {0};
        PYNN_TRY(services->invoke(context, d->condition_subgraph, values, &holds, spare, error));
        PYNN_TRY(pynn_expect_condition(node, &holds, error));
        if (pynn_load_integer(&holds, 0) == 0) {
            return pynn_deliver(node, context, values, error);
        }
        PYNN_TRY(services->invoke(context, d->body_subgraph, values, next, spare, error));
        pynn_tensor *previous = values;
        values = next;
        next = previous;
    }
}

static pynn_status run_while(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    pynn_region regions[2] = {{context->scratch->budget}, {context->scratch->budget}};
    pynn_status status = iterate(node, context, regions, error);
    pynn_region_release(&regions[0]);
    pynn_region_release(&regions[1]);
    return status;
}

const pynn_layer_type pynn_type_while = {
    .name = "While",
    .flags = FLAGS | PYNN_VARIADIC,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = while_fields,
    .defaults = &while_defaults,
    .descriptor_size = sizeof(pynn_while),
    .inputs = pynn_any_inputs,
    .count_outputs = count_while_outputs,
    .infer = infer_while,
    .infer_type = infer_while_type,
    .check = check_while,
    .run = run_while,
    .traits = {.subgraphs = {PYNN_MEMBER(pynn_while, condition_subgraph),
                             PYNN_MEMBER(pynn_while, body_subgraph)}},
};

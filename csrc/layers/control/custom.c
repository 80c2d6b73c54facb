/* Custom runs an operator that the caller supplies when compiling. Merge, Switch and StandIn can be
 * built, inferred and saved, but as in Arm NN they do not run. */
#include "layers/control/custom.h"

#include "graph/network.h"
#include "layers/common/expect.h"

#include <string.h>

/* ---- Custom ---- */

static const pynn_field custom_fields[] = {
    PYNN_FIELD(pynn_custom, name, TEXT),      PYNN_FIELD(pynn_custom, options, BYTES),
    PYNN_FIELD(pynn_custom, outputs, INT),    PYNN_FIELD(pynn_custom, cause, TEXT),
    PYNN_FIELD(pynn_custom, from_onnx, BOOL), {0},
};

static const pynn_custom custom_defaults = {.name = "", .outputs = 1, .cause = ""};

static int32_t count_custom_outputs(const void *descriptor)
{
    return ((const pynn_custom *)descriptor)->outputs;
}

static const pynn_custom_op *find_operator(const pynn_node *node)
{
    const pynn_custom *d = node->descriptor;
    for (size_t i = 0; i < node->network->custom_op_count; i++) {
        if (strcmp(node->network->custom_ops[i].name, d->name) == 0) {
            return &node->network->custom_ops[i];
        }
    }
    return NULL;
}

static pynn_custom_call call_of(const pynn_node *node)
{
    const pynn_custom *d = node->descriptor;
    return (pynn_custom_call){d->options.data,    d->options.size, node->input_count,
                              node->output_count, node->inputs,    node->outputs};
}

static pynn_status infer_custom(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_custom_op *op = find_operator(node);
    pynn_custom_call call = call_of(node);
    if (op != NULL && pynn_node_inputs_known(node) &&
        op->infer(op->user, &call, outputs, error) != PYNN_OK) {
        return pynn_node_blame(node, error);
    }
    return PYNN_OK;
}

static pynn_status check_custom(const pynn_node *node, pynn_error *error)
{
    const pynn_custom *d = node->descriptor;
    if (find_operator(node) != NULL) {
        return PYNN_OK;
    }
    pynn_fail(error, PYNN_ERROR_UNSUPPORTED, "the operator %.200s is not supported: %s", d->name,
              d->cause[0] != '\0' ? d->cause : "supply an implementation with custom_ops");
    pynn_error_add_operator(error, d->name);
    return pynn_node_blame(node, error);
}

static pynn_status run_custom(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    for (int32_t i = 0; i < node->output_count; i++) {
        if (!pynn_shape_is_known(&node->outputs[i]->shape)) {
            return pynn_node_invalid(node, error, "the shape rule left output %d unknown", i);
        }
    }
    const pynn_custom_op *op = find_operator(node);
    pynn_custom_call call = call_of(node);
    return op->run(op->user, &call, error) == PYNN_OK ? PYNN_OK : pynn_node_blame(node, error);
}

const pynn_layer_type pynn_type_custom = {
    .name = "Custom",
    .flags = PYNN_VARIADIC | PYNN_PER_AXIS | PYNN_CALLS_BACK,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = custom_fields,
    .defaults = &custom_defaults,
    .descriptor_size = sizeof(pynn_custom),
    .inputs = pynn_any_inputs,
    .count_outputs = count_custom_outputs,
    .infer = infer_custom,
    .check = check_custom,
    .run = run_custom,
};

/* ---- Merge and Switch ---- */

static const pynn_input merge_inputs[] = {{"first"}, {"second"}, {0}};
static const pynn_input switch_inputs[] = {{"input"}, {"condition"}, {0}};

static pynn_status infer_merge(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    pynn_shape_merge(&node->inputs[0]->shape, &node->inputs[1]->shape, &outputs[0]);
    return pynn_expect_shape(node, 1, node->inputs[0]->shape, error);
}

/* As in Arm NN, each output has the shape of the input with its number. */
static pynn_status infer_switch(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    (void)error;
    outputs[0] = node->inputs[0]->shape;
    outputs[1] = node->inputs[1]->shape;
    return PYNN_OK;
}

const pynn_layer_type pynn_type_merge = {
    .name = "Merge",
    .flags = PYNN_ANY_RANK,
    .dtypes = PYNN_ANY_DTYPE,
    .inputs = merge_inputs,
    .output_count = 1,
    .infer = infer_merge,
};

const pynn_layer_type pynn_type_switch = {
    .name = "Switch",
    .flags = PYNN_ANY_RANK,
    .dtypes = PYNN_ANY_DTYPE,
    .inputs = switch_inputs,
    .output_count = 2,
    .infer = infer_switch,
};

/* ---- StandIn ---- */

static const pynn_field stand_in_fields[] = {PYNN_FIELD(pynn_stand_in, outputs, INT), {0}};
static const pynn_stand_in stand_in_defaults = {.outputs = 1};

static int32_t count_stand_in_outputs(const void *descriptor)
{
    return ((const pynn_stand_in *)descriptor)->outputs;
}

const pynn_layer_type pynn_type_stand_in = {
    .name = "StandIn",
    .flags = PYNN_VARIADIC | PYNN_PER_AXIS,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = stand_in_fields,
    .defaults = &stand_in_defaults,
    .descriptor_size = sizeof(pynn_stand_in),
    .inputs = pynn_any_inputs,
    .count_outputs = count_stand_in_outputs,
};

/* ReadVariable gives the present value of a variable, and AssignVariable replaces it. */
#include "layers/common/deliver.h"
#include "layers/common/expect.h"
#include "layers/control/control.h"

static const pynn_field fields[] = {PYNN_FIELD(pynn_variable_access, variable, INT), {0}};

pynn_status pynn_find_variable(const pynn_node *node, int32_t number,
                               const pynn_variable **variable, pynn_error *error)
{
    *variable = number >= 0 ? pynn_network_variable(node->network, number) : NULL;
    if (*variable == NULL) {
        pynn_node_invalid(node, error, "the network has no variable %d", number);
        return PYNN_ERROR_VALIDATION;
    }
    return PYNN_OK;
}

static pynn_status find(const pynn_node *node, const pynn_variable **variable, pynn_error *error)
{
    const pynn_variable_access *d = node->descriptor;
    return pynn_find_variable(node, d->variable, variable, error);
}

/* ---- ReadVariable ---- */

static pynn_status infer_read(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_variable *variable;
    PYNN_TRY(find(node, &variable, error));
    outputs[0] = variable->initial.shape;
    return PYNN_OK;
}

static void infer_read_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)output;
    const pynn_variable *variable;
    pynn_error ignored;
    if (find(node, &variable, &ignored) == PYNN_OK) {
        pynn_take_type(info, &variable->initial, PYNN_DTYPE_UNKNOWN);
    }
}

static pynn_status check_read(const pynn_node *node, pynn_error *error)
{
    const pynn_variable *variable;
    PYNN_TRY(find(node, &variable, error));
    return pynn_expect_output_dtype(node, 0, pynn_allowed_dtypes(&variable->initial), error);
}

static pynn_status run_read(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_variable_access *d = node->descriptor;
    const pynn_tensor *value = context->services->read(context, d->variable);
    if (value->data == NULL) {
        return pynn_node_bad_value(node, error, "variable %d is read before it is assigned",
                                   d->variable);
    }
    return pynn_deliver(node, context, value, error);
}

const pynn_layer_type pynn_type_read_variable = {
    .name = "ReadVariable",
    .flags = PYNN_SIDE_EFFECTS | PYNN_PER_AXIS,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = fields,
    .descriptor_size = sizeof(pynn_variable_access),
    .output_count = 1,
    .infer = infer_read,
    .infer_type = infer_read_type,
    .check = check_read,
    .run = run_read,
};

/* ---- AssignVariable ---- */

static pynn_status check_assign(const pynn_node *node, pynn_error *error)
{
    const pynn_variable *variable;
    PYNN_TRY(find(node, &variable, error));
    PYNN_TRY(pynn_expect_dtype(node, 0, pynn_allowed_dtypes(&variable->initial), error));
    return pynn_expect_shape(node, 0, variable->initial.shape, error);
}

static pynn_status run_assign(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_variable_access *d = node->descriptor;
    return context->services->assign(context, d->variable, node->inputs[0], error);
}

const pynn_layer_type pynn_type_assign_variable = {
    .name = "AssignVariable",
    .flags = PYNN_SIDE_EFFECTS | PYNN_PER_AXIS,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = fields,
    .descriptor_size = sizeof(pynn_variable_access),
    .inputs = pynn_one_input,
    .check = check_assign,
    .run = run_assign,
};

/* What is the same for every layer type: naming it in errors, and driving its rule and check. */
#include "graph/layer_type.h"
#include "graph/side_effects.h"
#include "tensor/blocks.h"

const char *pynn_layer_type_name(const pynn_layer_type *type)
{
    return type->name;
}

const char *pynn_layer_type_input(const pynn_layer_type *type, size_t index)
{
    const pynn_input *input = type->inputs;
    for (; input != NULL && input->name != NULL && index > 0; index--) {
        input++;
    }
    return input != NULL ? input->name : NULL;
}

const pynn_input *pynn_node_input(const pynn_node *node, int32_t input)
{
    const pynn_input *row = node->type->inputs;
    for (; input > 0 && row[1].name != NULL; input--) {
        row++;
    }
    return row;
}

const pynn_field *pynn_node_input_field(const pynn_node *node, int32_t input)
{
    const pynn_input *row = pynn_node_input(node, input);
    return row->need == PYNN_OPTIONAL ? pynn_find_field(node->type, row->name) : NULL;
}

pynn_status pynn_node_blame(const pynn_node *node, pynn_error *error)
{
    return pynn_error_prefix(error, "%s layer '%.200s': ", node->type->name, node->name);
}

#define DEFINE_FAILURE(function, status)                                                           \
    pynn_status function(const pynn_node *node, pynn_error *error, const char *format, ...)        \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        pynn_vfail(error, status, format, arguments);                                              \
        va_end(arguments);                                                                         \
        if ((status) == PYNN_ERROR_UNSUPPORTED) {                                                  \
            pynn_error_add_operator(error, node->type->name);                                      \
        }                                                                                          \
        return pynn_node_blame(node, error);                                                       \
    }

DEFINE_FAILURE(pynn_node_invalid, PYNN_ERROR_VALIDATION)
DEFINE_FAILURE(pynn_node_unsupported, PYNN_ERROR_UNSUPPORTED)
DEFINE_FAILURE(pynn_node_bad_value, PYNN_ERROR_INPUT)

/* Refuses an unconnected input whose need is `weakest` or stronger. */
static pynn_status check_connected(const pynn_node *node, pynn_need weakest, pynn_error *error)
{
    for (int32_t i = 0; i < node->input_count; i++) {
        const pynn_input *row = pynn_node_input(node, i);
        if (node->inputs[i] == NULL && row->need <= weakest) {
            return pynn_node_invalid(node, error, "input %d (%s) is not connected", i, row->name);
        }
    }
    return PYNN_OK;
}

bool pynn_node_ranks_known(const pynn_node *node)
{
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] != NULL && node->inputs[i]->shape.rank == PYNN_UNKNOWN) {
            return false;
        }
    }
    return true;
}

bool pynn_node_inputs_known(const pynn_node *node)
{
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] != NULL && !pynn_shape_is_known(&node->inputs[i]->shape)) {
            return false;
        }
    }
    return true;
}

bool pynn_node_outputs_known(const pynn_node *node)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        if (!pynn_shape_is_known(&node->outputs[i]->shape)) {
            return false;
        }
    }
    return true;
}

bool pynn_can_fold(const pynn_node *node, bool shapes_are_final)
{
    if (node->type->run == NULL ||
        (node->type->flags & (PYNN_SIDE_EFFECTS | PYNN_CALLS_BACK)) != 0 ||
        !pynn_node_outputs_known(node)) {
        return false;
    }
    if (shapes_are_final && (node->type->flags & PYNN_READS_ONLY_SHAPES) != 0) {
        return pynn_node_inputs_known(node);
    }
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] != NULL && node->inputs[i]->data == NULL) {
            return false;
        }
    }
    return true;
}

pynn_status pynn_node_infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        outputs[i] = PYNN_UNKNOWN_SHAPE;
    }
    PYNN_TRY(check_connected(node, PYNN_REQUIRED, error));
    if (node->type->infer == NULL ||
        !((node->type->flags & PYNN_ANY_RANK) != 0 || pynn_node_ranks_known(node))) {
        return PYNN_OK;
    }
    PYNN_TRY(node->type->infer(node, outputs, error));
    for (int32_t i = 0; i < node->output_count; i++) {
        if (pynn_shape_check(&outputs[i], error) != PYNN_OK) {
            return pynn_node_blame(node, error);
        }
    }
    return PYNN_OK;
}

pynn_status pynn_infer_same_shape(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    (void)error;
    for (int32_t i = 0; i < node->output_count; i++) {
        outputs[i] = node->inputs[0]->shape;
    }
    return PYNN_OK;
}

void pynn_node_infer_types(const pynn_node *node)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        pynn_tensor *info = node->outputs[i];
        if (info->dtype != PYNN_DTYPE_UNKNOWN) {
            continue;
        }
        if (node->input_count > 0 && node->inputs[0] != NULL) {
            info->dtype = node->inputs[0]->dtype;
            info->quantization = node->inputs[0]->quantization;
        }
        if (node->type->infer_type != NULL) {
            node->type->infer_type(node, i, info);
        }
        if (pynn_tensor_blocks(info) != NULL) {
            info->quantization = (pynn_quantization){0}; /* they belong to their constant */
        }
    }
}

static pynn_status check_tensor(const pynn_node *node, const pynn_tensor *tensor, const char *side,
                                int32_t index, pynn_error *error)
{
    if (tensor->dtype == PYNN_DTYPE_UNKNOWN) {
        return pynn_node_invalid(node, error, "%s %d has no data type", side, index);
    }
    if (pynn_is_compact(tensor) && (node->type->flags & PYNN_COMPACT_WEIGHTS) == 0) {
        return pynn_node_unsupported(
            node, error,
            "%s %d is %s, which suits only a constant that a FullyConnected, "
            "BatchMatMul, Gather or Dequantize reads",
            side, index, pynn_tensor_blocks(tensor) != NULL ? "quantized in blocks" : "4-bit");
    }
    if (tensor->quantization.count <= 1) {
        return PYNN_OK;
    }
    if ((node->type->flags & PYNN_PER_AXIS) == 0) {
        return pynn_node_unsupported(node, error, "%s %d is quantized per axis", side, index);
    }
    return pynn_tensor_check(tensor, error) == PYNN_OK ? PYNN_OK : pynn_node_blame(node, error);
}

pynn_status pynn_node_check(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(check_connected(node, PYNN_REQUIRED_TO_RUN, error));
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] != NULL) {
            PYNN_TRY(check_tensor(node, node->inputs[i], "input", i, error));
        }
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        PYNN_TRY(check_tensor(node, node->outputs[i], "output", i, error));
    }
    if (node->input_count > 0 && node->inputs[0] != NULL &&
        !pynn_dtype_in(node->inputs[0]->dtype, node->type->dtypes)) {
        pynn_node_unsupported(node, error, "the input is %s; it may be ",
                              pynn_dtype_name(node->inputs[0]->dtype));
        return pynn_error_append_dtypes(error, node->type->dtypes, ", ");
    }
    if (node->type->check == NULL || !pynn_node_ranks_known(node)) {
        return PYNN_OK;
    }
    return node->type->check(node, error);
}

pynn_status pynn_node_run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    bool needed = pynn_has_side_effects(node);
    for (int32_t i = 0; !needed && i < node->output_count; i++) {
        needed = pynn_elements(node->outputs[i]) != 0;
    }
    pynn_status status = needed ? node->type->run(node, context, error) : PYNN_OK;
    pynn_region_rewind(context->scratch);
    return status;
}

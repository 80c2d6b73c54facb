#include "layers/elementwise/select.h"

#include "graph/symbolic.h"
#include "layers/common/broadcast.h"
#include "layers/common/copy.h"
#include "layers/common/expect.h"
#include "layers/common/values.h"

static const pynn_field fields[] = {PYNN_FIELD(pynn_select, by_row, BOOL), {0}};

static const pynn_input inputs[] = {{"condition"}, {"if_true"}, {"if_false"}, {0}};

/* The shape in which the condition broadcasts. */
static pynn_shape condition_shape(const pynn_node *node)
{
    const pynn_select *d = node->descriptor;
    pynn_shape shape = node->inputs[PYNN_SELECT_CONDITION]->shape;
    if (d->by_row && shape.rank == 1) {
        while (shape.rank < node->inputs[PYNN_SELECT_IF_TRUE]->shape.rank) {
            shape.dims[shape.rank++] = 1;
        }
    }
    return shape;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    outputs[0] = condition_shape(node);
    PYNN_TRY(pynn_broadcast_with(node, &node->inputs[PYNN_SELECT_IF_TRUE]->shape, outputs, error));
    return pynn_broadcast_with(node, &node->inputs[PYNN_SELECT_IF_FALSE]->shape, outputs, error);
}

static pynn_term infer_value(const pynn_layer *layer, int32_t index)
{
    pynn_term condition = pynn_operand_value(layer, PYNN_SELECT_CONDITION, index);
    int32_t chosen = condition.factor != 0 ? PYNN_SELECT_IF_TRUE : PYNN_SELECT_IF_FALSE;
    return pynn_is_number(condition) ? pynn_operand_value(layer, chosen, index) : (pynn_term){0};
}

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)output;
    pynn_take_type(info, node->inputs[PYNN_SELECT_IF_TRUE], PYNN_DTYPE_UNKNOWN);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    pynn_dtype dtype = node->inputs[PYNN_SELECT_IF_TRUE]->dtype;
    PYNN_TRY(pynn_expect_dtype(node, PYNN_SELECT_IF_FALSE, PYNN_DTYPE(dtype), error));
    return pynn_expect_output_dtype(node, 0, PYNN_DTYPE(dtype), error);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    pynn_cursor cursor = {node->outputs[0]->shape};
    for (int32_t i = 0; i < node->input_count; i++) {
        pynn_shape shape =
            i == PYNN_SELECT_CONDITION ? condition_shape(node) : node->inputs[i]->shape;
        pynn_cursor_add(&cursor, i, &shape);
    }
    const pynn_tensor *condition = node->inputs[PYNN_SELECT_CONDITION];
    int32_t count = pynn_elements(node->outputs[0]);
    for (int32_t i = 0; i < count; i++, pynn_cursor_advance(&cursor)) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        bool holds = pynn_load_integer(condition, cursor.at[PYNN_SELECT_CONDITION]) != 0;
        int32_t source = holds ? PYNN_SELECT_IF_TRUE : PYNN_SELECT_IF_FALSE;
        pynn_copy_run(node->inputs[source], cursor.at[source], node->outputs[0], i, 1);
    }
    return PYNN_OK;
}

static void adjust_traits(const pynn_node *node, pynn_traits *traits)
{
    traits->elementwise = !((const pynn_select *)node->descriptor)->by_row;
}

const pynn_layer_type pynn_type_select = {
    .name = "Select",
    .dtypes = PYNN_BOOLS,
    .fields = fields,
    .descriptor_size = sizeof(pynn_select),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .infer_value = infer_value,
    .infer_type = infer_type,
    .check = check,
    .run = run,
    .adjust_traits = adjust_traits,
};

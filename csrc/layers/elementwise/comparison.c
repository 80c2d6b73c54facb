#include "layers/elementwise/comparison.h"

#include "graph/symbolic.h"
#include "layers/common/broadcast.h"
#include "layers/common/expect.h"
#include "layers/common/values.h"

static const char *const comparison_names[] = {
    "equal", "not_equal", "greater", "greater_or_equal", "less", "less_or_equal", NULL,
};

static const pynn_field comparison_fields[] = {
    PYNN_FIELD(pynn_comparison, function, CHOICE, .choices = comparison_names),
    PYNN_FIELD(pynn_comparison, precise, BOOL),
    {0},
};

static const char *const logical_names[] = {"and", "or", NULL};

static const pynn_field logical_fields[] = {
    PYNN_FIELD(pynn_logical_binary, function, CHOICE, .choices = logical_names),
    {0},
};

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    (void)output;
    pynn_take_type(info, NULL, PYNN_BOOL);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_alike(node, 1, 0, error));
    PYNN_TRY(pynn_expect_output_dtype(node, 0, PYNN_BOOLS, error));
    return pynn_check_scales(node, error);
}

/* How one value stands to another. NaN is unordered. */
enum { BELOW = 1, SAME = 2, ABOVE = 4, UNORDERED = 8 };

static const int accepted[] = {
    [PYNN_COMPARE_EQUAL] = SAME,    [PYNN_COMPARE_NOT_EQUAL] = BELOW | ABOVE | UNORDERED,
    [PYNN_COMPARE_GREATER] = ABOVE, [PYNN_COMPARE_GREATER_OR_EQUAL] = ABOVE | SAME,
    [PYNN_COMPARE_LESS] = BELOW,    [PYNN_COMPARE_LESS_OR_EQUAL] = BELOW | SAME,
};

static int integer_order(int64_t x, int64_t y)
{
    return x < y ? BELOW : x > y ? ABOVE : SAME;
}

static int real_order(double x, double y)
{
    return x < y ? BELOW : x > y ? ABOVE : x == y ? SAME : UNORDERED;
}

bool pynn_compares_keys(const pynn_node *node)
{
    const pynn_comparison *d = node->descriptor;
    pynn_dtype dtype = node->inputs[0]->dtype;
    return !pynn_is_plain(node) && !d->precise && dtype == node->inputs[1]->dtype &&
           pynn_dtype_in(dtype, PYNN_8_BIT);
}

int64_t pynn_comparison_key(const pynn_tensor *input, int64_t stored)
{
    return pynn_rescale_any((stored - pynn_zero_point(input, 0)) * 256,
                            pynn_multiplier_from(pynn_scale(input, 0)));
}

static pynn_status compare(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_comparison *d = node->descriptor;
    const pynn_tensor *left = node->inputs[0];
    const pynn_tensor *right = node->inputs[1];
    bool plain = pynn_is_plain(node);
    bool keyed = pynn_compares_keys(node);
    pynn_cursor cursor = pynn_cursor_inputs(node);
    int32_t count = pynn_elements(node->outputs[0]);
    for (int32_t i = 0; i < count; i++, pynn_cursor_advance(&cursor)) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        int64_t x = cursor.at[0];
        int64_t y = cursor.at[1];
        int order = 0;
        if (plain) {
            order = integer_order(pynn_load_integer(left, x), pynn_load_integer(right, y));
        } else if (keyed) {
            order = integer_order(pynn_comparison_key(left, pynn_load_integer(left, x)),
                                  pynn_comparison_key(right, pynn_load_integer(right, y)));
        } else if (pynn_is_scaled(left)) {
            order = real_order((float)pynn_load_real(left, x), (float)pynn_load_real(right, y));
        } else {
            order = real_order(pynn_load_real(left, x), pynn_load_real(right, y));
        }
        pynn_store_integer(node->outputs[0], i, (order & accepted[d->function]) != 0);
    }
    return PYNN_OK;
}

static pynn_status combine(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_logical_binary *d = node->descriptor;
    pynn_cursor cursor = pynn_cursor_inputs(node);
    int32_t count = pynn_elements(node->outputs[0]);
    for (int32_t i = 0; i < count; i++, pynn_cursor_advance(&cursor)) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        int64_t x = pynn_load_integer(node->inputs[0], cursor.at[0]);
        int64_t y = pynn_load_integer(node->inputs[1], cursor.at[1]);
        pynn_store_integer(node->outputs[0], i, d->function == PYNN_LOGICAL_AND ? x & y : x | y);
    }
    return PYNN_OK;
}

/* Exporters ask whether a size is -1, which it never is. */
static pynn_term infer_value(const pynn_layer *layer, int32_t index)
{
    pynn_comparison_function function = ((const pynn_comparison *)layer->node.descriptor)->function;
    pynn_term x = pynn_operand_value(layer, 0, index);
    pynn_term y = pynn_operand_value(layer, 1, index);
    bool equal = pynn_terms_equal(x, y);
    bool differ = !equal && x.known && y.known &&
                  ((pynn_is_number(x) && (pynn_is_number(y) || (x.factor < 0 && y.factor > 0))) ||
                   (pynn_is_number(y) && y.factor < 0 && x.factor > 0));
    if (function > PYNN_COMPARE_NOT_EQUAL || !(equal || differ)) {
        return (pynn_term){0};
    }
    return pynn_number_term(equal == (function == PYNN_COMPARE_EQUAL));
}

static void adjust_traits(const pynn_node *node, pynn_traits *traits)
{
    const pynn_comparison *d = node->descriptor;
    traits->commutative =
        d->function == PYNN_COMPARE_EQUAL || d->function == PYNN_COMPARE_NOT_EQUAL;
}

const pynn_layer_type pynn_type_comparison = {
    .name = "Comparison",
    .dtypes = PYNN_NUMBERS | PYNN_BOOLS,
    .fields = comparison_fields,
    .descriptor_size = sizeof(pynn_comparison),
    .inputs = pynn_two_inputs,
    .output_count = 1,
    .infer = pynn_infer_broadcast,
    .infer_value = infer_value,
    .infer_type = infer_type,
    .check = check,
    .run = compare,
    .traits = {.elementwise = true},
    .adjust_traits = adjust_traits,
};

const pynn_layer_type pynn_type_logical_binary = {
    .name = "LogicalBinary",
    .dtypes = PYNN_BOOLS,
    .fields = logical_fields,
    .descriptor_size = sizeof(pynn_logical_binary),
    .inputs = pynn_two_inputs,
    .output_count = 1,
    .infer = pynn_infer_broadcast,
    .check = check,
    .run = combine,
    .traits = {.elementwise = true, .commutative = true},
};

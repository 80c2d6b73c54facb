#include "layers/elementwise/prelu.h"

#include "layers/common/broadcast.h"
#include "layers/common/expect.h"
#include "layers/common/values.h"

enum { SLOPES_INPUT = 1 };

static const pynn_field fields[] = {PYNN_ARITHMETIC_FIELD(pynn_prelu), {0}};

static const pynn_input inputs[] = {{"input"}, {"slopes"}, {0}};

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype(node, SLOPES_INPUT, PYNN_FLOATS | PYNN_QUANTIZED, error));
    return pynn_check_arithmetic(node, error);
}

bool pynn_prelu_scaling_of(const pynn_node *node, pynn_prelu_scaling *scaling)
{
    const pynn_tensor *slopes = node->inputs[SLOPES_INPUT];
    if (!pynn_is_fixed_point(node, 1) || !pynn_dtype_in(slopes->dtype, PYNN_8_BIT)) {
        return false;
    }
    float from = pynn_scale(node->inputs[0], 0);
    float to = pynn_scale(node->outputs[0], 0);
    scaling->positive = pynn_scale_ratio(node, from, 1, to, 1);
    scaling->negative = pynn_scale_ratio(node, from, pynn_scale(slopes, 0), to, 1);
    int64_t largest = pynn_largest_centred(node->inputs[0]->dtype);
    return pynn_rescale_fits(largest, scaling->positive) &&
           pynn_rescale_fits(largest * 255, scaling->negative);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_tensor *output = node->outputs[0];
    pynn_prelu_scaling scaling = {0};
    bool fixed_point = pynn_prelu_scaling_of(node, &scaling);
    pynn_cursor cursor = pynn_cursor_inputs(node);
    int32_t count = pynn_elements(output);
    for (int32_t i = 0; i < count; i++, pynn_cursor_advance(&cursor)) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        if (fixed_point) {
            int32_t x = (int32_t)pynn_load_centred(node->inputs[0], cursor.at[0]);
            int32_t slope = (int32_t)pynn_load_centred(node->inputs[SLOPES_INPUT], cursor.at[1]);
            pynn_store_centred(output, i,
                               x >= 0 ? pynn_rescale(x, scaling.positive)
                                      : pynn_rescale(x * slope, scaling.negative));
        } else {
            double x = pynn_load_real(node->inputs[0], cursor.at[0]);
            double slope = pynn_load_real(node->inputs[SLOPES_INPUT], cursor.at[1]);
            pynn_store_result(pynn_arithmetic_of(node), output, i, x >= 0 ? x : x * slope);
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_prelu = {
    .name = "Prelu",
    .dtypes = PYNN_FLOATS | PYNN_QUANTIZED,
    .fields = fields,
    .descriptor_size = sizeof(pynn_prelu),
    .inputs = inputs,
    .output_count = 1,
    .infer = pynn_infer_broadcast,
    .check = check,
    .run = run,
    .traits = {.elementwise = true, .widens = true},
};

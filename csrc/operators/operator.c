#include "operators/operator.h"

#include "base/integers.h"
#include "kernels/elementwise.h"
#include "operators/elementwise/plain_folds.h"
#include "operators/movement/indexing.h"
#include "operators/spatial/roi_align.h"
#include "operators/weighted.h"

#include <stdio.h>

static pynn_operator *const operators[] = {
    pynn_plan_convolution,
    pynn_plan_transpose_convolution,
    pynn_plan_fully_connected,
    pynn_plan_batch_matmul,
    pynn_plan_recurrent,
    pynn_plan_recurrence,
    pynn_plan_depthwise,
    pynn_plan_pooling,
    pynn_plan_indexed_pooling,
    pynn_plan_scaled_average,
    pynn_plan_dynamic_quantize,
    pynn_plan_resize,
    pynn_plan_interpolate,
    pynn_plan_grid_sample,
    pynn_plan_roi_align,
    pynn_plan_normalization,
    pynn_plan_layer_normalization,
    pynn_plan_group_normalization,
    pynn_plan_attention,
    pynn_plan_rotary_embedding,
    pynn_plan_cache_update,
    pynn_plan_update_slice,
    pynn_plan_reduction,
    pynn_plan_wide_reduction,
    pynn_plan_top_k,
    pynn_plan_range,
    pynn_plan_cumulative_sum,
    pynn_plan_softmax,
    pynn_plan_elementwise,
    pynn_plan_logic_and_integers,
    pynn_plan_movement,
    pynn_plan_gather,
    pynn_plan_gather_elements,
    pynn_plan_gather_nd,
    pynn_plan_scatter,
    pynn_plan_where,
    pynn_plan_fft,
};

static pynn_status ask_each(const pynn_offer *offer, pynn_operation *operation, pynn_error *error)
{
    for (size_t i = 0; i < PYNN_COUNT_OF(operators); i++) {
        *operation = (pynn_operation){.node_count = 1};
        PYNN_TRY(operators[i](offer, operation, error));
        if (operation->run != NULL) {
            return PYNN_OK;
        }
    }
    *operation = (pynn_operation){.node_count = 1};
    return PYNN_OK;
}

pynn_status pynn_choose_operator(const pynn_offer *offer, pynn_operation *operation,
                                 pynn_error *error)
{
    if (!pynn_has_late_filters(offer->nodes)) {
        return ask_each(offer, operation, error);
    }
    pynn_offer alone = *offer;
    alone.count = 1;
    PYNN_TRY(ask_each(&alone, operation, error));
    operation->accepts = pynn_accept_finite_weights;
    return PYNN_OK;
}

bool pynn_all_float32(const pynn_node *node)
{
    for (int32_t i = 0; i < node->input_count + node->output_count; i++) {
        const pynn_tensor *tensor = pynn_node_operand(node, i);
        if (tensor != NULL && tensor->dtype != PYNN_FLOAT32) {
            return false;
        }
    }
    return true;
}

pynn_status pynn_name_operation(const pynn_offer *offer, const pynn_tensor *tensor, const char *job,
                                pynn_operation *operation, pynn_error *error)
{
    enum { NAME_BYTES = 48 };
    char *name = pynn_region_alloc(offer->region, NAME_BYTES, 1, error);
    PYNN_TRY_POINTER(name, error);
    (void)snprintf(name, NAME_BYTES, "%s_%s_%s", pynn_dtype_name(tensor->dtype), job,
                   offer->backend->elementwise->name);
    operation->kernel = name;
    return PYNN_OK;
}

/* The operator for Softmax and LogSoftmax along the last axis: float32, and Softmax of 8 bits. */
#include "layers/softmax.h"
#include "operators/elementwise/work.h"

#include <math.h>

enum { ELEMENT_COST = 16 }; /* as bytes of a plain pass */

typedef struct {
    pynn_axis_view view;
    pynn_map map; /* the whole of a float row, or the scaling of exponentials */

    int64_t (*exponentials)(const void *row, size_t count, const int32_t *table, int32_t *results);
    const int32_t *table;
    size_t output_size;
    size_t thread_bytes;
} softmax_plan;

static void run_float_rows(const void *argument, const pynn_execution *execution, size_t first,
                           size_t end, int32_t thread)
{
    (void)thread;
    const softmax_plan *plan = argument;
    size_t stride = plan->view.count * sizeof(float);
    pynn_map_tile tile = {
        .rows = end - first,
        .columns = plan->view.count,
        .a = (const char *)execution->nodes->inputs[0]->data + first * stride,
        .a_stride = stride,
        .output = (char *)execution->nodes->outputs[0]->data + first * stride,
        .output_stride = stride,
    };
    plan->map.kernel(&tile, &plan->map.parameters);
}

static void run_integer_rows(const void *argument, const pynn_execution *execution, size_t first,
                             size_t end, int32_t thread)
{
    const softmax_plan *plan = argument;
    size_t count = plan->view.count;
    const char *input = execution->nodes->inputs[0]->data;
    char *output = execution->nodes->outputs[0]->data;
    void *exponentials = (char *)execution->scratch + thread * plan->thread_bytes;
    pynn_map_parameters parameters = plan->map.parameters;
    for (size_t row = first; row < end; row++) {
        int64_t sum = plan->exponentials(input + row * count, count, plan->table, exponentials);
        parameters.output = pynn_softmax_reciprocal(sum, (int32_t)(8 * plan->output_size));
        if (parameters.output.shift < -31) {
            parameters.output = (pynn_multiplier){0};
        }
        pynn_map_tile tile = {1, count, exponentials,
                              .output = output + row * count * plan->output_size};
        plan->map.kernel(&tile, &parameters);
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const softmax_plan *plan = argument;
    pynn_share_items(plan, execution, plan->view.outer, plan->view.count * ELEMENT_COST,
                     plan->table != NULL ? run_integer_rows : run_float_rows);
}

/* Leaves the plan's kernel NULL if the layer does not compute in fixed point. */
static pynn_status plan_integers(const pynn_offer *offer, pynn_lane_type from, pynn_lane_type to,
                                 softmax_plan *plan, pynn_error *error)
{
    const pynn_elementwise_kernels *kernels = offer->backend->elementwise;
    int32_t table[256];
    if (kernels->exponentials[from] == NULL || !pynn_softmax_exponentials(offer->nodes, table)) {
        return PYNN_OK;
    }
    plan->map.kernel = kernels->convert[PYNN_LANE_I32][to];
    plan->exponentials = kernels->exponentials[from];
    plan->output_size = pynn_lane_size(to);
    plan->thread_bytes = pynn_round_up(plan->view.count * sizeof(int32_t), PYNN_ALIGNMENT);
    plan->table = pynn_region_copy(offer->region, table, 1, sizeof table, error);
    PYNN_TRY_POINTER(plan->table, error);
    return PYNN_OK;
}

pynn_status pynn_plan_softmax(const pynn_offer *offer, pynn_operation *operation, pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    bool logarithm = node->type == &pynn_type_log_softmax;
    if (!logarithm && node->type != &pynn_type_softmax) {
        return PYNN_OK;
    }
    const pynn_softmax *d = node->descriptor;
    const pynn_tensor *input = node->inputs[0];
    int32_t axis = d->axis < 0 ? d->axis + input->shape.rank : d->axis;
    pynn_lane_type from;
    pynn_lane_type to;
    if (axis < 0 || axis >= input->shape.rank || !pynn_lane_of(input, &from) ||
        !pynn_lane_of(node->outputs[0], &to)) {
        return PYNN_OK;
    }
    softmax_plan plan = {pynn_axis_view_of(&input->shape, axis, axis + 1),
                         {.parameters = pynn_map_defaults(node->outputs[0])}};
    if (plan.view.inner != 1) {
        return PYNN_OK;
    }
    const pynn_elementwise_kernels *kernels = offer->backend->elementwise;
    if (from == PYNN_LANE_F32 && to == from && d->beta > 0 && isfinite(d->beta)) {
        plan.map.kernel = logarithm ? kernels->log_softmax : kernels->softmax;
        plan.map.parameters.alpha = d->beta;
    } else if (!logarithm) {
        PYNN_TRY(plan_integers(offer, from, to, &plan, error));
    }
    if (plan.map.kernel == NULL) {
        return PYNN_OK;
    }
    operation->run = run;
    operation->plan = pynn_region_copy(offer->region, &plan, 1, sizeof plan, error);
    PYNN_TRY_POINTER(operation->plan, error);
    operation->scratch_bytes = plan.thread_bytes * offer->threads;
    operation->overwrites = pynn_lane_size(from) == pynn_lane_size(to) ? input : NULL;
    return pynn_name_operation(offer, input, logarithm ? "log_softmax" : "softmax", operation,
                               error);
}

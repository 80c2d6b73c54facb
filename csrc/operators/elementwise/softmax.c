/* The operator for Softmax and LogSoftmax of float32, and for quantized Softmax along the last
 * axis. */
#include "layers/reduction/softmax.h"
#include "operators/elementwise/fold.h"
#include "operators/elementwise/map_apply.h"
#include "operators/share.h"

#include <math.h>

enum {
    ELEMENT_COST = 16, /* as bytes of a plain pass */
    COLUMN_GROUP = 64,
    ROW_GROUP = 8,
    ROW_GROUP_ELEMENTS = 4096,
};

typedef struct {
    pynn_axis_view view;
    pynn_range_task *task;
    size_t items;
    size_t item_elements;

    pynn_softmax_kernel *kernel;
    float beta;
    bool logarithm;

    int64_t (*exponentials)(const void *row, size_t count, const int32_t *table, int32_t *results);
    const int32_t *table;
    pynn_map scaling;
    size_t output_size;
    size_t group_rows;
    size_t thread_elements;

    const pynn_short_softmax *curves;
} softmax_plan;

/* Does the part that starts at element `first`, of a matrix whose rows are `width` long. */
static void run_float_lines(const softmax_plan *plan, const pynn_node *node, size_t first,
                            size_t width, size_t rows, size_t columns)
{
    pynn_map_call call = pynn_float_call(node, first, width, rows, columns);
    plan->kernel(&call, plan->beta, plan->logarithm);
}

static void run_float_rows(const void *argument, const pynn_execution *execution, size_t first,
                           size_t end, int32_t thread)
{
    (void)thread;
    const softmax_plan *plan = argument;
    size_t count = plan->view.count;
    run_float_lines(plan, execution->nodes, first * count, count, end - first, count);
}

static void run_float_columns(const void *argument, const pynn_execution *execution, size_t first,
                              size_t end, int32_t thread)
{
    (void)thread;
    const softmax_plan *plan = argument;
    pynn_axis_view view = plan->view;
    size_t groups = pynn_divide_up(view.inner, COLUMN_GROUP);
    for (size_t item = first; item < end; item++) {
        size_t column = item % groups * COLUMN_GROUP;
        run_float_lines(plan, execution->nodes, item / groups * view.count * view.inner + column,
                        view.inner, view.count, pynn_min(COLUMN_GROUP, view.inner - column));
    }
}

/* Each stage goes through a few rows, whose long chains of dependent instructions then overlap. */
static void run_byte_rows(const void *argument, const pynn_execution *execution, size_t first,
                          size_t end, int32_t thread)
{
    const softmax_plan *plan = argument;
    size_t count = plan->view.count;
    const char *input = execution->nodes->inputs[0]->data;
    char *output = execution->nodes->outputs[0]->data;
    int32_t *exponentials = (int32_t *)execution->scratch + thread * plan->thread_elements;
    pynn_map_parameters parameters[ROW_GROUP];
    for (size_t i = 0; i < ROW_GROUP && first + i < end; i++) {
        parameters[i] = plan->scaling.parameters;
    }
    for (size_t row = first; row < end; row += plan->group_rows) {
        size_t rows = pynn_min(plan->group_rows, end - row);
        int64_t sums[ROW_GROUP];
        for (size_t i = 0; i < rows; i++) {
            sums[i] = plan->exponentials(input + (row + i) * count, count, plan->table,
                                         exponentials + i * count);
        }
        for (size_t i = 0; i < rows; i++) {
            pynn_multiplier reciprocal =
                pynn_softmax_reciprocal(sums[i], (int32_t)(8 * plan->output_size));
            parameters[i].output = reciprocal.shift < -31 ? (pynn_multiplier){0} : reciprocal;
        }
        for (size_t i = 0; i < rows; i++) {
            pynn_map_call call = {1, count, exponentials + i * count,
                                  .output = output + (row + i) * count * plan->output_size};
            plan->scaling.kernel(&call, &parameters[i]);
        }
    }
}

/* The reference's own arithmetic, without fitting its curves on each run. */
static void run_short_rows(const void *argument, const pynn_execution *execution, size_t first,
                           size_t end, int32_t thread)
{
    (void)thread;
    const softmax_plan *plan = argument;
    size_t count = plan->view.count;
    const int16_t *input = execution->nodes->inputs[0]->data;
    int16_t *output = execution->nodes->outputs[0]->data;
    for (size_t row = first; row < end; row++) {
        pynn_short_softmax_line(plan->curves, input + row * count, output + row * count, count, 1);
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const softmax_plan *plan = argument;
    pynn_share_items(plan, execution, plan->items, plan->item_elements * ELEMENT_COST, plan->task);
}

static void plan_floats(const pynn_elementwise_kernels *kernels, softmax_plan *plan)
{
    if (plan->view.inner == 1) {
        plan->task = run_float_rows;
        plan->kernel = kernels->softmax_rows;
    } else {
        plan->task = run_float_columns;
        plan->kernel = kernels->softmax_columns;
        plan->items *= pynn_divide_up(plan->view.inner, COLUMN_GROUP);
        plan->item_elements *= pynn_min(plan->view.inner, COLUMN_GROUP);
    }
}

/* Leaves the plan's task NULL if the layer does not compute in fixed point. */
static pynn_status plan_integers(const pynn_offer *offer, pynn_lane_type from, pynn_lane_type to,
                                 softmax_plan *plan, pynn_error *error)
{
    const pynn_elementwise_kernels *kernels = offer->backend->elementwise;
    pynn_short_softmax curves;
    if (pynn_short_softmax_of(offer->nodes, (int32_t)plan->view.count, &curves)) {
        plan->task = run_short_rows;
        plan->curves = pynn_region_copy(offer->region, &curves, 1, sizeof curves, error);
        PYNN_TRY_POINTER(plan->curves, error);
        return PYNN_OK;
    }
    int32_t table[256];
    if (kernels->exponentials[from] == NULL || pynn_lane_is_float(to) ||
        !pynn_softmax_exponentials(offer->nodes, table)) {
        return PYNN_OK;
    }
    plan->task = run_byte_rows;
    plan->exponentials = kernels->exponentials[from];
    plan->scaling = (pynn_map){kernels->convert[PYNN_LANE_I32][to],
                               pynn_map_defaults(offer->nodes->outputs[0])};
    plan->output_size = pynn_lane_size(to);
    plan->group_rows = pynn_clamp(ROW_GROUP_ELEMENTS / plan->view.count, 1, ROW_GROUP);
    plan->thread_elements =
        pynn_round_up(plan->group_rows * plan->view.count, PYNN_ALIGNMENT / sizeof(int32_t));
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
    pynn_axis_view view = pynn_axis_view_of(&input->shape, axis, axis + 1);
    softmax_plan plan = {view, .items = view.outer, .item_elements = view.count, .beta = d->beta,
                         .logarithm = logarithm};
    if (from == PYNN_LANE_F32 && to == from && d->beta > 0 && isfinite(d->beta)) {
        plan_floats(offer->backend->elementwise, &plan);
    } else if (view.inner == 1) {
        PYNN_TRY(plan_integers(offer, from, to, &plan, error));
    }
    if (plan.task == NULL) {
        return PYNN_OK;
    }
    operation->run = run;
    operation->plan = pynn_region_copy(offer->region, &plan, 1, sizeof plan, error);
    PYNN_TRY_POINTER(operation->plan, error);
    operation->scratch_bytes = plan.thread_elements * sizeof(int32_t) * offer->threads;
    operation->overwrites = pynn_lane_size(from) == pynn_lane_size(to) ? input : NULL;
    return pynn_name_operation(offer, input, logarithm ? "log_softmax" : "softmax", operation,
                               error);
}

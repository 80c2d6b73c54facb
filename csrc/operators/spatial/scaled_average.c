/* Average pooling of 8-bit values under ONNX's arithmetic, on the elementwise kernels. The rows of
 * a window are summed into one line, and then each output pixel's columns of that. */
#include "layers/spatial/pooling.h"
#include "operators/elementwise/map.h"
#include "operators/share.h"

enum { LARGEST_WINDOW = INT32_MAX / UINT8_MAX };

typedef struct {
    const pynn_elementwise_kernels *kernels;
    pynn_lane_type from;
    pynn_lane_type to;
    pynn_window rows;
    pynn_window columns;
    size_t batch;
    size_t channels;
    size_t scratch_bytes; /* of one thread: a pixel of sums, and then a line */
    pynn_map_parameters finish;
} average_plan;

static void finish_pixel(const average_plan *plan, const pynn_node *node, int32_t *sums,
                         int32_t covered, int64_t divisor, uint8_t *output)
{
    pynn_map_parameters p = plan->finish;
    p.zero_points[0] = covered * pynn_zero_point(node->inputs[0], 0);
    pynn_map_call call = {.rows = 1, .columns = plan->channels, .a = sums, .output = sums};
    plan->kernels->convert[PYNN_LANE_I32][PYNN_LANE_F32](&call, &p);
    p.alpha = pynn_pool_step(node, divisor);
    call.output = output;
    plan->kernels->convert[PYNN_LANE_F32][plan->to](&call, &p);
}

static void sum_rows(const average_plan *plan, pynn_lane_type type, const void *first,
                     size_t length, pynn_pool_span span, int32_t *sums)
{
    size_t stride = length * pynn_lane_size(type);
    plan->kernels->fold_columns[type][PYNN_FOLD_SUM](&(pynn_map_call){
        (size_t)(span.end - span.first), length, (const char *)first + (size_t)span.first * stride,
        stride, .output = sums});
}

static void run_rows(const void *argument, const pynn_execution *execution, size_t first,
                     size_t end, int32_t thread)
{
    const average_plan *plan = argument;
    const pynn_node *node = execution->nodes;
    pynn_pool_padding_method method = ((const pynn_pooling *)node->descriptor)->padding_method;
    size_t length = (size_t)plan->columns.input * plan->channels;
    int32_t *pixel = (void *)((char *)execution->scratch + (size_t)thread * plan->scratch_bytes);
    int32_t *line = pixel + plan->channels;
    uint8_t *output =
        (uint8_t *)node->outputs[0]->data + first * (size_t)plan->columns.output * plan->channels;
    for (size_t row = first; row < end; row++) {
        const uint8_t *image = (const uint8_t *)node->inputs[0]->data +
                               row / (size_t)plan->rows.output * (size_t)plan->rows.input * length;
        pynn_pool_span down =
            pynn_pool_span_of(&plan->rows, method, (int32_t)row % plan->rows.output);
        sum_rows(plan, plan->from, image, length, down, line);
        for (int32_t x = 0; x < plan->columns.output; x++, output += plan->channels) {
            pynn_pool_span across = pynn_pool_span_of(&plan->columns, method, x);
            sum_rows(plan, PYNN_LANE_I32, line, plan->channels, across, pixel);
            finish_pixel(plan, node, pixel, (down.end - down.first) * (across.end - across.first),
                         (int64_t)down.count * across.count, output);
        }
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const average_plan *plan = argument;
    pynn_share_items(plan, execution, plan->batch * (size_t)plan->rows.output,
                     plan->scratch_bytes * (size_t)plan->rows.size, run_rows);
}

pynn_status pynn_plan_scaled_average(const pynn_offer *offer, pynn_operation *operation,
                                     pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_pooling2d || !pynn_pooling_is_scaled_average(node)) {
        return PYNN_OK;
    }
    const pynn_pooling *d = node->descriptor;
    pynn_volume_geometry g = pynn_pooling_geometry_of(node);
    average_plan plan = {
        .kernels = offer->backend->elementwise,
        .rows = g.windows[PYNN_ROWS],
        .columns = g.windows[PYNN_COLUMNS],
        .batch = (size_t)g.output.batch,
        .channels = (size_t)g.output.channels,
        .finish = pynn_map_to_even(node->outputs[0], d->activation),
    };
    if (d->layout != PYNN_NHWC || !pynn_dtype_in(node->inputs[0]->dtype, PYNN_8_BIT) ||
        !pynn_dtype_in(node->outputs[0]->dtype, PYNN_8_BIT) ||
        !pynn_lane_of(node->inputs[0], &plan.from) || !pynn_lane_of(node->outputs[0], &plan.to) ||
        (int64_t)plan.rows.size * plan.columns.size > LARGEST_WINDOW ||
        pynn_pool_least_covered(&plan.rows) == 0 || pynn_pool_least_covered(&plan.columns) == 0) {
        return PYNN_OK;
    }
    plan.scratch_bytes = pynn_round_up(
        ((size_t)plan.columns.input + 1) * plan.channels * sizeof(int32_t), PYNN_ALIGNMENT);
    operation->plan = pynn_region_copy(offer->region, &plan, 1, sizeof plan, error);
    PYNN_TRY_POINTER(operation->plan, error);
    operation->run = run;
    operation->scratch_bytes = plan.scratch_bytes * (size_t)offer->threads;
    return pynn_name_operation(offer, node->outputs[0], "average_pool", operation, error);
}

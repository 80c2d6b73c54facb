/* Max and average pooling. An output row is cut into runs of pixels whose windows are alike. Where
 * large windows overlap much, the rows are first reduced to one, and then the columns of that. */
#include "layers/pooling.h"
#include "base/integers.h"
#include "layers/list.h"
#include "operators/share.h"
#include "operators/spatial/types.h"

typedef struct {
    int32_t pixel;
    int32_t pixels;
    pynn_pool_span span; /* of the first */
} pixel_run;

typedef struct {
    pynn_pool_kernel *kernel;
    pynn_window rows;
    pynn_window columns;
    pynn_pool_padding_method method;
    size_t batch;
    size_t channels;
    size_t element_size;
    int32_t zero_point;
    pynn_bounds bounds;
    pynn_bounds no_bounds;
    size_t line_bytes;    /* of the reduced rows; 0 unless there are two passes */
    size_t scratch_bytes; /* per thread: that line, and then the kernel's own */
    pixel_run *runs;
    int32_t run_count;
} pooling_plan;

static void run_row(const pooling_plan *plan, const char *image, int32_t y, char *line,
                    char *output)
{
    pynn_pool_span rows = pynn_pool_span_of(&plan->rows, plan->method, y);
    size_t row_step = plan->columns.input * plan->channels;
    size_t pixel_bytes = plan->channels * plan->element_size;
    const char *input = image + rows.first * row_step * plan->element_size;
    pynn_pool_row row = {
        .input = input,
        .rows = (size_t)(rows.end - rows.first),
        .row_step = row_step,
        .pixel_step = plan->columns.stride * plan->channels,
        .columns = 1,
        .pixels = 1,
        .channels = row_step,
        .divisor = 1,
        .low = plan->no_bounds.low,
        .high = plan->no_bounds.high,
        .scratch = line + plan->line_bytes,
        .output = line,
    };
    if (plan->line_bytes > 0) {
        plan->kernel(&row);
        input = line;
        row.rows = 1;
    }
    row.channels = plan->channels;
    row.low = plan->bounds.low;
    row.high = plan->bounds.high;
    for (const pixel_run *run = plan->runs; run < plan->runs + plan->run_count; run++) {
        row.input = input + run->span.first * pixel_bytes;
        row.columns = (size_t)(run->span.end - run->span.first);
        row.pixels = (size_t)run->pixels;
        row.divisor = rows.count * run->span.count;
        row.addend = (row.divisor - (int32_t)(row.rows * row.columns)) * plan->zero_point;
        row.output = output + run->pixel * pixel_bytes;
        plan->kernel(&row);
    }
}

static void run_rows(const void *argument, const pynn_execution *execution, size_t first,
                     size_t end, int32_t thread)
{
    const pooling_plan *plan = argument;
    size_t pixel_bytes = plan->channels * plan->element_size;
    size_t image_bytes = (size_t)plan->rows.input * plan->columns.input * pixel_bytes;
    for (size_t row = first; row < end; row++) {
        run_row(
            plan,
            (const char *)execution->nodes->inputs[0]->data + row / plan->rows.output * image_bytes,
            (int32_t)(row % plan->rows.output),
            (char *)execution->scratch + thread * plan->scratch_bytes,
            (char *)execution->nodes->outputs[0]->data + row * plan->columns.output * pixel_bytes);
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const pooling_plan *plan = argument;
    /* Overlapping windows read a column several times, all but the first from the cache. */
    size_t columns =
        pynn_max(plan->columns.input, (int64_t)plan->columns.output * plan->columns.size / 4);
    size_t row_cost =
        pynn_size_multiply(columns, plan->channels * plan->element_size * plan->rows.size);
    pynn_share_items(plan, execution, plan->batch * plan->rows.output, row_cost, run_rows);
}

static bool every_window_covers_input(const pynn_window *window)
{
    pynn_pool_span first = pynn_pool_span_of(window, PYNN_POOL_EXCLUDE, 0);
    pynn_pool_span last = pynn_pool_span_of(window, PYNN_POOL_EXCLUDE, window->output - 1);
    return first.count > 0 && last.count > 0;
}

static pynn_status find_runs(pooling_plan *plan, pynn_region *region, pynn_error *error)
{
    for (int32_t x = 0; x < plan->columns.output; x++) {
        pynn_pool_span span = pynn_pool_span_of(&plan->columns, plan->method, x);
        pixel_run *last = plan->run_count > 0 ? &plan->runs[plan->run_count - 1] : NULL;
        int64_t shift = last != NULL ? (int64_t)last->pixels * plan->columns.stride : 0;
        if (last != NULL && span.first == last->span.first + shift &&
            span.end == last->span.end + shift && span.count == last->span.count) {
            last->pixels++;
            continue;
        }
        plan->runs =
            pynn_region_grow(region, plan->runs, plan->run_count, sizeof *plan->runs, error);
        PYNN_TRY_POINTER(plan->runs, error);
        plan->runs[plan->run_count++] = (pixel_run){x, 1, span};
    }
    return PYNN_OK;
}

static bool suits(const pynn_node *node, const pynn_volume_geometry *g, pynn_spatial_type type)
{
    const pynn_pooling *d = node->descriptor;
    const pynn_window *rows = &g->windows[PYNN_ROWS];
    const pynn_window *columns = &g->windows[PYNN_COLUMNS];
    bool integer = type > PYNN_SPATIAL_FLOAT16;
    return d->layout == PYNN_NHWC && d->kind != PYNN_POOL_L2 && type != PYNN_SPATIAL_TYPES &&
           (integer ? pynn_pooling_is_integer(node)
                    : node->inputs[0]->dtype == node->outputs[0]->dtype) &&
           (int64_t)rows->size * columns->size <= (integer ? PYNN_MAX_BYTE_WINDOW : INT32_MAX) &&
           (!integer || rows->size <= PYNN_MAX_BYTE_ROWS) && every_window_covers_input(rows) &&
           every_window_covers_input(columns);
}

pynn_status pynn_plan_pooling(const pynn_offer *offer, pynn_operation *operation, pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_pooling2d) {
        return PYNN_OK;
    }
    const pynn_pooling *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    pynn_volume_geometry g = pynn_pooling_geometry_of(node);
    pynn_spatial_type type = pynn_spatial_type_of(output->dtype);
    if (!suits(node, &g, type)) {
        return PYNN_OK;
    }
    const pynn_window_kernels *kernels = offer->backend->spatial->windows;
    bool is_max = d->kind == PYNN_POOL_MAX;
    pooling_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    *plan = (pooling_plan){
        .kernel = is_max ? kernels->max[type] : kernels->average[type],
        .rows = g.windows[PYNN_ROWS],
        .columns = g.windows[PYNN_COLUMNS],
        .method = d->padding_method,
        .batch = (size_t)g.output.batch,
        .channels = (size_t)g.output.channels,
        .element_size = pynn_dtype_size(output->dtype),
        .zero_point = pynn_zero_point(output, 0),
        .bounds = pynn_clamp_bounds(d->activation),
        .no_bounds = pynn_clamp_bounds(PYNN_CLAMP_NONE),
    };
    if (type > PYNN_SPATIAL_FLOAT16) {
        pynn_range range = pynn_clamp_range(d->activation, output);
        pynn_range whole = pynn_dtype_range(output->dtype);
        plan->bounds = (pynn_bounds){(float)range.low, (float)range.high};
        plan->no_bounds = (pynn_bounds){(float)whole.low, (float)whole.high};
    }
    if ((is_max || type == PYNN_SPATIAL_FLOAT32) && plan->rows.size > 3 &&
        plan->columns.output > 2 && plan->columns.size > 2 * (int64_t)plan->columns.stride) {
        plan->line_bytes = pynn_round_up(plan->columns.input * plan->channels * plan->element_size,
                                         PYNN_ALIGNMENT);
    }
    plan->scratch_bytes =
        plan->line_bytes +
        pynn_round_up(8 * (plan->channels + 4 * (size_t)kernels->lanes), PYNN_ALIGNMENT);
    PYNN_TRY(find_runs(plan, offer->region, error));
    *operation = (pynn_operation){run, plan, .node_count = 1,
                                  .scratch_bytes = plan->scratch_bytes * offer->threads};
    return pynn_name_operation(offer, output, is_max ? "max_pool" : "average_pool", operation,
                               error);
}

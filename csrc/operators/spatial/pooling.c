/* Max and average pooling. The output is cut into blocks of pixels whose windows are alike. Where
 * large windows overlap much, the rows are first reduced to one, and then the columns of that.
 * In three dimensions, the planes of a window are first reduced to one image. */
#include "layers/spatial/pooling.h"
#include "base/integers.h"
#include "kernels/spatial.h"
#include "operators/share.h"

/* An image that outgrows the cache is read nearly in order, a few pixels at a time, so that the CPU
 * fetches ahead. Otherwise a strip is a whole line, which loads no column twice. */
enum { CACHED_BYTES = 1 << 20, STREAMING_STRIP = 4 };

typedef struct {
    int32_t pixel;
    int32_t pixels;
    pynn_pool_span span; /* of the first */
    int32_t before;      /* the span's count of a pixel that slides along with these, or 0 */
    int32_t after;
} pixel_run;

typedef struct {
    pynn_pool_kernel *kernel;
    pynn_window planes;
    pynn_window rows;
    pynn_window columns;
    pynn_pool_padding_method method;
    size_t batch;
    size_t channels;
    size_t element_size;
    int32_t zero_point;
    bool clamps;
    pynn_bounds bounds;
    size_t strip;       /* 0 unless windows of three columns slide */
    size_t line_bytes;  /* of the reduced rows, per thread; 0 unless there are two passes */
    size_t image_bytes; /* of the reduced planes, likewise; 0 unless windows have several */
    pixel_run *runs;
    int32_t run_count;
} pooling_plan;

static pynn_pool_divisor divisor_of(const pooling_plan *plan, int32_t count, size_t covered)
{
    return (pynn_pool_divisor){count, (count - (int32_t)covered) * plan->zero_point};
}

/* Reduces `count` lines of `length` elements, which start `step` apart, to one. */
static void reduce_lines(const pooling_plan *plan, const void *input, size_t count, size_t step,
                         size_t length, int32_t divisor, void *output)
{
    plan->kernel(&(pynn_pool_block){
        .input = input,
        .rows = count,
        .columns = 1,
        .channels = length,
        .row_step = step,
        .pixels = 1,
        .lines = 1,
        .whole = {divisor},
        .output = output,
    });
}

static void run_lines(const pooling_plan *plan, const char *image, pynn_pool_span rows,
                      size_t lines, char *line, char *output)
{
    size_t row_step = plan->columns.input * plan->channels;
    size_t pixel_bytes = plan->channels * plan->element_size;
    pynn_pool_block block = {
        .input = image + rows.first * row_step * plan->element_size,
        .rows = (size_t)(rows.end - rows.first),
        .channels = plan->channels,
        .row_step = row_step,
        .stride = (size_t)plan->columns.stride,
        .lines = lines,
        .line_step = plan->rows.stride * row_step,
        .clamps = plan->clamps,
        .low = plan->bounds.low,
        .high = plan->bounds.high,
        .output_step = plan->columns.output * plan->channels,
    };
    if (plan->line_bytes > 0) {
        reduce_lines(plan, block.input, block.rows, row_step, row_step, 1, line);
        block.input = line;
        block.rows = 1;
    }
    const char *input = block.input;
    for (const pixel_run *run = plan->runs; run < plan->runs + plan->run_count; run++) {
        block.input = input + run->span.first * pixel_bytes;
        block.columns = (size_t)(run->span.end - run->span.first);
        block.pixels = (size_t)run->pixels;
        block.strip = block.columns == 3 ? plan->strip : 0;
        block.whole = divisor_of(plan, rows.count * run->span.count, block.rows * block.columns);
        block.before = divisor_of(plan, rows.count * run->before, block.rows * 2);
        block.after = divisor_of(plan, rows.count * run->after, block.rows * 2);
        block.output = output + run->pixel * pixel_bytes;
        plan->kernel(&block);
    }
}

/* How many output rows from `y`, whose span is given, may be one block. Several runs of pixels
 * would each pass over all of them. */
static size_t alike_lines(const pooling_plan *plan, int32_t y, pynn_pool_span span)
{
    const pynn_window *rows = &plan->rows;
    if (plan->run_count > 1 || plan->line_bytes > 0 || span.end - span.first < rows->size) {
        return 1;
    }
    return (size_t)pynn_min((rows->input - span.end) / rows->stride + 1, rows->output - y);
}

/* The image that output plane `plane`, counted over all samples, pools. Where that has to be made,
 * in `reduced`, it has only the rows that outputs `top` to `bottom - 1` need. */
static const char *image_for(const pooling_plan *plan, const char *input, size_t plane, int32_t top,
                             int32_t bottom, char *reduced)
{
    size_t row_step = plan->columns.input * plan->channels;
    size_t row_bytes = row_step * plan->element_size;
    pynn_pool_span span =
        pynn_pool_span_of(&plan->planes, plan->method, (int32_t)(plane % plan->planes.output));
    input += (plane / plan->planes.output * plan->planes.input + span.first) * plan->rows.input *
             row_bytes;
    if (plan->image_bytes == 0) {
        return input;
    }
    size_t first = (size_t)pynn_pool_span_of(&plan->rows, plan->method, top).first;
    size_t end = (size_t)pynn_pool_span_of(&plan->rows, plan->method, bottom - 1).end;
    reduce_lines(plan, input + first * row_bytes, (size_t)(span.end - span.first),
                 plan->rows.input * row_step, (end - first) * row_step, span.count,
                 reduced + first * row_bytes);
    return reduced;
}

static void run_rows(const void *argument, const pynn_execution *execution, size_t first,
                     size_t end, int32_t thread)
{
    const pooling_plan *plan = argument;
    size_t output_row_bytes = plan->columns.output * plan->channels * plan->element_size;
    char *output = execution->nodes->outputs[0]->data;
    size_t own_bytes = plan->line_bytes + plan->image_bytes;
    char *line = own_bytes > 0 ? (char *)execution->scratch + thread * own_bytes : NULL;
    char *reduced = own_bytes > 0 ? line + plan->line_bytes : NULL;
    for (size_t row = first; row < end;) {
        int32_t y = (int32_t)(row % plan->rows.output);
        int32_t bottom = (int32_t)pynn_min(plan->rows.output, y + end - row);
        const char *image = image_for(plan, execution->nodes->inputs[0]->data,
                                      row / plan->rows.output, y, bottom, reduced);
        while (y < bottom) {
            pynn_pool_span span = pynn_pool_span_of(&plan->rows, plan->method, y);
            size_t lines = pynn_min(alike_lines(plan, y, span), bottom - y);
            run_lines(plan, image, span, lines, line, output + row * output_row_bytes);
            row += lines;
            y += (int32_t)lines;
        }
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
    pynn_share_items(plan, execution, plan->batch * plan->planes.output * plan->rows.output,
                     pynn_size_multiply(row_cost, plan->planes.size), run_rows);
}

static size_t strip_of(const pooling_plan *plan, const pynn_node *node)
{
    if (plan->columns.size != 3 || plan->columns.stride > 2 || plan->rows.size > 3 ||
        pynn_pool_least_covered(&plan->rows) < 2) {
        return 0;
    }
    size_t bytes = pynn_tensor_bytes(node->inputs[0]) + pynn_tensor_bytes(node->outputs[0]);
    return bytes <= CACHED_BYTES ? (size_t)plan->columns.output : STREAMING_STRIP;
}

/* Whether the pixel after `run`, whose span is given, has become part of it. */
static bool extend_run(const pooling_plan *plan, pixel_run *run, pynn_pool_span span)
{
    int64_t shift = (int64_t)run->pixels * plan->columns.stride;
    int32_t had = run->span.end - run->span.first;
    int32_t has = span.end - span.first;
    if (has == had && span.first == run->span.first + shift && span.count == run->span.count) {
        run->pixels++;
    } else if (plan->strip > 0 && had == 2 && has == 3) {
        *run = (pixel_run){run->pixel + 1, 1, span, .before = run->span.count};
    } else if (plan->strip > 0 && had == 3 && has == 2) {
        run->after = span.count;
    } else {
        return false;
    }
    return true;
}

static pynn_status find_runs(pooling_plan *plan, pynn_region *region, pynn_error *error)
{
    for (int32_t x = 0; x < plan->columns.output; x++) {
        pynn_pool_span span = pynn_pool_span_of(&plan->columns, plan->method, x);
        if (x > 0 && extend_run(plan, &plan->runs[plan->run_count - 1], span)) {
            continue;
        }
        plan->runs =
            pynn_region_grow(region, plan->runs, plan->run_count, sizeof *plan->runs, error);
        PYNN_TRY_POINTER(plan->runs, error);
        plan->runs[plan->run_count++] = (pixel_run){x, 1, span};
    }
    return PYNN_OK;
}

static bool suits(const pynn_node *node, const pynn_volume_geometry *g, pynn_lane_type type)
{
    const pynn_pooling *d = node->descriptor;
    const pynn_window *rows = &g->windows[PYNN_ROWS];
    const pynn_window *columns = &g->windows[PYNN_COLUMNS];
    const pynn_window *planes = &g->windows[PYNN_PLANES];
    bool integer = !pynn_lane_is_float(type);
    /* Only a float32 average can afford to be rounded between the passes. */
    bool separable = d->kind == PYNN_POOL_MAX || type == PYNN_LANE_F32;
    if (pynn_pool_least_covered(planes) == 0 || (planes->size > 1 && !separable)) {
        return false;
    }
    return d->layout == PYNN_NHWC && d->kind != PYNN_POOL_L2 && type != PYNN_LANE_I32 &&
           (integer ? pynn_pooling_is_integer(node)
                    : node->inputs[0]->dtype == node->outputs[0]->dtype) &&
           (int64_t)rows->size * columns->size <= (integer ? PYNN_MAX_BYTE_WINDOW : INT32_MAX) &&
           (!integer || rows->size <= PYNN_MAX_BYTE_ROWS) && pynn_pool_least_covered(rows) > 0 &&
           pynn_pool_least_covered(columns) > 0;
}

pynn_status pynn_plan_pooling(const pynn_offer *offer, pynn_operation *operation, pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_pooling2d && node->type != &pynn_type_pooling3d) {
        return PYNN_OK;
    }
    const pynn_pooling *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    pynn_volume_geometry g = pynn_pooling_geometry_of(node);
    pynn_lane_type type;
    if (!pynn_lane_of(output, &type) || !suits(node, &g, type)) {
        return PYNN_OK;
    }
    const pynn_window_kernels *kernels = offer->backend->spatial->windows;
    bool is_max = d->kind == PYNN_POOL_MAX;
    pooling_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    *plan = (pooling_plan){
        .kernel = is_max ? kernels->max[type] : kernels->average[type],
        .planes = g.windows[PYNN_PLANES],
        .rows = g.windows[PYNN_ROWS],
        .columns = g.windows[PYNN_COLUMNS],
        .method = d->padding_method,
        .batch = (size_t)g.output.batch,
        .channels = (size_t)g.output.channels,
        .element_size = pynn_dtype_size(output->dtype),
        .zero_point = pynn_zero_point(output, 0),
        .clamps = d->activation != PYNN_CLAMP_NONE,
        .bounds = pynn_clamp_bounds(d->activation),
    };
    if (!pynn_lane_is_float(type)) {
        pynn_range range = pynn_clamp_range(d->activation, output);
        plan->bounds = (pynn_bounds){(float)range.low, (float)range.high};
    }
    if ((is_max || type == PYNN_LANE_F32) && plan->rows.size > 3 && plan->columns.output > 2 &&
        plan->columns.size > 2 * (int64_t)plan->columns.stride) {
        plan->line_bytes = pynn_round_up(plan->columns.input * plan->channels * plan->element_size,
                                         PYNN_ALIGNMENT);
    }
    if (plan->planes.size > 1) {
        size_t pixels = (size_t)plan->rows.input * plan->columns.input;
        plan->image_bytes =
            pynn_round_up(pixels * plan->channels * plan->element_size, PYNN_ALIGNMENT);
    }
    plan->strip = strip_of(plan, node);
    PYNN_TRY(find_runs(plan, offer->region, error));
    *operation =
        (pynn_operation){run, plan, .node_count = 1,
                         .scratch_bytes = (plan->line_bytes + plan->image_bytes) * offer->threads};
    return pynn_name_operation(offer, output, is_max ? "max_pool" : "average_pool", operation,
                               error);
}

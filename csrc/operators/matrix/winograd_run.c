/* A strip of input tiles is transformed; each of a tile's points is then one matrix product with
 * the transformed filters; and the results are transformed back, one panel of channels at a time.
 *
 * The transforms mix a tile's pixels, so one float infinity would spread to outputs that do not
 * depend on it. A tile with any result that is not finite is therefore computed again by
 * definition. */
#include "operators/matrix/winograd_plan.h"

#include <math.h>

enum { TAPS = PYNN_WINOGRAD_TAPS };

static double convolve_pixel(const pynn_winograd_job *job, size_t pixel, size_t channel)
{
    const pynn_convolution_geometry *g = &job->plan->geometry;
    const float *input = job->nodes->inputs[PYNN_DATA]->data;
    const float *weights = job->nodes->inputs[PYNN_WEIGHTS]->data;
    int32_t row = (int32_t)pixel / g->output.width;
    double sum = 0;
    for (int32_t tap = 0; tap < TAPS * TAPS; tap++) {
        int32_t y = pynn_window_tap(&g->rows, row % g->output.height, tap / TAPS);
        int32_t x = pynn_window_tap(&g->columns, (int32_t)pixel % g->output.width, tap % TAPS);
        if (y >= 0 && x >= 0) {
            const float *a = input + pynn_image_index(&g->input, row / g->output.height, y, x, 0);
            const float *b = weights + (channel * TAPS * TAPS + tap) * g->input.channels;
            for (int32_t c = 0; c < g->input.channels; c++) {
                sum += (double)a[c] * b[c];
            }
        }
    }
    return sum;
}

static void convolve_tile(const pynn_winograd_job *job, size_t pixel, size_t first_channel,
                          size_t channels, const pynn_winograd_tile *tile)
{
    for (size_t i = 0; i < tile->rows * tile->columns; i++) {
        size_t offset = i / tile->columns * job->plan->geometry.output.width + i % tile->columns;
        for (size_t c = 0; c < channels; c++) {
            size_t at = offset * tile->pixel_stride + c;
            double sum = convolve_pixel(job, pixel + offset, first_channel + c);
            float value = (float)(sum + ((const float *)tile->biases)[c]);
            value += tile->finish.addend != NULL ? tile->finish.addend[at] : 0;
            ((float *)tile->output)[at] = (float)pynn_clamp_real(value, job->plan->product.bounds);
        }
    }
}

static void multiply_points(const pynn_winograd *plan, const uint8_t *inputs, size_t tiles,
                            size_t index, uint8_t *outputs)
{
    static const uint32_t start = 0;
    const pynn_product *p = &plan->product;
    const uint8_t *filters = plan->filters + pynn_filters_start(plan, index) + p->weights_offset;
    size_t stride = pynn_filter_stride(p, index);
    size_t width = pynn_round_up(pynn_panel_channels(p, index), p->tile->lanes);
    for (size_t point = 0; point < plan->points; point++, filters += stride) {
        pynn_matrix_rows rows = {
            inputs + point * plan->input_stride, plan->tile_offsets, &start, tiles, 1, p->depth};
        pynn_matrix_panel panel = {filters, pynn_no_biases, filters + stride, width};
        panel.output = outputs + point * plan->output_stride;
        panel.output_stride = p->panel_channels * sizeof(float);
        if (p->kind == PYNN_PRODUCT_FLOAT) {
            p->multiply_floats(&rows, &panel, &(pynn_float_finish){NULL, -INFINITY, INFINITY});
        } else {
            p->multiply_integers(&rows, &panel, &(pynn_integer_finish){0});
        }
    }
}

/* The output pixels under a strip of tiles. */
typedef struct {
    size_t first;
    size_t rows;
    size_t columns;
} area;

static void write_tiles(const pynn_winograd_job *job, const area *under, size_t panel,
                        const uint8_t *points)
{
    const pynn_winograd *plan = job->plan;
    const pynn_product *p = &plan->product;
    const uint8_t *header = plan->filters + pynn_filters_start(plan, panel);
    uint8_t *output = pynn_tail_output(&plan->tail, job->nodes);
    size_t size = plan->kernels->size;
    size_t width = (size_t)plan->geometry.output.width;
    size_t channel = panel * p->panel_channels;
    size_t channels = pynn_panel_channels(p, panel);
    pynn_winograd_tile tile = {
        .row_stride = width * plan->tail.pitch,
        .pixel_stride = plan->tail.pitch,
        .biases = header,
        .finish = {NULL, p->bounds.low, p->bounds.high},
        .integer_finish = {NULL, header + p->scales_offset, p->range},
    };
    for (size_t y = 0; y < under->rows; y += size) {
        for (size_t x = 0; x < under->columns;
             x += size, points += p->panel_channels * sizeof(float)) {
            size_t pixel = under->first + y * width + x;
            size_t element = pixel * plan->tail.pitch + channel;
            tile.output = output + element * p->output_size;
            tile.finish.addend = pynn_tail_addend(&plan->tail, job->nodes, element);
            tile.rows = under->rows - y < size ? under->rows - y : size;
            tile.columns = under->columns - x < size ? under->columns - x : size;
            if (!plan->kernels->transform_output(points, plan->output_stride / sizeof(float),
                                                 channels, &tile)) {
                convolve_tile(job, pixel, channel, channels, &tile);
            }
        }
    }
    for (size_t y = 0; plan->tail.epilogue != NULL && y < under->rows; y++) {
        pynn_epilogue_apply(plan->tail.epilogue, job->nodes, under->first + y * width,
                            under->columns, channel, channels);
    }
}

static void strip_task(void *argument, size_t task, int32_t thread)
{
    const pynn_winograd_job *job = argument;
    const pynn_winograd *plan = job->plan;
    const pynn_convolution_geometry *g = &plan->geometry;
    const pynn_strips *s = &plan->strips;
    size_t image_strips = s->down * s->across;
    size_t part = task / (image_strips * g->input.batch);
    int32_t image = (int32_t)(task / image_strips % g->input.batch);
    const pynn_product *p = &plan->product;
    uint8_t *inputs = job->scratch + (size_t)thread * plan->scratch_bytes;
    uint8_t *outputs = inputs + plan->points * plan->input_stride;
    const uint8_t *data = job->nodes->inputs[PYNN_DATA]->data;
    pynn_strip strip = pynn_strips_fetch(s, p, data + (size_t)image * pynn_strips_image_bytes(s, p),
                                         task % image_strips, outputs);
    size_t pitch = s->pitch / p->staged_size;
    size_t stride = plan->input_stride / p->staged_size;
    for (size_t tile = 0; tile < strip.pixels; tile++) {
        plan->kernels->transform_input(strip.data + s->row_offsets[tile], pitch, s->channels,
                                       inputs + plan->tile_offsets[tile], stride);
    }
    int64_t size = (int64_t)plan->kernels->size;
    int64_t y = (int64_t)strip.y * size;
    int64_t x = (int64_t)strip.x * size;
    area under = {(size_t)(((int64_t)image * g->output.height + y) * g->output.width + x),
                  (size_t)pynn_min((int64_t)s->height * size, g->output.height - y),
                  (size_t)pynn_min((int64_t)s->width * size, g->output.width - x)};
    for (size_t i = part * p->panels / plan->parts; i < (part + 1) * p->panels / plan->parts; i++) {
        multiply_points(plan, inputs, strip.pixels, i, outputs);
        write_tiles(job, &under, i, outputs);
    }
}

void pynn_winograd_run(const void *argument, const pynn_execution *execution)
{
    const pynn_winograd *plan = argument;
    pynn_winograd_job job = {plan, execution->nodes, execution->scratch};
    size_t strips = plan->geometry.input.batch * plan->strips.down * plan->strips.across;
    pynn_parallel_for(execution->team, plan->parts * strips, strip_task, &job);
}

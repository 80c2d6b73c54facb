/* A strip of input tiles is transformed; each of a tile's points is then one matrix product with
 * the transformed filters; and the results are transformed back, one panel of channels at a time.
 *
 * The transforms mix a tile's pixels, so one infinity would spread to outputs that do not depend
 * on it. A tile with any result that is not finite is therefore computed again by definition. */
#include "operators/matrix/winograd.h"

#include "layers/convolution.h"
#include "operators/matrix/pack.h"
#include "operators/matrix/strips.h"
#include "operators/matrix/tail.h"

#include <math.h>
#include <string.h>

enum { TAPS = 3, MOST_POINTS = 6, LINE_FLOATS = PYNN_ALIGNMENT / sizeof(float) };

typedef struct {
    const pynn_winograd_kernels *kernels;
    pynn_product product; /* of one point */
    pynn_convolution_geometry geometry;
    pynn_strips strips; /* whose output pixels are tiles */
    pynn_tail tail;
    const float *filters;         /* [panel][point][input channel][width] */
    const uint32_t *tile_offsets; /* within one point of the transformed input */
    size_t points;
    size_t parts;        /* the tasks of one strip, which divide its panels among them */
    size_t tile_floats;  /* of one tile in one point of the transformed input */
    size_t input_stride; /* from one point to the next, in floats */
    size_t output_stride;
    size_t scratch_bytes; /* of one thread */
} winograd_plan;

typedef struct {
    const winograd_plan *plan;
    const pynn_node *nodes;
    uint8_t *scratch;
} winograd_job;

const char *pynn_winograd_obstacle(const pynn_node *node)
{
    pynn_convolution_geometry g = pynn_convolution_geometry_of(node);
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    if (node->inputs[PYNN_DATA]->dtype != PYNN_FLOAT32) {
        return "float32 data";
    }
    if (g.rows.size != TAPS || g.columns.size != TAPS) {
        return "a 3 x 3 filter";
    }
    if (g.rows.stride != 1 || g.columns.stride != 1) {
        return "a stride of 1";
    }
    if (g.rows.dilation != 1 || g.columns.dilation != 1) {
        return "a dilation of 1";
    }
    if (weights->shape.dims[3] != g.input.channels) {
        return "a single group";
    }
    return weights->data == NULL ? "constant weights" : NULL;
}

/* ---- Filters ---- */

typedef float four __attribute__((vector_size(16)));

static void taps_to_points(size_t size, four a, four b, four c, four points[MOST_POINTS])
{
    if (size == 2) {
        points[0] = a;
        points[1] = (a + c + b) * 0.5F;
        points[2] = (a + c - b) * 0.5F;
        points[3] = c;
        return;
    }
    points[0] = a * 0.25F;
    points[1] = (a + c + b) * (-1.0F / 6);
    points[2] = (a + c - b) * (-1.0F / 6);
    points[3] = (a + c * 4 + b * 2) * (1.0F / 24);
    points[4] = (a + c * 4 - b * 2) * (1.0F / 24);
    points[5] = c;
}

/* Transforms one input channel of up to four filters, which start at `from`. */
static void transform_filters(size_t size, const float *from, size_t count, size_t inputs,
                              float *to, size_t stride, size_t group)
{
    four taps[TAPS * TAPS] = {0};
    for (size_t filter = 0; filter < count; filter++) {
        for (size_t tap = 0; tap < PYNN_COUNT_OF(taps); tap++) {
            taps[tap][filter] = from[(filter * PYNN_COUNT_OF(taps) + tap) * inputs];
        }
    }
    four columns[TAPS][MOST_POINTS];
    for (size_t x = 0; x < TAPS; x++) {
        taps_to_points(size, taps[x], taps[TAPS + x], taps[TAPS + TAPS + x], columns[x]);
    }
    for (size_t y = 0; y < size + 2; y++) {
        four points[MOST_POINTS];
        taps_to_points(size, columns[0][y], columns[1][y], columns[2][y], points);
        for (size_t x = 0; x < size + 2; x++, to += stride) {
            for (size_t filter = 0; group > 1 && filter < 4; filter++) {
                to[filter * group] = points[x][filter];
            }
            if (group == 1) {
                memcpy(to, &points[x], sizeof points[x]);
            }
        }
    }
}

/* The floats of one point of a panel. The extra line keeps the points out of each other's way in
 * the cache while they are written. */
static size_t point_floats(const pynn_product *product, size_t panel)
{
    size_t width = pynn_round_up(pynn_panel_channels(product, panel), product->tile->lanes);
    return pynn_round_up(width * pynn_round_up(product->depth, product->tile->group), LINE_FLOATS) +
           LINE_FLOATS;
}

static size_t panel_start(const winograd_plan *plan, size_t panel)
{
    return panel * plan->points * point_floats(&plan->product, 0);
}

static void pack_filters(const void *argument, void *packed)
{
    const winograd_job *job = argument;
    const pynn_product *p = &job->plan->product;
    const float *weights = job->nodes->inputs[PYNN_WEIGHTS]->data;
    for (size_t panel = 0; panel < p->panels; panel++) {
        size_t channels = pynn_panel_channels(p, panel);
        size_t width = pynn_round_up(channels, p->tile->lanes);
        size_t stride = point_floats(p, panel);
        size_t group = p->tile->group;
        float *start = (float *)packed + panel_start(job->plan, panel);
        for (size_t input = 0; input < pynn_round_up(p->depth, group); input++) {
            float *to = start + input / group * group * width + input % group;
            for (size_t c = 0; c < width; c += 4) {
                size_t count = c < channels && input < p->depth
                                   ? (size_t)pynn_min((int64_t)(channels - c), 4)
                                   : 0;
                size_t first = (panel * p->panel_channels + c) * TAPS * TAPS * p->depth + input;
                transform_filters(job->plan->kernels->size, weights + (count > 0 ? first : 0),
                                  count, p->depth, to + c * group, stride, group);
            }
        }
    }
}

/* ---- Running ---- */

static double convolve_pixel(const winograd_job *job, size_t pixel, size_t channel)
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

static void convolve_tile(const winograd_job *job, size_t pixel, size_t first_channel,
                          size_t channels, const pynn_winograd_tile *tile)
{
    for (size_t i = 0; i < tile->rows * tile->columns; i++) {
        size_t offset = i / tile->columns * job->plan->geometry.output.width + i % tile->columns;
        for (size_t c = 0; c < channels; c++) {
            size_t at = offset * tile->pixel_stride + c;
            double sum = convolve_pixel(job, pixel + offset, first_channel + c);
            float value = (float)(sum + (tile->biases != NULL ? tile->biases[c] : 0));
            value += tile->finish.addend != NULL ? tile->finish.addend[at] : 0;
            tile->output[at] = (float)pynn_clamp_real(value, job->plan->product.bounds);
        }
    }
}

static void multiply_points(const winograd_plan *plan, const float *inputs, size_t tiles,
                            size_t panel, float *outputs)
{

    static const uint32_t start = 0;
    const pynn_product *p = &plan->product;
    const float *filters = plan->filters + panel_start(plan, panel);
    size_t stride = point_floats(p, panel);
    size_t width = pynn_round_up(pynn_panel_channels(p, panel), p->tile->lanes);
    for (size_t point = 0; point < plan->points; point++, filters += stride) {
        p->multiply_floats(&(pynn_matrix_rows){inputs + point * plan->input_stride,
                                               plan->tile_offsets, &start, tiles, 1, p->depth},
                           &(pynn_matrix_panel){filters, pynn_no_biases, filters + stride, width,
                                                outputs + point * plan->output_stride,
                                                p->panel_channels * sizeof(float)},
                           &(pynn_float_finish){NULL, -INFINITY, INFINITY});
    }
}

/* The output pixels under a strip of tiles. */
typedef struct {
    size_t first;
    size_t rows;
    size_t columns;
} area;

static void write_tiles(const winograd_job *job, const area *under, size_t panel,
                        const float *points)
{
    const winograd_plan *plan = job->plan;
    const pynn_product *p = &plan->product;
    const pynn_tensor *bias = job->nodes->inputs[PYNN_BIAS];
    float *output = pynn_tail_output(&plan->tail, job->nodes);
    size_t size = plan->kernels->size;
    size_t width = (size_t)plan->geometry.output.width;
    size_t channel = panel * p->panel_channels;
    size_t channels = pynn_panel_channels(p, panel);
    pynn_winograd_tile tile = {
        .row_stride = width * p->channels,
        .pixel_stride = p->channels,
        .biases = bias != NULL ? (const float *)bias->data + channel : NULL,
        .finish = {NULL, p->bounds.low, p->bounds.high},
    };
    for (size_t y = 0; y < under->rows; y += size) {
        for (size_t x = 0; x < under->columns; x += size, points += p->panel_channels) {
            size_t pixel = under->first + y * width + x;
            size_t element = pixel * p->channels + channel;
            tile.output = output + element;
            tile.finish.addend = pynn_tail_addend(&plan->tail, job->nodes, element);
            tile.rows = under->rows - y < size ? under->rows - y : size;
            tile.columns = under->columns - x < size ? under->columns - x : size;
            if (!plan->kernels->transform_output(points, plan->output_stride, channels, &tile)) {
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
    const winograd_job *job = argument;
    const winograd_plan *plan = job->plan;
    const pynn_convolution_geometry *g = &plan->geometry;
    const pynn_strips *s = &plan->strips;
    size_t image_strips = s->down * s->across;
    size_t part = task / (image_strips * g->input.batch);
    int32_t image = (int32_t)(task / image_strips % g->input.batch);
    float *inputs = (float *)(job->scratch + (size_t)thread * plan->scratch_bytes);
    float *outputs = inputs + plan->points * plan->input_stride;
    const float *data = job->nodes->inputs[PYNN_DATA]->data;
    pynn_strip strip =
        pynn_strips_fetch(s, &plan->product, data + pynn_image_index(&g->input, image, 0, 0, 0),
                          task % image_strips, outputs);
    for (size_t tile = 0; tile < strip.pixels; tile++) {
        plan->kernels->transform_input((const float *)(strip.data + s->row_offsets[tile]),
                                       s->pitch / sizeof(float), s->channels,
                                       inputs + tile * plan->tile_floats, plan->input_stride);
    }
    int64_t size = (int64_t)plan->kernels->size;
    int64_t y = (int64_t)strip.y * size;
    int64_t x = (int64_t)strip.x * size;
    area under = {(size_t)(((int64_t)image * g->output.height + y) * g->output.width + x),
                  (size_t)pynn_min((int64_t)s->height * size, g->output.height - y),
                  (size_t)pynn_min((int64_t)s->width * size, g->output.width - x)};
    size_t panels = plan->product.panels;
    for (size_t i = part * panels / plan->parts; i < (part + 1) * panels / plan->parts; i++) {
        multiply_points(plan, inputs, strip.pixels, i, outputs);
        write_tiles(job, &under, i, outputs);
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const winograd_plan *plan = argument;
    winograd_job job = {plan, execution->nodes, execution->scratch};
    size_t strips = plan->geometry.input.batch * plan->strips.down * plan->strips.across;
    pynn_parallel_for(execution->team, plan->parts * strips, strip_task, &job);
}

/* ---- Planning ---- */

/* The time of `steps` vector multiplications, in those units, whose `bytes` of weights stream in
 * from beyond the caches meanwhile. */
static double with_weights(double steps, double bytes)
{
    double fetching = bytes * (bytes > 1 << 20 ? 0.45 : 0.2);
    return fmax(steps, fetching) + 0.25 * fmin(steps, fetching);
}

/* Estimates the time for one image: with tiles of this size, or directly for 0. */
static double cost(const pynn_convolution_geometry *g, size_t lanes, size_t size)
{
    const double input_transform = 12;
    const double output_transform = 10;
    double inputs = g->input.channels;
    double input_vectors = (double)pynn_divide_up((size_t)g->input.channels, lanes);
    double output_vectors = (double)pynn_divide_up((size_t)g->output.channels, lanes);
    double point_bytes = inputs * output_vectors * (double)(lanes * sizeof(float));
    if (size == 0) {
        double pixels = (double)g->output.height * g->output.width;
        return with_weights(pixels * TAPS * TAPS * inputs * output_vectors,
                            TAPS * TAPS * point_bytes);
    }
    double points = (double)((size + 2) * (size + 2));
    double tiles = (double)(pynn_divide_up((size_t)g->output.height, size) *
                            pynn_divide_up((size_t)g->output.width, size));
    return with_weights(points * (tiles + 2) * inputs * output_vectors, points * point_bytes) +
           points * tiles * (input_transform * input_vectors + output_transform * output_vectors);
}

static pynn_window tiles_along(const pynn_window *window, size_t size)
{
    return (pynn_window){window->input,
                         (int32_t)size + 2,
                         (int32_t)size,
                         1,
                         window->before,
                         0,
                         (int32_t)pynn_divide_up((size_t)window->output, size)};
}

static pynn_status divide(const pynn_offer *offer, winograd_plan *plan, pynn_error *error)
{
    enum { STRIP_TILES = 56, CACHED_FILTER_BYTES = 768 << 10 };
    const pynn_product *p = &plan->product;
    pynn_strips *s = &plan->strips;
    *s = (pynn_strips){tiles_along(&plan->geometry.rows, plan->kernels->size),
                       tiles_along(&plan->geometry.columns, plan->kernels->size), p->depth};
    size_t threads = (size_t)offer->threads;
    size_t all_tiles = (size_t)s->rows.output * (size_t)s->columns.output;
    bool cached = plan->points * p->packed_bytes <= CACHED_FILTER_BYTES;
    size_t multiple = 1;
    plan->parts = 1;
    if ((size_t)plan->geometry.input.batch % threads != 0) {
        if (all_tiles < threads * (cached ? STRIP_TILES / 4 : STRIP_TILES)) {
            plan->parts = threads < p->panels ? threads : p->panels;
        }
        multiple = pynn_divide_up(threads, plan->parts);
    }
    return pynn_strips_plan(s, p, STRIP_TILES, multiple, offer->region, error);
}

static pynn_status lay_out_scratch(const pynn_offer *offer, winograd_plan *plan, pynn_error *error)
{
    const pynn_product *p = &plan->product;
    size_t tiles = plan->strips.height * plan->strips.width;
    plan->tile_floats = pynn_round_up(p->depth, p->kernels->real->tile.lanes);
    /* An odd number of lines apart, the points fall in different sets of the cache. */
    plan->input_stride = (pynn_divide_up(tiles * plan->tile_floats, LINE_FLOATS) | 1) * LINE_FLOATS;
    plan->output_stride =
        (pynn_divide_up(tiles * p->panel_channels, LINE_FLOATS) | 1) * LINE_FLOATS;
    /* The staged strip is no longer needed when the outputs take its place. */
    size_t output_bytes = plan->points * plan->output_stride * sizeof(float);
    plan->scratch_bytes =
        plan->points * plan->input_stride * sizeof(float) +
        (size_t)pynn_max((int64_t)output_bytes, (int64_t)plan->strips.scratch_bytes);
    uint32_t *offsets = pynn_region_reserve(offer->region, tiles, sizeof *offsets, error);
    PYNN_TRY_POINTER(offsets, error);
    for (size_t tile = 0; tile < tiles; tile++) {
        offsets[tile] = (uint32_t)(tile * plan->tile_floats * sizeof(float));
    }
    plan->tile_offsets = offsets;
    return PYNN_OK;
}

pynn_status pynn_winograd_plan(const pynn_offer *offer, const pynn_product *product,
                               pynn_operation *operation, pynn_error *error)
{
    pynn_convolution_geometry g = pynn_convolution_geometry_of(offer->nodes);
    const pynn_winograd_kernels *kernels = product->kernels->real->winograd;
    size_t lanes = product->kernels->real->tile.lanes;
    kernels += cost(&g, lanes, kernels[1].size) < cost(&g, lanes, kernels[0].size);
    if (offer->method != PYNN_METHOD_WINOGRAD &&
        cost(&g, lanes, kernels->size) > 0.9 * cost(&g, lanes, 0)) {
        return PYNN_OK;
    }
    winograd_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    *plan = (winograd_plan){kernels, *product, g};
    plan->points = (kernels->size + 2) * (kernels->size + 2);
    pynn_product_shape(&plan->product, (size_t)g.output.channels, 1, (size_t)g.input.channels);
    PYNN_TRY(divide(offer, plan, error));
    if (plan->strips.row_offsets == NULL) {
        return PYNN_OK;
    }
    PYNN_TRY(lay_out_scratch(offer, plan, error));
    PYNN_TRY(pynn_tail_plan(offer, &plan->product.bounds, &plan->tail, error));
    winograd_job job = {plan, offer->nodes};
    plan->filters = pynn_offer_pack(offer, 0, (uint32_t)kernels->size,
                                    panel_start(plan, plan->product.panels) * sizeof(float),
                                    pack_filters, &job, error);
    PYNN_TRY_POINTER(plan->filters, error);
    *operation = (pynn_operation){run, plan, kernels->name, plan->tail.node_count,
                                  (size_t)offer->threads * plan->scratch_bytes};
    return PYNN_OK;
}

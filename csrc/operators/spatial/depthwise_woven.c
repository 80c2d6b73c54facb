/* Depthwise filters of 8-bit images. The padded image is woven, `group` rows at a time and each
 * just once, into a ring of rows in scratch memory. An output row's window then starts somewhere
 * within a woven row, so the weights are packed once for each such phase. */
#include "operators/spatial/depthwise.h"
#include "operators/weighted.h"
#include "tensor/elements.h"

#include <string.h>

enum { MOST_LANES = 16 };

/* The filter as it lies over the woven rows when its first row is row `phase` of one. */
typedef struct {
    int32_t count;     /* of woven rows that hold some of its rows; 0 if the phase never occurs */
    int32_t *distance; /* of each, from the first */
    size_t offset;     /* in the packed weights */
} phase_layout;

typedef struct {
    pynn_depthwise common;
    const pynn_woven_kernels *kernels;
    phase_layout phases[PYNN_MAX_GROUP];
    int32_t parts;  /* weights that exceed 8 bits are the sum of several, each with its own taps */
    int32_t merged; /* neighbouring pixels that count as one, so that their channels fill vectors */
    size_t width;   /* their channels, rounded up to whole vectors */
    size_t scales_offset;
    size_t biases_offset;
    size_t woven_size; /* of one element */
    size_t ring_rows;
    size_t ring_pitch;
    size_t ring_offset; /* in the scratch memory, after the list of taps */
    bool is_unsigned;
    pynn_byte_output output;
} woven_filter;

static size_t tap_count(const woven_filter *filter, const phase_layout *phase)
{
    return (size_t)phase->count * filter->common.geometry.columns.size * filter->parts;
}

static int32_t centered_weight(const pynn_tensor *weights, size_t index, int32_t zero_point)
{
    return (weights->dtype == PYNN_INT8 ? ((const int8_t *)weights->data)[index]
                                        : ((const uint8_t *)weights->data)[index]) -
           zero_point;
}

/* Up to one vector of channels, while it is packed. */
typedef struct {
    size_t count;
    int32_t channels[MOST_LANES];
    int32_t zero_points[MOST_LANES];
    uint32_t sums[MOST_LANES];    /* of the weights so far, wrapping */
    char *phases[PYNN_MAX_GROUP]; /* where each one's weights go; NULL if it never occurs */
} lane_set;

/* One weight for each lane, `group` elements apart. Its further parts are `part_step` on. */
static void store_tap(const woven_filter *filter, const int32_t *weights, size_t count,
                      void *packed, size_t first, size_t part_step)
{
    size_t group = filter->kernels->group;
    if (filter->kernels->form == PYNN_FORM_INT16) {
        for (size_t lane = 0; lane < count; lane++) {
            ((int16_t *)packed)[first + lane * group] = (int16_t)weights[lane];
        }
    } else if (filter->parts == 1) {
        for (size_t lane = 0; lane < count; lane++) {
            ((int8_t *)packed)[first + lane * group] = (int8_t)weights[lane];
        }
    } else {
        for (size_t lane = 0; lane < count; lane++) {
            int32_t weight = weights[lane];
            for (size_t to = first + lane * group; weight != 0; to += part_step) {
                int8_t part = (int8_t)pynn_clamp(weight, INT8_MIN, INT8_MAX);
                ((int8_t *)packed)[to] = part;
                weight -= part;
            }
        }
    }
}

static void pack_taps(const woven_filter *filter, const pynn_tensor *weights, lane_set *set)
{
    const pynn_convolution_geometry *g = &filter->common.geometry;
    int32_t group = (int32_t)filter->kernels->group;
    size_t tap_size = (size_t)filter->kernels->lanes * group;
    size_t part_step = g->columns.size * tap_size;
    size_t woven[PYNN_MAX_GROUP] = {0};
    for (int32_t ky = 0; ky < g->rows.size; ky++) {
        size_t starts[PYNN_MAX_GROUP] = {0};
        for (int32_t p = 0; p < PYNN_MAX_GROUP; p++) {
            int32_t row = p + ky * g->rows.dilation;
            woven[p] +=
                set->phases[p] != NULL && filter->phases[p].distance[woven[p]] != row / group;
            starts[p] = woven[p] * filter->parts * part_step + row % group;
        }
        for (int32_t kx = 0; kx < g->columns.size; kx++) {
            size_t from = ((size_t)ky * g->columns.size + kx) * g->output.channels;
            int32_t tap[MOST_LANES];
            for (size_t lane = 0; lane < set->count; lane++) {
                tap[lane] =
                    centered_weight(weights, from + set->channels[lane], set->zero_points[lane]);
                set->sums[lane] += (uint32_t)tap[lane];
            }
            for (int32_t p = 0; p < PYNN_MAX_GROUP; p++) {
                if (set->phases[p] != NULL) {
                    store_tap(filter, tap, set->count, set->phases[p], starts[p] + kx * tap_size,
                              part_step);
                }
            }
        }
    }
}

/* The kernels multiply values that still include their zero point, so the bias takes it out. */
static void pack_channels(const woven_filter *filter, const pynn_node *node, const lane_set *set,
                          int32_t *biases, void *scales)
{
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    int32_t zero = pynn_zero_point(node->inputs[PYNN_DATA], 0) - (filter->is_unsigned ? 128 : 0) +
                   (filter->kernels->form == PYNN_FORM_UINT8 ? 128 : 0);
    bool float_product = pynn_convolution_float_product(node);
    pynn_scaling scalings[MOST_LANES] = {0};
    for (size_t lane = 0; lane < set->count; lane++) {
        uint32_t given = bias != NULL ? (uint32_t)pynn_load_integer(bias, set->channels[lane]) : 0;
        biases[lane] = (int32_t)(given - (uint32_t)zero * set->sums[lane]);
        scalings[lane] = pynn_weighted_scaling(node, set->channels[lane], float_product);
    }
    filter->kernels->prepare_scales(scalings, filter->kernels->lanes, biases, scales);
}

static void pack(const void *argument, void *memory)
{
    const pynn_depthwise_source *source = argument;
    const woven_filter *filter = (const woven_filter *)source->filter;
    const pynn_tensor *weights = source->node->inputs[PYNN_WEIGHTS];
    size_t lanes = filter->kernels->lanes;
    uint32_t distinct = (uint32_t)filter->common.geometry.output.channels;
    char *packed = memset(memory, 0, filter->common.packed_bytes);
    for (size_t first = 0; first < filter->width; first += lanes) {
        lane_set set = {pynn_min(lanes, (size_t)distinct * filter->merged - first)};
        for (size_t lane = 0; lane < set.count; lane++) {
            set.channels[lane] = (int32_t)((uint32_t)(first + lane) % distinct);
            set.zero_points[lane] = pynn_zero_point(weights, set.channels[lane]);
        }
        for (int32_t p = 0; p < PYNN_MAX_GROUP; p++) {
            const phase_layout *phase = &filter->phases[p];
            if (phase->count > 0) {
                set.phases[p] =
                    packed + phase->offset + first * tap_count(filter, phase) * filter->woven_size;
            }
        }
        pack_taps(filter, weights, &set);
        pack_channels(filter, source->node, &set,
                      (int32_t *)(packed + filter->biases_offset) + first,
                      packed + filter->scales_offset + first * filter->kernels->scale_bytes);
    }
}

static char *ring_row(const woven_filter *filter, const pynn_band *band, int32_t index)
{
    return (char *)band->scratch + filter->ring_offset +
           (uint32_t)index % (uint32_t)filter->ring_rows * filter->ring_pitch;
}

static void weave_row(const woven_filter *filter, const pynn_band *band, int32_t index)
{
    const pynn_convolution_geometry *g = &filter->common.geometry;
    const pynn_woven_kernels *kernels = filter->kernels;
    const void *rows[PYNN_MAX_GROUP];
    const void *padding[PYNN_MAX_GROUP];
    for (uint32_t r = 0; r < kernels->group; r++) {
        rows[r] = pynn_band_row(&filter->common, band, (int64_t)index * kernels->group + r);
        padding[r] = filter->common.padding_row;
    }
    const int32_t columns[] = {g->columns.before, g->input.width, g->columns.after};
    char *to = ring_row(filter, band, index);
    for (int part = 0; part < 3; part++) {
        size_t count = (size_t)columns[part] * g->output.channels;
        if (count > 0) {
            kernels->weave(part == 1 ? rows : padding, filter->is_unsigned, count, to);
        }
        to += count * filter->woven_size;
    }
}

/* The woven row after the last that output row `y` reads. */
static int32_t woven_end(const woven_filter *filter, int32_t y)
{
    const pynn_window *rows = &filter->common.geometry.rows;
    return (y * rows->stride + (rows->size - 1) * rows->dilation) /
               (int32_t)filter->kernels->group +
           1;
}

static void run(const pynn_depthwise *common, const pynn_band *band)
{
    const woven_filter *filter = (const woven_filter *)common;
    const pynn_convolution_geometry *g = &common->geometry;
    int32_t group = (int32_t)filter->kernels->group;
    size_t pixel_bytes = g->output.channels * filter->woven_size;
    const void **taps = band->scratch;
    pynn_woven_row row = {
        .taps = taps,
        .run = g->columns.dilation == g->columns.stride * filter->merged ? g->columns.size : 1,
        .step = pixel_bytes * g->columns.stride * filter->merged,
        .pixels = (size_t)(g->output.width / filter->merged),
        .channels = (size_t)g->output.channels * filter->merged,
        .biases = (const int32_t *)((const char *)band->weights + filter->biases_offset),
        .scales = (const char *)band->weights + filter->scales_offset,
        .output = filter->output,
        .result = band->output,
    };
    int32_t woven = band->resumes ? woven_end(filter, band->first - 1) : 0;
    for (int32_t y = band->first; y < band->end; y++) {
        int32_t top = y * g->rows.stride / group;
        const phase_layout *phase = &filter->phases[y * g->rows.stride - top * group];
        for (woven = (int32_t)pynn_max(woven, top);
             woven <= top + phase->distance[phase->count - 1]; woven++) {
            weave_row(filter, band, woven);
        }
        row.tap_count = 0;
        for (int32_t i = 0; i < phase->count; i++) {
            const char *start = ring_row(filter, band, top + phase->distance[i]);
            for (int32_t part = 0; part < filter->parts; part++) {
                for (int32_t kx = 0; kx < g->columns.size; kx++) {
                    taps[row.tap_count++] = start + (size_t)kx * g->columns.dilation * pixel_bytes;
                }
            }
        }
        row.weights = (const char *)band->weights + phase->offset;
        filter->kernels->filter(&row);
        row.result = (char *)row.result + row.pixels * row.channels;
    }
}

/* How many int8 values it takes to sum to any weight less its zero point. */
static int32_t count_parts(const pynn_tensor *weights)
{
    pynn_range range = pynn_dtype_range(weights->dtype);
    int32_t parts = 1;
    for (int32_t i = 0; i == 0 || i < weights->quantization.count; i++) {
        int32_t zero_point = pynn_zero_point(weights, i);
        parts = (int32_t)pynn_max(
            parts, (int64_t)pynn_divide_up((size_t)(range.high - zero_point), INT8_MAX));
        parts = (int32_t)pynn_max(
            parts, (int64_t)pynn_divide_up((size_t)(zero_point - range.low), -INT8_MIN));
    }
    return parts;
}

static int32_t choose_merged(const pynn_convolution_geometry *g, size_t lanes)
{
    int32_t merged = 1;
    while (g->columns.stride == 1 && merged < 4 &&
           (size_t)g->output.channels * merged % lanes != 0 &&
           g->output.channels < 4 * (int32_t)lanes && g->output.width % (2 * merged) == 0) {
        merged *= 2;
    }
    return merged;
}

static pynn_status lay_out_phases(woven_filter *filter, pynn_region *region, size_t *most_taps,
                                  pynn_error *error)
{
    const pynn_window *rows = &filter->common.geometry.rows;
    int32_t group = (int32_t)filter->kernels->group;
    for (int32_t y = 0; y < group && y < rows->output; y++) {
        int32_t p = y * rows->stride % group;
        phase_layout *phase = &filter->phases[p];
        if (phase->count > 0) {
            continue;
        }
        phase->distance = pynn_region_alloc(region, rows->size, sizeof *phase->distance, error);
        PYNN_TRY_POINTER(phase->distance, error);
        for (int32_t ky = 0; ky < rows->size; ky++) {
            int32_t distance = (p + ky * rows->dilation) / group;
            if (ky == 0 || distance != phase->distance[phase->count - 1]) {
                phase->distance[phase->count++] = distance;
            }
        }
        phase->offset = filter->common.packed_bytes;
        filter->common.packed_bytes += pynn_round_up(
            filter->width * tap_count(filter, phase) * filter->woven_size, PYNN_ALIGNMENT);
        filter->common.variant |= 1U << p;
        filter->ring_rows =
            (size_t)pynn_max((int64_t)filter->ring_rows, phase->distance[phase->count - 1] + 1);
        *most_taps = (size_t)pynn_max((int64_t)*most_taps, (int64_t)tap_count(filter, phase));
    }
    return PYNN_OK;
}

pynn_status pynn_depthwise_plan_woven(const pynn_offer *offer, const pynn_depthwise *common,
                                      const pynn_depthwise **planned, pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    const pynn_woven_kernels *kernels = offer->backend->spatial->woven;
    const pynn_convolution_geometry *g = &common->geometry;
    woven_filter *filter = pynn_region_alloc(offer->region, 1, sizeof *filter, error);
    PYNN_TRY_POINTER(filter, error);
    bool widened = kernels->form == PYNN_FORM_INT16;
    *filter = (woven_filter){
        *common,
        kernels,
        .parts = widened ? 1 : count_parts(node->inputs[PYNN_WEIGHTS]),
        .merged = choose_merged(g, kernels->lanes),
        .woven_size = (size_t)kernels->group * (widened ? 2 : 1),
        .is_unsigned = node->inputs[PYNN_DATA]->dtype == PYNN_UINT8,
        .output =
            pynn_byte_output_of(node, ((const pynn_convolution *)node->descriptor)->activation,
                                pynn_convolution_float_product(node)),
    };
    filter->width = pynn_round_up((size_t)g->output.channels * filter->merged, kernels->lanes);
    size_t most_taps = 0;
    PYNN_TRY(lay_out_phases(filter, offer->region, &most_taps, error));
    filter->scales_offset = filter->common.packed_bytes;
    filter->biases_offset =
        filter->scales_offset + pynn_round_up(filter->width * kernels->scale_bytes, PYNN_ALIGNMENT);
    filter->common.packed_bytes = filter->biases_offset + filter->width * sizeof(int32_t);
    filter->common.variant |= (uint32_t)filter->merged << PYNN_MAX_GROUP;

    size_t columns = (size_t)g->columns.before + g->input.width + g->columns.after +
                     (size_t)PYNN_WOVEN_TILE * g->columns.stride * filter->merged;
    filter->ring_pitch = pynn_round_up(
        (columns * g->output.channels + kernels->lanes) * filter->woven_size, PYNN_ALIGNMENT);
    filter->ring_offset = pynn_round_up(most_taps * sizeof(void *), PYNN_ALIGNMENT);
    filter->common.scratch_bytes = pynn_size_add(
        filter->ring_offset, pynn_size_multiply(filter->ring_rows, filter->ring_pitch));
    filter->common.run = run;
    filter->common.pack = pack;
    filter->common.method = "depthwise_woven";
    *planned = &filter->common;
    return PYNN_OK;
}

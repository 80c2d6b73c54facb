/* Depthwise filters of float and int16 images, whose kernels read the image as it is. */
#include "operators/spatial/depthwise.h"
#include "operators/weighted.h"
#include "tensor/elements.h"

#include <string.h>

/* The sum of this many products of an int16 and a 9-bit weight fits 32 bits. */
enum { MOST_INT16_TAPS = 256 };

typedef struct {
    pynn_depthwise common;
    pynn_filter_kernel *kernel;
    size_t lanes;
    int32_t phases; /* a dilated row is this many interleaved rows without dilation */
    bool pairs;     /* the kernel makes two rows at once */
    pynn_bounds bounds;

    bool is_int16;
    bool wide;
    int32_t zero_point;
    pynn_range range;
    size_t finish_offset; /* in the packed weights: one pynn_word_channel per channel */
    size_t sums_offset;   /* in the scratch memory */
} direct_filter;

static size_t taps_of(const direct_filter *filter)
{
    return (size_t)filter->common.geometry.rows.size * filter->common.geometry.columns.size;
}

static void pack(const void *argument, void *packed)
{
    const pynn_depthwise_source *source = argument;
    const direct_filter *filter = (const direct_filter *)source->filter;
    const pynn_tensor *weights = source->node->inputs[PYNN_WEIGHTS];
    const pynn_tensor *bias = source->node->inputs[PYNN_BIAS];
    size_t channels = (size_t)filter->common.geometry.output.channels;
    size_t taps = taps_of(filter);
    size_t lanes = filter->lanes;
    memset(packed, 0, filter->finish_offset);
    for (size_t c = 0; c < channels; c++) {
        size_t first = c / lanes * lanes * (taps + 1) + c % lanes;
        if (filter->is_int16) {
            ((pynn_word_channel *)((char *)packed + filter->finish_offset))[c] =
                (pynn_word_channel){bias != NULL ? pynn_load_integer(bias, c) : 0,
                                    pynn_weighted_scaling(source->node, (int32_t)c, false)};
        } else if (bias != NULL) {
            ((float *)packed)[first] = (float)pynn_load_real(bias, c);
        }
        for (size_t t = 0; t < taps; t++) {
            size_t from = t * channels + c;
            size_t to = first + (t + 1) * lanes;
            if (filter->is_int16) {
                ((int32_t *)packed)[to] = (int32_t)pynn_load_integer(weights, from) -
                                          pynn_zero_point(weights, (int32_t)c);
            } else {
                ((float *)packed)[to] = weights->dtype == PYNN_FLOAT32
                                            ? ((const float *)weights->data)[from]
                                            : (float)pynn_load_real(weights, from);
            }
        }
    }
}

static void finish_int16(const direct_filter *filter, const pynn_band *band, const int32_t *sums,
                         int16_t *output)
{
    const pynn_word_channel *finish =
        (const void *)((const char *)band->weights + filter->finish_offset);
    const pynn_image *image = &filter->common.geometry.output;
    for (int32_t x = 0; x < image->width; x++) {
        for (int32_t c = 0; c < image->channels; c++) {
            uint64_t total = (uint64_t)finish[c].offset + (uint64_t)(int64_t)*sums++;
            int64_t scaled =
                pynn_scale_sum(filter->wide ? (int64_t)total : (int32_t)total, &finish[c].scaling);
            *output++ = (int16_t)pynn_clamp(scaled + filter->zero_point, filter->range.low,
                                            filter->range.high);
        }
    }
}

/* The output columns phase, phase + phases, ... of one row or of a pair. */
static void run_phase(const direct_filter *filter, const pynn_band *band, int32_t y, bool pair,
                      int32_t phase, char *output)
{
    const pynn_convolution_geometry *g = &filter->common.geometry;
    int32_t phases = filter->phases;
    size_t channels = (size_t)g->output.channels;
    size_t pixel_bytes = channels * filter->common.element_size;
    int32_t start = phase - g->columns.before;
    int32_t skipped = phases == 1 ? 0 : (start % phases + phases) % phases;
    const void **rows = band->scratch;
    for (int32_t r = 0; r < g->rows.size + pair; r++) {
        const char *row =
            pynn_band_row(&filter->common, band, y * g->rows.stride + r * g->rows.dilation);
        rows[r] = row + skipped * pixel_bytes;
    }
    filter->kernel(&(pynn_filter_row){
        .rows = rows,
        .filter_rows = g->rows.size,
        .filter_columns = g->columns.size,
        .stride = g->columns.stride,
        .dilation = g->columns.dilation / phases,
        .first_column = (start - skipped) / phases,
        .width = (g->input.width - skipped + phases - 1) / phases,
        .pixels = (g->output.width - phase + phases - 1) / phases,
        .channels = channels,
        .input_step = channels * phases,
        .weights = band->weights,
        .low = filter->bounds.low,
        .high = filter->bounds.high,
        .output = output + phase * pixel_bytes,
        .output_step = channels * phases,
        .second_output = pair ? output + (g->output.width + phase) * pixel_bytes : NULL,
    });
}

static void run(const pynn_depthwise *common, const pynn_band *band)
{
    const direct_filter *filter = (const direct_filter *)common;
    const pynn_image *image = &common->geometry.output;
    size_t row_bytes = (size_t)image->width * image->channels * common->element_size;
    char *sums = (char *)band->scratch + filter->sums_offset;
    for (int32_t y = band->first; y < band->end;) {
        char *output = (char *)band->output + (y - band->first) * row_bytes;
        bool pair = filter->pairs && y + 1 < band->end;
        for (int32_t phase = 0; phase < filter->phases; phase++) {
            run_phase(filter, band, y, pair, phase, filter->is_int16 ? sums : output);
        }
        if (filter->is_int16) {
            finish_int16(filter, band, (const int32_t *)sums, (int16_t *)output);
        }
        y += pair ? 2 : 1;
    }
}

static void choose_float_kernel(const pynn_filter_kernels *kernels, bool generic,
                                direct_filter *filter)
{
    const pynn_window *rows = &filter->common.geometry.rows;
    const pynn_window *columns = &filter->common.geometry.columns;
    bool interleaves =
        columns->stride == 1 && columns->dilation <= pynn_min(columns->input, columns->output);
    filter->kernel = kernels->any;
    if (generic || rows->size != columns->size || (rows->size != 3 && rows->size != 5) ||
        columns->stride > 2 || (columns->dilation > 1 && !interleaves)) {
        return;
    }
    filter->kernel = kernels->square[rows->size == 5][columns->stride == 2];
    filter->common.method = rows->size == 3 ? "depthwise_3x3" : "depthwise_5x5";
    filter->phases = columns->dilation;
    filter->pairs =
        rows->size == 3 && columns->stride == 1 && rows->stride == 1 && rows->dilation == 1;
}

pynn_status pynn_depthwise_plan_direct(const pynn_offer *offer, const pynn_depthwise *common,
                                       const pynn_depthwise **planned, pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    const pynn_window_kernels *kernels = offer->backend->spatial->windows;
    const pynn_convolution *d = node->descriptor;
    const pynn_image *image = &common->geometry.output;
    const pynn_tensor *data = node->inputs[PYNN_DATA];
    direct_filter filter = {*common, .lanes = kernels->lanes, .phases = 1,
                            .bounds = pynn_clamp_bounds(d->activation)};
    filter.common.run = run;
    filter.common.pack = pack;
    filter.common.method = "depthwise";
    filter.finish_offset =
        pynn_round_up(image->channels, filter.lanes) * (taps_of(&filter) + 1) * sizeof(float);
    filter.common.packed_bytes = filter.finish_offset;
    filter.sums_offset =
        pynn_round_up(((size_t)common->geometry.rows.size + 1) * sizeof(void *), PYNN_ALIGNMENT);
    filter.common.scratch_bytes = filter.sums_offset;
    if (data->dtype == PYNN_FLOAT32 || data->dtype == PYNN_FLOAT16) {
        choose_float_kernel(&kernels->filters[data->dtype == PYNN_FLOAT16],
                            offer->method == PYNN_METHOD_DEPTHWISE_GENERIC, &filter);
    } else if (data->dtype == PYNN_INT16 && pynn_zero_point(data, 0) == 0 &&
               taps_of(&filter) <= MOST_INT16_TAPS &&
               pynn_dtype_in(node->inputs[PYNN_WEIGHTS]->dtype, PYNN_8_BIT)) {
        filter.kernel = kernels->filter_int16;
        filter.is_int16 = true;
        filter.wide = pynn_weighted_is_wide(node);
        filter.zero_point = pynn_zero_point(node->outputs[0], 0);
        filter.range = pynn_clamp_range(d->activation, node->outputs[0]);
        filter.common.packed_bytes += image->channels * sizeof(pynn_word_channel);
        filter.common.scratch_bytes +=
            pynn_round_up((size_t)image->width * image->channels * sizeof(int32_t), PYNN_ALIGNMENT);
    } else {
        return PYNN_OK;
    }
    *planned = pynn_region_copy(offer->region, &filter, 1, sizeof filter, error);
    PYNN_TRY_POINTER(*planned, error);
    return PYNN_OK;
}

/* Calls the micro-kernels for a product's panels. */
#include "operators/matrix/product.h"

#include <math.h>

_Alignas(PYNN_ALIGNMENT) const float pynn_no_biases[PYNN_MAX_PANEL] = {0};

static pynn_matrix_panel panel_at(const pynn_product *p, const pynn_product_call *call,
                                  size_t index)
{
    const uint8_t *start = (const uint8_t *)call->packed + index * p->panel_bytes;
    /* A single tile gains nothing from the next panel unless that stays in the cache meanwhile. */
    bool fetches = index + 1 < call->end_panel &&
                   (call->rows.rows > p->tile->rows || p->panel_bytes <= PYNN_SLICE_BYTES);
    const uint8_t *next = fetches ? start + p->panel_bytes : start;
    return (pynn_matrix_panel){
        .weights = start + p->weights_offset,
        .biases = start,
        .upcoming = next,
        .channels = pynn_panel_channels(p, index),
        .output = (uint8_t *)call->output + index * p->panel_channels * p->output_size,
        .output_stride = call->output_stride,
    };
}

/* Multiplies by a long panel in slices that stay in the cache while all rows pass over them. The
 * output carries the sums from one slice to the next. */
static void multiply_slices(const pynn_product *p, const pynn_matrix_rows *rows,
                            const pynn_matrix_panel *whole, const pynn_float_finish *finish)
{
    size_t step_bytes = pynn_round_up(whole->channels, p->tile->lanes) * sizeof(float);
    pynn_matrix_panel panel = *whole;
    pynn_float_finish partial = {finish->addend, -INFINITY, INFINITY};
    for (size_t segment = 0; segment < p->segments; segment += p->slice_segments) {
        for (size_t done = 0; done < p->depth; done += p->slice_depth) {
            pynn_matrix_rows slice = {
                (const float *)rows->data + done,
                rows->row_offsets,
                rows->segment_offsets + segment,
                rows->rows,
                (size_t)pynn_min((int64_t)p->slice_segments, (int64_t)(p->segments - segment)),
                (size_t)pynn_min((int64_t)p->slice_depth, (int64_t)(p->depth - done))};
            const void *next =
                (const uint8_t *)panel.weights +
                slice.segments * pynn_round_up(slice.depth, p->tile->group) * step_bytes;
            panel.upcoming = next;
            if (segment + slice.segments == p->segments && done + slice.depth == p->depth) {
                partial = (pynn_float_finish){partial.addend, finish->low, finish->high};
                panel.upcoming = whole->upcoming;
            }
            p->multiply_floats(&slice, &panel, &partial);
            panel.weights = next;
            panel.biases = pynn_no_biases;
            partial.addend = panel.output;
        }
    }
}

static void run_floats(const pynn_product *p, const pynn_product_call *call)
{
    bool sliced = p->weight_size == sizeof(float) &&
                  p->slice_segments * p->slice_depth < p->segments * p->depth &&
                  call->rows.rows > p->tile->rows;
    pynn_float_finish finish = {NULL, p->bounds.low, p->bounds.high};
    for (size_t index = call->first_panel; index < call->end_panel; index++) {
        pynn_matrix_panel panel = panel_at(p, call, index);
        finish.addend = call->addend != NULL ? call->addend + index * p->panel_channels : NULL;
        finish.scales = (const void *)((const uint8_t *)panel.biases + p->scales_offset);
        if (sliced) {
            multiply_slices(p, &call->rows, &panel, &finish);
        } else {
            p->multiply_floats(&call->rows, &panel, &finish);
        }
    }
}

/* What the weights' zero point adds to each row's sums, or NULL for nothing. */
static const int32_t *row_terms(const pynn_product *p, const pynn_matrix_rows *rows, int32_t *terms)
{
    const pynn_integer_matrix *integer = p->kernels->integer;
    if (p->weight_zero_point == 0 || integer->weight_form == PYNN_FORM_INT16) {
        return NULL;
    }
    integer->sum_rows(rows, -p->weight_zero_point, terms);
    return terms;
}

static void run_bytes(const pynn_product *p, const pynn_product_call *call)
{
    int32_t terms[PYNN_MAX_PRODUCT_ROWS];
    pynn_integer_finish finish = {row_terms(p, &call->rows, terms), NULL, p->range};
    for (size_t index = call->first_panel; index < call->end_panel; index++) {
        pynn_matrix_panel panel = panel_at(p, call, index);
        if (p->kind == PYNN_PRODUCT_BYTES) {
            finish.scales = (const uint8_t *)panel.biases + p->scales_offset;
        }
        p->multiply_integers(&call->rows, &panel, &finish);
    }
}

/* The sums pass through the output, a few tiles at a time so that they stay in the cache. */
static void run_dynamic(const pynn_product *p, const pynn_product_call *call)
{
    enum { TILES = 8 };
    size_t stride = call->output_stride / sizeof(float);
    size_t block = TILES * (size_t)p->tile->rows;
    int32_t storage[PYNN_MAX_PRODUCT_ROWS];
    const int32_t *terms = row_terms(p, &call->rows, storage);
    for (size_t index = call->first_panel; index < call->end_panel; index++) {
        pynn_matrix_panel panel = panel_at(p, call, index);
        const pynn_dynamic_channels *channels =
            (const void *)((const uint8_t *)panel.biases + p->scales_offset);
        pynn_matrix_rows rows = call->rows;
        for (size_t row = 0; row < call->rows.rows; row += block) {
            size_t at = row * stride + index * p->panel_channels;
            rows.row_offsets = call->rows.row_offsets + row;
            rows.rows = pynn_min(call->rows.rows - row, block);
            panel.output = (float *)call->output + at;
            p->multiply_integers(&rows, &panel,
                                 &(pynn_integer_finish){terms != NULL ? terms + row : NULL});
            p->kernels->real->dynamic->scale_sums(
                &(pynn_dynamic_sums){panel.output,
                                     rows.rows,
                                     panel.channels,
                                     stride,
                                     call->steps + row * call->steps_stride,
                                     call->steps_stride,
                                     channels->weight_sums,
                                     channels->biases,
                                     {call->addend != NULL ? call->addend + at : NULL,
                                      p->bounds.low, p->bounds.high, channels->scales}});
        }
    }
}

enum { WORD_ROWS = 24 };

typedef int32_t plane_sums[WORD_ROWS][PYNN_MAX_PANEL];

static inline int64_t join_planes(plane_sums sums[2], size_t planes, size_t r, size_t c,
                                  int64_t offset)
{
    int64_t sum = planes == 1 ? sums[0][r][c] : sums[0][r][c] * 256LL + sums[1][r][c];
    return (int64_t)((uint64_t)sum + (uint64_t)offset);
}

/* pynn_rescale_wide for the usual int16 layer, with what depends on the channel done once. */
static bool finish_usual_words(const pynn_product *p, plane_sums sums[2], size_t rows, size_t c,
                               pynn_word_channel channel, const pynn_matrix_panel *panel)
{
    const int64_t bound = (int64_t)1 << 46;
    pynn_multiplier multiplier = channel.scaling.multiplier;
    if (channel.scaling.method != PYNN_BY_WIDE_POINT || p->output != PYNN_INT16 ||
        multiplier.shift >= 15 || channel.offset < -bound || channel.offset > bound) {
        return false;
    }
    int32_t shift = 15 - multiplier.shift;
    int64_t mantissa = pynn_min(((int64_t)multiplier.mantissa + (1 << 15)) >> 16, INT16_MAX);
    int64_t addend =
        channel.offset * mantissa + (2 * p->range.zero_point + 1) * ((int64_t)1 << (shift - 1));
    int64_t low = p->range.low;
    int64_t high = p->range.high;
    size_t stride = panel->output_stride / sizeof(int16_t);
    int16_t *output = (int16_t *)panel->output + c;
    for (size_t r = 0; r < rows; r++) {
        output[r * stride] = (int16_t)pynn_clamp(
            (join_planes(sums, 2, r, c, 0) * mantissa + addend) >> shift, low, high);
    }
    return true;
}

static void finish_words(const pynn_product *p, plane_sums sums[2], size_t rows,
                         const pynn_matrix_panel *panel)
{
    const pynn_word_channel *channels =
        (const void *)((const uint8_t *)panel->biases + p->scales_offset);
    for (size_t c = 0; c < panel->channels; c++) {
        if (finish_usual_words(p, sums, rows, c, channels[c], panel)) {
            continue;
        }
        for (size_t r = 0; r < rows; r++) {
            void *output = (uint8_t *)panel->output + r * panel->output_stride;
            int64_t sum = join_planes(sums, p->planes, r, c, channels[c].offset);
            if (p->output == PYNN_INT64) {
                ((int64_t *)output)[c] = sum;
                continue;
            }
            if (p->output == PYNN_INT32) {
                ((int32_t *)output)[c] = (int32_t)sum;
                continue;
            }
            int64_t value = pynn_scale_sum(p->wide ? sum : (int32_t)sum, &channels[c].scaling);
            value = pynn_clamp(value + p->range.zero_point, p->range.low, p->range.high);
            if (p->output_size == 1) {
                ((uint8_t *)output)[c] = (uint8_t)value;
            } else {
                ((int16_t *)output)[c] = (int16_t)value;
            }
        }
    }
}

/* At most WORD_ROWS rows. */
static void run_words(const pynn_product *p, const pynn_product_call *call)
{
    pynn_matrix_rows rows[2] = {call->rows, call->rows};
    int32_t terms[2][WORD_ROWS];
    pynn_integer_finish finishes[2] = {0};
    for (size_t plane = 0; plane < p->planes; plane++) {
        rows[plane].data = (const uint8_t *)call->rows.data + plane * call->plane_bytes;
        finishes[plane].row_terms = row_terms(p, &rows[plane], terms[plane]);
    }
    for (size_t index = call->first_panel; index < call->end_panel; index++) {
        pynn_matrix_panel panel = panel_at(p, call, index);
        plane_sums sums[2];
        for (size_t plane = 0; plane < p->planes; plane++) {
            pynn_matrix_panel raw = panel;
            raw.output = sums[plane];
            raw.output_stride = sizeof sums[plane][0];
            p->multiply_integers(&rows[plane], &raw, &finishes[plane]);
        }
        finish_words(p, sums, call->rows.rows, &panel);
    }
}

void pynn_product_run(const pynn_product *product, const pynn_product_call *call)
{
    if (product->kind == PYNN_PRODUCT_FLOAT) {
        run_floats(product, call);
    } else if (product->kind == PYNN_PRODUCT_DYNAMIC) {
        run_dynamic(product, call);
    } else if (product->kind != PYNN_PRODUCT_WORDS) {
        run_bytes(product, call);
    } else {
        for (size_t row = 0; row < call->rows.rows; row += WORD_ROWS) {
            pynn_product_call part = *call;
            part.rows.row_offsets += row;
            part.rows.rows = (size_t)pynn_min((int64_t)(call->rows.rows - row), WORD_ROWS);
            part.output = (uint8_t *)call->output + row * call->output_stride;
            run_words(product, &part);
        }
    }
}

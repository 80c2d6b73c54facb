/* Calls the micro-kernels for a product's panels. Those of floats are in product_floats.c. */
#include "operators/matrix/product.h"

pynn_matrix_panel pynn_panel_at(const pynn_product *p, const pynn_product_call *call, size_t index)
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

void pynn_product_run_in_parts(const pynn_product *product, const pynn_product_call *call,
                               size_t rows, pynn_product_runner *runner)
{
    for (size_t row = 0; row < call->rows.rows; row += rows) {
        pynn_product_call part = *call;
        part.rows.row_offsets += row;
        part.rows.rows = (size_t)pynn_min((int64_t)(call->rows.rows - row), (int64_t)rows);
        part.output = (uint8_t *)call->output + row * call->output_stride;
        if (call->addend != NULL) {
            part.addend += row * (call->output_stride / sizeof(float));
        }
        runner(product, &part);
    }
}

static inline void widen_nibbles(const uint8_t *restrict from, size_t bytes, int8_t *restrict to)
{
    for (size_t i = 0; i < bytes; i++) {
        to[2 * i] = (int8_t)((from[i] & 15) - 8);
        to[2 * i + 1] = (int8_t)((from[i] >> 4) - 8);
    }
}

void pynn_widen_nibbles(const uint8_t *from, size_t count, int8_t *to)
{
    enum { PIECE = 32 }; /* a constant count is vectorized */
    size_t done = 0;
    for (; done + PIECE <= count; done += PIECE) {
        widen_nibbles(from + done / 2, PIECE / 2, to + done);
    }
    widen_nibbles(from + done / 2, (count - done) / 2, to + done);
}

/* Widens a panel's weights into the scratch memory if the kernels need that or gain by it, and
 * returns the kernel for them. */
static pynn_integer_multiply *prepare_weights(const pynn_product *p, const pynn_product_call *call,
                                              pynn_matrix_panel *panel)
{
    enum { LEAST_WIDENING_TILES = 4 };
    const pynn_integer_matrix *integer = p->kernels->integer;
    bool has_nibbles = p->format == PYNN_WEIGHTS_4_BIT;
    if (!has_nibbles && (p->scratch_bytes == 0 || call->scratch == NULL ||
                         call->rows.rows < LEAST_WIDENING_TILES * (size_t)p->tile->rows)) {
        return p->multiply_integers;
    }
    size_t count = p->segments * pynn_round_up(p->depth, p->group) *
                   pynn_round_up(panel->channels, p->tile->lanes);
    if (has_nibbles) {
        pynn_widen_nibbles(panel->weights, count, call->scratch);
    } else {
        integer->convert(panel->weights, false, count, call->scratch);
    }
    panel->weights = call->scratch;
    return has_nibbles ? p->multiply_integers : integer->multiply_words;
}

/* What the weights' zero point adds to each row's sums, or NULL for nothing. Where the zero points
 * vary, each channel multiplies that by its own factor. */
static const int32_t *row_terms(const pynn_product *p, const pynn_matrix_rows *rows, int32_t *terms)
{
    if (p->format == PYNN_WEIGHTS_16_BIT || (p->weight_zero_point == 0 && !p->zero_points_vary)) {
        return NULL;
    }
    p->kernels->integer->sum_rows(rows, p->zero_points_vary ? 1 : -p->weight_zero_point, terms);
    return terms;
}

static const int32_t *term_factors(const pynn_product *p, const pynn_matrix_panel *panel)
{
    bool needed = p->zero_points_vary && p->format != PYNN_WEIGHTS_16_BIT;
    return needed ? (const void *)((const uint8_t *)panel->biases + p->factors_offset) : NULL;
}

static void run_bytes(const pynn_product *p, const pynn_product_call *call)
{
    int32_t terms[PYNN_MAX_PRODUCT_ROWS];
    pynn_integer_finish finish = {row_terms(p, &call->rows, terms), NULL, p->range};
    for (size_t index = call->first_panel; index < call->end_panel; index++) {
        pynn_matrix_panel panel = pynn_panel_at(p, call, index);
        if (p->kind == PYNN_PRODUCT_BYTES) {
            finish.scales = (const uint8_t *)panel.biases + p->scales_offset;
        }
        finish.term_factors = term_factors(p, &panel);
        pynn_integer_multiply *multiply = prepare_weights(p, call, &panel);
        multiply(&call->rows, &panel, &finish);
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
        pynn_matrix_panel panel = pynn_panel_at(p, call, index);
        pynn_dynamic_channels channels = pynn_dynamic_channels_of(p, panel.biases);
        pynn_integer_multiply *multiply = prepare_weights(p, call, &panel);
        pynn_matrix_rows rows = call->rows;
        for (size_t row = 0; row < call->rows.rows; row += block) {
            size_t at = row * stride + index * p->panel_channels;
            rows.row_offsets = call->rows.row_offsets + row;
            rows.rows = pynn_min(call->rows.rows - row, block);
            panel.output = (float *)call->output + at;
            multiply(&rows, &panel,
                     &(pynn_integer_finish){terms != NULL ? terms + row : NULL,
                                            .term_factors = term_factors(p, &panel)});
            p->kernels->real->dynamic->scale_sums(&(pynn_dynamic_sums){
                panel.output,
                rows.rows,
                panel.channels,
                stride,
                call->steps + row * call->steps_stride,
                call->steps_stride,
                channels.weight_sums,
                channels.scales,
                channels.biases,
                {call->addend != NULL ? call->addend + at : NULL, p->bounds.low, p->bounds.high}});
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
        pynn_matrix_panel panel = pynn_panel_at(p, call, index);
        pynn_integer_multiply *multiply = prepare_weights(p, call, &panel);
        plane_sums sums[2];
        for (size_t plane = 0; plane < p->planes; plane++) {
            pynn_matrix_panel raw = panel;
            raw.output = sums[plane];
            raw.output_stride = sizeof sums[plane][0];
            finishes[plane].term_factors = term_factors(p, &panel);
            multiply(&rows[plane], &raw, &finishes[plane]);
        }
        finish_words(p, sums, call->rows.rows, &panel);
    }
}

void pynn_product_run(const pynn_product *product, const pynn_product_call *call)
{
    if (product->kind == PYNN_PRODUCT_FLOAT) {
        pynn_product_run_floats(product, call);
    } else if (product->kind == PYNN_PRODUCT_DYNAMIC) {
        run_dynamic(product, call);
    } else if (product->kind != PYNN_PRODUCT_WORDS) {
        run_bytes(product, call);
    } else {
        pynn_product_run_in_parts(product, call, WORD_ROWS, run_words);
    }
}

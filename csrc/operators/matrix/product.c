#include "operators/matrix/product.h"

#include <math.h>
#include <string.h>

enum { SLICE_BYTES = 128 << 10 }; /* two fit the second-level cache of most cores */

_Alignas(PYNN_ALIGNMENT) const float pynn_no_biases[PYNN_MAX_PANEL] = {0};

pynn_byte_output pynn_byte_output_of(const pynn_node *node, pynn_clamp_kind activation,
                                     bool float_product)
{
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    int32_t largest = 0;
    for (int32_t c = 1; c < weights->quantization.count; c++) {
        largest = pynn_scale(weights, c) > pynn_scale(weights, largest) ? c : largest;
    }
    pynn_range range = pynn_clamp_range(activation, node->outputs[0]);
    pynn_byte_output output = {PYNN_SCALE_SIGNED, pynn_zero_point(node->outputs[0], 0),
                               (int32_t)range.low, (int32_t)range.high};
    if (pynn_weighted_multiplier(node, largest, float_product).shift >= 0) {
        output.scale_case = PYNN_SCALE_LARGE;
    } else if (output.low >= output.zero_point) {
        output.scale_case = PYNN_SCALE_POSITIVE;
    }
    return output;
}

static bool has_one_zero_point(const pynn_tensor *tensor)
{
    for (int32_t c = 1; c < tensor->quantization.count; c++) {
        if (pynn_zero_point(tensor, c) != pynn_zero_point(tensor, 0)) {
            return false;
        }
    }
    return true;
}

static bool describe_integers(const pynn_node *node, pynn_clamp_kind activation, pynn_product *p)
{
    const pynn_integer_matrix *integer = p->kernels->integer;

    p->staged_size = integer->row_form == PYNN_FORM_INT16 ? 2 : 1;
    p->weight_size = integer->weight_form == PYNN_FORM_INT16 ? 2 : 1;
    p->planes = p->input_size;
    p->input_zero_point = pynn_zero_point(node->inputs[PYNN_DATA], 0);

    if (!pynn_dtype_in(p->output, PYNN_QUANTIZED)) {
        p->wide = p->output == PYNN_INT64;
        p->kind = p->wide ? PYNN_PRODUCT_WORDS : PYNN_PRODUCT_SUMS;
        return p->wide || (p->output == PYNN_INT32 && p->planes == 1);
    }
    p->kind = p->planes == 1 && p->output_size == 1 ? PYNN_PRODUCT_BYTES : PYNN_PRODUCT_WORDS;
    p->range = pynn_byte_output_of(node, activation, p->float_product);
    p->wide = pynn_weighted_is_wide(node);
    return true;
}

bool pynn_product_of(const pynn_matrix_kernels *kernels, const pynn_node *node,
                     pynn_clamp_kind activation, bool float_product, pynn_product *product)
{
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    *product = (pynn_product){
        .kernels = kernels,
        .input = node->inputs[PYNN_DATA]->dtype,
        .weights = node->inputs[PYNN_WEIGHTS]->dtype,
        .output = node->outputs[0]->dtype,
        .float_product = float_product,
    };
    product->input_size = pynn_dtype_size(product->input);
    product->output_size = pynn_dtype_size(product->output);

    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    bool has_bytes = pynn_dtype_in(weights->dtype, PYNN_8_BIT) && has_one_zero_point(weights);
    product->weight_zero_point =
        pynn_zero_point(weights, 0) - (weights->dtype == PYNN_UINT8 ? 128 : 0);
    if (product->input != PYNN_FLOAT32) {
        return has_bytes && pynn_dtype_in(product->input, PYNN_QUANTIZED) &&
               describe_integers(node, activation, product);
    }
    product->kind = PYNN_PRODUCT_FLOAT;

    product->staged_size = sizeof(float);
    product->weight_size = sizeof(float);
    product->planes = 1;
    product->bounds = pynn_clamp_bounds(activation);
    return (product->weights == PYNN_FLOAT32 || has_bytes) && product->output == PYNN_FLOAT32 &&
           (bias == NULL || bias->dtype == PYNN_FLOAT32);
}

void pynn_product_expect_rows(pynn_product *product, size_t rows)
{
    enum { MOST_ROWS_FOR_SMALL_WEIGHTS = 6 };
    if (product->kind == PYNN_PRODUCT_FLOAT && product->weights != PYNN_FLOAT32 &&
        product->weight_zero_point == 0 && rows <= MOST_ROWS_FOR_SMALL_WEIGHTS &&
        product->kernels->real->small_weights != NULL) {
        product->weight_size = 1;
    }
}

static void choose_float_kernel(pynn_product *p, size_t channels, size_t depth)
{
    const pynn_float_matrix *real = p->kernels->real;
    const pynn_float_product *narrow = real->narrow;
    bool fits = narrow != NULL && depth >= narrow->tile.group &&
                channels <= (size_t)narrow->tile.lanes * narrow->tile.vectors;
    const pynn_float_product *special = p->weight_size == 1 ? real->small_weights
                                        : fits              ? narrow
                                                            : NULL;
    p->tile = special != NULL ? &special->tile : &real->tile;
    p->multiply_floats = special != NULL ? special->multiply : real->multiply;
}

static void choose_integer_kernel(pynn_product *p, size_t channels, size_t segments, size_t depth)
{
    enum { LEAST_NARROW_TERMS = 64 }; /* to repay its longer finish */
    const pynn_integer_matrix *integer = p->kernels->integer;
    const pynn_integer_product *narrow = integer->narrow;
    bool fits = narrow != NULL && channels <= (size_t)narrow->tile.lanes * narrow->tile.vectors &&
                segments * depth >= LEAST_NARROW_TERMS && depth >= 2 * (size_t)narrow->tile.group;
    p->tile = fits ? &narrow->tile : &integer->tile;
    p->multiply_integers = fits ? narrow->multiply : integer->multiply;
}

bool pynn_product_shape(pynn_product *p, size_t channels, size_t segments, size_t depth)
{

    size_t scale_size = 0;
    size_t scale_lanes = 1;
    if (p->kind == PYNN_PRODUCT_FLOAT) {
        choose_float_kernel(p, channels, depth);
        scale_size = p->weight_size == 1 ? sizeof(float) : 0;
    } else {
        const pynn_integer_matrix *integer = p->kernels->integer;
        choose_integer_kernel(p, channels, segments, depth);
        scale_lanes = integer->tile.lanes;

        scale_size = p->kind == PYNN_PRODUCT_BYTES   ? integer->scale_bytes
                     : p->kind == PYNN_PRODUCT_WORDS ? sizeof(pynn_word_channel)
                                                     : 0;
    }
    /* Narrow tiles are the slowest, so 6 vectors are 3 and 3 rather than 4 and 2. */
    size_t vectors = pynn_divide_up(channels, p->tile->lanes);
    p->panels = pynn_divide_up(vectors, p->tile->vectors);
    p->panel_channels = pynn_divide_up(vectors, p->panels) * p->tile->lanes;
    p->channels = channels;
    p->segments = segments;
    p->depth = depth;
    size_t slice = SLICE_BYTES / (p->panel_channels * sizeof(float));
    p->slice_depth =
        pynn_round_up(pynn_divide_up(depth, pynn_divide_up(depth, slice)), p->tile->group);
    p->slice_segments = depth < slice ? slice / depth : 1;

    size_t channel_bytes = segments * pynn_round_up(depth, p->tile->group) * p->weight_size;
    size_t last_width = pynn_round_up(pynn_panel_channels(p, p->panels - 1), p->tile->lanes);
    size_t scale_width = pynn_round_up(p->panel_channels, scale_lanes);
    p->scales_offset = pynn_round_up(scale_width * sizeof(int32_t), PYNN_ALIGNMENT);
    p->weights_offset = p->scales_offset + pynn_round_up(scale_width * scale_size, PYNN_ALIGNMENT);
    p->panel_bytes =
        p->weights_offset + pynn_round_up(p->panel_channels * channel_bytes, PYNN_ALIGNMENT);
    p->packed_bytes = (p->panels - 1) * p->panel_bytes + p->weights_offset +
                      pynn_round_up(last_width * channel_bytes, PYNN_ALIGNMENT);
    return !p->wide || segments * depth <= PYNN_MAX_WIDE_TERMS;
}

bool pynn_product_is_compact(const pynn_product *p, size_t count)
{
    size_t plain_bytes = p->channels * p->segments * p->depth * p->weight_size;
    return p->packed_bytes <= 32 * plain_bytes || count * p->packed_bytes <= 4 << 20;
}

bool pynn_product_reads_in_place(const pynn_product *product)
{
    if (product->kind == PYNN_PRODUCT_FLOAT) {
        return true;
    }
    pynn_integer_form form = product->kernels->integer->row_form;
    return product->depth % product->tile->group == 0 &&
           ((product->input == PYNN_INT8 && form == PYNN_FORM_INT8) ||
            (product->input == PYNN_UINT8 && form == PYNN_FORM_UINT8));
}

/* The high bytes, as int8, go to the first plane; the low ones, as uint8, to the second. */
static void stage_words(const pynn_product *product, const int16_t *from, size_t count, uint8_t *to,
                        size_t plane_bytes)
{
    enum { CHUNK = 64 };
    const pynn_integer_matrix *integer = product->kernels->integer;
    uint16_t words[CHUNK] = {0};
    for (size_t done = 0; done < count; done += CHUNK) {
        size_t size = (size_t)pynn_min((int64_t)(count - done), CHUNK);
        uint8_t high[CHUNK];
        uint8_t low[CHUNK];
        memcpy(words, from + done, size * sizeof *words);
        for (size_t i = 0; i < CHUNK; i++) {
            high[i] = (uint8_t)(words[i] >> 8);
            low[i] = (uint8_t)words[i];
        }
        integer->convert(high, false, size, to + done * product->staged_size);
        integer->convert(low, true, size, to + done * product->staged_size + plane_bytes);
    }
}

void pynn_product_stage(const pynn_product *product, const void *from, size_t count, void *to,
                        size_t plane_bytes)
{
    if (product->kind == PYNN_PRODUCT_FLOAT) {
        memcpy(to, from, count * sizeof(float));
    } else if (product->planes == 1) {
        product->kernels->integer->convert(from, product->input == PYNN_UINT8, count, to);
    } else {
        stage_words(product, from, count, to, plane_bytes);
    }
}

static void fill(pynn_integer_form form, int32_t value, size_t count, void *to)
{
    if (form != PYNN_FORM_INT16) {
        memset(to, (uint8_t)(form == PYNN_FORM_UINT8 ? value + 128 : value), count);
        return;
    }
    int16_t *words = to;
    int16_t eight[8];
    for (size_t i = 0; i < 8; i++) {
        eight[i] = (int16_t)value;
    }
    for (; count >= 8; count -= 8, words += 8) {
        memcpy(words, eight, sizeof eight);
    }
    memcpy(words, eight, count * sizeof *words);
}

void pynn_product_stage_zeros(const pynn_product *product, size_t count, void *to,
                              size_t plane_bytes)
{
    if (product->kind == PYNN_PRODUCT_FLOAT) {
        memset(to, 0, count * sizeof(float));
        return;
    }
    pynn_integer_form form = product->kernels->integer->row_form;
    int32_t zero = product->input_zero_point;
    if (product->planes == 1) {
        fill(form, product->input == PYNN_UINT8 ? zero - 128 : zero, count, to);
    } else {
        fill(form, zero >> 8, count, to);
        fill(form, (zero & 0xff) - 128, count, (uint8_t *)to + plane_bytes);
    }
}

static pynn_matrix_panel panel_at(const pynn_product *p, const pynn_product_call *call,
                                  size_t index)
{
    const uint8_t *start = (const uint8_t *)call->packed + index * p->panel_bytes;
    /* A single tile gains nothing from the next panel unless that stays in the cache meanwhile. */
    bool fetches = index + 1 < call->end_panel &&
                   (call->rows.rows > p->tile->rows || p->panel_bytes <= SLICE_BYTES);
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
    int32_t shift = 15 - channel.multiplier.shift;
    if (!p->wide || p->output != PYNN_INT16 || shift <= 0 || channel.offset < -bound ||
        channel.offset > bound) {
        return false;
    }
    int64_t mantissa =
        pynn_min(((int64_t)channel.multiplier.mantissa + (1 << 15)) >> 16, INT16_MAX);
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
            int64_t value = p->wide ? pynn_rescale_wide(sum, channels[c].multiplier)
                                    : pynn_rescale((int32_t)sum, channels[c].multiplier);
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

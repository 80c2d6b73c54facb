#include "operators/matrix/strips.h"

#include "tensor/finite.h"

/* The inputs that `outputs` consecutive windows cover. */
static int64_t span(const pynn_window *window, size_t outputs, int64_t dilation)
{
    return ((int64_t)outputs - 1) * window->stride + (window->size - 1) * dilation + 1;
}

static bool is_padded(const pynn_window *window)
{
    return window->before > 0 ||
           span(window, (size_t)window->output, window->dilation) - window->before > window->input;
}

static bool has_padding(const pynn_strips *strips)
{
    return strips->stacked || is_padded(&strips->rows) || is_padded(&strips->columns);
}

static bool is_identity(const pynn_window *window)
{
    return window->size == 1 && window->stride == 1 && window->before == 0 &&
           window->output == window->input;
}

bool pynn_strips_are_pointwise(const pynn_strips *strips)
{
    return is_identity(&strips->rows) && is_identity(&strips->columns);
}

bool pynn_strips_pad_infinity(const pynn_strips *strips, const pynn_tensor *weights)
{
    return has_padding(strips) && weights->data != NULL && !pynn_is_finite(weights);
}

static void choose_size(pynn_strips *s, size_t tile_rows, size_t pixels, size_t multiple)
{
    size_t rows = (size_t)s->rows.output;
    size_t columns = (size_t)s->columns.output;
    pixels = (size_t)pynn_clamp((int64_t)pixels, 1, PYNN_MAX_PRODUCT_ROWS - (int64_t)tile_rows);
    if (rows > 1 && columns <= 2 * pixels && columns <= PYNN_MAX_PRODUCT_ROWS) {
        size_t count = pynn_divide_up(rows, (size_t)pynn_max((int64_t)(pixels / columns), 1));
        s->height = pynn_divide_up(rows, pynn_round_up(count, multiple));
        s->width = columns;
    } else {
        size_t count = pynn_round_up(pynn_divide_up(columns, pixels), rows > 1 ? 1 : multiple);
        /* Whole tiles are fastest, but with one strip a thread it is better that they be equal. */
        size_t width =
            pynn_round_up(pynn_divide_up(columns, count), count > multiple ? tile_rows : 1);
        s->height = 1;
        s->width = width < columns ? width : columns;
    }
    s->down = pynn_divide_up(rows, s->height);
    s->across = pynn_divide_up(columns, s->width);
}

pynn_status pynn_strips_plan(pynn_strips *s, const pynn_product *product, size_t pixels,
                             size_t multiple, pynn_region *region, pynn_error *error)
{
    choose_size(s, product->tile->rows, pixels, multiple);
    s->staged = s->transposed || has_padding(s) || !pynn_product_reads_in_place(product);
    s->pixel_bytes = s->channels * product->staged_size;
    s->band = (size_t)s->rows.dilation;
    size_t columns = (size_t)s->columns.input;
    if (s->staged) {
        /* Rows between dilated taps that no window of the strip reads are left out. */
        s->band = (size_t)pynn_min(s->rows.dilation, span(&s->rows, s->height, 0));
        columns = (size_t)span(&s->columns, s->width, s->columns.dilation);
    }
    s->pitch = pynn_size_multiply(columns, s->pixel_bytes);
    size_t lines = (size_t)span(&s->rows, s->height, (int64_t)s->band);
    size_t bytes = pynn_size_multiply(lines, s->pitch);
    size_t image_bytes = (size_t)s->rows.input * (size_t)s->columns.input * s->pixel_bytes;
    s->row_offsets = NULL;
    if (bytes > INT32_MAX || bytes > 16 * image_bytes + (1 << 20)) {
        return PYNN_OK;
    }
    s->plane_bytes = pynn_round_up(bytes + PYNN_STAGING_SLACK, PYNN_ALIGNMENT);
    s->scratch_bytes = s->staged ? product->planes * s->plane_bytes : 0;

    uint32_t *offsets = pynn_region_reserve(region, s->height * s->width, sizeof *offsets, error);
    PYNN_TRY_POINTER(offsets, error);
    for (size_t y = 0; y < s->height; y++) {
        for (size_t x = 0; x < s->width; x++) {
            offsets[y * s->width + x] = (uint32_t)(y * (size_t)s->rows.stride * s->pitch +
                                                   x * (size_t)s->columns.stride * s->pixel_bytes);
        }
    }
    s->row_offsets = offsets;
    return PYNN_OK;
}

static void stage_transposed(const pynn_strips *s, const pynn_product *product, const void *image,
                             const pynn_strip *strip, uint8_t *to)
{
    enum { CHUNK = 64 };
    size_t step = (size_t)s->columns.input;
    for (size_t first = 0; first < s->channels; first += CHUNK) {
        size_t count = (size_t)pynn_min((int64_t)(s->channels - first), CHUNK);
        for (size_t x = 0; x < strip->pixels; x++) {
            union {
                float reals[CHUNK];
                int16_t words[CHUNK];
                int8_t bytes[CHUNK];
            } run;
            for (size_t c = 0, at = first * step + strip->x + x; c < count; c++, at += step) {
                if (product->input_size == sizeof(float)) {
                    run.reals[c] = ((const float *)image)[at];
                } else if (product->input_size == sizeof(int16_t)) {
                    run.words[c] = ((const int16_t *)image)[at];
                } else {
                    run.bytes[c] = ((const int8_t *)image)[at];
                }
            }
            pynn_product_stage(product, &run, count,
                               to + x * s->pixel_bytes + first * product->staged_size,
                               s->plane_bytes);
        }
    }
}

static void stage_padding(const pynn_strips *s, const pynn_product *product, int64_t pixels,
                          uint8_t *to)
{
    if (pixels > 0) {
        pynn_product_stage_zeros(product, (size_t)pixels * s->channels, to, s->plane_bytes);
    }
}

/* Stages `lines` rows of `columns` pixels, starting from a corner that may be in the padding. */
static void stage(const pynn_strips *s, const pynn_product *product, const uint8_t *image,
                  const int64_t corner[2], int64_t lines, int64_t columns, uint8_t *to)
{
    int64_t before = pynn_clamp(-corner[1], 0, columns);
    int64_t inside = pynn_clamp(s->columns.input - corner[1], before, columns) - before;
    size_t source_pixel = s->channels * product->input_size;
    int64_t band_start = corner[0];
    size_t in_band = 0;
    for (int64_t line = 0; line < lines; line++, to += s->pitch) {
        int64_t y = band_start + (int64_t)in_band;
        if (++in_band == s->band) {
            in_band = 0;
            band_start += s->rows.dilation;
        }
        if (image == NULL || y < 0 || y >= s->rows.input || inside == 0) {
            stage_padding(s, product, columns, to);
            continue;
        }
        size_t pixel = (size_t)(y * s->columns.input + corner[1] + before);
        stage_padding(s, product, before, to);
        pynn_product_stage(product, image + pixel * source_pixel, (size_t)inside * s->channels,
                           to + (size_t)before * s->pixel_bytes, s->plane_bytes);
        stage_padding(s, product, columns - before - inside,
                      to + (size_t)(before + inside) * s->pixel_bytes);
    }
}

pynn_strip pynn_strips_fetch(const pynn_strips *s, const pynn_product *product, const void *image,
                             size_t index, void *scratch)
{
    pynn_strip strip = {index / s->across * s->height, index % s->across * s->width, 0, scratch};
    size_t height = (size_t)pynn_min((int64_t)s->height, s->rows.output - (int64_t)strip.y);
    size_t width = (size_t)pynn_min((int64_t)s->width, s->columns.output - (int64_t)strip.x);
    strip.pixels = height * width;
    int64_t corner[2] = {(int64_t)strip.y * s->rows.stride - s->rows.before,
                         (int64_t)strip.x * s->columns.stride - s->columns.before};
    if (s->transposed) {
        stage_transposed(s, product, image, &strip, scratch);
    } else if (s->staged) {
        stage(s, product, image, corner, span(&s->rows, height, (int64_t)s->band),
              span(&s->columns, width, s->columns.dilation), scratch);
    } else {
        strip.data = (const uint8_t *)image + (size_t)corner[0] * s->pitch +
                     (size_t)corner[1] * s->pixel_bytes;
    }
    return strip;
}

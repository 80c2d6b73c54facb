/* The 8-bit depthwise filter on x86, whose woven elements are 32-bit lanes. The set defines
 *
 *     vi32 add_group_products(vi32 sums, vi32 values, vi32 weights)
 *     void store_pixels(const vi32 halves[4], const byte_range *range, uint8_t *to, size_t step,
 *                       size_t pixels, size_t channels)        the first 1 to 4 of them
 */
#include "kernels/generic/prepare_scales.h"
#include "kernels/generic/spatial_reals.h"

VECTOR_INLINE void filter_tile(const pynn_woven_row *row, pynn_scale_case scale_case,
                               const byte_range *range, size_t channel, size_t count, size_t pixel,
                               int tile)
{
    const vi32 *weights = (const vi32 *)row->weights + channel / VECTOR_LANES * row->tap_count;
    const channel_scales *scales = (const channel_scales *)row->scales + channel / VECTOR_LANES;
    size_t step = row->step;
    size_t offset = pixel * step + channel * sizeof(int32_t);
    vi32 sums[PYNN_WOVEN_TILE];
    UNROLLED
    for (int p = 0; p < tile; p++) {
        sums[p] = vi32_load(row->biases + channel);
    }
    size_t tap = 0;
    do {
        const char *from = (const char *)row->taps[tap] + offset;
        vi32 weight = weights[tap];
        UNROLLED
        for (int p = 0; p < tile; p++) {
            sums[p] =
                add_group_products(sums[p], vi32_load((const void *)(from + p * step)), weight);
        }
    } while (++tap < row->tap_count);
    scale_column(sums, tile, scales, scale_case);
    UNROLLED
    for (int p = 0; p < tile; p += 4) {
        uint8_t *to = (uint8_t *)row->result + (pixel + p) * row->channels + channel;
        store_pixels(sums + p, range, to, row->channels, p + 4 < tile ? 4 : row->pixels - pixel - p,
                     count);
    }
}

VECTOR_INLINE void filter_pixels(const pynn_woven_row *row, pynn_scale_case scale_case,
                                 const byte_range *range, size_t pixel, int tile)
{
    size_t channel = 0;
    for (; channel + VECTOR_LANES <= row->channels; channel += VECTOR_LANES) {
        filter_tile(row, scale_case, range, channel, VECTOR_LANES, pixel, tile);
    }
    if (channel < row->channels) {
        filter_tile(row, scale_case, range, channel, row->channels - channel, pixel, tile);
    }
}

VECTOR_INLINE void filter_row(const pynn_woven_row *shared, pynn_scale_case scale_case)
{
    const pynn_woven_row row = *shared; /* a copy, which stores of bytes cannot alias */
    byte_range range = byte_range_of(&row.output);
    size_t pixel = 0;
    for (; pixel + 4 < row.pixels; pixel += PYNN_WOVEN_TILE) {
        filter_pixels(&row, scale_case, &range, pixel, PYNN_WOVEN_TILE);
    }
    if (pixel < row.pixels) {
        filter_pixels(&row, scale_case, &range, pixel, 4);
    }
}

static void filter(const pynn_woven_row *row)
{
    if (row->output.scale_case == PYNN_SCALE_POSITIVE) {
        filter_row(row, PYNN_SCALE_POSITIVE);
    } else if (row->output.scale_case == PYNN_SCALE_SIGNED) {
        filter_row(row, PYNN_SCALE_SIGNED);
    } else if (row->output.scale_case == PYNN_SCALE_FLOAT32) {
        filter_row(row, PYNN_SCALE_FLOAT32);
    } else {
        filter_row(row, PYNN_SCALE_LARGE);
    }
}

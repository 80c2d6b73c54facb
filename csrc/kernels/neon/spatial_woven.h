/* The 8-bit depthwise filter, in tiles of 4 pixels by 16 channels. The tier defines:
 *
 *     WOVEN_BYTES     the size of a woven element, and of a channel's weights for one tap
 *     add_tap_products(sums, values, weights, v)    the new sums of channels 4v to 4v + 3 */
#ifndef PYNN_KERNELS_NEON_SPATIAL_WOVEN_H
#define PYNN_KERNELS_NEON_SPATIAL_WOVEN_H

#include "kernels/neon/requantize.h"

enum { WOVEN_LANES = 16, TILE_PIXELS = 4, TAP_BYTES = WOVEN_LANES * WOVEN_BYTES };

typedef vi32 tile_sums[TILE_PIXELS][WOVEN_LANES / VECTOR_LANES];

VECTOR_INLINE void add_taps(const pynn_woven_row *row, size_t channel, size_t pixel, int pixels,
                            int vectors, tile_sums sums)
{
    int size = vectors * VECTOR_LANES * WOVEN_BYTES;
    size_t offset = pixel * row->step + channel * WOVEN_BYTES;
    const uint8_t *weights = (const uint8_t *)row->weights + channel * row->tap_count * WOVEN_BYTES;
    const void *const *tap = row->taps;
    do {
        const uint8_t *from = (const uint8_t *)*tap + offset;
        vi32 w[4];
        load_vectors(&weights, size, TAP_BYTES, w);
        UNROLLED
        for (int p = 0; p < pixels; p++) {
            vi32 values[4];
            load_vectors(&from, size, row->step, values);
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                sums[p][v] = add_tap_products(sums[p][v], values, w, v);
            }
        }
    } while (++tap != row->taps + row->tap_count);
}

VECTOR_INLINE void filter_tile(const pynn_woven_row *row, const byte_range *range,
                               pynn_scale_case scale_case, size_t channel, size_t count,
                               size_t pixel, int pixels, int vectors)
{
    tile_sums sums;
    UNROLLED
    for (int i = 0; i < pixels * vectors; i++) {
        sums[i / vectors][i % vectors] =
            vi32_load(row->biases + channel + i % vectors * VECTOR_LANES);
    }
    add_taps(row, channel, pixel, pixels, vectors, sums);
    const channel_scales *scales = (const channel_scales *)row->scales + channel / VECTOR_LANES;
    uint8x16_t bytes[TILE_PIXELS];
    UNROLLED
    for (int p = 0; p < pixels; p++) {
        bytes[p] = requantize(sums[p], scales, vectors, range, scale_case);
    }
    uint8_t *to = (uint8_t *)row->result + pixel * row->channels + channel;
    UNROLLED
    for (int p = 0; p < pixels; p++) {
        vector_store_bytes(to + p * row->channels, (vector_128)bytes[p], count);
    }
}

VECTOR_INLINE void filter_pixels(const pynn_woven_row *row, const byte_range *range,
                                 pynn_scale_case scale_case, size_t pixel, int pixels)
{
    size_t rest = row->channels % WOVEN_LANES;
    size_t whole = row->channels - rest;
    for (size_t channel = 0; channel != whole; channel += WOVEN_LANES) {
        filter_tile(row, range, scale_case, channel, WOVEN_LANES, pixel, pixels, 4);
    }
    if (rest > WOVEN_LANES / 2) {
        filter_tile(row, range, scale_case, whole, rest, pixel, pixels, 4);
    } else if (rest > 0) {
        filter_tile(row, range, scale_case, whole, rest, pixel, pixels, 2);
    }
}

VECTOR_INLINE void filter_row(const pynn_woven_row *shared, const byte_range *range,
                              pynn_scale_case scale_case)
{
    const pynn_woven_row row = *shared; /* a copy, which stores of bytes cannot alias */
    size_t pixel = 0;
    while (pixel < row.pixels) {
        /* Three pixels are left to a tile that overlaps the one before. */
        size_t left = row.pixels - pixel;
        if (left >= TILE_PIXELS - 1 && row.pixels >= TILE_PIXELS) {
            pixel -= left < TILE_PIXELS;
            filter_pixels(&row, range, scale_case, pixel, TILE_PIXELS);
            pixel += TILE_PIXELS;
        } else {
            filter_pixels(&row, range, scale_case, pixel++, 1);
        }
    }
}

static void filter(const pynn_woven_row *row)
{
    byte_range range = byte_range_of(&row->output);
    if (range.scale_case == PYNN_SCALE_POSITIVE) {
        filter_row(row, &range, PYNN_SCALE_POSITIVE);
    } else if (range.scale_case == PYNN_SCALE_SIGNED) {
        filter_row(row, &range, PYNN_SCALE_SIGNED);
    } else {
        filter_row(row, &range, PYNN_SCALE_LARGE);
    }
}

#endif

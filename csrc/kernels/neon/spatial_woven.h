/* The 8-bit depthwise filter, in tiles of 4 pixels by 16 channels. The tier defines:
 *
 *     WOVEN_BYTES     the size of a woven element, and of a channel's weights for one tap
 *     add_tap_products(sums, values, weights, v)    the new sums of channels 4v to 4v + 3 */
#ifndef PYNN_KERNELS_NEON_SPATIAL_WOVEN_H
#define PYNN_KERNELS_NEON_SPATIAL_WOVEN_H

#include "kernels/neon/requantize.h"

enum { WOVEN_LANES = 16, TILE_PIXELS = 4, TAP_BYTES = WOVEN_LANES * WOVEN_BYTES };

enum { LONGEST_RUN = 5 };

typedef vi32 tile_sums[TILE_PIXELS][WOVEN_LANES / VECTOR_LANES];

/* What is fixed when a tile is compiled. */
typedef struct {
    int pixels;
    int vectors;
    int run;
} tile_form;

VECTOR_INLINE void load_pair(const uint8_t *from, int offset, vi32 v[2])
{
    __asm__ volatile("ldp %q0, %q1, [%2, %3]"
                     : "=w"(v[0]), "=w"(v[1])
                     : "r"(from), "i"(offset)
                     : "memory");
}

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

/* Within a run, tap k of pixel p is tap 0 of pixel p + k, so each value is loaded just once. A pair
 * of vectors at a time leaves registers for all the run's weights. */
VECTOR_INLINE void add_runs(const pynn_woven_row *row, size_t channel, size_t pixel, int run,
                            tile_sums sums)
{
    enum { PAIR_BYTES = 2 * sizeof(vi32), PAIR_SUMS = PAIR_BYTES / WOVEN_BYTES / VECTOR_LANES };
    size_t offset = pixel * row->step + channel * WOVEN_BYTES;
    const uint8_t *weights = (const uint8_t *)row->weights + channel * row->tap_count * WOVEN_BYTES;
    const void *const *tap = row->taps;
    do {
        const uint8_t *from = (const uint8_t *)*tap + offset;
        ALWAYS_UNROLLED
        for (int pair = 0; pair < TAP_BYTES / PAIR_BYTES; pair++) {
            vi32 w[LONGEST_RUN][2];
            ALWAYS_UNROLLED
            for (int k = 0; k < run; k++) {
                load_pair(weights, k * TAP_BYTES + pair * PAIR_BYTES, w[k]);
            }
            UNROLLED
            for (int column = 0; column < TILE_PIXELS + run - 1; column++) {
                vi32 values[2];
                load_pair(from + column * row->step, pair * PAIR_BYTES, values);
                UNROLLED
                for (int i = 0; i < run * PAIR_SUMS; i++) {
                    int k = i / PAIR_SUMS;
                    if (column - k >= 0 && column - k < TILE_PIXELS) {
                        vi32 *sum = &sums[column - k][pair * PAIR_SUMS + i % PAIR_SUMS];
                        *sum = add_tap_products(*sum, values, w[k], i % PAIR_SUMS);
                    }
                }
            }
        }
        weights += run * TAP_BYTES;
        tap += run;
    } while (tap != row->taps + row->tap_count);
}

VECTOR_INLINE void filter_tile(const pynn_woven_row *row, const byte_range *range, tile_form f,
                               size_t channel, size_t count, size_t pixel)
{
    tile_sums sums;
    UNROLLED
    for (int i = 0; i < f.pixels * f.vectors; i++) {
        sums[i / f.vectors][i % f.vectors] =
            vi32_load(row->biases + channel + i % f.vectors * VECTOR_LANES);
    }
    if (f.run > 1) {
        add_runs(row, channel, pixel, f.run, sums);
    } else {
        add_taps(row, channel, pixel, f.pixels, f.vectors, sums);
    }
    const channel_scales *scales = (const channel_scales *)row->scales + channel / VECTOR_LANES;
    uint8x16_t bytes[TILE_PIXELS];
    requantize_rows(sums, f.pixels, f.vectors, scales, range, bytes);
    store_rows(bytes, f.pixels, (uint8_t *)row->result + pixel * row->channels + channel,
               row->channels, count);
}

VECTOR_INLINE void filter_pixels(const pynn_woven_row *row, const byte_range *range, size_t pixel,
                                 int pixels, int run)
{
    size_t rest = row->channels % WOVEN_LANES;
    size_t whole = row->channels - rest;
    for (size_t channel = 0; channel != whole; channel += WOVEN_LANES) {
        filter_tile(row, range, (tile_form){pixels, 4, run}, channel, WOVEN_LANES, pixel);
    }
    if (rest > WOVEN_LANES / 2) {
        filter_tile(row, range, (tile_form){pixels, 4, 1}, whole, rest, pixel);
    } else if (rest > 0) {
        filter_tile(row, range, (tile_form){pixels, 2, 1}, whole, rest, pixel);
    }
}

VECTOR_INLINE void filter_row(const pynn_woven_row *shared, int run)
{
    const pynn_woven_row row = *shared; /* a copy, which stores of bytes cannot alias */
    byte_range range = byte_range_of(&row.output);
    size_t pixel = 0;
    while (pixel < row.pixels) {
        /* Three pixels are left to a tile that overlaps the one before. */
        size_t left = row.pixels - pixel;
        if (left >= TILE_PIXELS - 1 && row.pixels >= TILE_PIXELS) {
            pixel -= left < TILE_PIXELS;
            filter_pixels(&row, &range, pixel, TILE_PIXELS, run);
            pixel += TILE_PIXELS;
        } else {
            filter_pixels(&row, &range, pixel++, 1, 1);
        }
    }
}

static void filter(const pynn_woven_row *row)
{
    if (row->run == 3) {
        filter_row(row, 3);
    } else if (row->run == LONGEST_RUN) {
        filter_row(row, LONGEST_RUN);
    } else {
        filter_row(row, 1);
    }
}

#endif

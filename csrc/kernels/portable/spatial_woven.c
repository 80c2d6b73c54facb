/* The 8-bit depthwise filter for any CPU, in loops that a compiler can vectorize. */
#include "kernels/portable/prepare_scales.h"
#include "kernels/spatial.h"

#include <string.h>

enum { LANES = 8 };

static void weave(const void *const *rows, bool is_unsigned, size_t count, void *woven)
{
    const uint8_t *restrict from = rows[0];
    int16_t *restrict to = woven;
    uint8_t flip = is_unsigned ? 0 : 0x80;
    for (size_t i = 0; i < count; i++) {
        to[i] = (int16_t)((from[i] ^ flip) - 128);
    }
}

static void filter_channels(const pynn_woven_row *row, size_t pixel, size_t channel)
{
    const int16_t *weights = (const int16_t *)row->weights + channel * row->tap_count;
    uint32_t sums[LANES];
    memcpy(sums, row->biases + channel, sizeof sums);
    for (size_t tap = 0; tap < row->tap_count; tap++, weights += LANES) {
        const int16_t *values = (const int16_t *)row->taps[tap] + pixel * row->step / 2 + channel;
        for (int lane = 0; lane < LANES; lane++) {
            sums[lane] += (uint32_t)(values[lane] * weights[lane]);
        }
    }
    const pynn_scaling *scalings = row->scales;
    uint8_t *result = (uint8_t *)row->result + pixel * row->channels;
    for (size_t c = channel; c < channel + LANES && c < row->channels; c++) {
        int64_t scaled = pynn_scale_sum((int32_t)sums[c - channel], &scalings[c]);
        result[c] =
            (uint8_t)pynn_clamp(scaled + row->output.zero_point, row->output.low, row->output.high);
    }
}

static void filter(const pynn_woven_row *row)
{
    for (size_t pixel = 0; pixel < row->pixels; pixel++) {
        for (size_t channel = 0; channel < row->channels; channel += LANES) {
            filter_channels(row, pixel, channel);
        }
    }
}

static const pynn_woven_kernels woven = {
    .lanes = LANES,
    .group = 1,
    .form = PYNN_FORM_INT16,
    .scale_bytes = sizeof(pynn_scaling),
    .weave = weave,
    .filter = filter,
    .prepare_scales = prepare_scales,
};

const pynn_spatial_kernels pynn_spatial_portable = {&pynn_windows_portable, &woven};

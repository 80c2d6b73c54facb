/* Max and average pooling of int16 images, in 32-bit lanes. */
#include "kernels/generic/spatial_reals.h"

VECTOR_INLINE void pool_int16_vector(const pynn_pool_row *row, bool average, size_t from, size_t to,
                                     size_t count)
{
    vi32 total = vi32_splat(average ? row->addend : INT16_MIN);
    for (size_t y = 0; y < row->rows; y++) {
        const int16_t *input = (const int16_t *)row->input + from + y * row->row_step;
        for (size_t x = 0; x < row->columns; x++) {
            vi32 v = vi32_load_i16_part(input + x * row->channels, count);
            total = average ? total + v : vi32_max(total, v);
        }
    }
    if (average) {
        vi32 half = vi32_splat(row->divisor / 2);
        total = (total + vi32_select(total > 0, half, -half)) / row->divisor;
    }
    total = vi32_clamp(total, vi32_splat((int32_t)row->low), vi32_splat((int32_t)row->high));
    vi32_store_i16_part((int16_t *)row->output + to, total, count);
}

VECTOR_INLINE void pool_int16_row(const pynn_pool_row *row, bool average)
{
    for (size_t pixel = 0; pixel < row->pixels; pixel++) {
        size_t from = pixel * row->pixel_step;
        size_t to = pixel * row->channels;
        size_t c = 0;
        for (; c + VECTOR_LANES <= row->channels; c += VECTOR_LANES) {
            pool_int16_vector(row, average, from + c, to + c, VECTOR_LANES);
        }
        if (c < row->channels) {
            pool_int16_vector(row, average, from + c, to + c, row->channels - c);
        }
    }
}

static void int16_max(const pynn_pool_row *row)
{
    pool_int16_row(row, false);
}

static void int16_average(const pynn_pool_row *row)
{
    pool_int16_row(row, true);
}

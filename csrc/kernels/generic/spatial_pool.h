/* Max and average pooling. The set defines, on the bytes of a vector:
 *
 *     vi32 bytes_max(vi32 a, vi32 b, bool is_signed)
 *     vi32 bytes_min(vi32 a, vi32 b, bool is_signed)
 *
 * Overlapping 3x3 windows reduce each column once, and carry it to the next pixel in scratch
 * memory. Channels stay the inner loop, so that the image is still read in order. */
#include "kernels/generic/spatial_reals.h"

#include <math.h>

enum { VECTOR_BYTES = 4 * VECTOR_LANES, MOST_IN_16_BITS = 256 };

typedef uint16_t vu16 __attribute__((vector_size(VECTOR_BYTES)));

/* What is fixed when a loop is compiled; `rows` and `columns` may be variables. */
typedef struct {
    pynn_spatial_type type;
    bool average;
    size_t rows;
    size_t columns;
    size_t carried; /* columns that a window shares with the one before */
} pool_form;

/* The maximum or the sum of part of a window. A sum of bytes is two vectors of 16-bit lanes: that
 * of both bytes as one number, and that of the upper byte alone. */
typedef struct {
    vi32 value;
    vu16 highs;
} partial;

/* The constants of a row, as vectors. */
typedef struct {
    vf32 low; /* for 8 bits, bytes */
    vf32 high;
    vf32 reciprocal;
    vi32 addend;
    bool clamps;
} pool_constants;

VECTOR_INLINE bool sums_bytes(pool_form f)
{
    return f.type > PYNN_SPATIAL_FLOAT16 && f.average;
}

VECTOR_INLINE partial load_partial(const pynn_pool_row *row, pool_form f, size_t at, size_t count)
{
    if (f.type <= PYNN_SPATIAL_FLOAT16) {
        return (partial){
            (vi32)load_reals(row->input, (ptrdiff_t)at, count, f.type == PYNN_SPATIAL_FLOAT16)};
    }
    const uint8_t *from = (const uint8_t *)row->input + at;
    vi32 v = {0};
    if (__builtin_constant_p(count) || count % 4 != 0) {
        memcpy(&v, from, count);
    } else {
        v = vi32_load_part((const void *)from, count / 4);
    }
    vu16 pairs = (vu16)v ^ (uint16_t)(f.average && f.type == PYNN_SPATIAL_INT8 ? 0x8080 : 0);
    return (partial){(vi32)pairs, pairs >> 8};
}

VECTOR_INLINE partial combine(pool_form f, partial a, partial b)
{
    if (f.type <= PYNN_SPATIAL_FLOAT16) {
        return (partial){(vi32)(f.average ? (vf32)a.value + (vf32)b.value
                                          : vf32_max((vf32)a.value, (vf32)b.value))};
    }
    if (f.average) {
        return (partial){(vi32)((vu16)a.value + (vu16)b.value), a.highs + b.highs};
    }
    return (partial){bytes_max(a.value, b.value, f.type == PYNN_SPATIAL_INT8)};
}

/* Adds a sum of bytes to the 32-bit sums of each lane's four bytes. */
VECTOR_INLINE void widen_sums(partial p, vi32 sums[4])
{
    vu32 lows = (vu32)((vu16)p.value - (p.highs << 8));
    sums[0] += (vi32)(lows & 0xffff);
    sums[1] += (vi32)((vu32)p.highs & 0xffff);
    sums[2] += (vi32)(lows >> 16);
    sums[3] += (vi32)((vu32)p.highs >> 16);
}

/* Adding 1.5 * 2^23 rounds a float to a whole number, which is then its low bits. The reciprocal is
 * 2^-22 too large, so ties go away from zero. Any other quotient is at least 0.5 / divisor from a
 * tie, which within PYNN_MAX_BYTE_WINDOW exceeds that excess and the errors, fused or not. */
VECTOR_INLINE vi32 divide_sums(const vi32 sums[4], const pool_constants *k)
{
    vu32 bytes = {0};
    UNROLLED
    for (int i = 0; i < 4; i++) {
        vf32 quotient = vf32_fma(vf32_from_i32(sums[i]), k->reciprocal, vf32_splat(0x1.8p23F));
        bytes |= ((vu32)quotient & 0xff) << 8 * i;
    }
    return (vi32)bytes;
}

/* `sums` has what an 8-bit average has summed apart from `total`. */
VECTOR_INLINE void store_window(const pynn_pool_row *row, pool_form f, const pool_constants *k,
                                partial total, vi32 sums[4], size_t at, size_t count)
{
    if (f.type <= PYNN_SPATIAL_FLOAT16) {
        vf32 result = f.average ? (vf32)total.value * k->reciprocal : (vf32)total.value;
        store_reals(row->output, (ptrdiff_t)at,
                    k->clamps ? vf32_clamp(result, k->low, k->high) : result, count,
                    f.type == PYNN_SPATIAL_FLOAT16);
        return;
    }
    if (f.average) {
        widen_sums(total, sums);
        total.value = divide_sums(sums, k);
    }
    bool is_signed = f.type == PYNN_SPATIAL_INT8;
    vi32 bytes = total.value;
    if (k->clamps) {
        bytes = bytes_min(bytes_max(bytes, (vi32)k->low, is_signed), (vi32)k->high, is_signed);
    }
    uint8_t *to = (uint8_t *)row->output + at;
    if (__builtin_constant_p(count) || count % 4 != 0) {
        memcpy(to, &bytes, count);
    } else {
        vi32_store_part((void *)to, bytes, count / 4);
    }
}

VECTOR_INLINE partial load_column(const pynn_pool_row *row, pool_form f, size_t at, size_t count)
{
    partial column = load_partial(row, f, at, count);
    _Pragma("GCC unroll 3") for (size_t y = 1; y < f.rows; y++)
    {
        column = combine(f, column, load_partial(row, f, at + y * row->row_step, count));
    }
    return column;
}

VECTOR_INLINE partial load_window(const pynn_pool_row *row, pool_form f, vi32 sums[4], size_t from,
                                  size_t count)
{
    partial total = load_column(row, f, from, count);
    size_t summed = f.rows;
    _Pragma("GCC unroll 2") for (size_t x = 1; x < f.columns; x++)
    {
        partial column = load_column(row, f, from + x * row->channels, count);
        summed += f.rows;
        if (sums_bytes(f) && summed > MOST_IN_16_BITS) {
            widen_sums(total, sums);
            total = column;
            summed = f.rows;
        } else {
            total = combine(f, total, column);
        }
    }
    return total;
}

/* Hands on `next`, and returns what was carried here. */
VECTOR_INLINE partial exchange(pool_form f, vi32 *carry, partial next)
{
    partial carried = {carry[0], sums_bytes(f) ? (vu16)carry[1] : next.highs};
    carry[0] = next.value;
    if (sums_bytes(f)) {
        carry[1] = (vi32)next.highs;
    }
    return carried;
}

/* One vector of `count` channels, from element `from` to element `to`. The first pixel of a row has
 * nothing carried to it. */
VECTOR_INLINE void pool_vector(const pynn_pool_row *row, pool_form f, const pool_constants *k,
                               vi32 *carry, bool first, size_t from, size_t to, size_t count)
{
    vi32 sums[4] = {k->addend, k->addend, k->addend, k->addend};
    partial total;
    if (f.carried == 0) {
        total = load_window(row, f, sums, from, count);
    } else {
        partial last = load_column(row, f, from + 2 * row->channels, count);
        partial middle =
            first || f.carried == 1 ? load_column(row, f, from + row->channels, count) : last;
        if (f.carried == 2) {
            partial kept = exchange(f, carry + (sums_bytes(f) ? 2 : 1), last);
            middle = first ? middle : kept;
        }
        partial kept = exchange(f, carry, f.carried == 1 ? last : middle);
        total =
            combine(f, combine(f, middle, last), first ? load_column(row, f, from, count) : kept);
    }
    store_window(row, f, k, total, sums, to, count);
}

/* The last vector of a pixel overlaps the one before, rather than being partial. */
VECTOR_INLINE void pool_pixel(const pynn_pool_row *row, pool_form f, const pool_constants *k,
                              size_t pixel, bool first)
{
    const size_t width = f.type <= PYNN_SPATIAL_FLOAT16 ? VECTOR_LANES : VECTOR_BYTES;
    size_t channels = row->channels;
    size_t from = pixel * row->pixel_step;
    size_t to = pixel * channels;
    vi32 *carry = row->scratch;
    if (channels < width) {
        pool_vector(row, f, k, carry, first, from, to, channels);
        return;
    }
    for (size_t c = 0; c < channels - width; c += width) {
        pool_vector(row, f, k, carry, first, from + c, to + c, width);
        carry += f.carried * (sums_bytes(f) ? 2 : 1);
    }
    pool_vector(row, f, k, carry, first, from + channels - width, to + channels - width, width);
}

VECTOR_INLINE void pool_pixels(const pynn_pool_row *row, pool_form f, const pool_constants *k)
{
    if (f.carried > 0) {
        pool_pixel(row, f, k, 0, true);
    }
    for (size_t pixel = f.carried > 0; pixel < row->pixels; pixel++) {
        pool_pixel(row, f, k, pixel, false);
    }
}

VECTOR_INLINE void pool_windows(const pynn_pool_row *row, pynn_spatial_type type, bool average,
                                const pool_constants *k)
{
    bool square3 = row->rows == 3 && row->columns == 3;
    if (row->rows == 2 && row->columns == 2) {
        pool_pixels(row, (pool_form){type, average, 2, 2}, k);
    } else if (square3 && row->pixel_step == row->channels) {
        pool_pixels(row, (pool_form){type, average, 3, 3, 2}, k);
    } else if (square3 && row->pixel_step == 2 * row->channels) {
        pool_pixels(row, (pool_form){type, average, 3, 3, 1}, k);
    } else if (row->rows == 3 && row->columns == 2) {
        pool_pixels(row, (pool_form){type, average, 3, 2}, k);
    } else if (row->rows == 2 && row->columns == 3) {
        pool_pixels(row, (pool_form){type, average, 2, 3}, k);
    } else {
        pool_pixels(row, (pool_form){type, average, row->rows, row->columns}, k);
    }
}

VECTOR_INLINE vf32 splat_byte(float value)
{
    return (vf32)vi32_splat((int32_t)((uint8_t)(int32_t)value * 0x01010101U));
}

VECTOR_INLINE void pool_row(const pynn_pool_row *shared, pynn_spatial_type type, bool average)
{
    const pynn_pool_row row = *shared; /* a copy, which stores of bytes cannot alias */
    bool bytes = type > PYNN_SPATIAL_FLOAT16;
    float least = type == PYNN_SPATIAL_INT8 ? INT8_MIN : 0;
    int32_t flips =
        average && type == PYNN_SPATIAL_INT8 ? 128 * (int32_t)(row.rows * row.columns) : 0;
    pool_constants k = {
        .low = bytes ? splat_byte(row.low) : vf32_splat(row.low),
        .high = bytes ? splat_byte(row.high) : vf32_splat(row.high),
        .reciprocal = vf32_splat(average ? (float)((bytes ? 1 + 0x1p-22 : 1) / row.divisor) : 1),
        .clamps = bytes ? row.low > least || row.high < least + UINT8_MAX
                        : row.low > -INFINITY || row.high < INFINITY,
        .addend = vi32_splat(row.addend - flips),
    };
    pool_windows(&row, type, average, &k);
}

/* Max and average pooling. The set defines, on the bytes of a vector:
 *
 *     vi32 bytes_max(vi32 a, vi32 b, bool is_signed)
 *     vi32 bytes_min(vi32 a, vi32 b, bool is_signed)
 */
#include "kernels/generic/spatial_reals.h"

enum { VECTOR_BYTES = 4 * VECTOR_LANES, POOL_TILE = 4 };

typedef uint16_t vu16 __attribute__((vector_size(VECTOR_BYTES)));

/* What is fixed when a loop is compiled; `rows` and `columns` may be variables. */
typedef struct {
    pynn_spatial_type type;
    bool average;
    size_t rows;
    size_t columns;
} pool_form;

VECTOR_INLINE vi32 load_bytes(const uint8_t *from, size_t count)
{
    vi32 v = {0};
    if (__builtin_constant_p(count) || count % 4 != 0) {
        memcpy(&v, from, count);
        return v;
    }
    return vi32_load_part((const void *)from, count / 4);
}

VECTOR_INLINE void store_bytes(uint8_t *to, vi32 v, size_t count)
{
    if (__builtin_constant_p(count) || count % 4 != 0) {
        memcpy(to, &v, count);
    } else {
        vi32_store_part((void *)to, v, count / 4);
    }
}

/* The constants of a row, as vectors. */
typedef struct {
    vf32 low; /* for 8 bits, bytes */
    vf32 high;
    vf32 reciprocal;
    vf32 rounding;
    vi32 addend;
} pool_constants;

/* Each of these makes `tile` vectors of `count` channels, from element `from` to element `to`. */
VECTOR_INLINE void pool_reals(const pynn_pool_row *row, pool_form f, const pool_constants *k,
                              size_t from, size_t to, int tile, size_t count)
{
    bool half = f.type == PYNN_SPATIAL_FLOAT16;
    vf32 totals[POOL_TILE];
    UNROLL_ALL
    for (int t = 0; t < tile; t++) {
        totals[t] = load_reals(row->input, (ptrdiff_t)from + t * VECTOR_LANES, count, half);
    }
    for (size_t y = 0; y < f.rows; y++) {
        for (size_t x = y == 0; x < f.columns; x++) {
            ptrdiff_t at = (ptrdiff_t)(from + y * row->row_step + x * row->channels);
            UNROLL_ALL
            for (int t = 0; t < tile; t++) {
                vf32 v = load_reals(row->input, at + t * VECTOR_LANES, count, half);
                totals[t] = f.average ? totals[t] + v : vf32_max(totals[t], v);
            }
        }
    }
    UNROLL_ALL
    for (int t = 0; t < tile; t++) {
        vf32 result = f.average ? totals[t] * k->reciprocal : totals[t];
        store_reals(row->output, (ptrdiff_t)to + t * VECTOR_LANES,
                    vf32_clamp(result, k->low, k->high), count, half);
    }
}

VECTOR_INLINE void store_clamped_bytes(uint8_t *to, vi32 v, pool_form f, const pool_constants *k,
                                       size_t count)
{
    bool is_signed = f.type == PYNN_SPATIAL_INT8;
    store_bytes(to, bytes_min(bytes_max(v, (vi32)k->low, is_signed), (vi32)k->high, is_signed),
                count);
}

VECTOR_INLINE void max_bytes(const pynn_pool_row *row, pool_form f, const pool_constants *k,
                             size_t from, size_t to, int tile, size_t count)
{
    const uint8_t *input = (const uint8_t *)row->input + from;
    vi32 totals[POOL_TILE];
    UNROLL_ALL
    for (int t = 0; t < tile; t++) {
        totals[t] = load_bytes(input + t * VECTOR_BYTES, count);
    }
    for (size_t y = 0; y < f.rows; y++) {
        for (size_t x = y == 0; x < f.columns; x++) {
            const uint8_t *at = input + y * row->row_step + x * row->channels;
            UNROLL_ALL
            for (int t = 0; t < tile; t++) {
                totals[t] = bytes_max(totals[t], load_bytes(at + t * VECTOR_BYTES, count),
                                      f.type == PYNN_SPATIAL_INT8);
            }
        }
    }
    UNROLL_ALL
    for (int t = 0; t < tile; t++) {
        store_clamped_bytes((uint8_t *)row->output + to + t * VECTOR_BYTES, totals[t], f, k, count);
    }
}

/* Moves 16-bit running sums to the 32-bit sums of each lane's four bytes. `pairs` has summed both
 * bytes of a 16-bit lane as one number, and `highs` the upper one alone. */
VECTOR_INLINE void flush_sums(vu16 *pairs, vu16 *highs, vi32 sums[4])
{
    vu32 lows = (vu32)(*pairs - (*highs << 8));
    sums[0] += (vi32)(lows & 0xffff);
    sums[1] += (vi32)((vu32)*highs & 0xffff);
    sums[2] += (vi32)(lows >> 16);
    sums[3] += (vi32)((vu32)*highs >> 16);
    *pairs = *highs = (vu16){0};
}

/* The quotient is (|sum| + divisor / 2 + 0.5) / divisor, truncated. That is at least 0.5 / divisor
 * from a whole number, which within PYNN_MAX_BYTE_WINDOW exceeds the error of a float. */
VECTOR_INLINE void average_bytes(const pynn_pool_row *row, pool_form f, const pool_constants *k,
                                 size_t from, size_t to, size_t count)
{
    enum { MOST_IN_16_BITS = 256 };
    const uint8_t *input = (const uint8_t *)row->input + from;
    vi32 sums[4] = {k->addend, k->addend, k->addend, k->addend};
    vu16 pairs = {0};
    vu16 highs = {0};
    size_t summed = 0;
    for (size_t y = 0; y < f.rows; y++) {
        for (size_t x = 0; x < f.columns; x++) {
            vu16 v = (vu16)load_bytes(input + y * row->row_step + x * row->channels, count);
            v ^= (uint16_t)(f.type == PYNN_SPATIAL_INT8 ? 0x8080 : 0);
            pairs += v;
            highs += v >> 8;
            if (++summed % MOST_IN_16_BITS == 0) {
                flush_sums(&pairs, &highs, sums);
            }
        }
    }
    flush_sums(&pairs, &highs, sums);
    vu32 bytes = {0};
    UNROLL_ALL
    for (int i = 0; i < 4; i++) {
        vf32 rounding = (vf32)((vi32)k->rounding | (sums[i] & INT32_MIN));
        vi32 quotient = vi32_truncate((vf32_from_i32(sums[i]) + rounding) * k->reciprocal);
        bytes |= ((vu32)quotient & 0xff) << 8 * i;
    }
    store_clamped_bytes((uint8_t *)row->output + to, (vi32)bytes, f, k, count);
}

VECTOR_INLINE void pool_tile(const pynn_pool_row *row, pool_form f, const pool_constants *k,
                             size_t from, size_t to, int tile, size_t count)
{
    if (f.type <= PYNN_SPATIAL_FLOAT16) {
        pool_reals(row, f, k, from, to, tile, count);
    } else if (f.average) {
        average_bytes(row, f, k, from, to, count);
    } else {
        max_bytes(row, f, k, from, to, tile, count);
    }
}

/* The last vector of a pixel overlaps the one before, rather than being partial. */
VECTOR_INLINE void pool_pixels(const pynn_pool_row *row, pool_form f, const pool_constants *k)
{
    const size_t width = f.type <= PYNN_SPATIAL_FLOAT16 ? VECTOR_LANES : VECTOR_BYTES;
    bool tiled = f.type <= PYNN_SPATIAL_FLOAT16 || !f.average;
    size_t channels = row->channels;
    for (size_t pixel = 0; pixel < row->pixels; pixel++) {
        size_t from = pixel * row->pixel_step;
        size_t to = pixel * channels;
        size_t c = 0;
        for (; tiled && c + POOL_TILE * width <= channels; c += POOL_TILE * width) {
            pool_tile(row, f, k, from + c, to + c, POOL_TILE, width);
        }
        for (; c < channels && channels >= width; c += width) {
            size_t start = c + width <= channels ? c : channels - width;
            pool_tile(row, f, k, from + start, to + start, 1, width);
        }
        if (channels < width) {
            pool_tile(row, f, k, from, to, 1, channels);
        }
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
    int32_t half = row.divisor / 2;
    pool_constants k = {
        .low = bytes ? splat_byte(row.low) : vf32_splat(row.low),
        .high = bytes ? splat_byte(row.high) : vf32_splat(row.high),
        .reciprocal = vf32_splat(average ? 1 / (float)row.divisor : 1),
        .rounding = vf32_splat((float)half + 0.5F),
        .addend = vi32_splat(average && type == PYNN_SPATIAL_INT8
                                 ? row.addend - 128 * (int32_t)(row.rows * row.columns)
                                 : row.addend),
    };
    if (row.rows == 2 && row.columns == 2) {
        pool_pixels(&row, (pool_form){type, average, 2, 2}, &k);
    } else if (row.rows == 3 && row.columns == 3) {
        pool_pixels(&row, (pool_form){type, average, 3, 3}, &k);
    } else if (row.rows == 1 && row.columns == 3) {
        pool_pixels(&row, (pool_form){type, average, 1, 3}, &k);
    } else if (row.rows == 3 && row.columns == 1) {
        pool_pixels(&row, (pool_form){type, average, 3, 1}, &k);
    } else {
        pool_pixels(&row, (pool_form){type, average, row.rows, row.columns}, &k);
    }
}

#define POOL_KERNELS(name, type)                                                                   \
    static void name##_max(const pynn_pool_row *row)                                               \
    {                                                                                              \
        pool_row(row, type, false);                                                                \
    }                                                                                              \
    static void name##_average(const pynn_pool_row *row)                                           \
    {                                                                                              \
        pool_row(row, type, true);                                                                 \
    }

POOL_KERNELS(float32, PYNN_SPATIAL_FLOAT32)
POOL_KERNELS(float16, PYNN_SPATIAL_FLOAT16)
POOL_KERNELS(int8, PYNN_SPATIAL_INT8)
POOL_KERNELS(uint8, PYNN_SPATIAL_UINT8)

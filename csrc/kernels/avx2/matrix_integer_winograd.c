/* Winograd's transforms for 8-bit layers on AVX2, whose products take int16 operands anyway. A
 * transformed input is at most 100 times an int8, and everything after it wraps at 32 bits. */
#include "kernels/avx2/requantize.h"

enum { WORD_LANES = 2 * VECTOR_LANES };

typedef uint16_t input_vector __attribute__((vector_size(sizeof(vi32))));
typedef vu32 output_vector;
#define ADD_MULTIPLE(v, factor, other)                                                             \
    ((factor) < 0 ? (v) - (other) * (uint16_t)-(factor) : (v) + (other) * (uint16_t)(factor))

#include "kernels/generic/matrix_winograd_lines.h"

/* Divides by the filters' scale, 2^2 or 24^2 = 9 * 2^6. 9 has an inverse modulo 2^32. */
VECTOR_INLINE vi32 unscale(int size, vu32 sums)
{
    return size == 2 ? (vi32)sums >> 2 : (vi32)(sums * 0x38e38e39U) >> 6;
}

VECTOR_INLINE void transform_words(int size, const int16_t *input, size_t row_stride,
                                   size_t channels, int16_t *tile, size_t stride)
{
    for (size_t c = 0; c < channels; c += WORD_LANES) {
        input_vector columns[MOST_POINTS][MOST_POINTS];
        input_vector line[MOST_POINTS];
        UNROLLED
        for (int x = 0; x < size + 2; x++) {
            UNROLLED
            for (int y = 0; y < size + 2; y++) {
                line[y] = (input_vector)_mm256_loadu_si256(
                    (const void *)(input + y * row_stride + x * channels + c));
            }
            inputs_to_points(size, line, columns[x]);
        }
        int16_t *to = tile + c;
        UNROLLED
        for (int y = 0; y < size + 2; y++) {
            input_vector points[MOST_POINTS];
            UNROLLED
            for (int x = 0; x < size + 2; x++) {
                line[x] = columns[x][y];
            }
            inputs_to_points(size, line, points);
            UNROLLED
            for (int x = 0; x < size + 2; x++) {
                _mm256_storeu_si256((void *)to, (__m256i)points[x]);
                to += stride;
            }
        }
    }
}

/* Requantizes and writes one row of a tile, for the vector of channels from `c` on. */
VECTOR_INLINE void write_row(int size, const vu32 scaled[MOST_POINTS], size_t y, size_t c,
                             size_t lanes, const byte_range *range, const pynn_winograd_tile *to)
{
    vi32 bias = vi32_load((const int32_t *)to->biases + c);
    vi32 sums[4];
    UNROLLED
    for (int x = 0; x < size; x++) {
        sums[x] = vi32_add(unscale(size, scaled[x]), bias);
    }
    const channel_scales *scales =
        (const channel_scales *)to->integer_finish.scales + c / VECTOR_LANES;
    if (to->integer_finish.output.scale_case == PYNN_SCALE_LARGE) {
        scale_column(sums, size, scales, PYNN_SCALE_LARGE);
    } else if (to->integer_finish.output.scale_case == PYNN_SCALE_FLOAT32) {
        scale_column(sums, size, scales, PYNN_SCALE_FLOAT32);
    } else {
        scale_column(sums, size, scales, PYNN_SCALE_SIGNED);
    }
    vu64 pixels = (vu64)narrow_halves(sums[0], sums[1], sums[size - 2], sums[size - 1], range);
    uint8_t *output = (uint8_t *)to->output + y * to->row_stride + c;
    UNROLLED
    for (int x = 0; x < size; x++) {
        if ((size_t)x < to->columns) {
            vector_store_word(output + x * to->pixel_stride, pixels[x], lanes);
        }
    }
}

VECTOR_INLINE void transform_sums(int size, const int32_t *tile, size_t stride, size_t channels,
                                  pynn_winograd_tile to)
{
    byte_range range = byte_range_of(&to.integer_finish.output);
    for (size_t c = 0; c < channels; c += VECTOR_LANES) {
        vu32 columns[MOST_POINTS][MOST_POINTS];
        vu32 line[MOST_POINTS];
        UNROLLED
        for (int x = 0; x < size + 2; x++) {
            UNROLLED
            for (int y = 0; y < size + 2; y++) {
                line[y] = (vu32)vi32_load(tile + (size_t)(y * (size + 2) + x) * stride + c);
            }
            points_to_outputs(size, line, columns[x]);
        }
        for (size_t y = 0; y < to.rows; y++) {
            vu32 scaled[MOST_POINTS];
            UNROLLED
            for (int x = 0; x < size + 2; x++) {
                line[x] = columns[x][y];
            }
            points_to_outputs(size, line, scaled);
            write_row(size, scaled, y, c, channels - c, &range, &to);
        }
    }
}

#define TRANSFORMS(size)                                                                           \
    static void transform_words_##size(const void *input, size_t row_stride, size_t channels,      \
                                       void *tile, size_t stride)                                  \
    {                                                                                              \
        transform_words(size, input, row_stride, channels, tile, stride);                          \
    }                                                                                              \
    static bool transform_sums_##size(const void *tile, size_t stride, size_t channels,            \
                                      const pynn_winograd_tile *to)                                \
    {                                                                                              \
        transform_sums(size, tile, stride, channels, *to);                                         \
        return true;                                                                               \
    }

TRANSFORMS(2)
TRANSFORMS(4)

const pynn_winograd_kernels pynn_integer_winograd_avx2[PYNN_WINOGRAD_SIZES] = {
    {"int8_winograd_2x2_avx2", 2, transform_words_2, transform_sums_2},
    {"int8_winograd_4x4_avx2", 4, transform_words_4, transform_sums_4},
};

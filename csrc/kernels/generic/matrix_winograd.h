/* The transforms of Winograd's F(2 x 2, 3 x 3) and F(4 x 4, 3 x 3), a vector of channels at a time.
 * Each is a transform along one axis and then along the other. */
#ifndef PYNN_KERNELS_GENERIC_MATRIX_WINOGRAD_H
#define PYNN_KERNELS_GENERIC_MATRIX_WINOGRAD_H

#include "kernels/generic/unrolled.h"
#include "kernels/matrix.h"

typedef vf32 input_vector;
typedef vf32 output_vector;
#define ADD_MULTIPLE(v, factor, other) vf32_fma(vf32_splat(factor), (other), (v))

#include "kernels/generic/matrix_winograd_lines.h"

VECTOR_INLINE void transform_input_lanes(int size, const float *input, size_t row_stride,
                                         size_t channels, size_t lanes, float *tile, size_t stride)
{
    vf32 half_done[MOST_POINTS][MOST_POINTS];
    vf32 line[MOST_POINTS];
    UNROLLED
    for (int y = 0; y < size + 2; y++) {
        UNROLLED
        for (int x = 0; x < size + 2; x++) {
            line[x] = vf32_load_part(input + x * channels, lanes);
        }
        inputs_to_points(size, line, half_done[y]);
        input += row_stride;
    }
    UNROLLED
    for (int x = 0; x < size + 2; x++) {
        vf32 points[MOST_POINTS];
        UNROLLED
        for (int y = 0; y < size + 2; y++) {
            line[y] = half_done[y][x];
        }
        inputs_to_points(size, line, points);
        UNROLLED
        for (int y = 0; y < size + 2; y++) {
            vf32_store(tile + (size_t)(y * (size + 2) + x) * stride, points[y]);
        }
    }
}

VECTOR_INLINE void transform_input(int size, const float *input, size_t row_stride, size_t channels,
                                   float *tile, size_t stride)
{
    size_t c = 0;
    for (; c + VECTOR_LANES <= channels; c += VECTOR_LANES) {
        transform_input_lanes(size, input + c, row_stride, channels, VECTOR_LANES, tile + c,
                              stride);
    }
    if (c < channels) {
        transform_input_lanes(size, input + c, row_stride, channels, channels - c, tile + c,
                              stride);
    }
}

/* Returns 0 in the lanes whose results were all finite, and otherwise NaN. */
VECTOR_INLINE vf32 transform_output_lanes(int size, const float *tile, size_t stride, size_t c,
                                          size_t lanes, const pynn_winograd_tile *to)
{
    vf32 half_done[MOST_POINTS][MOST_POINTS];
    vf32 line[MOST_POINTS];
    UNROLLED
    for (int x = 0; x < size + 2; x++) {
        UNROLLED
        for (int y = 0; y < size + 2; y++) {
            line[y] = vf32_load_part(tile + (size_t)(y * (size + 2) + x) * stride + c, lanes);
        }
        points_to_outputs(size, line, half_done[x]);
    }
    vf32 zero = vf32_splat(0);
    vf32 bias = vf32_load_part((const float *)to->biases + c, lanes);
    vf32 low = vf32_splat(to->finish.low);
    vf32 high = vf32_splat(to->finish.high);
    vf32 faults = zero;
    UNROLLED
    for (int y = 0; y < size; y++) {
        vf32 outputs[MOST_POINTS];
        UNROLLED
        for (int x = 0; x < size + 2; x++) {
            line[x] = half_done[x][y];
        }
        points_to_outputs(size, line, outputs);
        UNROLLED
        for (int x = 0; x < size; x++) {
            if ((size_t)y < to->rows && (size_t)x < to->columns) {
                size_t at = y * to->row_stride + x * to->pixel_stride + c;
                vf32 value = outputs[x] + bias;
                faults = vf32_fma(outputs[x], zero, faults);
                if (to->finish.addend != NULL) {
                    value += vf32_load_part(to->finish.addend + at, lanes);
                }
                vf32_store_part((float *)to->output + at, vf32_clamp(value, low, high), lanes);
            }
        }
    }
    return faults;
}

VECTOR_INLINE bool transform_output(int size, const float *tile, size_t stride, size_t channels,
                                    pynn_winograd_tile to)
{
    vf32 faults = vf32_splat(0);
    size_t c = 0;
    for (; c + VECTOR_LANES <= channels; c += VECTOR_LANES) {
        faults += transform_output_lanes(size, tile, stride, c, VECTOR_LANES, &to);
    }
    if (c < channels) {
        faults += transform_output_lanes(size, tile, stride, c, channels - c, &to);
    }
    return vf32_sum(faults) == 0;
}

#define WINOGRAD_TRANSFORMS(size)                                                                  \
    static void transform_input_##size(const void *input, size_t row_stride, size_t channels,      \
                                       void *tile, size_t stride)                                  \
    {                                                                                              \
        transform_input(size, input, row_stride, channels, tile, stride);                          \
    }                                                                                              \
    static bool transform_output_##size(const void *tile, size_t stride, size_t channels,          \
                                        const pynn_winograd_tile *to)                              \
    {                                                                                              \
        return transform_output(size, tile, stride, channels, *to);                                \
    }

WINOGRAD_TRANSFORMS(2)
WINOGRAD_TRANSFORMS(4)

#define WINOGRAD_SIZE(size)                                                                        \
    {"float32_winograd_" #size "x" #size "_" VECTOR_SET, size, transform_input_##size,             \
     transform_output_##size}
#define WINOGRAD_KERNELS {WINOGRAD_SIZE(2), WINOGRAD_SIZE(4)}

#endif

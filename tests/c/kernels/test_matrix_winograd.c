/* The Winograd transforms of every back end: with filters transformed here by Toom-Cook's formula,
 * they must add up to a 3 x 3 correlation. */
#include "kernels/matrix.h"
#include "support/check.h"

#include <math.h>

enum { TAPS = 3, MOST_CHANNELS = 48, UNTOUCHED = 77 };

/* A tap's share in point `index` of `count`: x^tap over the product of x's distances from the
 * other finite points. The sign of point 0's is left to the input's transform. */
static double share(size_t count, size_t index, size_t tap)
{
    static const double points[] = {0, 1, -1, 2, -2};
    if (index == count - 1) {
        return (tap == TAPS - 1) * (count == 6 ? 0.25 : 1);
    }
    double divisor = 1;
    for (size_t other = 0; other < count - 1; other++) {
        divisor *= other == index ? 1 : points[index] - points[other];
    }
    return pow(points[index], (double)tap) / (index == 0 ? fabs(divisor) : divisor);
}

static double transformed_filter(size_t side, const float *filter, size_t point)
{
    double sum = 0;
    for (size_t tap = 0; tap < (size_t)TAPS * TAPS; tap++) {
        sum += filter[tap] * share(side, point / side, tap / TAPS) *
               share(side, point % side, tap % TAPS);
    }
    return sum;
}

static float *random_floats(size_t count)
{
    float *values = guarded_alloc(count * sizeof(float));
    for (size_t i = 0; i < count; i++) {
        values[i] = random_real(-1, 1);
    }
    return values;
}

static void multiply_by_filter(size_t side, const float *filter, size_t channels, float *tile,
                               size_t stride)
{
    for (size_t point = 0; point < side * side; point++) {
        double factor = transformed_filter(side, filter, point);
        for (size_t c = 0; c < channels; c++) {
            tile[point * stride + c] *= (float)factor;
        }
    }
}

static void check_tile(const pynn_winograd_kernels *kernels, const float *input,
                       const float *filter, size_t channels, const pynn_winograd_tile *to)
{
    size_t side = kernels->size + 2;
    for (size_t i = 0; i < kernels->size * kernels->size * channels; i++) {
        size_t c = i % channels;
        size_t x = i / channels % kernels->size;
        size_t y = i / channels / kernels->size;
        double sum =
            ((const float *)to->biases)[c] + (to->finish.addend != NULL ? to->finish.addend[i] : 0);
        for (size_t tap = 0; tap < (size_t)TAPS * TAPS; tap++) {
            sum += filter[tap] * input[((y + tap / TAPS) * side + x + tap % TAPS) * channels + c];
        }
        sum = y < to->rows && x < to->columns ? fmin(fmax(sum, to->finish.low), to->finish.high)
                                              : UNTOUCHED;
        float got = ((const float *)to->output)[i];
        CHECK(fabs(got - sum) < 3e-5, "%s, %zu channels: (%zu, %zu, %zu) is %g, expected %g",
              kernels->name, channels, y, x, c, got, sum);
    }
}

static void test_transforms(const pynn_winograd_kernels *kernels, size_t channels)
{
    size_t size = kernels->size;
    size_t side = size + 2;
    size_t stride = pynn_round_up(channels, PYNN_WINOGRAD_LANES);
    enum { INPUT, FILTER, TILE, BIASES, ADDEND, OUTPUT, BUFFERS };
    size_t counts[BUFFERS] = {side * side * channels, (size_t)TAPS * TAPS,
                              side * side * stride,   channels,
                              size * size * channels, size * size * channels};
    float *buffers[BUFFERS];
    for (size_t i = 0; i < BUFFERS; i++) {
        buffers[i] = random_floats(counts[i]);
    }
    for (size_t i = 0; i < counts[OUTPUT]; i++) {
        buffers[OUTPUT][i] = UNTOUCHED;
    }
    pynn_winograd_tile to = {
        .output = buffers[OUTPUT],
        .row_stride = size * channels,
        .pixel_stride = channels,
        .rows = channels % 3 == 1 ? (size_t)random_integer(1, (int32_t)size) : size,
        .columns = channels % 3 == 1 ? (size_t)random_integer(1, (int32_t)size) : size,
        .biases = buffers[BIASES],
        .finish = {random_integer(0, 1) ? buffers[ADDEND] : NULL, -1.5F, 2},
    };
    kernels->transform_input(buffers[INPUT], side * channels, channels, buffers[TILE], stride);
    multiply_by_filter(side, buffers[FILTER], channels, buffers[TILE], stride);
    CHECK(kernels->transform_output(buffers[TILE], stride, channels, &to), "%s", kernels->name);
    check_tile(kernels, buffers[INPUT], buffers[FILTER], channels, &to);

    buffers[TILE][channels - 1] = INFINITY;
    CHECK(!kernels->transform_output(buffers[TILE], stride, channels, &to),
          "%s missed an infinity in channel %zu", kernels->name, channels - 1);
    for (size_t i = 0; i < BUFFERS; i++) {
        guarded_free(buffers[i], counts[i] * sizeof(float));
    }
}

static void multiply_by_integers(size_t side, const float *filter, const int16_t *tile,
                                 int32_t *products)
{
    for (size_t point = 0; point < side * side; point++) {
        double factor = transformed_filter(side, filter, point) * (side == 4 ? 4 : 576);
        for (size_t c = point * MOST_CHANNELS; c < (point + 1) * MOST_CHANNELS; c++) {
            products[c] = tile[c] * (int32_t)lround(factor);
        }
    }
}

static void test_integer_transforms(const pynn_integer_matrix *integer,
                                    const pynn_winograd_kernels *kernels, size_t channels)
{
    static int16_t input[37 * MOST_CHANNELS];
    static int16_t tile[36 * MOST_CHANNELS];
    static int32_t products[36 * MOST_CHANNELS];
    static _Alignas(64) uint8_t scales[MOST_CHANNELS * 64];
    _Alignas(64) int32_t biases[MOST_CHANNELS];
    pynn_scaling scalings[MOST_CHANNELS];
    float filter[TAPS * TAPS];
    size_t size = kernels->size;
    size_t side = size + 2;
    bool in_float = random_integer(0, 1);
    pynn_scale_case scale_case = in_float ? PYNN_SCALE_FLOAT32 : PYNN_SCALE_SIGNED;
    for (size_t i = 0; i < PYNN_COUNT_OF(input); i++) {
        input[i] = (int16_t)random_integer(INT8_MIN, INT8_MAX);
        filter[i % PYNN_COUNT_OF(filter)] = (float)random_integer(-227, 227);
    }
    for (size_t c = 0; c < MOST_CHANNELS; c++) {
        biases[c] = 100 * (int32_t)c;
        scalings[c] = pynn_scaling_from(in_float ? PYNN_BY_FLOAT32 : PYNN_BY_FIXED_POINT,
                                        (float)random_integer(1 << 30, INT32_MAX) * 0x1p-39F);
    }
    integer->prepare_scales(scalings, MOST_CHANNELS, biases, scales);
    uint8_t *output = guarded_alloc(size * size * channels);
    pynn_winograd_tile to = {output,
                             size * channels,
                             channels,
                             size,
                             size,
                             biases,
                             .integer_finish = {NULL, scales, {scale_case, 120, 3, 250}}};
    kernels->transform_input(input, side * channels, channels, tile, MOST_CHANNELS);
    multiply_by_integers(side, filter, tile, products);
    CHECK(kernels->transform_output(products, MOST_CHANNELS, channels, &to), "%s", kernels->name);
    for (size_t i = 0; i < size * size * channels; i++) {
        size_t c = i % channels;
        size_t corner = i / channels / size * side + i / channels % size;
        int32_t sum = 100 * (int32_t)c;
        for (size_t tap = 0; tap < PYNN_COUNT_OF(filter); tap++) {
            sum += (int32_t)filter[tap] *
                   input[(corner + tap / TAPS * side + tap % TAPS) * channels + c];
        }
        int32_t expected = (int32_t)pynn_clamp(pynn_scale_sum(sum, &scalings[c]) + 120, 3, 250);
        CHECK(output[i] == expected, "%s, %zu channels: element %zu is %d, expected %d",
              kernels->name, channels, i, output[i], expected);
    }
    guarded_free(output, size * size * channels);
}

int main(void)
{
    const pynn_backend *backend = NULL;
    for (size_t index = 0; (backend = pynn_backend_at(index)) != NULL; index++) {
        const pynn_float_matrix *real = backend->matrix->real;
        const pynn_integer_matrix *integer = backend->matrix->integer;
        for (size_t i = 0; i < PYNN_COUNT_OF(real->winograd); i++) {
            for (size_t channels = 1; channels <= MOST_CHANNELS; channels++) {
                test_transforms(&real->winograd[i], channels);
                if (integer->winograd != NULL) {
                    test_integer_transforms(integer, &integer->winograd[i], channels);
                }
            }
        }
    }
    return 0;
}

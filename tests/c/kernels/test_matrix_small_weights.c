/* The products of float rows and 16-bit, 8-bit or 4-bit weights, on every back end, against plain
 * arithmetic. Small whole numbers make every order of summation exact. The rows, the weights and
 * the output end against a guard page. */
#include "base/half.h"
#include "base/memory.h"
#include "kernels/matrix.h"
#include "support/check.h"

#include <math.h>
#include <string.h>

enum { MOST_ROWS = 7, MOST_SEGMENTS = 2, MOST_DEPTH = 3 * PYNN_RUN };

typedef struct {
    const char *name;
    pynn_weight_format format;
    pynn_weight_blocks blocks;
    size_t rows;
    size_t channels;
    size_t width;
    size_t segments;
    size_t depth;
    size_t segment_bytes;
} problem;

static float real_weights[MOST_SEGMENTS][MOST_DEPTH][PYNN_MAX_PANEL];

static void put_float(pynn_weight_format format, uint8_t *to, size_t index, float value)
{
    uint16_t half =
        format == PYNN_WEIGHTS_FLOAT16 ? pynn_float_to_half(value) : pynn_float_to_bfloat(value);
    size_t size = pynn_weight_bytes(format, 1);
    memcpy(to + index * size, size == sizeof half ? (void *)&half : (void *)&value, size);
}

/* One channel of a block of `count` weights. */
static void make_channel(const problem *p, uint8_t *header, size_t c, size_t count,
                         float (*reals)[PYNN_MAX_PANEL])
{
    size_t group = pynn_weight_formats[p->format].float_group;
    uint8_t *weights = header + pynn_block_header_bytes(p->format, &p->blocks, p->width);
    bool is_integer = pynn_weight_formats[p->format].is_integer;
    float scale = (float)random_integer(-2, 2) / 2;
    int32_t zero = is_integer && p->blocks.has_zero_points ? random_integer(0, 255) : 0;
    if (is_integer) {
        put_float(p->blocks.scale_format, header, c, scale);
    }
    if (zero != 0) {
        header[pynn_weight_bytes(p->blocks.scale_format, p->width) + c] = (uint8_t)zero;
    }
    for (size_t k = 0; k < count; k++) {
        size_t at = (k / group * p->width + c) * group + k % group;
        int32_t value = random_integer(0, p->format == PYNN_WEIGHTS_4_BIT ? 15 : 255);
        reals[k][c] = scale * (float)(value - zero - p->blocks.zero_point);
        if (!is_integer) {
            reals[k][c] = (float)(value - 128);
            put_float(p->format, weights, at, reals[k][c]);
        } else if (p->format == PYNN_WEIGHTS_8_BIT) {
            weights[at] = (uint8_t)value;
        } else {
            weights[at / 2] |= (uint8_t)(value << at % 2 * 4);
        }
    }
}

static uint8_t *make_weights(const problem *p)
{
    size_t bytes = p->segments * p->segment_bytes;
    uint8_t *weights = memset(guarded_alloc(bytes), 0, bytes);
    for (size_t s = 0; s < p->segments; s++) {
        for (size_t k = 0; k < p->depth; k += p->blocks.size) {
            uint8_t *header = weights + s * p->segment_bytes +
                              pynn_segment_bytes(p->format, &p->blocks, p->width, k);
            for (size_t c = 0; c < p->channels; c++) {
                make_channel(p, header, c, pynn_min(p->blocks.size, p->depth - k),
                             &real_weights[s][k]);
            }
        }
    }
    return weights;
}

static void test_widening(const problem *p, const pynn_small_weights *kernels,
                          const uint8_t *weights)
{
    size_t first = (size_t)random_integer(0, ((int32_t)p->depth - 1) / 8) * 8;
    size_t end = (size_t)random_integer((int32_t)first + 1, (int32_t)p->depth);
    size_t bytes = (end - first + 7) * p->width * sizeof(float);
    size_t last = p->segments - 1;
    float *widened = guarded_alloc(bytes);
    kernels->widen(weights + last * p->segment_bytes, &p->blocks, p->width, first, end, widened);
    for (size_t k = first; k < end; k++) {
        for (size_t c = 0; c < p->channels; c++) {
            float got = widened[(k - first) * p->width + c];
            CHECK(got == real_weights[last][k][c],
                  "%s widens weight %zu of channel %zu to %g, not %g", p->name, k, c, got,
                  real_weights[last][k][c]);
        }
    }
    guarded_free(widened, bytes);
}

static void check_output(const problem *p, const float *values, const pynn_matrix_panel *panel,
                         const pynn_float_finish *finish)
{
    for (size_t i = 0; i < p->rows * p->channels; i++) {
        size_t c = i % p->channels;
        const float *row = values + i / p->channels * p->segments * p->depth;
        float sum = ((const float *)panel->biases)[c] + (finish->addend ? finish->addend[i] : 0);
        for (size_t k = 0; k < p->segments * p->depth; k++) {
            sum += row[k] * real_weights[k / p->depth][k % p->depth][c];
        }
        float expected = fminf(fmaxf(sum, finish->low), finish->high);
        float got = ((const float *)panel->output)[i];
        CHECK(got == expected, "%s, %zu rows, %zu channels, %zu x %zu deep: %zu is %g, expected %g",
              p->name, p->rows, p->channels, p->segments, p->depth, i, got, expected);
    }
}

/* Runs whose largest magnitude is 127 are rounded to their own whole parts. */
static void multiply_rounded(const problem *p, const pynn_run_kernels *kernels, float *values,
                             const pynn_matrix_panel *panel, const pynn_float_finish *finish)
{
    pynn_rounded_run runs[MOST_ROWS * MOST_DEPTH / PYNN_RUN];
    size_t count = p->rows * p->depth;
    bool extreme = random_integer(0, 1);
    for (size_t i = 0; i < count; i++) {
        values[i] =
            extreme || i % PYNN_RUN == i / PYNN_RUN ? -127 : (float)random_integer(-253, 253) / 2;
    }
    kernels->round(values, count / PYNN_RUN, p->blocks.zero_point, runs);
    kernels->multiply(runs, p->rows, p->depth / PYNN_RUN, panel, &p->blocks, finish);
    for (size_t i = 0; i < count; i++) {
        values[i] = rintf(values[i]);
    }
}

static void multiply_floats(const problem *p, const pynn_small_weights *kernels, float *values,
                            const pynn_matrix_panel *panel, const pynn_float_finish *finish)
{
    uint32_t rows[MOST_ROWS];
    uint32_t segments[] = {0, (uint32_t)(p->depth * sizeof(float))};
    for (size_t r = 0; r < p->rows; r++) {
        rows[r] = (uint32_t)(r * p->segments) * segments[1];
    }
    for (size_t i = 0; i < p->rows * p->segments * p->depth; i++) {
        values[i] = (float)random_integer(-9, 9);
    }
    kernels->multiply(&(pynn_matrix_rows){values, rows, segments, p->rows, p->segments, p->depth},
                      panel, &p->blocks, finish);
}

static problem random_problem(pynn_weight_format format, bool rounded, size_t channels,
                              size_t lanes)
{
    problem p = {.format = format,
                 .blocks = {(size_t)random_integer(1, 3) * (rounded ? PYNN_RUN : 8),
                            (pynn_weight_format)random_integer(0, PYNN_WEIGHTS_BFLOAT16),
                            random_integer(0, 1), random_integer(-120, 128)},
                 .rows = (size_t)random_integer(1, MOST_ROWS),
                 .channels = channels,
                 .width = pynn_round_up(channels, lanes),
                 .segments = rounded ? 1 : (size_t)random_integer(1, MOST_SEGMENTS),
                 .depth =
                     (size_t)(rounded ? random_integer(1, 3) * PYNN_RUN : random_integer(1, 75))};
    if (!pynn_weight_formats[format].is_integer || random_integer(0, 3) == 0) {
        p.blocks.size = INT32_MAX;
    }
    p.segment_bytes = pynn_segment_bytes(format, &p.blocks, p.width, p.depth);
    return p;
}

static void test_product(const pynn_matrix_kernels *kernels, pynn_weight_format format,
                         bool rounded, size_t trial)
{
    const pynn_small_weights *small = &kernels->real->small_weights[format];
    const pynn_matrix_tile *tile = rounded ? &kernels->integer->runs->tile : &kernels->real->tile;
    size_t channels = 1 + trial % ((size_t)tile->lanes * tile->vectors);
    problem p = random_problem(format, rounded, channels, tile->lanes);
    p.name = rounded ? tile->name : small->name;
    size_t value_bytes = p.rows * p.segments * p.depth * sizeof(float);
    size_t output_bytes = p.rows * channels * sizeof(float);
    uint8_t *weights = make_weights(&p);
    float *values = guarded_alloc(value_bytes);
    float *addend = guarded_alloc(output_bytes);
    _Alignas(PYNN_ALIGNMENT) float biases[PYNN_MAX_PANEL] = {0};
    for (size_t i = 0; i < p.rows * channels; i++) {
        addend[i] = (float)(i % 7);
        biases[i % channels] = (float)random_integer(-99, 99);
    }
    float bound = random_integer(0, 3) == 0 ? 900 : INFINITY;
    pynn_float_finish finish = {random_integer(0, 1) ? addend : NULL, -bound, bound};
    pynn_matrix_panel panel = {
        weights, biases, weights, channels, guarded_alloc(output_bytes), channels * sizeof(float)};
    if (rounded) {
        multiply_rounded(&p, kernels->integer->runs, values, &panel, &finish);
    } else {
        multiply_floats(&p, small, values, &panel, &finish);
        test_widening(&p, small, weights);
    }
    check_output(&p, values, &panel, &finish);
    guarded_free(panel.output, output_bytes);
    guarded_free(addend, output_bytes);
    guarded_free(values, value_bytes);
    guarded_free(weights, p.segments * p.segment_bytes);
}

int main(void)
{
    const pynn_backend *backend = NULL;
    for (size_t index = 0; (backend = pynn_backend_at(index)) != NULL; index++) {
        for (size_t i = 0; i < 256; i++) {
            test_product(backend->matrix, PYNN_WEIGHTS_FLOAT16, false, i);
            test_product(backend->matrix, PYNN_WEIGHTS_BFLOAT16, false, i);
            test_product(backend->matrix, PYNN_WEIGHTS_8_BIT, false, i);
            test_product(backend->matrix, PYNN_WEIGHTS_4_BIT, false, i);
            test_product(backend->matrix, PYNN_WEIGHTS_4_BIT, true, i);
        }
    }
    return 0;
}

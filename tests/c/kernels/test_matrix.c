/* Every matrix product of every back end against plain arithmetic, around the edges of its tiles.
 * The rows and the output end against a guard page. */
#include "base/memory.h"
#include "kernels/matrix.h"
#include "support/check.h"

#include <math.h>
#include <string.h>

enum { MOST_ROWS = 19, MOST_SEGMENTS = 3, MOST_DEPTH = 131, GAP = 3, UNTOUCHED = 0x5a };

typedef struct {
    const pynn_matrix_tile *tile;
    size_t rows;
    size_t channels;
    size_t segments;
    size_t depth;
} problem;

/* The operands as plain numbers. */
static int32_t left[MOST_ROWS][MOST_SEGMENTS][MOST_DEPTH];
static int32_t right[PYNN_MAX_PANEL][MOST_SEGMENTS][MOST_DEPTH];

typedef struct {
    uint32_t row_offsets[MOST_ROWS];
    uint32_t segment_offsets[MOST_SEGMENTS];
    pynn_matrix_rows rows;
    pynn_matrix_panel panel;
    size_t data_bytes;
    size_t weight_bytes;
    size_t output_bytes;
} operands;

/* Elements of 4 bytes are floats. */
static void put(void *to, size_t index, size_t size, int32_t value)
{
    if (size == 4) {
        ((float *)to)[index] = (float)value;
    } else if (size == 2) {
        ((int16_t *)to)[index] = (int16_t)value;
    } else {
        ((uint8_t *)to)[index] = (uint8_t)value;
    }
}

/* Favours the extremes, where saturating instructions go wrong. */
static int32_t random_between(int32_t low, int32_t high)
{
    int32_t kind = random_integer(0, 3);
    return kind == 0 ? low : kind == 1 ? high : random_integer(low, high);
}

/* Lays the rows out backward, with rubbish where a group of integers is incomplete. */
static void make_rows(const problem *p, size_t size, int32_t low, int32_t high, operands *o)
{
    size_t run = size == sizeof(float) ? p->depth : pynn_round_up(p->depth, p->tile->group);
    o->data_bytes = p->rows * p->segments * run * size;
    void *data = guarded_alloc(o->data_bytes);
    memset(data, UNTOUCHED, o->data_bytes);
    for (size_t r = 0; r < p->rows; r++) {
        o->row_offsets[r] = (uint32_t)((p->rows - 1 - r) * run * size);
        for (size_t s = 0; s < p->segments; s++) {
            o->segment_offsets[s] = (uint32_t)(s * p->rows * run * size);
            for (size_t k = 0; k < p->depth; k++) {
                left[r][s][k] = random_between(low, high);
                put(data, (o->row_offsets[r] + o->segment_offsets[s]) / size + k, size,
                    left[r][s][k]);
            }
        }
    }
    o->rows = (pynn_matrix_rows){data,    o->row_offsets, o->segment_offsets,
                                 p->rows, p->segments,    p->depth};
}

static void make_panel(const problem *p, size_t size, int32_t low, int32_t high, size_t output_size,
                       operands *o)
{
    size_t group = p->tile->group;
    size_t width = pynn_round_up(p->channels, p->tile->lanes);
    size_t groups = pynn_divide_up(p->depth, group);
    o->weight_bytes = pynn_round_up(p->segments * groups * width * group * size, PYNN_ALIGNMENT);
    void *weights = memset(guarded_alloc(o->weight_bytes), 0, o->weight_bytes);
    for (size_t c = 0; c < p->channels; c++) {
        for (size_t s = 0; s < p->segments; s++) {
            for (size_t k = 0; k < p->depth; k++) {
                right[c][s][k] = random_between(low, high);
                put(weights, ((s * groups + k / group) * width + c) * group + k % group, size,
                    right[c][s][k]);
            }
        }
    }
    size_t stride = (p->channels + GAP * (size_t)random_integer(0, 1)) * output_size;
    o->output_bytes = (p->rows - 1) * stride + p->channels * output_size;
    void *output = memset(guarded_alloc(o->output_bytes), UNTOUCHED, o->output_bytes);
    o->panel = (pynn_matrix_panel){weights, NULL, weights, p->channels, output, stride};
}

static void check_gaps_and_free(const problem *p, operands *o, size_t output_size)
{
    const uint8_t *output = o->panel.output;
    for (size_t i = 0; i < o->output_bytes; i++) {
        CHECK(i % o->panel.output_stride < p->channels * output_size || output[i] == UNTOUCHED,
              "%s wrote beyond channel %zu", p->tile->name, p->channels);
    }
    guarded_free((void *)o->rows.data, o->data_bytes);
    guarded_free((void *)o->panel.weights, o->weight_bytes);
    guarded_free(o->panel.output, o->output_bytes);
}

static int32_t dot(const problem *p, size_t r, size_t c)
{
    int32_t sum = 0;
    for (size_t s = 0; s < p->segments; s++) {
        for (size_t k = 0; k < p->depth; k++) {
            sum += left[r][s][k] * right[c][s][k];
        }
    }
    return sum;
}

#define CHECK_RESULT(p, r, c, got, expected, same)                                                 \
    CHECK(same, "%s, %zu rows, %zu channels, %zu x %zu deep: (%zu, %zu) is %.0f, expected %.0f",   \
          (p)->tile->name, (p)->rows, (p)->channels, (p)->segments, (p)->depth, r, c,              \
          (double)(got), (double)(expected))

/* Small whole numbers make every order of summation exact. */
static void test_floats(pynn_float_multiply *multiply, const problem *p)
{
    operands o;
    make_rows(p, sizeof(float), -9, 9, &o);
    make_panel(p, sizeof(float), -9, 9, sizeof(float), &o);
    _Alignas(PYNN_ALIGNMENT) float biases[PYNN_MAX_PANEL] = {0};
    for (size_t c = 0; c < p->channels; c++) {
        biases[c] = random_integer(0, 15) == 0 ? NAN : (float)random_integer(-99, 99);
    }
    o.panel.biases = biases;
    float *addend = guarded_alloc(o.output_bytes);
    for (size_t i = 0; i < o.output_bytes / sizeof(float); i++) {
        addend[i] = (float)(i % 7);
    }
    float bound = random_integer(0, 1) ? 90 : INFINITY;
    pynn_float_finish finish = {random_integer(0, 1) ? addend : NULL, -bound, bound};
    multiply(&o.rows, &o.panel, &finish);
    for (size_t r = 0; r < p->rows; r++) {
        for (size_t c = 0; c < p->channels; c++) {
            size_t at = r * o.panel.output_stride / sizeof(float) + c;
            float sum = (float)dot(p, r, c) + biases[c] + (finish.addend != NULL ? addend[at] : 0);
            float expected = sum < -bound ? -bound : sum > bound ? bound : sum;
            float got = ((float *)o.panel.output)[at];
            CHECK_RESULT(p, r, c, got, expected, isnan(expected) ? isnan(got) : got == expected);
        }
    }
    guarded_free(addend, o.output_bytes);
    check_gaps_and_free(p, &o, sizeof(float));
}

static pynn_byte_output random_output(void)
{
    int32_t least = random_integer(0, 1) ? INT8_MIN : 0;
    pynn_byte_output output = {(pynn_scale_case)random_integer(0, PYNN_SCALE_FLOAT64),
                               random_between(least, least + 255), least, least + 255};
    if (output.scale_case == PYNN_SCALE_POSITIVE) {
        output.low = output.zero_point;
    }
    if (random_integer(0, 2) == 0) {
        output.low = random_integer(output.low, output.high);
        output.high = random_integer(output.low, output.high);
    }
    return output;
}

/* Round mantissas and small shifts make ties common. Kernels may take a shorter way if all shifts
 * are of the usual size. */
static pynn_multiplier random_multiplier(pynn_scale_case scale_case, bool usual)
{
    int32_t most = scale_case >= PYNN_SCALE_LARGE ? 31 : -1;
    int32_t shift = usual                  ? random_between(-15, -2)
                    : random_integer(0, 1) ? random_integer(-31, most)
                                           : random_integer(-4, (int32_t)pynn_min(most, 2));
    return (pynn_multiplier){random_integer(0, 31) == 0 ? 0 : random_between(1 << 30, INT32_MAX),
                             shift};
}

static pynn_scaling scaling_for(pynn_scale_case scale_case, pynn_multiplier multiplier)
{
    double real = ldexp(multiplier.mantissa, multiplier.shift - 31);
    if (scale_case == PYNN_SCALE_FLOAT32) {
        return pynn_scaling_from(PYNN_BY_FLOAT32, (float)real);
    }
    return scale_case == PYNN_SCALE_FLOAT64
               ? pynn_scaling_from(PYNN_BY_FLOAT64, real)
               : (pynn_scaling){PYNN_BY_FIXED_POINT, .multiplier = multiplier};
}

/* A sum that scales to halfway between two outputs, or now and then any at all. */
static int32_t random_sum(pynn_multiplier multiplier)
{
    if (multiplier.mantissa == 0 || random_integer(0, 7) == 0) {
        return random_between(INT32_MIN, INT32_MAX);
    }
    double sum =
        ldexp(random_integer(-256, 255) + 0.5, 31 - multiplier.shift) / multiplier.mantissa;
    return (int32_t)fmin(fmax(sum, INT32_MIN), INT32_MAX);
}

static void test_row_sums(const pynn_integer_matrix *kernels, const problem *p, const operands *o)
{
    int32_t *terms = guarded_alloc(p->rows * sizeof *terms);
    int32_t factor = random_between(-127, 128);
    kernels->sum_rows(&o->rows, factor, terms);
    for (size_t r = 0; r < p->rows; r++) {
        int32_t expected = 0;
        for (size_t i = 0; i < p->segments * p->depth; i++) {
            expected += factor * left[r][i / p->depth][i % p->depth];
        }
        CHECK_RESULT(p, r, (size_t)0, terms[r], expected, terms[r] == expected);
    }
    guarded_free(terms, p->rows * sizeof *terms);
}

static void make_integers(const pynn_integer_matrix *kernels, const problem *p, bool wide_weights,
                          bool small, size_t output_size, operands *o)
{
    int32_t least = kernels->row_form == PYNN_FORM_UINT8 ? 0 : small ? -2 : INT8_MIN;
    make_rows(p, kernels->row_form == PYNN_FORM_INT16 ? 2 : 1, least, least + (small ? 4 : 255), o);
    /* Armv8.0 takes a faster way if the weights stay above -128, as those of int8 models do. */
    int32_t low = small ? -2 : wide_weights ? -255 : INT8_MIN + random_integer(0, 1);
    int32_t high = small ? 2 : wide_weights ? 255 : INT8_MAX;
    make_panel(p, wide_weights ? 2 : 1, low, high, output_size, o);
}

static void test_integers(const pynn_integer_matrix *kernels, pynn_integer_multiply *multiply,
                          const problem *p, bool scaled)
{
    static _Alignas(PYNN_ALIGNMENT) uint8_t scales[PYNN_MAX_PANEL * 64];
    _Alignas(PYNN_ALIGNMENT) int32_t prepared[PYNN_MAX_PANEL] = {0};
    int32_t biases[PYNN_MAX_PANEL];
    int32_t terms[MOST_ROWS] = {0};
    int32_t factors[PYNN_MAX_PANEL];
    pynn_scaling scalings[PYNN_MAX_PANEL] = {0};
    size_t output_size = scaled ? 1 : sizeof(int32_t);
    operands o;
    make_integers(kernels, p, multiply == kernels->multiply_words,
                  scaled && random_integer(0, 3) != 0, output_size, &o);
    pynn_integer_finish finish = {NULL, scaled ? scales : NULL, random_output()};
    bool usual = random_integer(0, 1);
    for (size_t c = 0; c < p->channels; c++) {
        pynn_multiplier multiplier = random_multiplier(finish.output.scale_case, usual);
        scalings[c] = scaling_for(finish.output.scale_case, multiplier);
        prepared[c] = biases[c] = random_sum(multiplier);
    }
    if (scaled) {
        kernels->prepare_scales(scalings, pynn_round_up(p->channels, kernels->tile.lanes), prepared,
                                scales);
    }
    if (random_integer(0, 1)) {
        test_row_sums(kernels, p, &o);
        for (size_t r = 0; r < p->rows; r++) {
            terms[r] = random_integer(-50, 50);
        }
        finish.row_terms = terms;
        finish.term_factors = random_integer(0, 1) ? factors : NULL;
    }
    for (size_t c = 0; c < PYNN_MAX_PANEL; c++) {
        factors[c] = finish.term_factors != NULL ? random_integer(-2, 2) : 1;
    }
    o.panel.biases = prepared;
    multiply(&o.rows, &o.panel, &finish);
    for (size_t r = 0; r < p->rows; r++) {
        const void *row = (const uint8_t *)o.panel.output + r * o.panel.output_stride;
        for (size_t c = 0; c < p->channels; c++) {
            int32_t sum =
                (int32_t)((uint32_t)biases[c] + (uint32_t)(dot(p, r, c) + terms[r] * factors[c]));
            int64_t value = (int64_t)pynn_scale_sum(sum, &scalings[c]) + finish.output.zero_point;
            int32_t expected =
                scaled ? (uint8_t)pynn_clamp(value, finish.output.low, finish.output.high) : sum;
            int32_t got = scaled ? ((const uint8_t *)row)[c] : ((const int32_t *)row)[c];
            CHECK_RESULT(p, r, c, got, expected, got == expected);
        }
    }
    check_gaps_and_free(p, &o, output_size);
}

static void test_conversion(const pynn_integer_matrix *kernels, size_t count, bool is_unsigned)
{
    size_t size = kernels->row_form == PYNN_FORM_INT16 ? 2 : 1;
    uint8_t *from = guarded_alloc(count);
    uint8_t *to = guarded_alloc(count * size);
    for (size_t i = 0; i < count; i++) {
        from[i] = (uint8_t)random_integer(0, 255);
    }
    kernels->convert(from, is_unsigned, count, to);
    for (size_t i = 0; i < count; i++) {
        int32_t expected = is_unsigned ? from[i] - 128 : (int8_t)from[i];
        int32_t got = kernels->row_form == PYNN_FORM_INT16   ? ((int16_t *)to)[i]
                      : kernels->row_form == PYNN_FORM_UINT8 ? to[i] - 128
                                                             : (int8_t)to[i];
        CHECK(got == expected, "%s converts element %zu of %zu to %d, expected %d",
              kernels->tile.name, i, count, got, expected);
    }
    guarded_free(from, count);
    guarded_free(to, count * size);
}

static problem random_problem(const pynn_matrix_tile *tile, size_t rows, size_t channels)
{
    int32_t deepest = random_integer(0, 15) == 0 ? MOST_DEPTH : 35;
    return (problem){tile, rows, channels, (size_t)random_integer(1, MOST_SEGMENTS),
                     (size_t)random_integer(1, deepest)};
}

/* The counts of channels around each vector's edge, and one more that varies with the rows. */
static bool is_worth_testing(const pynn_matrix_tile *tile, size_t rows, size_t channels)
{
    size_t lane = channels % tile->lanes;
    return channels <= (size_t)tile->lanes * tile->vectors &&
           (lane <= 1 || lane == tile->lanes - 1 || lane == rows % tile->lanes);
}

static void test_tile(const pynn_matrix_kernels *kernels, size_t rows, size_t channels)
{
    const pynn_float_matrix *real = kernels->real;
    const pynn_float_product *reals[] = {&(pynn_float_product){real->tile, real->multiply},
                                         real->narrow, real->dots};
    const pynn_integer_matrix *integer = kernels->integer;
    pynn_integer_product words = {integer->tile, integer->multiply_words};
    const pynn_integer_product *integers[] = {
        &(pynn_integer_product){integer->tile, integer->multiply}, integer->narrow,
        words.multiply != NULL ? &words : NULL};
    for (size_t k = 0; k < PYNN_COUNT_OF(reals); k++) {
        if (reals[k] != NULL && is_worth_testing(&reals[k]->tile, rows, channels)) {
            problem p = random_problem(&reals[k]->tile, rows, channels);
            test_floats(reals[k]->multiply, &p);
        }
        if (integers[k] != NULL && is_worth_testing(&integers[k]->tile, rows, channels)) {
            for (int i = 0; i < 3; i++) {
                problem p = random_problem(&integers[k]->tile, rows, channels);
                test_integers(integer, integers[k]->multiply, &p, i > 0);
            }
        }
    }
}

int main(void)
{
    const pynn_backend *backend = NULL;
    for (size_t index = 0; (backend = pynn_backend_at(index)) != NULL; index++) {
        const pynn_integer_matrix *integer = backend->matrix->integer;
        for (size_t rows = 1; rows <= MOST_ROWS; rows++) {
            for (size_t channels = 1; channels <= PYNN_MAX_PANEL; channels++) {
                test_tile(backend->matrix, rows, channels);
            }
        }
        for (size_t count = 1; count <= 130; count++) {
            test_conversion(integer, count, false);
            test_conversion(integer, count, true);
        }
    }
    return 0;
}

/* The kernels of transformers on every back end, against plain loops, on fenced buffers. */
#include "base/integers.h"
#include "kernels/transformer.h"
#include "support/check.h"

#include <float.h>
#include <math.h>

enum { COLUMNS = PYNN_BLOCK_COLUMNS, MOST_BUFFERS = 8 };

static const size_t sizes[] = {1, 3, 4, 5, 8, 15, 16, 17, 33, 48, 64};
static const pynn_transformer_kernels *kernels;
static const char *backend;

static struct {
    float *data;
    size_t count;
} buffers[MOST_BUFFERS];
static size_t buffer_count;

static float *random_floats(size_t count)
{
    float *data = guarded_alloc(count * sizeof(float));
    for (size_t i = 0; i < count; i++) {
        data[i] = random_real(-2, 2);
    }
    buffers[buffer_count].data = data;
    buffers[buffer_count++].count = count;
    return data;
}

static void free_buffers(void)
{
    while (buffer_count > 0) {
        buffer_count--;
        guarded_free(buffers[buffer_count].data, buffers[buffer_count].count * sizeof(float));
    }
}

static void expect(const char *kernel, double actual, double expected)
{
    CHECK(fabs(actual - expected) <= 2e-5 * (1 + fabs(expected)), "%s on %s gives %g, not %g",
          kernel, backend, actual, expected);
}

static void test_products(size_t columns, size_t depth)
{
    size_t rows = (size_t)random_integer(1, 13);
    const float *a = random_floats(rows * depth);
    const float *b = random_floats(depth * columns);
    const float *kept = random_floats(columns);
    float *plain = random_floats(rows * columns);
    float *transposed = random_floats(rows * columns);
    pynn_direct_product p = {rows, columns, depth, a, 1, rows, b, columns, plain, columns};
    kernels->multiply(&p);
    p.kept = kept;
    p.upcoming = b + depth * columns - 1; /* fetching past the end must be harmless */
    kernels->multiply(&p);
    kernels->multiply_transposed(&(pynn_direct_product){rows, columns, depth, a, depth, 1, b, depth,
                                                        transposed, columns,
                                                        .upcoming = rows % 2 ? p.upcoming : NULL});
    for (size_t i = 0; i < rows * columns; i++) {
        size_t row = i / columns;
        size_t column = i % columns;
        double sums[2] = {0};
        for (size_t k = 0; k < depth; k++) {
            sums[0] += (double)a[k * rows + row] * b[k * columns + column];
            sums[1] += (double)a[row * depth + k] * b[column * depth + k];
        }
        expect("multiply", plain[i], sums[0] * (1 + kept[column]));
        expect("multiply_transposed", transposed[i], sums[1]);
    }
}

static void test_transposition(size_t count, size_t length)
{
    const float *from = random_floats(count * length);
    const float *scales = random_floats(count);
    float *block = random_floats(length * COLUMNS);
    float *to = random_floats(count * length);
    const float *sources[COLUMNS];
    float *targets[COLUMNS];
    for (size_t i = 0; i < count; i++) {
        sources[i] = from + i * length;
        targets[i] = to + i * length;
    }
    kernels->rows_to_columns(sources, count, length, 2, false, block);
    kernels->rows_to_columns(sources, count, length, 1, true, block);
    kernels->columns_to_rows(block, scales, count, length, targets);
    for (size_t i = 0; i < count * length; i++) {
        expect("rows_to_columns", block[i % length * COLUMNS + i / length], 3.0 * from[i]);
        expect("columns_to_rows", to[i], 3.0 * from[i] * scales[i / length]);
    }
}

/* Each column sees the rows from its own number on, by two updates. */
static void test_block_softmax(size_t columns, size_t rows)
{
    float *block = random_floats(2 * rows * COLUMNS);
    pynn_running_softmax softmax = {0};
    int32_t firsts[COLUMNS];
    int32_t ends[COLUMNS];
    double totals[COLUMNS] = {0};
    for (size_t i = 0; i < COLUMNS; i++) {
        softmax.largest[i] = -FLT_MAX;
        firsts[i] = (int32_t)i;
        ends[i] = (int32_t)(2 * rows - 1);
        for (size_t row = i; row < 2 * rows - 1; row++) {
            totals[i] += exp((double)block[row * COLUMNS + i]);
        }
    }
    kernels->hide(block, 2 * rows, columns, firsts, ends);
    kernels->exponentiate_block(block, rows, columns, &softmax);
    kernels->exponentiate_block(block + rows * COLUMNS, rows, columns, &softmax);
    for (size_t i = 0; i < columns; i++) {
        double sum = 0;
        for (size_t row = 0; row < 2 * rows; row++) {
            sum += block[row * COLUMNS + i] * (row < rows ? softmax.kept[i] : 1);
        }
        expect("exponentiate_block", softmax.total[i] * exp((double)softmax.largest[i]), totals[i]);
        expect("exponentiate_block", sum, softmax.total[i]);
    }
}

static void test_row_softmax(size_t count, size_t cap)
{
    float *scores = random_floats(count);
    double powers[COLUMNS];
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        powers[i] = exp((double)cap * tanh(scores[i] / (double)cap));
        sum += powers[i];
    }
    float largest;
    kernels->cap(scores, count, (float)cap);
    float total = kernels->exponentiate_row(scores, count, &largest);
    expect("exponentiate_row", total * exp((double)largest), sum);
    for (size_t i = 0; i < count; i++) {
        expect("exponentiate_row", scores[i] / total, powers[i] / sum);
    }
}

static void test_rotation(size_t pairs, size_t variant)
{
    bool interleaved = (variant & 1) != 0;
    size_t each = variant >> 4 & 1;
    const float *x = random_floats(2 * pairs);
    const float *cosines = random_floats(pairs << each);
    const float *sines = random_floats(pairs << each);
    float *y = random_floats(2 * pairs);
    kernels->rotate(x, cosines, sines, pairs, interleaved, each, y);
    for (size_t i = 0; i < pairs; i++) {
        size_t a = interleaved ? 2 * i : i;
        size_t b = interleaved ? a + 1 : a + pairs;
        expect("rotate", y[a], x[a] * cosines[each ? a : i] - x[b] * sines[each ? a : i]);
        expect("rotate", y[b], x[b] * cosines[each ? b : i] + x[a] * sines[each ? b : i]);
    }
}

static void expect_moments(pynn_moments actual, const float *x, size_t count, size_t step)
{
    double mean = 0;
    double square = 0;
    for (size_t i = 0; i < count; i++) {
        mean += x[i * step] / (double)count;
        square += x[i * step] * x[i * step] / (double)count;
    }
    expect("the mean", actual.mean, mean);
    expect("the variance", actual.variance, square - mean * mean);
}

static void test_normalization(size_t rows, size_t columns)
{
    size_t count = rows * columns;
    const float *x = random_floats(count);
    float *y = random_floats(count);
    float *means = random_floats(columns);
    float *variances = random_floats(columns);
    const float *offsets = random_floats(columns);
    expect_moments(kernels->row_moments(x, count, true), x, count, 1);
    kernels->column_moments(x, rows, columns, means, variances);
    kernels->standardize_columns(x, rows, columns, means, variances, offsets, y);
    for (size_t i = 0; i < count; i++) {
        size_t c = i % columns;
        expect("standardize_columns", y[i], (x[i] - means[c]) * variances[c] + offsets[c]);
    }
    kernels->standardize_row(x, columns, &(pynn_standardization){1, 2, 3, means, offsets}, y);
    for (size_t c = 0; c < columns; c++) {
        expect_moments((pynn_moments){means[c], variances[c]}, x + c, rows, columns);
        expect("standardize_row", y[c], ((x[c] - 1) * 2 + 3) * means[c] + offsets[c]);
    }
}

int main(void)
{
    void (*const tests[])(size_t, size_t) = {test_products,      test_transposition,
                                             test_block_softmax, test_row_softmax,
                                             test_rotation,      test_normalization};
    size_t count = PYNN_COUNT_OF(sizes);
    for (size_t b = 0; pynn_backend_at(b) != NULL; b++) {
        kernels = pynn_backend_at(b)->transformer;
        backend = pynn_backend_at(b)->name;
        for (size_t i = 0; i < PYNN_COUNT_OF(tests) * count * count; i++) {
            tests[i / count / count](sizes[i / count % count], sizes[i % count]);
            free_buffers();
        }
    }
    return 0;
}

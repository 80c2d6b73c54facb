/* Every back end's kernels that work along an axis, against plain arithmetic. */
#include "support/lanes.h"

#include <math.h>

static double along(const lane_matrix *a, bool by_rows, size_t line, size_t i)
{
    return by_rows ? lane_get(a, line, i) : lane_get(a, i, line);
}

static double expected_fold(const lane_matrix *a, bool by_rows, size_t line, pynn_fold fold)
{
    double total = fold == PYNN_FOLD_SUM ? 0 : fold == PYNN_FOLD_MAX ? -INFINITY : INFINITY;
    for (size_t i = 0; i < (by_rows ? a->columns : a->rows); i++) {
        double x = along(a, by_rows, line, i);
        if (fold == PYNN_FOLD_SUM) {
            total += x;
        } else if (fold == PYNN_FOLD_MAX ? x > total : x < total) {
            total = x;
        }
    }
    return a->type == PYNN_LANE_F32 ? total : (int32_t)(uint32_t)(int64_t)total;
}

static size_t expected_place(const lane_matrix *a, bool by_rows, size_t line, bool smallest)
{
    size_t place = 0;
    for (size_t i = 1; i < (by_rows ? a->columns : a->rows); i++) {
        double x = along(a, by_rows, line, i);
        double best = along(a, by_rows, line, place);
        place = (smallest ? x < best : x > best) ? i : place;
    }
    return place;
}

static void check_fold(const pynn_elementwise_kernels *kernels, const lane_matrix *a, bool by_rows,
                       pynn_fold fold)
{
    bool real = a->type == PYNN_LANE_F32;
    lane_matrix output =
        lane_matrix_new(real ? PYNN_LANE_F32 : PYNN_LANE_I32, 1, by_rows ? a->rows : a->columns);
    pynn_map_call call = lane_call(a, NULL, &output);
    (by_rows ? kernels->fold_rows : kernels->fold_columns)[a->type][fold](&call);
    double tolerance =
        real && fold == PYNN_FOLD_SUM ? 1e-6 * (double)(by_rows ? a->columns : a->rows) : 0;
    for (size_t line = 0; line < output.columns; line++) {
        double found = lane_get(&output, 0, line);
        double expected = expected_fold(a, by_rows, line, fold);
        CHECK(lane_close(found, expected, 0, tolerance),
              "%s type %d fold %d of %zu x %zu: %g, expected %g", kernels->name, a->type, fold,
              a->rows, a->columns, found, expected);
    }
    lane_matrix_free(&output);
}

static void check_search(const pynn_elementwise_kernels *kernels, const lane_matrix *a,
                         bool by_rows, bool smallest)
{
    lane_matrix output = lane_matrix_new(PYNN_LANE_I32, 1, by_rows ? a->rows : a->columns);
    pynn_map_call call = lane_call(a, NULL, &output);
    (by_rows ? kernels->search_rows : kernels->search_columns)[a->type](&call, smallest);
    for (size_t line = 0; line < output.columns; line++) {
        double found = lane_get(&output, 0, line);
        size_t expected = expected_place(a, by_rows, line, smallest);
        CHECK(found == (double)expected, "%s type %d search of %zu x %zu: %g, expected %zu",
              kernels->name, a->type, a->rows, a->columns, found, expected);
    }
    lane_matrix_free(&output);
}

/* The second round has ties, and the third has special values. */
static void test_folds(const pynn_elementwise_kernels *kernels, pynn_lane_type type, size_t rows,
                       size_t width)
{
    lane_matrix a = lane_matrix_new(type, rows, width);
    for (int round = 0; round < 3; round++) {
        for (int by_rows = 0; by_rows < 2; by_rows++) {
            for (pynn_fold fold = round < 2 ? PYNN_FOLD_SUM : PYNN_FOLD_MAX; fold < PYNN_FOLDS;
                 fold++) {
                check_fold(kernels, &a, by_rows, fold);
            }
            check_search(kernels, &a, by_rows, false);
            check_search(kernels, &a, by_rows, true);
        }
        for (size_t i = 0; i < rows * width; i++) {
            lane_set(&a, i / width, i % width,
                     random_integer(-1, 1) * (random_integer(0, 1) ? -1.0 : 1.0));
        }
        if (round == 1) {
            lane_add_special_values(&a, 2);
        }
    }
    lane_matrix_free(&a);
}

static void check_softmax(const pynn_elementwise_kernels *kernels, const lane_matrix *a,
                          bool by_rows, bool logarithm)
{
    const float beta = 0.75F;
    lane_matrix output = lane_matrix_new(PYNN_LANE_F32, a->rows, a->columns);
    pynn_map_call call = lane_call(a, NULL, &output);
    (by_rows ? kernels->softmax_rows : kernels->softmax_columns)(&call, beta, logarithm);
    size_t length = by_rows ? a->columns : a->rows;
    for (size_t line = 0; line < (by_rows ? a->rows : a->columns); line++) {
        double largest = expected_fold(a, by_rows, line, PYNN_FOLD_MAX);
        double sum = 0;
        for (size_t i = 0; i < length; i++) {
            sum += exp(beta * (along(a, by_rows, line, i) - largest));
        }
        for (size_t i = 0; i < length; i++) {
            double exponent = beta * (along(a, by_rows, line, i) - largest) - log(sum);
            double expected = logarithm ? exponent : exp(exponent);
            double found = along(&output, by_rows, line, i);
            CHECK(lane_close(found, expected, 2e-6, logarithm ? 1e-6 : 1e-37),
                  "%s line %zu of %zu x %zu: %.9g, expected %.9g", kernels->name, line, a->rows,
                  a->columns, found, expected);
        }
    }
    lane_matrix_free(&output);
}

static void test_softmax(const pynn_elementwise_kernels *kernels, size_t rows, size_t width)
{
    lane_matrix a = lane_matrix_new(PYNN_LANE_F32, rows, width);
    const float specials[] = {NAN, INFINITY, -INFINITY, 1000};
    for (size_t i = 0; i < PYNN_COUNT_OF(specials) && i + 1 < rows; i++) {
        lane_set(&a, i, width - 1 - i % width, specials[i]);
    }
    for (int variant = 0; variant < 4; variant++) {
        check_softmax(kernels, &a, variant & 1, variant >> 1);
    }
    lane_matrix_free(&a);
}

static void test_exponentials(const pynn_elementwise_kernels *kernels, pynn_lane_type type,
                              size_t width)
{
    lane_matrix table = lane_matrix_new(PYNN_LANE_I32, 1, 256);
    for (size_t i = 0; i < table.columns; i++) {
        lane_set(&table, 0, i, i == 0 ? INT32_MAX : random_integer(0, INT32_MAX));
    }
    lane_matrix a = lane_matrix_new(type, 1, width);
    lane_matrix output = lane_matrix_new(PYNN_LANE_I32, 1, width);
    int64_t sum =
        kernels->exponentials[type](a.data, width, (void *)table.data, (void *)output.data);
    double largest = expected_fold(&a, true, 0, PYNN_FOLD_MAX);
    for (size_t i = 0; i < width; i++) {
        double expected = lane_get(&table, 0, (size_t)(largest - lane_get(&a, 0, i)));
        CHECK(lane_get(&output, 0, i) == expected, "%s element %zu of %zu", kernels->name, i,
              width);
        sum -= pynn_rounding_shift((int32_t)expected, 12);
    }
    CHECK(sum == 0, "%s sum of %zu", kernels->name, width);
    lane_matrix_free(&table);
    lane_matrix_free(&a);
    lane_matrix_free(&output);
}

static void test_width(const pynn_elementwise_kernels *kernels, size_t rows, size_t width)
{
    for (pynn_lane_type type = 0; type < PYNN_LANE_TYPES; type++) {
        if (type != PYNN_LANE_F16) {
            test_folds(kernels, type, rows, width);
        }
    }
    test_softmax(kernels, rows, width);
    test_exponentials(kernels, PYNN_LANE_I8, width);
    test_exponentials(kernels, PYNN_LANE_U8, width);
}

int main(void)
{
    enum { SEVERAL_RUNS = 16500 };
    const pynn_elementwise_kernels *kernels = NULL;
    for (size_t i = 0; pynn_backend_at(i) != NULL; i++) {
        if (pynn_backend_at(i)->elementwise == kernels) {
            continue;
        }
        kernels = pynn_backend_at(i)->elementwise;
        for (size_t j = 0; j < LANE_WIDTH_COUNT; j++) {
            test_width(kernels, 1 + j % 5, lane_widths[j]);
            test_width(kernels, 15 + j % 3, lane_widths[j]);
        }
        test_width(kernels, 1, SEVERAL_RUNS);
        test_softmax(kernels, 600, 3);
    }
    return 0;
}

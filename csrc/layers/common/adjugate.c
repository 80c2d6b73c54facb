/* All but the last step of Gauss-Jordan elimination with full pivoting turn [A | I] into [M | E],
 * where M = E A Q = [I v; 0 u] and Q permutes columns. Then adj(A) = det(Q) / det(E) * Q adj(M) E
 * with adj(M) = [uI -v; 0 1], which needs no division by u and so holds for a singular A too. */
#include "layers/common/adjugate.h"

#include <math.h>

pynn_status pynn_adjugate_begin(int32_t size, pynn_context *context, pynn_adjugate_work *work,
                                pynn_error *error)
{
    work->size = size;
    work->rows = pynn_scratch(context, (size_t)size * size, 2 * sizeof(double), error);
    PYNN_TRY_POINTER(work->rows, error);
    work->columns = pynn_scratch(context, size, sizeof(int32_t), error);
    PYNN_TRY_POINTER(work->columns, error);
    return PYNN_OK;
}

static double *row_at(const pynn_adjugate_work *work, int32_t row)
{
    return work->rows + (size_t)row * 2 * work->size;
}

static void swap(double *a, double *b)
{
    double kept = *a;
    *a = *b;
    *b = kept;
}

/* Brings the largest remaining element to (k, k). Returns the sign of the exchanges. */
static double choose_pivot(const pynn_adjugate_work *work, int32_t k)
{
    int32_t row = k;
    int32_t column = k;
    for (int32_t i = k; i < work->size; i++) {
        for (int32_t j = k; j < work->size; j++) {
            if (fabs(row_at(work, i)[j]) > fabs(row_at(work, row)[column])) {
                row = i;
                column = j;
            }
        }
    }
    for (int32_t j = 0; j < 2 * work->size; j++) {
        swap(&row_at(work, k)[j], &row_at(work, row)[j]);
    }
    for (int32_t i = 0; i < work->size; i++) {
        swap(&row_at(work, i)[k], &row_at(work, i)[column]);
    }
    int32_t number = work->columns[k];
    work->columns[k] = work->columns[column];
    work->columns[column] = number;
    return (row == k) == (column == k) ? 1 : -1;
}

static void eliminate(const pynn_adjugate_work *work, int32_t k)
{
    double *pivot_row = row_at(work, k);
    double pivot = pivot_row[k];
    for (int32_t j = 0; j < 2 * work->size; j++) {
        pivot_row[j] /= pivot;
    }
    for (int32_t i = 0; i < work->size; i++) {
        double *row = row_at(work, i);
        double factor = row[k];
        for (int32_t j = 0; i != k && j < 2 * work->size; j++) {
            row[j] -= factor * pivot_row[j];
        }
    }
}

pynn_status pynn_adjugate(const pynn_adjugate_work *work, float *matrix, int32_t row_step,
                          int32_t column_step, pynn_context *context, pynn_error *error)
{
    int32_t size = work->size;
    for (int32_t i = 0; i < size; i++) {
        work->columns[i] = i;
        for (int32_t j = 0; j < size; j++) {
            row_at(work, i)[j] = matrix[i * row_step + j * column_step];
            row_at(work, i)[size + j] = i == j;
        }
    }
    double scale = 1;
    int32_t last = size - 1;
    for (int32_t k = 0; k < last && scale != 0; k++) {
        PYNN_TRY(pynn_poll(context, error));
        scale *= choose_pivot(work, k);
        scale *= row_at(work, k)[k];
        if (scale != 0) {
            eliminate(work, k);
        }
    }
    for (int32_t i = 0; i < size; i++) {
        const double *row = row_at(work, i);
        const double *bottom = row_at(work, last);
        for (int32_t j = 0; j < size; j++) {
            double value = i == last ? bottom[size + j]
                                     : bottom[last] * row[size + j] - row[last] * bottom[size + j];
            matrix[work->columns[i] * row_step + j * column_step] = (float)(scale * value);
        }
    }
    return PYNN_OK;
}

/* BatchMatMul. Its inputs are x (PYNN_DATA) and y (PYNN_WEIGHTS). It has a bias slot so that it
 * shares the arithmetic of weighted_sum.h; no format fills that. */
#ifndef PYNN_LAYERS_MATRIX_BATCH_MATMUL_H
#define PYNN_LAYERS_MATRIX_BATCH_MATMUL_H

#include "layers/common/image.h"
#include "layers/list.h"
#include "layers/matrix/weighted_sum.h"

typedef struct {
    bool transpose_x; /* TFLite's adj_x and adj_y are these */
    bool transpose_y;
    bool adjoint_x; /* Arm NN's: the adjugate of a square matrix */
    bool adjoint_y;
    /* The matrices are the last two axes under NCHW, the default. Under NHWC, an operand of rank 4
     * or more has them just before its last axis. */
    pynn_layout layout_x;
    pynn_layout layout_y;
    pynn_arithmetic arithmetic;
} pynn_batch_matmul;

/* Element (row, column) of a matrix, after any transposition, is row * row_step + column *
 * column_step past its first. */
typedef struct {
    int32_t row_step;
    int32_t column_step;
    int32_t batch_steps[PYNN_MAX_RANK]; /* along each axis of `batches`; 0 where it broadcasts */
} pynn_matrix_steps;

/* (rows, depth) times (depth, columns), for every index of `batches`. */
typedef struct {
    pynn_shape batches;
    int32_t rows;
    int32_t depth;
    int32_t columns;
    pynn_matrix_steps x;
    pynn_matrix_steps y;
    pynn_matrix_steps output;
} pynn_batch_matmul_geometry;

/* The geometry of a layer that has passed its check with all shapes known. */
pynn_batch_matmul_geometry pynn_batch_matmul_geometry_of(const pynn_node *node);

/* The first element of matrix number `batch`, counted through `batches` in row-major order. */
int32_t pynn_matrix_start(const pynn_shape *batches, const pynn_matrix_steps *steps, int32_t batch);

/* The `float_product` of pynn_weighted_scaling. */
enum { PYNN_BATCH_MATMUL_FLOAT_PRODUCT = 1 };

#endif

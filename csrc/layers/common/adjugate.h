/* The adjugate of a square matrix: the transpose of its cofactors. */
#ifndef PYNN_LAYERS_COMMON_ADJUGATE_H
#define PYNN_LAYERS_COMMON_ADJUGATE_H

#include "graph/context.h"

/* Working memory for matrices of one size. */
typedef struct {
    int32_t size;
    double *rows;     /* (size, 2 * size) */
    int32_t *columns; /* the original number of each column */
} pynn_adjugate_work;

pynn_status pynn_adjugate_begin(int32_t size, pynn_context *context, pynn_adjugate_work *work,
                                pynn_error *error);

/* Replaces a matrix, singular or not, in O(size^3). */
pynn_status pynn_adjugate(const pynn_adjugate_work *work, float *matrix, int32_t row_step,
                          int32_t column_step, pynn_context *context, pynn_error *error);

#endif

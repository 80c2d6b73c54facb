/* Guarded matrices of any lane type, for the tests of the elementwise kernels. */
#ifndef TESTS_LANES_H
#define TESTS_LANES_H

#include "kernels/elementwise.h"
#include "support/check.h"

/* At, below and above each set's vector and block. */
enum { LANE_WIDTH_COUNT = 19 };
extern const size_t lane_widths[LANE_WIDTH_COUNT];

typedef struct {
    pynn_lane_type type;
    size_t rows;
    size_t columns;
    size_t stride; /* in bytes, with a gap after each row but the last */
    size_t size;
    unsigned char *data;
} lane_matrix;

/* Filled with random values: all of a narrow integer type's, or floats within 8 of 0. */
lane_matrix lane_matrix_new(pynn_lane_type type, size_t rows, size_t columns);

/* Also checks that the gaps are untouched. */
void lane_matrix_free(lane_matrix *matrix);

double lane_get(const lane_matrix *matrix, size_t row, size_t column);
void lane_set(lane_matrix *matrix, size_t row, size_t column, double value);

/* Replaces about one float in `period` with NaN, an infinity, a zero, a tie or an extreme. */
void lane_add_special_values(lane_matrix *matrix, int32_t period);

/* The largest value of an integer type. */
int32_t lane_largest(pynn_lane_type type);
int32_t lane_smallest(pynn_lane_type type);

/* `b` may be NULL, one row or one column. */
pynn_map_call lane_call(const lane_matrix *a, const lane_matrix *b, const lane_matrix *output);

/* Both NaN, equal, or apart by at most `absolute` plus `relative` of the expected value. */
bool lane_close(double found, double expected, double relative, double absolute);

#endif

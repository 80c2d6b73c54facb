/* Radix-2 Fourier transforms in double precision. Several lines go through one transform side by
 * side, each in its own vector lane, so a line's bits do not depend on the width of the vectors. */
#ifndef PYNN_BASE_FFT_H
#define PYNN_BASE_FFT_H

#include "base/memory.h"

enum { PYNN_FFT_LANES = 2 }; /* of the two transforms below */

typedef struct {
    double real;
    double imaginary;
} pynn_fft_root;

/* What serves every transform of up to `longest` points, a power of two. */
typedef struct {
    size_t longest;
    const pynn_fft_root *roots; /* exp(-2 pi i k / longest), for k up to longest / 2 */
} pynn_fft_table;

pynn_status pynn_fft_table_create(size_t longest, pynn_region *region, pynn_fft_table *table,
                                  pynn_error *error);

/* `count` rows of `width` real samples, each cropped or padded with zeros to `length`, and the
 * length / 2 + 1 complex bins of each. Both arrays are dense. */
typedef struct {
    const float *samples;
    float *bins;
    size_t count;
    size_t width;
    size_t length;
} pynn_fft_rows;

static inline size_t pynn_fft_row_floats(size_t length)
{
    return 2 * (length / 2 + 1);
}

/* `scratch` has a pynn_fft_root for each lane and point, aligned to the size of a vector. */
typedef void pynn_fft_row_transform(const pynn_fft_table *table, const pynn_fft_rows *rows,
                                    void *scratch);

pynn_fft_row_transform pynn_fft_transform_rows;

/* In place, down each column of a dense complex matrix. */
void pynn_fft_transform_columns(const pynn_fft_table *table, float *matrix, size_t rows,
                                size_t columns, void *scratch);

#endif

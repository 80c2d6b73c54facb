/* The row transform for AVX2 and AVX-512. */
#include "kernels/fft.h"

#define FFT_LANES 4
#include "base/fft_lanes.h"

static void transform_rows_avx2(const pynn_fft_table *table, const pynn_fft_rows *rows,
                                void *scratch)
{
    transform_rows(table, rows, scratch);
}

const pynn_fft_kernel pynn_fft_avx2 = {"rfft_avx2", FFT_LANES, transform_rows_avx2};

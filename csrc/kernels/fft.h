/* The row transform of base/fft.h in the widest vectors that help. */
#ifndef PYNN_KERNELS_FFT_H
#define PYNN_KERNELS_FFT_H

#include "base/fft.h"
#include "kernels/backend.h"

typedef struct {
    const char *name;
    size_t lanes;
    pynn_fft_row_transform *transform_rows;
} pynn_fft_kernel;

extern const pynn_fft_kernel pynn_fft_avx2;

const pynn_fft_kernel *pynn_fft_kernel_of(const pynn_backend *backend);

#endif

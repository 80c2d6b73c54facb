/* The row transform of base/fft.h in the widest vectors that help. */
#ifndef PYNN_KERNELS_FFT_H
#define PYNN_KERNELS_FFT_H

#include "base/fft.h"
#include "kernels/backend.h"

struct pynn_fft_kernel {
    const char *name;
    size_t lanes;
    pynn_fft_row_transform *transform_rows;
};

/* The portable one's two lanes fill a NEON register. On AVX-512, eight are no faster than four. */
extern const pynn_fft_kernel pynn_fft_portable;
extern const pynn_fft_kernel pynn_fft_avx2;

#endif

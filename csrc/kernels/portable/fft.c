/* The row transform that the reference kernel uses too. */
#include "kernels/fft.h"

const pynn_fft_kernel pynn_fft_portable = {"rfft_portable", PYNN_FFT_LANES,
                                           pynn_fft_transform_rows};

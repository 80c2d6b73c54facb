#include "kernels/fft.h"

#include "base/cpu.h"

/* Its two lanes fill a NEON register too. */
static const pynn_fft_kernel portable = {"rfft_portable", PYNN_FFT_LANES, pynn_fft_transform_rows};

const pynn_fft_kernel *pynn_fft_kernel_of(const pynn_backend *backend)
{
#if defined(__x86_64__)
    /* Eight lanes are no faster than four. */
    bool wide = (backend->features & (PYNN_CPU_AVX2 | PYNN_CPU_AVX512)) != 0;
    return wide ? &pynn_fft_avx2 : &portable;
#else
    (void)backend;
    return &portable;
#endif
}

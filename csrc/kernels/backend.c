#include "kernels/backend.h"

#include "base/integers.h"
#include "base/os/cpu.h"
#include "kernels/fft.h"
#include "kernels/matrix.h"
#include "kernels/spatial.h"

extern const pynn_matrix_kernels pynn_matrix_portable, pynn_matrix_avx2, pynn_matrix_avx_vnni,
    pynn_matrix_avx512, pynn_matrix_neon, pynn_matrix_neon_dot, pynn_matrix_neon_i8mm;
extern const pynn_spatial_kernels pynn_spatial_portable, pynn_spatial_avx2, pynn_spatial_avx_vnni,
    pynn_spatial_avx512, pynn_spatial_neon, pynn_spatial_neon_dot;
extern const pynn_elementwise_kernels pynn_elementwise_portable, pynn_elementwise_avx2,
    pynn_elementwise_avx512, pynn_elementwise_neon;
extern const pynn_transformer_kernels pynn_transformer_portable, pynn_transformer_avx2,
    pynn_transformer_avx512, pynn_transformer_neon;

#if defined(__x86_64__)
extern const pynn_woven_kernels pynn_woven_avx2;

/* Without VNNI, AVX-512 leaves the 8-bit products to AVX2. */
static const pynn_matrix_kernels matrix_avx512bw = {&pynn_float_matrix_avx512,
                                                    &pynn_integer_matrix_avx2};
static const pynn_spatial_kernels spatial_avx512bw = {&pynn_windows_avx512, &pynn_woven_avx2};
#endif

static const pynn_backend backends[] = {
#if defined(__x86_64__)
    {"avx512", PYNN_CPU_AVX512_VNNI, &pynn_matrix_avx512, &pynn_spatial_avx512,
     &pynn_elementwise_avx512, &pynn_fft_avx2, &pynn_transformer_avx512},
    {"avx512bw", PYNN_CPU_AVX512, &matrix_avx512bw, &spatial_avx512bw, &pynn_elementwise_avx512,
     &pynn_fft_avx2, &pynn_transformer_avx512},
#ifdef PYNN_HAS_AVX_VNNI
    {"avx-vnni", PYNN_CPU_AVX_VNNI, &pynn_matrix_avx_vnni, &pynn_spatial_avx_vnni,
     &pynn_elementwise_avx2, &pynn_fft_avx2, &pynn_transformer_avx2},
#endif
    {"avx2", PYNN_CPU_AVX2, &pynn_matrix_avx2, &pynn_spatial_avx2, &pynn_elementwise_avx2,
     &pynn_fft_avx2, &pynn_transformer_avx2},
#elif defined(__aarch64__)
    {"neon-i8mm", PYNN_CPU_NEON_I8MM, &pynn_matrix_neon_i8mm, &pynn_spatial_neon_dot,
     &pynn_elementwise_neon, &pynn_fft_portable, &pynn_transformer_neon},
    {"neon-dot", PYNN_CPU_NEON_DOT, &pynn_matrix_neon_dot, &pynn_spatial_neon_dot,
     &pynn_elementwise_neon, &pynn_fft_portable, &pynn_transformer_neon},
    {"neon", PYNN_CPU_NEON, &pynn_matrix_neon, &pynn_spatial_neon, &pynn_elementwise_neon,
     &pynn_fft_portable, &pynn_transformer_neon},
#endif
    {"portable", 0, &pynn_matrix_portable, &pynn_spatial_portable, &pynn_elementwise_portable,
     &pynn_fft_portable, &pynn_transformer_portable},
};

/* Asked once, as in a virtual machine each question to the CPU takes microseconds. */
static uint32_t cpu_features(void)
{
    static _Atomic uint32_t known = UINT32_MAX;
    if (known == UINT32_MAX) {
        known = pynn_cpu_features();
    }
    return known;
}

const pynn_backend *pynn_backend_at(size_t index)
{
    uint32_t features = cpu_features();
    for (size_t i = 0; i < PYNN_COUNT_OF(backends); i++) {
        if ((backends[i].features & ~features) == 0 && index-- == 0) {
            return &backends[i];
        }
    }
    return NULL;
}

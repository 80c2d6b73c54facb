#include "kernels/backend.h"

#include "base/integers.h"
#include "base/os/cpu.h"
#include "kernels/fft.h"

extern const pynn_matrix_kernels pynn_matrix_portable, pynn_matrix_avx2, pynn_matrix_avx512,
    pynn_matrix_neon, pynn_matrix_neon_dot, pynn_matrix_neon_i8mm;
extern const pynn_spatial_kernels pynn_spatial_portable, pynn_spatial_avx2, pynn_spatial_avx512,
    pynn_spatial_neon, pynn_spatial_neon_dot;
extern const pynn_elementwise_kernels pynn_elementwise_portable, pynn_elementwise_avx2,
    pynn_elementwise_avx512, pynn_elementwise_neon;
extern const pynn_transformer_kernels pynn_transformer_portable, pynn_transformer_avx2,
    pynn_transformer_avx512, pynn_transformer_neon;

static const pynn_backend backends[] = {
#if defined(__x86_64__)
    {"avx512", PYNN_CPU_AVX512, &pynn_matrix_avx512, &pynn_spatial_avx512, &pynn_elementwise_avx512,
     &pynn_fft_avx2, &pynn_transformer_avx512},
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

const pynn_backend *pynn_backend_at(size_t index)
{
    uint32_t features = pynn_cpu_features();
    for (size_t i = 0; i < PYNN_COUNT_OF(backends); i++) {
        if ((backends[i].features & ~features) == 0 && index-- == 0) {
            return &backends[i];
        }
    }
    return NULL;
}

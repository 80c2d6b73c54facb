/* Rounded rows times 4-bit weights, with `vpmaddubsw`, which such weights cannot saturate. */
#include "kernels/avx2/vector.h"

#define MATRIX_VECTORS 2

typedef __m256i run_sums;

VECTOR_INLINE run_sums start_run(int32_t start)
{
    (void)start;
    return (run_sums){0};
}

VECTOR_INLINE run_sums add_run_products(run_sums sums, vi32 weights, const int8_t *values, int word)
{
    int32_t four;
    memcpy(&four, values + word * sizeof four, sizeof four);
    sums = _mm256_add_epi16(sums, _mm256_maddubs_epi16((__m256i)weights, _mm256_set1_epi32(four)));
    __asm__ volatile("" : "+x"(sums)); /* or GCC puts off the additions, and spills the products */
    return sums;
}

VECTOR_INLINE vi32 total_of_run(run_sums sums, int32_t start)
{
    return (vi32)_mm256_madd_epi16(sums, _mm256_set1_epi16(1)) + start;
}

#include "kernels/generic/matrix_runs.h"

const pynn_run_kernels pynn_runs_avx2 = RUN_KERNELS("avx2");

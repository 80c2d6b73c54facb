/* AVX-VNNI is AVX2 with a dot product of bytes. Its back end takes all else from AVX2. */
#ifndef PYNN_KERNELS_AVX_VNNI_AVX_VNNI_H
#define PYNN_KERNELS_AVX_VNNI_AVX_VNNI_H

#include "kernels/avx2/requantize.h"

/* Adds the products of each lane's four unsigned bytes and four signed weights. */
VECTOR_INLINE vi32 add_group_products(vi32 sums, vi32 row, vi32 weights)
{
#ifdef PYNN_EMULATED
    return (vi32)_mm256_dpbusd_epi32((__m256i)sums, (__m256i)row, (__m256i)weights);
#else
    /* Without the prefix, this would be the encoding of AVX-512. */
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(row), "x"(weights));
    return sums;
#endif
}

#endif

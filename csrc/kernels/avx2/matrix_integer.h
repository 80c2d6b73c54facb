/* The 8-bit product for AVX2. Its only multiplication of bytes saturates, so both operands are
 * widened and multiplied in pairs of 16 bits. */
#ifndef PYNN_KERNELS_AVX2_MATRIX_INTEGER_H
#define PYNN_KERNELS_AVX2_MATRIX_INTEGER_H

#include "kernels/avx2/requantize.h"

#define MATRIX_GROUP 2

VECTOR_INLINE vi32 add_group_products(vi32 sums, vi32 row, vi32 weights)
{
    /* A full tile needs all 16 registers, and the compilers spill if they may reorder these. */
    __asm__ volatile("vpmaddwd %2, %1, %%ymm15\n\tvpaddd %%ymm15, %0, %0"
                     : "+x"(sums)
                     : "x"(row), "x"(weights)
                     : "xmm15");
    return sums;
}

#include "kernels/avx2/matrix_integer_tile.h"

#endif

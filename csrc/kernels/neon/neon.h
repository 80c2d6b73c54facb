/* What the three NEON tiers share: parts of their tables, and loads of several registers. */
#ifndef PYNN_KERNELS_NEON_NEON_H
#define PYNN_KERNELS_NEON_NEON_H

#include "kernels/generic/unrolled.h"
#include "kernels/neon/vector.h"
#include "kernels/spatial.h"

/* Lane numbers and offsets must become literals in assembly, even in the builds for sanitizers and
 * for coverage, which otherwise force no inlining. The loops over them are ALWAYS_UNROLLED. */
#undef VECTOR_INLINE
#define VECTOR_INLINE static inline __attribute__((__always_inline__))

extern const pynn_float_matrix pynn_float_matrix_neon;
extern const pynn_float_product pynn_float_dots_neon;
extern const pynn_small_weights pynn_small_weights_neon[PYNN_WEIGHT_FORMATS];
extern const pynn_run_kernels pynn_runs_neon;
extern const pynn_run_kernels pynn_runs_neon_dot;
extern const pynn_run_kernels pynn_runs_neon_i8mm;
extern const pynn_window_kernels pynn_windows_neon_dot;

pynn_pool_kernel pynn_float16_max_neon_dot;

/* The `convert` and `sum_rows` of every tier. */
void pynn_convert_neon(const void *from, bool is_unsigned, size_t count, void *to);
void pynn_sum_rows_neon(const pynn_matrix_rows *input, int32_t factor, int32_t *terms);

/* After a load, this becomes part of it. Otherwise each address would cost an addition. */
VECTOR_INLINE void advance(const uint8_t **from, size_t step)
{
    *from += step;
    __asm__ volatile("" : "+r"(*from));
}

/* Loads `size` bytes, a multiple of 16 up to 64, into consecutive vectors, and advances `*from`. */
VECTOR_INLINE void load_vectors(const uint8_t **from, int size, size_t step, vi32 v[4])
{
    if (size == 64) {
        uint8x16x4_t all = vld1q_u8_x4(*from);
        UNROLLED
        for (int i = 0; i < 4; i++) {
            v[i] = (vi32)all.val[i];
        }
    } else if (size == 48) {
        uint8x16x3_t all = vld1q_u8_x3(*from);
        UNROLLED
        for (int i = 0; i < 3; i++) {
            v[i] = (vi32)all.val[i];
        }
    } else if (size == 32) {
        uint8x16x2_t both = vld1q_u8_x2(*from);
        v[0] = (vi32)both.val[0];
        v[1] = (vi32)both.val[1];
    } else {
        v[0] = (vi32)vld1q_u8(*from);
    }
    advance(from, step);
}

#endif

/* What the three NEON tiers share: parts of their tables, and loads of several registers. */
#ifndef PYNN_KERNELS_NEON_NEON_H
#define PYNN_KERNELS_NEON_NEON_H

#include "kernels/generic/unrolled.h"
#include "kernels/neon/vector.h"
#include "kernels/spatial.h"

extern const pynn_float_matrix pynn_float_matrix_neon;

/* The `convert` and `sum_rows` of the tiers whose rows are int8. */
void pynn_convert_neon_dot(const void *from, bool is_unsigned, size_t count, void *to);
void pynn_sum_rows_neon_dot(const pynn_matrix_rows *input, int32_t factor, int32_t *terms);

/* Armv8.0 multiplies 16-bit values. This makes them from int8 values, or uint8 values less 128. */
void pynn_widen_neon(const void *from, bool is_unsigned, size_t count, void *to);

/* Loads `size` bytes, a multiple of 8 up to 64, into consecutive vectors. Then `*from` advances by
 * `step`, as part of the same instruction. */
VECTOR_INLINE void load_vectors(const uint8_t **from, int size, size_t step, vi32 v[4])
{
    if (size == 64) {
        uint8x16x4_t all = vld1q_u8_x4(*from);
        UNROLLED
        for (int i = 0; i < 4; i++) {
            v[i] = (vi32)all.val[i];
        }
    } else {
        UNROLLED
        for (int i = 0; 16 * i < size; i++) {
            const uint8_t *at = *from + 16 * i;
            v[i] =
                (vi32)(size - 16 * i > 8 ? vld1q_u8(at) : vcombine_u8(vld1_u8(at), vdup_n_u8(0)));
        }
    }
    *from += step;
    /* Otherwise compilers compute each address afresh, with an addition of its own. */
    __asm__("" : "+r"(*from));
}

/* Instructions take a lane's number as a literal. */
#define BY_LANE_OF_4(operation, sums, a, b, lane)                                                  \
    ((lane) == 0   ? operation(sums, a, b, 0)                                                      \
     : (lane) == 1 ? operation(sums, a, b, 1)                                                      \
     : (lane) == 2 ? operation(sums, a, b, 2)                                                      \
                   : operation(sums, a, b, 3))

#endif

/* The 8-bit product for Armv8.0: `smlal` by a lane, on 16-bit values. Summing two 8-bit products in
 * 16 bits would take fewer instructions, but overflows at -128. */
#include "kernels/neon/neon.h"

#define MATRIX_ROWS(vectors) ((vectors) == 4 ? 5 : (vectors) == 3 ? 6 : 8)
#define MATRIX_GROUP 1
#define LANE_BYTES 2

VECTOR_INLINE vi32 add_lane_products(vi32 sums, const vi32 *weights, int v, vi32 row, int lane)
{
    if (v % 2 == 0) {
        __asm__ volatile("smlal %0.4s, %1.4h, %2.h[%3]"
                         : "+w"(sums)
                         : "w"(weights[v / 2]), "x"(row), "i"(lane));
    } else {
        __asm__ volatile("smlal2 %0.4s, %1.8h, %2.h[%3]"
                         : "+w"(sums)
                         : "w"(weights[v / 2]), "x"(row), "i"(lane));
    }
    return sums;
}

#include "kernels/neon/matrix_integer.h"
#include "kernels/neon/matrix_lanes.h"

VECTOR_INLINE void widen_vector(const uint8_t *from, bool is_unsigned, int16_t *to)
{
    uint8x16_t v = vld1q_u8(from);
    uint8x16_t middle = vdupq_n_u8(128);
    vst1q_s16(to, is_unsigned ? (int16x8_t)vsubl_u8(vget_low_u8(v), vget_low_u8(middle))
                              : vmovl_s8(vget_low_s8((int8x16_t)v)));
    vst1q_s16(to + 8,
              is_unsigned ? (int16x8_t)vsubl_high_u8(v, middle) : vmovl_high_s8((int8x16_t)v));
}

/* The last vector overlaps the one before. */
VECTOR_INLINE void widen_vectors(const uint8_t *from, bool is_unsigned, size_t count, int16_t *to)
{
    for (size_t i = 0; i < count - 16; i += 16) {
        widen_vector(from + i, is_unsigned, to + i);
    }
    widen_vector(from + count - 16, is_unsigned, to + count - 16);
}

void pynn_widen_neon(const void *from, bool is_unsigned, size_t count, void *to)
{
    const uint8_t *bytes = from;
    if (count < 16) {
        for (size_t i = 0; i < count; i++) {
            ((int16_t *)to)[i] = (int16_t)(is_unsigned ? bytes[i] - 128 : (int8_t)bytes[i]);
        }
    } else if (is_unsigned) {
        widen_vectors(bytes, true, count, to);
    } else {
        widen_vectors(bytes, false, count, to);
    }
}

static const pynn_integer_matrix integer = {
    .tile = MATRIX_TILE("int8_gemm_5x16_neon"),
    .row_form = PYNN_FORM_INT16,
    .weight_form = PYNN_FORM_INT16,
    .scale_bytes = SCALE_BYTES,
    .multiply = multiply,
    .prepare_scales = prepare_scales,
    .convert = pynn_widen_neon,
};

const pynn_matrix_kernels pynn_matrix_neon = {&pynn_float_matrix_neon, &integer};

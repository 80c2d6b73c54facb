/* The 8-bit depthwise filter for Armv8.0. A woven element is one value, widened for `smlal`. */
#include "kernels/neon/neon.h"

#define WOVEN_BYTES 2

VECTOR_INLINE vi32 add_tap_products(vi32 sums, const vi32 *values, const vi32 *weights, int v)
{
    if (v % 2 == 0) {
        __asm__ volatile("smlal %0.4s, %1.4h, %2.4h"
                         : "+w"(sums)
                         : "w"(values[v / 2]), "w"(weights[v / 2]));
    } else {
        __asm__ volatile("smlal2 %0.4s, %1.8h, %2.8h"
                         : "+w"(sums)
                         : "w"(values[v / 2]), "w"(weights[v / 2]));
    }
    return sums;
}

#include "kernels/neon/spatial_woven.h"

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

static void weave(const void *const *rows, bool is_unsigned, size_t count, void *to)
{
    const uint8_t *bytes = rows[0];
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

static const pynn_woven_kernels woven = {
    WOVEN_LANES, 1, PYNN_FORM_INT16, SCALE_BYTES, weave, filter, prepare_scales,
};

const pynn_spatial_kernels pynn_spatial_neon = {&pynn_windows_neon, &woven};

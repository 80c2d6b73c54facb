/* The 8-bit depthwise filter with `sdot`, on four rows that `st4` has woven. */
#include "kernels/neon/neon.h"

#define WOVEN_BYTES 4

VECTOR_INLINE vi32 add_tap_products(vi32 sums, const vi32 *values, const vi32 *weights, int v)
{
    __asm__ volatile("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(values[v]), "w"(weights[v]));
    return sums;
}

#include "kernels/neon/spatial_woven.h"

enum { GROUP = 4 };

VECTOR_INLINE void weave_vector(const uint8_t *const rows[GROUP], uint8_t flip, size_t at,
                                uint8_t *woven)
{
    uint8x16x4_t v = {{vld1q_u8(rows[0] + at) ^ flip, vld1q_u8(rows[1] + at) ^ flip,
                       vld1q_u8(rows[2] + at) ^ flip, vld1q_u8(rows[3] + at) ^ flip}};
    vst4q_u8(woven + GROUP * at, v);
}

/* The last vector overlaps the one before. */
VECTOR_INLINE void weave_rows(const void *const *shared, uint8_t flip, size_t count, uint8_t *woven)
{
    const uint8_t *rows[GROUP] = {shared[0], shared[1], shared[2], shared[3]};
    if (count < 16) {
        for (size_t i = 0; i < count; i++) {
            UNROLLED
            for (int r = 0; r < GROUP; r++) {
                woven[GROUP * i + r] = rows[r][i] ^ flip;
            }
        }
        return;
    }
    for (size_t at = 0; at < count - 16; at += 16) {
        weave_vector(rows, flip, at, woven);
    }
    weave_vector(rows, flip, count - 16, woven);
}

static void weave(const void *const *rows, bool is_unsigned, size_t count, void *to)
{
    if (is_unsigned) {
        weave_rows(rows, 0x80, count, to);
    } else {
        weave_rows(rows, 0, count, to);
    }
}

static const pynn_woven_kernels woven = {
    WOVEN_LANES, GROUP, PYNN_FORM_INT8, SCALE_BYTES, weave, filter, prepare_scales,
};

const pynn_spatial_kernels pynn_spatial_neon_dot = {&pynn_windows_neon_dot, &woven};

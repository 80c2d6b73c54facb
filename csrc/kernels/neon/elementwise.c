/* The elementwise kernels for NEON. */
#include "kernels/neon/vector.h"

#define LOADS_BYTE_BLOCKS
#include "kernels/generic/elementwise_table.h"

VECTOR_INLINE void load_byte_block(const void *from, bool is_signed, vi32 v[BLOCK_VECTORS])
{
    uint8x16_t bytes = vld1q_u8(from);
    int8x16_t signed_bytes = vreinterpretq_s8_u8(bytes);
    int16x8_t first =
        is_signed ? vmovl_s8(vget_low_s8(signed_bytes)) : (int16x8_t)vmovl_u8(vget_low_u8(bytes));
    int16x8_t second = is_signed ? vmovl_high_s8(signed_bytes) : (int16x8_t)vmovl_high_u8(bytes);
    v[0] = vmovl_s16(vget_low_s16(first));
    v[1] = vmovl_high_s16(first);
    v[2] = vmovl_s16(vget_low_s16(second));
    v[3] = vmovl_high_s16(second);
}

VECTOR_INLINE void store_byte_block(void *to, bool is_signed, const vi32 v[BLOCK_VECTORS],
                                    const pynn_map_parameters *p)
{
    int16x8_t zero = vdupq_n_s16((int16_t)p->output_zero_point);
    int16x8_t first = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(v[0]), v[1]), zero);
    int16x8_t second = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(v[2]), v[3]), zero);
    if (is_signed) {
        int8x16_t bytes = vqmovn_high_s16(vqmovn_s16(first), second);
        vst1q_s8(to,
                 vminq_s8(vmaxq_s8(bytes, vdupq_n_s8((int8_t)p->min)), vdupq_n_s8((int8_t)p->max)));
    } else {
        uint8x16_t bytes = vqmovun_high_s16(vqmovun_s16(first), second);
        vst1q_u8(to, vminq_u8(vmaxq_u8(bytes, vdupq_n_u8((uint8_t)p->min)),
                              vdupq_n_u8((uint8_t)p->max)));
    }
}

VECTOR_INLINE vi32 scale_down(vi32 v, vi32 mantissa, vi32 shift)
{
    /* The shift takes ties upward, so a negative value that is shifted at all first loses 1. */
    vi32 high = vqrdmulhq_s32(v, mantissa);
    return vrshlq_s32(vsraq_n_s32(high, high & -shift, 31), -shift);
}

VECTOR_INLINE bool any_lane_clear(vi32 v, vi32 bits)
{
    return vminvq_u32((vu32)(v & bits)) == 0;
}

VECTOR_INLINE vi32 larger_of_pairs(vi32 a, vi32 b)
{
    return vpmaxq_s32(a, b);
}

VECTOR_INLINE int32_t largest_lane(vi32 v)
{
    return vmaxvq_s32(v);
}

VECTOR_INLINE vi32 gather(const int32_t *table, vi32 indices)
{
    return (vi32){table[indices[0]], table[indices[1]], table[indices[2]], table[indices[3]]};
}

/* Each quarter of the table replaces the lanes whose index falls within it. */
VECTOR_INLINE uint8x16_t look_up(uint8x16x4_t first, uint8x16x4_t second, uint8x16x4_t third,
                                 uint8x16x4_t fourth, uint8x16_t bytes)
{
    uint8x16_t result = vqtbl4q_u8(first, bytes);
    result = vqtbx4q_u8(result, second, bytes ^ 64);
    result = vqtbx4q_u8(result, third, bytes ^ 128);
    return vqtbx4q_u8(result, fourth, bytes ^ 192);
}

static void lookup_8(const pynn_map_call *call, const pynn_map_parameters *parameters)
{
    const uint8_t *table = parameters->table;
    uint8x16x4_t first = vld1q_u8_x4(table);
    uint8x16x4_t second = vld1q_u8_x4(table + 64);
    uint8x16x4_t third = vld1q_u8_x4(table + 128);
    uint8x16x4_t fourth = vld1q_u8_x4(table + 192);
    pynn_map_call t = *call;
    size_t whole = t.columns / BLOCK * BLOCK;
    for (size_t row = 0; row < t.rows; row++) {
        const uint8_t *a = row_of_a(&t, row);
        uint8_t *output = row_of_output(&t, row);
        for (size_t i = 0; i < whole; i += BLOCK) {
            vst1q_u8(output + i, look_up(first, second, third, fourth, vld1q_u8(a + i)));
        }
        if (whole < t.columns) {
            uint8x16_t bytes = (uint8x16_t)vector_load_bytes(a + whole, t.columns - whole);
            bytes = look_up(first, second, third, fourth, bytes);
            vector_store_bytes(output + whole, (vector_128)bytes, t.columns - whole);
        }
    }
}

const pynn_elementwise_kernels pynn_elementwise_neon = ELEMENTWISE_KERNELS;

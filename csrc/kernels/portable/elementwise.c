/* The elementwise kernels in portable C. */
#include "kernels/portable/vector.h"

#include "kernels/generic/elementwise_table.h"

VECTOR_INLINE void store_byte_block(void *to, bool is_signed, const vi32 v[BLOCK_VECTORS],
                                    const pynn_map_parameters *p)
{
    for (size_t i = 0; i < BLOCK_VECTORS; i++) {
        store_lanes(is_signed ? PYNN_LANE_I8 : PYNN_LANE_U8, to, i * VECTOR_LANES, VECTOR_LANES,
                    v[i], p);
    }
}

/* pynn_high_product without its saturation, which only a negative mantissa could need. */
VECTOR_INLINE int32_t high_product(int64_t a, int64_t b)
{
    return (int32_t)((a * b + (1 << 30)) >> 31);
}

VECTOR_INLINE vi32 scale_down(vi32 v, vi32 mantissa, vi32 shift)
{
    vi32 high = {high_product(v[0], mantissa[0]), high_product(v[1], mantissa[0]),
                 high_product(v[2], mantissa[0]), high_product(v[3], mantissa[0])};
    vi32 sign = high >> 31;
    vu32 magnitude = ((vu32)((high ^ sign) - sign) + (1U << shift[0] >> 1)) >> shift[0];
    return ((vi32)magnitude ^ sign) - sign;
}

VECTOR_INLINE bool any_lane_clear(vi32 v, vi32 bits)
{
    vector_128 clear = (vector_128)((v & bits) == 0);
    return (clear[0] | clear[1]) != 0;
}

VECTOR_INLINE vi32 larger_of_pairs(vi32 a, vi32 b)
{
    return vi32_max((vi32){a[0], a[2], b[0], b[2]}, (vi32){a[1], a[3], b[1], b[3]});
}

VECTOR_INLINE int32_t largest_lane(vi32 v)
{
    return (int32_t)pynn_max(pynn_max(v[0], v[1]), pynn_max(v[2], v[3]));
}

VECTOR_INLINE vi32 gather(const int32_t *table, vi32 indices)
{
    return (vi32){table[indices[0]], table[indices[1]], table[indices[2]], table[indices[3]]};
}

static void lookup_8(const pynn_map_call *call, const pynn_map_parameters *parameters)
{
    const uint8_t *table = parameters->table;
    pynn_map_call t = *call;
    for (size_t row = 0; row < t.rows; row++) {
        const uint8_t *a = row_of_a(&t, row);
        uint8_t *output = row_of_output(&t, row);
        for (size_t i = 0; i < t.columns; i++) {
            output[i] = table[a[i]];
        }
    }
}

const pynn_elementwise_kernels pynn_elementwise_portable = ELEMENTWISE_KERNELS;

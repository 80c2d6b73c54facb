/* Loads and stores of any lane type. A vi32 carries widened integers, or the bits of float32s. The
 * type is a constant wherever these are inlined, so only one case remains. */
#ifndef PYNN_KERNELS_GENERIC_ELEMENTWISE_LANES_H
#define PYNN_KERNELS_GENERIC_ELEMENTWISE_LANES_H

#include "kernels/elementwise.h"

/* Loops take a block of four vectors at a time, which hold one vector of bytes. */
enum { BLOCK_VECTORS = 4, BLOCK = BLOCK_VECTORS * VECTOR_LANES };

/* ---- Defined by each set ---- */

#ifdef LOADS_BYTE_BLOCKS /* by a set that has no widening load of one vector */
VECTOR_INLINE void load_byte_block(const void *from, bool is_signed, vi32 v[BLOCK_VECTORS]);
#endif

/* Adds the output's zero point, and clamps to [min, max]. */
VECTOR_INLINE void store_byte_block(void *to, bool is_signed, const vi32 v[BLOCK_VECTORS],
                                    const pynn_map_parameters *p);

/* The high product with a mantissa, then the rounding shift, as in pynn_rescale. Each is the same
 * in all lanes, and neither is negative. */
VECTOR_INLINE vi32 scale_down(vi32 v, vi32 mantissa, vi32 shift);

/* Whether v & bits is 0 in any lane. */
VECTOR_INLINE bool any_lane_clear(vi32 v, vi32 bits);
VECTOR_INLINE int32_t largest_lane(vi32 v);

/* The larger of each two neighbouring lanes: of a, and then of b. */
VECTOR_INLINE vi32 larger_of_pairs(vi32 a, vi32 b);

/* From a table of 256. */
VECTOR_INLINE vi32 gather(const int32_t *table, vi32 indices);

static pynn_map_kernel lookup_8;

/* ---- The same for every set ---- */

VECTOR_INLINE const void *element_at(pynn_lane_type type, const void *row, size_t index)
{
    return (const char *)row + index * pynn_lane_size(type);
}

/* How many of the elements from `index` to `end` one vector holds. */
VECTOR_INLINE size_t lanes_left(size_t index, size_t end)
{
    return end - index < VECTOR_LANES ? end - index : VECTOR_LANES;
}

VECTOR_INLINE vi32 load_lanes(pynn_lane_type type, const void *row, size_t index, size_t count)
{
    const void *from = element_at(type, row, index);
    switch (type) {
    case PYNN_LANE_F16:
        return (vi32)vf32_load_f16_part(from, count);
    case PYNN_LANE_I8:
        return vi32_load_i8_part(from, count);
    case PYNN_LANE_U8:
        return vi32_load_u8_part(from, count);
    case PYNN_LANE_I16:
        return vi32_load_i16_part(from, count);
    default:
        return vi32_load_part(from, count);
    }
}

/* The same with `fill` in the other lanes. */
VECTOR_INLINE vi32 load_lanes_or(pynn_lane_type type, const void *row, size_t index, size_t count,
                                 vi32 fill)
{
    return vi32_select(vi32_lane_numbers() < (int32_t)count, load_lanes(type, row, index, count),
                       fill);
}

VECTOR_INLINE void load_block(pynn_lane_type type, const void *row, size_t index,
                              vi32 v[BLOCK_VECTORS])
{

#ifdef LOADS_BYTE_BLOCKS
    if (pynn_lane_size(type) == 1) {
        load_byte_block(element_at(type, row, index), type == PYNN_LANE_I8, v);
        return;
    }
#endif
    for (size_t i = 0; i < BLOCK_VECTORS; i++) {
        v[i] = load_lanes(type, row, index + i * VECTOR_LANES, VECTOR_LANES);
    }
}

/* Integers narrower than a lane get the output's zero point, and are clamped to [min, max]. */
VECTOR_INLINE void store_lanes(pynn_lane_type type, void *row, size_t index, size_t count, vi32 v,
                               const pynn_map_parameters *p)
{
    void *to = (char *)row + index * pynn_lane_size(type);
    vi32 zero = vi32_splat(p->output_zero_point);
    vi32 clamped = vi32_clamp(v, p->min - zero, p->max - zero) + zero;
    switch (type) {
    case PYNN_LANE_F16:
        vf32_store_f16_part(to, (vf32)v, count);
        break;
    case PYNN_LANE_I8:
        vi32_store_i8_part(to, clamped, count);
        break;
    case PYNN_LANE_U8:
        vi32_store_u8_part(to, clamped, count);
        break;
    case PYNN_LANE_I16:
        vi32_store_i16_part(to, clamped, count);
        break;
    default:
        vi32_store_part(to, v, count);
    }
}

VECTOR_INLINE void store_block(pynn_lane_type type, void *row, size_t index,
                               const vi32 v[BLOCK_VECTORS], const pynn_map_parameters *p)
{
    if (pynn_lane_size(type) == 1) {
        store_byte_block((char *)row + index, type == PYNN_LANE_I8, v, p);
        return;
    }
    for (size_t i = 0; i < BLOCK_VECTORS; i++) {
        store_lanes(type, row, index + i * VECTOR_LANES, VECTOR_LANES, v[i], p);
    }
}

VECTOR_INLINE const void *row_of_a(const pynn_map_call *call, size_t row)
{
    return (const char *)call->a + row * call->a_stride;
}

VECTOR_INLINE void *row_of_output(const pynn_map_call *call, size_t row)
{
    return (char *)call->output + row * call->output_stride;
}

#endif

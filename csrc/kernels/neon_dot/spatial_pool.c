/* float16 max pooling in half precision, which is exact. It is the walk of 8-bit max pooling, with
 * each element counted as two bytes. */
#include "kernels/neon/neon.h"

VECTOR_INLINE vi32 bytes_max(vi32 a, vi32 b, bool is_signed)
{
    (void)is_signed;
    return (vi32)vmaxq_f16((float16x8_t)a, (float16x8_t)b);
}

VECTOR_INLINE vi32 bytes_min(vi32 a, vi32 b, bool is_signed)
{
    (void)is_signed;
    return (vi32)vminq_f16((float16x8_t)a, (float16x8_t)b);
}

#include "kernels/generic/spatial_pool.h"

void pynn_float16_max_neon_dot(const pynn_pool_row *row)
{
    pynn_pool_row bytes = *row;
    bytes.row_step *= sizeof(float16_t);
    bytes.pixel_step *= sizeof(float16_t);
    bytes.channels *= sizeof(float16_t);
    pool_constants k = {(vf32)vdupq_n_f16((float16_t)row->low),
                        (vf32)vdupq_n_f16((float16_t)row->high), .clamps = true};
    pool_windows(&bytes, PYNN_SPATIAL_UINT8, false, &k);
}

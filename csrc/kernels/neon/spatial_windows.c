/* Float depthwise filters, pooling and resizing for NEON. */
#include "kernels/neon/neon.h"

/* With more, the 5x5 loop spills. */
#define SQUARE_HELD_WEIGHTS 15

VECTOR_INLINE vi32 bytes_max(vi32 a, vi32 b, bool is_signed)
{
    return is_signed ? (vi32)vmaxq_s8((int8x16_t)a, (int8x16_t)b)
                     : (vi32)vmaxq_u8((uint8x16_t)a, (uint8x16_t)b);
}

VECTOR_INLINE vi32 bytes_min(vi32 a, vi32 b, bool is_signed)
{
    return is_signed ? (vi32)vminq_s8((int8x16_t)a, (int8x16_t)b)
                     : (vi32)vminq_u8((uint8x16_t)a, (uint8x16_t)b);
}

#include "kernels/generic/spatial_windows.h"

const pynn_window_kernels pynn_windows_neon = WINDOW_KERNELS;
const pynn_window_kernels pynn_windows_neon_dot = WINDOW_KERNELS_WITH(pynn_float16_max_neon_dot);

/* Float depthwise filters, pooling and resizing for any CPU. */
#include "kernels/portable/vector.h"
#include "kernels/spatial.h"

VECTOR_INLINE vi32 stored_max(vi32 a, vi32 b, pynn_lane_type type)
{
    typedef int8_t signed_bytes __attribute__((vector_size(sizeof(vi32))));
    typedef uint8_t bytes __attribute__((vector_size(sizeof(vi32))));
    typedef int16_t words __attribute__((vector_size(sizeof(vi32))));
    vi32 greater = type == PYNN_LANE_I8   ? (vi32)((signed_bytes)a > (signed_bytes)b)
                   : type == PYNN_LANE_U8 ? (vi32)((bytes)a > (bytes)b)
                                          : (vi32)((words)a > (words)b);
    return vi32_select(greater, a, b);
}

VECTOR_INLINE vi32 scale_words(vi32 a, vi32 b)
{
    vi32 lows = ((vi32_shift_left(a, 16) >> 16) * (vi32_shift_left(b, 16) >> 16) + 0x4000) >> 15;
    vi32 highs = ((a >> 16) * (b >> 16) + 0x4000) >> 15;
    return (lows & 0xffff) | vi32_shift_left(highs, 16);
}

#include "kernels/generic/spatial_windows.h"

const pynn_window_kernels pynn_windows_portable = WINDOW_KERNELS;

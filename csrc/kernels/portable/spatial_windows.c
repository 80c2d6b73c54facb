/* Float depthwise filters, pooling and resizing for any CPU. */
#include "kernels/portable/vector.h"

#include <stdbool.h>

typedef int8_t vi8 __attribute__((vector_size(sizeof(vi32))));
typedef uint8_t vu8 __attribute__((vector_size(sizeof(vi32))));

VECTOR_INLINE vi32 bytes_greater(vi32 a, vi32 b, bool is_signed)
{
    return is_signed ? (vi32)((vi8)a > (vi8)b) : (vi32)((vu8)a > (vu8)b);
}

VECTOR_INLINE vi32 bytes_max(vi32 a, vi32 b, bool is_signed)
{
    return vi32_select(bytes_greater(a, b, is_signed), a, b);
}

VECTOR_INLINE vi32 bytes_min(vi32 a, vi32 b, bool is_signed)
{
    return vi32_select(bytes_greater(a, b, is_signed), b, a);
}

#include "kernels/generic/spatial_windows.h"

const pynn_window_kernels pynn_windows_portable = WINDOW_KERNELS;

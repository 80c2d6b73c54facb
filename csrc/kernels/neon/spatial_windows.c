/* Float depthwise filters, pooling and resizing for NEON. */
#include "kernels/neon/spatial_pool.h"

/* With more, the 5x5 loop spills. */
#define SQUARE_HELD_WEIGHTS 15

#include "kernels/generic/spatial_windows.h"

const pynn_window_kernels pynn_windows_neon = WINDOW_KERNELS;
const pynn_window_kernels pynn_windows_neon_dot = WINDOW_KERNELS_WITH(pynn_float16_max_neon_dot);

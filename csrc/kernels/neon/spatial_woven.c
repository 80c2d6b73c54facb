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

static void weave(const void *const *rows, bool is_unsigned, size_t count, void *to)
{
    pynn_widen_neon(rows[0], is_unsigned, count, to);
}

static const pynn_woven_kernels woven = {
    WOVEN_LANES, 1, PYNN_FORM_INT16, SCALE_BYTES, weave, filter, prepare_scales,
};

const pynn_spatial_kernels pynn_spatial_neon = {&pynn_windows_neon, &woven};

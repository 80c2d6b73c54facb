/* The choice among the ways of scaling on x86. A set's requantize.h includes it, having defined
 * `fixed_scales` and these:
 *
 *     void scale_by_fixed_point(vi32 *sums, int count, const fixed_scales *, pynn_scale_case)
 *     vi32 round_to_even(vf32 v)                    INT32_MIN for what is out of range
 *     vi32 halves_of_products(vi32 sums, const double *factors)
 *
 * The last is 2 * sum * factor, truncated, at most MOST_STEPS, and INT32_MIN if far below 0. */
#ifndef PYNN_KERNELS_GENERIC_SCALE_COLUMN_H
#define PYNN_KERNELS_GENERIC_SCALE_COLUMN_H

/* Of one vector of channels. */
typedef union {
    fixed_scales fixed;
    vf32 floats;
    double doubles[VECTOR_LANES];
} channel_scales;

/* Scales `count` vectors of the same channels, for narrow_halves. */
VECTOR_INLINE void scale_column(vi32 *sums, int count, const channel_scales *scales,
                                pynn_scale_case scale_case)
{
    if (scale_case == PYNN_SCALE_FLOAT32) {
        UNROLLED
        for (int i = 0; i < count; i++) {
            vf32 steps = vf32_from_i32(sums[i]) * scales->floats;
            sums[i] = round_to_even(vf32_at_most(steps, vf32_splat(MOST_STEPS)));
        }
    } else if (scale_case == PYNN_SCALE_FLOAT64) {
        /* One half less takes a negative tie downward. */
        UNROLLED
        for (int i = 0; i < count; i++) {
            vi32 halves = halves_of_products(sums[i], scales->doubles);
            sums[i] = vi32_max(halves, vi32_splat(-MOST_STEPS)) + (halves >> 31);
        }
    } else {
        scale_by_fixed_point(sums, count, &scales->fixed, scale_case);
    }
}

#endif

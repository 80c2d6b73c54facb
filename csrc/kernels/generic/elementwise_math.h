/* Functions of float32 vectors, to within a few units in the last place. NaN gives NaN. The
 * polynomials are minimax fits, with the highest power first. */
#ifndef PYNN_KERNELS_GENERIC_ELEMENTWISE_MATH_H
#define PYNN_KERNELS_GENERIC_ELEMENTWISE_MATH_H

#include "base/integers.h"

#include <float.h>
#include <math.h>

#define LOG2_E 1.44269504F

/* ln 2 in two parts, the first short enough for exact products. */
#define LN2_HIGH 0.693359375F
#define LN2_LOW (-2.12194440e-4F)

/* Adding this rounds a small float to a whole number, and leaves that number plus the bias of an
 * exponent in the low bits. */
#define ROUNDER (0x1.8p23F + 127)

VECTOR_INLINE vf32 polynomial(vf32 x, const float *coefficients, size_t count)
{
    vf32 y = vf32_splat(coefficients[0]);
    for (size_t i = 1; i < count; i++) {
        y = vf32_fma(y, x, vf32_splat(coefficients[i]));
    }
    return y;
}

VECTOR_INLINE vf32 with_sign_of(vf32 magnitude, vf32 sign)
{
    return (vf32)((vi32)magnitude | ((vi32)sign & INT32_MIN));
}

/* 2^n from n + ROUNDER: 0 for n = -127, and infinity for 128. */
VECTOR_INLINE vf32 power_of_two(vf32 rounded)
{
    return (vf32)vi32_shift_left((vi32)rounded, 23);
}

/* Splits x into n ln 2 + r. Returns r, and n + ROUNDER in `rounded`. */
VECTOR_INLINE vf32 exp_reduce(vf32 x, vf32 *rounded)
{
    *rounded = vf32_fma(x, vf32_splat(LOG2_E), vf32_splat(ROUNDER));
    vf32 n = *rounded - ROUNDER;
    return vf32_fma(n, vf32_splat(-LN2_LOW), vf32_fma(n, vf32_splat(-LN2_HIGH), x));
}

/* exp(r), for |r| <= ln 2 / 2. */
VECTOR_INLINE vf32 exp_near_zero(vf32 r)
{
    static const float fit[] = {0.00829029322F, 0.0418981205F, 0.166676376F,
                                0.499991481F,   0.999999706F,  1};
    return polynomial(r, fit, PYNN_COUNT_OF(fit));
}

/* In two steps, to reach the subnormal and the largest numbers. */
VECTOR_INLINE vf32 times_power_of_two(vf32 y, vf32 n)
{
    vf32 half = vf32_fma(n, vf32_splat(0.5F), vf32_splat(ROUNDER));
    return y * power_of_two(half) * power_of_two(n - (half - ROUNDER) + ROUNDER);
}

VECTOR_INLINE vf32 vf32_exp(vf32 x)
{
    vf32 rounded;
    vf32 y = exp_near_zero(exp_reduce(vf32_clamp(x, vf32_splat(-105), vf32_splat(89)), &rounded));
    return times_power_of_two(y, rounded - ROUNDER);
}

/* exp(x) for x <= 0, flushed to 0 near the subnormal numbers. */
VECTOR_INLINE vf32 vf32_exp_of_negative(vf32 x)
{
    vf32 rounded;
    vf32 y = exp_near_zero(exp_reduce(vf32_at_least(x, vf32_splat(-88)), &rounded));
    return y * power_of_two(rounded);
}

/* exp(x) - 1, for x <= 0. */
VECTOR_INLINE vf32 vf32_expm1_of_negative(vf32 x)
{
    static const float fit[] = {0.00138825261F, 0.00836654142F, 0.0416672004F, 0.166665435F, 0.5F};
    vf32 rounded;
    vf32 r = exp_reduce(vf32_at_least(x, vf32_splat(-20)), &rounded);
    vf32 near_zero = vf32_fma(polynomial(r, fit, PYNN_COUNT_OF(fit)), r * r, r);
    vf32 scale = power_of_two(rounded);
    return vf32_fma(near_zero, scale, scale - 1);
}

/* 2^f, for |f| <= 1 / 2. */
VECTOR_INLINE vf32 exp2_near_zero(vf32 f)
{
    static const float fit[] = {0.00132647425F, 0.009671518F, 0.0555073376F,
                                0.24022242F,    0.693146978F, 1};
    return polynomial(f, fit, PYNN_COUNT_OF(fit));
}

/* 1 + 2^t, which is infinite from t = 127.5 on. */
VECTOR_INLINE vf32 one_plus_exp2(vf32 t)
{
    t = vf32_clamp(t, vf32_splat(-127), vf32_splat(128));
    vf32 rounded = t + ROUNDER;
    return vf32_fma(exp2_near_zero(t - (rounded - ROUNDER)), power_of_two(rounded), vf32_splat(1));
}

VECTOR_INLINE vf32 vf32_tanh(vf32 x)
{
    vf32 e = vf32_expm1_of_negative(vf32_abs(x) * -2);
    return with_sign_of(vf32_abs(e) / (e + 2), x);
}

/* The standard normal distribution function. Its tail beyond |x| is 2^fit(|x|). */
VECTOR_INLINE vf32 vf32_normal_distribution(vf32 x)
{
    static const float fit[] = {-6.75937369e-07F, 1.19057967e-05F, -4.90387125e-05F,
                                -0.000478989338F, 0.00751334977F,  -0.0527983252F,
                                -0.459116968F,    -1.15111398F,    -1};
    vf32 distance = vf32_at_most(vf32_abs(x), vf32_splat(10));
    vf32 t = vf32_at_least(polynomial(distance, fit, PYNN_COUNT_OF(fit)), vf32_splat(-60));
    vf32 rounded = t + ROUNDER;
    vf32 tail = exp2_near_zero(t - (rounded - ROUNDER)) * power_of_two(rounded);
    tail = vf32_if_less(t, vf32_splat(-59), vf32_splat(0), tail);
    return vf32_if_less(x, vf32_splat(0), tail, 1 - tail);
}

/* log(1 + x) for x in [-1 / 2, 1], as the series of 2 atanh(x / (2 + x)). */
VECTOR_INLINE vf32 log1p_near_zero(vf32 x)
{
    static const float series[] = {2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2};
    vf32 s = x / (x + 2);
    return s * polynomial(s * s, series, PYNN_COUNT_OF(series));
}

/* Splits a positive x into 2^n m, with m near 1. Returns log(m). */
VECTOR_INLINE vf32 log_reduce(vf32 x, vf32 *n)
{
    enum { SQRT_HALF_BITS = 0x3f3504f3, MANTISSA = (1 << 23) - 1 };
    vf32 zero = vf32_splat(0);
    vf32 smallest = vf32_splat(FLT_MIN);
    vf32 normal = vf32_if_less(x, smallest, x * 0x1p23F, x);
    vi32 bits = vi32_subtract((vi32)normal, vi32_splat(SQRT_HALF_BITS));
    *n = vf32_from_i32(bits >> 23) - vf32_if_less(x, smallest, vf32_splat(23), zero);
    return log1p_near_zero((vf32)((bits & MANTISSA) + SQRT_HALF_BITS) - 1);
}

VECTOR_INLINE vf32 vf32_log(vf32 x)
{
    vf32 zero = vf32_splat(0);
    vf32 n;
    vf32 y = log_reduce(x, &n);
    y = vf32_fma(n, vf32_splat(LN2_HIGH), vf32_fma(n, vf32_splat(LN2_LOW), y));
    y = vf32_if_less(zero, x, y, vf32_if_less(x, zero, vf32_splat(NAN), vf32_splat(-INFINITY)));
    return vf32_if_less(vf32_abs(x), vf32_splat(INFINITY), y, vf32_sqrt(x));
}

/* To the nearest whole number, with ties to even. */
VECTOR_INLINE vf32 vf32_round(vf32 x)
{
    vf32 magnitude = vf32_abs(x);
    vf32 whole = vf32_splat(0x1p23F);
    return vf32_if_less(magnitude, whole, with_sign_of(magnitude + whole - whole, x), x);
}

VECTOR_INLINE vf32 vf32_floor(vf32 x)
{
    vf32 nearest = vf32_round(x);
    return vf32_if_less(x, nearest, nearest - 1, nearest);
}

VECTOR_INLINE vf32 vf32_expm1(vf32 x)
{
    vf32 e = vf32_expm1_of_negative(-vf32_abs(x));
    vf32 small = vf32_if_less(x, vf32_splat(0), e, -e / (1 + e));
    return vf32_if_less(x, vf32_splat(1), small, vf32_exp(x) - 1);
}

VECTOR_INLINE vf32 vf32_log1p(vf32 x)
{
    return vf32_if_less(vf32_abs(x - 0.25F), vf32_splat(0.75F), log1p_near_zero(x),
                        vf32_log(x + 1));
}

/* Taylor's series near 0, where the normal distribution's tail would cancel. */
VECTOR_INLINE vf32 vf32_erf(vf32 x)
{
    static const float series[] = {-1.0F / 75600, 1.0F / 9360, -1.0F / 1320, 1.0F / 216,
                                   -1.0F / 42,    1.0F / 10,   -1.0F / 3,    1};
    vf32 near_zero = x * 1.12837917F * polynomial(x * x, series, PYNN_COUNT_OF(series));
    vf32 tail = vf32_normal_distribution(vf32_abs(x) * -1.41421356F);
    return vf32_if_less(vf32_abs(x), vf32_splat(0.75F), near_zero, with_sign_of(1 - 2 * tail, x));
}

/* |x|^y for a finite x other than 0, as 2^(y n + y log2(m)). The first product is exact in two
 * parts, so the error grows with y alone: by about a unit in the last place for each 2. */
VECTOR_INLINE vf32 power_of_magnitude(vf32 x, vf32 y)
{
    vf32 n;
    vf32 fraction = log_reduce(vf32_abs(x), &n) * LOG2_E;
    vf32 short_y = (vf32)((vi32)y & ~0xfff);
    vf32 high = short_y * n;
    vf32 low = vf32_fma(y, fraction, (y - short_y) * n);
    vf32 whole = vf32_clamp(high + low, vf32_splat(-160), vf32_splat(130)) + ROUNDER - ROUNDER;
    vf32 rest = vf32_clamp(high - whole + low, vf32_splat(-1), vf32_splat(1));
    return times_power_of_two(exp2_near_zero(rest), whole);
}

/* With C's special cases. */
VECTOR_INLINE vf32 vf32_pow(vf32 x, vf32 y)
{
    y = vf32_clamp(y, vf32_splat(-0x1p64F),
                   vf32_splat(0x1p64F)); /* even, and as good as infinite */
    vi32 extreme = (vi32)(x == 0) | (vi32)(vf32_abs(x) == INFINITY);
    vi32 limit = ((vi32)(x == 0) ^ (vi32)(y > 0)) & (vi32)vf32_splat(INFINITY);
    vi32 bits = vi32_select(extreme, limit, (vi32)power_of_magnitude(x, y));
    vi32 whole = (vi32)(vf32_round(y) == y);
    bits |= whole & (vi32)(vf32_round(y / 2) != y / 2) & (vi32)x & INT32_MIN;
    vi32 numbers = (vi32)(vf32_abs(x) >= 0) & (vi32)(vf32_abs(y) >= 0);
    bits = vi32_select(numbers & ((vi32)(x > 0) | whole | extreme), bits, (vi32)vf32_splat(NAN));
    return (vf32)vi32_select((vi32)(y == 0) | (vi32)(x == 1), (vi32)vf32_splat(1), bits);
}

#endif

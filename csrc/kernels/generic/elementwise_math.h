/* Functions of float32 vectors, to within a few units in the last place. NaN gives NaN. The
 * polynomials are minimax fits, with the highest power first. */
#ifndef PYNN_KERNELS_GENERIC_ELEMENTWISE_MATH_H
#define PYNN_KERNELS_GENERIC_ELEMENTWISE_MATH_H

#include "base/integers.h"
#include "base/math.h"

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

VECTOR_INLINE vf32 vf32_exp(vf32 x)
{
    vf32 rounded;
    vf32 y = exp_near_zero(exp_reduce(vf32_clamp(x, vf32_splat(-105), vf32_splat(89)), &rounded));

    /* In two steps, to reach the subnormal and the largest numbers. */
    vf32 n = rounded - ROUNDER;
    vf32 half = vf32_fma(n, vf32_splat(0.5F), vf32_splat(ROUNDER));
    return y * power_of_two(half) * power_of_two(n - (half - ROUNDER) + ROUNDER);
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

VECTOR_INLINE vf32 vf32_log(vf32 x)
{
    enum { SQRT_HALF_BITS = 0x3f3504f3, MANTISSA = (1 << 23) - 1 };
    vf32 zero = vf32_splat(0);
    vf32 smallest = vf32_splat(FLT_MIN);
    vf32 normal = vf32_if_less(x, smallest, x * 0x1p23F, x);
    vi32 bits = vi32_subtract((vi32)normal, vi32_splat(SQRT_HALF_BITS));
    vf32 n = vf32_from_i32(bits >> 23) - vf32_if_less(x, smallest, vf32_splat(23), zero);
    vf32 y = log1p_near_zero((vf32)((bits & MANTISSA) + SQRT_HALF_BITS) - 1);
    y = vf32_fma(n, vf32_splat(LN2_HIGH), vf32_fma(n, vf32_splat(LN2_LOW), y));
    y = vf32_if_less(zero, x, y, vf32_if_less(x, zero, vf32_splat(NAN), vf32_splat(-INFINITY)));
    return vf32_if_less(vf32_abs(x), vf32_splat(INFINITY), y, vf32_sqrt(x));
}

/* The sine or the cosine. x is split into n pi / 2 + r, with pi / 2 in parts that are short enough
 * for exact products. The few arguments that are too large for that go one by one. */
VECTOR_INLINE vf32 vf32_sinusoid(vf32 x, bool cosine)
{
    static const float half_pi[] = {0x1.92p+0F, 0x1.fb4p-12F, 0x1.444p-24F, 0x1.68c234p-39F};
    static const float sine_series[] = {1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1};
    static const float cosine_series[] = {1.0F / 40320, -1.0F / 720, 1.0F / 24, -0.5F, 1};
    const float largest = 8192;
    vf32 rounded = vf32_fma(x, vf32_splat(0.636619772F), vf32_splat(0x1.8p23F));
    vf32 r = x;
    for (size_t i = 0; i < PYNN_COUNT_OF(half_pi); i++) {
        r = vf32_fma(rounded - 0x1.8p23F, vf32_splat(-half_pi[i]), r);
    }
    vi32 quadrant = ((vi32)rounded & 3) + (int32_t)cosine;
    vf32 odd = r * polynomial(r * r, sine_series, PYNN_COUNT_OF(sine_series));
    vf32 even = polynomial(r * r, cosine_series, PYNN_COUNT_OF(cosine_series));
    vi32 bits = vi32_select(-(quadrant & 1), (vi32)even, (vi32)odd);
    vf32 y = (vf32)(bits ^ vi32_shift_left(quadrant & 2, 30));
    if (vi32_sum((vi32)(vf32_abs(x) > largest)) != 0) {
        for (int i = 0; i < VECTOR_LANES; i++) {
            y[i] = fabsf(x[i]) > largest ? (float)(cosine ? pynn_cos(x[i]) : pynn_sin(x[i])) : y[i];
        }
    }
    return y;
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

#endif

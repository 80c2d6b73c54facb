/* Circular and hyperbolic functions of float32 vectors, and their inverses. */
#ifndef PYNN_KERNELS_GENERIC_ELEMENTWISE_TRIGONOMETRY_H
#define PYNN_KERNELS_GENERIC_ELEMENTWISE_TRIGONOMETRY_H

#include "base/math.h"
#include "kernels/generic/elementwise_math.h"

/* The compiler splits these into two of the set's vectors. */
typedef double wide_reals __attribute__((vector_size(VECTOR_LANES * sizeof(double))));

/* The sine or the cosine, within one rounding: sin(x + phase * pi) = (-1)^n sin(r), where
 * r = x - (n - phase) * pi lies within pi / 2. The high part of pi has 33 bits, so its product is
 * exact up to `largest`; the few larger arguments go one by one. Taylor's series to r^13 is within
 * 1e-9, even where n is rounded the wrong way. */
VECTOR_INLINE vf32 vf32_sinusoid(vf32 x, bool cosine)
{
    const float largest = 0x1p19F;
    const float rounder = 0x1.8p23F; /* adding it leaves n in the lowest bits */
    float phase = cosine ? 0.5F : 0;
    vf32 shifted = x * 0.318309886F + phase + rounder;
    wide_reals turns = __builtin_convertvector(shifted - rounder - phase, wide_reals);
    wide_reals r = __builtin_convertvector(x, wide_reals) - turns * 0x1.921fb544p1 -
                   turns * 0x1.0b4611a626331p-33;
    wide_reals z = r * r;
    wide_reals high = 1.0 / 362880 - z * (1.0 / 39916800 - z * (1.0 / 6227020800));
    wide_reals low = 1 - z * (1.0 / 6) + z * z * (1.0 / 120 - z * (1.0 / 5040));
    vf32 sine = __builtin_convertvector(r * (low + z * z * (z * z) * high), vf32);
    vf32 y = (vf32)((vi32)sine ^ vi32_shift_left((vi32)shifted, 31));
    if (vi32_sum((vi32)(vf32_abs(x) > largest)) != 0) {
        for (int i = 0; i < VECTOR_LANES; i++) {
            y[i] = fabsf(x[i]) > largest ? (float)(cosine ? pynn_cos(x[i]) : pynn_sin(x[i])) : y[i];
        }
    }
    return y;
}

/* Taylor's series, after taking off whichever of 0, pi / 4 and pi / 2 is nearest. */
VECTOR_INLINE vf32 vf32_atan(vf32 x)
{
    static const float series[] = {1.0F / 17, -1.0F / 15, 1.0F / 13, -1.0F / 11, 1.0F / 9,
                                   -1.0F / 7, 1.0F / 5,   -1.0F / 3, 1};
    vf32 a = vf32_abs(x);
    vf32 low = vf32_splat(0.414213562F);
    vf32 high = vf32_splat(2.41421356F);
    vf32 t = vf32_if_less(a, low, a, vf32_if_less(a, high, a - 1, vf32_splat(-1))) /
             vf32_if_less(a, low, vf32_splat(1), vf32_if_less(a, high, a + 1, a));
    vf32 taken =
        vf32_if_less(a, high, vf32_splat((float)PYNN_PI / 4), vf32_splat((float)PYNN_PI / 2));
    taken = vf32_if_less(a, low, vf32_splat(0), taken);
    return with_sign_of(vf32_fma(t, polynomial(t * t, series, PYNN_COUNT_OF(series)), taken), x);
}

/* exp(|x|) / 2, which overflows later than exp(|x|). */
VECTOR_INLINE vf32 half_exp(vf32 x)
{
    return vf32_exp(vf32_abs(x) - 1) * 1.35914091F;
}

VECTOR_INLINE vf32 vf32_cosh(vf32 x)
{
    vf32 half = half_exp(x);
    return half + 0.25F / half;
}

VECTOR_INLINE vf32 vf32_sinh(vf32 x)
{
    vf32 half = half_exp(x);
    vf32 e = vf32_abs(vf32_expm1_of_negative(-vf32_abs(x)));
    vf32 small = (e + e / (1 - e)) / 2;
    return with_sign_of(vf32_if_less(vf32_abs(x), vf32_splat(1), small, half - 0.25F / half), x);
}

/* log(1 + near), or log(2 x) where `near` would overflow. */
VECTOR_INLINE vf32 inverse_hyperbolic(vf32 x, vf32 near)
{
    vf32 large = vf32_splat(1e9F);
    return vf32_log1p(vf32_if_less(x, large, near, x)) +
           vf32_if_less(x, large, vf32_splat(0), vf32_splat(LN2_HIGH + LN2_LOW));
}

VECTOR_INLINE vf32 vf32_asinh(vf32 x)
{
    vf32 a = vf32_abs(x);
    return with_sign_of(inverse_hyperbolic(a, a + a * a / (1 + vf32_sqrt(1 + a * a))), x);
}

VECTOR_INLINE vf32 vf32_acosh(vf32 x)
{
    return inverse_hyperbolic(x, x - 1 + vf32_sqrt(x - 1) * vf32_sqrt(x + 1));
}

VECTOR_INLINE vf32 vf32_atanh(vf32 x)
{
    vf32 a = vf32_abs(x);
    return with_sign_of(vf32_log1p(2 * a / (1 - a)) / 2, x);
}

#endif

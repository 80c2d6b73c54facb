/* The maps of floats. */
#ifndef PYNN_KERNELS_GENERIC_ELEMENTWISE_FLOAT_H
#define PYNN_KERNELS_GENERIC_ELEMENTWISE_FLOAT_H

#include "kernels/generic/elementwise_map.h"
#include "kernels/generic/elementwise_math.h"
#include "kernels/generic/elementwise_trigonometry.h"

/* Defines the kernel `name`_f32 from an expression of x and the constants k. */
#define FLOAT_UNARY(name, expression)                                                              \
    VECTOR_INLINE vi32 name##_of_floats(const map_constants *k, vi32 a, vi32 b)                    \
    {                                                                                              \
        (void)k;                                                                                   \
        (void)b;                                                                                   \
        vf32 x = (vf32)a;                                                                          \
        return (vi32)(expression);                                                                 \
    }                                                                                              \
    UNARY_KERNEL(name##_f32, name##_of_floats, F32, F32)

/* The same from an expression of x and y, which is then clamped. */
#define FLOAT_BINARY(name, expression)                                                             \
    VECTOR_INLINE vi32 name##_of_floats(const map_constants *k, vi32 a, vi32 b)                    \
    {                                                                                              \
        vf32 x = (vf32)a;                                                                          \
        vf32 y = (vf32)b;                                                                          \
        return (vi32)bounded(k, expression);                                                       \
    }                                                                                              \
    BINARY_KERNEL(name##_f32, name##_of_floats, F32)

VECTOR_INLINE vf32 bounded(const map_constants *k, vf32 x)
{
    return vf32_clamp(x, vf32_splat(k->p.low), vf32_splat(k->p.high));
}

VECTOR_INLINE vf32 below_zero(vf32 x, vf32 then)
{
    return vf32_if_less(x, vf32_splat(0), then, x);
}

VECTOR_INLINE vf32 signed_sum(const map_constants *k, vf32 x, vf32 y)
{
    vf32 x_sign = vf32_splat(k->p.negate[0] ? -1 : 1);
    vf32 y_sign = vf32_splat(k->p.negate[1] ? -1 : 1);
    return vf32_fma(x, x_sign, y * y_sign);
}

VECTOR_INLINE vf32 softplus(vf32 x)
{
    return vf32_at_least(x, vf32_splat(0)) + log1p_near_zero(vf32_exp_of_negative(-vf32_abs(x)));
}

VECTOR_INLINE vf32 hard_swish(vf32 x)
{
    vf32 gate = vf32_clamp(x + 3, vf32_splat(0), vf32_splat(6));
    return x * (gate * (1.0F / 6));
}

/* x * sigmoid(2 u), with u = sqrt(2 / pi) * (x + 0.044715 x^3). */
VECTOR_INLINE vf32 gelu_tanh(vf32 x)
{
    const float slope = -2 * 0.797884561F * LOG2_E;
    return x / one_plus_exp2(x * vf32_fma(x * x, vf32_splat(slope * 0.044715F), vf32_splat(slope)));
}

/* clang-format off */
FLOAT_UNARY(clamp, bounded(k, x))
FLOAT_UNARY(linear, vf32_fma(x, vf32_splat(k->p.alpha), vf32_splat(k->p.beta)))
FLOAT_UNARY(leaky_relu, below_zero(x, x * k->p.alpha))
FLOAT_UNARY(elu, below_zero(x, vf32_expm1_of_negative(-vf32_abs(x)) * k->p.alpha))
FLOAT_UNARY(softplus, softplus(x))
FLOAT_UNARY(sigmoid, 1 / one_plus_exp2(x * -LOG2_E))
FLOAT_UNARY(swish, x / one_plus_exp2(x * -LOG2_E))
FLOAT_UNARY(tanh, vf32_tanh(x * k->p.beta) * k->p.alpha)
FLOAT_UNARY(hard_swish, hard_swish(x))
FLOAT_UNARY(gelu, x * vf32_normal_distribution(x))
FLOAT_UNARY(gelu_tanh, gelu_tanh(x))
FLOAT_UNARY(abs, vf32_abs(x))
FLOAT_UNARY(negate, -x)
FLOAT_UNARY(square, x * x)
FLOAT_UNARY(cube, x * x * x)
FLOAT_UNARY(sqrt, vf32_sqrt(x))
FLOAT_UNARY(rsqrt, 1 / vf32_sqrt(x))
FLOAT_UNARY(exp, vf32_exp(x))
FLOAT_UNARY(log, vf32_log(x))
FLOAT_UNARY(sin, vf32_sinusoid(x, false))
FLOAT_UNARY(cos, vf32_sinusoid(x, true))
FLOAT_UNARY(tan, vf32_sinusoid(x, false) / vf32_sinusoid(x, true))
FLOAT_UNARY(asin, vf32_atan(x / vf32_sqrt((1 - x) * (1 + x))))
FLOAT_UNARY(acos, 2 * vf32_atan(vf32_sqrt((1 - x) / (1 + x))))
FLOAT_UNARY(atan, vf32_atan(x))
FLOAT_UNARY(sinh, vf32_sinh(x))
FLOAT_UNARY(cosh, vf32_cosh(x))
FLOAT_UNARY(asinh, vf32_asinh(x))
FLOAT_UNARY(acosh, vf32_acosh(x))
FLOAT_UNARY(atanh, vf32_atanh(x))
FLOAT_UNARY(erf, vf32_erf(x))
FLOAT_UNARY(expm1, vf32_expm1(x))
FLOAT_UNARY(log1p, vf32_log1p(x))
FLOAT_UNARY(sign, vf32_if_less(vf32_splat(0), vf32_abs(x), with_sign_of(vf32_splat(1), x), vf32_abs(x)))
FLOAT_UNARY(floor, vf32_floor(x))
FLOAT_UNARY(ceil, -vf32_floor(-x))
FLOAT_UNARY(round, vf32_round(x))

FLOAT_BINARY(sum, signed_sum(k, x, y))
FLOAT_BINARY(product, x * y)
FLOAT_BINARY(squared_difference, (x - y) * (x - y))
FLOAT_BINARY(maximum, vf32_if_less(y, x, x, y))
FLOAT_BINARY(minimum, vf32_if_less(x, y, x, y))
FLOAT_BINARY(prelu, below_zero(x, x * y))
FLOAT_BINARY(quotient, x / y)
FLOAT_BINARY(reverse_quotient, y / x)
FLOAT_BINARY(reverse_maximum, vf32_if_less(x, y, y, x))
FLOAT_BINARY(reverse_minimum, vf32_if_less(y, x, y, x))
FLOAT_BINARY(power, vf32_pow(x, y))
FLOAT_BINARY(reverse_power, vf32_pow(y, x))
/* clang-format on */

/* Squares in double precision cannot overflow. An infinite part wins over NaN. */
static void magnitude_c64(const pynn_map_call *call, const pynn_map_parameters *parameters)
{
    (void)parameters;
    pynn_map_call t = *call;
    for (size_t row = 0; row < t.rows; row++) {
        const float *parts = row_of_a(&t, row);
        float *output = row_of_output(&t, row);
        for (size_t i = 0; i < t.columns; i++) {
            double real = parts[2 * i];
            double imaginary = parts[2 * i + 1];
            output[i] = (float)sqrt(real * real + imaginary * imaginary);
        }
        for (size_t i = 0; i < t.columns; i++) {
            bool infinite =
                (fabsf(parts[2 * i]) == INFINITY) | (fabsf(parts[2 * i + 1]) == INFINITY);
            output[i] = infinite ? INFINITY : output[i];
        }
    }
}

#endif

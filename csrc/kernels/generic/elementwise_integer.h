/* The maps of quantized integers, and the conversions between types. */
#ifndef PYNN_KERNELS_GENERIC_ELEMENTWISE_INTEGER_H
#define PYNN_KERNELS_GENERIC_ELEMENTWISE_INTEGER_H

#include "kernels/generic/elementwise_map.h"
#include "kernels/generic/elementwise_math.h"

VECTOR_INLINE vi32 centred(const map_constants *k, int input, vi32 stored)
{
    return vi32_subtract(stored, vi32_splat(k->p.zero_points[input]));
}

/* x / alpha, rounded with ties to even by adding 1.5 * 2^23. NaN gives 0. */
VECTOR_INLINE vi32 even_steps(const map_constants *k, vf32 x)
{
    vf32 bound = vf32_splat(0x1p17F);
    vf32 magic = vf32_splat(0x1.8p23F);
    vf32 steps = vf32_clamp(x / k->p.alpha, -bound, bound);
    return (vi32)vf32_if_less(steps, magic, steps + magic, magic) - (vi32)magic;
}

VECTOR_INLINE vf32 real_value(const map_constants *k, int input, vi32 stored)
{
    return vf32_from_i32(centred(k, input, stored)) * k->p.scales[input];
}

/* The input with the larger scale is only halved. */
VECTOR_INLINE vi32 at_common_scale(const map_constants *k, int input, vi32 stored)
{
    vi32 shifted = vi32_shift_left(centred(k, input, stored), k->p.left_shift);
    pynn_multiplier multiplier = k->p.inputs[input];
    if (multiplier.mantissa == 1 << 30 && multiplier.shift == 0 && k->p.left_shift > 0) {
        return shifted >> 1;
    }
    return vi32_rescale(shifted, k->inputs[input]);
}

VECTOR_INLINE vi32 signed_term(const map_constants *k, int input, vi32 stored)
{
    vi32 sign = vi32_splat(-(int32_t)k->p.negate[input]);
    return vi32_subtract(at_common_scale(k, input, stored) ^ sign, sign);
}

VECTOR_INLINE vi32 exact_sum(const map_constants *k, vi32 a, vi32 b)
{
    return vi32_rescale(vi32_add(signed_term(k, 0, a), signed_term(k, 1, b)), k->output);
}

/* Two multiply-adds settle all but the few sums that lie next to a tie. */
VECTOR_INLINE vi32 estimated_sum(const map_constants *k, vi32 a, vi32 b)
{
    const pynn_sum_estimate *e = &k->p.estimate;
    vf32 part = vf32_fma(vf32_from_i32(b), vf32_splat(e->weights[1]), vf32_splat(e->offset));
    vi32 sum = vi32_truncate(vf32_fma(vf32_from_i32(a), vf32_splat(e->weights[0]), part));
    if (__builtin_expect(any_lane_clear(sum, vi32_splat(e->certain)), 0)) {
        return k->p.to_even ? even_steps(k, real_value(k, 0, a) + real_value(k, 1, b))
                            : exact_sum(k, a, b);
    }
    return sum >> 16;
}

VECTOR_INLINE vi32 integer_product(const map_constants *k, vi32 a, vi32 b)
{
    return vi32_rescale(vi32_multiply(centred(k, 0, a), centred(k, 1, b)), k->output);
}

VECTOR_INLINE vi32 real_product(const map_constants *k, vi32 a, vi32 b)
{
    return even_steps(k, real_value(k, 0, a) * real_value(k, 1, b));
}

VECTOR_INLINE vi32 fitted_product(const map_constants *k, vi32 a, vi32 b)
{
    vf32 x = vf32_from_i32(a) - (float)k->p.zero_points[0];
    vf32 y = vf32_from_i32(b) - (float)k->p.zero_points[1];
    vf32 product = x * y;
    return vi32_truncate(
        vf32_fma(product, vf32_splat(k->p.alpha), with_sign_of(vf32_splat(k->p.beta), product)));
}

VECTOR_INLINE vi32 integer_squared_difference(const map_constants *k, vi32 a, vi32 b)
{
    vi32 difference = vi32_subtract(at_common_scale(k, 0, a), at_common_scale(k, 1, b));
    return vi32_rescale(vi32_multiply(difference, difference), k->output);
}

VECTOR_INLINE vi32 integer_maximum(const map_constants *k, vi32 a, vi32 b)
{
    return vi32_max(a, b) - k->p.output_zero_point;
}

VECTOR_INLINE vi32 integer_minimum(const map_constants *k, vi32 a, vi32 b)
{
    return vi32_min(a, b) - k->p.output_zero_point;
}

VECTOR_INLINE vi32 integer_prelu(const map_constants *k, vi32 a, vi32 b)
{
    vi32 x = centred(k, 0, a);
    vi32 negative = vi32_rescale(vi32_multiply(x, centred(k, 1, b)), k->output);
    return vi32_select(x >> 31, negative, vi32_rescale(x, k->inputs[0]));
}

VECTOR_INLINE vi32 requantized(const map_constants *k, vi32 a, vi32 b)
{
    (void)b;
    return vi32_rescale(centred(k, 0, a), k->output);
}

VECTOR_INLINE vi32 dequantized(const map_constants *k, vi32 a, vi32 b)
{
    (void)b;
    return (vi32)(vf32_from_i32(centred(k, 0, a)) * k->p.alpha);
}

/* Adding the float just below 1 / 2 and truncating takes ties, and only ties, away from 0. */
VECTOR_INLINE vi32 quantized(const map_constants *k, vi32 a, vi32 b)
{
    (void)b;
    if (k->p.to_even) {
        return even_steps(k, (vf32)a);
    }
    vf32 x = (vf32)a / k->p.alpha;
    vf32 bound = vf32_splat(0x1p17F);
    vf32 magnitude = vf32_at_most(vf32_abs(x), bound) + 0x1.fffffep-2F;
    magnitude = vf32_if_less(magnitude, bound * 2, magnitude, vf32_splat(0));
    return vi32_truncate(with_sign_of(magnitude, x));
}

VECTOR_INLINE vi32 unchanged(const map_constants *k, vi32 a, vi32 b)
{
    (void)k;
    (void)b;
    return a;
}

#define INTEGER_KERNELS(name, type, sum)                                                           \
    BINARY_KERNEL(sum_##name, sum, type)                                                           \
    BINARY_KERNEL(product_##name, integer_product, type)                                           \
    BINARY_KERNEL(maximum_##name, integer_maximum, type)                                           \
    BINARY_KERNEL(minimum_##name, integer_minimum, type)                                           \
    BINARY_KERNEL(prelu_##name, integer_prelu, type)                                               \
    UNARY_KERNEL(f32_to_##name, quantized, F32, type)                                              \
    UNARY_KERNEL(name##_to_f32, dequantized, type, F32)                                            \
    UNARY_KERNEL(i16_to_##name, requantized, I16, type)                                            \
    UNARY_KERNEL(i32_to_##name, requantized, I32, type)

/* clang-format off */
INTEGER_KERNELS(i8, I8, estimated_sum)
INTEGER_KERNELS(u8, U8, estimated_sum)
INTEGER_KERNELS(i16, I16, exact_sum)
BINARY_KERNEL(fitted_product_i8, fitted_product, I8)
BINARY_KERNEL(fitted_product_u8, fitted_product, U8)
BINARY_KERNEL(real_product_i8, real_product, I8)
BINARY_KERNEL(real_product_u8, real_product, U8)
BINARY_KERNEL(squared_difference_i8, integer_squared_difference, I8)
UNARY_KERNEL(i8_to_i16, requantized, I8, I16)
UNARY_KERNEL(u8_to_i16, requantized, U8, I16)
UNARY_KERNEL(i32_to_f32, dequantized, I32, F32)
UNARY_KERNEL(f16_to_f32, unchanged, F16, F32)
UNARY_KERNEL(f32_to_f16, unchanged, F32, F16)
/* clang-format on */

static void lookup_16(const pynn_map_call *call, const pynn_map_parameters *parameters)
{
    const uint16_t *table = parameters->table;
    size_t columns = call->columns;
    for (size_t row = 0; row < call->rows; row++) {
        const uint16_t *a = row_of_a(call, row);
        uint16_t *output = row_of_output(call, row);
        for (size_t i = 0; i < columns; i++) {
            output[i] = table[a[i]];
        }
    }
}

#endif

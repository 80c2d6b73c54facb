/* All the elementwise kernels of one instruction set, as the initializer of its table. The set's
 * elementwise.c includes this after its vector.h, and then defines what elementwise_lanes.h
 * declares. */
#ifndef PYNN_KERNELS_GENERIC_ELEMENTWISE_TABLE_H
#define PYNN_KERNELS_GENERIC_ELEMENTWISE_TABLE_H

#include "kernels/generic/elementwise_float.h"
#include "kernels/generic/elementwise_fold.h"
#include "kernels/generic/elementwise_integer.h"
#include "kernels/generic/elementwise_softmax.h"

/* clang-format off */
#define BINARY_ENTRIES(name) \
    [PYNN_MAP_SUM] = sum_##name, \
    [PYNN_MAP_PRODUCT] = product_##name, \
    [PYNN_MAP_MAXIMUM] = maximum_##name, \
    [PYNN_MAP_MINIMUM] = minimum_##name, \
    [PYNN_MAP_PRELU] = prelu_##name

#define NARROWING_ENTRIES(name) \
    [PYNN_LANE_I8] = name##_to_i8, \
    [PYNN_LANE_U8] = name##_to_u8, \
    [PYNN_LANE_I16] = name##_to_i16

#define FOLD_ENTRIES(name, type) \
    .fold_rows[PYNN_LANE_##type] = {sum_rows_##name, max_rows_##name, min_rows_##name}, \
    .fold_columns[PYNN_LANE_##type] = {sum_columns_##name, max_columns_##name, min_columns_##name}, \
    .search_rows[PYNN_LANE_##type] = search_rows_##name, \
    .search_columns[PYNN_LANE_##type] = search_columns_##name

#define ELEMENTWISE_KERNELS { \
    .name = VECTOR_SET, \
    .unary = { \
        [PYNN_MAP_CLAMP] = clamp_f32, \
        [PYNN_MAP_LINEAR] = linear_f32, \
        [PYNN_MAP_LEAKY_RELU] = leaky_relu_f32, \
        [PYNN_MAP_ELU] = elu_f32, \
        [PYNN_MAP_SOFTPLUS] = softplus_f32, \
        [PYNN_MAP_SIGMOID] = sigmoid_f32, \
        [PYNN_MAP_SWISH] = swish_f32, \
        [PYNN_MAP_TANH] = tanh_f32, \
        [PYNN_MAP_HARD_SWISH] = hard_swish_f32, \
        [PYNN_MAP_GELU] = gelu_f32, \
        [PYNN_MAP_GELU_TANH] = gelu_tanh_f32, \
        [PYNN_MAP_ABS] = abs_f32, \
        [PYNN_MAP_NEGATE] = negate_f32, \
        [PYNN_MAP_SQUARE] = square_f32, \
        [PYNN_MAP_CUBE] = cube_f32, \
        [PYNN_MAP_SQRT] = sqrt_f32, \
        [PYNN_MAP_RSQRT] = rsqrt_f32, \
        [PYNN_MAP_EXP] = exp_f32, \
        [PYNN_MAP_LOG] = log_f32, \
        [PYNN_MAP_SIN] = sin_f32, \
        [PYNN_MAP_COS] = cos_f32, \
        [PYNN_MAP_TAN] = tan_f32, \
        [PYNN_MAP_ASIN] = asin_f32, \
        [PYNN_MAP_ACOS] = acos_f32, \
        [PYNN_MAP_ATAN] = atan_f32, \
        [PYNN_MAP_SINH] = sinh_f32, \
        [PYNN_MAP_COSH] = cosh_f32, \
        [PYNN_MAP_ASINH] = asinh_f32, \
        [PYNN_MAP_ACOSH] = acosh_f32, \
        [PYNN_MAP_ATANH] = atanh_f32, \
        [PYNN_MAP_ERF] = erf_f32, \
        [PYNN_MAP_EXPM1] = expm1_f32, \
        [PYNN_MAP_LOG1P] = log1p_f32, \
        [PYNN_MAP_SIGN] = sign_f32, \
        [PYNN_MAP_FLOOR] = floor_f32, \
        [PYNN_MAP_CEIL] = ceil_f32, \
        [PYNN_MAP_ROUND] = round_f32, \
    }, \
    .binary = { \
        [PYNN_LANE_F32] = { \
            BINARY_ENTRIES(f32), \
            [PYNN_MAP_SQUARED_DIFFERENCE] = squared_difference_f32, \
            [PYNN_MAP_QUOTIENT] = quotient_f32, \
            [PYNN_MAP_REVERSE_QUOTIENT] = reverse_quotient_f32, \
            [PYNN_MAP_REVERSE_MAXIMUM] = reverse_maximum_f32, \
            [PYNN_MAP_REVERSE_MINIMUM] = reverse_minimum_f32, \
            [PYNN_MAP_POWER] = power_f32, \
            [PYNN_MAP_REVERSE_POWER] = reverse_power_f32, \
        }, \
        [PYNN_LANE_I8] = { \
            BINARY_ENTRIES(i8), \
            [PYNN_MAP_FITTED_PRODUCT] = fitted_product_i8, \
            [PYNN_MAP_REAL_PRODUCT] = real_product_i8, \
            [PYNN_MAP_SQUARED_DIFFERENCE] = squared_difference_i8, \
        }, \
        [PYNN_LANE_U8] = { \
            BINARY_ENTRIES(u8), \
            [PYNN_MAP_FITTED_PRODUCT] = fitted_product_u8, \
            [PYNN_MAP_REAL_PRODUCT] = real_product_u8, \
        }, \
        [PYNN_LANE_I16] = {BINARY_ENTRIES(i16)}, \
    }, \
    .convert = { \
        [PYNN_LANE_F32] = {[PYNN_LANE_F16] = f32_to_f16, NARROWING_ENTRIES(f32)}, \
        [PYNN_LANE_F16] = {[PYNN_LANE_F32] = f16_to_f32}, \
        [PYNN_LANE_I8] = {[PYNN_LANE_F32] = i8_to_f32, [PYNN_LANE_I16] = i8_to_i16}, \
        [PYNN_LANE_U8] = {[PYNN_LANE_F32] = u8_to_f32, [PYNN_LANE_I16] = u8_to_i16}, \
        [PYNN_LANE_I16] = {[PYNN_LANE_F32] = i16_to_f32, NARROWING_ENTRIES(i16)}, \
        [PYNN_LANE_I32] = {[PYNN_LANE_F32] = i32_to_f32, NARROWING_ENTRIES(i32)}, \
    }, \
    .magnitude = magnitude_c64, \
    .lookup_8 = lookup_8, \
    .lookup_16 = lookup_16, \
    FOLD_ENTRIES(f32, F32), \
    FOLD_ENTRIES(i8, I8), \
    FOLD_ENTRIES(u8, U8), \
    FOLD_ENTRIES(i16, I16), \
    FOLD_ENTRIES(i32, I32), \
    .softmax_rows = softmax_rows_f32, \
    .softmax_columns = softmax_columns_f32, \
    .exponentials = {[PYNN_LANE_I8] = exponentials_i8, [PYNN_LANE_U8] = exponentials_u8}, \
}
/* clang-format on */

#endif

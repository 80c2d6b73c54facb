/* The fixed-point approximations of TFLite and gemmlowp, which define integer results. Qm.n has m
 * integer and n fractional bits beside its sign. */
#ifndef PYNN_LAYERS_COMMON_FIXED_FUNCTIONS_H
#define PYNN_LAYERS_COMMON_FIXED_FUNCTIONS_H

#include "base/fixed_point.h"

/* value * 2^shift for a shift in [0, 31], saturated. */
static inline int32_t pynn_saturating_shift(int32_t value, int32_t shift)
{
    return (int32_t)pynn_clamp(value * ((int64_t)1 << shift), INT32_MIN, INT32_MAX);
}

/* exp(x) in Q0.31 of an x <= 0 in Q5.26. */
int32_t pynn_fixed_exp(int32_t x);

/* The logarithm in Q5.26 of an x >= 1 in Q12.19. */
int32_t pynn_fixed_log(int32_t x);

/* 1 / x for a positive x with `integer_bits` integer bits. */
pynn_multiplier pynn_fixed_reciprocal(int32_t x, int32_t integer_bits);

/* 1 / sqrt(x) for an integer x; of 1 or less, just under 1. The shift is never positive. */
pynn_multiplier pynn_fixed_inverse_sqrt(int32_t x);

/* In Q0.15, of the real number x / (3 * 4096), interpolated in a table of 256 entries. */
int16_t pynn_table_sigmoid(int32_t x);
int16_t pynn_table_tanh(int32_t x);

#endif

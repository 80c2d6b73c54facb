#include "layers/common/q15.h"

#include "base/fixed_point.h"

enum {
    ONE = INT16_MAX, /* as near as Q0.15 comes */
    ONE_Q2 = 1 << 13,
};

/* exp(x) for an x in [-1/4, 0), both in Q0.15: four terms of the series around -1/8. */
static int16_t exp_near_zero(int16_t x)
{
    const int16_t exp_of_minus_eighth = 28918;
    const int16_t third = 10923;
    int16_t d = (int16_t)(x + (1 << 12));
    int16_t d2 = pynn_q15_product(d, d);
    int16_t d3 = pynn_q15_product(d2, d);
    int16_t d4 = pynn_q15_product(d2, d2);
    int16_t thirds = pynn_q15_product((int16_t)(pynn_rounding_shift(d4, 2) + d3), third);
    int16_t series = (int16_t)(d + pynn_rounding_shift(thirds + d2, 1));
    return pynn_saturate16(exp_of_minus_eighth + pynn_q15_product(exp_of_minus_eighth, series));
}

/* exp(-magnitude) in Q0.15, for a positive magnitude with up to 7 integer bits. Each bit of the
 * whole quarters contributes one factor. */
static int16_t exp_of_negated(int32_t magnitude, int32_t integer_bits)
{
    static const int16_t factors[] = {25520, 19875, 12055, 4435, 600, 11, 0}; /* exp(-2^i / 4) */
    int32_t quarter_bit = 13 - integer_bits;
    int32_t quarters = (magnitude - 1) >> quarter_bit;
    int32_t rest = magnitude - (quarters << quarter_bit);
    int16_t result = exp_near_zero((int16_t)-(rest << integer_bits));
    for (size_t i = 0; i < PYNN_COUNT_OF(factors); i++) {
        if ((quarters >> i & 1) != 0) {
            result = pynn_q15_product(result, factors[i]);
        }
    }
    return quarters >> PYNN_COUNT_OF(factors) != 0 ? 0 : result;
}

/* 2 / (1 + x) in Q2.13 for an x in [0, 1] in Q0.15: three Newton steps from the best straight line,
 * 48/17 - 32/17 * half. */
static int16_t two_over_one_plus(int16_t x)
{
    int16_t half = (int16_t)((x + ONE + 1) / 2);
    int16_t estimate = (int16_t)(23130 + pynn_q15_product(half, -15420));
    for (int32_t step = 0; step < 3; step++) {
        int16_t shortfall = (int16_t)(ONE_Q2 - pynn_q15_product(half, estimate));
        estimate = (int16_t)(estimate + pynn_saturate16(pynn_q15_product(estimate, shortfall) * 4));
    }
    return estimate;
}

int16_t pynn_q15_sigmoid(int16_t x)
{
    if (x == 0) {
        return 1 << 14;
    }
    int16_t upper = pynn_saturate16(two_over_one_plus(exp_of_negated(x < 0 ? -x : x, 3)) * 2);
    return (int16_t)(x > 0 ? upper : ONE - upper);
}

int16_t pynn_q15_tanh(int16_t x, int32_t integer_bits)
{
    if (x == 0) {
        return 0;
    }
    int16_t exponential = exp_of_negated(x < 0 ? -x : x, integer_bits + 1);
    int16_t upper = pynn_saturate16((two_over_one_plus(exponential) - ONE_Q2) * 4);
    return (int16_t)(x > 0 ? upper : -upper);
}

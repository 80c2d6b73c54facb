/* The functions work on eight values at a time, in the compiler's own vectors. A comparison of
 * vectors gives -1 where it holds. */
#include "layers/recurrent/q15.h"

#include <string.h>

enum {
    ONE = INT16_MAX, /* as near as Q0.15 comes */
    ONE_Q2 = 1 << 13,
    LANES = 8,
};

typedef int16_t q15 __attribute__((vector_size(LANES * sizeof(int16_t))));
typedef uint16_t u16 __attribute__((vector_size(sizeof(q15))));

static inline q15 all(int16_t value)
{
    return (q15){0} + value;
}

static inline q15 choose(q15 condition, q15 then, q15 otherwise)
{
    return (condition & then) | (~condition & otherwise);
}

/* pynn_q15_product of values that are not both -1. */
static inline q15 product(q15 a, q15 b)
{
    int16_t lanes[3][LANES];
    memcpy(lanes[0], &a, sizeof a);
    memcpy(lanes[1], &b, sizeof b);
    for (int i = 0; i < LANES; i++) {
        lanes[2][i] = (int16_t)((lanes[0][i] * lanes[1][i] + (1 << 14)) >> 15);
    }
    memcpy(&a, lanes[2], sizeof a);
    return a;
}

/* Of a value that is not negative, saturating. */
static inline q15 shift_left(q15 value, int shift)
{
    return choose(value > all((int16_t)(ONE >> shift)), all(ONE), (q15)((u16)value << shift));
}

/* exp(x) for an x in [-1/4, 0), both in Q0.15: four terms of the series around -1/8. */
static inline q15 exp_near_zero(q15 x)
{
    const q15 exp_of_minus_eighth = all(28918);
    const q15 third = all(10923);
    q15 d = x + (1 << 12);
    q15 d2 = product(d, d);
    q15 d3 = product(d2, d);
    q15 d4 = product(d2, d2);
    q15 thirds = product(((d4 + 2) >> 2) + d3, third);
    q15 rise = product(exp_of_minus_eighth, d + ((thirds + d2 + 1) >> 1));
    q15 room = ONE - exp_of_minus_eighth;
    return exp_of_minus_eighth + choose(rise > room, room, rise);
}

/* exp(-|x|) in Q0.15, for an x other than 0 with up to 7 integer bits. Each bit of the whole
 * quarters contributes one factor. */
static q15 exp_of_negated(q15 x, int32_t integer_bits)
{
    static const int16_t factors[] = {25520, 19875, 12055, 4435, 600, 11}; /* exp(-2^i / 4) */
    int32_t quarter_bit = 13 - integer_bits;
    q15 almost = choose(x > 0, (q15)((u16)x - 1), ~x) & ONE; /* |x| - 1 */
    q15 quarters = almost >> quarter_bit;
    q15 result = exp_near_zero(-((almost - (quarters << quarter_bit) + 1) << integer_bits));
    for (size_t i = 0; i < PYNN_COUNT_OF(factors); i++, quarters >>= 1) {
        result = choose((quarters & 1) != 0, product(result, all(factors[i])), result);
    }
    return result & (quarters == 0);
}

/* 2 / (1 + x) in Q2.13 for an x in [0, 1] in Q0.15: three Newton steps from the best straight line,
 * 48/17 - 32/17 * half. */
static q15 two_over_one_plus(q15 x)
{
    q15 half = (x >> 1) + (1 << 14);
    q15 estimate = 23130 + product(half, all(-15420));
    for (int32_t step = 0; step < 3; step++) {
        estimate += product(estimate, ONE_Q2 - product(half, estimate)) * 4;
    }
    return estimate;
}

static q15 sigmoid(q15 x)
{
    q15 upper = shift_left(two_over_one_plus(exp_of_negated(x, 3)), 1);
    return choose(x == 0, all(1 << 14), choose(x > 0, upper, ONE - upper));
}

static q15 hyperbolic_tangent(q15 x, int32_t integer_bits)
{
    q15 upper = shift_left(two_over_one_plus(exp_of_negated(x, integer_bits + 1)) - ONE_Q2, 2);
    return choose(x > 0, upper, -upper) & (x != 0);
}

/* Negative `tanh_bits` ask for the sigmoid. */
static void apply(int16_t *values, size_t count, int32_t tanh_bits)
{
    for (size_t done = 0; done < count; done += LANES) {
        size_t bytes = (size_t)pynn_min((int64_t)(count - done), LANES) * sizeof *values;
        q15 x = {0};
        memcpy(&x, values + done, bytes);
        x = tanh_bits < 0 ? sigmoid(x) : hyperbolic_tangent(x, tanh_bits);
        memcpy(values + done, &x, bytes);
    }
}

void pynn_q15_sigmoid(int16_t *values, size_t count)
{
    apply(values, count, -1);
}

void pynn_q15_tanh(int16_t *values, size_t count, int32_t integer_bits)
{
    apply(values, count, integer_bits);
}

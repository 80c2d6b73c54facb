/* The order of the operations and every constant decide the last bit of some result. A product of
 * Qa and Qb numbers by pynn_high_product has a + b integer bits. */
#include "layers/common/fixed_functions.h"

#include <stdlib.h>

enum { SQRT_HALF = 1518500250 }; /* in Q0.31 */

static int32_t times(int32_t a, int32_t b)
{
    return pynn_high_product(a, b);
}

/* (a + b) / 2 for a sum that is not negative, with ties rounded upward. */
static int32_t average(int32_t a, int32_t b)
{
    return (int32_t)(((int64_t)a + b + 1) / 2);
}

/* From [-1/4, 0) in Q0.31, by four terms of the series about -1/8. */
static int32_t small_exp(int32_t value)
{
    const int32_t centre = 1895147668; /* exp(-1/8) */
    const int32_t third = 715827883;
    int32_t x = value + (1 << 28);
    int32_t square = times(x, x);
    int32_t high_terms = pynn_rounding_shift(times(square, square), 2) + times(square, x);
    int32_t curve = pynn_rounding_shift(times(high_terms, third) + square, 1);
    return centre + times(centre, x + curve);
}

int32_t pynn_fixed_exp(int32_t x)
{
    /* exp(-1/4), exp(-1/2), exp(-1), ..., exp(-16) */
    static const int32_t factors[] = {1672461947, 1302514674, 790015084, 290630308,
                                      39332535,   720401,     242};
    const int32_t quarter = 1 << 24;
    if (x == 0) {
        return INT32_MAX;
    }
    int32_t fraction = (x & (quarter - 1)) - quarter;
    int32_t quarters = (fraction - x) / quarter;
    int32_t result = small_exp(fraction * 32);
    for (size_t bit = 0; bit < PYNN_COUNT_OF(factors); bit++) {
        if ((quarters >> bit & 1) != 0) {
            result = times(result, factors[bit]);
        }
    }
    return result;
}

/* 1 / (1 + x) in Q0.31, by three steps of Newton's method in Q2.29 from 48/17 - 32/17 * half. */
static int32_t reciprocal_of_one_plus(int32_t x)
{
    int32_t half = average(x, INT32_MAX);
    int32_t estimate = 1515870810 + times(half, -1010580540);
    for (int step = 0; step < 3; step++) {
        int32_t residue = (1 << 29) - times(half, estimate);
        estimate += pynn_saturating_shift(times(estimate, residue), 2);
    }
    return pynn_saturating_shift(estimate, 1);
}

pynn_multiplier pynn_fixed_reciprocal(int32_t x, int32_t integer_bits)
{
    int32_t zeros = __builtin_clz((uint32_t)x);
    int32_t fraction = (int32_t)((uint32_t)x << zeros & INT32_MAX);
    return (pynn_multiplier){reciprocal_of_one_plus(fraction), zeros - integer_bits};
}

/* log(r) + log(2) / 4 in Q6.25, for r in [sqrt(1/2), 1) in Q0.31: a rational approximation about
 * the middle of that range, 2^(-1/4). */
static int32_t small_log(int32_t r)
{
    const int32_t middle = 1805811301;
    int32_t q = 2 * (r - middle);
    int32_t square = times(q, q);
    int32_t numerator = times(q, r) + times(times(q, square), 117049297);
    int32_t denominator_less_one =
        times(average(r, middle), 1057819769 + q + times(127690142, square)) + times(638450708, q);
    return times(pynn_rounding_shift(numerator, 6), reciprocal_of_one_plus(denominator_less_one));
}

int32_t pynn_fixed_log(int32_t x)
{
    /* Of two ways to write x as r * 2^(power + 1/4), half a power apart, one has r in range. */
    const int32_t log_of_two = 1488522236;
    const int32_t quarter = 1 << 23; /* the powers are in Q6.25 */
    int32_t zeros = __builtin_clz((uint32_t)x);
    int32_t first = pynn_saturating_shift(times(x << (zeros - 1), SQRT_HALF), 1);
    int32_t headroom = __builtin_clz((uint32_t)times(x, SQRT_HALF)) - 1;
    int32_t second = pynn_saturating_shift(x, headroom);
    int32_t power = (int32_t)pynn_max((12 - zeros) * 4 * quarter + quarter,
                                      (12 - headroom) * 4 * quarter - quarter);
    int32_t r = (int32_t)pynn_min(first, second);
    return pynn_saturating_shift(times(power, log_of_two) + small_log(r), 1);
}

pynn_multiplier pynn_fixed_inverse_sqrt(int32_t x)
{
    if (x <= 1) {
        return (pynn_multiplier){INT32_MAX, 0};
    }
    /* Into [2^27, 2^29) by powers of four, then five steps of Newton's method in Q3.28. */
    int32_t shift = -11;
    for (; x >= 1 << 29; x /= 4) {
        shift--;
    }
    for (; x < 1 << 27; x *= 4) {
        shift++;
    }
    int32_t half = pynn_rounding_shift(x >> 1, 1);
    int32_t estimate = 1 << 28;
    for (int step = 0; step < 5; step++) {
        int32_t cube = pynn_saturating_shift(times(times(estimate, estimate), estimate), 6);
        estimate = pynn_saturating_shift(times(3 << 27, estimate) - times(half, cube), 3);
    }
    int32_t mantissa = times(estimate, SQRT_HALF);
    return shift > 0 ? (pynn_multiplier){pynn_saturating_shift(mantissa, shift), 0}
                     : (pynn_multiplier){mantissa, shift};
}

/* 65536 * sigmoid(i / 24). TFLite's values, which lie up to 1 above that to balance the error of
 * interpolating, and follow no formula. */
static const uint16_t sigmoid_table[256] = {
    32768, 33451, 34133, 34813, 35493, 36169, 36843, 37513, 38180, 38841, 39498, 40149, 40794,
    41432, 42064, 42688, 43304, 43912, 44511, 45102, 45683, 46255, 46817, 47369, 47911, 48443,
    48964, 49475, 49975, 50464, 50942, 51409, 51865, 52311, 52745, 53169, 53581, 53983, 54374,
    54755, 55125, 55485, 55834, 56174, 56503, 56823, 57133, 57433, 57724, 58007, 58280, 58544,
    58800, 59048, 59288, 59519, 59743, 59959, 60168, 60370, 60565, 60753, 60935, 61110, 61279,
    61441, 61599, 61750, 61896, 62036, 62172, 62302, 62428, 62549, 62666, 62778, 62886, 62990,
    63090, 63186, 63279, 63368, 63454, 63536, 63615, 63691, 63765, 63835, 63903, 63968, 64030,
    64090, 64148, 64204, 64257, 64308, 64357, 64405, 64450, 64494, 64536, 64576, 64614, 64652,
    64687, 64721, 64754, 64786, 64816, 64845, 64873, 64900, 64926, 64950, 64974, 64997, 65019,
    65039, 65060, 65079, 65097, 65115, 65132, 65149, 65164, 65179, 65194, 65208, 65221, 65234,
    65246, 65258, 65269, 65280, 65291, 65301, 65310, 65319, 65328, 65337, 65345, 65352, 65360,
    65367, 65374, 65381, 65387, 65393, 65399, 65404, 65410, 65415, 65420, 65425, 65429, 65433,
    65438, 65442, 65445, 65449, 65453, 65456, 65459, 65462, 65465, 65468, 65471, 65474, 65476,
    65479, 65481, 65483, 65485, 65488, 65489, 65491, 65493, 65495, 65497, 65498, 65500, 65501,
    65503, 65504, 65505, 65507, 65508, 65509, 65510, 65511, 65512, 65513, 65514, 65515, 65516,
    65517, 65517, 65518, 65519, 65520, 65520, 65521, 65522, 65522, 65523, 65523, 65524, 65524,
    65525, 65525, 65526, 65526, 65526, 65527, 65527, 65528, 65528, 65528, 65529, 65529, 65529,
    65529, 65530, 65530, 65530, 65530, 65531, 65531, 65531, 65531, 65531, 65532, 65532, 65532,
    65532, 65532, 65532, 65533, 65533, 65533, 65533, 65533, 65533, 65533, 65533, 65534, 65534,
    65534, 65534, 65534, 65534, 65534, 65534, 65534, 65534, 65535,
};

/* The table at position / 2^bits, times 2^bits; or `beyond` past its end. */
static int32_t interpolate(int64_t position, int32_t bits, int32_t beyond)
{
    if (position >> bits >= 255) {
        return beyond << bits;
    }
    const uint16_t *entry = &sigmoid_table[position >> bits];
    return (entry[0] << bits) + (int32_t)(position % (1 << bits)) * (entry[1] - entry[0]);
}

int16_t pynn_table_sigmoid(int32_t x)
{
    int32_t upper = (interpolate(llabs(x), 9, 65534) + (1 << 9)) >> 10;
    return (int16_t)(x >= 0 ? upper : 32768 - upper);
}

int16_t pynn_table_tanh(int32_t x)
{
    /* tanh(x) = 2 * sigmoid(2 * x) - 1 */
    int32_t upper = ((interpolate(llabs(x), 8, 65535) + (1 << 7)) >> 8) - 32768;
    return (int16_t)(x >= 0 ? upper : -upper);
}

#include "base/fixed_point.h"

#include <math.h>

pynn_multiplier pynn_multiplier_from(double real)
{
    if (real == 0 || isnan(real)) {
        return (pynn_multiplier){0, 0};
    }
    if (fabs(real) >= INT32_MAX) {
        return (pynn_multiplier){real > 0 ? INT32_MAX : -INT32_MAX, 31};
    }
    int shift = 0;
    int64_t mantissa = (int64_t)round(frexp(real, &shift) * 0x1p31);
    if (mantissa == (int64_t)1 << 31) {
        mantissa /= 2;
        shift++;
    }
    return shift < -31 ? (pynn_multiplier){0, 0} : (pynn_multiplier){(int32_t)mantissa, shift};
}

int32_t pynn_rescale_wide(int64_t value, pynn_multiplier multiplier)
{
    /* TFLite defines this for 48-bit values; holding them there keeps the product in range. */
    const int64_t bound = (int64_t)1 << 47;
    int64_t mantissa = pynn_min(((int64_t)multiplier.mantissa + (1 << 15)) >> 16, INT16_MAX);
    int64_t product = pynn_clamp(value, -bound, bound) * mantissa;
    int32_t shift = 15 - multiplier.shift;
    if (shift > 0) {
        product = (product + ((int64_t)1 << (shift - 1))) >> shift;
    } else {
        product = pynn_clamp(product, INT32_MIN, INT32_MAX) * ((int64_t)1 << -shift);
    }
    return (int32_t)pynn_clamp(product, INT32_MIN, INT32_MAX);
}

pynn_scaling pynn_scaling_from(pynn_scaling_method method, double real)
{
    if (method == PYNN_BY_FIXED_POINT || method == PYNN_BY_WIDE_POINT) {
        return (pynn_scaling){method, .multiplier = pynn_multiplier_from(real)};
    }
    /* From this factor on, every sum but 0 saturates. */
    return (pynn_scaling){method, .factor = fmin(real, 0x1p31)};
}

int32_t pynn_scale_sum(int64_t sum, const pynn_scaling *scaling)
{
    if (scaling->method == PYNN_BY_FIXED_POINT) {
        return pynn_rescale((int32_t)sum, scaling->multiplier);
    }
    if (scaling->method == PYNN_BY_WIDE_POINT) {
        return pynn_rescale_wide(sum, scaling->multiplier);
    }
    double whole = scaling->method == PYNN_BY_FLOAT32 ? rintf((float)sum * (float)scaling->factor)
                                                      : round((double)sum * scaling->factor);
    return whole < INT32_MIN ? INT32_MIN : whole > INT32_MAX ? INT32_MAX : (int32_t)whole;
}

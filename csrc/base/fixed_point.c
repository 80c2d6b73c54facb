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

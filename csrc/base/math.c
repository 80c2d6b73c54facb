/* Each function reduces its argument to a small range and sums a series there. Of libm it calls
 * only what IEEE 754 defines exactly. */
#include "base/math.h"

#include "base/integers.h"

#include <math.h>
#include <stdbool.h>

/* log(2) in two parts, the first so short that its products with exponents are exact. */
static const double LOG2_HIGH = 0x1.62e42feep-1;
static const double LOG2_LOW = 0x1.a39ef35793c76p-33;

/* exp(x) - 1 for |x| <= log(2) / 2. */
static double small_expm1(double x)
{
    static const double inverse_factorials[] = {
        1.0 / 6227020800,
        1.0 / 479001600,
        1.0 / 39916800,
        1.0 / 3628800,
        1.0 / 362880,
        1.0 / 40320,
        1.0 / 5040,
        1.0 / 720,
        1.0 / 120,
        1.0 / 24,
        1.0 / 6,
        1.0 / 2,
        1,
    };
    double sum = 0;
    for (size_t i = 0; i < PYNN_COUNT_OF(inverse_factorials); i++) {
        sum = sum * x + inverse_factorials[i];
    }
    return sum * x;
}

double pynn_exp(double x)
{
    if (!(fabs(x) < 750)) {
        return x < 0 ? 0 : x + INFINITY;
    }
    double exponent = round(x * M_LOG2E);
    return ldexp(1 + small_expm1(x - exponent * LOG2_HIGH - exponent * LOG2_LOW), (int)exponent);
}

double pynn_expm1(double x)
{
    return fabs(x) <= M_LN2 / 2 ? small_expm1(x) : pynn_exp(x) - 1;
}

/* 1 + z / 3 + z^2 / 5 + ... for |z| < 0.04: atanh(s) / s at z = s^2, and atan(s) / s at -s^2. */
static double odd_series(double z)
{
    double sum = 0;
    for (int n = 23; n > 0; n -= 2) {
        sum = sum * z + 1.0 / n;
    }
    return sum;
}

double pynn_log(double x)
{
    if (!(x > 0 && x < INFINITY)) {
        return x == 0 ? -INFINITY : x < 0 ? NAN : x;
    }
    int exponent = 0;
    double mantissa = frexp(x, &exponent);
    if (mantissa < M_SQRT1_2) {
        mantissa *= 2;
        exponent--;
    }
    double s = (mantissa - 1) / (mantissa + 1);
    return exponent * LOG2_HIGH + (2 * s * odd_series(s * s) + exponent * LOG2_LOW);
}

double pynn_log1p(double x)
{
    double sum = 1 + x;
    if (sum == 1 || x == INFINITY) {
        return x;
    }
    return pynn_log(sum) * (x / (sum - 1)); /* the quotient undoes the rounding of the sum */
}

/* By squaring, so that a power that a double can hold is exact. */
static double whole_power(double x, int exponent)
{
    double result = 1;
    for (; exponent > 0; exponent /= 2) {
        result *= exponent % 2 != 0 ? x : 1;
        x *= x;
    }
    return result;
}

double pynn_pow(double x, double y)
{
    bool whole = y == floor(y);
    if (whole && fabs(y) <= 64) {
        return y < 0 ? 1 / whole_power(x, (int)-y) : whole_power(x, (int)y);
    }
    if (x < 0 && isfinite(x) && !whole) {
        return NAN;
    }
    double magnitude = fabs(x) == 1 ? 1 : pynn_exp(y * pynn_log(fabs(x)));
    bool odd = whole && y / 2 != floor(y / 2);
    return odd ? copysign(magnitude, x) : magnitude;
}

double pynn_tanh(double x)
{
    double t = pynn_expm1(-2 * fabs(x));
    return copysign(t / (t + 2), x);
}

double pynn_sigmoid(double x)
{
    double t = pynn_exp(-fabs(x));
    return (x < 0 ? t : 1) / (1 + t);
}

double pynn_erfc(double x)
{
    double density = pynn_exp(-x * x) * M_2_SQRTPI;
    if (fabs(x) < 2) {
        /* erf(x) / density = x + x (2 x^2) / 3 + x (2 x^2)^2 / (3 * 5) + ... */
        double sum = x;
        double term = x;
        for (int n = 3; fabs(term) > 0x1p-55 * fabs(sum); n += 2) {
            term *= 2 * x * x / n;
            sum += term;
        }
        return 1 - density * sum;
    }
    /* Laplace's continued fraction, from its tail. */
    double fraction = fabs(x);
    for (int n = 48; n > 0; n--) {
        fraction = fabs(x) + 0.5 * n / fraction;
    }
    double tail = density / (2 * fraction);
    return x < 0 ? 2 - tail : tail;
}

/* For t in [0, 1]. Halving the angle twice brings it within the series' range. */
static double small_atan(double t)
{
    t /= 1 + sqrt(1 + t * t);
    t /= 1 + sqrt(1 + t * t);
    return 4 * t * odd_series(-t * t);
}

double pynn_atan2(double y, double x)
{
    double rise = fabs(y);
    double run = fabs(x);
    double angle = 0;
    if (rise == run) {
        angle = rise == 0 ? 0 : PYNN_PI / 4;
    } else {
        angle = rise < run ? small_atan(rise / run) : PYNN_PI / 2 - small_atan(run / rise);
    }
    return copysign(signbit(x) ? PYNN_PI - angle : angle, y);
}

/* Writes a finite x >= 0 as a number of quarter turns plus the result, within pi / 4 of 0. */
static double reduce_angle(double x, int *quarters)
{
    if (x < 0x1p20) {
        /* pi / 2 in three parts, of which the first two give exact products. */
        double turns = round(x * M_2_PI);
        *quarters = (int)turns;
        return x - turns * 0x1.921fb544p0 - turns * 0x1.0b4611a6p-34 -
               turns * 0x1.3198a2e037073p-69;
    }
    /* 2 / pi in digits of 24 bits, whose products with a float32 are exact. */
    static const double digits[] = {0xa2f983p-24,  0x6e4e44p-48,  0x1529fcp-72,
                                    0x2757d1p-96,  0xf534ddp-120, 0xc0db62p-144,
                                    0x95993cp-168, 0x439041p-192, 0xfe5163p-216};
    double fraction = 0;
    *quarters = 0;
    for (size_t i = 0; i < PYNN_COUNT_OF(digits); i++) {
        fraction += fmod(x * digits[i], 4);
        *quarters += (int)round(fraction);
        fraction -= round(fraction);
    }
    return fraction * (PYNN_PI / 2);
}

/* sin(x + shift * pi / 2) for x >= 0. */
static double shifted_sine(double x, int shift)
{
    if (!isfinite(x)) {
        return NAN;
    }
    int quarters = 0;
    double angle = reduce_angle(x, &quarters);
    quarters += shift;
    bool cosine = quarters % 2 != 0;
    double sum = 1;
    for (int n = cosine ? 18 : 19; n > 1; n -= 2) {
        sum = 1 - sum * angle * angle / (n * (n - 1));
    }
    sum *= cosine ? 1 : angle;
    return quarters % 4 < 2 ? sum : -sum;
}

double pynn_sin(double x)
{
    return signbit(x) ? -shifted_sine(-x, 0) : shifted_sine(x, 0);
}

double pynn_cos(double x)
{
    return shifted_sine(fabs(x), 1);
}

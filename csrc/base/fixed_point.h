/* The ways of scaling an integer by a real number, which define every quantized result. */
#ifndef PYNN_BASE_FIXED_POINT_H
#define PYNN_BASE_FIXED_POINT_H

#include "base/integers.h"

/* The real number mantissa * 2^(shift - 31). The shift lies in [-31, 31]. */
typedef struct {
    int32_t mantissa;
    int32_t shift;
} pynn_multiplier;

/* The nearest multiplier. What is too small, or not a number, becomes 0; too large saturates. */
pynn_multiplier pynn_multiplier_from(double real);

/* a * b / 2^31, with ties rounded upward and the one overflow saturated. */
static inline int32_t pynn_high_product(int32_t a, int32_t b)
{
    return (int32_t)pynn_min(((int64_t)a * b + (1 << 30)) >> 31, INT32_MAX);
}

/* value / 2^shift for a shift in [0, 62], with ties rounded away from zero. */
static inline int32_t pynn_rounding_shift(int32_t value, int32_t shift)
{
    if (shift == 0) {
        return value;
    }
    return (int32_t)((value + ((int64_t)1 << (shift - 1)) - (value < 0)) >> shift);
}

/* Double rounding: a left shift that wraps, the high product, then the rounding shift. */
static inline int32_t pynn_rescale(int32_t value, pynn_multiplier multiplier)
{
    int32_t left = multiplier.shift > 0 ? multiplier.shift : 0;
    int32_t product = pynn_high_product((int32_t)((uint32_t)value << left), multiplier.mantissa);
    return pynn_rounding_shift(product, left - multiplier.shift);
}

/* For the 64-bit sums of int16 layers: the mantissa rounded to 16 bits, then one rounding. */
int32_t pynn_rescale_wide(int64_t value, pynn_multiplier multiplier);

typedef enum {
    PYNN_BY_FIXED_POINT, /* pynn_rescale */
    PYNN_BY_WIDE_POINT,  /* pynn_rescale_wide */
    PYNN_BY_FLOAT32,     /* a float32 product, rounded with ties to even */
    PYNN_BY_FLOAT64,     /* a float64 product, rounded with ties away from zero */
} pynn_scaling_method;

/* What takes a sum of products to steps of the output. Zeros are valid, and give 0. */
typedef struct {
    pynn_scaling_method method;
    union {
        pynn_multiplier multiplier; /* for the first two methods */
        double factor;              /* for the others: finite in the method's type */
    };
} pynn_scaling;

/* For a `real` that is not negative. */
pynn_scaling pynn_scaling_from(pynn_scaling_method method, double real);

/* Saturates, except that PYNN_BY_FIXED_POINT wraps as pynn_rescale does. */
int32_t pynn_scale_sum(int64_t sum, const pynn_scaling *scaling);

#endif

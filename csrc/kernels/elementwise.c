/* What the elementwise kernels of all instruction sets share. */
#include "kernels/elementwise.h"

#include <math.h>

enum { FRACTION = 1 << 16 };

static double real_of(pynn_multiplier multiplier)
{
    return ldexp(multiplier.mantissa, multiplier.shift - 31);
}

/* Before its last rounding, the exact sum is within a known distance of a linear function of the
 * inputs, and so is the estimate. Both round alike unless a tie lies within those distances. */
void pynn_estimate_sum(pynn_map_parameters *parameters)
{
    pynn_map_parameters *p = parameters;
    p->estimate = (pynn_sum_estimate){0};
    if (p->inputs[0].shift > 0 || p->inputs[1].shift > 0 || p->left_shift > 22) {
        return; /* the exact sum might wrap */
    }
    double weights[2];
    double offset = 0.5;
    double magnitude = 0;
    for (int i = 0; i < 2; i++) {
        double weight = ldexp(real_of(p->inputs[i]) * real_of(p->output), p->left_shift);
        weights[i] = p->negate[i] ? -weight : weight;
        offset -= weights[i] * p->zero_points[i];
        magnitude += UINT8_MAX * weight;
    }
    magnitude += fabs(offset) + 1;

    /* Each input's rescaling errs by at most 1, and the output's first rounding by half of
     * 2^shift. The estimate's roundings add up to under 4 of 2^-24 of `magnitude`; then it
     * truncates. */
    double distance = 2 * real_of(p->output) + ldexp(0.5, p->output.shift) + ldexp(magnitude, -22) +
                      1.0 / FRACTION;
    if (distance > 0x1p-4 || magnitude > 0x1p14) {
        return;
    }
    int32_t margin = 1;
    while (margin <= distance * FRACTION) {
        margin *= 2;
    }
    p->estimate = (pynn_sum_estimate){
        .weights = {(float)(weights[0] * FRACTION), (float)(weights[1] * FRACTION)},
        .offset = (float)(offset * FRACTION + margin),
        .certain = FRACTION - 2 * margin,
    };
}

static int32_t clamp_result(const pynn_map_parameters *p, int32_t value)
{
    return (int32_t)pynn_clamp((int64_t)value + p->output_zero_point, p->min, p->max);
}

static int32_t exact_product(const pynn_map_parameters *p, int32_t product)
{
    return clamp_result(p, pynn_rescale(product, p->output));
}

static int32_t fitted_product(const pynn_map_parameters *p, int32_t product)
{
    float scaled = (float)product * p->alpha;
    return clamp_result(p, (int32_t)(scaled + copysignf(p->beta, scaled)));
}

/* Neither function ever falls, so they agree between two products if they do on both sides of each
 * step of the exact one. Halving the interval finds those, to a depth of 17. */
static bool fits_between(const pynn_map_parameters *p, int32_t low, int32_t high)
{
    int32_t first = exact_product(p, low);
    int32_t last = exact_product(p, high);
    if (first == last || high - low == 1) {
        return fitted_product(p, low) == first && fitted_product(p, high) == last;
    }
    int32_t middle = low + (high - low) / 2;
    return fits_between(p, low, middle) && fits_between(p, middle, high);
}

/* Two roundings are nearly one that comes early, by half a unit of the first. */
bool pynn_fit_product(pynn_map_parameters *parameters)
{
    enum { LARGEST = UINT8_MAX * UINT8_MAX };
    static const float nudges[] = {0,        -0x1p-18F, 0x1p-18F, -0x1p-16F,
                                   0x1p-16F, -0x1p-14F, 0x1p-14F};
    pynn_map_parameters *p = parameters;
    if (p->output.shift > 0) {
        return false;
    }
    p->alpha = (float)real_of(p->output);
    for (size_t i = 0; i < PYNN_COUNT_OF(nudges); i++) {
        p->beta = 0.5F + (p->output.shift < 0 ? ldexpf(0.5F, p->output.shift) : 0) + nudges[i];
        if (fits_between(p, -LARGEST, LARGEST)) {
            return true;
        }
    }
    return false;
}

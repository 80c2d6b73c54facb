/* What the elementwise kernels of all instruction sets share. */
#include "kernels/elementwise.h"

#include <math.h>

enum { FRACTION = 1 << 16, LARGEST_PRODUCT = UINT8_MAX * UINT8_MAX };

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
        double weight = p->to_even
                            ? fabs((double)p->scales[i] / p->alpha)
                            : ldexp(real_of(p->inputs[i]) * real_of(p->output), p->left_shift);
        weights[i] = p->negate[i] ? -weight : weight;
        offset -= weights[i] * p->zero_points[i];
        magnitude += UINT8_MAX * weight;
    }
    magnitude += fabs(offset) + 1;

    /* Each input's rescaling errs by at most 1, and the output's first rounding by half of
     * 2^shift. The estimate's roundings add up to under 4 of 2^-24 of `magnitude`, as do those of a
     * sum in floats; then it truncates. */
    double rounding = ldexp(magnitude, -22);
    double exact = p->to_even ? rounding : 2 * real_of(p->output) + ldexp(0.5, p->output.shift);
    double distance = exact + rounding + 1.0 / FRACTION;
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

/* Whether a kernel gives `result`, with a fused multiply-add and without. */
static bool fits(const pynn_map_parameters *p, int32_t product, int32_t result)
{
    float x = (float)product;
    float offset = copysignf(p->beta, x);
    return clamp_result(p, (int32_t)fmaf(x, p->alpha, offset)) == result &&
           clamp_result(p, (int32_t)(x * p->alpha + offset)) == result;
}

/* The last product from `first` on that has the same exact result. */
static int32_t end_of_step(const pynn_map_parameters *p, int32_t first)
{
    int32_t result = exact_product(p, first);
    if (result == exact_product(p, LARGEST_PRODUCT)) {
        return LARGEST_PRODUCT;
    }
    double guess = (result - p->output_zero_point + 0.5) / p->alpha;
    int32_t last = (int32_t)fmin(fmax(guess, first), LARGEST_PRODUCT);
    while (exact_product(p, last) > result) {
        last--;
    }
    while (exact_product(p, last + 1) == result) {
        last++;
    }
    return last;
}

/* No result falls as the product rises, so the ends of each step of the exact one decide. */
static bool fits_every_product(const pynn_map_parameters *p)
{
    for (int32_t first = -LARGEST_PRODUCT; first <= LARGEST_PRODUCT;) {
        int32_t last = end_of_step(p, first);
        int32_t result = exact_product(p, first);
        if (!fits(p, first, result) || !fits(p, last, result)) {
            return false;
        }
        first = last + 1;
    }
    return true;
}

/* Two roundings are nearly one that comes early, by half a unit of the first. Where float32
 * puts a product on the wrong side of a step, a slightly different line usually does not. */
bool pynn_fit_product(pynn_map_parameters *parameters)
{
    static const float nudges[] = {0,        -0x1p-18F, 0x1p-18F, -0x1p-17F,
                                   0x1p-17F, -0x1p-16F, 0x1p-16F};
    pynn_map_parameters *p = parameters;
    if (p->output.shift > 0) {
        return false;
    }
    float alpha = (float)real_of(p->output);
    const float alphas[] = {alpha, nextafterf(alpha, 0), nextafterf(alpha, 1)};
    float beta = 0.5F + (p->output.shift < 0 ? ldexpf(0.5F, p->output.shift) : 0);
    for (size_t i = 0; i < PYNN_COUNT_OF(nudges) * PYNN_COUNT_OF(alphas); i++) {
        p->alpha = alphas[i % PYNN_COUNT_OF(alphas)];
        p->beta = beta + nudges[i / PYNN_COUNT_OF(alphas)];
        if (fits_every_product(p)) {
            return true;
        }
    }
    return false;
}

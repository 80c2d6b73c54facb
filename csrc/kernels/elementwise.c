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
    double offset = p->output_zero_point + 0.5;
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

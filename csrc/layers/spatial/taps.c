#include "layers/spatial/taps.h"

#include <math.h>
#include <stddef.h>

const char *const pynn_sampling_names[] = {"linear", "nearest", "cubic", NULL};

double pynn_filter_weight(pynn_sampling method, double distance, double coefficient)
{
    double x = fabs(distance);
    if (x >= pynn_filter_radius(method)) {
        return 0;
    }
    if (method != PYNN_SAMPLE_CUBIC) {
        return 1 - x;
    }
    return x <= 1 ? ((coefficient + 2) * x - (coefficient + 3)) * x * x + 1
                  : coefficient * (((x - 5) * x + 8) * x - 4);
}

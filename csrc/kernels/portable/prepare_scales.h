/* The `prepare_scales` of the portable tables, whose kernels take scalings as they are. */
#ifndef PYNN_KERNELS_PORTABLE_PREPARE_SCALES_H
#define PYNN_KERNELS_PORTABLE_PREPARE_SCALES_H

#include "kernels/matrix.h"

#include <string.h>

static void prepare_scales(const pynn_scaling *scalings, size_t width, int32_t *biases,
                           void *scales)
{
    (void)biases;
    memcpy(scales, scalings, width * sizeof *scalings);
}

#endif

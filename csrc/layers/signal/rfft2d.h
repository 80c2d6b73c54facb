/* Rfft2d: float32 (..., height, width) to complex64 (..., length[0], length[1] / 2 + 1). */
#ifndef PYNN_LAYERS_SIGNAL_RFFT2D_H
#define PYNN_LAYERS_SIGNAL_RFFT2D_H

#include "layers/list.h"

enum { PYNN_RFFT2D_INPUT, PYNN_RFFT2D_LENGTH /* optional */ };

typedef struct {
    int32_t length[2]; /* powers of two, to which the input is cropped or padded with zeros */
} pynn_rfft2d;

#endif

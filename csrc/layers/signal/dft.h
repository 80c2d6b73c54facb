/* Dft is the discrete Fourier transform along one axis, of any length. The last axis holds the real
 * part of each number and, if its size is 2, the imaginary part. */
#ifndef PYNN_LAYERS_SIGNAL_DFT_H
#define PYNN_LAYERS_SIGNAL_DFT_H

#include "layers/list.h"

enum { PYNN_DFT_INPUT, PYNN_DFT_LENGTH, PYNN_DFT_AXIS };

typedef struct {
    int32_t length; /* to which the signal is cropped or padded with zeros; 0 for its own */
    int32_t axis;
    bool inverse;
    bool onesided; /* the signal is real, and its spectrum has just length / 2 + 1 bins */
} pynn_dft;

#endif

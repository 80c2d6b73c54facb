/* AudioSpectrogram and Mfcc, the front end of TensorFlow's speech models. Both are float32. */
#ifndef PYNN_LAYERS_SIGNAL_AUDIO_H
#define PYNN_LAYERS_SIGNAL_AUDIO_H

#include "layers/list.h"

/* From (samples, channels) to (channels, frames, bins). Each frame is weighted with a periodic Hann
 * window and padded with zeros to a power of two. */
typedef struct {
    int32_t window_size;
    int32_t stride;
    bool squared; /* gives the power of each bin instead of its magnitude */
} pynn_audio_spectrogram;

/* The rate is optional, and overrides the field. */
enum { PYNN_MFCC_SPECTROGRAM, PYNN_MFCC_SAMPLE_RATE };

/* From a squared spectrogram to (channels, frames, coefficients). The defaults are TensorFlow's. */
typedef struct {
    int32_t sample_rate;
    float lower_frequency;
    float upper_frequency;
    int32_t bands;
    int32_t coefficients;
} pynn_mfcc;

#endif

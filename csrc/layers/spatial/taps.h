/* Sampling a tensor between its elements. A sample is a weighted sum of a few taps. */
#ifndef PYNN_LAYERS_SPATIAL_TAPS_H
#define PYNN_LAYERS_SPATIAL_TAPS_H

#include <stdint.h>

typedef enum { PYNN_SAMPLE_LINEAR, PYNN_SAMPLE_NEAREST, PYNN_SAMPLE_CUBIC } pynn_sampling;

extern const char *const pynn_sampling_names[];

typedef struct {
    int32_t index;
    float weight;
} pynn_tap;

/* How far from a position the linear or the cubic filter reaches. */
static inline int32_t pynn_filter_radius(pynn_sampling method)
{
    return method == PYNN_SAMPLE_CUBIC ? 2 : 1;
}

/* The weight of an element at `distance`. The cubic is Keys's, with this `coefficient`. */
double pynn_filter_weight(pynn_sampling method, double distance, double coefficient);

#endif

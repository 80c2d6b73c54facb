/* BatchNormalization, InstanceNormalization, L2Normalization and Normalization. The channels are
 * the last axis under NHWC and axis 1 under NCHW; L2Normalization alone takes a rank below 4 as
 * having leading 1s, as Arm NN does. */
#ifndef PYNN_LAYERS_NORMALIZATION_NORMALIZATION_H
#define PYNN_LAYERS_NORMALIZATION_NORMALIZATION_H

#include "layers/common/image.h"
#include "layers/list.h"

enum {
    PYNN_BATCH_NORMALIZATION_INPUT,
    PYNN_BATCH_NORMALIZATION_MEAN,
    PYNN_BATCH_NORMALIZATION_VARIANCE,
    PYNN_BATCH_NORMALIZATION_BETA,
    PYNN_BATCH_NORMALIZATION_GAMMA,
};

typedef struct {
    float epsilon;
    pynn_layout layout;
} pynn_batch_normalization;

typedef struct {
    float gamma;
    float beta;
    float epsilon;
    pynn_layout layout;
} pynn_instance_normalization;

/* What keeps the divisor from 0. */
typedef enum {
    PYNN_L2_BOUND_SQUARES, /* Arm NN: x / sqrt(max(sum, epsilon)) */
    PYNN_L2_BOUND_NORM,    /* TFLite: x / max(sqrt(sum), 1e-6), and 8 bits in fixed point */
} pynn_l2_bound;

typedef struct {
    float epsilon;
    pynn_l2_bound bound;
    pynn_layout layout;
} pynn_l2_normalization;

/* What a smaller sum of squares is raised to. */
static inline double pynn_l2_least_sum(const pynn_l2_normalization *d)
{
    return d->bound == PYNN_L2_BOUND_NORM ? 1e-12 : d->epsilon;
}

typedef enum { PYNN_NORMALIZE_ACROSS, PYNN_NORMALIZE_WITHIN } pynn_normalization_channels;

/* Arm NN's files may name local contrast, which nothing runs. */
typedef enum { PYNN_LOCAL_BRIGHTNESS, PYNN_LOCAL_CONTRAST } pynn_normalization_method;

/* x / (k + alpha * sum(x^2))^beta over a radius of size / 2. TFLite's size is 2 * radius + 1. */
typedef struct {
    int32_t size;
    float alpha;
    float beta;
    float k;
    pynn_normalization_channels channels;
    pynn_normalization_method method;
    pynn_layout layout;
} pynn_normalization;

#endif

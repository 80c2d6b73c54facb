/* The check and the reference kernel that Convolution3d and the transposed convolutions share. */
#ifndef PYNN_LAYERS_MATRIX_VOLUME_FILTER_H
#define PYNN_LAYERS_MATRIX_VOLUME_FILTER_H

#include "layers/common/volume.h"
#include "layers/matrix/weighted_sum.h"

/* Which axes of the weights hold what. */
typedef struct {
    int32_t outputs;
    int32_t inputs;
    int32_t first_spatial;
} pynn_filter_axes;

typedef struct {
    pynn_volume_geometry geometry;
    pynn_filter_axes axes;
    bool transposed; /* the windows slide over the output */
} pynn_volume_filter;

pynn_status pynn_volume_filter_check(const pynn_node *node, const pynn_volume_filter *filter,
                                     pynn_error *error);

pynn_status pynn_volume_filter_run(const pynn_volume_filter *filter, const pynn_weighted_sum *sum,
                                   pynn_context *context, pynn_error *error);

/* Every weight meets each position of `volume`, the side that the windows step through. */
uint64_t pynn_volume_filter_macs(const pynn_node *node, const pynn_volume *volume);

#endif

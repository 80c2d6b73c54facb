/* Work along one axis, and the micro-kernels that compute a Reduce layer so. */
#ifndef PYNN_OPERATORS_ELEMENTWISE_FOLD_H
#define PYNN_OPERATORS_ELEMENTWISE_FOLD_H

#include "operators/elementwise/map.h"

/* A tensor seen as [outer][count][inner], for work along the middle axis. */
typedef struct {
    size_t outer;
    size_t count;
    size_t inner;
} pynn_axis_view;

/* The view whose middle axis merges axes `first` to `end - 1`. */
pynn_axis_view pynn_axis_view_of(const pynn_shape *shape, int32_t first, int32_t end);

/* Whether the layer is a Reduce that keeps its type and works along the middle axis of a view. */
bool pynn_reduced_view(const pynn_node *node, pynn_axis_view *view);

/* A Reduce layer as a fold along one axis, then a map of the 32-bit results. */
typedef struct {
    pynn_axis_view view;
    pynn_lane_type type;
    pynn_fold fold;
    pynn_map finish;
} pynn_reduction;

/* False if the layer is anything else. */
bool pynn_reduction_of(const pynn_node *node, const pynn_elementwise_kernels *kernels,
                       pynn_reduction *reduction);

#endif

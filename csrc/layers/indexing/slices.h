/* GatherSlices and ScatterSlices, which are StableHLO's gather and scatter. Each vector of indices
 * gives the start of one box in the data. The boxes together form one tensor, the "slices": the
 * output of the first layer, and the updates of the second. */
#ifndef PYNN_LAYERS_INDEXING_SLICES_H
#define PYNN_LAYERS_INDEXING_SLICES_H

#include "layers/indexing/scatter.h"

enum { PYNN_SLICES_DATA, PYNN_SLICES_INDICES, PYNN_SLICES_UPDATES };

typedef struct {
    /* The axes of the slices that run through a box, rising. The others are those of the indices.
     */
    pynn_ints window_axes;
    pynn_ints collapsed_axes; /* of the data, on which a box has size 1 and the slices no axis */
    pynn_ints indexed_axes;   /* of the data: one for each entry of an index vector */
    int32_t vector_axis;      /* of the indices; their rank if each vector is a single number */

    /* Of GatherSlices, which moves each box as far as is needed for it to fit. */
    pynn_ints size;

    /* Of ScatterSlices, which leaves out the elements that fall outside the data. */
    pynn_scatter_function function;
} pynn_slices;

#endif

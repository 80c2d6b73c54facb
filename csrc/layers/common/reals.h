/* Whole tensors as float32, for kernels that compute with real values whatever the type. */
#ifndef PYNN_LAYERS_COMMON_REALS_H
#define PYNN_LAYERS_COMMON_REALS_H

#include "graph/layer_type.h"

/* The types that hold real activations or weights. */
enum { PYNN_REALS = PYNN_FLOATS | PYNN_QUANTIZED };

/* The check of a layer that reads input 0 and writes every output as real values. */
pynn_status pynn_reals_check(const pynn_node *node, pynn_error *error);

/* The same for a layer that reads all its inputs so, some of which may be quantized per axis. */
pynn_status pynn_reals_check_all(const pynn_node *node, pynn_error *error);

/* A new array of the real values. */
pynn_status pynn_reals_copy(const pynn_tensor *tensor, pynn_region *region, float **values,
                            pynn_error *error);

/* The tensor's own data if that will do, else a copy. NULL for a NULL tensor, and only then. */
pynn_status pynn_reals_view(const pynn_tensor *tensor, pynn_region *region, const float **values,
                            pynn_error *error);

/* Stores `count` values from element `first` on. */
void pynn_reals_store(const pynn_tensor *tensor, int32_t first, int32_t count, const float *values);

#endif

/* ScatterNd and SparseToDense write values at listed coordinates. */
#ifndef PYNN_LAYERS_INDEXING_SCATTER_H
#define PYNN_LAYERS_INDEXING_SCATTER_H

#include "layers/list.h"

/* Without data it starts from zeros, in the shape of the last input or else of the field. */
enum { PYNN_SCATTER_DATA, PYNN_SCATTER_INDICES, PYNN_SCATTER_UPDATES, PYNN_SCATTER_SHAPE };

/* In Arm NN's order. TFLite's SCATTER_ND adds. */
typedef enum {
    PYNN_SCATTER_UPDATE,
    PYNN_SCATTER_ADD,
    PYNN_SCATTER_SUB,
    PYNN_SCATTER_MAX,
    PYNN_SCATTER_MIN,
    PYNN_SCATTER_MUL,
} pynn_scatter_function;

extern const char *const pynn_scatter_function_names[];

/* Applies `count` consecutive updates to as many elements of the output. */
void pynn_scatter_run(pynn_scatter_function function, const pynn_tensor *updates, int64_t from,
                      const pynn_tensor *output, int64_t to, int32_t count);

typedef struct {
    pynn_scatter_function function;
    pynn_ints shape;
    bool stored_values;    /* quantized tensors count as plain integers, as in TFLite */
    bool negative_indices; /* count from the end; otherwise they are out of range */
} pynn_scatter_nd;

/* The shape, which overrides the field, and the default, otherwise 0, are optional. */
enum { PYNN_SPARSE_INDICES, PYNN_SPARSE_SHAPE, PYNN_SPARSE_VALUES, PYNN_SPARSE_DEFAULT };

typedef struct {
    pynn_ints shape;
} pynn_sparse_to_dense;

#endif

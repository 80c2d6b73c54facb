/* A chain is a run of layers that together make one pass over memory. It is a short program of
 * maps, run on one strip of the output at a time, with the values between them in small buffers.
 *
 * Each value either has the output's shape, or is narrow: that shape with a last dimension of 1.
 * Reductions along the last axis give narrow values, so a quantized normalization is a chain too.
 */
#ifndef PYNN_OPERATORS_ELEMENTWISE_CHAIN_H
#define PYNN_OPERATORS_ELEMENTWISE_CHAIN_H

#include "operators/elementwise/map.h"

enum {
    PYNN_CHAIN_BUFFERS = 4,
    PYNN_CHAIN_BUFFER_BYTES = 8192,
};

/* The output as a matrix. Its rows span several axes if inputs broadcast along some of them. */
typedef struct {
    int32_t rank; /* at least 1 */
    size_t dims[PYNN_MAX_RANK];
    size_t rows;
    size_t columns;
} pynn_chain_layout;

typedef enum { PYNN_IN_NOTHING, PYNN_IN_BUFFER, PYNN_IN_INPUT, PYNN_IN_OUTPUT } pynn_chain_place;

typedef struct {
    pynn_chain_place place;
    int32_t index; /* of the buffer, or of the node whose input it is */
    int32_t slot;
    size_t size;                   /* of an element */
    bool narrow;                   /* one element serves a whole row */
    size_t strides[PYNN_MAX_RANK]; /* of a tensor, in bytes, along the layout's `dims` */
} pynn_chain_operand;

typedef struct {
    pynn_fold_kernel *fold; /* if set, the map's input is this of `a` */
    pynn_map map;
    pynn_chain_operand a;
    pynn_chain_operand b;
    pynn_chain_operand output;
} pynn_chain_step;

typedef struct pynn_chain {
    pynn_chain_layout layout;
    int32_t node_count;
    int32_t last_node;
    int32_t step_count;
    size_t strip;    /* the most elements that may be done at once */
    size_t cost;     /* of an element, as the bytes of a plain pass that takes as long */
    bool whole_rows; /* a tile must have every column */
    pynn_chain_step steps[];
} pynn_chain;

/* The longest chain that starts at node `first`, or NULL. With a `source`, that tensor is found in
 * the output's memory, and the layout's columns are its last axis. */
pynn_status pynn_chain_plan(const pynn_offer *offer, int32_t first, const pynn_tensor *source,
                            const pynn_chain **chain, pynn_error *error);

/* Computes a tile of the layout's matrix. */
void pynn_chain_run(const pynn_chain *chain, const pynn_node *nodes, size_t first_row, size_t rows,
                    size_t first_column, size_t columns);

/* Merges the neighbouring axes of `output` along which each of the tensors broadcasts alike. */
typedef struct {
    pynn_chain_layout layout;
    int32_t axes[PYNN_MAX_RANK + 1]; /* for each of `dims`, then the columns: the innermost axis
                                        merged into it, counted from the end, or -1 for none */
} pynn_merged_axes;

pynn_merged_axes pynn_merge_axes(const pynn_shape *output, const pynn_tensor *const *tensors,
                                 int32_t count, bool keep_last);

/* The size, strides and narrowness of one of those tensors, or of the output. */
pynn_chain_operand pynn_tensor_operand(const pynn_merged_axes *merged, const pynn_tensor *tensor);

/* A dimension counted from the end, and 1 beyond the rank. */
static inline int32_t pynn_dim_from_end(const pynn_shape *shape, int32_t axis)
{
    return axis < shape->rank ? shape->dims[shape->rank - 1 - axis] : 1;
}

#endif

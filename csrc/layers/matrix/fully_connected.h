/* FullyConnected. Its inputs are pynn_weighted_inputs. */
#ifndef PYNN_LAYERS_MATRIX_FULLY_CONNECTED_H
#define PYNN_LAYERS_MATRIX_FULLY_CONNECTED_H

#include "layers/list.h"
#include "layers/matrix/weighted_sum.h"

/* How the input divides into rows, each as long as the weights have inputs. */
typedef enum {
    PYNN_BATCH_FIRST_AXIS, /* Arm NN: axis 0 is the batch, and the output has rank 2 */
    PYNN_BATCH_FLATTEN,    /* TFLite: as many rows as the elements make; the output has rank 2 */
    PYNN_BATCH_KEEP_DIMS,  /* TFLite's keep_num_dims: only the last axis changes */
} pynn_batch_rule;

typedef struct {
    bool transpose_weights; /* (outputs, inputs), as in TFLite, rather than (inputs, outputs) */
    pynn_clamp_kind activation;
    pynn_batch_rule batch;
    pynn_arithmetic arithmetic;
    bool quantize_input; /* see pynn_rounds_runs */
    bool dynamic_range;  /* no field: only the compiler sets it, as common/dynamic_range.h says */
} pynn_fully_connected;

typedef struct {
    int32_t rows;
    int32_t inputs;
    int32_t outputs;
} pynn_fully_connected_geometry;

/* The geometry of a layer that has passed its check. */
pynn_fully_connected_geometry pynn_fully_connected_geometry_of(const pynn_node *node);

/* The `float_product` of pynn_weighted_scaling. */
static inline bool pynn_fully_connected_float_product(const pynn_node *node)
{
    return node->inputs[PYNN_WEIGHTS]->quantization.count <= 1;
}

#endif

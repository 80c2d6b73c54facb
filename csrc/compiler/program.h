/* A subgraph flattened for planning and running: its tensors in one array, and its computing
 * layers in the order in which they run. */
#ifndef PYNN_COMPILER_PROGRAM_H
#define PYNN_COMPILER_PROGRAM_H

#include "graph/network.h"

typedef struct {
    pynn_tensor *tensors;
    int32_t tensor_count;
    pynn_node *nodes; /* their inputs and outputs point into `tensors` */
    int32_t node_count;

    /* Copies share the rest. */
    const pynn_layer **layers; /* by node */
    int32_t *inputs;           /* numbers of tensors */
    int32_t input_count;
    int32_t *outputs;
    int32_t output_count;

    /* These are 0 except in a sequel (plan/sequel.c), which has the later nodes of a subgraph. */
    int32_t first_node;    /* its number there */
    int32_t prequels;      /* the plans that run before it */
    int32_t valued_inputs; /* so many of the first inputs are planned for by value */
} pynn_program;

/* The network must outlive the program, unedited. */
pynn_status pynn_program_build(const pynn_network *network, pynn_region *region,
                               pynn_program *program, pynn_error *error);

/* A program whose tensors can be given other shapes and data. */
pynn_status pynn_program_copy(const pynn_program *program, pynn_region *region, pynn_program *copy,
                              pynn_error *error);

static inline int32_t pynn_program_index(const pynn_program *program, const pynn_tensor *tensor)
{
    return (int32_t)(tensor - program->tensors);
}

#endif

/* What the recurrent layers share: their activations, and their way through a sequence. */
#ifndef PYNN_LAYERS_COMMON_SEQUENCE_H
#define PYNN_LAYERS_COMMON_SEQUENCE_H

#include "graph/layer_type.h"

/* The first four equal those of pynn_clamp_kind. */
typedef enum {
    PYNN_CELL_NONE,
    PYNN_CELL_RELU,
    PYNN_CELL_RELU6,
    PYNN_CELL_RELU_N1_TO_1,
    PYNN_CELL_TANH,
    PYNN_CELL_SIGMOID,
} pynn_cell_activation;

extern const char *const pynn_cell_activation_names[];

float pynn_cell_activate(pynn_cell_activation activation, float value);

/* An input of shape (batch, steps, inputs), or (steps, batch, inputs) if it is time-major, or
 * (batch, inputs) for a single step. Any size may be unknown. */
typedef struct {
    int32_t steps;
    int32_t batch;
    int32_t inputs;
    bool time_major;
    bool reverse;
} pynn_sequence;

/* Input 0 as a sequence; refuses another rank. */
pynn_status pynn_input_sequence(const pynn_node *node, bool time_major, bool reverse,
                                pynn_sequence *sequence, pynn_error *error);

/* The row of the input, and of the output, that a sample visits at its `step`-th step. */
static inline int32_t pynn_sequence_row(const pynn_sequence *sequence, int32_t step, int32_t sample)
{
    int32_t time = sequence->reverse ? sequence->steps - 1 - step : step;
    return sequence->time_major ? time * sequence->batch + sample : sample * sequence->steps + time;
}

/* The shape of input 0 with `width` as its last size. */
pynn_shape pynn_sequence_shape(const pynn_node *node, int32_t width);

#endif

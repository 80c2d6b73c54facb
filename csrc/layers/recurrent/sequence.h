/* What the recurrent layers share: their activations, and their way through a sequence. */
#ifndef PYNN_LAYERS_RECURRENT_SEQUENCE_H
#define PYNN_LAYERS_RECURRENT_SEQUENCE_H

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

/* The size of the last axis; unknown for a scalar or for NULL. */
int32_t pynn_last_size(const pynn_tensor *tensor);

/* A state could hold `width` values for each of `batch` samples. TFLite allows it any shape. */
pynn_status pynn_expect_state(const pynn_node *node, int32_t input, int32_t batch, int64_t width,
                              pynn_error *error);

/* Both inputs are connected, or neither is. */
pynn_status pynn_expect_together(const pynn_node *node, int32_t input, int32_t other,
                                 pynn_error *error);

/* sums += matrix * vector. */
void pynn_matrix_vector_add(const float *matrix, int32_t rows, int32_t columns, const float *vector,
                            float *sums);

#endif

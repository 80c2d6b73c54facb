/* Rnn and Svdf. The outputs of each are the new state, then the output. */
#ifndef PYNN_LAYERS_RECURRENT_RNN_H
#define PYNN_LAYERS_RECURRENT_RNN_H

#include "layers/list.h"
#include "layers/recurrent/sequence.h"

enum { PYNN_RNN_NEW_STATE, PYNN_RNN_OUTPUT };

enum {
    PYNN_RNN_INPUT,             /* a pynn_sequence, so also a single step */
    PYNN_RNN_STATE,             /* (batch, units) */
    PYNN_RNN_WEIGHTS,           /* (units, inputs) */
    PYNN_RNN_RECURRENT_WEIGHTS, /* (units, units) */
    PYNN_RNN_BIAS,              /* optional, like those after it */
    PYNN_RNN_AUXILIARY_INPUT,
    PYNN_RNN_AUXILIARY_WEIGHTS,
};

typedef struct {
    pynn_cell_activation activation;
    bool time_major;
    bool reverse; /* runs from the last step to the first; each output stays at its step */
} pynn_rnn;

enum {
    PYNN_SVDF_INPUT,           /* (batch, inputs) */
    PYNN_SVDF_STATE,           /* (batch, filters * memory) */
    PYNN_SVDF_FEATURE_WEIGHTS, /* (filters, inputs) */
    PYNN_SVDF_TIME_WEIGHTS,    /* (filters, memory) */
    PYNN_SVDF_BIAS,            /* optional: (filters / rank) */
};

typedef struct {
    int32_t rank;
    pynn_cell_activation activation; /* an int8 layer ignores it, as TFLite's does */
} pynn_svdf;

/* What the two layers share. In both the state is input 1, and the new state is like it. */
void pynn_rnn_infer_type(const pynn_node *node, int32_t output, pynn_tensor *info);

/* Every input as real values, and the state as a copy to update and then store. */
pynn_status pynn_rnn_load(const pynn_node *node, pynn_context *context, const float **inputs,
                          float **state, pynn_error *error);
void pynn_rnn_store_state(const pynn_node *node, const float *state);

#endif

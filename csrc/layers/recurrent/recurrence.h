/* Recurrence is the part of an RNN, GRU or LSTM that must go step by step, in ONNX's form. What
 * each gate takes from the input does not depend on the state, so a FullyConnected before it
 * computes that for all steps at once. With x that sum, R the weights, h the state and c the cell
 * state:
 *
 *     rnn   h = g(x + R h)
 *     gru   z, r = f(x + R h);  n = g(x + r * (R h + bias))   with reset_after
 *                               n = g(x + R (r * h) + bias)   without
 *           h = (1 - z) * n + z * h
 *     lstm  i, f = f(x + R h + peephole * c);  c = f * c + i * g(x + R h)
 *           o = f(x + R h + peephole * c);     h = o * output_activation(c)
 *
 * The gates lie side by side in the order z, r, n, or i, o, f, g. */
#ifndef PYNN_LAYERS_RECURRENT_RECURRENCE_H
#define PYNN_LAYERS_RECURRENT_RECURRENCE_H

#include "layers/list.h"

/* Those after the weights are optional, and the states start as zeros. */
enum {
    PYNN_RECURRENCE_INPUT,      /* (steps, batch, gates * units) */
    PYNN_RECURRENCE_WEIGHTS,    /* (gates * units, units) */
    PYNN_RECURRENCE_STATE,      /* (batch, units) */
    PYNN_RECURRENCE_CELL_STATE, /* (batch, units) */
    PYNN_RECURRENCE_BIAS,       /* (units), of a GRU's n */
    PYNN_RECURRENCE_PEEPHOLES,  /* (3 * units), of an LSTM's i, o and f */
    PYNN_RECURRENCE_LENGTHS,    /* (batch): a sample's later steps keep its state, and give zeros */
};

/* The last is an LSTM's only. A sample of length 0 has zeros as its last states. */
enum { PYNN_RECURRENCE_SEQUENCE, PYNN_RECURRENCE_LAST_STATE, PYNN_RECURRENCE_LAST_CELL_STATE };

typedef enum { PYNN_RNN_CELL, PYNN_GRU_CELL, PYNN_LSTM_CELL } pynn_cell_kind;

/* Functions of x with the parameters a and b. */
typedef enum {
    PYNN_GATE_SIGMOID,
    PYNN_GATE_TANH,
    PYNN_GATE_RELU,
    PYNN_GATE_LINEAR,           /* a * x + b */
    PYNN_GATE_LEAKY_RELU,       /* x, or a * x below 0 */
    PYNN_GATE_THRESHOLDED_RELU, /* x, or 0 below a */
    PYNN_GATE_SCALED_TANH,      /* a * tanh(b * x) */
    PYNN_GATE_HARD_SIGMOID,     /* a * x + b within [0, 1] */
    PYNN_GATE_ELU,              /* x, or a * (exp(x) - 1) below 0 */
    PYNN_GATE_SOFTSIGN,
    PYNN_GATE_SOFT_RELU,
} pynn_gate_function;

typedef struct {
    pynn_gate_function function;
    float a;
    float b;
} pynn_gate_activation;

typedef struct {
    pynn_cell_kind cell;
    bool reverse; /* runs from a sample's last step to the first; each output stays at its step */
    bool reset_after;               /* for a GRU */
    bool coupled;                   /* an LSTM's forget gate is 1 - i */
    float clip;                     /* bounds the arguments of f and g; 0 for none */
    pynn_gate_activation gate;      /* f */
    pynn_gate_activation candidate; /* g */
    pynn_gate_activation output;
} pynn_recurrence;

static inline int32_t pynn_gate_count(pynn_cell_kind cell)
{
    return cell == PYNN_RNN_CELL ? 1 : cell == PYNN_GRU_CELL ? 3 : 4;
}

#endif

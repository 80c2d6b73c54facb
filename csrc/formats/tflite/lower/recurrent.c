/* A Recurrence is written step by step if it has few, and otherwise as a While. TFLite's own
 * recurrent operators run only forward. */
#include "formats/tflite/lower/lower.h"
#include "layers/matrix/fully_connected.h"
#include "layers/movement/reorder.h"
#include "layers/movement/slice.h"
#include "layers/movement/split.h"
#include "layers/recurrent/lstm.h"
#include "layers/recurrent/recurrence.h"
#include "layers/recurrent/rnn.h"

enum { MOST_UNROLLED_STEPS = 32 };

/* What a step works on. Those that a layer lacks are NULL. */
enum { STEP, STEPS, SEQUENCE, STATE, CELL_STATE, INPUT, WEIGHTS, BIAS, PEEPHOLES, LENGTHS, VALUES };

static pynn_slot *gate(pynn_formula *f, pynn_gate_activation g, float clip, pynn_slot *x)
{
    static const pynn_activation_function functions[] = {
        [PYNN_GATE_SIGMOID] = PYNN_ACTIVATION_SIGMOID,
        [PYNN_GATE_TANH] = PYNN_ACTIVATION_TANH,
        [PYNN_GATE_RELU] = PYNN_ACTIVATION_RELU,
        [PYNN_GATE_LINEAR] = PYNN_ACTIVATION_LINEAR,
        [PYNN_GATE_LEAKY_RELU] = PYNN_ACTIVATION_LEAKY_RELU,
        [PYNN_GATE_SCALED_TANH] = PYNN_ACTIVATION_SCALED_TANH,
        [PYNN_GATE_HARD_SIGMOID] = PYNN_ACTIVATION_LINEAR,
        [PYNN_GATE_ELU] = PYNN_ACTIVATION_ELU,
        [PYNN_GATE_SOFT_RELU] = PYNN_ACTIVATION_SOFT_RELU,
    };
    x = clip > 0 ? at_most(f, at_least(f, x, -clip), clip) : x;
    if (g.function == PYNN_GATE_THRESHOLDED_RELU) {
        return choose(f, is_below(f, x, g.a), pynn_make_scalar(f, x, 0), x);
    }
    if (g.function == PYNN_GATE_SOFTSIGN) {
        return divide(f, x, plus(f, unary(f, PYNN_UNARY_ABS, x), 1));
    }
    x = activate(f, functions[g.function], g.a, g.b, x);
    return g.function == PYNN_GATE_HARD_SIGMOID ? activate(f, PYNN_ACTIVATION_BOUNDED_RELU, 1, 0, x)
                                                : x;
}

static pynn_slot *project(pynn_formula *f, pynn_slot *x, pynn_slot *weights)
{
    return pynn_make(f, &pynn_type_fully_connected,
                     &(pynn_fully_connected){true, .batch = PYNN_BATCH_FLATTEN}, FROM(x, weights));
}

/* The part of gates `first` to `end - 1`. */
static pynn_slot *gates(pynn_formula *f, pynn_slot *x, int32_t axis, int32_t first, int32_t end)
{
    int32_t units = f->node->inputs[PYNN_RECURRENCE_WEIGHTS]->shape.dims[1];
    return pynn_cut(f, x, axis, first * units, end * units, 1);
}

static pynn_slot *gru_step(pynn_formula *f, pynn_slot *x, pynn_slot *const *v)
{
    const pynn_recurrence *d = f->node->descriptor;
    pynn_slot *sums =
        add(f, gates(f, x, 1, 0, 2), project(f, v[STATE], gates(f, v[WEIGHTS], 0, 0, 2)));
    sums = gate(f, d->gate, d->clip, sums);
    pynn_slot *reset = gates(f, sums, 1, 1, 2);
    pynn_slot *past = d->reset_after ? v[STATE] : multiply(f, reset, v[STATE]);
    past = add(f, project(f, past, gates(f, v[WEIGHTS], 0, 2, 3)), v[BIAS]);
    past = d->reset_after ? multiply(f, reset, past) : past;
    pynn_slot *fresh = gate(f, d->candidate, d->clip, add(f, gates(f, x, 1, 2, 3), past));
    return add(f, fresh, multiply(f, gates(f, sums, 1, 0, 1), subtract(f, v[STATE], fresh)));
}

static pynn_slot *lstm_gate(pynn_formula *f, pynn_slot *sums, int32_t number, pynn_slot *peepholes,
                            pynn_slot *cell)
{
    const pynn_recurrence *d = f->node->descriptor;
    pynn_slot *peep =
        peepholes != NULL ? multiply(f, cell, gates(f, peepholes, 0, number, number + 1)) : NULL;
    return gate(f, d->gate, d->clip, add(f, sibling(f, sums, number), peep));
}

static pynn_slot *lstm_step(pynn_formula *f, pynn_slot *x, pynn_slot *const *v, pynn_slot **cell)
{
    enum { IN, OUT, FORGET, CANDIDATE, GATES };
    const pynn_recurrence *d = f->node->descriptor;
    pynn_slot *sums = pynn_make(f, &pynn_type_split, &(pynn_split){GATES, 1},
                                FROM(add(f, x, project(f, v[STATE], v[WEIGHTS]))));
    pynn_slot *in = lstm_gate(f, sums, IN, v[PEEPHOLES], *cell);
    pynn_slot *kept = d->coupled ? subtract(f, pynn_make_scalar(f, in, 1), in)
                                 : lstm_gate(f, sums, FORGET, v[PEEPHOLES], *cell);
    pynn_slot *fresh = gate(f, d->candidate, d->clip, sibling(f, sums, CANDIDATE));
    *cell = add(f, multiply(f, kept, *cell), multiply(f, in, fresh));
    return multiply(f, lstm_gate(f, sums, OUT, v[PEEPHOLES], *cell), gate(f, d->output, 0, *cell));
}

/* Updates the states from one step's input, and gives its output with a leading axis of 1. */
static pynn_slot *step(pynn_formula *f, pynn_slot *time, pynn_slot *x, pynn_slot **v)
{
    const pynn_recurrence *d = f->node->descriptor;
    pynn_slot *cell = v[CELL_STATE];
    pynn_slot *output =
        d->cell == PYNN_GRU_CELL ? gru_step(f, x, v)
        : d->cell == PYNN_LSTM_CELL
            ? lstm_step(f, x, v, &cell)
            : gate(f, d->candidate, d->clip, add(f, x, project(f, v[STATE], v[WEIGHTS])));
    pynn_slot *active = v[LENGTHS] != NULL ? compare(f, time, PYNN_COMPARE_LESS, v[LENGTHS]) : NULL;
    v[STATE] = active != NULL ? choose(f, active, output, v[STATE]) : output;
    v[CELL_STATE] = active != NULL && cell != NULL ? choose(f, active, cell, v[CELL_STATE]) : cell;
    output = active != NULL ? choose(f, active, output, pynn_make_scalar(f, output, 0)) : output;
    return pynn_with_axis(f, output, 0);
}

static void unroll(pynn_formula *f, pynn_slot **v, int32_t steps)
{
    bool reverse = ((const pynn_recurrence *)f->node->descriptor)->reverse;
    pynn_slot *outputs[MOST_UNROLLED_STEPS];
    pynn_slot *inputs = pynn_make(f, &pynn_type_unstack, &(pynn_unstack){steps}, FROM(v[INPUT]));
    for (int32_t i = 0; i < steps; i++) {
        int32_t time = reverse ? steps - 1 - i : i;
        outputs[time] = step(f, pynn_make_integer(f, time), sibling(f, inputs, time), v);
    }
    v[SEQUENCE] = pynn_join(f, 0, (pynn_sources){outputs, steps});
}

/* The While carries the values that are not NULL. */
static int32_t pack(pynn_slot *const *v, pynn_slot **packed)
{
    int32_t count = 0;
    for (int32_t i = 0; i < VALUES; i++) {
        if (v[i] != NULL) {
            packed[count++] = v[i];
        }
    }
    return count;
}

static void iterate(pynn_formula *f, pynn_slot **v)
{
    v[STEP] = pynn_make_integer(f, 0);
    v[STEPS] = pynn_make(f, &pynn_type_reshape, NULL, FROM(pynn_make_size(f, v[INPUT], 0)));
    v[SEQUENCE] =
        pynn_fill_with(f, pynn_make_scalar(f, v[INPUT], 0),
                       FROM(pynn_make_size(f, v[INPUT], 0), pynn_make_shape(f, v[STATE])));
    pynn_slot *first[VALUES];
    pynn_slot *packed[VALUES];
    int32_t count = pack(v, first);
    pack(v, packed);
    int32_t body = pynn_enter_subgraph(f, packed, count, count);
    for (int32_t i = 0, next = 0; i < VALUES; i++) {
        v[i] = v[i] != NULL ? packed[next++] : NULL;
    }
    bool reverse = ((const pynn_recurrence *)f->node->descriptor)->reverse;
    pynn_slot *time = reverse ? plus(f, subtract(f, v[STEPS], v[STEP]), -1) : v[STEP];
    pynn_slot *output = step(f, time, pynn_pick(f, v[INPUT], 0, time), v);
    pynn_slot *begin = multiply(f, time, pynn_make_ints(f, INTS(1, 0, 0)));
    v[SEQUENCE] = pynn_make(f, &pynn_type_update_slice, NULL, FROM(v[SEQUENCE], output, begin));
    v[STEP] = plus(f, v[STEP], 1);
    pynn_leave_subgraph(f, (pynn_sources){packed, pack(v, packed)});
    pynn_slot *last = pynn_make_while(f, (pynn_sources){first, count}, body, false);
    for (int32_t i = SEQUENCE; i <= CELL_STATE; i++) {
        v[i] = v[i] != NULL ? sibling(f, last, i) : NULL;
    }
}

static pynn_slot *recurrence(pynn_formula *f)
{
    const pynn_recurrence *d = f->node->descriptor;
    pynn_slot *v[VALUES] = {
        [INPUT] = real_input(f, PYNN_RECURRENCE_INPUT),
        [WEIGHTS] = real_input(f, PYNN_RECURRENCE_WEIGHTS),
        [BIAS] = real_input(f, PYNN_RECURRENCE_BIAS),
        [PEEPHOLES] = real_input(f, PYNN_RECURRENCE_PEEPHOLES),
        [LENGTHS] = pynn_cast_to(f, input_of(f, PYNN_RECURRENCE_LENGTHS), PYNN_INT32),
    };
    if (dim_of(v[WEIGHTS], 1) < 1) {
        return NULL;
    }
    v[LENGTHS] = v[LENGTHS] != NULL ? pynn_lay_along(f, v[LENGTHS], 0, 2) : NULL;
    pynn_slot *zero = pynn_make_scalar(f, v[INPUT], 0);
    pynn_slot *zeros = pynn_fill_with(
        f, zero, FROM(pynn_make_size(f, v[INPUT], 1), pynn_make_size(f, v[WEIGHTS], 1)));
    int32_t states = d->cell == PYNN_LSTM_CELL ? 2 : 1;
    for (int32_t i = 0; i < states; i++) {
        pynn_slot *given = real_input(f, PYNN_RECURRENCE_STATE + i);
        v[STATE + i] = given != NULL ? given : zeros;
    }
    int32_t steps = dim_of(v[INPUT], 0);
    pynn_slot *unused = v[LENGTHS] != NULL ? is_below(f, v[LENGTHS], 1) : NULL;
    if (steps > 0 && steps <= MOST_UNROLLED_STEPS) {
        unroll(f, v, steps);
    } else {
        iterate(f, v);
    }
    for (int32_t i = 0; i < states; i++) {
        f->results[PYNN_RECURRENCE_LAST_STATE + i] =
            unused != NULL ? choose(f, unused, zero, v[STATE + i]) : v[STATE + i];
    }
    return v[SEQUENCE];
}

/* ---- TFLite's own ---- */

/* `forward` is the layer's descriptor without `reverse`. */
static pynn_slot *run_backward(pynn_formula *f, const void *forward, bool time_major)
{
    pynn_reverse_v2 flip = {INTS(time_major ? 0 : 1)};
    pynn_slot *x = input_of(f, 0);
    pynn_slot *first =
        pynn_make_again(f, forward, FROM(pynn_make(f, &pynn_type_reverse_v2, &flip, FROM(x))));
    int32_t last = f->node->output_count - 1;
    f->results[last] = pynn_make(f, &pynn_type_reverse_v2, &flip, FROM(sibling(f, first, last)));
    return first;
}

static pynn_slot *lstm(pynn_formula *f)
{
    pynn_lstm d = *(const pynn_lstm *)f->node->descriptor;
    bool backward =
        d.reverse && rank_of(input_of(f, 0)) == 3 && input_of(f, PYNN_LSTM_AUXILIARY_INPUT) == NULL;
    d.reverse = false;
    return backward ? run_backward(f, &d, d.time_major) : NULL;
}

static pynn_slot *rnn(pynn_formula *f)
{
    pynn_rnn d = *(const pynn_rnn *)f->node->descriptor;
    bool backward =
        d.reverse && rank_of(input_of(f, 0)) == 3 && input_of(f, PYNN_RNN_AUXILIARY_INPUT) == NULL;
    d.reverse = false;
    return backward ? run_backward(f, &d, d.time_major) : NULL;
}

const pynn_lowering_row pynn_recurrent_lowerings[] = {
    {&pynn_type_recurrence, recurrence},
    {&pynn_type_unidirectional_sequence_lstm, lstm},
    {&pynn_type_rnn, rnn},
    {0},
};

#include "layers/recurrent/recurrence.h"

#include "base/integers.h"
#include "base/math.h"
#include "layers/common/clamp.h"
#include "layers/common/expect.h"
#include "layers/common/reals.h"
#include "layers/recurrent/sequence.h"
#include "tensor/elements.h"

#include <math.h>
#include <string.h>

static const char *const cell_names[] = {"rnn", "gru", "lstm", NULL};
static const char *const function_names[] = {
    "sigmoid",     "tanh",         "relu", "linear",   "leaky_relu", "thresholded_relu",
    "scaled_tanh", "hard_sigmoid", "elu",  "softsign", "soft_relu",  NULL,
};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_recurrence, cell, CHOICE, .choices = cell_names),
    PYNN_FIELD(pynn_recurrence, reverse, BOOL),
    PYNN_FIELD(pynn_recurrence, reset_after, BOOL),
    PYNN_FIELD(pynn_recurrence, coupled, BOOL),
    PYNN_FIELD(pynn_recurrence, clip, FLOAT),
    {"gate_activation", PYNN_FIELD_CHOICE, offsetof(pynn_recurrence, gate.function),
     .choices = function_names},
    {"gate_a", PYNN_FIELD_FLOAT, offsetof(pynn_recurrence, gate.a)},
    {"gate_b", PYNN_FIELD_FLOAT, offsetof(pynn_recurrence, gate.b)},
    {"candidate_activation", PYNN_FIELD_CHOICE, offsetof(pynn_recurrence, candidate.function),
     .choices = function_names},
    {"candidate_a", PYNN_FIELD_FLOAT, offsetof(pynn_recurrence, candidate.a)},
    {"candidate_b", PYNN_FIELD_FLOAT, offsetof(pynn_recurrence, candidate.b)},
    {"output_activation", PYNN_FIELD_CHOICE, offsetof(pynn_recurrence, output.function),
     .choices = function_names},
    {"output_a", PYNN_FIELD_FLOAT, offsetof(pynn_recurrence, output.a)},
    {"output_b", PYNN_FIELD_FLOAT, offsetof(pynn_recurrence, output.b)},
    {0},
};

static const pynn_recurrence defaults = {.candidate = {PYNN_GATE_TANH}, .output = {PYNN_GATE_TANH}};

static const pynn_input inputs[] = {
    {"input"},
    {"weights"},
    {"state", PYNN_OPTIONAL},
    {"cell_state", PYNN_OPTIONAL},
    {"bias", PYNN_OPTIONAL},
    {"peepholes", PYNN_OPTIONAL},
    {"lengths", PYNN_OPTIONAL},
    {0},
};

static int32_t count_outputs(const void *descriptor)
{
    return ((const pynn_recurrence *)descriptor)->cell == PYNN_LSTM_CELL ? 3 : 2;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    PYNN_TRY(pynn_expect_rank(node, PYNN_RECURRENCE_INPUT, 3, error));
    PYNN_TRY(pynn_expect_rank(node, PYNN_RECURRENCE_WEIGHTS, 2, error));
    int32_t units = pynn_last_size(node->inputs[PYNN_RECURRENCE_WEIGHTS]);
    outputs[PYNN_RECURRENCE_SEQUENCE] = pynn_sequence_shape(node, units);
    for (int32_t i = PYNN_RECURRENCE_LAST_STATE; i < node->output_count; i++) {
        outputs[i] = (pynn_shape){2, {outputs[PYNN_RECURRENCE_SEQUENCE].dims[1], units}};
    }
    return PYNN_OK;
}

static pynn_status expect_only_for(const pynn_node *node, int32_t input, pynn_cell_kind cell,
                                   pynn_error *error)
{
    if (node->inputs[input] != NULL && ((const pynn_recurrence *)node->descriptor)->cell != cell) {
        return pynn_node_invalid(node, error, "input %d (%s) is only for cell='%s'", input,
                                 inputs[input].name, cell_names[cell]);
    }
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_recurrence *d = node->descriptor;
    int32_t batch = node->inputs[PYNN_RECURRENCE_INPUT]->shape.dims[1];
    int32_t units = pynn_last_size(node->inputs[PYNN_RECURRENCE_WEIGHTS]);
    int32_t width = PYNN_UNKNOWN;
    if (units != PYNN_UNKNOWN) {
        PYNN_TRY(pynn_narrow_size(node, (int64_t)units * pynn_gate_count(d->cell), &width, error));
    }
    if (!(d->clip >= 0)) {
        return pynn_node_invalid(node, error, "clip is %g, expected 0 or more", d->clip);
    }
    PYNN_TRY(expect_only_for(node, PYNN_RECURRENCE_CELL_STATE, PYNN_LSTM_CELL, error));
    PYNN_TRY(expect_only_for(node, PYNN_RECURRENCE_BIAS, PYNN_GRU_CELL, error));
    PYNN_TRY(expect_only_for(node, PYNN_RECURRENCE_PEEPHOLES, PYNN_LSTM_CELL, error));
    const pynn_shape shapes[] = {
        {3, {PYNN_UNKNOWN, batch, width}},
        {2, {width, units}},
        {2, {batch, units}},
        {2, {batch, units}},
        {1, {units}},
        {1, {width > 0 ? width - units : width}},
        {1, {batch}},
    };
    for (int32_t i = 0; i < node->input_count; i++) {
        PYNN_TRY(pynn_expect_shape(node, i, shapes[i], error));
        PYNN_TRY(pynn_expect_dtype(
            node, i, i == PYNN_RECURRENCE_LENGTHS ? PYNN_INDICES : PYNN_FLOATS, error));
    }
    return pynn_check_same_dtype(node, error);
}

static float activate(const pynn_gate_activation *f, float x)
{
    switch (f->function) {
    case PYNN_GATE_SIGMOID:
        return (float)pynn_sigmoid(x);
    case PYNN_GATE_TANH:
        return (float)pynn_tanh(x);
    case PYNN_GATE_RELU:
        return x < 0 ? 0 : x;
    case PYNN_GATE_LINEAR:
        return f->a * x + f->b;
    case PYNN_GATE_LEAKY_RELU:
        return x < 0 ? f->a * x : x;
    case PYNN_GATE_THRESHOLDED_RELU:
        return x < f->a ? 0 : x;
    case PYNN_GATE_SCALED_TANH:
        return f->a * (float)pynn_tanh(f->b * x);
    case PYNN_GATE_HARD_SIGMOID:
        return (float)pynn_clamp_real(f->a * x + f->b, (pynn_bounds){0, 1});
    case PYNN_GATE_ELU:
        return x < 0 ? f->a * (float)pynn_expm1(x) : x;
    case PYNN_GATE_SOFTSIGN:
        return x / (1 + fabsf(x));
    default:
        return (float)(fmaxf(x, 0) + pynn_log1p(pynn_exp(-fabsf(x))));
    }
}

/* One sample on its way through the sequence. Absent inputs are NULL. */
typedef struct {
    const pynn_recurrence *d;
    int32_t units;
    const float *inputs[PYNN_RECURRENCE_LENGTHS];
    float *states[2]; /* h and c */
    float *sums;      /* the weights times the state, for each gate */
    float *reset;     /* r * h */
} cell;

static float gate(const cell *c, const pynn_gate_activation *f, float sum)
{
    float bound = c->d->clip > 0 ? c->d->clip : INFINITY;
    return activate(f, (float)pynn_clamp_real(sum, (pynn_bounds){-bound, bound}));
}

static void multiply(const cell *c, int32_t first_gate, int32_t gates, const float *vector)
{
    float *sums = c->sums + (size_t)first_gate * c->units;
    memset(sums, 0, (size_t)gates * c->units * sizeof *sums);
    pynn_matrix_vector_add(c->inputs[PYNN_RECURRENCE_WEIGHTS] +
                               (size_t)first_gate * c->units * c->units,
                           gates * c->units, c->units, vector, sums);
}

static void step_gru(const cell *c, const float *x)
{
    const pynn_recurrence *d = c->d;
    const float *bias = c->inputs[PYNN_RECURRENCE_BIAS];
    float *h = c->states[0];
    int32_t n = c->units;
    for (int32_t u = 0; u < 2 * n; u++) {
        c->sums[u] = gate(c, &d->gate, x[u] + c->sums[u]);
    }
    if (!d->reset_after) {
        for (int32_t u = 0; u < n; u++) {
            c->reset[u] = c->sums[n + u] * h[u];
        }
        multiply(c, 2, 1, c->reset);
    }
    for (int32_t u = 0; u < n; u++) {
        float recurrent = c->sums[2 * n + u] + (bias != NULL ? bias[u] : 0);
        float candidate = gate(c, &d->candidate,
                               x[2 * n + u] + (d->reset_after ? c->sums[n + u] : 1) * recurrent);
        h[u] = (1 - c->sums[u]) * candidate + c->sums[u] * h[u];
    }
}

/* Unit `u` of the LSTM's gate i, o or f, which are numbers 0, 1 and 2. */
static float lstm_gate(const cell *c, const float *x, int32_t number, int32_t u)
{
    const float *peepholes = c->inputs[PYNN_RECURRENCE_PEEPHOLES];
    int32_t at = number * c->units + u;
    return gate(c, &c->d->gate,
                x[at] + c->sums[at] + (peepholes != NULL ? peepholes[at] * c->states[1][u] : 0));
}

static void step_lstm(const cell *c, const float *x)
{
    for (int32_t u = 0; u < c->units; u++) {
        float admit = lstm_gate(c, x, 0, u);
        float keep = c->d->coupled ? 1 - admit : lstm_gate(c, x, 2, u);
        float candidate =
            gate(c, &c->d->candidate, x[3 * c->units + u] + c->sums[3 * c->units + u]);
        c->states[1][u] = keep * c->states[1][u] + admit * candidate;
        c->states[0][u] = lstm_gate(c, x, 1, u) * activate(&c->d->output, c->states[1][u]);
    }
}

static void step(const cell *c, const float *x)
{
    multiply(c, 0, pynn_gate_count(c->d->cell), c->states[0]);
    if (c->d->cell == PYNN_LSTM_CELL) {
        step_lstm(c, x);
    } else if (c->d->cell == PYNN_GRU_CELL) {
        step_gru(c, x);
    } else {
        for (int32_t u = 0; u < c->units; u++) {
            c->states[0][u] = gate(c, &c->d->candidate, x[u] + c->sums[u]);
        }
    }
}

static pynn_status run_sample(const pynn_node *node, const cell *c, int32_t sample,
                              pynn_context *context, pynn_error *error)
{
    const int32_t *dims = node->inputs[PYNN_RECURRENCE_INPUT]->shape.dims;
    const pynn_tensor *lengths = node->inputs[PYNN_RECURRENCE_LENGTHS];
    int64_t length = lengths != NULL ? pynn_load_integer(lengths, sample) : dims[0];
    if (length < 0 || length > dims[0]) {
        return pynn_node_bad_value(node, error, "sample %d has length %lld, expected 0 to %d",
                                   sample, (long long)length, dims[0]);
    }
    for (int32_t i = 0; i < 2; i++) {
        const float *initial =
            lengths == NULL || length > 0 ? c->inputs[PYNN_RECURRENCE_STATE + i] : NULL;
        for (int32_t u = 0; u < c->units; u++) {
            c->states[i][u] = initial != NULL ? initial[sample * c->units + u] : 0;
        }
    }
    for (int32_t s = 0; s < length; s++) {
        PYNN_TRY(pynn_poll(context, error));
        int32_t row = (c->d->reverse ? (int32_t)length - 1 - s : s) * dims[1] + sample;
        step(c, c->inputs[PYNN_RECURRENCE_INPUT] + (size_t)row * dims[2]);
        pynn_reals_store(node->outputs[PYNN_RECURRENCE_SEQUENCE], row * c->units, c->units,
                         c->states[0]);
    }
    for (int32_t i = PYNN_RECURRENCE_LAST_STATE; i < node->output_count; i++) {
        pynn_reals_store(node->outputs[i], sample * c->units, c->units,
                         c->states[i - PYNN_RECURRENCE_LAST_STATE]);
    }
    return PYNN_OK;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    cell c = {node->descriptor, pynn_last_size(node->inputs[PYNN_RECURRENCE_WEIGHTS])};
    for (int32_t i = 0; i < PYNN_RECURRENCE_LENGTHS; i++) {
        PYNN_TRY(pynn_reals_view(node->inputs[i], context->scratch, &c.inputs[i], error));
    }
    float **vectors[] = {&c.states[0], &c.states[1], &c.reset, &c.sums};
    for (size_t i = 0; i < PYNN_COUNT_OF(vectors); i++) {
        *vectors[i] =
            pynn_scratch(context, c.units, pynn_gate_count(c.d->cell) * sizeof(float), error);
        PYNN_TRY_POINTER(*vectors[i], error);
    }
    const pynn_tensor *sequence = node->outputs[PYNN_RECURRENCE_SEQUENCE];
    if (pynn_elements(sequence) > 0) {
        memset(sequence->data, 0, pynn_tensor_bytes(sequence));
    }
    for (int32_t sample = 0; sample < sequence->shape.dims[1]; sample++) {
        PYNN_TRY(run_sample(node, &c, sample, context, error));
    }
    return PYNN_OK;
}

static uint64_t macs(const pynn_node *node)
{
    return (uint64_t)pynn_elements(node->inputs[PYNN_RECURRENCE_INPUT]) *
           pynn_last_size(node->inputs[PYNN_RECURRENCE_WEIGHTS]);
}

const pynn_layer_type pynn_type_recurrence = {
    .name = "Recurrence",
    .dtypes = PYNN_FLOATS,
    .fields = fields,
    .defaults = &defaults,
    .descriptor_size = sizeof(pynn_recurrence),
    .inputs = inputs,
    .count_outputs = count_outputs,
    .infer = infer,
    .check = check,
    .run = run,
    .traits = {.widens = true, .weighted = true},
    .macs = macs,
};

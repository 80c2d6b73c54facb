/* Svdf keeps the last `memory` outputs of each of its filters, oldest first. It weighs them over
 * time, and sums each `rank` neighbouring filters into one output. */
#include "base/fixed_point.h"
#include "layers/common/expect.h"
#include "layers/common/poll.h"
#include "layers/common/reals.h"
#include "layers/recurrent/rnn.h"
#include "tensor/elements.h"

#include <string.h>

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_svdf, rank, INT),
    PYNN_FIELD(pynn_svdf, activation, CHOICE, .choices = pynn_cell_activation_names),
    {0},
};

static const pynn_input svdf_inputs[] = {
    {"input"}, {"state"}, {"feature_weights"}, {"time_weights"}, {"bias", PYNN_OPTIONAL}, {0},
};

typedef struct {
    int32_t batch;
    int32_t inputs;
    int32_t filters;
    int32_t memory;
    int32_t rank;
    int32_t units;
} svdf_sizes;

static svdf_sizes sizes_of(const pynn_node *node)
{
    const pynn_svdf *d = node->descriptor;
    const int32_t *input = node->inputs[PYNN_SVDF_INPUT]->shape.dims;
    int32_t filters = node->inputs[PYNN_SVDF_FEATURE_WEIGHTS]->shape.dims[0];
    return (svdf_sizes){input[0], input[1],
                        filters,  pynn_last_size(node->inputs[PYNN_SVDF_TIME_WEIGHTS]),
                        d->rank,  filters == PYNN_UNKNOWN ? PYNN_UNKNOWN : filters / d->rank};
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_svdf *d = node->descriptor;
    PYNN_TRY(pynn_expect_rank(node, PYNN_SVDF_INPUT, 2, error));
    PYNN_TRY(pynn_expect_rank(node, PYNN_SVDF_FEATURE_WEIGHTS, 2, error));
    int32_t filters = node->inputs[PYNN_SVDF_FEATURE_WEIGHTS]->shape.dims[0];
    if (d->rank < 1 || (filters != PYNN_UNKNOWN && filters % d->rank != 0)) {
        return pynn_node_invalid(
            node, error, "the rank is %d, expected a divisor of the %d filters", d->rank, filters);
    }
    outputs[PYNN_RNN_NEW_STATE] = node->inputs[PYNN_SVDF_STATE]->shape;
    outputs[PYNN_RNN_OUTPUT] = pynn_sequence_shape(node, sizes_of(node).units);
    return PYNN_OK;
}

static pynn_status check_integer(const pynn_node *node, pynn_error *error)
{
    const pynn_dtypes int8 = PYNN_DTYPE(PYNN_INT8);
    const pynn_dtypes int8_or_16 = int8 | PYNN_DTYPE(PYNN_INT16);
    const pynn_dtypes allowed[] = {int8, int8_or_16, int8, int8_or_16, PYNN_DTYPE(PYNN_INT32)};
    for (int32_t i = 0; i < (int32_t)PYNN_COUNT_OF(allowed); i++) {
        PYNN_TRY(pynn_expect_dtype(node, i, allowed[i], error));
    }
    for (int32_t i = 0; i < PYNN_SVDF_BIAS; i++) {
        if (node->inputs[i]->quantization.count > 1) {
            return pynn_node_unsupported(
                node, error, "input %d has a scale per axis, which needs a float input", i);
        }
        PYNN_TRY(pynn_expect_scales(node, node->inputs[i], error));
    }
    pynn_dtypes state = PYNN_DTYPE(node->inputs[PYNN_SVDF_STATE]->dtype);
    PYNN_TRY(pynn_expect_output_dtype(node, PYNN_RNN_NEW_STATE, state, error));
    PYNN_TRY(pynn_expect_output_dtype(node, PYNN_RNN_OUTPUT, int8, error));
    return pynn_expect_scales(node, node->outputs[PYNN_RNN_OUTPUT], error);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    svdf_sizes s = sizes_of(node);
    PYNN_TRY(pynn_expect_shape(node, PYNN_SVDF_FEATURE_WEIGHTS,
                               (pynn_shape){2, {s.filters, s.inputs}}, error));
    PYNN_TRY(pynn_expect_shape(node, PYNN_SVDF_TIME_WEIGHTS, (pynn_shape){2, {s.filters, s.memory}},
                               error));
    if (s.memory == 0) {
        return pynn_node_invalid(node, error,
                                 "the time weights have no columns, expected at least 1");
    }
    PYNN_TRY(pynn_expect_elements(node, PYNN_SVDF_BIAS, s.units, error));
    PYNN_TRY(pynn_expect_state(node, PYNN_SVDF_STATE, s.batch,
                               pynn_elements(node->inputs[PYNN_SVDF_TIME_WEIGHTS]), error));
    return node->inputs[PYNN_SVDF_INPUT]->dtype == PYNN_INT8 ? check_integer(node, error)
                                                             : pynn_reals_check_all(node, error);
}

static pynn_status run_real(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_svdf *d = node->descriptor;
    svdf_sizes s = sizes_of(node);
    const float *in[PYNN_COUNT_OF(svdf_inputs)] = {0};
    float *state;
    PYNN_TRY(pynn_rnn_load(node, context, in, &state, error));
    for (int32_t i = 0; i < s.batch * s.filters; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        float *history = state + i * s.memory;
        memmove(history, history + 1, (s.memory - 1) * sizeof *history);
        history[s.memory - 1] = 0;
        pynn_matrix_vector_add(in[PYNN_SVDF_FEATURE_WEIGHTS] + i % s.filters * s.inputs, 1,
                               s.inputs, in[PYNN_SVDF_INPUT] + i / s.filters * s.inputs,
                               &history[s.memory - 1]);
    }
    int32_t span = s.rank * s.memory;
    for (int32_t i = 0; i < s.batch * s.units; i++) {
        int32_t unit = i % s.units;
        float sum = in[PYNN_SVDF_BIAS] != NULL ? in[PYNN_SVDF_BIAS][unit] : 0;
        pynn_matrix_vector_add(in[PYNN_SVDF_TIME_WEIGHTS] + unit * span, 1, span, state + i * span,
                               &sum);
        pynn_store_real(node->outputs[PYNN_RNN_OUTPUT], i, pynn_cell_activate(d->activation, sum));
    }
    pynn_rnn_store_state(node, state);
    return PYNN_OK;
}

static inline int16_t element(const void *data, bool wide, int32_t index)
{
    return wide ? ((const int16_t *)data)[index] : (int16_t)((const int8_t *)data)[index];
}

/* Modulo 2^32. It is inlined for each pair of types, and its blocks let compilers vectorize it. */
static inline __attribute__((always_inline)) uint32_t typed_dot(const void *weights,
                                                                bool wide_weights,
                                                                const void *values,
                                                                bool wide_values,
                                                                int32_t zero_point, int32_t count)
{
    enum { BLOCK = 16 };
    uint32_t products = 0;
    uint32_t total = 0;
    int32_t done = 0;
    for (; count - done >= BLOCK; done += BLOCK) {
        for (int32_t i = 0; i < BLOCK; i++) {
            int16_t weight = element(weights, wide_weights, done + i);
            products += (uint32_t)(weight * element(values, wide_values, done + i));
            total += (uint32_t)weight;
        }
    }
    for (; done < count; done++) {
        int16_t weight = element(weights, wide_weights, done);
        products += (uint32_t)(weight * element(values, wide_values, done));
        total += (uint32_t)weight;
    }
    return products - total * (uint32_t)zero_point;
}

/* Row `unit` of the weights times row `row` of the values, less their zero point. */
static int64_t dot(const pynn_tensor *weights, int32_t unit, const pynn_tensor *values, int32_t row,
                   int32_t count)
{
    bool wide_weights = weights->dtype == PYNN_INT16;
    bool wide_values = values->dtype == PYNN_INT16;
    const char *w = (const char *)weights->data + ((size_t)unit * count << wide_weights);
    const char *v = (const char *)values->data + ((size_t)row * count << wide_values);
    int32_t zero_point = pynn_zero_point(values, 0);
    if (wide_weights != wide_values) {
        return typed_dot(w, wide_weights, v, wide_values, zero_point, count);
    }
    return wide_weights ? typed_dot(w, true, v, true, zero_point, count)
                        : typed_dot(w, false, v, false, zero_point, count);
}

/* Wholly in float32, as in TFLite. */
static pynn_multiplier multiplier_of(const pynn_tensor *values, const pynn_tensor *weights,
                                     const pynn_tensor *result)
{
    return pynn_multiplier_from(pynn_scale(values, 0) * pynn_scale(weights, 0) /
                                pynn_scale(result, 0));
}

static pynn_status run_integer(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    svdf_sizes s = sizes_of(node);
    const pynn_tensor *const *in = node->inputs;
    const pynn_tensor *output = node->outputs[PYNN_RNN_OUTPUT];
    pynn_tensor state = *in[PYNN_SVDF_STATE];
    state.data = node->outputs[PYNN_RNN_NEW_STATE]->data;
    size_t size = pynn_dtype_size(state.dtype);
    memmove(state.data, (char *)in[PYNN_SVDF_STATE]->data + size, pynn_tensor_bytes(&state) - size);
    pynn_multiplier to_state =
        multiplier_of(in[PYNN_SVDF_INPUT], in[PYNN_SVDF_FEATURE_WEIGHTS], &state);
    for (int32_t i = 0; i < s.batch * s.filters; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        int64_t sum = dot(in[PYNN_SVDF_FEATURE_WEIGHTS], i % s.filters, in[PYNN_SVDF_INPUT],
                          i / s.filters, s.inputs);
        pynn_store_integer(&state, (i + 1) * s.memory - 1,
                           (int64_t)pynn_rescale((int32_t)sum, to_state) +
                               pynn_zero_point(&state, 0));
    }
    pynn_multiplier to_output = multiplier_of(&state, in[PYNN_SVDF_TIME_WEIGHTS], output);
    for (int32_t i = 0; i < s.batch * s.units; i++) {
        int64_t sum = dot(in[PYNN_SVDF_TIME_WEIGHTS], i % s.units, &state, i, s.rank * s.memory);
        sum += in[PYNN_SVDF_BIAS] != NULL ? pynn_load_integer(in[PYNN_SVDF_BIAS], i % s.units) : 0;
        pynn_store_integer(
            output, i, (int64_t)pynn_rescale((int32_t)sum, to_output) + pynn_zero_point(output, 0));
    }
    return PYNN_OK;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    return node->inputs[PYNN_SVDF_INPUT]->dtype == PYNN_INT8 ? run_integer(node, context, error)
                                                             : run_real(node, context, error);
}

static uint64_t macs(const pynn_node *node)
{
    svdf_sizes s = sizes_of(node);
    return ((uint64_t)s.inputs + s.memory) * s.filters * s.batch;
}

const pynn_layer_type pynn_type_svdf = {
    .name = "Svdf",
    .flags = PYNN_PER_AXIS,
    .dtypes = PYNN_FLOATS | PYNN_DTYPE(PYNN_INT8),
    .fields = fields,
    .defaults = &(const pynn_svdf){.rank = 1},
    .descriptor_size = sizeof(pynn_svdf),
    .inputs = svdf_inputs,
    .output_count = 2,
    .infer = infer,
    .infer_type = pynn_rnn_infer_type,
    .check = check,
    .run = run,
    .macs = macs,
};

/* The LSTM cell in fixed point. Gates come in as Q3.12 and go out as Q0.15, and the cell state's
 * scale is a power of two. With int8 activations this is TFLite's 8x8->16 kernel. With int16 ones
 * it is TFLite Micro's, which sums in 64 bits, interpolates its gates in tables and rounds its
 * products twice. */
#include "layers/common/expect.h"
#include "layers/common/fixed_functions.h"
#include "layers/common/values.h"
#include "layers/recurrent/lstm_cell.h"
#include "layers/recurrent/q15.h"

#include <math.h>
#include <string.h>

static bool is_wide(const pynn_node *node)
{
    return node->inputs[PYNN_LSTM_INPUT]->dtype == PYNN_INT16;
}

static float scale_of(const pynn_node *node, int32_t input)
{
    return pynn_scale(node->inputs[input], 0);
}

/* The cell state's scale is 2 to this power; 1, which no cell accepts, if there is no such. */
static int32_t state_exponent(const pynn_node *node)
{
    int32_t exponent;
    return pynn_is_power_of_two(scale_of(node, PYNN_LSTM_CELL_STATE), &exponent) ? exponent : 1;
}

/* The scale of a gate's sum. */
static float sum_scale(const pynn_node *node, pynn_gate gate)
{
    const pynn_lstm *d = node->descriptor;
    const float scales[] = {d->input_intermediate_scale, d->forget_intermediate_scale,
                            d->cell_intermediate_scale, d->output_intermediate_scale};
    return node->inputs[PYNN_LSTM_NORM_WEIGHTS + gate] != NULL ? scales[gate] : 0x1p-12F;
}

static pynn_dtypes dtypes_of(const pynn_node *node, int32_t input)
{
    if (input == PYNN_LSTM_INPUT || input == PYNN_LSTM_OUTPUT_STATE) {
        return PYNN_DTYPE(node->inputs[PYNN_LSTM_INPUT]->dtype);
    }
    if ((input >= PYNN_LSTM_INPUT_WEIGHTS && input < PYNN_LSTM_BIASES) ||
        input == PYNN_LSTM_PROJECTION) {
        return PYNN_DTYPE(PYNN_INT8);
    }
    if ((input >= PYNN_LSTM_BIASES && input < PYNN_LSTM_INPUT_PEEPHOLE) ||
        input == PYNN_LSTM_PROJECTION_BIAS) {
        return is_wide(node) ? PYNN_INDICES : PYNN_DTYPE(PYNN_INT32);
    }
    return PYNN_DTYPE(PYNN_INT16);
}

static pynn_status check_input(const pynn_node *node, int32_t input, pynn_error *error)
{
    const pynn_tensor *tensor = node->inputs[input];
    const char *name = pynn_node_input(node, input)->name;
    if (input >= PYNN_LSTM_AUXILIARY_INPUT || tensor->quantization.count > 1) {
        return pynn_node_unsupported(node, error,
                                     "input %d (%s) is auxiliary or has a scale per axis, which "
                                     "needs a float input",
                                     input, name);
    }
    PYNN_TRY(pynn_expect_dtype(node, input, dtypes_of(node, input), error));
    if (input >= PYNN_LSTM_CELL_STATE && pynn_zero_point(tensor, 0) != 0) {
        return pynn_node_invalid(node, error, "input %d (%s) has the zero point %d, expected 0",
                                 input, name, pynn_zero_point(tensor, 0));
    }
    return input <= PYNN_LSTM_CELL_STATE ? pynn_expect_scales(node, tensor, error) : PYNN_OK;
}

static pynn_status check_scales(const pynn_node *node, pynn_error *error)
{
    const pynn_lstm *d = node->descriptor;
    float scale = scale_of(node, PYNN_LSTM_CELL_STATE);
    int32_t exponent = state_exponent(node);
    int32_t greatest = is_wide(node) ? 0 : -9;
    if (exponent < -15 || exponent > greatest) {
        return pynn_node_invalid(node, error,
                                 "the cell state's scale is %g, expected a power of two from 2^-15 "
                                 "to 2^%d",
                                 scale, greatest);
    }
    for (pynn_gate gate = pynn_lstm_geometry_of(node).first_gate; gate < PYNN_GATES; gate++) {
        if (!(sum_scale(node, gate) > 0)) {
            return pynn_node_invalid(node, error,
                                     "an intermediate scale is %g, but layer normalization needs a "
                                     "positive one for each gate",
                                     sum_scale(node, gate));
        }
    }
    pynn_range range = pynn_dtype_range(node->inputs[PYNN_LSTM_INPUT]->dtype);
    if (!(d->hidden_scale >= 0) || d->hidden_zero_point < range.low ||
        d->hidden_zero_point > range.high) {
        return pynn_node_invalid(node, error,
                                 "the hidden scale is %g and its zero point %d, expected a "
                                 "quantization of the input's type",
                                 d->hidden_scale, d->hidden_zero_point);
    }
    return PYNN_OK;
}

pynn_status pynn_fixed_cell_check(const pynn_node *node, pynn_error *error)
{
    const pynn_lstm *d = node->descriptor;
    if (d->activation != PYNN_CELL_TANH || pynn_lstm_geometry_of(node).diagonal) {
        return pynn_node_unsupported(node, error,
                                     "an integer layer needs the activation tanh and matrices of "
                                     "recurrent weights");
    }
    for (int32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] != NULL) {
            PYNN_TRY(check_input(node, i, error));
        }
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        int32_t like = node->outputs[i] == pynn_lstm_outputs_of(node).cell_state
                           ? PYNN_LSTM_CELL_STATE
                           : PYNN_LSTM_INPUT;
        PYNN_TRY(pynn_expect_output_dtype(node, i, dtypes_of(node, like), error));
    }
    return check_scales(node, error);
}

/* TFLite truncates these, and takes what is not positive as 0. */
static int32_t truncated(float value, int32_t greatest)
{
    return value >= (float)greatest ? greatest : value > 0 ? (int32_t)value : 0;
}

/* Every multiplier is rounded to float32 first, as in TFLite. */
static pynn_fixed_gate gate_of(const pynn_node *node, pynn_gate gate)
{
    float sum = sum_scale(node, gate);
    pynn_fixed_gate result = {
        .input = pynn_multiplier_from(scale_of(node, PYNN_LSTM_INPUT_WEIGHTS + gate) *
                                      scale_of(node, PYNN_LSTM_INPUT) / sum),
        .recurrent = pynn_multiplier_from(scale_of(node, PYNN_LSTM_RECURRENT_WEIGHTS + gate) *
                                          scale_of(node, PYNN_LSTM_OUTPUT_STATE) / sum),
        .bias = node->inputs[PYNN_LSTM_BIASES + gate],
    };
    const pynn_tensor *peephole = pynn_lstm_peephole(node, gate);
    if (peephole != NULL) {
        result.peephole_weights = peephole->data;
        result.peephole = pynn_multiplier_from(
            (float)(ldexp(pynn_scale(peephole, 0), state_exponent(node)) / sum));
    }
    const pynn_tensor *norm = node->inputs[PYNN_LSTM_NORM_WEIGHTS + gate];
    if (norm != NULL) {
        result.norm_weights = norm->data;
        result.norm = pynn_multiplier_from(pynn_scale(norm, 0) * 0x1p12);
        result.least_variance =
            (int32_t)pynn_max(truncated(10000 * pynn_scale(norm, 0), INT32_MAX), 1);
    }
    return result;
}

/* TFLite and Arm NN part here: TFLite negates the hidden zero point, and clips the stored integers
 * rather than the real values. */
static void prepare_projection(const pynn_node *node, float hidden_scale, pynn_fixed_cell *cell)
{
    const pynn_lstm *d = node->descriptor;
    bool tflite = node->type != &pynn_type_qlstm;
    pynn_range range = cell->activation_range;
    cell->projection = pynn_multiplier_from(scale_of(node, PYNN_LSTM_PROJECTION) * hidden_scale /
                                            scale_of(node, PYNN_LSTM_OUTPUT_STATE));
    cell->projection_bias = node->inputs[PYNN_LSTM_PROJECTION_BIAS];
    cell->hidden_zero_point *= tflite ? -1 : 1;
    int32_t clip = truncated(d->projection_clip / pynn_scale(pynn_lstm_outputs_of(node).output, 0),
                             (int32_t)(tflite ? range.high : range.high - range.low));
    int32_t centre = tflite ? 0 : cell->output_zero_point;
    cell->projection_range = range;
    if (clip > 0) {
        cell->projection_range =
            (pynn_range){pynn_max(centre - clip, range.low), pynn_min(centre + clip, range.high)};
    }
}

pynn_fixed_cell pynn_fixed_cell_of(const pynn_node *node)
{
    const pynn_lstm *d = node->descriptor;
    const pynn_tensor *output_state = node->inputs[PYNN_LSTM_OUTPUT_STATE];
    bool projected = node->inputs[PYNN_LSTM_PROJECTION] != NULL;
    bool own_scale = d->hidden_scale > 0 && (projected || !is_wide(node));
    float hidden_scale = own_scale ? d->hidden_scale : pynn_scale(output_state, 0);
    double hidden = 0x1p-30 / hidden_scale;
    pynn_fixed_cell cell = {
        .geometry = pynn_lstm_geometry_of(node),
        .wide = is_wide(node),
        .state_exponent = state_exponent(node),
        .cell_clip = truncated(d->cell_clip / scale_of(node, PYNN_LSTM_CELL_STATE), INT16_MAX),
        .hidden = pynn_multiplier_from(is_wide(node) ? hidden : (float)hidden),
        .hidden_zero_point = own_scale ? d->hidden_zero_point : pynn_zero_point(output_state, 0),
        .output_zero_point = pynn_zero_point(output_state, 0),
        .activation_range = pynn_dtype_range(output_state->dtype),
    };
    if (cell.cell_clip == 0) {
        cell.cell_clip = -INT16_MIN;
    }
    for (pynn_gate gate = cell.geometry.first_gate; gate < PYNN_GATES; gate++) {
        cell.gates[gate] = gate_of(node, gate);
    }
    if (projected) {
        prepare_projection(node, hidden_scale, &cell);
    }
    return cell;
}

/* Scales a sum with its bias. The addition wraps, at 32 bits unless the cell is wide. */
static int64_t rescale_sum(const pynn_fixed_cell *cell, int64_t sum, int64_t bias,
                           pynn_multiplier multiplier)
{
    uint64_t total = (uint64_t)sum + (uint64_t)bias;
    return cell->wide ? pynn_rescale_wide((int64_t)total, multiplier)
                      : pynn_rescale((int32_t)total, multiplier);
}

/* The mean is kept with 10 more bits, so the normalized values and the bias have those too. */
static void normalize(const pynn_fixed_gate *gate, int16_t *values, int32_t count)
{
    int64_t sum = 0;
    int64_t squares = 0;
    for (int32_t i = 0; i < count; i++) {
        sum += values[i];
        squares += values[i] * values[i];
    }
    int64_t mean = sum * 1024 / count;
    int64_t variance = (squares * ((1 << 20) / count) - mean * mean) / (1 << 20);
    pynn_multiplier inverse =
        pynn_fixed_inverse_sqrt(variance < 1 ? gate->least_variance : (int32_t)variance);
    for (int32_t i = 0; i < count; i++) {
        int64_t normal = pynn_rescale((int32_t)(1024 * values[i] - mean), inverse);
        int64_t scaled = (int32_t)((uint64_t)(normal * gate->norm_weights[i]) +
                                   (uint64_t)pynn_load_integer(gate->bias, i));
        values[i] =
            pynn_saturate16(pynn_rescale(pynn_rounding_shift((int32_t)scaled, 10), gate->norm));
    }
}

/* In place, of one value a cell whose unit is 2^exponent. */
static void apply_tanh(const pynn_fixed_cell *cell, int16_t *values, int32_t exponent)
{
    if (!cell->wide) {
        pynn_q15_tanh(values, (size_t)cell->geometry.cells, 15 + exponent);
        return;
    }
    int32_t shift = -12 - exponent;
    for (int32_t i = 0; i < cell->geometry.cells; i++) {
        int32_t x = 3 * values[i];
        values[i] =
            pynn_table_tanh(shift > 0 ? (x + (1 << (shift - 1))) >> shift : x * (1 << -shift));
    }
}

/* Fills one row of `gates` with the gate's values, and returns it. */
static const int16_t *open_gate(const pynn_fixed_cell *cell, pynn_gate number,
                                const int64_t *from_input, const int64_t *from_state,
                                const int16_t *state, int16_t *gates)
{
    const pynn_fixed_gate *gate = &cell->gates[number];
    int32_t cells = cell->geometry.cells;
    size_t first = (size_t)number * cells;
    int16_t *values = gates + first;
    for (int32_t i = 0; i < cells; i++) {
        int64_t bias = gate->norm_weights == NULL ? pynn_load_integer(gate->bias, i) : 0;
        int64_t recurrent = rescale_sum(cell, from_state[first + i], 0, gate->recurrent);
        values[i] = pynn_saturate16(rescale_sum(cell, from_input[first + i], bias, gate->input));
        values[i] =
            pynn_saturate16(values[i] + (cell->wide ? pynn_saturate16(recurrent) : recurrent));
        if (gate->peephole_weights != NULL) {
            int64_t seen = pynn_rescale(gate->peephole_weights[i] * state[i], gate->peephole);
            values[i] = pynn_saturate16(values[i] + seen);
        }
    }
    if (gate->norm_weights != NULL && cells > 0) {
        normalize(gate, values, cells);
    }
    if (number == PYNN_CELL_GATE) {
        apply_tanh(cell, values, -12);
    } else if (!cell->wide) {
        pynn_q15_sigmoid(values, (size_t)cells);
    } else {
        for (int32_t i = 0; i < cells; i++) {
            values[i] = pynn_table_sigmoid(3 * values[i]);
        }
    }
    return values;
}

/* a * b / 2^shift. */
static int32_t product(const pynn_fixed_cell *cell, int32_t a, int32_t b, int32_t shift)
{
    return cell->wide ? pynn_rescale(a * b, (pynn_multiplier){1 << 30, 1 - shift})
                      : pynn_rounding_shift(a * b, shift);
}

void pynn_fixed_cell_step(const pynn_fixed_cell *cell, const int64_t *from_input,
                          const int64_t *from_state, int16_t *gates, int16_t *state,
                          int16_t *hidden)
{
    bool coupled = cell->geometry.first_gate != PYNN_INPUT_GATE;
    const int16_t *input =
        coupled ? NULL : open_gate(cell, PYNN_INPUT_GATE, from_input, from_state, state, gates);
    const int16_t *forget = open_gate(cell, PYNN_FORGET_GATE, from_input, from_state, state, gates);
    const int16_t *candidate =
        open_gate(cell, PYNN_CELL_GATE, from_input, from_state, state, gates);
    for (int32_t i = 0; i < cell->geometry.cells; i++) {
        int32_t admitted = coupled ? INT16_MAX - forget[i] : input[i];
        int32_t sum = product(cell, forget[i], state[i], 15) +
                      product(cell, admitted, candidate[i], 30 + cell->state_exponent);
        state[i] = pynn_saturate16(pynn_clamp(sum, -cell->cell_clip, cell->cell_clip));
    }
    const int16_t *output = open_gate(cell, PYNN_OUTPUT_GATE, from_input, from_state, state, gates);
    pynn_range range = cell->activation_range;
    memcpy(hidden, state, (size_t)cell->geometry.cells * sizeof *state);
    apply_tanh(cell, hidden, cell->state_exponent);
    for (int32_t i = 0; i < cell->geometry.cells; i++) {
        int64_t value = pynn_rescale(output[i] * hidden[i], cell->hidden);
        hidden[i] = (int16_t)pynn_clamp(value + cell->hidden_zero_point, range.low, range.high);
    }
}

void pynn_fixed_cell_project(const pynn_fixed_cell *cell, const int64_t *sums, int16_t *output)
{
    pynn_range range = cell->projection_range;
    for (int32_t i = 0; i < cell->geometry.outputs; i++) {
        int64_t bias =
            cell->projection_bias != NULL ? pynn_load_integer(cell->projection_bias, i) : 0;
        int64_t value =
            rescale_sum(cell, sums[i], bias, cell->projection) + cell->output_zero_point;
        output[i] = (int16_t)pynn_clamp(value, range.low, range.high);
    }
}

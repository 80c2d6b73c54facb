/* StableHLO's indexing, padding and windows, and the builtin operators that are parts of them. */
#include "formats/tflite/mappers.h"
#include "layers/elementwise/comparison.h"
#include "layers/indexing/slices.h"
#include "layers/movement/dilate.h"
#include "layers/movement/pad.h"
#include "layers/movement/slice.h"
#include "layers/spatial/reduce_window.h"

/* A vector of int64 options, saturated to 32 bits. */
static pynn_status read_list(pynn_tflite_operator *op, int32_t field, pynn_ints *list)
{
    pynn_fb_vector stored = pynn_fb_scalars(op->options, field, sizeof(int64_t));
    int32_t *values = pynn_region_alloc(op->region, stored.count, sizeof *values, op->error);
    PYNN_TRY_POINTER(values, op->error);
    for (int32_t i = 0; i < stored.count; i++) {
        values[i] = (int32_t)pynn_clamp(pynn_fb_int_at(stored, i), -INT32_MAX, INT32_MAX - 1);
    }
    *list = (pynn_ints){stored.count, values};
    return PYNN_OK;
}

static int32_t read_axis(const pynn_tflite_operator *op, int32_t field)
{
    uint64_t axis = pynn_fb_uint64(op->options, field, 0);
    return axis <= PYNN_MAX_RANK ? (int32_t)axis : -1;
}

/* ---- Bodies, which say how two elements combine ---- */

typedef struct {
    int32_t code;
    pynn_scatter_function scatter;
    pynn_window_function window;
} combiner;

static const combiner combiners[] = {
    {BUILTIN_STABLEHLO_ADD, PYNN_SCATTER_ADD, PYNN_WINDOW_SUM},
    {BUILTIN_STABLEHLO_MULTIPLY, PYNN_SCATTER_MUL, PYNN_WINDOW_PROD},
    {BUILTIN_STABLEHLO_MAXIMUM, PYNN_SCATTER_MAX, PYNN_WINDOW_MAX},
    {BUILTIN_STABLEHLO_MINIMUM, PYNN_SCATTER_MIN, PYNN_WINDOW_MIN},
    {BUILTIN_ADD, PYNN_SCATTER_ADD, PYNN_WINDOW_SUM},
    {BUILTIN_MUL, PYNN_SCATTER_MUL, PYNN_WINDOW_PROD},
    {BUILTIN_MAXIMUM, PYNN_SCATTER_MAX, PYNN_WINDOW_MAX},
    {BUILTIN_MINIMUM, PYNN_SCATTER_MIN, PYNN_WINDOW_MIN},
    {BUILTIN_LOGICAL_OR, PYNN_SCATTER_MAX, PYNN_WINDOW_MAX},
    {BUILTIN_LOGICAL_AND, PYNN_SCATTER_MIN, PYNN_WINDOW_MIN},
};

/* Stands for a body that gives its second input. */
static const combiner replacing = {.scatter = PYNN_SCATTER_UPDATE};

static const char unknown_body[] = "its body is not one sum, product, minimum or maximum";

static bool is_pair_of(pynn_ints pair, int32_t first, int32_t second)
{
    return pair.count == 2 && pair.values[0] == first && pair.values[1] == second;
}

/* Leaves `found` NULL for any other body. */
static pynn_status read_body(pynn_tflite_operator *op, int32_t field, const combiner **found)
{
    *found = NULL;
    pynn_tflite_graph body = {.reader = op->graph->reader, .number = pynn_tflite_option(op, field)};
    PYNN_TRY(pynn_tflite_check_callee(op, body.number));
    PYNN_TRY(pynn_tflite_open_graph(&body));
    pynn_fb_vector operators = pynn_fb_tables(body.table, SUBGRAPH_OPERATORS);
    if (body.inputs.count != 2 || body.outputs.count != 1 || operators.count > 1) {
        return PYNN_OK;
    }
    const int32_t *inputs = body.inputs.values;
    if (operators.count == 0) {
        *found = body.outputs.values[0] == inputs[1] ? &replacing : NULL;
        return PYNN_OK;
    }
    pynn_tflite_operator step;
    PYNN_TRY(pynn_tflite_open_operator(&body, pynn_fb_table_at(operators, 0), 0, &step));
    bool plain = (is_pair_of(step.inputs, inputs[0], inputs[1]) ||
                  is_pair_of(step.inputs, inputs[1], inputs[0])) &&
                 step.outputs.count == 1 && step.outputs.values[0] == body.outputs.values[0] &&
                 pynn_fb_int8(step.options, BINARY_ACTIVATION, FUSED_NONE) == FUSED_NONE;
    for (size_t i = 0; plain && i < PYNN_COUNT_OF(combiners); i++) {
        if (step.mapping == pynn_tflite_builtin(combiners[i].code)) {
            *found = &combiners[i];
        }
    }
    return PYNN_OK;
}

/* LiteRT would compute on the stored integers, and StableHLO on their real values. */
static const char quantized_arithmetic[] = "it adds or multiplies quantized values";

static pynn_status has_scales(const pynn_tflite_operator *op, bool *scaled)
{
    pynn_tensor data;
    PYNN_TRY(pynn_tflite_describe(op->graph, op->inputs.values[0], PYNN_TFLITE_NO_SHAPE, &data));
    *scaled = pynn_is_quantized(&data);
    return PYNN_OK;
}

/* ---- Gather and scatter ---- */

/* Both tables have the same four options in a row. */
static pynn_status read_slices(pynn_tflite_operator *op, int32_t first, pynn_slices *slices)
{
    *slices = (pynn_slices){.vector_axis = read_axis(op, first + 3)};
    PYNN_TRY(read_list(op, first, &slices->window_axes));
    PYNN_TRY(read_list(op, first + 1, &slices->collapsed_axes));
    return read_list(op, first + 2, &slices->indexed_axes);
}

pynn_status pynn_tflite_map_gather_slices(pynn_tflite_operator *op)
{
    pynn_slices slices;
    PYNN_TRY(read_slices(op, HLO_GATHER_AXES, &slices));
    PYNN_TRY(read_list(op, HLO_GATHER_SIZES, &slices.size));
    return pynn_tflite_emit(op, &slices);
}

pynn_status pynn_tflite_map_scatter_slices(pynn_tflite_operator *op)
{
    const combiner *body;
    bool scaled;
    PYNN_TRY(read_body(op, SCATTER_BODY, &body));
    PYNN_TRY(has_scales(op, &scaled));
    if (body == NULL) {
        return pynn_tflite_emit_missing(op, unknown_body);
    }
    if (scaled && (body->scatter == PYNN_SCATTER_ADD || body->scatter == PYNN_SCATTER_MUL)) {
        return pynn_tflite_emit_missing(op, quantized_arithmetic);
    }
    pynn_slices slices;
    PYNN_TRY(read_slices(op, SCATTER_AXES, &slices));
    slices.function = body->scatter;
    return pynn_tflite_emit(op, &slices);
}

/* ---- Padding and windows ---- */

pynn_status pynn_tflite_map_dilate(pynn_tflite_operator *op)
{
    pynn_dilate dilate = {0};
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_DILATE_DILATION, &dilate.dilation));
    return pynn_tflite_emit(op, &dilate);
}

/* What is put between and around the elements along each axis. A negative edge crops. */
typedef struct {
    int32_t rank;
    int32_t dilation[PYNN_MAX_RANK];
    int32_t edges[PYNN_MAX_RANK][2];
} margins;

/* Operand 0 with margins of the value of operand 1. */
static pynn_status surround(pynn_tflite_operator *op, const margins *m, pynn_slot **result)
{
    pynn_slot *values[3] = {0};
    PYNN_TRY(pynn_tflite_source(op, 0, &values[0]));
    PYNN_TRY(pynn_tflite_source(op, 1, &values[2]));
    int32_t padding[2 * PYNN_MAX_RANK];
    int32_t begin[PYNN_MAX_RANK];
    int32_t end[PYNN_MAX_RANK];
    pynn_strided_slice crop = {{m->rank, begin}, {m->rank, end}};
    bool dilates = false;
    bool pads = false;
    bool crops = false;
    for (int32_t axis = 0; axis < m->rank; axis++) {
        const int32_t *edges = m->edges[axis];
        padding[2 * axis] = (int32_t)pynn_max(edges[0], 0);
        padding[2 * axis + 1] = (int32_t)pynn_max(edges[1], 0);
        begin[axis] = (int32_t)pynn_max(-edges[0], 0);
        end[axis] = edges[1];
        crop.end_mask |= (edges[1] >= 0) << axis;
        dilates |= m->dilation[axis] != 1;
        pads |= edges[0] > 0 || edges[1] > 0;
        crops |= edges[0] < 0 || edges[1] < 0;
    }
    if (dilates) {
        pynn_dilate dilate = {{m->rank, m->dilation}};
        PYNN_TRY(pynn_tflite_apply(op, &pynn_type_dilate, &dilate, values, 3));
    }
    if (pads) {
        PYNN_TRY(
            pynn_tflite_apply(op, &pynn_type_pad, &(pynn_pad){{2 * m->rank, padding}}, values, 3));
    }
    if (crops) {
        PYNN_TRY(pynn_tflite_apply(op, &pynn_type_strided_slice, &crop, values, 1));
    }
    *result = values[0];
    return PYNN_OK;
}

pynn_status pynn_tflite_map_interior_pad(pynn_tflite_operator *op)
{
    pynn_ints low;
    pynn_ints high;
    pynn_ints interior;
    PYNN_TRY(read_list(op, HLO_PAD_LOW, &low));
    PYNN_TRY(read_list(op, HLO_PAD_HIGH, &high));
    PYNN_TRY(read_list(op, HLO_PAD_INTERIOR, &interior));
    if (low.count > PYNN_MAX_RANK || high.count != low.count || interior.count != low.count) {
        return pynn_tflite_invalid(op, "its three paddings must each have one number per axis");
    }
    margins m = {.rank = low.count};
    for (int32_t axis = 0; axis < m.rank; axis++) {
        m.dilation[axis] = interior.values[axis] + 1;
        m.edges[axis][0] = low.values[axis];
        m.edges[axis][1] = high.values[axis];
    }
    pynn_slot *value;
    PYNN_TRY(surround(op, &m, &value));
    PYNN_TRY(pynn_tflite_apply(op, &pynn_type_mem_copy, NULL, &value, 1));
    return pynn_tflite_write_result(op, value);
}

static pynn_status emit_window(pynn_tflite_operator *op, const pynn_reduce_window *window,
                               const margins *m)
{
    bool scaled;
    PYNN_TRY(has_scales(op, &scaled));
    if (scaled && (window->function == PYNN_WINDOW_SUM || window->function == PYNN_WINDOW_PROD)) {
        return pynn_tflite_emit_missing(op, quantized_arithmetic);
    }
    pynn_slot *values[2];
    PYNN_TRY(surround(op, m, &values[PYNN_REDUCE_WINDOW_DATA]));
    PYNN_TRY(pynn_tflite_source(op, 1, &values[PYNN_REDUCE_WINDOW_START]));
    PYNN_TRY(pynn_tflite_apply(op, &pynn_type_reduce_window, window, values, 2));
    return pynn_tflite_write_result(op, values[0]);
}

pynn_status pynn_tflite_map_padded_window(pynn_tflite_operator *op)
{
    const combiner *body;
    PYNN_TRY(read_body(op, HLO_WINDOW_BODY, &body));
    if (body == NULL || body == &replacing) {
        return pynn_tflite_emit_missing(op, unknown_body);
    }
    pynn_reduce_window window = {body->window};
    pynn_ints dilation;
    pynn_ints padding;
    PYNN_TRY(read_list(op, HLO_WINDOW_SIZE, &window.size));
    PYNN_TRY(read_list(op, HLO_WINDOW_STRIDE, &window.stride));
    PYNN_TRY(read_list(op, HLO_WINDOW_DILATION, &window.dilation));
    PYNN_TRY(read_list(op, HLO_WINDOW_BASE_DILATION, &dilation));
    PYNN_TRY(read_list(op, HLO_WINDOW_PADDING, &padding));
    margins m = {.rank = window.size.count};
    if (m.rank > PYNN_MAX_RANK || (dilation.count != 0 && dilation.count != m.rank) ||
        (padding.count != 0 && padding.count != 2 * m.rank)) {
        return pynn_tflite_invalid(op, "its base dilations and padding do not fit its window");
    }
    for (int32_t axis = 0; axis < m.rank; axis++) {
        m.dilation[axis] = dilation.count > 0 ? dilation.values[axis] : 1;
        m.edges[axis][0] = padding.count > 0 ? padding.values[2 * axis] : 0;
        m.edges[axis][1] = padding.count > 0 ? padding.values[2 * axis + 1] : 0;
    }
    return emit_window(op, &window, &m);
}

pynn_status pynn_tflite_map_reduce_window(pynn_tflite_operator *op)
{
    enum { SIZE = 2, STRIDE, DILATION, ALL_THREE = 1 << SIZE | 1 << STRIDE | 1 << DILATION };
    /* The schema's functions count from 1, and end with "all" and "any". */
    static const pynn_window_function functions[] = {PYNN_WINDOW_SUM, PYNN_WINDOW_PROD,
                                                     PYNN_WINDOW_MIN, PYNN_WINDOW_MAX,
                                                     PYNN_WINDOW_MIN, PYNN_WINDOW_MAX};
    uint32_t function = (uint32_t)pynn_tflite_option(op, REDUCE_WINDOW_FUNCTION) - 1;
    if (function >= PYNN_COUNT_OF(functions)) {
        return pynn_tflite_emit_missing(op, "its reduce_function is not one that pynn knows");
    }
    pynn_reduce_window window = {functions[function]};
    PYNN_TRY(pynn_tflite_absorb_list(op, SIZE, &window.size));
    PYNN_TRY(pynn_tflite_absorb_list(op, STRIDE, &window.stride));
    PYNN_TRY(pynn_tflite_absorb_list(op, DILATION, &window.dilation));
    if (op->absorbed != ALL_THREE) {
        return pynn_tflite_invalid(op,
                                   "its window's shape, strides and dilations must be constant");
    }
    return emit_window(op, &window, &(margins){0});
}

pynn_status pynn_tflite_map_and(pynn_tflite_operator *op)
{
    if (pynn_tflite_operand_type(op, 0) != TYPE_BOOL) {
        return pynn_tflite_emit_missing(op, "it works on the bits of integers");
    }
    return pynn_tflite_emit(op, &(pynn_logical_binary){PYNN_LOGICAL_AND});
}

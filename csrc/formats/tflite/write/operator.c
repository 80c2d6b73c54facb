/* A layer as an operator. Its inputs become operands in the order of the reader's table. A field
 * that an unconnected input stands for becomes a constant operand, and the fields in the table of
 * options become options. What is left is done here, operator by operator. */
#include "formats/tflite/option_table.h"
#include "formats/tflite/write/encoder.h"
#include "layers/control/control.h"
#include "layers/elementwise/activation.h"
#include "layers/elementwise/binary.h"
#include "layers/matrix/fully_connected.h"
#include "layers/movement/pad.h"
#include "layers/normalization/normalization.h"
#include "layers/shape/generate.h"
#include "tensor/elements.h"

#include <math.h>
#include <string.h>

/* ---- Operands ---- */

/* A scalar with the type and scale of the layer's data. */
static int32_t add_element(pynn_tflite_subgraph *graph, const pynn_node *node, const char *name,
                           double value)
{
    int64_t element = 0;
    pynn_tensor scalar = *pynn_tflite_subject(node);
    scalar.shape = (pynn_shape){0};
    scalar.data = &element;
    if (node->type == &pynn_type_pad) {
        pynn_pad_element(node, &element);
    } else {
        bool whole = pynn_dtype_in(scalar.dtype, PYNN_INTEGERS) && !pynn_is_quantized(&scalar);
        pynn_store_real(&scalar, 0, whole ? trunc(value) : value);
    }
    return pynn_tflite_add_constant(graph, name, scalar);
}

static int32_t add_parameter(pynn_tflite_subgraph *graph, const pynn_node *node,
                             const pynn_field *field)
{
    void *member = (char *)node->descriptor + field->offset;
    const pynn_ints *list = member;
    pynn_tensor value = {PYNN_INT32, .data = member};
    switch (field->kind) {
    case PYNN_FIELD_FLOAT:
        return add_element(graph, node, field->name, *(const float *)member);
    case PYNN_FIELD_SPATIAL:
        value.shape = (pynn_shape){1, {field->axes}};
        break;
    case PYNN_FIELD_INTS:
        value = (pynn_tensor){PYNN_INT32, {1, {list->count}}, .data = (void *)list->values};
        break;
    case PYNN_FIELD_PAIRS:
        value = (pynn_tensor){PYNN_INT32, {2, {list->count / 2, 2}}, .data = (void *)list->values};
        break;
    default:
        break;
    }
    return pynn_tflite_add_constant(graph, field->name, value);
}

/* The layers ignore the scale of an integer bias, but LiteRT and Vela check it. */
static int32_t add_bias(pynn_tflite_subgraph *graph, const pynn_layer *layer)
{
    const pynn_slot *bias = layer->inputs[PYNN_BIAS].source;
    const pynn_tensor *weights = layer->node.inputs[PYNN_WEIGHTS];
    int32_t count = (int32_t)pynn_max(weights->quantization.count, 1);
    float *scales = pynn_tflite_alloc(graph->encoder, count, sizeof *scales);
    int32_t *zero_points = pynn_tflite_alloc(graph->encoder, count, sizeof *zero_points);
    if (zero_points == NULL) {
        return PYNN_TFLITE_ABSENT;
    }
    for (int32_t i = 0; i < count; i++) {
        scales[i] = pynn_scale(layer->node.inputs[PYNN_DATA], 0) * pynn_scale(weights, i);
    }
    pynn_tflite_new_tensor tensor = {bias->name, bias->tensor, bias->layer->buffer};
    tensor.info.quantization = (pynn_quantization){count, 0, scales, zero_points};
    return pynn_tflite_add_tensor(graph, &tensor);
}

static int32_t add_4_bit_weights(pynn_tflite_subgraph *graph, const pynn_slot *weights)
{
    pynn_tflite_new_tensor tensor = {weights->name, weights->tensor};
    tensor.info.dtype = PYNN_INT4;
    tensor.info.data = pynn_tflite_alloc(graph->encoder, pynn_tensor_bytes(&tensor.info), 1);
    if (tensor.info.data != NULL) {
        pynn_pack_nibbles(weights->tensor.data, pynn_elements(&tensor.info), tensor.info.data);
    }
    return pynn_tflite_add_tensor(graph, &tensor);
}

static int32_t operand_of(pynn_tflite_subgraph *graph, const pynn_layer *layer, int32_t input,
                          bool required)
{
    const pynn_node *node = &layer->node;
    const pynn_tensor *given = node->inputs[input];
    if (input == PYNN_WEIGHTS && pynn_tflite_has_4_bit_range(node)) {
        return add_4_bit_weights(graph, layer->inputs[input].source);
    }
    if (given != NULL) {
        bool is_bias = input == PYNN_BIAS && node->type->traits.linear && given->data != NULL &&
                       given->shape.rank == 1 && pynn_dtype_in(given->dtype, PYNN_INDICES);
        return is_bias ? add_bias(graph, layer)
                       : pynn_tflite_tensor_of(graph, layer->inputs[input].source);
    }
    if (!required) {
        return PYNN_TFLITE_ABSENT;
    }
    const pynn_field *field = pynn_node_input_field(node, input);
    bool is_on = node->type == &pynn_type_one_hot && input == PYNN_ONE_HOT_ON;
    return field != NULL ? add_parameter(graph, node, field)
                         : add_element(graph, node, pynn_node_input(node, input)->name, is_on);
}

static void draft_operands(pynn_tflite_subgraph *graph, const pynn_layer *layer,
                           pynn_tflite_draft *draft)
{
    const pynn_node *node = &layer->node;
    int32_t code = draft->opcode.code;
    const pynn_tflite_mapping *mapping = pynn_tflite_builtin(code);
    int32_t required = mapping->operands + (code == BUILTIN_PADV2 || code == BUILTIN_RESHAPE);
    int32_t count = mapping->order.count > 0 ? mapping->order.count : node->input_count;
    if (node->type == &pynn_type_pad) {
        count = required;
    }
    for (int32_t position = 0; position < count; position++) {
        int32_t input = position;
        for (int32_t i = 0; i < mapping->order.count; i++) {
            input = mapping->order.values[i] == position ? i : input;
        }
        bool listed = mapping->order.count == 0 || mapping->order.values[input] == position;
        int32_t number =
            listed ? operand_of(graph, layer, input, position < required) : PYNN_TFLITE_ABSENT;
        if (number != PYNN_TFLITE_ABSENT || code == BUILTIN_FULLY_CONNECTED) {
            pynn_tflite_push(graph->encoder, &draft->inputs, number);
        }
    }
}

/* A Bitcast that only changes the scale, as a RESHAPE to the same shape. */
static void draft_relabelling(pynn_tflite_subgraph *graph, const pynn_layer *layer,
                              pynn_tflite_draft *draft)
{
    pynn_shape shape = layer->outputs->tensor.shape;
    pynn_tensor sizes = {PYNN_INT32, {1, {shape.rank}}, .data = shape.dims};
    if (pynn_shape_is_known(&shape)) {
        pynn_tflite_push(graph->encoder, &draft->inputs,
                         pynn_tflite_add_constant(graph, "shape", sizes));
        return;
    }
    sizes.data = NULL;
    int32_t number = pynn_tflite_add_tensor(graph, &(pynn_tflite_new_tensor){"shape", sizes});
    pynn_tflite_draft measure = {{BUILTIN_SHAPE}, draft->inputs, .options_tag = SHAPE_OPTIONS};
    pynn_fb_set_int8(&measure.options, RESULT_TYPE, TYPE_INT32);
    pynn_tflite_push(graph->encoder, &measure.outputs, number);
    pynn_tflite_add_operator(graph, &measure);
    pynn_tflite_push(graph->encoder, &draft->inputs, number);
}

/* ---- Options that are not simply a field ---- */

static void set_result_type(pynn_tflite_draft *draft, int32_t tag, const pynn_tensor *result)
{
    draft->options_tag = tag;
    pynn_fb_set_int8(&draft->options, RESULT_TYPE, pynn_tflite_type_of(result->dtype));
}

/* Without the option, an int16 layer has an int64 bias. */
static void set_bias_type(const pynn_node *node, int32_t option, pynn_fb_fields *options)
{
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    if (node->inputs[PYNN_DATA]->dtype == PYNN_INT16 && bias != NULL && bias->dtype == PYNN_INT32) {
        pynn_fb_set_int8(options, option, TYPE_INT32);
    }
}

/* LiteRT quantizes float data for integer weights, and is closer to float with a zero point. */
static void set_asymmetric(const pynn_node *node, int32_t option, pynn_fb_fields *options)
{
    if (node->inputs[PYNN_DATA]->dtype == PYNN_FLOAT32 &&
        pynn_is_quantized(node->inputs[PYNN_WEIGHTS])) {
        pynn_fb_set_int8(options, option, true);
    }
}

static void set_weighted_options(const pynn_node *node, pynn_tflite_draft *draft)
{
    pynn_fb_fields *options = &draft->options;
    const pynn_shape *data = &node->inputs[PYNN_DATA]->shape;
    switch (draft->options_tag) {
    case CONV_OPTIONS:
        set_bias_type(node, CONV_BIAS_TYPE, options);
        break;
    case TRANSPOSE_CONV_OPTIONS:
        set_bias_type(node, TRANSPOSE_CONV_BIAS_TYPE, options);
        break;
    case DEPTHWISE_OPTIONS:
        if (data->rank == 4 && data->dims[3] > 0) {
            pynn_fb_set_int32(options, DEPTHWISE_MULTIPLIER,
                              node->inputs[PYNN_WEIGHTS]->shape.dims[3] / data->dims[3]);
        }
        break;
    case FULLY_CONNECTED_OPTIONS:
        pynn_fb_set_int8(options, FULLY_CONNECTED_KEEP_DIMS,
                         ((const pynn_fully_connected *)node->descriptor)->batch ==
                             PYNN_BATCH_KEEP_DIMS);
        set_bias_type(node, FULLY_CONNECTED_BIAS_TYPE, options);
        set_asymmetric(node, FULLY_CONNECTED_ASYMMETRIC, options);
        break;
    default:
        set_asymmetric(node, BATCH_MATMUL_ASYMMETRIC, options);
    }
}

static void set_callees(const pynn_tflite_encoder *encoder, const pynn_node *node,
                        pynn_fb_fields *options)
{
    /* The options list them in the order of the traits. */
    for (int32_t i = 0; i < PYNN_MAX_CALLEES; i++) {
        const int32_t *callee = pynn_member_of(node->descriptor, node->type->traits.subgraphs[i]);
        if (callee != NULL && (size_t)*callee < encoder->network->subgraph_count) {
            pynn_fb_set_int32(options, i, encoder->subgraph_numbers[*callee]);
        }
    }
}

static void set_other_options(pynn_tflite_encoder *encoder, const pynn_node *node,
                              pynn_tflite_draft *draft)
{
    pynn_fb_fields *options = &draft->options;
    const void *d = node->descriptor;
    switch (draft->opcode.code) {
    case BUILTIN_CONV_2D:
    case BUILTIN_DEPTHWISE_CONV_2D:
    case BUILTIN_TRANSPOSE_CONV:
    case BUILTIN_FULLY_CONNECTED:
    case BUILTIN_BATCH_MATMUL:
        set_weighted_options(node, draft);
        break;
    case BUILTIN_ADD:
    case BUILTIN_SUB:
        pynn_fb_set_int8(options, BINARY_POWER_OF_TWO, ((const pynn_binary *)d)->power_of_two);
        break;
    case BUILTIN_GELU:
        pynn_fb_set_int8(options, GELU_APPROXIMATE,
                         ((const pynn_activation *)d)->function == PYNN_ACTIVATION_GELU_TANH);
        break;
    case BUILTIN_LOCAL_RESPONSE_NORMALIZATION:
        pynn_fb_set_int32(options, LOCAL_RESPONSE_RADIUS,
                          ((const pynn_normalization *)d)->size / 2);
        break;
    case BUILTIN_MIRROR_PAD:
        pynn_fb_set_int8(options, MIRROR_PAD_SYMMETRIC,
                         ((const pynn_pad *)d)->mode == PYNN_PAD_SYMMETRIC);
        break;
    case BUILTIN_RESHAPE:
        draft->options_tag = NO_OPTIONS;
        break;
    case BUILTIN_PACK:
        pynn_fb_set_int32(options, PACK_COUNT, node->input_count);
        break;
    case BUILTIN_UNPACK:
        pynn_fb_set_int32(options, UNPACK_COUNT, node->output_count);
        break;
    case BUILTIN_SPLIT:
    case BUILTIN_SPLIT_V:
        draft->options_tag = draft->opcode.code == BUILTIN_SPLIT ? SPLIT_OPTIONS : SPLIT_V_OPTIONS;
        pynn_fb_set_int32(options, SPLIT_COUNT, node->output_count);
        break;
    case BUILTIN_ARG_MAX:
        set_result_type(draft, ARG_MAX_OPTIONS, node->outputs[0]);
        break;
    case BUILTIN_ARG_MIN:
        set_result_type(draft, ARG_MIN_OPTIONS, node->outputs[0]);
        break;
    case BUILTIN_SHAPE:
        set_result_type(draft, SHAPE_OPTIONS, node->outputs[0]);
        break;
    case BUILTIN_UNIQUE:
        set_result_type(draft, UNIQUE_OPTIONS, node->outputs[1]);
        break;
    case BUILTIN_SPARSE_TO_DENSE:
        draft->options_tag = SPARSE_TO_DENSE_OPTIONS;
        break;
    default:
        set_callees(encoder, node, options);
    }
}

/* ---- The whole ---- */

static bool refuse_rank(const pynn_node *node, int32_t code, pynn_tflite_cause *cause)
{
    bool broadcasts = !pynn_traits_of(node).elementwise;
    int32_t rank = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        const pynn_tensor *input = node->inputs[i];
        if (input != NULL) {
            rank = (int32_t)pynn_max(rank, input->shape.rank);
            broadcasts = broadcasts || !pynn_shape_equal(&input->shape, &node->inputs[0]->shape);
        }
    }
    return broadcasts && rank > pynn_tflite_highest_rank(code) &&
           pynn_tflite_explain(cause, "it has rank %d, but LiteRT's %s takes at most %d", rank,
                               pynn_tflite_builtin(code)->name, pynn_tflite_highest_rank(code));
}

static bool draft_builtin(pynn_tflite_subgraph *graph, const pynn_layer *layer, int32_t code,
                          pynn_tflite_draft *draft, pynn_tflite_cause *cause)
{
    const pynn_node *node = &layer->node;
    if (pynn_tflite_refuse_settings(node, code, cause) ||
        !pynn_tflite_takes_types(node, code, cause) || refuse_rank(node, code, cause)) {
        return false;
    }
    draft->opcode = (pynn_tflite_opcode){code, pynn_tflite_version(node, code)};
    draft->options_tag = pynn_tflite_builtin(code)->options;
    pynn_tflite_write_options(&graph->encoder->writer, draft->options_tag, node, &draft->options);
    if (pynn_tflite_state_count(node) > 0) {
        return pynn_tflite_draft_recurrent(graph, layer, draft, cause);
    }
    draft_operands(graph, layer, draft);
    set_other_options(graph->encoder, node, draft);
    if (node->type == &pynn_type_bitcast && code == BUILTIN_RESHAPE) {
        draft_relabelling(graph, layer, draft);
    } else if (code == BUILTIN_REDUCE_WINDOW) {
        pynn_tflite_draft_window(graph, node, draft);
    } else if (code == BUILTIN_STABLEHLO_GATHER || code == BUILTIN_STABLEHLO_SCATTER) {
        return pynn_tflite_draft_slices(graph, node, draft, cause);
    }
    return draft->options_tag != RANDOM_OPTIONS || pynn_tflite_draft_random(node, draft, cause);
}

/* The reader puts a Bitcast before an operator that ignores the scales of its operands. */
static bool is_only_relabelling(const pynn_layer *layer)
{
    bool ignored = layer->node.type == &pynn_type_bitcast &&
                   layer->node.inputs[0]->dtype == layer->node.outputs[0]->dtype &&
                   strcmp(layer->node.name, "relabel") == 0;
    for (const pynn_connection *c = ignored ? layer->outputs->first_connection : NULL; c != NULL;
         c = c->next) {
        int32_t code = c->layer->checked ? pynn_tflite_code_of(&c->layer->node) : PYNN_UNKNOWN;
        ignored = ignored && (pynn_tflite_builtin(code)->flags & PYNN_TFLITE_RAW) != 0;
    }
    return ignored;
}

static bool draft_layer(pynn_tflite_subgraph *graph, const pynn_layer *layer,
                        pynn_tflite_draft *draft, pynn_tflite_cause *cause)
{
    const pynn_node *node = &layer->node;
    int32_t code = pynn_tflite_code_of(node);
    if (code != PYNN_UNKNOWN) {
        return draft_builtin(graph, layer, code, draft, cause);
    }
    if (!pynn_tflite_draft_custom(graph->encoder, node, draft, cause)) {
        return false;
    }
    for (int32_t i = 0; i < node->input_count; i++) {
        bool required = node->type == &pynn_type_mfcc;
        pynn_tflite_push(graph->encoder, &draft->inputs, operand_of(graph, layer, i, required));
    }
    while (draft->inputs.count > 0 && node->type != &pynn_type_custom &&
           node->inputs[draft->inputs.count - 1] == NULL && node->type != &pynn_type_mfcc) {
        draft->inputs.count--;
    }
    return true;
}

void pynn_tflite_encode_layer(pynn_tflite_subgraph *graph, const pynn_layer *layer)
{
    const pynn_node *node = &layer->node;
    if (node->type == &pynn_type_read_variable || node->type == &pynn_type_assign_variable) {
        pynn_tflite_encode_access(graph, layer);
        return;
    }
    if (is_only_relabelling(layer)) {
        pynn_tflite_bind(graph, layer->outputs,
                         pynn_tflite_tensor_of(graph, layer->inputs->source));
        return;
    }
    pynn_tflite_draft draft = {0};
    pynn_tflite_cause cause;
    if (!draft_layer(graph, layer, &draft, &cause)) {
        pynn_refuse_layer(&graph->encoder->refusals, node, cause.text);
        return;
    }
    for (int32_t i = pynn_tflite_state_count(node); i < node->output_count; i++) {
        pynn_tflite_push(graph->encoder, &draft.outputs,
                         pynn_tflite_tensor_of(graph, &layer->outputs[i]));
    }
    pynn_tflite_add_operator(graph, &draft);
}

/* The operators that compute element by element or along an axis. */
#include "formats/tflite/mappers.h"
#include "layers/conversion/quantize.h"
#include "layers/detection/detection.h"
#include "layers/elementwise/activation.h"
#include "layers/elementwise/binary.h"
#include "layers/elementwise/comparison.h"
#include "layers/elementwise/select.h"
#include "layers/elementwise/unary.h"
#include "layers/reduction/arg_min_max.h"
#include "layers/reduction/cumulative_sum.h"
#include "layers/reduction/reduce.h"
#include "layers/reduction/segment_reduce.h"
#include "layers/reduction/softmax.h"
#include "layers/reduction/top_k.h"
#include "layers/signal/rfft2d.h"

pynn_status pynn_tflite_map_plain(pynn_tflite_operator *op)
{
    return pynn_tflite_emit(op, NULL);
}

pynn_status pynn_tflite_map_activation(pynn_tflite_operator *op)
{
    pynn_activation activation = {(pynn_activation_function)op->mapping->variant, .a = 1};
    if (activation.function == PYNN_ACTIVATION_GELU &&
        pynn_fb_bool(op->options, GELU_APPROXIMATE, false)) {
        activation.function = PYNN_ACTIVATION_GELU_TANH;
    }
    return pynn_tflite_emit_with_options(op, &activation);
}

/* The variant is the lower bound. */
pynn_status pynn_tflite_map_relu_to_1(pynn_tflite_operator *op)
{
    pynn_activation clamp = {PYNN_ACTIVATION_BOUNDED_RELU, 1, (float)op->mapping->variant};
    return pynn_tflite_emit(op, &clamp);
}

pynn_status pynn_tflite_map_unary(pynn_tflite_operator *op)
{
    return pynn_tflite_emit(op, &(pynn_unary){(pynn_unary_function)op->mapping->variant});
}

pynn_status pynn_tflite_map_binary(pynn_tflite_operator *op)
{
    bool sum = op->mapping->options == ADD_OPTIONS || op->mapping->options == SUB_OPTIONS;
    pynn_binary binary = {(pynn_binary_function)op->mapping->variant};
    /* The option is on by default, so it is carried only where it has a meaning. */
    if (sum && pynn_tflite_operand_type(op, 0) == TYPE_INT16) {
        binary.power_of_two = pynn_fb_bool(op->options, BINARY_POWER_OF_TWO, true);
    }
    return pynn_tflite_emit_with_options(op, &binary);
}

pynn_status pynn_tflite_map_comparison(pynn_tflite_operator *op)
{
    return pynn_tflite_emit(op, &(pynn_comparison){(pynn_comparison_function)op->mapping->variant});
}

pynn_status pynn_tflite_map_logical(pynn_tflite_operator *op)
{
    return pynn_tflite_emit(op,
                            &(pynn_logical_binary){(pynn_logical_function)op->mapping->variant});
}

pynn_status pynn_tflite_map_select(pynn_tflite_operator *op)
{
    return pynn_tflite_emit(op, &(pynn_select){.by_row = true});
}

pynn_status pynn_tflite_map_fake_quant(pynn_tflite_operator *op)
{
    return pynn_tflite_emit_with_options(op, &(pynn_fake_quantization){.dequantize = true});
}

pynn_status pynn_tflite_map_softmax(pynn_tflite_operator *op)
{
    return pynn_tflite_emit_with_options(op, &(pynn_softmax){.axis = -1});
}

pynn_status pynn_tflite_map_reduce(pynn_tflite_operator *op)
{
    pynn_reduce reduce = {(pynn_reduce_function)op->mapping->variant, .listed_only = true};
    PYNN_TRY(pynn_tflite_absorb_list(op, PYNN_TFLITE_PARAMETER, &reduce.axes));
    return pynn_tflite_emit_with_options(op, &reduce);
}

pynn_status pynn_tflite_map_arg_min_max(pynn_tflite_operator *op)
{
    pynn_arg_min_max search = {(pynn_arg_function)op->mapping->variant};
    PYNN_TRY(pynn_tflite_absorb(op, PYNN_TFLITE_PARAMETER, 1, &search.axis));
    return pynn_tflite_emit(op, &search);
}

pynn_status pynn_tflite_map_cumulative_sum(pynn_tflite_operator *op)
{
    pynn_cumulative_sum sum = {0};
    PYNN_TRY(pynn_tflite_absorb(op, PYNN_TFLITE_PARAMETER, 1, &sum.axis));
    return pynn_tflite_emit_with_options(op, &sum);
}

pynn_status pynn_tflite_map_top_k(pynn_tflite_operator *op)
{
    pynn_top_k top = {0};
    PYNN_TRY(pynn_tflite_absorb(op, PYNN_TFLITE_PARAMETER, 1, &top.k));
    return pynn_tflite_emit(op, &top);
}

pynn_status pynn_tflite_map_segment_reduce(pynn_tflite_operator *op)
{
    pynn_segment_reduce reduce = {(pynn_segment_function)op->mapping->variant, .count = -1};
    PYNN_TRY(pynn_tflite_absorb(op, PYNN_SEGMENT_COUNT, 1, &reduce.count));
    return pynn_tflite_emit(op, &reduce);
}

pynn_status pynn_tflite_map_rfft2d(pynn_tflite_operator *op)
{
    pynn_rfft2d transform = {0};
    PYNN_TRY(pynn_tflite_absorb(op, PYNN_RFFT2D_LENGTH, 2, transform.length));
    return pynn_tflite_emit(op, &transform);
}

/* Without a sigma, the operator gives the indices and their count but not their scores. */
pynn_status pynn_tflite_map_suppression(pynn_tflite_operator *op)
{
    enum { INDICES, SCORES, COUNT };
    pynn_non_max_suppression suppression = {0};
    PYNN_TRY(
        pynn_tflite_absorb(op, PYNN_SUPPRESSION_MAX_OUTPUT_SIZE, 1, &suppression.max_output_size));
    if (op->mapping->operands > PYNN_SUPPRESSION_SIGMA) {
        return pynn_tflite_emit(op, &suppression);
    }
    PYNN_TRY(pynn_tflite_expect_outputs(op, 2));
    pynn_layer *layer;
    PYNN_TRY(pynn_tflite_wire(op, &suppression, NULL, PYNN_SUPPRESSION_SIGMA, &layer));
    const int32_t *outputs = op->outputs.values;
    PYNN_TRY(pynn_tflite_write(op, outputs[0], PYNN_TFLITE_NO_SHAPE, &layer->outputs[INDICES]));
    return pynn_tflite_write(op, outputs[1], PYNN_TFLITE_NO_SHAPE, &layer->outputs[COUNT]);
}

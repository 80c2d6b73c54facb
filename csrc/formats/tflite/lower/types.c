/* A layer whose operator does not take its types or scales is computed in others, between
 * conversions. The conversions between two such layers cancel. */
#include "formats/tflite/lower/lower.h"
#include "layers/common/values.h"
#include "layers/conversion/cast.h"
#include "layers/matrix/weighted_sum.h"
#include "tensor/blocks.h"
#include "tensor/elements.h"

#include <math.h>

/* The ratio of scales up to which XNNPACK takes a QUANTIZE. */
enum { LARGEST_RESCALING = 128 };

static bool has_weights(const pynn_node *node)
{
    return node->type->traits.linear || node->type == &pynn_type_batch_matmul;
}

static pynn_slot **copy_sources(pynn_formula *f)
{
    pynn_slot **sources = pynn_formula_alloc(f, f->node->input_count, sizeof(pynn_slot *));
    for (int32_t i = 0; sources != NULL && i < f->node->input_count; i++) {
        sources[i] = input_of(f, i);
    }
    return sources;
}

/* ---- Indices and parameters are int32 ---- */

static bool needs_int32(const pynn_node *node, int32_t input, int32_t code)
{
    const pynn_tensor *tensor = node->inputs[input];
    if (tensor == NULL || !pynn_dtype_in(tensor->dtype, PYNN_INTEGERS) ||
        tensor->dtype == PYNN_INT32 || pynn_is_quantized(tensor) ||
        pynn_tflite_is_data(node, input) || code == BUILTIN_BROADCAST_ARGS ||
        code == BUILTIN_STABLEHLO_GATHER || code == BUILTIN_STABLEHLO_SCATTER ||
        (has_weights(node) && input <= PYNN_BIAS)) {
        return false;
    }
    bool gathers = code == BUILTIN_GATHER || code == BUILTIN_GATHER_ND;
    return !gathers || (tensor->dtype != PYNN_INT64 && tensor->dtype != PYNN_INT16);
}

/* The bounds of a slice may be far beyond the tensor. */
static pynn_slot *narrow_parameters(pynn_formula *f, int32_t code)
{
    pynn_slot **sources = NULL;
    for (int32_t i = 0; i < f->node->input_count; i++) {
        bool needed = needs_int32(f->node, i, code);
        sources = needed && sources == NULL ? copy_sources(f) : sources;
        if (!needed || sources == NULL) {
            continue;
        }
        if (code == BUILTIN_STRIDED_SLICE && sources[i]->tensor.dtype == PYNN_INT64) {
            sources[i] = at_most(f, at_least(f, sources[i], -INT32_MAX), INT32_MAX);
        }
        sources[i] = pynn_cast_to(f, sources[i], PYNN_INT32);
    }
    return sources != NULL ? pynn_make_again(f, NULL, (pynn_sources){sources, f->node->input_count})
                           : NULL;
}

/* ---- The layer in another type ---- */

typedef pynn_tensor encoding_rule(pynn_formula *f, const pynn_tensor *old);

static bool changes_nothing(pynn_formula *f, pynn_slot *const *sources,
                            const pynn_tensor *encodings)
{
    bool same = true;
    for (int32_t i = 0; i < f->node->input_count; i++) {
        same = same && sources[i] == input_of(f, i);
    }
    for (int32_t i = 0; i < f->node->output_count; i++) {
        same = same && pynn_same_encoding(&encodings[i], f->node->outputs[i]);
    }
    return same;
}

/* Converts the data, and the results that are like it. NULL if they are as the rule wants them
 * already: the layer would be made again for ever. */
static pynn_slot *compute_in(pynn_formula *f, encoding_rule *rule, pynn_slot **sources)
{
    const pynn_node *node = f->node;
    pynn_tensor *encodings = pynn_formula_alloc(f, node->output_count, sizeof *encodings);
    if (encodings == NULL) {
        return NULL;
    }
    for (int32_t i = 0; i < node->input_count; i++) {
        if (pynn_tflite_is_data(node, i)) {
            pynn_tensor encoding = rule(f, node->inputs[i]);
            sources[i] = pynn_convert(f, sources[i], &encoding);
        }
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        encodings[i] =
            pynn_tflite_gives_data(node, i) ? rule(f, node->outputs[i]) : *node->outputs[i];
    }
    if (changes_nothing(f, sources, encodings)) {
        return NULL;
    }
    f->encodings = encodings;
    return pynn_make_again(f, NULL, (pynn_sources){sources, node->input_count});
}

static pynn_tensor as_float32(pynn_formula *f, const pynn_tensor *old)
{
    (void)f;
    (void)old;
    return (pynn_tensor){PYNN_FLOAT32};
}

static pynn_tensor as_int32(pynn_formula *f, const pynn_tensor *old)
{
    (void)f;
    (void)old;
    return (pynn_tensor){PYNN_INT32};
}

static pynn_tensor as_int8(pynn_formula *f, const pynn_tensor *old)
{
    pynn_tensor shifted = *old;
    if (old->dtype != PYNN_UINT8 || old->quantization.count <= 0) {
        return shifted;
    }
    int32_t *zero_points = pynn_formula_alloc(f, old->quantization.count, sizeof *zero_points);
    for (int32_t i = 0; zero_points != NULL && i < old->quantization.count; i++) {
        zero_points[i] = old->quantization.zero_points[i] - 128;
    }
    shifted.dtype = PYNN_INT8;
    shifted.quantization.zero_points =
        zero_points != NULL ? zero_points : old->quantization.zero_points;
    return shifted;
}

static pynn_tensor as_input(pynn_formula *f, const pynn_tensor *old)
{
    (void)old;
    return *f->node->inputs[0];
}

static pynn_tensor as_output(pynn_formula *f, const pynn_tensor *old)
{
    (void)old;
    return *f->node->outputs[0];
}

/* An integer bias counts in steps of the data's scale times the weights'. */
static pynn_slot *real_bias(pynn_formula *f)
{
    pynn_slot *bias = input_of(f, PYNN_BIAS);
    if (bias == NULL || !pynn_dtype_in(bias->tensor.dtype, PYNN_INDICES)) {
        return real_input(f, PYNN_BIAS);
    }
    const pynn_tensor *weights = f->node->inputs[PYNN_WEIGHTS];
    int32_t count = (int32_t)pynn_max(weights->quantization.count, 1);
    float *steps = pynn_formula_alloc(f, count, sizeof *steps);
    for (int32_t i = 0; steps != NULL && i < count; i++) {
        steps[i] = pynn_scale(f->node->inputs[PYNN_DATA], 0) * pynn_scale(weights, i);
    }
    bias = pynn_make_encoded(f, &pynn_type_cast, NULL, FROM(bias), &(pynn_tensor){PYNN_FLOAT32});
    return multiply(
        f, bias, pynn_make_constant(f, (pynn_tensor){PYNN_FLOAT32, {1, {count}}, .data = steps}));
}

static pynn_slot *compute_in_floats(pynn_formula *f)
{
    const pynn_node *node = f->node;
    pynn_slot **sources = copy_sources(f);
    if (sources == NULL || (has_weights(node) && node->outputs[0]->dtype == PYNN_INT32)) {
        return NULL;
    }
    for (int32_t i = 1; i < node->input_count; i++) {
        const pynn_tensor *input = node->inputs[i];
        if (has_weights(node) && i == PYNN_BIAS) {
            sources[i] = real_bias(f);
        } else if (input != NULL && !pynn_tflite_is_data(node, i) &&
                   (pynn_is_quantized(input) || pynn_dtype_in(input->dtype, PYNN_FLOATS))) {
            sources[i] = real_input(f, i);
        }
    }
    if (has_weights(node) && pynn_weighted_quantizes_data(node)) {
        sources[PYNN_DATA] = pynn_round_dynamically(f, real_input(f, PYNN_DATA));
    }
    return compute_in(f, as_float32, sources);
}

/* ---- Quantized layers ---- */

/* Constant uint8 weights as int8, or else the weights as they are. */
static pynn_slot *signed_weights(pynn_formula *f)
{
    pynn_slot *weights = input_of(f, PYNN_WEIGHTS);
    pynn_tensor shifted = as_int8(f, &weights->tensor);
    if (weights->tensor.data == NULL || weights->tensor.dtype != PYNN_UINT8) {
        return weights->tensor.quantization.count == 1 ? pynn_convert(f, weights, &shifted)
                                                       : weights;
    }
    pynn_slot *result = weights;
    if (!failed(f) &&
        pynn_formula_note(f, pynn_new_constant(f->match->rewriter, f->network, weights->name,
                                               &shifted, &result, f->error))) {
        for (int32_t i = 0; i < pynn_elements(&shifted); i++) {
            ((uint8_t *)result->tensor.data)[i] = ((const uint8_t *)weights->tensor.data)[i] ^ 0x80;
        }
    }
    return result;
}

/* Whether the operator would take the layer if all its uint8 tensors were int8. */
static bool works_signed(pynn_formula *f, int32_t code)
{
    const pynn_node *node = f->node;
    pynn_tensor subject = as_int8(f, pynn_tflite_subject(node));
    if (!has_weights(node)) {
        return pynn_tflite_takes(code, &subject) &&
               !pynn_same_encoding(&subject, pynn_tflite_subject(node));
    }
    pynn_tensor weights = as_int8(f, node->inputs[PYNN_WEIGHTS]);
    pynn_node trial = *node;
    trial.inputs = (const pynn_tensor *[]){&subject, &weights};
    bool changes = subject.dtype != node->inputs[PYNN_DATA]->dtype ||
                   weights.dtype != node->inputs[PYNN_WEIGHTS]->dtype;
    return changes && pynn_tflite_takes(code, &subject) && pynn_tflite_takes_weights(&trial, code);
}

static pynn_slot *compute_signed(pynn_formula *f)
{
    pynn_slot **sources = copy_sources(f);
    if (sources != NULL && has_weights(f->node)) {
        sources[PYNN_WEIGHTS] = signed_weights(f);
    }
    return compute_in(f, as_int8, sources);
}

/* Whether rounding to `between` on the way would be noticed at the output's scale. */
static bool is_much_coarser(const pynn_tensor *between, const pynn_tensor *output)
{
    return pynn_scale(between, 0) > 1.5F * pynn_scale(output, 0);
}

/* ONNX rounds a result once. These operators would round twice: LEAKY_RELU always, and the others
 * where they insist on another scale than the output's. */
static bool must_round_once(const pynn_node *node, int32_t code)
{
    const pynn_tensor *output = node->outputs[0];
    pynn_tensor fixed;
    if (!pynn_is_onnx(pynn_arithmetic_of(node)) || !pynn_is_quantized(output)) {
        return false;
    }
    return code == BUILTIN_LEAKY_RELU ||
           (code == BUILTIN_AVERAGE_POOL_2D && !pynn_same_encoding(node->inputs[0], output)) ||
           (pynn_tflite_fixed_encoding(node, code, &fixed) && !pynn_same_encoding(&fixed, output));
}

static pynn_slot *lower_quantized(pynn_formula *f, int32_t code)
{
    const pynn_node *node = f->node;
    const pynn_tensor *subject = pynn_tflite_subject(node);
    const pynn_tensor *output = node->outputs[0];
    if (works_signed(f, code)) {
        return compute_signed(f);
    }
    if (!pynn_tflite_takes(code, subject) || !pynn_is_scaled(output) ||
        output->quantization.count != 1 || output->dtype != subject->dtype) {
        return compute_in_floats(f);
    }
    pynn_tensor fixed;
    if (pynn_tflite_fixed_encoding(node, code, &fixed) && !is_much_coarser(&fixed, output) &&
        !pynn_same_encoding(&fixed, output)) {
        f->encodings = &fixed;
        pynn_slot *result = pynn_make_again(f, NULL, (pynn_sources){0});
        f->encodings = NULL;
        return result;
    }
    if (!pynn_tflite_keeps_encoding(code, subject->dtype)) {
        return compute_in_floats(f);
    }
    bool blends = code == BUILTIN_AVERAGE_POOL_2D || code == BUILTIN_RESIZE_BILINEAR;
    if (blends && is_much_coarser(subject, output)) {
        return compute_in_floats(f);
    }
    bool joins =
        subject != node->inputs[0] || (node->input_count > 1 && pynn_tflite_is_data(node, 1));
    return compute_in(f, joins ? as_output : as_input, copy_sources(f));
}

/* ---- Conversions themselves ---- */

static pynn_slot *lower_conversion(pynn_formula *f)
{
    pynn_slot *x = input_of(f, 0);
    const pynn_tensor *to = f->node->outputs[0];
    if (pynn_is_compact(&x->tensor) || x->tensor.dtype == PYNN_FLOAT32) {
        return NULL;
    }
    if (x->tensor.dtype == PYNN_INT32 && x->tensor.quantization.count == 1) {
        pynn_slot *stored =
            pynn_make_encoded(f, &pynn_type_cast, NULL, FROM(x), &(pynn_tensor){PYNN_FLOAT32});
        return times(f, plus(f, stored, -pynn_zero_point(&x->tensor, 0)),
                     pynn_scale(&x->tensor, 0));
    }
    return to->dtype != PYNN_FLOAT32 ? real_input(f, 0) : NULL;
}

/* A Quantize between scales, where QUANTIZE would stray from ONNX's result: XNNPACK
 * rounds its ratio of scales to a multiple of 1/256, which biases every value. ADD keeps 20 bits of
 * the ratio, so this adds zero. NULL where QUANTIZE will do. */
static pynn_slot *rescale_precisely(pynn_formula *f)
{
    pynn_slot *x = input_of(f, 0);
    const pynn_tensor *from = &x->tensor;
    const pynn_tensor *to = f->node->outputs[0];
    if (!pynn_is_onnx(pynn_arithmetic_of(f->node)) || !pynn_dtype_in(from->dtype, PYNN_8_BIT) ||
        to->dtype != from->dtype || from->quantization.count != 1 || to->quantization.count != 1) {
        return NULL;
    }
    float steps = 256 * pynn_scale(from, 0) / pynn_scale(to, 0);
    if (steps == rintf(steps) || !(steps >= 1 && steps < 256 * LARGEST_RESCALING)) {
        return NULL;
    }
    return pynn_make_encoded(f, &pynn_type_addition, &(pynn_binary){PYNN_BINARY_ADD},
                             FROM(x, pynn_make_scalar(f, x, 0)), to);
}

/* ---- Choosing ---- */

/* An operator that would take the old type follows its source into the new one. */
static pynn_slot *follow_source(pynn_formula *f, int32_t code)
{
    const pynn_slot *source = input_of(f, 0);
    if (source == NULL || !pynn_is_converted_back(source) || code == BUILTIN_CAST ||
        code == BUILTIN_BITCAST || f->node->type == &pynn_type_bitcast ||
        code == BUILTIN_QUANTIZE) {
        return NULL;
    }
    pynn_dtype before = source->layer->node.inputs[0]->dtype;
    if (source->tensor.dtype == PYNN_UINT8 && before == PYNN_INT8 && works_signed(f, code)) {
        return compute_signed(f);
    }
    bool narrowed = pynn_dtype_in(source->tensor.dtype, PYNN_FLOATS) && before == PYNN_FLOAT32;
    return !narrowed ? NULL : code == BUILTIN_DEQUANTIZE ? real_input(f, 0) : compute_in_floats(f);
}

/* LiteRT quantizes the float data that meets integer weights, row by row. ONNX does not, or does so
 * for the whole tensor. */
static bool must_not_quantize(const pynn_node *node)
{
    return has_weights(node) && node->inputs[PYNN_DATA]->dtype == PYNN_FLOAT32 &&
           pynn_is_quantized(node->inputs[PYNN_WEIGHTS]) && pynn_is_onnx(pynn_arithmetic_of(node));
}

/* The indices of TOPK_V2 are at most 32 bits wide. */
static pynn_slot *narrow_top_indices(pynn_formula *f)
{
    const pynn_tensor encodings[] = {*f->node->outputs[0], {PYNN_INT32}};
    f->encodings = encodings;
    pynn_slot *values = pynn_make_again(f, NULL, (pynn_sources){0});
    f->encodings = NULL;
    return values;
}

/* TFLite_Detection_PostProcess takes float32 and uint8. */
static pynn_slot *detect_in_floats(pynn_formula *f)
{
    bool taken = true;
    for (int32_t i = 0; i < f->node->input_count; i++) {
        pynn_dtype dtype = f->node->inputs[i]->dtype;
        taken = taken && (dtype == PYNN_FLOAT32 || dtype == PYNN_UINT8);
    }
    return taken ? NULL
                 : pynn_make_again(f, NULL,
                                   FROM(real_input(f, 0), real_input(f, 1), real_input(f, 2)));
}

pynn_slot *pynn_lower_types(pynn_formula *f)
{
    const pynn_node *node = f->node;
    int32_t code = pynn_tflite_code_of(node);
    pynn_tflite_cause cause;
    if (node->type == &pynn_type_detection_post_process) {
        return detect_in_floats(f);
    }
    if (code == PYNN_UNKNOWN || (pynn_tflite_builtin(code)->flags & PYNN_TFLITE_HANDLES) != 0 ||
        pynn_tflite_state_count(node) > 0) {
        return NULL;
    }
    pynn_slot *narrowed = narrow_parameters(f, code);
    if (narrowed != NULL) {
        return narrowed;
    }
    if ((node->type->flags & PYNN_VIEW) != 0 &&
        !pynn_same_encoding(node->inputs[0], node->outputs[0])) {
        bool relabels = code == BUILTIN_RESHAPE || code == BUILTIN_BITCAST;
        return relabels ? NULL : compute_in(f, as_input, copy_sources(f));
    }
    if (code == BUILTIN_TOPK_V2 && node->outputs[1]->dtype == PYNN_INT64) {
        return narrow_top_indices(f);
    }
    if (must_round_once(node, code)) {
        return compute_in_floats(f);
    }
    pynn_slot *rescaled = code == BUILTIN_QUANTIZE ? rescale_precisely(f) : NULL;
    if (rescaled != NULL) {
        return rescaled;
    }
    if (pynn_tflite_takes_types(node, code, &cause) && !must_not_quantize(node)) {
        return follow_source(f, code);
    }
    const pynn_tensor *subject = pynn_tflite_subject(node);
    if (code == BUILTIN_QUANTIZE || code == BUILTIN_DEQUANTIZE) {
        return lower_conversion(f);
    }
    if (pynn_is_quantized(subject)) {
        return lower_quantized(f, code);
    }
    if (pynn_dtype_in(subject->dtype, PYNN_FLOATS)) {
        bool hybrid = has_weights(node) && !must_not_quantize(node) && works_signed(f, code);
        return hybrid ? compute_signed(f) : compute_in_floats(f);
    }
    bool fits = pynn_dtype_in(subject->dtype, PYNN_INTEGERS | PYNN_BOOLS) &&
                subject->dtype != PYNN_UINT32 && subject->dtype != PYNN_INT32 &&
                pynn_tflite_takes(code, &(pynn_tensor){PYNN_INT32});
    return fits ? compute_in(f, as_int32, copy_sources(f)) : NULL;
}

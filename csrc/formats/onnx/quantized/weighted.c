/* Convolutions and matrix products whose operands are dequantized. */
#include "formats/onnx/quantized/groups.h"
#include "layers/matrix/batch_matmul.h"
#include "rewrite/edits.h"
#include "tensor/blocks.h"
#include "tensor/elements.h"

#include <math.h>
#include <stdlib.h>

bool pynn_onnx_is_product(const pynn_node *node)
{
    return node->type == &pynn_type_batch_matmul || node->type->traits.linear;
}

static bool is_matrix_product(const pynn_node *node)
{
    return node->type == &pynn_type_batch_matmul || node->type == &pynn_type_fully_connected;
}

/* The weights' axis of output channels, and how many axes the output has after its own. */
typedef struct {
    int32_t axis;
    int32_t count; /* may be unknown */
    int32_t trailing;
} channels;

static channels channels_of(pynn_onnx_op *op, const pynn_layer *layer)
{
    const pynn_node *node = &layer->node;
    const pynn_shape *shape = &pynn_onnx_info(op, layer->inputs[PYNN_WEIGHTS].source)->shape;
    channels c = {pynn_traits_of(node).weights_channel_axis, PYNN_UNKNOWN,
                  is_matrix_product(node) ? 0 : shape->rank - 2};
    if (node->type == &pynn_type_batch_matmul) {
        c.axis = shape->rank - (((const pynn_batch_matmul *)node->descriptor)->transpose_y ? 2 : 1);
    }
    c.count = c.axis >= 0 && c.axis < shape->rank ? shape->dims[c.axis] : PYNN_UNKNOWN;
    return c;
}

/* The integers behind the weights, if the layer can take them beside float data. */
static pynn_slot *stored_weights(pynn_onnx_op *op, const pynn_layer *layer)
{
    pynn_slot *stored = pynn_onnx_stored(op, layer->inputs[PYNN_WEIGHTS].source);
    if (!pynn_onnx_is(op, stored, PYNN_8_BIT | PYNN_4_BIT)) {
        return NULL;
    }
    const pynn_quantization *q = &stored->tensor.quantization;
    bool fits = (q->count <= 1 || q->axis == channels_of(op, layer).axis) &&
                (!pynn_is_compact(&stored->tensor) || is_matrix_product(&layer->node));
    return fits ? stored : NULL;
}

/* ---- A bias that is added afterwards ---- */

/* The constant behind a term, which may be reshaped or, as for an integer layer, be int32. */
static pynn_slot *as_bias(pynn_onnx_op *op, pynn_slot *term)
{
    if (pynn_onnx_is(op, pynn_onnx_stored(op, term), PYNN_DTYPE(PYNN_INT32))) {
        return term;
    }
    term = (term->layer->node.type->flags & PYNN_VIEW) != 0 ? term->layer->inputs[0].source : term;
    return pynn_onnx_is_constant(term) && pynn_onnx_is(op, term, PYNN_FLOATS) ? term : NULL;
}

static pynn_slot *as_vector(pynn_onnx_op *op, pynn_slot *bias)
{
    pynn_tensor vector = bias->tensor;
    vector.shape = (pynn_shape){1, {pynn_elements(&vector)}};
    return pynn_onnx_is_constant(bias) && bias->tensor.shape.rank != 1
               ? pynn_onnx_view_constant(op, &vector, bias->layer->buffer)
               : bias;
}

static bool lacks_bias(pynn_onnx_op *op, const pynn_slot *result)
{
    const pynn_layer *layer = result->layer;
    if (!layer->node.type->traits.linear || layer->node.inputs[PYNN_BIAS] != NULL) {
        return false;
    }
    return (pynn_is_quantized(layer->node.inputs[PYNN_WEIGHTS]) ||
            stored_weights(op, layer) != NULL) &&
           pynn_dtype_in(result->tensor.dtype, PYNN_FLOATS) && pynn_onnx_has_one_reader(result);
}

void pynn_onnx_take_bias(pynn_onnx_op *op, pynn_layer *sum)
{
    for (int32_t side = 0; side < 2; side++) {
        pynn_slot *result = sum->inputs[side].source;
        pynn_slot *term = sum->inputs[1 - side].source;
        pynn_slot *bias = lacks_bias(op, result) ? as_bias(op, term) : NULL;
        if (bias == NULL || bias->tensor.dtype != result->tensor.dtype) {
            continue;
        }
        channels c = channels_of(op, result->layer);
        const pynn_shape *shape = &term->tensor.shape;
        int32_t axis = shape->rank - 1 - c.trailing;
        bool keeps_rank = shape->rank == 1 || shape->rank <= result->tensor.shape.rank;
        if (keeps_rank && c.trailing >= 0 && axis >= 0 && c.count > 0 &&
            shape->dims[axis] == c.count && pynn_elements(&bias->tensor) == c.count) {
            pynn_onnx_connect(op, result->layer, PYNN_BIAS, as_vector(op, bias));
            pynn_replace(sum->outputs, result);
            pynn_layer_remove(sum);
            return;
        }
    }
}

/* ---- Integer operands ---- */

typedef struct {
    pynn_slot *data;
    pynn_slot *weights;
    channels channels;
    double headroom; /* the largest bias with which no sum can leave 32 bits */
} operands;

static double largest_step(const pynn_tensor *stored)
{
    pynn_range range = pynn_dtype_range(stored->dtype);
    int64_t largest = 0;
    for (int32_t i = 0; i < stored->quantization.count; i++) {
        int32_t zero_point = pynn_zero_point(stored, i);
        largest = pynn_max(largest, pynn_max(range.high - zero_point, zero_point - range.low));
    }
    return (double)largest;
}

static bool find_operands(pynn_onnx_op *op, const pynn_layer *layer, operands *o)
{
    o->data = pynn_onnx_stored_bytes(op, layer->inputs[PYNN_DATA].source);
    o->weights = stored_weights(op, layer);
    if (o->data == NULL || o->weights == NULL || pynn_tensor_blocks(&o->weights->tensor) != NULL) {
        return false;
    }
    o->channels = channels_of(op, layer);
    const pynn_tensor *weights = &o->weights->tensor;
    int32_t first =
        is_matrix_product(&layer->node) ? (int32_t)pynn_max(weights->shape.rank - 2, 0) : 0;
    double terms = (double)pynn_shape_product(&weights->shape, first, weights->shape.rank) /
                   fmax(o->channels.count, 1);
    o->headroom =
        INT32_MAX - fmax(terms, 0) * largest_step(&o->data->tensor) * largest_step(weights);
    return o->headroom >= 0;
}

static float sum_scale(const operands *o, int32_t channel)
{
    return pynn_scale(&o->data->tensor, 0) * pynn_scale(&o->weights->tensor, channel);
}

/* One channel's bias in steps of its sum. A stored one has that scale, but for its last bit. */
static double bias_steps(const operands *o, const pynn_tensor *bias, int32_t channel)
{
    float step = sum_scale(o, channel);
    if (pynn_is_quantized(bias) && fabsf(pynn_scale(bias, channel) - step) <= step * 0x1p-22F) {
        return (double)(pynn_load_integer(bias, channel) - pynn_zero_point(bias, channel));
    }
    double real = pynn_load_real(bias, channel);
    return real != 0 ? rint(real / step) : 0;
}

/* The headroom of one channel, from its own weights. Quantizers give a channel whose weights are
 * next to nothing a bias at the very end of the range. */
static double channel_headroom(pynn_onnx_op *op, const operands *o, int32_t channel)
{
    const pynn_tensor *weights = &o->weights->tensor;
    int32_t outer = pynn_shape_product(&weights->shape, 0, o->channels.axis);
    int32_t inner = pynn_shape_product(&weights->shape, o->channels.axis + 1, weights->shape.rank);
    if (weights->data == NULL ||
        !pynn_onnx_check(op, pynn_onnx_expand(op->reader, (size_t)outer * inner))) {
        return o->headroom;
    }
    int64_t total = 0;
    for (size_t i = 0; i < (size_t)outer * inner; i++) {
        size_t index = (i / inner * o->channels.count + channel) * inner + i % inner;
        total += llabs(pynn_load_integer(weights, index) - pynn_zero_point(weights, channel));
    }
    return INT32_MAX - (double)total * largest_step(&o->data->tensor);
}

/* NULL if the bias is computed, or too large. */
static pynn_slot *integer_bias(pynn_onnx_op *op, const operands *o, pynn_slot *real)
{
    pynn_slot *stored = pynn_onnx_stored(op, real);
    const pynn_tensor *bias = pynn_onnx_info(op, stored != NULL ? stored : real);
    int32_t count = o->channels.count;
    if (bias->data == NULL || pynn_is_compact(bias) || pynn_elements(bias) != count) {
        return NULL;
    }
    int32_t scale_count = o->weights->tensor.quantization.count;
    float *scales = pynn_onnx_alloc(op, scale_count, sizeof *scales);
    int32_t *zero_points = pynn_onnx_alloc(op, scale_count, sizeof *zero_points);
    bool fits =
        zero_points != NULL && (bias->quantization.count <= 1 || bias->quantization.count == count);
    for (int32_t i = 0; fits && i < count; i++) {
        scales[i % scale_count] = sum_scale(o, i);
        double size = fabs(bias_steps(o, bias, i));
        fits = size <= o->headroom || size <= channel_headroom(op, o, i);
    }
    pynn_tensor info = {PYNN_INT32, {1, {count}}, {scale_count, 0, scales, zero_points}};
    pynn_slot *result = fits ? pynn_onnx_new_constant(op, &info) : NULL;
    for (int32_t i = 0; result != NULL && i < count; i++) {
        pynn_store_integer(&result->tensor, i, (int64_t)bias_steps(o, bias, i));
    }
    return result;
}

static void connect_operands(pynn_onnx_op *op, pynn_layer *layer, const operands *o,
                             pynn_slot *bias)
{
    pynn_onnx_connect(op, layer, PYNN_DATA, o->data);
    pynn_onnx_connect(op, layer, PYNN_WEIGHTS, o->weights);
    pynn_onnx_connect(op, layer, PYNN_BIAS, bias);
    *pynn_arithmetic_member(layer->node.type, layer->node.descriptor) = PYNN_ARITHMETIC_ONNX;
}

bool pynn_onnx_connect_integers(pynn_onnx_op *op, pynn_layer *layer, const pynn_tensor *encoding)
{
    operands o;
    if (!find_operands(op, layer, &o)) {
        return false;
    }
    for (int32_t i = 0; i < o.weights->tensor.quantization.count; i++) {
        if (!isfinite(sum_scale(&o, i) / pynn_scale(encoding, 0))) {
            return false;
        }
    }
    pynn_slot *real = layer->inputs[PYNN_BIAS].source;
    pynn_slot *bias = real != NULL ? integer_bias(op, &o, real) : NULL;
    if (real != NULL && bias == NULL) {
        return false;
    }
    connect_operands(op, layer, &o, bias);
    return true;
}

/* ---- A real result ---- */

/* The layer gives its sums, which others then scale and add the bias to. */
static void scale_afterwards(pynn_onnx_op *op, pynn_layer *layer, const operands *o)
{
    int32_t count = o->weights->tensor.quantization.count;
    pynn_slot *scales = pynn_onnx_new_constant(op, &(pynn_tensor){PYNN_FLOAT32, {1, {count}}});
    for (int32_t i = 0; scales != NULL && i < count; i++) {
        pynn_store_real(&scales->tensor, i, sum_scale(o, i));
    }
    pynn_slot *bias = layer->inputs[PYNN_BIAS].source;
    pynn_dtype dtype = pynn_onnx_info(op, layer->outputs)->dtype;
    pynn_slot *cast =
        pynn_onnx_typed_layer(op, &pynn_type_cast, NULL, PYNN_FROM(NULL), PYNN_FLOAT32);
    pynn_slot *y = pynn_onnx_mul(op, cast, pynn_onnx_column(op, scales, o->channels.trailing));
    if (bias != NULL) {
        bias = pynn_onnx_column(op, pynn_onnx_cast(op, bias, PYNN_FLOAT32), o->channels.trailing);
        y = pynn_onnx_add(op, y, bias);
    }
    if (dtype != PYNN_FLOAT32) {
        y = pynn_onnx_typed_layer(op, &pynn_type_cast, NULL, PYNN_FROM(y), dtype);
    }
    if (pynn_onnx_ok(op)) {
        pynn_onnx_hand_over(layer->outputs, y);
        connect_operands(op, layer, o, NULL);
        pynn_onnx_connect(
            op, cast->layer, 0,
            pynn_onnx_declare(op, layer->outputs, PYNN_INT32, (pynn_quantization){0}));
    }
}

void pynn_onnx_keep_integers(pynn_onnx_op *op, pynn_layer *layer)
{
    operands o;
    if (find_operands(op, layer, &o) && o.channels.trailing >= 0) {
        scale_afterwards(op, layer, &o);
    } else if (pynn_onnx_is_constant(o.weights)) {
        pynn_onnx_connect(op, layer, PYNN_WEIGHTS, o.weights);
    }
}

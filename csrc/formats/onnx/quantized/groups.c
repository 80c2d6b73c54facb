#include "formats/onnx/quantized/groups.h"

#include "layers/conversion/quantize.h"
#include "layers/shape/reshape.h"
#include "layers/spatial/pooling.h"
#include "rewrite/edits.h"
#include "tensor/elements.h"

#include <math.h>

/* The Quantize layers that may yet move up. */
typedef struct {
    pynn_layer **layers;
    size_t count;
    size_t most; /* that it has ever held */
} pending_layers;

static void push(pynn_onnx_op *op, pending_layers *pending, pynn_layer *layer)
{
    if (pending->count == pending->most) {
        pending->layers = pynn_region_grow(&op->reader->region, pending->layers, pending->most++,
                                           sizeof(pynn_layer *), op->error);
    }
    if (pynn_onnx_check(op, pending->layers != NULL ? PYNN_OK : pynn_failure(op->error))) {
        pending->layers[pending->count++] = layer;
    }
}

/* ---- Layers that compute ---- */

/* Connects the first inputs to their bytes, if all have some of the result's type. */
static bool connect_bytes(pynn_onnx_op *op, pynn_layer *layer, int32_t count,
                          const pynn_tensor *encoding)
{
    pynn_slot *stored[2];
    for (int32_t i = 0; i < count; i++) {
        stored[i] = pynn_onnx_stored_bytes(op, layer->inputs[i].source);
        if (stored[i] == NULL || stored[i]->tensor.dtype != encoding->dtype) {
            return false;
        }
    }
    for (int32_t i = 0; i < count; i++) {
        pynn_onnx_connect(op, layer, i, stored[i]);
    }
    *pynn_arithmetic_member(layer->node.type, layer->node.descriptor) = PYNN_ARITHMETIC_ONNX;
    return true;
}

/* The mean of each image's pixels is a pooling, which has ONNX's rounding. */
static pynn_slot *average_pixels(pynn_onnx_op *op, const pynn_layer *mean,
                                 const pynn_tensor *encoding)
{
    enum { ROW = 0x4, NCHW_IMAGE = 0xC, NHWC_IMAGE = 0x6 };
    const pynn_reduce *d = mean->node.descriptor;
    pynn_slot *x = pynn_onnx_stored_bytes(op, mean->inputs[0].source);
    int32_t rank = pynn_onnx_rank(op, x);
    uint32_t axes;
    pynn_error refusal;
    if (d->function != PYNN_REDUCE_MEAN || rank < 3 || x->tensor.dtype != encoding->dtype ||
        pynn_node_check(&mean->node, &refusal) != PYNN_OK ||
        !pynn_reduce_axes(&mean->node, &axes) ||
        !(rank == 3 ? axes == ROW : rank == 4 && (axes == NCHW_IMAGE || axes == NHWC_IMAGE))) {
        return NULL;
    }
    pynn_pooling whole = {PYNN_POOL_AVERAGE, .layout = axes == NHWC_IMAGE ? PYNN_NHWC : PYNN_NCHW,
                          .arithmetic = PYNN_ARITHMETIC_ONNX};
    x = rank == 3 ? pynn_onnx_unsqueeze(op, x, 2) : x;
    pynn_slot *y = pynn_onnx_layer(op, &pynn_type_pooling2d, &whole, PYNN_FROM(x));
    y = pynn_onnx_declare(op, y, encoding->dtype, encoding->quantization);
    if (d->keep_dims) {
        return rank == 3 ? pynn_onnx_squeeze(op, y, 2) : y;
    }
    pynn_squeeze pixels = {axes == NHWC_IMAGE ? PYNN_LIST(1, 2) : PYNN_LIST(2, 3)};
    return pynn_onnx_layer(op, &pynn_type_squeeze, &pixels, PYNN_FROM(y));
}

/* Whether the layer now reads integers, and can give a result like `encoding`. */
static bool compute_in_integers(pynn_onnx_op *op, pynn_layer *layer, const pynn_tensor *encoding)
{
    const pynn_node *node = &layer->node;
    if (pynn_onnx_is_product(node)) {
        return pynn_onnx_connect_integers(op, layer, encoding);
    }
    if (node->type == &pynn_type_elementwise_binary) {
        const pynn_binary *d = node->descriptor;
        return d->function <= PYNN_BINARY_MUL && connect_bytes(op, layer, 2, encoding);
    }
    bool has_one_input = node->type == &pynn_type_activation ||
                         node->type == &pynn_type_pooling2d || node->type == &pynn_type_pooling3d;
    return has_one_input && connect_bytes(op, layer, 1, encoding);
}

/* ---- Moving a Quantize up ---- */

/* Lets `result` stand for a Quantize, which goes. */
static void replace(pynn_layer *quantize, pynn_slot *result)
{
    if (result != NULL) {
        pynn_slot_redirect(quantize->outputs, result);
        pynn_layer_remove(quantize);
    }
}

/* The layer before a Quantize gives that one's result, and no longer the file's float value. */
static void absorb(pynn_onnx_op *op, pynn_layer *layer, pynn_layer *quantize)
{
    const pynn_tensor *encoding = &quantize->outputs[0].tensor;
    layer->outputs[0].name = quantize->outputs[0].name;
    layer->outputs[0].number = PYNN_UNKNOWN;
    replace(quantize,
            pynn_onnx_declare(op, layer->outputs, encoding->dtype, encoding->quantization));
}

static void quantize_inputs(pynn_onnx_op *op, pynn_layer *layer, int32_t count,
                            const pynn_layer *quantize, pending_layers *pending)
{
    const pynn_tensor *encoding = &quantize->outputs[0].tensor;
    for (int32_t i = 0; i < count; i++) {
        pynn_slot *stored = pynn_onnx_layer(op, &pynn_type_quantize, quantize->node.descriptor,
                                            PYNN_FROM(layer->inputs[i].source));
        if (pynn_onnx_declare(op, stored, encoding->dtype, encoding->quantization) != NULL) {
            pynn_layer_move_before(stored->layer, layer);
            pynn_onnx_connect(op, layer, i, stored);
            push(op, pending, stored->layer);
        }
    }
}

/* Quantizing keeps the order of values, so a clamp may come after it. Often it then does nothing.
 */
static bool pass_clamp(pynn_onnx_op *op, pynn_layer *clamp, pynn_layer *quantize,
                       pending_layers *pending)
{
    const pynn_tensor *encoding = &quantize->outputs[0].tensor;
    pynn_activation *d = pynn_onnx_descriptor(clamp);
    pynn_bounds bounds;
    if (!pynn_activation_bounds(d, &bounds) || !(bounds.low <= bounds.high)) {
        return false;
    }
    pynn_range all = pynn_dtype_range(encoding->dtype);
    pynn_range kept = {pynn_quantize_to_even(encoding, 0, bounds.low),
                       pynn_quantize_to_even(encoding, 0, bounds.high)};
    if (kept.low == all.low && kept.high == all.high) {
        pynn_slot_redirect(clamp->outputs, clamp->inputs[0].source);
        pynn_layer_remove(clamp);
        push(op, pending, quantize);
        return true;
    }
    /* A layer that takes over a clamp rounds its bounds the other way at a tie. */
    if (kept.low != pynn_quantize(encoding, 0, bounds.low) ||
        kept.high != pynn_quantize(encoding, 0, bounds.high)) {
        float scale = pynn_scale(encoding, 0);
        int32_t zero_point = pynn_zero_point(encoding, 0);
        *d =
            (pynn_activation){PYNN_ACTIVATION_BOUNDED_RELU, scale * (float)(kept.high - zero_point),
                              scale * (float)(kept.low - zero_point)};
    }
    d->arithmetic = PYNN_ARITHMETIC_ONNX;
    quantize_inputs(op, clamp, 1, quantize, pending);
    absorb(op, clamp, quantize);
    return true;
}

/* A Quantize of what was dequantized reads the integers, and goes if it would give them back. */
static void requantize(pynn_onnx_op *op, pynn_layer *quantize, pynn_slot *stored)
{
    const pynn_tensor *encoding = &quantize->outputs[0].tensor;
    if (quantize->node.inputs[0]->dtype != PYNN_FLOAT32) {
        return;
    }
    if (pynn_same_encoding(&stored->tensor, encoding) &&
        isnormal(pynn_scale(encoding, 0) * UINT16_MAX)) {
        replace(quantize, stored);
    } else if (pynn_onnx_is(op, stored, PYNN_8_BIT) && stored->tensor.quantization.count == 1 &&
               pynn_scale(&stored->tensor, 0) > 0) {
        pynn_onnx_connect(op, quantize, 0, stored);
    }
}

static void move_up(pynn_onnx_op *op, pynn_layer *quantize, pending_layers *pending)
{
    const pynn_tensor *encoding = pynn_onnx_info(op, quantize->outputs);
    pynn_slot *real = quantize->inputs[0].source;
    pynn_layer *layer = real->layer;
    const pynn_node *node = &layer->node;
    pynn_slot *stored = pynn_onnx_stored(op, real);
    if (stored != NULL) {
        requantize(op, quantize, stored);
        return;
    }
    if (!pynn_onnx_ok(op) || node->output_count != 1 || node->input_count == 0 ||
        !pynn_onnx_has_one_reader(real) ||
        !pynn_onnx_is(op, layer->inputs[0].source, PYNN_FLOATS) ||
        (node->type == &pynn_type_activation && pass_clamp(op, layer, quantize, pending))) {
        return;
    }
    int32_t moved = pynn_onnx_moved_inputs(node, true);
    if (moved > 1 || (moved == 1 && pynn_onnx_has_one_reader(layer->inputs[0].source))) {
        quantize_inputs(op, layer, moved, quantize, pending);
        absorb(op, layer, quantize);
    } else if (moved > 0 || !pynn_dtype_in(encoding->dtype, PYNN_8_BIT)) {
        return;
    } else if (node->type == &pynn_type_reduce) {
        pynn_slot *average = average_pixels(op, layer, encoding);
        if (average != NULL) {
            average->layer->node.name = node->name;
            replace(quantize, average);
            pynn_slot_redirect(real, average);
            pynn_layer_remove(layer);
        }
    } else if (compute_in_integers(op, layer, encoding)) {
        absorb(op, layer, quantize);
    }
}

/* ---- The sweeps ---- */

/* Only the last of several labels counts. */
static void merge_labels(pynn_onnx_op *op, pynn_layer *copy)
{
    pynn_slot *source = copy->inputs[0].source;
    if (source->layer->node.type == &pynn_type_mem_copy) {
        source = source->layer->inputs[0].source;
        pynn_onnx_connect(op, copy, 0, source);
    }
    if (pynn_is_quantized(&copy->outputs[0].declared) &&
        pynn_same_encoding(pynn_onnx_info(op, source), &copy->outputs[0].declared)) {
        pynn_slot_redirect(copy->outputs, source);
        pynn_layer_remove(copy);
    }
}

static void visit(pynn_onnx_op *op, pynn_layer *layer, pending_layers *pending)
{
    const pynn_node *node = &layer->node;
    pynn_onnx_info(op, pynn_layer_output(layer, 0));
    if (!pynn_onnx_ok(op) || node->input_count == 0 || node->inputs[0] == NULL) {
        return;
    }
    pynn_slot *stored = pynn_onnx_stored(op, layer->inputs[0].source);
    if (node->type == &pynn_type_mem_copy) {
        merge_labels(op, layer);
    } else if (node->type == &pynn_type_quantize) {
        push(op, pending, layer);
        while (pynn_onnx_ok(op) && pending->count > 0) {
            move_up(op, pending->layers[--pending->count], pending);
        }
    } else if (node->type == &pynn_type_shape) {
        if (stored != NULL && !pynn_onnx_is_constant(stored)) {
            pynn_onnx_connect(op, layer, 0, stored);
        }
    } else if (node->type == &pynn_type_elementwise_binary) {
        if (((const pynn_binary *)node->descriptor)->function == PYNN_BINARY_ADD) {
            pynn_onnx_take_bias(op, layer);
        }
    } else {
        pynn_onnx_move_integers(op, layer);
    }
}

static bool converts(const pynn_layer *layer)
{
    const pynn_layer_type *type = layer->node.type;
    return type == &pynn_type_quantize || type == &pynn_type_dequantize ||
           type == &pynn_type_dynamic_quantize || type == &pynn_type_mem_copy;
}

/* The integers take the name that the file gives them. */
static void remove_if_unread(pynn_layer *layer)
{
    for (int32_t i = 0; i < layer->node.output_count; i++) {
        if (layer->outputs[i].connection_count > 0) {
            return;
        }
    }
    pynn_slot *source = layer->inputs[0].source;
    if (layer->node.type == &pynn_type_mem_copy && source->number == PYNN_UNKNOWN) {
        pynn_replace(layer->outputs, source);
    }
    pynn_layer_remove(layer);
}

pynn_status pynn_onnx_make_integer_layers(pynn_onnx_reader *reader, pynn_network *network)
{
    bool quantized = false;
    for (const pynn_layer *layer = network->first_layer; layer != NULL; layer = layer->next) {
        quantized |= converts(layer) || (layer->node.type == &pynn_type_constant &&
                                         pynn_is_quantized(layer->node.outputs[0]));
    }
    pynn_onnx_node node = {0};
    pynn_onnx_op op = {reader, network, &node, .error = reader->error};
    pending_layers pending = {0};
    for (int32_t sweep = 0; quantized && sweep < 2; sweep++) {
        for (pynn_layer *layer = network->first_layer, *next; layer != NULL && pynn_onnx_ok(&op);
             layer = next) {
            next = layer->next;
            node.name = layer->node.name;
            if (sweep == 0) {
                visit(&op, layer, &pending);
            } else if (pynn_onnx_is_product(&layer->node)) {
                pynn_onnx_keep_integers(&op, layer);
            }
        }
    }
    for (pynn_layer *layer = network->last_layer, *previous; layer != NULL && pynn_onnx_ok(&op);
         layer = previous) {
        previous = layer->previous;
        if (converts(layer)) {
            remove_if_unread(layer);
        }
    }
    return op.status;
}

/* Layers that only choose among values do so before those are dequantized. */
#include "formats/onnx/quantized/groups.h"
#include "layers/matrix/fully_connected.h"
#include "layers/movement/pad.h"
#include "layers/movement/reorder.h"
#include "layers/movement/transpose.h"
#include "layers/spatial/interpolate.h"
#include "layers/spatial/pooling.h"
#include "layers/spatial/resize.h"
#include "rewrite/edits.h"
#include "tensor/blocks.h"

static bool chooses_values(const pynn_node *node, bool real)
{
    const pynn_layer_type *type = node->type;
    if (type == &pynn_type_pad) {
        const pynn_pad *d = node->descriptor;
        return d->mode != PYNN_PAD_CONSTANT ||
               (real && d->value == 0 && node->inputs[PYNN_PAD_VALUE] == NULL);
    }
    if (type == &pynn_type_pooling2d || type == &pynn_type_pooling3d) {
        return ((const pynn_pooling *)node->descriptor)->kind == PYNN_POOL_MAX;
    }
    if (type == &pynn_type_resize) {
        return ((const pynn_resize *)node->descriptor)->method == PYNN_RESIZE_NEAREST;
    }
    if (type == &pynn_type_interpolate) {
        const pynn_interpolate *d = node->descriptor;
        return d->method == PYNN_SAMPLE_NEAREST && d->coordinates != PYNN_CROP_AND_RESIZE;
    }
    if (type == &pynn_type_reduce) {
        pynn_reduce_function function = ((const pynn_reduce *)node->descriptor)->function;
        return function == PYNN_REDUCE_MAX || function == PYNN_REDUCE_MIN;
    }
    return type == &pynn_type_depth_to_space || type == &pynn_type_space_to_depth ||
           (type != &pynn_type_mem_copy && pynn_traits_of(node).moves_elements);
}

int32_t pynn_onnx_moved_inputs(const pynn_node *node, bool real)
{
    if (node->input_count == 0 || node->inputs[0] == NULL || !chooses_values(node, real)) {
        return 0;
    }
    return (node->type->flags & PYNN_VARIADIC) != 0 ? node->input_count : 1;
}

/* ---- Constants ---- */

/* Where a view has the axis `axis` of its input, or -1. */
static int32_t axis_in_view(const pynn_shape *from, int32_t axis, const pynn_shape *to)
{
    for (int32_t i = 0; i < to->rank; i++) {
        if (to->dims[i] == from->dims[axis] &&
            pynn_shape_product(to, 0, i) == pynn_shape_product(from, 0, axis)) {
            return i;
        }
    }
    return -1;
}

/* Where the output has the quantized axis, unchanged, or -1. */
static int32_t axis_after(const pynn_layer *layer, const pynn_tensor *stored)
{
    const pynn_node *node = &layer->node;
    int32_t axis = stored->quantization.axis;
    int32_t order[PYNN_MAX_RANK];
    bool varies = stored->quantization.count > 1;
    if ((node->type->flags & PYNN_VIEW) != 0) {
        return varies ? axis_in_view(&stored->shape, axis, &node->outputs[0]->shape) : 0;
    }
    if (pynn_order_of(layer, order)) {
        for (int32_t i = 0; i < stored->shape.rank; i++) {
            if (order[i] == axis) {
                return i;
            }
        }
    }
    if (node->type != &pynn_type_reverse_v2 || node->inputs[1] != NULL) {
        return -1;
    }
    pynn_ints axes = ((const pynn_reverse_v2 *)node->descriptor)->axes;
    for (int32_t i = 0; varies && i < axes.count; i++) {
        if (axes.values[i] == axis || axes.values[i] == axis - stored->shape.rank) {
            return -1;
        }
    }
    return axis;
}

/* The constant that a layer of one output makes of `stored`, or NULL if it would have no scales. */
static pynn_slot *moved_constant(pynn_onnx_op *op, const pynn_layer *layer, const pynn_slot *stored)
{
    pynn_tensor from = stored->tensor;
    pynn_tensor to = {from.dtype, layer->outputs[0].tensor.shape, from.quantization, from.data};
    to.quantization.axis = pynn_shape_is_known(&to.shape) ? axis_after(layer, &from) : -1;
    pynn_error refusal;
    if (to.quantization.axis < 0 || pynn_node_check(&layer->node, &refusal) != PYNN_OK) {
        return NULL;
    }
    if ((layer->node.type->flags & PYNN_VIEW) != 0) {
        return pynn_onnx_view_constant(op, &to, stored->layer->buffer);
    }
    pynn_slot *result = pynn_onnx_new_constant(op, &to);
    if (result != NULL) {
        to = (pynn_tensor){to.dtype, to.shape, .data = result->tensor.data};
        from.quantization = to.quantization;
        pynn_node node = layer->node;
        node.inputs = (const pynn_tensor *[]){&from, NULL};
        node.outputs = (pynn_tensor *[]){&to};
        pynn_region scratch = {0};
        pynn_onnx_check(op, pynn_node_run(&node, &(pynn_context){.scratch = &scratch}, op->error));
        pynn_region_release(&scratch);
    }
    return result;
}

/* A FullyConnected takes a matrix either way round, which saves the copy. */
static void skip_transposition(pynn_onnx_op *op, const pynn_layer *layer)
{
    int32_t order[PYNN_MAX_RANK];
    if (layer->node.inputs[0]->shape.rank != 2 || !pynn_order_of(layer, order) || order[0] != 1) {
        return;
    }
    for (pynn_connection *c = layer->outputs[0].first_connection, *next; c != NULL; c = next) {
        next = c->next;
        if (c->layer->node.type == &pynn_type_fully_connected &&
            c == &c->layer->inputs[PYNN_WEIGHTS]) {
            pynn_fully_connected *d = pynn_onnx_descriptor(c->layer);
            d->transpose_weights = !d->transpose_weights;
            pynn_onnx_connect(op, c->layer, PYNN_WEIGHTS, layer->inputs[0].source);
        }
    }
}

/* Whether it has dealt with a layer whose input is dequantized from the constant `stored`. */
static bool move_constant(pynn_onnx_op *op, pynn_layer *layer, pynn_slot *stored)
{
    pynn_slot *output = layer->outputs;
    pynn_dtype dtype = output->tensor.dtype;
    if (layer->node.type == &pynn_type_gather && stored->tensor.dtype != PYNN_INT32 &&
        (stored->tensor.quantization.count != 1 || pynn_is_compact(&stored->tensor))) {
        pynn_onnx_connect(op, layer, 0, stored);
        pynn_onnx_declare(op, output, dtype, (pynn_quantization){0});
        return true;
    }
    bool was_read = output->connection_count > 0;
    skip_transposition(op, layer);
    if (!was_read || output->connection_count > 0) {
        pynn_slot *moved =
            pynn_is_compact(&stored->tensor) ? NULL : moved_constant(op, layer, stored);
        if (moved == NULL) {
            return false;
        }
        pynn_slot *real =
            pynn_onnx_typed_layer(op, &pynn_type_dequantize, NULL, PYNN_FROM(moved), dtype);
        if (real == NULL) {
            return true;
        }
        pynn_layer_move_before(moved->layer, layer);
        pynn_layer_move_before(real->layer, layer);
        pynn_replace(output, real);
    }
    pynn_layer_remove(layer);
    return true;
}

/* ---- Any tensor ---- */

/* The integers of one positive scale from which a Dequantize, or a MemCopy that drops their
 * quantization, makes a slot. */
static pynn_slot *encoded_source(pynn_onnx_op *op, const pynn_slot *slot)
{
    const pynn_layer *layer = slot != NULL ? slot->layer : NULL;
    if (layer == NULL || pynn_is_quantized(&slot->tensor) ||
        (layer->node.type != &pynn_type_dequantize && layer->node.type != &pynn_type_mem_copy)) {
        return NULL;
    }
    pynn_slot *source = layer->inputs[0].source;
    return pynn_onnx_is(op, source, PYNN_QUANTIZED) && source->tensor.quantization.count == 1 &&
                   pynn_scale(&source->tensor, 0) > 0
               ? source
               : NULL;
}

void pynn_onnx_move_integers(pynn_onnx_op *op, pynn_layer *layer)
{
    const pynn_slot *first = layer->inputs[0].source;
    const pynn_layer_type *decoder = first->layer->node.type;
    int32_t count = pynn_onnx_moved_inputs(&layer->node, decoder == &pynn_type_dequantize);
    pynn_slot *stored = pynn_onnx_stored(op, first);
    if (count == 1 && layer->node.output_count == 1 && pynn_onnx_is_constant(stored) &&
        move_constant(op, layer, stored)) {
        return;
    }
    stored = count > 0 ? encoded_source(op, first) : NULL;
    for (int32_t i = 1; stored != NULL && i < count; i++) {
        const pynn_slot *other = layer->inputs[i].source;
        const pynn_slot *source = encoded_source(op, other);
        if (source == NULL || other->tensor.dtype != first->tensor.dtype ||
            !pynn_same_encoding(&source->tensor, &stored->tensor)) {
            return;
        }
    }
    if (stored == NULL || !pynn_dtype_in(stored->tensor.dtype, layer->node.type->dtypes)) {
        return;
    }
    pynn_tensor encoding = stored->tensor;
    pynn_dtype dtype = first->tensor.dtype;
    for (int32_t i = 0; i < count; i++) {
        pynn_onnx_connect(op, layer, i, layer->inputs[i].source->layer->inputs[0].source);
    }
    for (int32_t i = 0; i < layer->node.output_count; i++) {
        pynn_slot *moved =
            pynn_onnx_declare(op, &layer->outputs[i], encoding.dtype, encoding.quantization);
        pynn_slot *decoded = pynn_onnx_typed_layer(op, decoder, NULL, PYNN_FROM(NULL), dtype);
        if (decoded != NULL) {
            pynn_layer_move_before(decoded->layer, layer);
            pynn_layer_move_before(layer, decoded->layer);
            pynn_onnx_hand_over(moved, decoded);
            pynn_onnx_connect(op, decoded->layer, 0, moved);
        }
    }
}

/* Adding a node's layers and constants. */
#include "formats/onnx/op.h"
#include "tensor/elements.h"

#include <stdio.h>

/* About what a layer takes in memory. A node of a few bytes may become thousands of them. */
enum { LAYER_BYTES = 1024 };

static bool afford_layer(pynn_onnx_op *op, size_t data_bytes)
{
    return pynn_onnx_ok(op) &&
           pynn_onnx_check(op,
                           pynn_onnx_expand(op->reader, pynn_size_add(LAYER_BYTES, data_bytes)));
}

/* A node's inner layers are named after it and their types. Those that give its outputs are
 * renamed once it is translated. */
typedef struct {
    char text[256];
} layer_name;

static layer_name name_of(const pynn_onnx_op *op, const pynn_layer_type *type)
{
    layer_name name;
    (void)snprintf(name.text, sizeof name.text, "%.200s:%s", op->node->name, type->name);
    return name;
}

pynn_onnx_sources pynn_onnx_inputs(pynn_onnx_op *op)
{
    int32_t count = op->node->inputs.count;
    pynn_slot **slots = pynn_onnx_alloc(op, count, sizeof(pynn_slot *));
    for (int32_t i = 0; slots != NULL && i < count; i++) {
        slots[i] = pynn_onnx_input(op, i);
    }
    return (pynn_onnx_sources){slots, slots != NULL ? count : 0};
}

pynn_slot *pynn_onnx_layer(pynn_onnx_op *op, const pynn_layer_type *type, const void *descriptor,
                           pynn_onnx_sources sources)
{
    pynn_layer *layer;
    if (!afford_layer(op, 0) ||
        !pynn_onnx_check(op, pynn_network_add(op->network, type, descriptor, sources.slots,
                                              sources.count, name_of(op, type).text, &layer,
                                              op->error))) {
        return NULL;
    }
    return pynn_layer_output(layer, 0);
}

pynn_slot *pynn_onnx_declare(pynn_onnx_op *op, pynn_slot *slot, pynn_dtype dtype,
                             pynn_quantization quantization)
{
    if (slot != NULL && pynn_onnx_ok(op)) {
        pynn_tensor info = {dtype, slot->declared.shape, quantization};
        pynn_onnx_check(op, pynn_slot_declare(slot, &info, op->error));
    }
    return pynn_onnx_ok(op) ? slot : NULL;
}

pynn_slot *pynn_onnx_typed_layer(pynn_onnx_op *op, const pynn_layer_type *type,
                                 const void *descriptor, pynn_onnx_sources sources,
                                 pynn_dtype dtype)
{
    return pynn_onnx_declare(op, pynn_onnx_layer(op, type, descriptor, sources), dtype,
                             (pynn_quantization){0});
}

pynn_slot *pynn_onnx_sibling(pynn_slot *first, int32_t output)
{
    return first != NULL ? pynn_layer_output(first->layer, output) : NULL;
}

void pynn_onnx_emit(pynn_onnx_op *op, const pynn_layer_type *type, const void *descriptor)
{
    pynn_slot *first = pynn_onnx_layer(op, type, descriptor, pynn_onnx_inputs(op));
    for (int32_t i = 0; i < op->node->outputs.count; i++) {
        pynn_onnx_output(op, i, pynn_onnx_sibling(first, i));
    }
}

/* ---- Constants ---- */

static pynn_slot *add_constant(pynn_onnx_op *op, const pynn_tensor *value, pynn_buffer *owner)
{
    pynn_slot *slot = NULL;
    if (pynn_onnx_ok(op)) {
        pynn_onnx_check(op, pynn_network_add_constant(op->network,
                                                      name_of(op, &pynn_type_constant).text, value,
                                                      owner, &slot, op->error));
    }
    return pynn_onnx_ok(op) ? slot : NULL;
}

static bool afford(pynn_onnx_op *op, const pynn_tensor *info)
{
    return pynn_onnx_ok(op) && pynn_onnx_check(op, pynn_tensor_check(info, op->error)) &&
           afford_layer(op, pynn_tensor_bytes(info));
}

pynn_slot *pynn_onnx_add_constant(pynn_onnx_op *op, const pynn_tensor *value)
{
    return afford(op, value) ? add_constant(op, value, NULL) : NULL;
}

pynn_slot *pynn_onnx_new_constant(pynn_onnx_op *op, const pynn_tensor *info)
{
    pynn_buffer *buffer;
    if (!afford(op, info) ||
        !pynn_onnx_check(op, pynn_buffer_create(pynn_tensor_bytes(info), &buffer, op->error))) {
        return NULL;
    }
    pynn_tensor value = *info;
    value.data = pynn_buffer_data(buffer);
    pynn_slot *slot = add_constant(op, &value, buffer);
    pynn_buffer_release(buffer);
    return slot;
}

pynn_slot *pynn_onnx_scalar(pynn_onnx_op *op, const pynn_slot *like, double value)
{
    pynn_dtype dtype = pynn_onnx_info(op, like)->dtype;
    pynn_slot *slot = pynn_onnx_new_constant(
        op, &(pynn_tensor){.dtype = dtype != PYNN_DTYPE_UNKNOWN ? dtype : PYNN_FLOAT32});
    if (slot != NULL) {
        pynn_store_real(&slot->tensor, 0, value);
    }
    return slot;
}

pynn_slot *pynn_onnx_vector(pynn_onnx_op *op, pynn_ints values)
{
    pynn_slot *slot = pynn_onnx_new_constant(op, &(pynn_tensor){PYNN_INT64, {1, {values.count}}});
    for (int32_t i = 0; slot != NULL && i < values.count; i++) {
        pynn_store_integer(&slot->tensor, i, values.values[i]);
    }
    return slot;
}

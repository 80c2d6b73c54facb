/* What the parts of groups.h share. */
#include "rewrite/edits.h"
#include "formats/onnx/quantized/groups.h"

pynn_slot *pynn_onnx_stored(pynn_onnx_op *op, const pynn_slot *real)
{
    if (real == NULL || real->layer->node.type != &pynn_type_dequantize) {
        return NULL;
    }
    pynn_slot *source = real->layer->inputs[0].source;
    return pynn_is_quantized(pynn_onnx_info(op, source)) ? source : NULL;
}

pynn_slot *pynn_onnx_stored_bytes(pynn_onnx_op *op, const pynn_slot *real)
{
    pynn_slot *stored = pynn_onnx_stored(op, real);
    return pynn_onnx_is(op, stored, PYNN_8_BIT) && stored->tensor.quantization.count == 1 &&
                   pynn_scale(&stored->tensor, 0) > 0
               ? stored
               : NULL;
}

bool pynn_onnx_has_one_reader(const pynn_slot *slot)
{
    enum { MOST_READERS = 32 }; /* so that the question costs little */
    int32_t readers = slot->connection_count;
    if (readers <= MOST_READERS) {
        for (const pynn_connection *c = slot->first_connection; c != NULL; c = c->next) {
            readers -= c->layer->node.type == &pynn_type_shape;
        }
    }
    return readers == 1;
}

void pynn_onnx_connect(pynn_onnx_op *op, pynn_layer *layer, int32_t input, pynn_slot *source)
{
    if (pynn_onnx_ok(op)) {
        pynn_onnx_check(op, pynn_layer_connect(layer, input, source, op->error));
    }
}

void pynn_onnx_hand_over(pynn_slot *slot, pynn_slot *heir)
{
    const char *name = heir->name;
    pynn_replace(slot, heir);
    slot->name = name;
    slot->number = PYNN_UNKNOWN;
}

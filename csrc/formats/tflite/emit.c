/* Adding an operator's layers, and connecting them to its tensors. */
#include "formats/tflite/operator.h"
#include "formats/tflite/option_table.h"
#include "layers/control/custom.h"

pynn_status pynn_tflite_source(pynn_tflite_operator *op, int32_t position, pynn_slot **slot)
{
    *slot = NULL;
    int32_t number = pynn_tflite_operand(op, position);
    if (number < 0 || pynn_has_bit(op->absorbed, position)) {
        return PYNN_OK;
    }
    const pynn_tflite_tensor *tensor = &op->graph->tensors[number];
    if (tensor->slot == NULL &&
        (pynn_tflite_is_handle(tensor) || pynn_tflite_foreign_type(op->graph, number) != NULL)) {
        return PYNN_OK;
    }
    /* Memory for the operator's own use, such as Vela gives an Ethos-U, has no value. */
    if (op->mapping->type == &pynn_type_custom && pynn_tflite_is_scratch(op->graph, number)) {
        return PYNN_OK;
    }
    return pynn_tflite_value(op->graph, number, slot);
}

pynn_status pynn_tflite_add(pynn_tflite_operator *op, const pynn_layer_type *type,
                            const void *descriptor, pynn_slot *const *sources, int32_t count,
                            pynn_layer **layer)
{
    const char *name = "";
    if (op->outputs.count > 0) {
        PYNN_TRY(pynn_fb_text(op->graph->tensors[op->outputs.values[0]].table, TENSOR_NAME,
                              op->region, &name, op->error));
    }
    return pynn_network_add(op->graph->network, type, descriptor, sources, count,
                            name[0] != '\0' ? name : op->name, layer, op->error);
}

pynn_status pynn_tflite_apply(pynn_tflite_operator *op, const pynn_layer_type *type,
                              const void *descriptor, pynn_slot **values, int32_t count)
{
    pynn_layer *layer;
    PYNN_TRY(pynn_tflite_add(op, type, descriptor, values, count, &layer));
    values[0] = &layer->outputs[0];
    return PYNN_OK;
}

/* Layers convert between encodings where these operators do not, so an operand of the outputs'
 * type is first given their quantization, or none if they disagree. */
static pynn_status relabel_sources(pynn_tflite_operator *op, pynn_slot **sources, int32_t count)
{
    pynn_tensor wanted = {0};
    for (int32_t i = 0; i < op->outputs.count; i++) {
        pynn_tensor output;
        PYNN_TRY(
            pynn_tflite_describe(op->graph, op->outputs.values[i], PYNN_TFLITE_NO_SHAPE, &output));
        if (i == 0) {
            wanted = output;
        } else if (output.dtype == wanted.dtype && !pynn_same_encoding(&output, &wanted)) {
            wanted.quantization = (pynn_quantization){0};
        }
    }
    for (int32_t i = 0; i < count && wanted.quantization.count <= 1; i++) {
        const pynn_tensor *given = sources[i] != NULL ? &sources[i]->declared : NULL;
        if (given != NULL && given->dtype == wanted.dtype && given->quantization.count <= 1 &&
            pynn_dtype_in(given->dtype, PYNN_QUANTIZED) && !pynn_same_encoding(given, &wanted)) {
            pynn_layer *cast;
            PYNN_TRY(pynn_network_add(op->graph->network, &pynn_type_bitcast, NULL, &sources[i], 1,
                                      "relabel", &cast, op->error));
            sources[i] = &cast->outputs[0];
            PYNN_TRY(pynn_slot_declare(sources[i], &wanted, op->error));
        }
    }
    return PYNN_OK;
}

pynn_status pynn_tflite_wire(pynn_tflite_operator *op, const void *descriptor,
                             const int32_t *positions, int32_t count, pynn_layer **layer)
{
    pynn_slot **sources = pynn_region_alloc(op->region, count, sizeof(pynn_slot *), op->error);
    PYNN_TRY_POINTER(sources, op->error);
    for (int32_t i = 0; i < count; i++) {
        PYNN_TRY(pynn_tflite_source(op, positions != NULL ? positions[i] : i, &sources[i]));
    }
    if ((op->mapping->flags & PYNN_TFLITE_RAW) != 0) {
        PYNN_TRY(relabel_sources(op, sources, count));
    }
    return pynn_tflite_add(op, op->mapping->type, descriptor, sources, count, layer);
}

pynn_status pynn_tflite_write(pynn_tflite_operator *op, int32_t number, pynn_tflite_trust trust,
                              pynn_slot *slot)
{
    PYNN_TRY(pynn_tflite_define(op->graph, number, trust, slot));
    int32_t variable;
    PYNN_TRY(pynn_tflite_tensor_variable(op->graph, number, &variable));
    return variable == PYNN_UNKNOWN ? PYNN_OK
                                    : pynn_tflite_assign_variable(op->graph, variable, slot);
}

pynn_status pynn_tflite_write_result(pynn_tflite_operator *op, pynn_slot *slot)
{
    PYNN_TRY(pynn_tflite_expect_outputs(op, 1));
    return pynn_tflite_write(op, op->outputs.values[0], PYNN_TFLITE_NO_SHAPE, slot);
}

pynn_status pynn_tflite_write_outputs(pynn_tflite_operator *op, pynn_layer *layer,
                                      pynn_tflite_trust trust)
{
    PYNN_TRY(pynn_tflite_expect_outputs(op, layer->node.output_count));
    for (int32_t i = 0; i < op->outputs.count; i++) {
        PYNN_TRY(pynn_tflite_write(op, op->outputs.values[i], trust, &layer->outputs[i]));
    }
    return PYNN_OK;
}

pynn_status pynn_tflite_emit_wired(pynn_tflite_operator *op, const void *descriptor,
                                   const int32_t *positions, int32_t count)
{
    pynn_layer *layer;
    PYNN_TRY(pynn_tflite_wire(op, descriptor, positions, count, &layer));
    return pynn_tflite_write_outputs(op, layer, PYNN_TFLITE_NO_SHAPE);
}

pynn_status pynn_tflite_emit(pynn_tflite_operator *op, const void *descriptor)
{
    pynn_ints order = op->mapping->order;
    return pynn_tflite_emit_wired(op, descriptor, order.values,
                                  order.count > 0 ? order.count : op->inputs.count);
}

pynn_status pynn_tflite_take_options(pynn_tflite_operator *op, void *descriptor)
{
    return pynn_tflite_read_options(op->options, op->mapping->options, op->mapping->type,
                                    descriptor, op->region, op->error);
}

pynn_status pynn_tflite_emit_with_options(pynn_tflite_operator *op, void *descriptor)
{
    PYNN_TRY(pynn_tflite_take_options(op, descriptor));
    return pynn_tflite_emit(op, descriptor);
}

pynn_status pynn_tflite_emit_opaque(pynn_tflite_operator *op, const void *descriptor)
{
    pynn_layer *layer;
    PYNN_TRY(pynn_tflite_wire(op, descriptor, NULL, op->inputs.count, &layer));
    return pynn_tflite_write_outputs(op, layer, PYNN_TFLITE_SURE_SHAPE);
}

pynn_status pynn_tflite_emit_missing(pynn_tflite_operator *op, const char *cause)
{
    static const pynn_tflite_mapping missing = {.type = &pynn_type_custom};
    op->mapping = &missing;
    op->absorbed = 0;
    op->graph->lacks_operators = true;
    pynn_custom custom = {op->name, pynn_tflite_custom_options(op), op->outputs.count, cause};
    return pynn_tflite_emit_opaque(op, &custom);
}

/* Naming a slot and declaring what it carries. */
#include "graph/network.h"

#include <string.h>

static pynn_status check_present(const pynn_slot *slot, pynn_error *error)
{
    return slot->layer->network != NULL
               ? PYNN_OK
               : pynn_node_invalid(&slot->layer->node, error, "it has been removed");
}

pynn_status pynn_slot_identify(pynn_slot *slot, const char *name, int32_t number, pynn_error *error)
{
    PYNN_TRY(check_present(slot, error));
    if (name != NULL && strcmp(name, slot->name) != 0) {
        name = pynn_region_string(&slot->layer->network->root->region, name, error);
        PYNN_TRY_POINTER(name, error);
        slot->name = name;
    }
    slot->number = number;
    return PYNN_OK;
}

/* A constant's declaration may only be another reading of the same elements. */
static pynn_status reinterpret(const pynn_slot *slot, pynn_tensor *info, pynn_error *error)
{
    const pynn_tensor *value = &slot->declared;
    if (info->dtype == PYNN_DTYPE_UNKNOWN) {
        info->dtype = value->dtype;
        info->quantization = value->quantization;
    }
    pynn_shape_merge(&info->shape, &value->shape, &info->shape);
    if (pynn_dtype_size(info->dtype) != pynn_dtype_size(value->dtype) ||
        pynn_dtype_in(info->dtype, PYNN_4_BIT) != pynn_dtype_in(value->dtype, PYNN_4_BIT) ||
        pynn_elements(info) != pynn_elements(value)) {
        return pynn_node_invalid(&slot->layer->node, error, "it holds %s %s, not %s %s",
                                 pynn_dtype_name(value->dtype), pynn_shape_text(&value->shape).text,
                                 pynn_dtype_name(info->dtype), pynn_shape_text(&info->shape).text);
    }
    return PYNN_OK;
}

/* Views the scales and zero points if they lie in the layer's buffers, and otherwise copies them.
 */
static pynn_status hold_blocks(pynn_layer *layer, pynn_tensor *tensor, pynn_error *error)
{
    pynn_blocks *blocks = pynn_region_copy(&layer->network->root->region,
                                           pynn_tensor_blocks(tensor), 1, sizeof *blocks, error);
    PYNN_TRY_POINTER(blocks, error);
    pynn_tensor *parts[] = {&blocks->scales, &blocks->zero_points};
    pynn_buffer *held[] = {NULL, NULL};
    for (size_t i = 0; i < 2 && parts[i]->data != NULL; i++) {
        parts[i]->data = (void *)pynn_hold_bytes(parts[i]->data, pynn_tensor_bytes(parts[i]),
                                                 pynn_dtype_size(parts[i]->dtype),
                                                 layer->block_buffers[i], &held[i], error);
        if (parts[i]->data == NULL) {
            pynn_buffer_release(held[0]);
            return pynn_failure(error);
        }
    }
    for (size_t i = 0; i < 2; i++) {
        pynn_buffer_release(layer->block_buffers[i]);
        layer->block_buffers[i] = held[i];
    }
    tensor->quantization = pynn_block_quantization(tensor->quantization.axis, blocks);
    return PYNN_OK;
}

static pynn_status own_quantization(pynn_layer *layer, pynn_tensor *tensor, pynn_error *error)
{
    if (pynn_tensor_blocks(tensor) != NULL && layer->node.type == &pynn_type_constant) {
        return hold_blocks(layer, tensor, error);
    }
    return pynn_quantization_own(&tensor->quantization, &layer->network->root->region, error);
}

pynn_status pynn_slot_declare(pynn_slot *slot, const pynn_tensor *info, pynn_error *error)
{
    PYNN_TRY(check_present(slot, error));
    pynn_tensor declared = *info;
    declared.data = slot->declared.data;
    pynn_status status = pynn_tensor_check(&declared, error);
    if (status == PYNN_OK && declared.data != NULL) {
        PYNN_TRY(reinterpret(slot, &declared, error));
        status = pynn_tensor_check(&declared, error);
    }
    if (status != PYNN_OK) {
        return pynn_node_blame(&slot->layer->node, error);
    }
    PYNN_TRY(own_quantization(slot->layer, &declared, error));
    slot->declared = slot->tensor = declared;
    pynn_layer_outdate(slot->layer);
    return PYNN_OK;
}

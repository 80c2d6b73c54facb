/* Common subexpressions: a layer gives way to an earlier one that computes the same. */
#include "rewrite/rules.h"

#include <string.h>

/* In bytes. Shapes, axes and factors are repeated all over a graph; weights are not. */
enum { LARGEST_COMPARED = 64 };

/* A full place is taken over, so that a collision costs a duplicate at worst, and never time. */
enum { PLACES_TRIED = 8 };

/* FNV-1a. */
static uint64_t mix(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3U;
    }
    return hash;
}

/* The bytes that hold a field's value. */
static pynn_bytes bytes_of(const pynn_layer *layer, const pynn_field *field, pynn_setting *setting)
{
    *setting = pynn_layer_setting(layer, field);
    if (setting->text != NULL) {
        return (pynn_bytes){field->kind == PYNN_FIELD_BYTES ? setting->count
                                                            : strlen(setting->text),
                            setting->text};
    }
    return setting->ints != NULL ? (pynn_bytes){setting->count * sizeof(int32_t), setting->ints}
                                 : (pynn_bytes){sizeof setting->number, &setting->number};
}

/* It takes no address into account, so that every run gives the same graph. */
static uint64_t hash_of(const pynn_layer *layer)
{
    const pynn_node *node = &layer->node;
    uint64_t hash = mix(0xcbf29ce484222325U, node->type->name, strlen(node->type->name));
    for (int32_t i = 0; i < node->input_count; i++) {
        const pynn_slot *source = layer->inputs[i].source;
        if (source != NULL) {
            hash = mix(hash, (int32_t[]){source->layer->id, pynn_slot_index(source)},
                       2 * sizeof(int32_t));
        }
    }
    for (const pynn_field *field = node->type->fields; field && field->name; field++) {
        pynn_setting setting;
        pynn_bytes bytes = bytes_of(layer, field, &setting);
        hash = mix(hash, bytes.data, bytes.size);
    }
    const pynn_tensor *value = node->outputs[0];
    return value->data != NULL ? mix(hash, value->data, pynn_tensor_bytes(value)) : hash;
}

static bool same_bytes(pynn_bytes a, pynn_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static bool same_result(const pynn_tensor *a, const pynn_tensor *b)
{
    return pynn_same_encoding(a, b) && pynn_shape_equal(&a->shape, &b->shape) &&
           (a->data == NULL || same_bytes((pynn_bytes){pynn_tensor_bytes(a), a->data},
                                          (pynn_bytes){pynn_tensor_bytes(b), b->data}));
}

static bool are_duplicates(const pynn_layer *a, const pynn_layer *b)
{
    const pynn_node *node = &a->node;
    bool same = node->type == b->node.type && node->input_count == b->node.input_count &&
                node->output_count == b->node.output_count;
    for (int32_t i = 0; same && i < node->input_count; i++) {
        same = a->inputs[i].source == b->inputs[i].source;
    }
    for (const pynn_field *field = node->type->fields; same && field && field->name; field++) {
        pynn_setting settings[2];
        same = same_bytes(bytes_of(a, field, &settings[0]), bytes_of(b, field, &settings[1]));
    }
    for (int32_t i = 0; same && i < node->output_count; i++) {
        same = same_result(node->outputs[i], b->node.outputs[i]);
    }
    return same;
}

static bool can_merge(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    return (node->type->flags & (PYNN_SIDE_EFFECTS | PYNN_CALLS_BACK)) == 0 &&
           node->output_count > 0 &&
           (node->outputs[0]->data == NULL ||
            pynn_tensor_bytes(node->outputs[0]) <= LARGEST_COMPARED);
}

static pynn_status merge(const pynn_match *match, pynn_error *error)
{
    pynn_layer *layer = match->root;
    uint64_t hash = hash_of(layer);
    pynn_layer **place = NULL;
    for (uint64_t i = 0; i < PLACES_TRIED; i++) {
        place = pynn_rewriter_memo(match->rewriter, hash + i);
        pynn_layer *earlier = *place;
        if (earlier == NULL || earlier == layer) {
            break;
        }
        if (earlier->network != NULL && are_duplicates(layer, earlier)) {
            for (int32_t k = 0; k < layer->node.output_count; k++) {
                PYNN_TRY(pynn_bypass(&layer->outputs[k], &earlier->outputs[k], error));
            }
            return PYNN_OK;
        }
    }
    *place = layer;
    return PYNN_OK;
}

const pynn_rule pynn_merge_duplicates[] = {
    {.when = can_merge, .apply = merge, .any_rank = true, .constants = true},
    {0},
};

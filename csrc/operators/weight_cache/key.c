#include "operators/weight_cache/key.h"

#include "graph/network.h"

#include <string.h>

/* Each signature may have its own copy of a bias. Larger constants count by their address. */
enum { LARGEST_DIGESTED = 64 << 10 };

static void add_word(pynn_packing_key *key, uint64_t word)
{
    uint64_t first = (key->digest[0] ^ word) * 0x9e3779b97f4a7c15U;
    uint64_t second = (key->digest[1] + word) * 0xc2b2ae3d27d4eb4fU;
    key->digest[0] = first ^ first >> 32;
    key->digest[1] = (second ^ second >> 29) + first;
}

static void add_bytes(pynn_packing_key *key, const void *bytes, size_t size)
{
    pynn_packing_key local = *key; /* which `bytes` cannot alias, so it stays in registers */
    add_word(&local, size);
    size_t done = 0;
    for (; done + sizeof(uint64_t) <= size; done += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + done, sizeof word);
        add_word(&local, word);
    }
    if (done < size) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done, size - done);
        add_word(&local, word);
    }
    *key = local;
}

static void add_descriptor(pynn_packing_key *key, const pynn_layer *layer)
{
    const pynn_field *field = layer->node.type->fields;
    for (; field != NULL && field->name != NULL; field++) {
        pynn_setting setting = pynn_layer_setting(layer, field);
        add_bytes(key, &setting.number, sizeof setting.number);
        if (setting.text != NULL) {
            add_bytes(key, setting.text,
                      field->kind == PYNN_FIELD_BYTES ? setting.count : strlen(setting.text));
        } else {
            add_bytes(key, setting.ints, setting.count * sizeof *setting.ints);
        }
    }
}

static void add_value(pynn_packing_key *key, const pynn_tensor *tensor)
{
    add_word(key, tensor->dtype);
    add_word(key, tensor->data != NULL);
    if (tensor->data == NULL) {
        return;
    }
    add_bytes(key, tensor->shape.dims, (size_t)tensor->shape.rank * sizeof *tensor->shape.dims);
    if (tensor->data == key->weights || pynn_tensor_bytes(tensor) > LARGEST_DIGESTED) {
        add_word(key, (uintptr_t)tensor->data);
    } else {
        add_bytes(key, tensor->data, pynn_tensor_bytes(tensor));
    }
}

static void add_operand(pynn_packing_key *key, const pynn_tensor *tensor)
{
    const pynn_quantization *q = &tensor->quantization;
    const pynn_blocks *blocks = pynn_tensor_blocks(tensor);
    add_value(key, tensor);
    add_word(key, q->count > 1 || blocks != NULL ? (uint64_t)q->axis : 0);
    if (blocks != NULL) {
        add_word(key, (uint64_t)blocks->size);
        add_word(key, (uint64_t)blocks->zero_point);
        add_value(key, &blocks->scales);
        add_value(key, &blocks->zero_points);
    } else {
        add_bytes(key, q->scales, (size_t)q->count * sizeof *q->scales);
        add_bytes(key, q->zero_points, (size_t)q->count * sizeof *q->zero_points);
    }
}

pynn_packing_key pynn_packing_key_of(const pynn_offer *offer)
{
    const pynn_node *node = offer->nodes;
    const pynn_layer *layer = offer->layers[offer->first_node];
    pynn_packing_key key = {layer};
    size_t largest = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        const pynn_tensor *input = node->inputs[i];
        if (input != NULL && input->data != NULL && pynn_tensor_bytes(input) > largest) {
            largest = pynn_tensor_bytes(input);
            key.weights = input->data;
        }
    }
    add_word(&key, (uintptr_t)offer->backend);
    add_word(&key, (uintptr_t)node->type);
    add_descriptor(&key, layer);
    for (int32_t i = 0; i < node->input_count + node->output_count; i++) {
        if (pynn_node_operand(node, i) != NULL) {
            add_word(&key, (uint64_t)i);
            add_operand(&key, pynn_node_operand(node, i));
        }
    }
    return key;
}

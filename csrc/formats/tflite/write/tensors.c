/* The tensors of a subgraph. */
#include "formats/tflite/write/encoder.h"
#include "tensor/blocks.h"
#include "tensor/elements.h"

#include <stdio.h>
#include <string.h>

/* LiteRT looks for the scales in a tensor of the same subgraph. */
static void describe_blocks(pynn_tflite_subgraph *graph, const pynn_tflite_new_tensor *tensor,
                            pynn_fb_fields *quantization)
{
    const pynn_blocks *blocks = pynn_tensor_blocks(&tensor->info);
    pynn_tflite_new_tensor scales = {"scales", {PYNN_FLOAT16, tensor->info.shape}};
    scales.info.shape.dims[tensor->info.quantization.axis] /= blocks->size;
    scales.info.data = pynn_tflite_alloc(graph->encoder, pynn_tensor_bytes(&scales.info), 1);
    for (int32_t i = 0; scales.info.data != NULL && i < pynn_elements(&scales.info); i++) {
        pynn_store_real(&scales.info, i, pynn_block_scale(blocks, i));
    }
    pynn_fb_fields details = {0};
    pynn_fb_set_int32(&details, BLOCKWISE_SCALES, pynn_tflite_add_tensor(graph, &scales));
    pynn_fb_set_int32(&details, BLOCKWISE_ZERO_POINTS, PYNN_TFLITE_ABSENT);
    pynn_fb_set_int32(&details, BLOCKWISE_SIZE, blocks->size);
    pynn_fb_set_int8(quantization, QUANTIZATION_DETAILS_TAG, DETAILS_BLOCKWISE);
    pynn_fb_set_ref(quantization, QUANTIZATION_DETAILS,
                    pynn_fb_write_table(&graph->encoder->writer, &details));
}

static void describe_scales(pynn_tflite_encoder *encoder, const pynn_quantization *q,
                            pynn_fb_fields *quantization)
{
    pynn_fb_writer *writer = &encoder->writer;
    int64_t *zero_points = pynn_tflite_alloc(encoder, q->count, sizeof *zero_points);
    for (int32_t i = 0; zero_points != NULL && i < q->count; i++) {
        zero_points[i] = q->zero_points[i];
    }
    pynn_fb_set_ref(quantization, QUANTIZATION_SCALES,
                    pynn_fb_write_vector(writer, q->scales, q->count, sizeof *q->scales));
    pynn_fb_set_ref(quantization, QUANTIZATION_ZERO_POINTS,
                    pynn_fb_write_vector(writer, zero_points, q->count, sizeof *zero_points));
    if (q->count > 1) {
        pynn_fb_set_int32(quantization, QUANTIZATION_AXIS, q->axis);
    }
}

/* An unknown size is -1 in the signature, and has some value in the shape. */
static void describe_shape(pynn_fb_writer *writer, const pynn_tflite_new_tensor *tensor,
                           pynn_fb_fields *fields)
{
    const pynn_shape *shape = &tensor->info.shape;
    int32_t rank = (int32_t)pynn_max(shape->rank, 0);
    int32_t sizes[PYNN_MAX_RANK];
    int32_t signature[PYNN_MAX_RANK];
    for (int32_t axis = 0; axis < rank; axis++) {
        bool known = shape->dims[axis] >= 0;
        signature[axis] = known ? shape->dims[axis] : -1;
        sizes[axis] = known                     ? shape->dims[axis]
                      : tensor->example != NULL ? tensor->example->dims[axis]
                                                : 1;
    }
    pynn_fb_set_ref(fields, TENSOR_SHAPE, pynn_fb_write_vector(writer, sizes, rank, sizeof *sizes));
    if (rank > 0 && !pynn_shape_is_known(shape)) {
        pynn_fb_set_ref(fields, TENSOR_SHAPE_SIGNATURE,
                        pynn_fb_write_vector(writer, signature, rank, sizeof *signature));
    }
    pynn_fb_set_int8(fields, TENSOR_HAS_RANK, shape->rank != PYNN_UNKNOWN);
}

/* The place in the hash table that holds a name, or is free for it. */
static const char **find_name(const char **names, size_t room, const char *name)
{
    uint64_t hash = 0;
    for (const char *c = name; *c != '\0'; c++) {
        hash = (hash ^ (uint8_t)*c) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 32;
    }
    while (names[hash % room] != NULL && strcmp(names[hash % room], name) != 0) {
        hash++;
    }
    return &names[hash % room];
}

static bool make_room_for_name(pynn_tflite_subgraph *graph)
{
    if (2 * (size_t)graph->tensors.count < graph->name_room) {
        return !graph->encoder->writer.failed;
    }
    size_t room = 4 * graph->name_room + 64;
    const char **names = pynn_tflite_alloc(graph->encoder, room, sizeof *names);
    for (size_t i = 0; names != NULL && i < graph->name_room; i++) {
        if (graph->names[i] != NULL) {
            *find_name(names, room, graph->names[i]) = graph->names[i];
        }
    }
    graph->names = names;
    graph->name_room = names != NULL ? room : 0;
    return names != NULL;
}

/* Other tools know tensors by name, so one that is taken gets the tensor's number. */
static const char *unique_name(pynn_tflite_subgraph *graph, const char *name)
{
    while (make_room_for_name(graph)) {
        const char **place = find_name(graph->names, graph->name_room, name);
        if (*place == NULL) {
            *place = name;
            break;
        }
        size_t size = strlen(name) + sizeof "_2147483647";
        char *longer = pynn_tflite_alloc(graph->encoder, size, 1);
        if (longer != NULL) {
            (void)snprintf(longer, size, "%s_%d", name, graph->tensors.count);
            name = longer;
        }
    }
    return name;
}

int32_t pynn_tflite_add_tensor(pynn_tflite_subgraph *graph, const pynn_tflite_new_tensor *tensor)
{
    pynn_tflite_encoder *encoder = graph->encoder;
    pynn_fb_writer *writer = &encoder->writer;
    const pynn_tensor *info = &tensor->info;
    pynn_fb_fields fields = {0};
    if (pynn_is_quantized(info)) {
        pynn_fb_fields quantization = {0};
        if (pynn_tensor_blocks(info) != NULL) {
            describe_blocks(graph, tensor, &quantization);
        } else {
            describe_scales(encoder, &info->quantization, &quantization);
        }
        pynn_fb_set_ref(&fields, TENSOR_QUANTIZATION, pynn_fb_write_table(writer, &quantization));
    }
    describe_shape(writer, tensor, &fields);
    pynn_fb_set_int8(&fields, TENSOR_TYPE,
                     tensor->is_resource ? TYPE_RESOURCE : pynn_tflite_type_of(info->dtype));
    pynn_fb_set_ref(&fields, TENSOR_NAME,
                    pynn_fb_write_text(writer, unique_name(graph, tensor->name)));
    if (info->data != NULL) {
        pynn_tflite_payload payload = {{pynn_tensor_bytes(info), info->data}, tensor->owner};
        pynn_fb_set_int32(&fields, TENSOR_BUFFER, pynn_tflite_add_buffer(encoder, payload));
    }
    if (tensor->is_variable) {
        pynn_fb_set_int8(&fields, TENSOR_IS_VARIABLE, true);
    }
    pynn_tflite_push(encoder, &graph->tensors, pynn_fb_write_table(writer, &fields));
    return graph->tensors.count - 1;
}

int32_t pynn_tflite_add_constant(pynn_tflite_subgraph *graph, const char *name, pynn_tensor value)
{
    size_t size = pynn_tensor_bytes(&value);
    void *copy = size > 0 ? pynn_tflite_alloc(graph->encoder, size, 1) : NULL;
    value.data = copy != NULL ? memcpy(copy, value.data, size) : NULL;
    return pynn_tflite_add_tensor(graph, &(pynn_tflite_new_tensor){name, value});
}

void pynn_tflite_bind(pynn_tflite_subgraph *graph, const pynn_slot *slot, int32_t number)
{
    int32_t **numbers = &graph->numbers[slot->layer->id];
    if (*numbers == NULL) {
        *numbers =
            pynn_tflite_alloc(graph->encoder, slot->layer->node.output_count, sizeof **numbers);
    }
    if (*numbers != NULL) {
        (*numbers)[pynn_slot_index(slot)] = number + 1;
    }
}

/* Without a signature of the network's own, a port has only its tensor's name. */
static const char *name_of(const pynn_slot *slot)
{
    const pynn_network *network = slot->layer->network;
    if (network == network->root && network->signature_count == 0 &&
        slot->layer->node.type != &pynn_type_input) {
        for (const pynn_connection *c = slot->first_connection; c != NULL; c = c->next) {
            if (c->layer->node.type == &pynn_type_output) {
                return c->layer->node.name;
            }
        }
    }
    return slot->name;
}

int32_t pynn_tflite_tensor_of(pynn_tflite_subgraph *graph, const pynn_slot *slot)
{
    if (slot == NULL) {
        return PYNN_TFLITE_ABSENT;
    }
    const int32_t *numbers = graph->numbers[slot->layer->id];
    if (numbers != NULL && numbers[pynn_slot_index(slot)] != 0) {
        return numbers[pynn_slot_index(slot)] - 1;
    }
    pynn_tflite_new_tensor tensor = {name_of(slot), slot->tensor, slot->layer->buffer};
    if (slot->layer->node.type != &pynn_type_constant) {
        tensor.info.data = NULL;
    }
    int32_t number = pynn_tflite_add_tensor(graph, &tensor);
    pynn_tflite_bind(graph, slot, number);
    return number;
}

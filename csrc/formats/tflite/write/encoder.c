/* The lists of a file: buffers, operator codes, operators and subgraphs. */
#include "formats/tflite/write/encoder.h"

#include <string.h>

/* Codes from here on do not fit the field of one byte that older runtimes read. */
enum { FIRST_WIDE_CODE = 127 };

enum { MOST_PROBES = 16 };

void *pynn_tflite_alloc(pynn_tflite_encoder *encoder, size_t count, size_t size)
{
    pynn_fb_writer *writer = &encoder->writer;
    void *memory =
        writer->failed ? NULL : pynn_region_alloc(&encoder->region, count, size, writer->error);
    writer->failed = memory == NULL;
    return memory;
}

/* Room for one more item, or NULL after a failure. */
static void *grow(pynn_tflite_encoder *encoder, void *items, int32_t count, size_t size)
{
    pynn_fb_writer *writer = &encoder->writer;
    void *room = writer->failed
                     ? NULL
                     : pynn_region_grow(&encoder->region, items, count, size, writer->error);
    writer->failed = room == NULL;
    return room;
}

void pynn_tflite_push(pynn_tflite_encoder *encoder, pynn_tflite_list *list, int64_t item)
{
    uint32_t *room = grow(encoder, list->items, list->count, sizeof *room);
    if (room != NULL) {
        list->items = room;
        room[list->count++] = (uint32_t)item;
    }
}

/* The place in the hash table that holds this payload's number, or is free for it; or NULL. */
static int32_t *find_payload(const pynn_tflite_encoder *encoder, pynn_bytes bytes)
{
    uint64_t hash = (uintptr_t)bytes.data * 0x9E3779B97F4A7C15U >> 32;
    for (size_t probe = 0; encoder->shared_payloads != NULL && probe < MOST_PROBES; probe++) {
        int32_t *place = &encoder->shared_payloads[(hash + probe) % encoder->shared_size];
        const pynn_bytes *held = *place != 0 ? &encoder->payloads[*place - 1].bytes : NULL;
        if (held == NULL || (held->data == bytes.data && held->size == bytes.size)) {
            return place;
        }
    }
    return NULL;
}

int32_t pynn_tflite_add_buffer(pynn_tflite_encoder *encoder, pynn_tflite_payload payload)
{
    if (payload.bytes.size == 0) {
        return 0;
    }
    int32_t *place = payload.owner != NULL ? find_payload(encoder, payload.bytes) : NULL;
    if (place != NULL && *place != 0) {
        return *place;
    }
    pynn_tflite_payload *room =
        grow(encoder, encoder->payloads, encoder->payload_count, sizeof *room);
    if (room == NULL) {
        return 0;
    }
    encoder->payloads = room;
    room[encoder->payload_count++] = payload;
    if (place != NULL) {
        *place = encoder->payload_count;
    }
    return encoder->payload_count;
}

/* All uses of an operator share one code, with the highest version that any of them needs. */
static int32_t opcode_number(pynn_tflite_encoder *encoder, pynn_tflite_opcode opcode)
{
    for (int32_t i = 0; i < encoder->opcode_count; i++) {
        pynn_tflite_opcode *known = &encoder->opcodes[i];
        if (known->code == opcode.code &&
            (opcode.custom == NULL || strcmp(known->custom, opcode.custom) == 0)) {
            known->version = (int32_t)pynn_max(known->version, opcode.version);
            return i;
        }
    }
    pynn_tflite_opcode *room = grow(encoder, encoder->opcodes, encoder->opcode_count, sizeof *room);
    if (room == NULL) {
        return 0;
    }
    encoder->opcodes = room;
    room[encoder->opcode_count] = opcode;
    return encoder->opcode_count++;
}

pynn_fb_ref pynn_tflite_write_opcodes(pynn_tflite_encoder *encoder)
{
    pynn_fb_writer *writer = &encoder->writer;
    pynn_tflite_list tables = {0};
    for (int32_t i = 0; i < encoder->opcode_count; i++) {
        const pynn_tflite_opcode *opcode = &encoder->opcodes[i];
        pynn_fb_fields fields = {0};
        pynn_fb_set_int8(&fields, CODE_DEPRECATED_BUILTIN,
                         (int32_t)pynn_min(opcode->code, FIRST_WIDE_CODE));
        pynn_fb_set_int32(&fields, CODE_BUILTIN, opcode->code);
        pynn_fb_set_int32(&fields, CODE_VERSION, (int32_t)pynn_max(opcode->version, 1));
        if (opcode->custom != NULL) {
            pynn_fb_set_ref(&fields, CODE_CUSTOM, pynn_fb_write_text(writer, opcode->custom));
        }
        pynn_tflite_push(encoder, &tables, pynn_fb_write_table(writer, &fields));
    }
    return pynn_fb_write_refs(writer, tables.items, tables.count);
}

static pynn_fb_ref write_numbers(pynn_fb_writer *writer, pynn_tflite_list list)
{
    return pynn_fb_write_vector(writer, list.items, list.count, sizeof *list.items);
}

void pynn_tflite_add_operator(pynn_tflite_subgraph *graph, pynn_tflite_draft *draft)
{
    pynn_fb_writer *writer = &graph->encoder->writer;
    pynn_fb_fields fields = {0};
    pynn_fb_set_int32(&fields, OPERATOR_CODE, opcode_number(graph->encoder, draft->opcode));
    pynn_fb_set_ref(&fields, OPERATOR_INPUTS, write_numbers(writer, draft->inputs));
    pynn_fb_set_ref(&fields, OPERATOR_OUTPUTS, write_numbers(writer, draft->outputs));
    if (draft->intermediates.count > 0) {
        pynn_fb_set_ref(&fields, OPERATOR_INTERMEDIATES,
                        write_numbers(writer, draft->intermediates));
    }
    if (draft->options_tag != NO_OPTIONS) {
        bool second = draft->options_tag > SECOND_OPTIONS;
        pynn_fb_set_int8(&fields, second ? OPERATOR_SECOND_OPTIONS_TAG : OPERATOR_OPTIONS_TAG,
                         draft->options_tag % SECOND_OPTIONS);
        pynn_fb_set_ref(&fields, second ? OPERATOR_SECOND_OPTIONS : OPERATOR_OPTIONS,
                        pynn_fb_write_table(writer, &draft->options));
    }
    if (draft->custom_options.size > 0) {
        pynn_fb_set_ref(&fields, OPERATOR_CUSTOM_OPTIONS,
                        pynn_fb_write_payload(writer, draft->custom_options.data,
                                              draft->custom_options.size, 1));
    }
    pynn_tflite_push(graph->encoder, &graph->operators, pynn_fb_write_table(writer, &fields));
}

pynn_fb_ref pynn_tflite_close_subgraph(pynn_tflite_subgraph *graph, const char *name)
{
    pynn_fb_writer *writer = &graph->encoder->writer;
    pynn_fb_fields fields = {0};
    pynn_fb_set_ref(&fields, SUBGRAPH_TENSORS,
                    pynn_fb_write_refs(writer, graph->tensors.items, graph->tensors.count));
    pynn_fb_set_ref(&fields, SUBGRAPH_INPUTS, write_numbers(writer, graph->inputs));
    pynn_fb_set_ref(&fields, SUBGRAPH_OUTPUTS, write_numbers(writer, graph->outputs));
    pynn_fb_set_ref(&fields, SUBGRAPH_OPERATORS,
                    pynn_fb_write_refs(writer, graph->operators.items, graph->operators.count));
    pynn_fb_set_ref(&fields, SUBGRAPH_NAME, pynn_fb_write_text(writer, name));
    return pynn_fb_write_table(writer, &fields);
}

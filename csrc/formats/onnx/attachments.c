/* What a model says about itself becomes attachments: "onnx.producer_name" and so on for its
 * fields, and "onnx.metadata." followed by the key for each of its properties. For each port with
 * a named size, "onnx.size_names." and its name has every axis's name, each ended by a zero byte.
 */
#include "formats/onnx/parser.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static pynn_status attach(pynn_onnx_reader *reader, const char *name, pynn_pb_message text)
{
    PYNN_TRY_POINTER(name, reader->error);
    pynn_attachment attachment = {name, text.data, text.size};
    return text.data != NULL
               ? pynn_network_attach(reader->network, &attachment, NULL, reader->error)
               : PYNN_OK;
}

static pynn_status attach_size_names(pynn_onnx_reader *reader, pynn_pb_message port)
{
    pynn_pb_message tensor = pynn_pb_child(pynn_pb_child(port, ONNX_VALUE_TYPE), ONNX_TYPE_TENSOR);
    pynn_pb_message shape = pynn_pb_child(tensor, ONNX_TYPE_SHAPE);
    uint8_t *names = pynn_region_alloc(&reader->region, shape.size, 1, reader->error);
    PYNN_TRY_POINTER(names, reader->error);
    size_t length = 0;
    bool named = false;
    for (pynn_pb_message dim; pynn_pb_next(&shape, ONNX_SHAPE_DIMS, &dim);) {
        pynn_pb_message name = pynn_pb_string(dim, ONNX_DIM_NAME);
        if (name.size > 0) {
            memcpy(names + length, name.data, name.size);
            named = true;
        }
        length += name.size + 1;
    }
    if (!named) {
        return PYNN_OK;
    }
    const char *name =
        pynn_pb_text(pynn_pb_string(port, ONNX_VALUE_NAME), &reader->region, reader->error);
    return attach(reader, pynn_onnx_join(reader, "onnx.size_names.", name, ""),
                  (pynn_pb_message){.data = names, .size = length});
}

pynn_status pynn_onnx_attach(pynn_onnx_reader *reader, pynn_pb_message model)
{
    pynn_pb_message graph = pynn_pb_child(model, ONNX_MODEL_GRAPH);
    char digits[sizeof "-9223372036854775808"];
    int length =
        snprintf(digits, sizeof digits, "%" PRId64, pynn_pb_integer(model, ONNX_MODEL_VERSION, 0));
    const struct {
        const char *name;
        pynn_pb_message text;
    } fields[] = {
        {"onnx.producer_name", pynn_pb_string(model, ONNX_MODEL_PRODUCER_NAME)},
        {"onnx.producer_version", pynn_pb_string(model, ONNX_MODEL_PRODUCER_VERSION)},
        {"onnx.domain", pynn_pb_string(model, ONNX_MODEL_DOMAIN)},
        {"onnx.model_version", {.data = (const uint8_t *)digits, .size = (size_t)length}},
        {"onnx.doc_string", pynn_pb_string(model, ONNX_MODEL_DOC_STRING)},
        {"onnx.graph_name", pynn_pb_string(graph, ONNX_GRAPH_NAME)},
        {"onnx.graph_doc_string", pynn_pb_string(graph, ONNX_GRAPH_DOC_STRING)},
    };
    for (size_t i = 0; i < PYNN_COUNT_OF(fields); i++) {
        PYNN_TRY(attach(reader, fields[i].name, fields[i].text));
    }
    const uint32_t lists[] = {ONNX_GRAPH_INPUTS, ONNX_GRAPH_OUTPUTS};
    for (size_t i = 0; i < PYNN_COUNT_OF(lists); i++) {
        for (pynn_pb_message rest = graph, port; pynn_pb_next(&rest, lists[i], &port);) {
            PYNN_TRY(attach_size_names(reader, port));
        }
    }
    for (pynn_pb_message entry; pynn_pb_next(&model, ONNX_MODEL_METADATA, &entry);) {
        const char *key =
            pynn_pb_text(pynn_pb_string(entry, ONNX_ENTRY_KEY), &reader->region, reader->error);
        PYNN_TRY(attach(reader, pynn_onnx_join(reader, "onnx.metadata.", key, ""),
                        pynn_pb_string(entry, ONNX_ENTRY_VALUE)));
    }
    return PYNN_OK;
}

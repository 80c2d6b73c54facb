/* What a model says about itself becomes attachments: "onnx.producer_name" and so on for its
 * fields, and "onnx.metadata." followed by the key for each of its properties. */
#include "formats/onnx/parser.h"

#include <inttypes.h>
#include <stdio.h>

static pynn_status attach(pynn_onnx_reader *reader, const char *name, pynn_pb_message text)
{
    PYNN_TRY_POINTER(name, reader->error);
    pynn_attachment attachment = {name, text.data, text.size};
    return text.data != NULL
               ? pynn_network_attach(reader->network, &attachment, NULL, reader->error)
               : PYNN_OK;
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
    for (pynn_pb_message entry; pynn_pb_next(&model, ONNX_MODEL_METADATA, &entry);) {
        const char *key =
            pynn_pb_text(pynn_pb_string(entry, ONNX_ENTRY_KEY), &reader->region, reader->error);
        PYNN_TRY(attach(reader, pynn_onnx_join(reader, "onnx.metadata.", key, ""),
                        pynn_pb_string(entry, ONNX_ENTRY_VALUE)));
    }
    return PYNN_OK;
}

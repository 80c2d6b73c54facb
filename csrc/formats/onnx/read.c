/* The model as a whole: its inputs and outputs. */
#include "formats/onnx/read.h"

#include "formats/onnx/reader.h"

/* Sparse tensors, and constants that mappers derive, may take this much whatever the file's size.
 */
enum { EXPANSION_FLOOR = 64 << 20 };

/* A model opens with its small IR version, and another of its fields follows. TensorFlow's
 * SavedModel opens in the same way, with version 1. */
bool pynn_onnx_recognize(const uint8_t *bytes, size_t size)
{
    enum { NEWEST_PLAUSIBLE_VERSION = 63 };
    return size >= 3 && bytes[0] == (ONNX_MODEL_IR_VERSION << 3 | PYNN_PB_VARINT) && bytes[1] > 1 &&
           bytes[1] <= NEWEST_PLAUSIBLE_VERSION &&
           ((bytes[2] & 7) == PYNN_PB_BYTES || bytes[2] == ONNX_MODEL_VERSION << 3);
}

/* An input of a type that pynn cannot hold is left to the nodes that read it, so that it is
 * reported with everything else that is missing. */
static pynn_status add_input(pynn_onnx_reader *reader, pynn_onnx_value *value)
{
    pynn_tensor info;
    if (pynn_onnx_describe(reader, value->type, &info, &value->foreign) != PYNN_OK) {
        return pynn_error_prefix(reader->error, "input '%.200s': ", value->name);
    }
    if (value->foreign != NULL) {
        info.dtype = PYNN_UINT8;
    } else if (info.dtype == PYNN_DTYPE_UNKNOWN) {
        return pynn_fail(reader->error, PYNN_ERROR_FORMAT, "input '%.200s' has no type",
                         value->name);
    }
    PYNN_TRY(
        pynn_network_add_input(reader->network, value->name, &info, &value->slot, reader->error));
    return pynn_onnx_identify(reader, value->slot, value);
}

static pynn_status add_output(pynn_onnx_reader *reader, pynn_onnx_value *value)
{
    pynn_slot *slot;
    PYNN_TRY(pynn_onnx_slot(reader, value, reader->network, &slot));
    if (slot == NULL || value->foreign != NULL) {
        return pynn_fail(reader->error, PYNN_ERROR_UNSUPPORTED,
                         "output '%.200s' has the type %s, which is not supported", value->name,
                         value->foreign);
    }
    return pynn_network_add_output(reader->network, value->name, slot, reader->error);
}

/* Whether nothing reads a layer, and it is a constant or gives none of the file's values. */
static bool is_left_over(const pynn_layer *layer)
{
    const pynn_layer_type *type = layer->node.type;
    bool left_over = layer->node.output_count > 0 && type != &pynn_type_input;
    for (int32_t i = 0; left_over && i < layer->node.output_count; i++) {
        left_over = layer->outputs[i].connection_count == 0 &&
                    (layer->outputs[i].number == PYNN_UNKNOWN || type == &pynn_type_constant);
    }
    return left_over;
}

/* Folding leaves such layers, as does a mapper that refuses its node. */
static void remove_left_overs(pynn_network *network)
{
    for (pynn_layer *layer = network->last_layer, *previous; layer != NULL; layer = previous) {
        previous = layer->previous;
        if (is_left_over(layer)) {
            pynn_layer_remove(layer);
        }
    }
}

static pynn_status read_model(pynn_onnx_reader *reader, pynn_pb_message model)
{
    pynn_onnx_graph *graph;
    PYNN_TRY(pynn_onnx_parse(reader, model, &graph));
    PYNN_TRY(pynn_network_create(PYNN_INFER_AND_VALIDATE, &reader->network, reader->error));
    for (int32_t i = 0; i < graph->inputs.count; i++) {
        PYNN_TRY(add_input(reader, graph->inputs.items[i]));
    }
    PYNN_TRY(pynn_onnx_translate(reader, graph, reader->network));
    for (int32_t i = 0; i < graph->outputs.count; i++) {
        PYNN_TRY(add_output(reader, graph->outputs.items[i]));
    }
    for (size_t i = 0; i < reader->network->subgraph_count; i++) {
        remove_left_overs(reader->network->subgraphs[i]);
        PYNN_TRY(pynn_onnx_make_integer_layers(reader, reader->network->subgraphs[i]));
        remove_left_overs(reader->network->subgraphs[i]);
    }
    return pynn_onnx_attach(reader, model);
}

pynn_status pynn_onnx_read(pynn_buffer *file, pynn_origin *origin, pynn_network **network,
                           pynn_error *error)
{
    size_t size = pynn_buffer_size(file);
    pynn_onnx_reader reader = {
        .buffer = file,
        .file.bytes = pynn_buffer_data(file),
        .origin = origin,
        .expansion_left = EXPANSION_FLOOR,
        .error = error,
    };
    pynn_onnx_allow_for(&reader, size);
    pynn_status status =
        read_model(&reader, (pynn_pb_message){&reader.file, reader.file.bytes, size});
    if (reader.file.damage != NULL) {
        /* Any other failure is only a consequence of the damage. */
        status = pynn_pb_status(&reader.file, error);
    } else if (status == PYNN_ERROR_VALIDATION) {
        /* What the graph refuses to hold is here the file's fault. */
        status = error->status = PYNN_ERROR_FORMAT;
    }
    for (size_t i = 0; i < reader.held_count; i++) {
        pynn_buffer_release(reader.held[i]);
    }
    pynn_region_release(&reader.region);
    if (status != PYNN_OK) {
        pynn_network_destroy(reader.network);
    }
    *network = status == PYNN_OK ? reader.network : NULL;
    return status;
}

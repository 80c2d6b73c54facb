/* The model as a whole: its subgraphs, signatures and metadata. */
#include "formats/tflite/lower/lower.h"
#include "formats/tflite/write/encoder.h"

#include <stdio.h>
#include <string.h>

static const char default_signature[] = "serving_default";

/* A layer that pynn cannot run is not written either, since nothing has checked it. What follows it
 * may lack its types, so its being invalid is then no news. */
static void encode_if_valid(pynn_tflite_subgraph *graph, const pynn_layer *layer)
{
    pynn_tflite_encoder *encoder = graph->encoder;
    const pynn_node *node = &layer->node;
    pynn_error problem;
    pynn_status status = node->type == &pynn_type_custom || node->type->run == NULL
                             ? PYNN_OK
                             : pynn_node_check(node, &problem);
    if (status == PYNN_OK) {
        pynn_tflite_encode_layer(graph, layer);
    } else if (status == PYNN_ERROR_UNSUPPORTED || encoder->refusals.count == 0) {
        const char *reason = strstr(problem.message, "': ");
        pynn_refuse_layer(&encoder->refusals, node, reason != NULL ? reason + 3 : problem.message);
    }
}

static void encode_inputs(pynn_tflite_subgraph *graph)
{
    pynn_tflite_encoder *encoder = graph->encoder;
    for (int32_t i = 0; i < graph->network->inputs.count; i++) {
        const pynn_slot *slot = graph->network->inputs.layers[i]->outputs;
        pynn_tflite_new_tensor tensor = {slot->name, slot->tensor};
        tensor.example = graph->network == encoder->network ? &encoder->examples[i] : NULL;
        if (slot->tensor.dtype == PYNN_DTYPE_UNKNOWN) {
            pynn_refuse_layer(&encoder->refusals, &slot->layer->node, "it has no data type");
        }
        pynn_tflite_push(encoder, &graph->inputs, pynn_tflite_add_tensor(graph, &tensor));
        pynn_tflite_bind(graph, slot, graph->tensors.count - 1);
    }
}

static pynn_status encode_layers(pynn_tflite_subgraph *graph)
{
    pynn_tflite_encoder *encoder = graph->encoder;
    const pynn_network *network = graph->network;
    pynn_error *error = encoder->writer.error;
    graph->numbers = pynn_tflite_alloc(encoder, network->id_count, sizeof *graph->numbers);
    PYNN_TRY_POINTER(graph->numbers, error);
    pynn_layers order;
    PYNN_TRY(pynn_network_order(network, &encoder->region, &order, error));
    encode_inputs(graph);
    /* The ports are first to take their names. */
    for (int32_t i = 0; i < network->outputs.count; i++) {
        const pynn_slot *result = network->outputs.layers[i]->inputs->source;
        if (result != NULL && pynn_tflite_state_count(&result->layer->node) == 0 &&
            result->layer->node.type != &pynn_type_read_variable) {
            pynn_tflite_tensor_of(graph, result);
        }
    }
    for (int32_t i = 0; i < order.count; i++) {
        if (!pynn_is_boundary(order.layers[i]->node.type)) {
            encode_if_valid(graph, order.layers[i]);
        }
    }
    for (int32_t i = 0; i < network->outputs.count; i++) {
        pynn_tflite_push(encoder, &graph->outputs,
                         pynn_tflite_tensor_of(graph, network->outputs.layers[i]->inputs->source));
    }
    return encoder->writer.failed ? pynn_failure(error) : PYNN_OK;
}

static pynn_fb_ref write_ports(pynn_tflite_encoder *encoder, pynn_layers ports,
                               pynn_tflite_list tensors)
{
    pynn_fb_writer *writer = &encoder->writer;
    pynn_tflite_list entries = {0};
    for (int32_t i = 0; i < tensors.count; i++) {
        pynn_fb_fields entry = {0};
        pynn_fb_set_ref(&entry, TENSOR_MAP_NAME,
                        pynn_fb_write_text(writer, ports.layers[i]->node.name));
        pynn_fb_set_int32(&entry, TENSOR_MAP_TENSOR, (int32_t)tensors.items[i]);
        pynn_tflite_push(encoder, &entries, pynn_fb_write_table(writer, &entry));
    }
    return pynn_fb_write_refs(writer, entries.items, entries.count);
}

static pynn_fb_ref write_signatures(pynn_tflite_encoder *encoder,
                                    const pynn_tflite_subgraph *graphs)
{
    const pynn_network *network = encoder->network;
    pynn_fb_writer *writer = &encoder->writer;
    pynn_tflite_list tables = {0};
    for (size_t i = 0; i == 0 || i < network->signature_count; i++) {
        pynn_signature signature = network->signature_count > 0
                                       ? network->signatures[i]
                                       : (pynn_signature){default_signature};
        int32_t number = encoder->subgraph_numbers[signature.subgraph];
        const pynn_tflite_subgraph *graph = &graphs[number];
        pynn_fb_fields fields = {0};
        pynn_fb_set_ref(&fields, SIGNATURE_INPUTS,
                        write_ports(encoder, graph->network->inputs, graph->inputs));
        pynn_fb_set_ref(&fields, SIGNATURE_OUTPUTS,
                        write_ports(encoder, graph->network->outputs, graph->outputs));
        pynn_fb_set_ref(&fields, SIGNATURE_KEY, pynn_fb_write_text(writer, signature.name));
        pynn_fb_set_int32(&fields, SIGNATURE_SUBGRAPH, number);
        pynn_tflite_push(encoder, &tables, pynn_fb_write_table(writer, &fields));
    }
    return pynn_fb_write_refs(writer, tables.items, tables.count);
}

/* These refer to positions in the file that they came from. */
static bool is_stale(const char *name)
{
    return strcmp(name, "OfflineMemoryAllocation") == 0 || strcmp(name, "buffer_location") == 0 ||
           strcmp(name, "model_control_dependencies") == 0;
}

static pynn_tflite_list write_attachments(pynn_tflite_encoder *encoder, pynn_bytes *zip)
{
    pynn_tflite_list entries = {0};
    for (size_t i = 0; i < encoder->network->attachment_count; i++) {
        const pynn_attachment *attachment = &encoder->network->attachments[i];
        pynn_bytes bytes = {attachment->size, attachment->data};
        if (strcmp(attachment->name, "zip") == 0) {
            *zip = bytes;
        } else if (!is_stale(attachment->name)) {
            pynn_tflite_push(encoder, &entries,
                             pynn_tflite_write_metadata(encoder, attachment->name, bytes));
        }
    }
    return entries;
}

static pynn_status start(pynn_tflite_encoder *encoder, pynn_ints *reached)
{
    const pynn_network *network = encoder->network;
    pynn_error *error = encoder->writer.error;
    PYNN_TRY(pynn_tflite_list_subgraphs(network, &encoder->region, reached, error));
    encoder->storage = pynn_tflite_list_storage(network, &encoder->region, error);
    PYNN_TRY_POINTER(encoder->storage, error);
    encoder->examples = pynn_tflite_example_shapes(network, &encoder->region, error);
    PYNN_TRY_POINTER(encoder->examples, error);
    encoder->handles =
        pynn_tflite_alloc(encoder, network->variable_count, sizeof *encoder->handles);
    encoder->shared_size = 4 * (size_t)network->layer_count + 1;
    encoder->shared_payloads = pynn_tflite_alloc(encoder, encoder->shared_size, sizeof(int32_t));
    encoder->subgraph_numbers =
        pynn_tflite_alloc(encoder, network->subgraph_count, sizeof(int32_t));
    PYNN_TRY_POINTER(encoder->subgraph_numbers, error);
    encoder->subgraph_count = reached->count;
    for (int32_t i = 0; i < reached->count; i++) {
        encoder->subgraph_numbers[reached->values[i]] = i;
    }
    return PYNN_OK;
}

static pynn_status encode(pynn_tflite_encoder *encoder, const pynn_tflite_sink *sink)
{
    pynn_fb_writer *writer = &encoder->writer;
    pynn_ints reached;
    PYNN_TRY(start(encoder, &reached));
    pynn_tflite_subgraph *graphs = pynn_tflite_alloc(encoder, reached.count, sizeof *graphs);
    PYNN_TRY_POINTER(graphs, writer->error);
    pynn_tflite_list tables = {0};
    for (int32_t i = 0; i < reached.count; i++) {
        graphs[i] = (pynn_tflite_subgraph){encoder, encoder->network->subgraphs[reached.values[i]]};
        PYNN_TRY(encode_layers(&graphs[i]));
        char name[32];
        (void)snprintf(name, sizeof name, "subgraph_%d", i);
        pynn_tflite_push(encoder, &tables,
                         pynn_tflite_close_subgraph(&graphs[i], i == 0 ? "main" : name));
    }
    PYNN_TRY(pynn_report_refusals(&encoder->refusals, ".tflite", writer->error));
    for (int32_t i = 0; i < encoder->bodies.count; i++) {
        pynn_tflite_push(encoder, &tables, encoder->bodies.items[i]);
    }
    pynn_fb_fields model = {0};
    pynn_fb_set_int32(&model, MODEL_VERSION, SCHEMA_VERSION);
    pynn_fb_set_ref(&model, MODEL_DESCRIPTION, pynn_fb_write_text(writer, "Written by pynn."));
    pynn_fb_set_ref(&model, MODEL_SUBGRAPHS,
                    pynn_fb_write_refs(writer, tables.items, tables.count));
    pynn_fb_set_ref(&model, MODEL_OPERATOR_CODES, pynn_tflite_write_opcodes(encoder));
    pynn_fb_set_ref(&model, MODEL_SIGNATURES, write_signatures(encoder, graphs));
    pynn_bytes zip = {0, ""};
    pynn_tflite_list metadata = write_attachments(encoder, &zip);
    return pynn_tflite_send(encoder, &model, metadata, zip, sink);
}

pynn_status pynn_tflite_write_file(const pynn_network *network, const pynn_tflite_options *options,
                                   const pynn_tflite_sink *sink, pynn_error *error)
{
    pynn_network *lowered;
    PYNN_TRY(pynn_tflite_lower(network, options, &lowered, error));
    pynn_tflite_encoder encoder = {lowered, .writer.error = error};
    pynn_status status = encode(&encoder, sink);
    pynn_fb_discard(&encoder.writer);
    pynn_region_release(&encoder.region);
    pynn_network_destroy(lowered);
    return status;
}

/* ---- Into memory ---- */

typedef struct {
    pynn_buffer *buffer;
    size_t filled;
} memory_file;

static pynn_status create_file(void *user, size_t size, pynn_error *error)
{
    return pynn_buffer_create(size, &((memory_file *)user)->buffer, error);
}

static pynn_status fill_file(void *user, const void *bytes, size_t size, pynn_error *error)
{
    (void)error;
    memory_file *file = user;
    memcpy((char *)pynn_buffer_data(file->buffer) + file->filled, bytes, size);
    file->filled += size;
    return PYNN_OK;
}

pynn_status pynn_network_write_tflite(const pynn_network *network,
                                      const pynn_tflite_options *options, pynn_buffer **file,
                                      pynn_error *error)
{
    memory_file memory = {0};
    pynn_status status = pynn_tflite_write_file(
        network, options, &(pynn_tflite_sink){create_file, fill_file, &memory}, error);
    *file = memory.buffer;
    return status;
}

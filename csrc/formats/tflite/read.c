/* The model as a whole: its buffers, signatures and entry points. */
#include "formats/tflite/read.h"

#include "formats/tflite/reader.h"

/* Sparse and packed weights, and variables, may grow to this much in all. */
enum { EXPANSION_PER_BYTE = 100, EXPANSION_FLOOR = 64 << 20 };

bool pynn_tflite_recognize(const void *bytes, size_t size)
{
    return pynn_fb_identified(bytes, size, "TFL3");
}

pynn_bytes pynn_tflite_bytes(pynn_fb_table table, int32_t vector, int32_t offset, int32_t size)
{
    /* Writers leave 1 in an offset that they have not filled in. */
    uint64_t position = pynn_fb_uint64(table, offset, 0);
    if (position > 1) {
        uint64_t count = pynn_fb_uint64(table, size, 0);
        const uint8_t *data = pynn_fb_range(table.file, position, count);
        return (pynn_bytes){data != NULL ? (size_t)count : 0, data};
    }
    pynn_fb_vector bytes = pynn_fb_payload(table, vector, 1);
    return (pynn_bytes){(size_t)bytes.count, bytes.data};
}

pynn_bytes pynn_tflite_buffer(pynn_tflite_reader *reader, uint32_t index)
{
    return pynn_tflite_bytes(pynn_fb_table_at(reader->buffers, index), BUFFER_DATA, BUFFER_OFFSET,
                             BUFFER_SIZE);
}

static pynn_status create_graphs(pynn_tflite_reader *reader)
{
    pynn_error *error = reader->error;
    if (reader->subgraphs.count == 0) {
        return pynn_fail(error, PYNN_ERROR_FORMAT, "the model has no subgraph");
    }
    PYNN_TRY(pynn_network_create(PYNN_INFER_AND_VALIDATE, &reader->network, error));
    for (int32_t i = 1; i < reader->subgraphs.count; i++) {
        pynn_network *subgraph;
        PYNN_TRY(pynn_network_add_subgraph(reader->network, &subgraph, error));
    }
    reader->graphs =
        pynn_region_alloc(&reader->region, reader->subgraphs.count, sizeof *reader->graphs, error);
    PYNN_TRY_POINTER(reader->graphs, error);
    for (int32_t i = 0; i < reader->subgraphs.count; i++) {
        reader->graphs[i] = (pynn_tflite_graph){
            .reader = reader,
            .network = pynn_network_subgraph(reader->network, i),
            .number = i,
            .signature = {.file = &reader->file},
            .entry_point = i == 0,
            .called_variable = PYNN_UNKNOWN,
        };
    }
    return PYNN_OK;
}

/* A subgraph's ports take their names from the first signature that has it. */
static pynn_status claim_subgraph(pynn_tflite_reader *reader, pynn_fb_table signature)
{
    uint32_t number = pynn_fb_uint32(signature, SIGNATURE_SUBGRAPH, 0);
    if (number >= (uint32_t)reader->subgraphs.count) {
        return pynn_fail(reader->error, PYNN_ERROR_FORMAT,
                         "a signature names subgraph %u, but there are %d", number,
                         reader->subgraphs.count);
    }
    pynn_tflite_graph *graph = &reader->graphs[number];
    graph->entry_point = true;
    if (!pynn_fb_present(graph->signature)) {
        graph->signature = signature;
    }
    return PYNN_OK;
}

/* Any further signature gets a copy of the subgraph, with its own names and the same state. */
static pynn_status add_signature(pynn_tflite_reader *reader, pynn_fb_table table)
{
    pynn_signature signature = {.subgraph = pynn_fb_int32(table, SIGNATURE_SUBGRAPH, 0)};
    PYNN_TRY(pynn_fb_text(table, SIGNATURE_KEY, &reader->region, &signature.name, reader->error));
    const pynn_tflite_graph *first = &reader->graphs[signature.subgraph];
    if (first->signature.position != table.position) {
        pynn_tflite_graph copy = *first;
        copy.signature = table;
        signature.subgraph = (int32_t)reader->network->subgraph_count;
        PYNN_TRY(pynn_network_add_subgraph(reader->network, &copy.network, reader->error));
        PYNN_TRY(pynn_tflite_open_graph(&copy));
        for (int32_t i = 0; i < copy.tensor_count; i++) {
            copy.tensors[i].variable = first->tensors[i].variable;
        }
        PYNN_TRY(pynn_tflite_read_graph(&copy));
    }
    return pynn_network_add_signature(reader->network, &signature, reader->error);
}

/* Other subgraphs are read when an operator calls them, so one that nothing calls stays empty. */
static pynn_status read_entry_points(pynn_tflite_reader *reader)
{
    for (int32_t i = 0; i < reader->subgraphs.count; i++) {
        pynn_tflite_graph *graph = &reader->graphs[i];
        if (graph->entry_point && graph->tensors == NULL) {
            PYNN_TRY(pynn_tflite_open_graph(graph));
            PYNN_TRY(pynn_tflite_read_graph(graph));
        }
    }
    return PYNN_OK;
}

static pynn_status read_model(pynn_tflite_reader *reader)
{
    pynn_fb_table model = pynn_fb_root(&reader->file);
    uint32_t version = pynn_fb_uint32(model, MODEL_VERSION, 0);
    if (version != SCHEMA_VERSION) {
        return pynn_fail(reader->error, PYNN_ERROR_FORMAT,
                         "the model has schema version %u, expected %d", version, SCHEMA_VERSION);
    }
    reader->codes = pynn_fb_tables(model, MODEL_OPERATOR_CODES);
    reader->subgraphs = pynn_fb_tables(model, MODEL_SUBGRAPHS);
    reader->buffers = pynn_fb_tables(model, MODEL_BUFFERS);
    PYNN_TRY(create_graphs(reader));
    pynn_fb_vector signatures = pynn_fb_tables(model, MODEL_SIGNATURES);
    for (int32_t i = 0; i < signatures.count; i++) {
        PYNN_TRY(claim_subgraph(reader, pynn_fb_table_at(signatures, i)));
    }
    PYNN_TRY(read_entry_points(reader));
    for (int32_t i = 0; i < signatures.count; i++) {
        PYNN_TRY(pynn_fb_status(&reader->file, reader->error));
        PYNN_TRY(add_signature(reader, pynn_fb_table_at(signatures, i)));
    }
    PYNN_TRY(pynn_tflite_add_variables(reader));
    return pynn_tflite_attach(reader, model);
}

pynn_status pynn_tflite_read(pynn_buffer *file, pynn_network **network, pynn_error *error)
{
    size_t size = pynn_buffer_size(file);
    pynn_tflite_reader reader = {
        .buffer = file,
        .file = pynn_fb_open(pynn_buffer_data(file), size),
        .expansion_left =
            pynn_size_add(pynn_size_multiply(size, EXPANSION_PER_BYTE), EXPANSION_FLOOR),
        .error = error,
    };
    pynn_status status = read_model(&reader);
    if (reader.file.status != PYNN_OK) {
        /* Any other failure is only a consequence of the damage. */
        status = pynn_fb_status(&reader.file, error);
    } else if (status == PYNN_ERROR_VALIDATION) {
        /* What the graph refuses to hold is here the file's fault. */
        status = error->status = PYNN_ERROR_FORMAT;
    }
    pynn_region_release(&reader.region);
    if (status != PYNN_OK) {
        pynn_network_destroy(reader.network);
    }
    *network = status == PYNN_OK ? reader.network : NULL;
    return status;
}

/* Reading, compiling and running an .onnx file fail cleanly at whichever allocation fails. */
#include "formats/onnx/schema.h"
#include "support/allocator.h"
#include "support/check.h"

#include <stdio.h>
#include <string.h>

enum { CHAIN = 300 }; /* of calls: enough that the regions grow several times */
enum { LONGEST_HEADER = 20 };

typedef struct {
    size_t size;
    uint8_t bytes[1 << 14];
} message;

static void put_varint(message *m, uint64_t value)
{
    for (; value > 127; value >>= 7) {
        m->bytes[m->size++] = (uint8_t)(value | 128);
    }
    m->bytes[m->size++] = (uint8_t)value;
}

static void put_number(message *m, uint64_t field, uint64_t value)
{
    put_varint(m, field << 3);
    put_varint(m, value);
}

static void put_bytes(message *m, uint64_t field, const void *bytes, size_t size)
{
    put_varint(m, field << 3 | 2);
    put_varint(m, size);
    CHECK(m->size + size + LONGEST_HEADER < sizeof m->bytes, "the message is too long");
    memcpy(m->bytes + m->size, bytes, size);
    m->size += size;
}

static void put(message *m, uint64_t field, message child)
{
    put_bytes(m, field, child.bytes, child.size);
}

/* One string for each of the words. */
static void put_words(message *m, uint64_t field, const char *words)
{
    for (size_t length; *words != '\0'; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        put_bytes(m, field, words, length);
    }
}

static message named(uint64_t field, const char *name)
{
    message m = {0};
    put_words(&m, field, name);
    return m;
}

static message node(const char *type, const char *inputs, const char *outputs)
{
    message m = named(ONNX_NODE_TYPE, type);
    put_words(&m, ONNX_NODE_INPUTS, inputs);
    put_words(&m, ONNX_NODE_OUTPUTS, outputs);
    return m;
}

static message constant(const char *name, uint64_t type, uint64_t field, uint64_t value)
{
    message m = named(ONNX_TENSOR_NAME, name);
    put_number(&m, ONNX_TENSOR_TYPE, type);
    put_number(&m, field, value);
    return m;
}

/* Three turns, each of which adds x to a sum and collects that. */
static message loop(void)
{
    message body = {0};
    put(&body, ONNX_GRAPH_NODES, node("Add", "sum x", "next"));
    put(&body, ONNX_GRAPH_INPUTS, named(ONNX_VALUE_NAME, "turn"));
    put(&body, ONNX_GRAPH_INPUTS, named(ONNX_VALUE_NAME, "go"));
    put(&body, ONNX_GRAPH_INPUTS, named(ONNX_VALUE_NAME, "sum"));
    put(&body, ONNX_GRAPH_OUTPUTS, named(ONNX_VALUE_NAME, "go"));
    put(&body, ONNX_GRAPH_OUTPUTS, named(ONNX_VALUE_NAME, "next"));
    put(&body, ONNX_GRAPH_OUTPUTS, named(ONNX_VALUE_NAME, "next"));
    message attribute = named(ONNX_ATTRIBUTE_NAME, "body");
    put_number(&attribute, ONNX_ATTRIBUTE_KIND, ONNX_KIND_GRAPH);
    put(&attribute, ONNX_ATTRIBUTE_GRAPH, body);
    message m = node("Loop", "three yes v0", "total sums");
    put(&m, ONNX_NODE_ATTRIBUTES, attribute);
    return m;
}

static message make_graph(void)
{
    message tensor = {0};
    put_number(&tensor, ONNX_TYPE_ELEMENT, ONNX_FLOAT);
    message type = {0};
    put(&type, ONNX_TYPE_TENSOR, tensor);
    message input = named(ONNX_VALUE_NAME, "x");
    put(&input, ONNX_VALUE_TYPE, type);
    message graph = named(ONNX_GRAPH_NAME, "graph");
    put(&graph, ONNX_GRAPH_INPUTS, input);
    put(&graph, ONNX_GRAPH_INITIALIZERS, constant("minus", ONNX_INT64, ONNX_TENSOR_INT64_DATA, -3));
    put(&graph, ONNX_GRAPH_INITIALIZERS, constant("one", ONNX_INT64, ONNX_TENSOR_INT64_DATA, 1));
    put(&graph, ONNX_GRAPH_INITIALIZERS, constant("yes", ONNX_BOOL, ONNX_TENSOR_INT32_DATA, 1));
    put(&graph, ONNX_GRAPH_NODES, node("Flip", "minus", "three"));
    for (int i = 0; i < CHAIN; i++) {
        char from[16];
        char to[16];
        (void)snprintf(from, sizeof from, "v%d", i + 1);
        (void)snprintf(to, sizeof to, "v%d", i);
        put(&graph, ONNX_GRAPH_NODES, node("Flip", i + 1 < CHAIN ? from : "x", to));
    }
    put(&graph, ONNX_GRAPH_NODES, loop());
    put(&graph, ONNX_GRAPH_NODES, node("SplitToSequence", "sums", "parts"));
    put(&graph, ONNX_GRAPH_NODES, node("SequenceErase", "parts", "fewer"));
    put(&graph, ONNX_GRAPH_NODES, node("SequenceAt", "fewer one", "y"));
    put(&graph, ONNX_GRAPH_OUTPUTS, named(ONNX_VALUE_NAME, "y"));
    return graph;
}

static message make_model(void)
{
    message function = named(ONNX_FUNCTION_NAME, "Flip");
    put_words(&function, ONNX_FUNCTION_INPUTS, "a");
    put_words(&function, ONNX_FUNCTION_OUTPUTS, "b");
    put(&function, ONNX_FUNCTION_NODES, node("Neg", "a", "b"));
    message opset = {0};
    put_number(&opset, ONNX_OPSET_VERSION, 21);
    message model = {0};
    put_number(&model, ONNX_MODEL_IR_VERSION, 10);
    put(&model, ONNX_MODEL_GRAPH, make_graph());
    put(&model, ONNX_MODEL_OPSETS, opset);
    put(&model, ONNX_MODEL_FUNCTIONS, function);
    return model;
}

int main(void)
{
    message file = make_model();
    count_allocations();
    bool failed = true;
    for (long failing = 0; failed; failing++) {
        pynn_error error;
        pynn_network *network = NULL;
        pynn_model *model = NULL;
        float x = 2;
        float y = 0;
        fail_allocation(failing);
        pynn_status status = pynn_network_read(file.bytes, file.size, &network, &error);
        if (status == PYNN_OK) {
            status = pynn_model_compile(network, &(pynn_options){.threads = 1}, &model, &error);
        }
        if (status == PYNN_OK) {
            status =
                pynn_model_run(model, &(pynn_tensor){PYNN_FLOAT32, .data = &x},
                               &(pynn_tensor){PYNN_FLOAT32, {1, {1}}, .data = &y}, NULL, &error);
        }
        failed = stop_failing();
        CHECK(status == PYNN_OK ? y == 3 * x : failed && status == PYNN_ERROR_MEMORY,
              "allocation %ld: %s", failing, status == PYNN_OK ? "wrong result" : error.message);
        pynn_model_destroy(model);
        pynn_network_destroy(network);
        CHECK(allocations_alive() == 0, "%ld leaked when allocation %ld fails", allocations_alive(),
              failing);
    }
    return 0;
}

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

static message graph_of_x(message tensor)
{
    put_number(&tensor, ONNX_TYPE_ELEMENT, ONNX_FLOAT);
    message type = {0};
    put(&type, ONNX_TYPE_TENSOR, tensor);
    message input = named(ONNX_VALUE_NAME, "x");
    put(&input, ONNX_VALUE_TYPE, type);
    message graph = named(ONNX_GRAPH_NAME, "graph");
    put(&graph, ONNX_GRAPH_INPUTS, input);
    return graph;
}

/* y = 3 x */
static message control_graph(void)
{
    message graph = graph_of_x((message){0});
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

/* ---- Quantized operators ---- */

/* Every element has the bytes of `element`. */
static void put_filled(message *graph, const char *name, uint64_t type, const char *dims,
                       const void *element, size_t size)
{
    message m = named(ONNX_TENSOR_NAME, name);
    put_number(&m, ONNX_TENSOR_TYPE, type);
    size_t count = 1;
    for (; *dims != '\0'; dims++) {
        put_number(&m, ONNX_TENSOR_DIMS, *dims - '0');
        count *= *dims - '0';
    }
    message data = {0};
    for (; count > 0; count--, data.size += size) {
        memcpy(data.bytes + data.size, element, size);
    }
    put(&m, ONNX_TENSOR_RAW_DATA, data);
    put(graph, ONNX_GRAPH_INITIALIZERS, m);
}

static message with_int(message m, const char *name, uint64_t value)
{
    message attribute = named(ONNX_ATTRIBUTE_NAME, name);
    put_number(&attribute, ONNX_ATTRIBUTE_KIND, ONNX_KIND_INT);
    put_number(&attribute, ONNX_ATTRIBUTE_INT, value);
    put(&m, ONNX_NODE_ATTRIBUTES, attribute);
    return m;
}

static message microsoft(const char *type, const char *inputs, const char *outputs)
{
    message m = node(type, inputs, outputs);
    put_words(&m, ONNX_NODE_DOMAIN, "com.microsoft");
    return m;
}

/* The constants have one digit for each size. All scales and weights are 1, so that each step is
 * exact; its comment has its result for x = 2. */
static message quantized_graph(void)
{
    message scalar = {0};
    put(&scalar, ONNX_TYPE_SHAPE, (message){0});
    message g = graph_of_x(scalar);
    put_filled(&g, "s", ONNX_FLOAT, "", &(float){1}, sizeof(float));
    put_filled(&g, "ss", ONNX_FLOAT, "2", &(float){1}, sizeof(float));
    put_filled(&g, "image", ONNX_FLOAT, "1211", &(float){1}, sizeof(float));
    put_filled(&g, "blocks", ONNX_FLOAT, "21", &(float){1}, sizeof(float));
    put_filled(&g, "bias", ONNX_INT32, "2", &(int32_t){1}, sizeof(int32_t));
    put_filled(&g, "z", ONNX_UINT8, "", "\0", 1);
    put_filled(&g, "zz", ONNX_UINT8, "2", "\0", 1);
    put_filled(&g, "filters", ONNX_UINT8, "2211", "\1", 1);
    put_filled(&g, "matrix", ONNX_UINT8, "22", "\1", 1);
    put_filled(&g, "nibbles", ONNX_UINT8, "218", "\x99", 1);
    put_filled(&g, "row", ONNX_INT64, "", &(int64_t){0}, sizeof(int64_t));
    message nbits = microsoft("MatMulNBits", "e nibbles blocks", "f");
    const message nodes[] = {
        node("Mul", "x image", "a"),
        node("QuantizeLinear", "a s z", "qa"),
        node("DequantizeLinear", "qa s z", "ra"),
        with_int(node("DequantizeLinear", "filters ss zz", "rw"), "axis", 0),
        node("DequantizeLinear", "bias s", "rb"),
        node("Conv", "ra rw rb", "b"), /* 5 */
        node("Relu", "b", "c"),
        node("QuantizeLinear", "c s z", "qc"),
        node("QLinearConv", "qc s z filters ss zz s z bias", "qd"), /* 11 */
        microsoft("QLinearAdd", "qd s z qa s z s z", "qe"),         /* 13 */
        microsoft("QLinearGlobalAveragePool", "qe s z s z", "qf"),
        node("Flatten", "qf", "qg"),
        node("QLinearMatMul", "qg s z matrix s z s z", "qh"),                  /* 26 */
        microsoft("QGemm", "qh s z matrix s z bias", "e"),                     /* 53 */
        with_int(with_int(with_int(nbits, "K", 2), "N", 2), "block_size", 16), /* 106 */
        node("DynamicQuantizeLinear", "f", "qi si zi"),
        node("MatMulInteger", "qi matrix zi z", "sums"),
        with_int(node("Cast", "sums", "reals"), "to", ONNX_FLOAT),
        node("Mul", "si s", "scale"),
        node("Mul", "reals scale", "h"), /* 212 */
        node("Round", "h", "i"),
        node("Gather", "i row", "j"),
        node("ReduceMax", "j", "y"),
    };
    for (size_t i = 0; i < sizeof nodes / sizeof *nodes; i++) {
        put(&g, ONNX_GRAPH_NODES, nodes[i]);
    }
    put(&g, ONNX_GRAPH_OUTPUTS, named(ONNX_VALUE_NAME, "y"));
    return g;
}

/* ---- Running ---- */

static message make_model(message graph)
{
    message function = named(ONNX_FUNCTION_NAME, "Flip");
    put_words(&function, ONNX_FUNCTION_INPUTS, "a");
    put_words(&function, ONNX_FUNCTION_OUTPUTS, "b");
    put(&function, ONNX_FUNCTION_NODES, node("Neg", "a", "b"));
    message opset = {0};
    put_number(&opset, ONNX_OPSET_VERSION, 21);
    message model = {0};
    put_number(&model, ONNX_MODEL_IR_VERSION, 10);
    put(&model, ONNX_MODEL_GRAPH, graph);
    put(&model, ONNX_MODEL_OPSETS, opset);
    opset = named(ONNX_OPSET_DOMAIN, "com.microsoft");
    put_number(&opset, ONNX_OPSET_VERSION, 1);
    put(&model, ONNX_MODEL_OPSETS, opset);
    put(&model, ONNX_MODEL_FUNCTIONS, function);
    return model;
}

/* `expected` is the result for x = 2. */
static void fail_each_allocation(message graph, float expected)
{
    message file = make_model(graph);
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
        CHECK(status == PYNN_OK ? y == expected : failed && status == PYNN_ERROR_MEMORY,
              "allocation %ld: %s", failing, status == PYNN_OK ? "wrong result" : error.message);
        pynn_model_destroy(model);
        pynn_network_destroy(network);
        CHECK(allocations_alive() == 0, "%ld leaked when allocation %ld fails", allocations_alive(),
              failing);
    }
}

int main(void)
{
    count_allocations();
    fail_each_allocation(control_graph(), 6);
    fail_each_allocation(quantized_graph(), 212);
    return 0;
}

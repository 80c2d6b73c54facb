/* Dynamic quantization spells a product as
 *
 *     a, a_scale, a_zero = DynamicQuantizeLinear(x)
 *     y = Mul(Cast(MatMulInteger(a, b, a_zero, b_zero)), Mul(a_scale, b_scale))
 *
 * or the same with ConvInteger. The second line becomes one node, so that its mapper sees it all.
 */
#include "formats/onnx/op.h"

#include <string.h>

static bool is_node(const pynn_onnx_node *node, const char *type, int32_t inputs)
{
    bool found = node != NULL && strcmp(node->type, type) == 0 && node->inputs.count >= inputs;
    for (int32_t i = 0; found && i < inputs; i++) {
        found = node->inputs.items[i] != NULL;
    }
    return found;
}

/* The node that makes a value which nothing else reads, or NULL. */
static pynn_onnx_node *sole_producer(const pynn_onnx_value *value)
{
    return value->uses == 1 ? value->producer : NULL;
}

static bool casts_to_float32(pynn_onnx_reader *reader, pynn_onnx_node *node)
{
    pynn_error unused;
    pynn_onnx_op op = {reader, .node = node, .error = &unused};
    return is_node(node, "Cast", 1) && pynn_onnx_int(&op, "to", 0) == ONNX_FLOAT;
}

/* Which input of `scales` is the scale that belongs to the integers `a`, or -1. */
static int32_t find_scale(const pynn_onnx_node *scales, const pynn_onnx_value *a)
{
    if (is_node(a->producer, "DynamicQuantizeLinear", 1) && a->producer->outputs.count > 1) {
        for (int32_t i = 0; i < 2; i++) {
            if (scales->inputs.items[i] == a->producer->outputs.items[1]) {
                return i;
            }
        }
    }
    return -1;
}

/* `side` is the input of the outer Mul that may have the sums. A node that goes loses its place. */
static pynn_status group(pynn_onnx_reader *reader, pynn_onnx_node *node, int32_t side)
{
    pynn_onnx_node *cast = sole_producer(node->inputs.items[side]);
    pynn_onnx_value *scale = node->inputs.items[1 - side];
    pynn_onnx_node *scales = scale->producer;
    if (!is_node(scales, "Mul", 2) || !casts_to_float32(reader, cast)) {
        return PYNN_OK;
    }
    pynn_onnx_node *product = sole_producer(cast->inputs.items[0]);
    bool convolves = is_node(product, "ConvInteger", 3);
    if ((!convolves && !is_node(product, "MatMulInteger", 3)) || product->inputs.count > 4) {
        return PYNN_OK;
    }
    pynn_onnx_value **in = product->inputs.items;
    int32_t first = find_scale(scales, in[0]);
    if (first < 0) {
        return PYNN_OK;
    }
    pynn_onnx_value *inputs[] = {in[0],
                                 in[1],
                                 scales->inputs.items[first],
                                 scales->inputs.items[1 - first],
                                 in[2],
                                 product->inputs.count > 3 ? in[3] : NULL};
    node->inputs.items = pynn_region_copy(&reader->region, inputs, 1, sizeof inputs, reader->error);
    PYNN_TRY_POINTER(node->inputs.items, reader->error);
    node->inputs.count = PYNN_COUNT_OF(inputs);
    node->type = convolves ? "pynn.ConvIntegerToFloat" : "com.microsoft.MatMulIntegerToFloat";
    node->name = product->name;
    node->attributes = product->attributes;
    node->attribute_count = product->attribute_count;
    cast->state = product->state = PYNN_ONNX_UNSEEN;
    if (--scale->uses == 0) {
        scales->state = PYNN_ONNX_UNSEEN;
    }
    return PYNN_OK;
}

pynn_status pynn_onnx_group_quantized(pynn_onnx_reader *reader, pynn_onnx_graph *graph)
{
    for (int32_t i = 0; i < graph->node_count; i++) {
        for (int32_t side = 0; side < 2 && is_node(graph->nodes[i], "Mul", 2); side++) {
            PYNN_TRY(group(reader, graph->nodes[i], side));
        }
    }
    int32_t kept = 0;
    for (int32_t i = 0; i < graph->node_count; i++) {
        graph->nodes[kept] = graph->nodes[i];
        kept += graph->nodes[i]->state == PYNN_ONNX_PLACED;
    }
    graph->node_count = kept;
    return PYNN_OK;
}

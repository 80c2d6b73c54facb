/* Puts a graph's nodes in running order. The standard asks that of writers, but tools that edit
 * models often just append their nodes. An order that is valid already is kept. */
#include "formats/onnx/reader.h"

/* The next node that feeds this one and is not yet placed, if any. */
static pynn_onnx_node *next_source(pynn_onnx_node *node)
{
    while (node->next_source < node->inputs.count + node->captures.count) {
        int32_t i = node->next_source++;
        pynn_onnx_value *value = i < node->inputs.count
                                     ? node->inputs.items[i]
                                     : node->captures.items[i - node->inputs.count]->outer;
        if (value == NULL) {
            continue;
        }
        value->uses++;
        value->consumer = node;
        if (value->producer != NULL && value->producer->state != PYNN_ONNX_PLACED) {
            return value->producer;
        }
    }
    return NULL;
}

pynn_status pynn_onnx_order(pynn_onnx_reader *reader, pynn_onnx_graph *graph)
{
    pynn_onnx_node **placed = pynn_region_alloc(&reader->region, graph->node_count,
                                                sizeof(pynn_onnx_node *), reader->error);
    PYNN_TRY_POINTER(placed, reader->error);
    int32_t count = 0;
    for (int32_t i = 0; i < graph->node_count; i++) {
        pynn_onnx_node *top = graph->nodes[i];
        while (top != NULL && top->state != PYNN_ONNX_PLACED) {
            top->state = PYNN_ONNX_OPEN;
            pynn_onnx_node *source = next_source(top);
            if (source == NULL) {
                top->state = PYNN_ONNX_PLACED;
                placed[count++] = top;
                top = top->walked_from;
            } else if (source->state == PYNN_ONNX_OPEN) {
                return pynn_fail(reader->error, PYNN_ERROR_FORMAT,
                                 "%.200s node '%.200s' is part of a cycle", source->type,
                                 source->name);
            } else {
                source->walked_from = top;
                top = source;
            }
        }
    }
    graph->nodes = placed;
    for (int32_t i = 0; i < graph->outputs.count; i++) {
        graph->outputs.items[i]->uses++;
    }
    return PYNN_OK;
}

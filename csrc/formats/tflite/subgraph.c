/* One subgraph: its inputs, its operators in the order that they run, and its outputs. */
#include "base/limits.h"
#include "formats/tflite/operator.h"

pynn_status pynn_tflite_tensor_list(const pynn_tflite_graph *graph, pynn_fb_table table,
                                    int32_t field, bool optional, pynn_ints *list)
{
    pynn_error *error = graph->reader->error;
    PYNN_TRY(pynn_fb_ints(table, field, &graph->reader->region, list, error));
    for (int32_t i = 0; i < list->count; i++) {
        if (list->values[i] < (optional ? -1 : 0) || list->values[i] >= graph->tensor_count) {
            return pynn_fail(error, PYNN_ERROR_FORMAT,
                             "subgraph %d refers to tensor %d, but it has %d tensor(s)",
                             graph->number, list->values[i], graph->tensor_count);
        }
    }
    return PYNN_OK;
}

pynn_status pynn_tflite_open_graph(pynn_tflite_graph *graph)
{
    pynn_tflite_reader *reader = graph->reader;
    graph->table = pynn_fb_table_at(reader->subgraphs, graph->number);
    pynn_fb_vector tensors = pynn_fb_tables(graph->table, SUBGRAPH_TENSORS);
    graph->tensors =
        pynn_region_alloc(&reader->region, tensors.count, sizeof *graph->tensors, reader->error);
    PYNN_TRY_POINTER(graph->tensors, reader->error);
    graph->tensor_count = tensors.count;
    for (int32_t i = 0; i < tensors.count; i++) {
        pynn_fb_table table = pynn_fb_table_at(tensors, i);
        graph->tensors[i] = (pynn_tflite_tensor){.table = table, .variable = PYNN_UNKNOWN};
        graph->states_ranks |= pynn_fb_bool(table, TENSOR_HAS_RANK, false);
    }
    PYNN_TRY(pynn_tflite_tensor_list(graph, graph->table, SUBGRAPH_INPUTS, false, &graph->inputs));
    return pynn_tflite_tensor_list(graph, graph->table, SUBGRAPH_OUTPUTS, false, &graph->outputs);
}

/* The name of each of `ports`: the signature's, or else its tensor's. A tensor that is listed
 * several times takes the signature's names for it in turn. */
static pynn_status name_ports(pynn_tflite_graph *graph, pynn_ints ports, int32_t signature_field,
                              const char ***names)
{
    pynn_region *region = &graph->reader->region;
    pynn_error *error = graph->reader->error;
    *names = pynn_region_alloc(region, ports.count, sizeof(const char *), error);
    PYNN_TRY_POINTER(*names, error);
    int32_t *next_port = pynn_region_alloc(region, ports.count, sizeof *next_port, error);
    PYNN_TRY_POINTER(next_port, error);
    for (int32_t i = 0; i < graph->tensor_count; i++) {
        graph->tensors[i].first_port = PYNN_UNKNOWN;
    }
    for (int32_t i = ports.count - 1; i >= 0; i--) {
        pynn_tflite_tensor *tensor = &graph->tensors[ports.values[i]];
        next_port[i] = tensor->first_port;
        tensor->first_port = i;
        PYNN_TRY(pynn_fb_text(tensor->table, TENSOR_NAME, region, &(*names)[i], error));
    }
    pynn_fb_vector entries = pynn_fb_tables(graph->signature, signature_field);
    for (int32_t i = 0; i < entries.count; i++) {
        pynn_fb_table entry = pynn_fb_table_at(entries, i);
        int32_t number = pynn_fb_int32(entry, TENSOR_MAP_TENSOR, 0);
        if (number < 0 || number >= graph->tensor_count) {
            return pynn_fail(error, PYNN_ERROR_FORMAT,
                             "a signature refers to tensor %d, but subgraph %d has %d tensor(s)",
                             number, graph->number, graph->tensor_count);
        }
        int32_t port = graph->tensors[number].first_port;
        if (port != PYNN_UNKNOWN) {
            graph->tensors[number].first_port = next_port[port];
            PYNN_TRY(pynn_fb_text(entry, TENSOR_MAP_NAME, region, &(*names)[port], error));
        }
    }
    return PYNN_OK;
}

/* A port of a type that pynn cannot hold is left to the operator that touches it, so that it is
 * reported with everything else that is missing. Here it is refused if there is none. */
static pynn_status check_port_type(const pynn_tflite_graph *graph, int32_t number)
{
    const pynn_tflite_tensor *tensor = &graph->tensors[number];
    const char *type = pynn_tflite_foreign_type(graph, number);
    if (type == NULL || tensor->used || tensor->computed || !graph->entry_point) {
        return PYNN_OK;
    }
    pynn_fail(graph->reader->error, PYNN_ERROR_UNSUPPORTED, "%s tensors are not supported", type);
    return pynn_tflite_blame_tensor(graph, number);
}

static pynn_status add_inputs(pynn_tflite_graph *graph)
{
    const char **names;
    PYNN_TRY(name_ports(graph, graph->inputs, SIGNATURE_INPUTS, &names));
    for (int32_t i = 0; i < graph->inputs.count; i++) {
        int32_t number = graph->inputs.values[i];
        bool constant = graph->entry_point && pynn_tflite_data(graph, number).size > 0;
        if (constant || pynn_tflite_is_handle(&graph->tensors[number])) {
            continue;
        }
        PYNN_TRY(check_port_type(graph, number));
        pynn_tensor unknown = {.shape = PYNN_UNKNOWN_SHAPE};
        pynn_slot *slot;
        PYNN_TRY(pynn_network_add_input(graph->network, names[i], &unknown, &slot,
                                        graph->reader->error));
        PYNN_TRY(pynn_tflite_define(
            graph, number, graph->entry_point ? PYNN_TFLITE_STATED_SHAPE : PYNN_TFLITE_SURE_SHAPE,
            slot));
    }
    return PYNN_OK;
}

static pynn_status add_outputs(pynn_tflite_graph *graph)
{
    const char **names;
    PYNN_TRY(name_ports(graph, graph->outputs, SIGNATURE_OUTPUTS, &names));
    for (int32_t i = 0; i < graph->outputs.count; i++) {
        int32_t number = graph->outputs.values[i];
        if (pynn_tflite_is_handle(&graph->tensors[number])) {
            continue;
        }
        PYNN_TRY(check_port_type(graph, number));
        pynn_slot *slot;
        PYNN_TRY(pynn_tflite_value(graph, number, &slot));
        PYNN_TRY(pynn_network_add_output(graph->network, names[i], slot, graph->reader->error));
    }
    return PYNN_OK;
}

/* What a tensor means depends on the operators that touch it, so they are gone through twice. */
static pynn_status visit_operators(pynn_tflite_graph *graph,
                                   pynn_status (*visit)(pynn_tflite_operator *op))
{
    pynn_fb_vector operators = pynn_fb_tables(graph->table, SUBGRAPH_OPERATORS);
    for (int32_t i = 0; i < operators.count; i++) {
        pynn_tflite_operator op;
        PYNN_TRY(pynn_tflite_open_operator(graph, pynn_fb_table_at(operators, i), i, &op));
        PYNN_TRY(pynn_fb_status(&graph->reader->file, op.error));
        PYNN_TRY(visit(&op));
    }
    return PYNN_OK;
}

pynn_status pynn_tflite_read_graph(pynn_tflite_graph *graph)
{
    pynn_tflite_reader *reader = graph->reader;
    if (reader->nesting > PYNN_MAX_NESTING) {
        return pynn_fail(reader->error, PYNN_ERROR_LIMIT, "subgraphs are nested more than %d deep",
                         PYNN_MAX_NESTING);
    }
    reader->nesting++;
    PYNN_TRY(visit_operators(graph, pynn_tflite_mark_operands));
    for (int32_t i = 0; i < graph->outputs.count; i++) {
        graph->tensors[graph->outputs.values[i]].expanded = true;
    }
    if (!graph->inlined) {
        PYNN_TRY(add_inputs(graph));
    }
    PYNN_TRY(visit_operators(graph, pynn_tflite_map_operator));
    reader->nesting--;
    return graph->inlined ? PYNN_OK : add_outputs(graph);
}

/* State. A variable tensor belongs to one subgraph, whose operators change it in place. A resource
 * variable has a name, and is reached from any subgraph through a handle, which is resolved
 * here. */
#include "formats/tflite/mappers.h"
#include "layers/control/control.h"

#include <string.h>

pynn_status pynn_tflite_new_variable(pynn_tflite_reader *reader, const pynn_variable *variable,
                                     int32_t *number)
{
    pynn_tflite_variable *room = pynn_region_grow(
        &reader->region, reader->variables, reader->variable_count, sizeof *room, reader->error);
    PYNN_TRY_POINTER(room, reader->error);
    reader->variables = room;
    *number = reader->variable_count++;
    room[*number] = (pynn_tflite_variable){.variable = *variable};
    return PYNN_OK;
}

pynn_status pynn_tflite_add_variables(pynn_tflite_reader *reader)
{
    for (int32_t i = 0; i < reader->variable_count; i++) {
        const pynn_variable *variable = &reader->variables[i].variable;
        size_t zeros = variable->initial.data == NULL ? pynn_tensor_bytes(&variable->initial) : 0;
        if (pynn_tflite_expand(reader, zeros) != PYNN_OK) {
            return pynn_error_prefix(reader->error, "variable '%.200s': ", variable->name);
        }
        PYNN_TRY(pynn_network_add_variable(reader->network, variable, reader->error));
    }
    return PYNN_OK;
}

/* TFLite starts an int8 variable tensor at its zero point, but any other at stored zeros. */
static pynn_status fill_initial_value(pynn_tflite_reader *reader, pynn_tensor *initial)
{
    if (initial->dtype == PYNN_INT8 || pynn_zero_point(initial, 0) == 0) {
        return PYNN_OK;
    }
    size_t size = pynn_tensor_bytes(initial);
    PYNN_TRY(pynn_tflite_expand(reader, size));
    initial->data = pynn_region_alloc(&reader->region, size, 1, reader->error);
    PYNN_TRY_POINTER(initial->data, reader->error);
    return PYNN_OK;
}

pynn_status pynn_tflite_tensor_variable(pynn_tflite_graph *graph, int32_t number, int32_t *variable)
{
    pynn_tflite_reader *reader = graph->reader;
    pynn_tflite_tensor *tensor = &graph->tensors[number];
    if (tensor->variable == PYNN_UNKNOWN &&
        pynn_fb_bool(tensor->table, TENSOR_IS_VARIABLE, false) &&
        pynn_tflite_data(graph, number).size == 0) {
        pynn_variable state;
        PYNN_TRY(
            pynn_fb_text(tensor->table, TENSOR_NAME, &reader->region, &state.name, reader->error));
        PYNN_TRY(pynn_tflite_describe(graph, number, PYNN_TFLITE_STORED_SHAPE, &state.initial));
        PYNN_TRY(fill_initial_value(reader, &state.initial));
        PYNN_TRY(pynn_tflite_new_variable(reader, &state, &tensor->variable));
    }
    *variable = tensor->variable;
    return PYNN_OK;
}

pynn_status pynn_tflite_read_variable(pynn_tflite_graph *graph, int32_t variable, pynn_slot **slot)
{
    pynn_layer *layer;
    PYNN_TRY(pynn_network_add(graph->network, &pynn_type_read_variable,
                              &(pynn_variable_access){variable}, NULL, 0, "read", &layer,
                              graph->reader->error));
    *slot = &layer->outputs[0];
    return PYNN_OK;
}

pynn_status pynn_tflite_assign_variable(pynn_tflite_graph *graph, int32_t variable,
                                        pynn_slot *value)
{
    pynn_layer *layer;
    return pynn_network_add(graph->network, &pynn_type_assign_variable,
                            &(pynn_variable_access){variable}, &value, 1, "assign", &layer,
                            graph->reader->error);
}

pynn_status pynn_tflite_map_var_handle(pynn_tflite_operator *op)
{
    pynn_tflite_reader *reader = op->graph->reader;
    PYNN_TRY(pynn_tflite_expect_outputs(op, 1));
    pynn_tflite_tensor *handle = &op->graph->tensors[op->outputs.values[0]];
    if (pynn_tflite_type(handle) != TYPE_RESOURCE) {
        return pynn_tflite_invalid(op, "its output is not a resource");
    }
    const char *container;
    pynn_variable variable = {.initial = {.shape = PYNN_UNKNOWN_SHAPE}};
    PYNN_TRY(pynn_fb_text(op->options, VAR_HANDLE_CONTAINER, op->region, &container, op->error));
    PYNN_TRY(pynn_fb_text(op->options, VAR_HANDLE_NAME, op->region, &variable.name, op->error));
    /* The search is paid for, at a byte per comparison of names of ordinary length. */
    size_t cost = 1 + (strlen(container) + strlen(variable.name)) / PYNN_ALIGNMENT;
    for (int32_t i = 0; i < reader->variable_count && pynn_fb_spend(&reader->file, cost); i++) {
        const pynn_tflite_variable *known = &reader->variables[i];
        if (known->container != NULL && strcmp(known->variable.name, variable.name) == 0 &&
            strcmp(known->container, container) == 0) {
            handle->variable = i;
            return PYNN_OK;
        }
    }
    PYNN_TRY(pynn_tflite_new_variable(reader, &variable, &handle->variable));
    reader->variables[handle->variable].container = container;
    return PYNN_OK;
}

static const char unresolved[] = "its handle does not come from VAR_HANDLE";

pynn_status pynn_tflite_map_read_variable(pynn_tflite_operator *op)
{
    const pynn_tflite_tensor *handle = &op->graph->tensors[op->inputs.values[0]];
    if (!pynn_tflite_is_handle(handle)) {
        return pynn_tflite_emit_missing(op, unresolved);
    }
    return pynn_tflite_emit_wired(op, &(pynn_variable_access){handle->variable}, NULL, 0);
}

/* A variable has the type of its first value, and the sizes that all of its values share. */
static void note_assignment(pynn_tflite_variable *variable, const pynn_tensor *value)
{
    pynn_tensor *known = &variable->variable.initial;
    if (!variable->assigned) {
        *known = *value;
        variable->assigned = true;
    } else if (known->shape.rank != value->shape.rank) {
        known->shape = PYNN_UNKNOWN_SHAPE;
    }
    for (int32_t i = 0; i < known->shape.rank; i++) {
        if (known->shape.dims[i] != value->shape.dims[i]) {
            known->shape.dims[i] = PYNN_UNKNOWN;
        }
    }
}

pynn_status pynn_tflite_map_assign_variable(pynn_tflite_operator *op)
{
    static const int32_t positions[] = {1};
    const pynn_tflite_tensor *handle = &op->graph->tensors[op->inputs.values[0]];
    if (!pynn_tflite_is_handle(handle)) {
        return pynn_tflite_emit_missing(op, unresolved);
    }
    int32_t number = op->inputs.values[1];
    bool constant = pynn_tflite_data(op->graph, number).size > 0;
    pynn_tensor value;
    PYNN_TRY(pynn_tflite_describe(
        op->graph, number, constant ? PYNN_TFLITE_STORED_SHAPE : PYNN_TFLITE_STATED_SHAPE, &value));
    note_assignment(&op->graph->reader->variables[handle->variable], &value);
    return pynn_tflite_emit_wired(op, &(pynn_variable_access){handle->variable}, positions, 1);
}

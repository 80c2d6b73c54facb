/* The operators that call subgraphs. A handle is not passed at run time: the subgraph is read with
 * its parameter bound to the variable. */
#include "formats/tflite/mappers.h"
#include "layers/control/control.h"

pynn_status pynn_tflite_check_callee(const pynn_tflite_operator *op, int32_t number)
{
    int32_t count = op->graph->reader->subgraphs.count;
    if (number <= 0 || number >= count) {
        return pynn_tflite_invalid(op, "it calls subgraph %d, expected one from 1 to %d", number,
                                   count - 1);
    }
    return PYNN_OK;
}

static pynn_status check_arity(const pynn_tflite_operator *op, const pynn_tflite_graph *callee,
                               int32_t inputs, int32_t outputs)
{
    if (callee->inputs.count != inputs || callee->outputs.count != outputs) {
        return pynn_tflite_invalid(
            op, "subgraph %d has %d input(s) and %d output(s), expected %d and %d", callee->number,
            callee->inputs.count, callee->outputs.count, inputs, outputs);
    }
    return PYNN_OK;
}

static int32_t handle_of(const pynn_tflite_graph *graph, int32_t number)
{
    bool handle = number >= 0 && pynn_tflite_is_handle(&graph->tensors[number]);
    return handle ? graph->tensors[number].variable : PYNN_UNKNOWN;
}

/* Makes a tensor refer to a variable, unless that is PYNN_UNKNOWN. */
static pynn_status bind_handle(const pynn_tflite_operator *op, pynn_tflite_tensor *tensor,
                               int32_t variable)
{
    if (variable == PYNN_UNKNOWN) {
        return PYNN_OK;
    }
    if (pynn_tflite_type(tensor) != TYPE_RESOURCE) {
        return pynn_tflite_invalid(op, "it passes a resource where a value is expected");
    }
    if (tensor->variable != PYNN_UNKNOWN && tensor->variable != variable) {
        return pynn_fail(op->error, PYNN_ERROR_UNSUPPORTED,
                         "%s makes one handle refer to different variables, which is not supported",
                         op->name);
    }
    tensor->variable = variable;
    return PYNN_OK;
}

static pynn_status pass_handles(const pynn_tflite_operator *op, int32_t first,
                                pynn_tflite_graph *callee)
{
    for (int32_t i = 0; i < callee->inputs.count; i++) {
        PYNN_TRY(bind_handle(op, &callee->tensors[callee->inputs.values[i]],
                             handle_of(op->graph, op->inputs.values[first + i])));
    }
    return PYNN_OK;
}

static pynn_status return_handles(const pynn_tflite_operator *op, const pynn_tflite_graph *callee)
{
    for (int32_t i = 0; i < callee->outputs.count; i++) {
        PYNN_TRY(bind_handle(op, &op->graph->tensors[op->outputs.values[i]],
                             handle_of(callee, callee->outputs.values[i])));
    }
    return PYNN_OK;
}

/* Reads, on its first call, a subgraph that takes the operands from `first` on. Its outputs are
 * the operator's, or one truth value. */
static pynn_status read_callee(pynn_tflite_operator *op, int32_t number, int32_t first,
                               bool condition)
{
    PYNN_TRY(pynn_tflite_check_callee(op, number));
    pynn_tflite_graph *callee = &op->graph->reader->graphs[number];
    bool first_call = callee->tensors == NULL;
    if (first_call) {
        PYNN_TRY(pynn_tflite_open_graph(callee));
    }
    PYNN_TRY(check_arity(op, callee, op->inputs.count - first, condition ? 1 : op->outputs.count));
    PYNN_TRY(pass_handles(op, first, callee));
    if (first_call) {
        PYNN_TRY(pynn_tflite_read_graph(callee));
    }
    op->graph->lacks_operators |= callee->lacks_operators;
    return condition ? PYNN_OK : return_handles(op, callee);
}

/* Leaves the handles out of a list of tensors. */
static pynn_status drop_handles(const pynn_tflite_operator *op, pynn_ints *list)
{
    int32_t *kept = pynn_region_alloc(op->region, list->count, sizeof *kept, op->error);
    PYNN_TRY_POINTER(kept, op->error);
    int32_t count = 0;
    for (int32_t i = 0; i < list->count; i++) {
        if (handle_of(op->graph, list->values[i]) == PYNN_UNKNOWN) {
            kept[count++] = list->values[i];
        }
    }
    *list = (pynn_ints){count, kept};
    return PYNN_OK;
}

/* Tensors that pynn cannot hold may pass through control flow between the operators that are
 * missing for them. The control flow takes the blame only if there are none. */
static bool is_to_blame(const pynn_tflite_operator *op, pynn_tflite_cause *cause)
{
    return !op->graph->lacks_operators && pynn_tflite_refuse_tensors(op, cause);
}

/* `outputs` is the descriptor's count of them. No shape rule can know their shapes. */
static pynn_status emit_call(pynn_tflite_operator *op, const void *descriptor, int32_t *outputs)
{
    pynn_tflite_cause cause;
    if (is_to_blame(op, &cause)) {
        return pynn_tflite_emit_missing(op, cause.text);
    }
    PYNN_TRY(drop_handles(op, &op->inputs));
    PYNN_TRY(drop_handles(op, &op->outputs));
    *outputs = op->outputs.count;
    return pynn_tflite_emit_opaque(op, descriptor);
}

pynn_status pynn_tflite_map_if(pynn_tflite_operator *op)
{
    pynn_if branch = {.then_subgraph = pynn_tflite_option(op, IF_THEN),
                      .else_subgraph = pynn_tflite_option(op, IF_ELSE)};
    PYNN_TRY(read_callee(op, branch.then_subgraph, 1, false));
    PYNN_TRY(read_callee(op, branch.else_subgraph, 1, false));
    return emit_call(op, &branch, &branch.outputs);
}

pynn_status pynn_tflite_map_while(pynn_tflite_operator *op)
{
    pynn_while loop = {.condition_subgraph = pynn_tflite_option(op, WHILE_CONDITION),
                       .body_subgraph = pynn_tflite_option(op, WHILE_BODY)};
    PYNN_TRY(pynn_tflite_expect_outputs(op, op->inputs.count));
    for (int32_t i = 0; i < op->inputs.count; i++) {
        PYNN_TRY(bind_handle(op, &op->graph->tensors[op->outputs.values[i]],
                             handle_of(op->graph, op->inputs.values[i])));
    }
    PYNN_TRY(read_callee(op, loop.condition_subgraph, 0, true));
    PYNN_TRY(read_callee(op, loop.body_subgraph, 0, false));
    return emit_call(op, &loop, &loop.outputs);
}

pynn_status pynn_tflite_map_case(pynn_tflite_operator *op)
{
    pynn_ints branches;
    PYNN_TRY(pynn_fb_ints(op->options, CASE_BRANCHES, op->region, &branches, op->error));
    if (branches.count == 0) {
        return pynn_tflite_invalid(op, "it has no branch");
    }
    for (int32_t i = 0; i < branches.count; i++) {
        /* Each branch adds subgraphs with all the operator's inputs and outputs. */
        pynn_fb_spend(op->table.file,
                      sizeof(int32_t) * ((size_t)op->inputs.count + op->outputs.count));
        PYNN_TRY(pynn_fb_status(op->table.file, op->error));
        PYNN_TRY(read_callee(op, branches.values[i], 1, false));
    }
    pynn_tflite_cause cause;
    if (is_to_blame(op, &cause)) {
        return pynn_tflite_emit_missing(op, cause.text);
    }
    PYNN_TRY(drop_handles(op, &op->inputs));
    PYNN_TRY(drop_handles(op, &op->outputs));
    return pynn_tflite_emit_case(op, branches);
}

pynn_status pynn_tflite_map_call_once(pynn_tflite_operator *op)
{
    pynn_tflite_reader *reader = op->graph->reader;
    pynn_call_once call = {.subgraph = pynn_tflite_option(op, CALL_ONCE_SUBGRAPH)};
    PYNN_TRY(read_callee(op, call.subgraph, 0, false));
    /* Entry points that share an initializer run it once between them. */
    pynn_tflite_graph *callee = &reader->graphs[call.subgraph];
    if (callee->called_variable == PYNN_UNKNOWN) {
        pynn_variable called = {.name = "initialized", .initial = {.dtype = PYNN_BOOL}};
        PYNN_TRY(pynn_tflite_new_variable(reader, &called, &callee->called_variable));
    }
    call.variable = callee->called_variable;
    return pynn_tflite_emit(op, &call);
}

/* The result is copied, which costs nothing once compiled, to give it the caller's name. */
static pynn_status return_value(pynn_tflite_operator *op, pynn_tflite_graph *callee, int32_t output)
{
    pynn_slot *value;
    PYNN_TRY(pynn_tflite_value(callee, callee->outputs.values[output], &value));
    pynn_layer *copy;
    PYNN_TRY(pynn_tflite_add(op, &pynn_type_mem_copy, NULL, &value, 1, &copy));
    return pynn_tflite_write(op, op->outputs.values[output], PYNN_TFLITE_NO_SHAPE,
                             &copy->outputs[0]);
}

/* The decomposition takes the operator's place, where shapes are inferred and layers fused. */
pynn_status pynn_tflite_map_composite(pynn_tflite_operator *op)
{
    pynn_fb_table options = pynn_fb_child(op->table, OPERATOR_SECOND_OPTIONS);
    pynn_tflite_graph callee = {
        .reader = op->graph->reader,
        .network = op->graph->network,
        .number = pynn_fb_int32(options, COMPOSITE_DECOMPOSITION, 0),
        .inlined = true,
    };
    PYNN_TRY(pynn_tflite_check_callee(op, callee.number));
    PYNN_TRY(pynn_tflite_open_graph(&callee));
    PYNN_TRY(check_arity(op, &callee, op->inputs.count, op->outputs.count));
    PYNN_TRY(pass_handles(op, 0, &callee));
    for (int32_t i = 0; i < op->inputs.count; i++) {
        PYNN_TRY(pynn_tflite_source(op, i, &callee.tensors[callee.inputs.values[i]].slot));
    }
    PYNN_TRY(pynn_tflite_read_graph(&callee));
    for (int32_t i = 0; i < op->outputs.count; i++) {
        if (handle_of(&callee, callee.outputs.values[i]) == PYNN_UNKNOWN) {
            PYNN_TRY(return_value(op, &callee, i));
        }
    }
    return return_handles(op, &callee);
}

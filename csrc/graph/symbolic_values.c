/* The terms in small integer tensors. A layer that computes gives them through its `infer_value`.
 * One that only moves elements needs nothing: its reference kernel is run on their numbers. */
#include "graph/symbolic.h"

#include "tensor/elements.h"

enum { MOST = PYNN_MAX_SYMBOLIC_VALUES };

static bool is_followed(const pynn_tensor *tensor)
{
    return pynn_dtype_in(tensor->dtype, PYNN_INDICES | PYNN_DTYPE(PYNN_BOOL)) &&
           !pynn_is_quantized(tensor) && pynn_elements(tensor) >= 0 &&
           pynn_elements(tensor) <= MOST;
}

pynn_term pynn_value_of(const pynn_slot *slot, int32_t index)
{
    if (slot == NULL || !is_followed(&slot->tensor) || index >= pynn_elements(&slot->tensor)) {
        return (pynn_term){0};
    }
    if (slot->tensor.data != NULL) {
        return pynn_number_term(pynn_load_integer(&slot->tensor, index));
    }
    return slot->layer->inferred && index < slot->symbolic.value_count
               ? slot->symbolic.values[index]
               : (pynn_term){0};
}

pynn_term pynn_parameter_term(const pynn_layer *layer, int32_t input, pynn_ints list, int32_t index)
{
    if (pynn_source(layer, input) != NULL) {
        return pynn_value_of(pynn_source(layer, input), index);
    }
    return index < list.count ? pynn_number_term(list.values[index]) : (pynn_term){0};
}

pynn_term pynn_operand_value(const pynn_layer *layer, int32_t input, int32_t index)
{
    int32_t count = pynn_elements(layer->node.inputs[input]);
    return count == 1 || count == pynn_elements(layer->node.outputs[0])
               ? pynn_value_of(pynn_source(layer, input), count == 1 ? 0 : index)
               : (pynn_term){0};
}

/* Keeps the values if any is known. One that its type cannot hold would wrap around. */
static pynn_status keep(pynn_slot *slot, pynn_term *values, pynn_error *error)
{
    int32_t count = pynn_elements(&slot->tensor);
    pynn_range range = pynn_dtype_range(slot->tensor.dtype);
    bool any = false;
    for (int32_t i = 0; i < count; i++) {
        bool fits = values[i].factor >= range.low && values[i].factor <= range.high &&
                    (slot->tensor.dtype != PYNN_BOOL || values[i].symbol_count == 0);
        values[i].known = values[i].known && fits;
        any = any || values[i].known;
    }
    pynn_symbolic *symbolic = &slot->symbolic;
    if (any && symbolic->value_room < count) {
        void *room =
            pynn_region_alloc(&slot->layer->network->root->region, count, sizeof *values, error);
        PYNN_TRY_POINTER(room, error);
        symbolic->values = room;
        symbolic->value_room = (int8_t)count;
    }
    symbolic->value_count = (int8_t)(any ? count : 0);
    for (int32_t i = 0; i < symbolic->value_count; i++) {
        symbolic->values[i] = values[i];
    }
    return PYNN_OK;
}

/* ---- Layers that move elements ---- */

/* A node like a layer's, whose data holds the place of each element: input * MOST + index. */
typedef struct {
    pynn_node node;
    const pynn_tensor *inputs[MOST];
    pynn_tensor *outputs[MOST];
    pynn_tensor tensors[2 * MOST];
    int32_t places[2 * MOST][MOST];
} tracer;

static pynn_tensor *stand_in(tracer *t, int32_t number, const pynn_tensor *tensor)
{
    for (int32_t i = 0; i < MOST; i++) {
        t->places[number][i] = number % MOST * MOST + i;
    }
    t->tensors[number] = (pynn_tensor){PYNN_INT32, tensor->shape, .data = t->places[number]};
    return &t->tensors[number];
}

static bool set_up(tracer *t, const pynn_node *node)
{
    t->node = *node;
    t->node.inputs = t->inputs;
    t->node.outputs = t->outputs;
    bool possible = node->input_count <= MOST && node->output_count <= MOST;
    for (int32_t i = 0; possible && i < node->input_count; i++) {
        const pynn_tensor *input = node->inputs[i];
        bool is_data = i == 0 || (node->type->flags & PYNN_VARIADIC) != 0;
        possible = is_data ? input != NULL && is_followed(input) : input == NULL || input->data;
        t->inputs[i] = possible && is_data ? stand_in(t, i, input) : input;
    }
    for (int32_t i = 0; possible && i < node->output_count; i++) {
        possible = is_followed(node->outputs[i]);
        t->outputs[i] = stand_in(t, MOST + i, node->outputs[i]);
    }
    return possible;
}

/* What the kernel refuses is left for compiling or a run to report. */
static pynn_status follow_moves(pynn_layer *layer, pynn_error *error)
{
    tracer t;
    if (!set_up(&t, &layer->node)) {
        return PYNN_OK;
    }
    pynn_region scratch = {0};
    pynn_status status = pynn_node_check(&t.node, error);
    if (status == PYNN_OK) {
        status = pynn_node_run(&t.node, &(pynn_context){.scratch = &scratch}, error);
    }
    pynn_region_release(&scratch);
    for (int32_t k = 0; status == PYNN_OK && k < t.node.output_count; k++) {
        pynn_term values[MOST] = {{0}};
        for (int32_t i = 0; i < pynn_elements(t.outputs[k]); i++) {
            int32_t place = t.places[MOST + k][i];
            values[i] = pynn_value_of(pynn_source(layer, place / MOST), place % MOST);
        }
        status = keep(&layer->outputs[k], values, error);
    }
    return status == PYNN_ERROR_MEMORY ? status : PYNN_OK;
}

pynn_status pynn_infer_values(pynn_layer *layer, pynn_error *error)
{
    const pynn_node *node = &layer->node;
    if (node->output_count == 0 || !is_followed(node->outputs[0])) {
        return PYNN_OK;
    }
    if (node->type->infer_value == NULL) {
        return pynn_traits_of(node).moves_elements ? follow_moves(layer, error) : PYNN_OK;
    }
    pynn_term values[MOST] = {{0}};
    for (int32_t i = 0; i < pynn_elements(node->outputs[0]); i++) {
        values[i] = node->type->infer_value(layer, i);
    }
    return keep(layer->outputs, values, error);
}

/* How variables are stored, and which subgraphs are. */
#include "formats/tflite/write/builtin.h"
#include "layers/control/control.h"
#include "tensor/elements.h"

int32_t pynn_tflite_state_count(const pynn_node *node)
{
    return node->type == &pynn_type_unidirectional_sequence_lstm           ? 2
           : node->type == &pynn_type_rnn || node->type == &pynn_type_svdf ? 1
                                                                           : 0;
}

static int32_t variable_of(const pynn_layer *layer, const pynn_layer_type *type)
{
    return layer->node.type == type
               ? ((const pynn_variable_access *)layer->node.descriptor)->variable
               : PYNN_UNKNOWN;
}

int32_t pynn_tflite_state_variable(const pynn_layer *layer, int32_t input)
{
    const pynn_slot *old = layer->inputs[input].source;
    if (old == NULL || old->connection_count != 1) {
        return PYNN_UNKNOWN;
    }
    int32_t variable = variable_of(old->layer, &pynn_type_read_variable);
    for (const pynn_connection *c = layer->outputs[input - 1].first_connection; c != NULL;
         c = c->next) {
        if (variable_of(c->layer, &pynn_type_assign_variable) == variable) {
            return variable;
        }
    }
    return PYNN_UNKNOWN;
}

/* TFLite starts an int8 variable tensor at its zero point, and any other at stored zeros. */
static bool starts_as_variable_tensor(const pynn_tensor *initial)
{
    if (!pynn_shape_is_known(&initial->shape)) {
        return false;
    }
    int32_t start = initial->dtype == PYNN_INT8 ? pynn_zero_point(initial, 0) : 0;
    if (initial->data == NULL) {
        return pynn_zero_point(initial, 0) == start;
    }
    pynn_tensor stored = *initial;
    stored.quantization.count = 0;
    bool same = true;
    for (int32_t i = 0; same && i < pynn_elements(initial); i++) {
        same = pynn_load_real(&stored, i) == start;
    }
    return same;
}

static void note_accesses(const pynn_layer *layer, int32_t *accesses, pynn_tflite_storage *storage)
{
    const pynn_node *node = &layer->node;
    const pynn_field *field = pynn_find_field(node->type, "variable");
    size_t count = layer->network->root->variable_count;
    if (field != NULL) {
        size_t variable = (size_t)*(const int32_t *)((char *)node->descriptor + field->offset);
        bool explicit =
            node->type == &pynn_type_read_variable || node->type == &pynn_type_assign_variable;
        if (variable < count) {
            accesses[variable] += explicit;
            storage[variable] = explicit ? storage[variable] : PYNN_TFLITE_IMPLICIT;
        }
    }
    for (int32_t i = 1; i <= pynn_tflite_state_count(node); i++) {
        size_t variable = (size_t)pynn_tflite_state_variable(layer, i);
        if (variable < count) {
            storage[variable] = PYNN_TFLITE_VARIABLE_TENSOR;
        }
    }
}

pynn_tflite_storage *pynn_tflite_list_storage(const pynn_network *network, pynn_region *region,
                                              pynn_error *error)
{
    enum { READ_AND_ASSIGNED = 2 };
    size_t count = network->variable_count;
    pynn_ints reached;
    if (pynn_tflite_list_subgraphs(network, region, &reached, error) != PYNN_OK) {
        return NULL;
    }
    int32_t *accesses = pynn_region_alloc(region, count, sizeof *accesses, error);
    pynn_tflite_storage *storage =
        accesses != NULL ? pynn_region_alloc(region, count, sizeof *storage, error) : NULL;
    for (int32_t i = 0; storage != NULL && count > 0 && i < reached.count; i++) {
        const pynn_layer *layer = network->subgraphs[reached.values[i]]->first_layer;
        for (; layer != NULL; layer = layer->next) {
            note_accesses(layer, accesses, storage);
        }
    }
    for (size_t i = 0; storage != NULL && i < count; i++) {
        bool in_place = storage[i] == PYNN_TFLITE_VARIABLE_TENSOR &&
                        accesses[i] == READ_AND_ASSIGNED &&
                        starts_as_variable_tensor(&network->variables[i].initial);
        storage[i] = in_place || accesses[i] == 0 ? storage[i] : PYNN_TFLITE_RESOURCE;
    }
    return storage;
}

typedef struct {
    int32_t *numbers;
    bool *seen;
    int32_t count;
    size_t total;
} search;

static void reach(search *s, int32_t number)
{
    if ((size_t)number < s->total && !s->seen[number]) {
        s->seen[number] = true;
        s->numbers[s->count++] = number;
    }
}

pynn_status pynn_tflite_list_subgraphs(const pynn_network *network, pynn_region *region,
                                       pynn_ints *reached, pynn_error *error)
{
    search s = {.total = network->subgraph_count};
    s.numbers = pynn_region_alloc(region, s.total, sizeof *s.numbers, error);
    PYNN_TRY_POINTER(s.numbers, error);
    s.seen = pynn_region_alloc(region, s.total, sizeof *s.seen, error);
    PYNN_TRY_POINTER(s.seen, error);
    reach(&s, 0);
    for (size_t i = 0; i < network->signature_count; i++) {
        reach(&s, network->signatures[i].subgraph);
    }
    for (int32_t i = 0; i < s.count; i++) {
        const pynn_layer *layer = network->subgraphs[s.numbers[i]]->first_layer;
        for (; layer != NULL; layer = layer->next) {
            for (int32_t k = 0; k < PYNN_MAX_CALLEES; k++) {
                const int32_t *callee =
                    pynn_member_of(layer->node.descriptor, layer->node.type->traits.subgraphs[k]);
                reach(&s, callee != NULL ? *callee : PYNN_UNKNOWN);
            }
        }
    }
    *reached = (pynn_ints){s.count, s.numbers};
    return PYNN_OK;
}

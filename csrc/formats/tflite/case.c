/* STABLEHLO_CASE runs one of several subgraphs. It becomes a binary search by If layers, each level
 * of which is a new subgraph that takes the index and then the branches' inputs. */
#include "formats/tflite/mappers.h"
#include "layers/control/control.h"
#include "layers/elementwise/comparison.h"

typedef struct {
    pynn_tflite_operator *op;
    const int32_t *branches;
    pynn_error *error;
} search;

static pynn_status add_number(pynn_network *network, int32_t number, pynn_slot **slot,
                              pynn_error *error)
{
    pynn_tensor value = {PYNN_INT32, .data = &number};
    return pynn_network_add_constant(network, "branch", &value, NULL, slot, error);
}

static pynn_status add_less(pynn_network *network, pynn_slot *index, int32_t limit,
                            pynn_slot **less, pynn_error *error)
{
    pynn_slot *sources[2] = {index};
    PYNN_TRY(add_number(network, limit, &sources[1], error));
    pynn_layer *layer;
    PYNN_TRY(pynn_network_add(network, &pynn_type_comparison, &(pynn_comparison){PYNN_COMPARE_LESS},
                              sources, 2, "case", &layer, error));
    *less = &layer->outputs[0];
    return PYNN_OK;
}

static pynn_status add_choice(const search *s, pynn_network *network, pynn_slot **values,
                              int32_t first, int32_t end, pynn_layer **layer);

/* A subgraph that chooses among branches `first` to `end - 1`. The recursion halves them. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static pynn_status add_level(const search *s, pynn_slot *const *like, int32_t first, int32_t end,
                             int32_t *number)
{
    const pynn_tflite_operator *op = s->op;
    pynn_network *root = op->graph->reader->network;
    *number = (int32_t)root->subgraph_count;
    pynn_network *level;
    PYNN_TRY(pynn_network_add_subgraph(root, &level, s->error));
    pynn_slot **values =
        pynn_region_alloc(op->region, (size_t)op->inputs.count + 1, sizeof(pynn_slot *), s->error);
    PYNN_TRY_POINTER(values, s->error);
    for (int32_t i = 1; i <= op->inputs.count; i++) {
        pynn_tensor info = {like[i]->declared.dtype, PYNN_UNKNOWN_SHAPE,
                            like[i]->declared.quantization};
        PYNN_TRY(pynn_network_add_input(level, like[i]->name, &info, &values[i], s->error));
    }
    pynn_layer *choice;
    PYNN_TRY(add_choice(s, level, values, first, end, &choice));
    for (int32_t i = 0; i < op->outputs.count; i++) {
        PYNN_TRY(pynn_network_add_output(level, "result", &choice->outputs[i], s->error));
    }
    return PYNN_OK;
}

/* `values` has room for a condition, then holds the index and the branches' inputs. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static pynn_status add_choice(const search *s, pynn_network *network, pynn_slot **values,
                              int32_t first, int32_t end, pynn_layer **layer)
{
    int32_t inputs = s->op->inputs.count;
    int32_t outputs = s->op->outputs.count;
    if (end - first == 1) {
        return pynn_network_add(network, &pynn_type_call, &(pynn_call){s->branches[first], outputs},
                                values + 2, inputs - 1, "case", layer, s->error);
    }
    int32_t middle = first + (end - first) / 2;
    pynn_if choice = {.outputs = outputs};
    PYNN_TRY(add_level(s, values, first, middle, &choice.then_subgraph));
    PYNN_TRY(add_level(s, values, middle, end, &choice.else_subgraph));
    PYNN_TRY(add_less(network, values[1], middle, &values[0], s->error));
    return pynn_network_add(network, &pynn_type_if, &choice, values, inputs + 1, "case", layer,
                            s->error);
}

pynn_status pynn_tflite_emit_case(pynn_tflite_operator *op, pynn_ints branches)
{
    pynn_network *network = op->graph->network;
    pynn_slot **values =
        pynn_region_alloc(op->region, (size_t)op->inputs.count + 1, sizeof(pynn_slot *), op->error);
    PYNN_TRY_POINTER(values, op->error);
    for (int32_t i = 0; i < op->inputs.count; i++) {
        PYNN_TRY(pynn_tflite_source(op, i, &values[i + 1]));
        if (values[i + 1] == NULL) {
            return pynn_tflite_invalid(op, "it lacks input %d", i);
        }
    }
    /* An index out of range picks the last branch. The search sees to those that are too large. */
    pynn_slot *selection[3] = {[2] = values[1]};
    PYNN_TRY(add_less(network, values[1], 0, &selection[0], op->error));
    PYNN_TRY(add_number(network, branches.count - 1, &selection[1], op->error));
    PYNN_TRY(pynn_tflite_apply(op, &pynn_type_select, NULL, selection, 3));
    values[1] = selection[0];
    PYNN_TRY(
        pynn_slot_declare(values[1], &(pynn_tensor){PYNN_INT32, PYNN_UNKNOWN_SHAPE}, op->error));
    pynn_layer *choice;
    PYNN_TRY(add_choice(&(search){op, branches.values, op->error}, network, values, 0,
                        branches.count, &choice));
    return pynn_tflite_write_outputs(op, choice, PYNN_TFLITE_SURE_SHAPE);
}

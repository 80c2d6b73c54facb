#include "operators/elementwise/table.h"

#include "operators/elementwise/map.h"
#include "operators/producer.h"

static const pynn_tensor *variable_of(const pynn_node *nodes, int32_t index,
                                      const pynn_tensor *const *variables)
{
    const pynn_node *node = &nodes[index];
    if (!pynn_node_is_elementwise(node) || node->outputs[0]->quantization.count > 1) {
        return NULL;
    }
    const pynn_tensor *variable = NULL;
    for (int32_t i = 0; i < node->input_count; i++) {
        const pynn_tensor *source = node->inputs[i];
        if (pynn_is_scalar_constant(source)) {
            continue;
        }
        int32_t producer = pynn_producer_of(nodes, index, source);
        if (producer >= 0 && variables[producer] != NULL) {
            source = variables[producer];
        }
        pynn_lane_type type;
        if (!pynn_lane_of(source, &type) || pynn_lane_size(type) > 2 ||
            (variable != NULL && variable != source)) {
            return NULL;
        }
        variable = source;
    }
    return variable;
}

void pynn_find_variables(const pynn_node *nodes, int32_t count, const pynn_tensor **variables)
{
    for (int32_t i = 0; i < count; i++) {
        variables[i] = variable_of(nodes, i, variables);
    }
}

/* A tensor of the same type as `like`, as a list of `count` elements. */
static pynn_status make_list(const pynn_tensor *like, int32_t count, pynn_region *region,
                             pynn_tensor *list, pynn_error *error)
{
    *list = *like;
    list->shape = (pynn_shape){1, {count}};
    list->data = pynn_region_reserve(region, count, pynn_dtype_size(like->dtype), error);
    PYNN_TRY_POINTER(list->data, error);
    return PYNN_OK;
}

static pynn_status list_all_values(const pynn_tensor *variable, pynn_region *region,
                                   pynn_tensor *values, pynn_error *error)
{
    size_t size = pynn_dtype_size(variable->dtype);
    int32_t count = 1 << 8 * size;
    PYNN_TRY(make_list(variable, count, region, values, error));
    for (int32_t i = 0; i < count; i++) {
        if (size == 1) {
            ((uint8_t *)values->data)[i] = (uint8_t)i;
        } else {
            ((uint16_t *)values->data)[i] = (uint16_t)i;
        }
    }
    return PYNN_OK;
}

/* Runs one node on lists: `results` of the nodes before it, and `values` for their variable. */
static pynn_status run_on_lists(const pynn_node *nodes, int32_t index, const pynn_tensor *values,
                                pynn_tensor *results, pynn_region *scratch, pynn_error *error)
{
    pynn_node node = nodes[index];
    pynn_tensor scalars[2];
    const pynn_tensor *inputs[2];
    for (int32_t i = 0; i < node.input_count; i++) {
        int32_t producer = pynn_producer_of(nodes, index, node.inputs[i]);
        if (pynn_is_scalar_constant(node.inputs[i])) {
            scalars[i] = *node.inputs[i];
            scalars[i].shape = (pynn_shape){1, {1}};
            inputs[i] = &scalars[i];
        } else {
            inputs[i] =
                producer >= 0 && results[producer].data != NULL ? &results[producer] : values;
        }
    }
    pynn_tensor *output = &results[index];
    PYNN_TRY(make_list(node.outputs[0], pynn_elements(values), scratch, output, error));
    node.inputs = inputs;
    node.outputs = &output;
    pynn_context context = {.scratch = scratch};
    return node.type->run(&node, &context, error);
}

static pynn_status tabulate(const pynn_node *nodes, const pynn_tensor *const *variables,
                            int32_t last, pynn_region *scratch, pynn_tensor *results,
                            pynn_error *error)
{
    pynn_tensor values;
    PYNN_TRY(list_all_values(variables[last], scratch, &values, error));
    for (int32_t i = 0; i <= last; i++) {
        if (variables[i] == variables[last]) {
            PYNN_TRY(run_on_lists(nodes, i, &values, results, scratch, error));
        }
    }
    return PYNN_OK;
}

pynn_status pynn_tabulate(const pynn_node *nodes, const pynn_tensor *const *variables, int32_t last,
                          pynn_region *region, const void **table, pynn_error *error)
{
    pynn_region scratch = {0};
    pynn_tensor results[PYNN_MAX_FUSED] = {0};
    pynn_error failure;
    pynn_status status = tabulate(nodes, variables, last, &scratch, results, &failure);
    *table = NULL;
    if (status == PYNN_OK) {
        *table = pynn_region_copy(region, results[last].data, pynn_tensor_bytes(&results[last]), 1,
                                  error);
        status = *table != NULL ? PYNN_OK : pynn_failure(error);
    } else if (status == PYNN_ERROR_MEMORY) {
        *error = failure;
    } else {
        status = PYNN_OK;
    }
    pynn_region_release(&scratch);
    return status;
}

#include "layers/common/parameter.h"

#include "base/integers.h"
#include "layers/common/expect.h"
#include "tensor/elements.h"

pynn_status pynn_read_parameter(const pynn_node *node, int32_t input, pynn_ints fallback,
                                pynn_parameter *parameter, pynn_error *error)
{
    const pynn_tensor *tensor = node->inputs[input];
    *parameter = (pynn_parameter){.known = tensor == NULL || tensor->data != NULL ||
                                           pynn_elements(tensor) == 0,
                                  .count = tensor == NULL ? fallback.count : pynn_elements(tensor)};
    if (parameter->count > (int32_t)PYNN_COUNT_OF(parameter->values)) {
        return pynn_node_invalid(node, error, "%s has %d values, too many for the rank limit of %d",
                                 pynn_node_input(node, input)->name, parameter->count,
                                 PYNN_MAX_RANK);
    }
    if (parameter->known) {
        PYNN_TRY(pynn_expect_dtype(node, input, PYNN_INTEGERS, error));
    }
    for (int32_t i = 0; parameter->known && i < parameter->count; i++) {
        int64_t value = tensor == NULL ? fallback.values[i] : pynn_load_integer(tensor, i);
        parameter->values[i] = (int32_t)pynn_clamp(value, INT32_MIN, INT32_MAX);
    }
    return PYNN_OK;
}

pynn_status pynn_read_number(const pynn_node *node, int32_t input, int32_t fallback,
                             pynn_number *number, pynn_error *error)
{
    *number = (pynn_number){0};
    pynn_parameter parameter;
    PYNN_TRY(pynn_expect_elements(node, input, 1, error));
    PYNN_TRY(pynn_read_parameter(node, input, (pynn_ints){1, &fallback}, &parameter, error));
    *number = (pynn_number){parameter.known, parameter.values[0]};
    return PYNN_OK;
}

pynn_status pynn_read_list(const pynn_node *node, int32_t input, pynn_ints fallback, int32_t count,
                           pynn_parameter *list, pynn_error *error)
{
    PYNN_TRY(pynn_read_parameter(node, input, fallback, list, error));
    if (pynn_dims_differ(list->count, count)) {
        return pynn_node_invalid(node, error, "%s has %d value(s), expected %d",
                                 pynn_node_input(node, input)->name, list->count, count);
    }
    return PYNN_OK;
}

pynn_status pynn_read_axis(const pynn_node *node, int32_t input, int32_t fallback, int32_t rank,
                           int32_t *axis, pynn_error *error)
{
    pynn_parameter list;
    *axis = PYNN_UNKNOWN;
    PYNN_TRY(pynn_read_list(node, input, (pynn_ints){1, &fallback}, 1, &list, error));
    return list.known ? pynn_resolve_axis(node, list.values[0], rank, axis, error) : PYNN_OK;
}

pynn_status pynn_read_shape(const pynn_node *node, int32_t input, pynn_ints fallback,
                            pynn_shape *shape, pynn_error *error)
{
    pynn_parameter sizes;
    PYNN_TRY(pynn_read_parameter(node, input, fallback, &sizes, error));
    *shape = pynn_shape_of_rank(sizes.count);
    if (pynn_shape_check(shape, error) != PYNN_OK) {
        return pynn_node_blame(node, error);
    }
    for (int32_t axis = 0; sizes.known && axis < sizes.count; axis++) {
        PYNN_TRY(pynn_narrow_size(node, sizes.values[axis], &shape->dims[axis], error));
    }
    return PYNN_OK;
}

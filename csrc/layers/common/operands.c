#include "layers/common/operands.h"

#include "base/integers.h"
#include "layers/common/expect.h"
#include "tensor/elements.h"

pynn_status pynn_expect_broadcast_to(const pynn_node *node, int32_t input, pynn_shape shape,
                                     pynn_error *error)
{
    const pynn_tensor *tensor = node->inputs[input];
    if (tensor == NULL) {
        return PYNN_OK;
    }
    int32_t missing = shape.rank - tensor->shape.rank;
    bool fits = missing >= 0;
    for (int32_t axis = 0; fits && axis < tensor->shape.rank; axis++) {
        int32_t size = tensor->shape.dims[axis];
        fits = size == 1 || !pynn_dims_differ(size, shape.dims[missing + axis]);
    }
    if (!fits) {
        return pynn_node_invalid(
            node, error, "input %d (%s) has the shape %s, expected %s or one that broadcasts to it",
            input, pynn_node_input(node, input)->name, pynn_shape_text(&tensor->shape).text,
            pynn_shape_text(&shape).text);
    }
    return pynn_expect_dtype(node, input, PYNN_REAL_NUMBERS, error);
}

pynn_status pynn_expect_one_or_each(const pynn_node *node, int32_t input, int32_t count,
                                    pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype(node, input, PYNN_INDICES, error));
    bool is_one = node->inputs[input] != NULL && pynn_elements(node->inputs[input]) == 1;
    return is_one ? PYNN_OK : pynn_expect_elements(node, input, count, error);
}

int64_t pynn_one_or_each(const pynn_tensor *tensor, int32_t index, int64_t fallback)
{
    if (tensor == NULL) {
        return fallback;
    }
    int64_t value = pynn_load_integer(tensor, pynn_elements(tensor) == 1 ? 0 : (size_t)index);
    return pynn_clamp(value, INT32_MIN, INT32_MAX);
}

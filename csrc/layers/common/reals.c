#include "layers/common/reals.h"

#include "layers/common/expect.h"
#include "tensor/dequantize.h"
#include "tensor/elements.h"

pynn_status pynn_reals_check(const pynn_node *node, pynn_error *error)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        PYNN_TRY(pynn_expect_output_dtype(node, i, PYNN_REALS, error));
        PYNN_TRY(pynn_expect_scales(node, node->outputs[i], error));
    }
    return pynn_expect_scales(node, node->inputs[0], error);
}

pynn_status pynn_reals_check_all(const pynn_node *node, pynn_error *error)
{
    for (int32_t i = 0; i < node->input_count; i++) {
        PYNN_TRY(pynn_expect_dtype(node, i, PYNN_REALS | PYNN_DTYPE(PYNN_INT32), error));
    }
    return pynn_reals_check(node, error);
}

pynn_status pynn_reals_copy(const pynn_tensor *tensor, pynn_region *region, float **values,
                            pynn_error *error)
{
    int32_t count = pynn_elements(tensor);
    *values = pynn_region_reserve(region, count, sizeof(float), error);
    PYNN_TRY_POINTER(*values, error);
    pynn_load_reals(tensor, 0, (size_t)count, *values);
    return PYNN_OK;
}

pynn_status pynn_reals_view(const pynn_tensor *tensor, pynn_region *region, const float **values,
                            pynn_error *error)
{
    if (tensor == NULL || (tensor->dtype == PYNN_FLOAT32 && tensor->data != NULL)) {
        *values = tensor != NULL ? tensor->data : NULL;
        return PYNN_OK;
    }
    float *copy = NULL;
    pynn_status status = pynn_reals_copy(tensor, region, &copy, error);
    *values = copy;
    return status;
}

void pynn_reals_store(const pynn_tensor *tensor, int32_t first, int32_t count, const float *values)
{
    for (int32_t i = 0; i < count; i++) {
        pynn_store_real(tensor, first + i, values[i]);
    }
}

#include "layers/common/expect.h"

#include "base/limits.h"

#include <inttypes.h>
#include <math.h>

const pynn_input pynn_one_input[] = {{"input"}, {0}};
const pynn_input pynn_any_inputs[] = {{"input", PYNN_OPTIONAL}, {0}};

void pynn_take_type(pynn_tensor *info, const pynn_tensor *like, pynn_dtype fallback)
{
    info->dtype = like != NULL ? like->dtype : fallback;
    info->quantization = like != NULL ? like->quantization : (pynn_quantization){0};
}

void pynn_infer_int32(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    (void)output;
    pynn_take_type(info, NULL, PYNN_INT32);
}

void pynn_infer_float32(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    (void)output;
    pynn_take_type(info, NULL, PYNN_FLOAT32);
}

static pynn_status refuse_shape(const pynn_node *node, int32_t input, pynn_error *error)
{
    return pynn_node_invalid(node, error, "input %d (%s) has the shape %s", input,
                             pynn_node_input(node, input)->name,
                             pynn_shape_text(&node->inputs[input]->shape).text);
}

pynn_status pynn_expect_rank(const pynn_node *node, int32_t input, int32_t rank, pynn_error *error)
{
    const pynn_tensor *tensor = node->inputs[input];
    if (tensor == NULL || !pynn_dims_differ(tensor->shape.rank, rank)) {
        return PYNN_OK;
    }
    refuse_shape(node, input, error);
    return pynn_error_append(error, ", expected rank %d", rank);
}

pynn_status pynn_expect_shape(const pynn_node *node, int32_t input, pynn_shape shape,
                              pynn_error *error)
{
    const pynn_tensor *tensor = node->inputs[input];
    if (tensor == NULL || pynn_shape_merge(&tensor->shape, &shape, NULL)) {
        return PYNN_OK;
    }
    refuse_shape(node, input, error);
    return pynn_error_append(error, ", expected %s", pynn_shape_text(&shape).text);
}

pynn_status pynn_expect_elements(const pynn_node *node, int32_t input, int64_t count,
                                 pynn_error *error)
{
    const pynn_tensor *tensor = node->inputs[input];
    if (tensor == NULL || !pynn_dims_differ(pynn_elements(tensor), count)) {
        return PYNN_OK;
    }
    refuse_shape(node, input, error);
    return pynn_error_append(error, ", expected %" PRId64 " element(s)", count);
}

pynn_status pynn_expect_dtype(const pynn_node *node, int32_t input, pynn_dtypes allowed,
                              pynn_error *error)
{
    const pynn_tensor *tensor = node->inputs[input];
    if (tensor == NULL || pynn_dtype_in(tensor->dtype, allowed)) {
        return PYNN_OK;
    }
    pynn_node_invalid(node, error, "input %d (%s) is %s, expected ", input,
                      pynn_node_input(node, input)->name, pynn_dtype_name(tensor->dtype));
    return pynn_error_append_dtypes(error, allowed, " or ");
}

pynn_status pynn_expect_output_dtype(const pynn_node *node, int32_t output, pynn_dtypes allowed,
                                     pynn_error *error)
{
    pynn_dtype dtype = node->outputs[output]->dtype;
    if (pynn_dtype_in(dtype, allowed)) {
        return PYNN_OK;
    }
    pynn_node_invalid(node, error, "output %d is %s, expected ", output, pynn_dtype_name(dtype));
    return pynn_error_append_dtypes(error, allowed, " or ");
}

pynn_status pynn_check_same_dtype(const pynn_node *node, pynn_error *error)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        PYNN_TRY(pynn_expect_output_dtype(node, i, PYNN_DTYPE(node->inputs[0]->dtype), error));
    }
    return PYNN_OK;
}

pynn_status pynn_expect_scales(const pynn_node *node, const pynn_tensor *tensor, pynn_error *error)
{
    for (int32_t i = 0; i < tensor->quantization.count; i++) {
        float scale = pynn_scale(tensor, i);
        if (!(scale > 0 && isfinite(scale))) {
            return pynn_node_invalid(node, error, "a scale is %g, expected a positive number",
                                     scale);
        }
    }
    return PYNN_OK;
}

pynn_status pynn_resolve_axis(const pynn_node *node, int64_t axis, int32_t rank, int32_t *resolved,
                              pynn_error *error)
{
    *resolved = 0;
    if (axis < -rank || axis >= rank) {
        return pynn_node_invalid(node, error, "axis %" PRId64 " is out of range for rank %d", axis,
                                 rank);
    }
    *resolved = (int32_t)(axis < 0 ? axis + rank : axis);
    return PYNN_OK;
}

pynn_status pynn_narrow_size(const pynn_node *node, int64_t size, int32_t *narrow,
                             pynn_error *error)
{
    *narrow = 0;
    if (size < 0) {
        return pynn_node_invalid(node, error, "a size would be %" PRId64, size);
    }
    if (size > PYNN_MAX_ELEMENTS) {
        pynn_fail(error, PYNN_ERROR_LIMIT, "a size of %" PRId64 " is beyond the limit of %d", size,
                  PYNN_MAX_ELEMENTS);
        return pynn_node_blame(node, error);
    }
    *narrow = (int32_t)size;
    return PYNN_OK;
}

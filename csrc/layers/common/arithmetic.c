#include "layers/common/arithmetic.h"

#include "tensor/elements.h"

#include <math.h>

const char *const pynn_arithmetic_names[] = {
    "tflite-2.19", "litert-2", "onnx", "onnx-dynamic", NULL,
};

pynn_arithmetic *pynn_arithmetic_member(const pynn_layer_type *type, const void *descriptor)
{
    for (const pynn_field *field = type->fields; field != NULL && field->name != NULL; field++) {
        if (field->choices == pynn_arithmetic_names) {
            return (pynn_arithmetic *)((char *)descriptor + field->offset);
        }
    }
    return NULL;
}

pynn_arithmetic pynn_arithmetic_of(const pynn_node *node)
{
    const pynn_arithmetic *member = pynn_arithmetic_member(node->type, node->descriptor);
    return member != NULL ? *member : PYNN_ARITHMETIC_TFLITE;
}

pynn_multiplier pynn_scale_ratio(const pynn_node *node, float a, float b, float c, float d)
{
    bool wide = pynn_arithmetic_of(node) == PYNN_ARITHMETIC_LITERT_2;
    return pynn_multiplier_from(wide ? (double)a * b / ((double)c * d) : a * b / (c * d));
}

int64_t pynn_quantize_to_even(const pynn_tensor *tensor, int32_t axis_index, double value)
{
    double steps = rintf((float)value / pynn_scale(tensor, axis_index));
    double stored = (isnan(steps) ? 0 : steps) + pynn_zero_point(tensor, axis_index);
    pynn_range range = pynn_dtype_range(tensor->dtype);
    return stored >= (double)range.high  ? range.high
           : stored <= (double)range.low ? range.low
                                         : (int64_t)stored;
}

void pynn_store_result(pynn_arithmetic arithmetic, const pynn_tensor *tensor, size_t index,
                       double value)
{
    if (pynn_is_onnx(arithmetic) && pynn_is_quantized(tensor)) {
        int32_t at = pynn_quantized_index(tensor, index);
        pynn_store_integer(tensor, index, pynn_quantize_to_even(tensor, at, value));
    } else {
        pynn_store_real(tensor, index, value);
    }
}

#include "layers/common/arithmetic.h"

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

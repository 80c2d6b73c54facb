/* Whose rules a quantized layer follows. Every layer for which they differ has the field
 * `arithmetic`; docs/reference/quantization.md has the formulas. */
#ifndef PYNN_LAYERS_COMMON_ARITHMETIC_H
#define PYNN_LAYERS_COMMON_ARITHMETIC_H

#include "base/fixed_point.h"
#include "graph/layer_type.h"

typedef enum {
    PYNN_ARITHMETIC_TFLITE,   /* fixed point */
    PYNN_ARITHMETIC_LITERT_2, /* the same from float64 multipliers; FullyConnected scales in float64
                               */
    PYNN_ARITHMETIC_ONNX,     /* scales in float32, and rounds ties to even */

    /* The same, and float data that meets 8-bit weights is quantized first, by the range of the
     * whole tensor. */
    PYNN_ARITHMETIC_ONNX_DYNAMIC,
} pynn_arithmetic;

extern const char *const pynn_arithmetic_names[];

#define PYNN_ARITHMETIC_FIELD(descriptor)                                                          \
    PYNN_FIELD(descriptor, arithmetic, CHOICE, .choices = pynn_arithmetic_names)

/* The field within a descriptor of this type, or NULL if the type has none. */
pynn_arithmetic *pynn_arithmetic_member(const pynn_layer_type *type, const void *descriptor);

/* TFLite's for a type without the field. */
pynn_arithmetic pynn_arithmetic_of(const pynn_node *node);

static inline bool pynn_is_onnx(pynn_arithmetic arithmetic)
{
    return arithmetic == PYNN_ARITHMETIC_ONNX || arithmetic == PYNN_ARITHMETIC_ONNX_DYNAMIC;
}

/* The multiplier (a * b) / (c * d) of some scales, which TFLite 2.19 works out in float32 and
 * LiteRT 2 in float64. */
pynn_multiplier pynn_scale_ratio(const pynn_node *node, float a, float b, float c, float d);

/* pynn_quantize, but with ties to even. */
int64_t pynn_quantize_to_even(const pynn_tensor *tensor, int32_t axis_index, double value);

/* pynn_store_real, with the ties of quantized results as the arithmetic has them. */
void pynn_store_result(pynn_arithmetic arithmetic, const pynn_tensor *tensor, size_t index,
                       double value);

#endif

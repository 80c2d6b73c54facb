/* Quantize, Dequantize, DynamicQuantize and FakeQuantization, each with one input. The declared
 * output says what the first two convert to. Dequantize also takes float16. */
#ifndef PYNN_LAYERS_CONVERSION_QUANTIZE_H
#define PYNN_LAYERS_CONVERSION_QUANTIZE_H

#include "base/fixed_point.h"
#include "layers/common/arithmetic.h"
#include "layers/list.h"

typedef struct {
    pynn_arithmetic arithmetic;
} pynn_quantize_descriptor;

/* DynamicQuantize's outputs: plain uint8 values, and their pynn_onnx_steps as two scalars. */
enum { PYNN_DYNAMIC_VALUES, PYNN_DYNAMIC_SCALE, PYNN_DYNAMIC_ZERO_POINT, PYNN_DYNAMIC_OUTPUTS };

/* What takes a stored value, less its zero point, from one per-tensor scale to another. */
static inline pynn_multiplier pynn_requantize_multiplier(const pynn_tensor *from,
                                                         const pynn_tensor *to)
{
    return pynn_multiplier_from((double)pynn_scale(from, 0) / pynn_scale(to, 0));
}

typedef struct {
    float min;         /* default -6 */
    float max;         /* default 6 */
    int32_t bits;      /* default 8 */
    bool narrow_range; /* leaves out the lowest code */
    bool dequantize;   /* gives the codes' real values, as TFLite does; Arm NN gives the codes */
} pynn_fake_quantization;

#endif

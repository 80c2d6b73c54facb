/* Quantize, Dequantize and FakeQuantization, each with one input. The first two have no descriptor:
 * the declared output says what to convert to. Dequantize also takes float16. */
#ifndef PYNN_LAYERS_CONVERSION_QUANTIZE_H
#define PYNN_LAYERS_CONVERSION_QUANTIZE_H

#include "base/fixed_point.h"
#include "layers/list.h"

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

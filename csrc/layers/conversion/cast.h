/* Cast converts stored values to the declared type of its output, ignoring quantization. The four
 * Convert layers are special cases. Bitcast, which has no descriptor, keeps the bytes instead. */
#ifndef PYNN_LAYERS_CONVERSION_CAST_H
#define PYNN_LAYERS_CONVERSION_CAST_H

#include "layers/list.h"

typedef enum { PYNN_CAST_TRUNCATE, PYNN_CAST_NEAREST, PYNN_CAST_FLOOR } pynn_cast_rounding;

typedef struct {
    pynn_cast_rounding rounding; /* from a float to an integer; nearest takes ties away from 0 */
    bool saturate; /* a value beyond an integer type clamps, as in Arm NN, instead of wrapping */
} pynn_cast;

#endif

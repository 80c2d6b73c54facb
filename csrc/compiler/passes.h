/* The edits that follow from the compiler's options and operators. rewrite/rules.h has the rest. */
#ifndef PYNN_COMPILER_PASSES_H
#define PYNN_COMPILER_PASSES_H

#include "rewrite/rules.h"

extern const pynn_rule pynn_keep_weights_narrow[];
extern const pynn_rule pynn_widen_to_float32[];
extern const pynn_rule pynn_quantize_activations[];

/* Makes quantized inputs, or outputs, float32, but for the last ones, which are `carried`. */
pynn_status pynn_add_float_inputs(pynn_network *network, int32_t carried, pynn_error *error);
pynn_status pynn_add_float_outputs(pynn_network *network, int32_t carried, pynn_error *error);

#endif

/* One step of a reduction that keeps its running result in the output. */
#ifndef PYNN_LAYERS_ELEMENTWISE_COMBINE_H
#define PYNN_LAYERS_ELEMENTWISE_COMBINE_H

#include "layers/common/values.h"
#include "layers/elementwise/binary.h"

/* output[to] = output[to] `step` updates[from]. Plain integers wrap around, and bool saturates. */
static inline void pynn_reduce_step(pynn_binary_function step, const pynn_tensor *updates,
                                    size_t from, const pynn_tensor *output, size_t to)
{
    if (pynn_dtype_in(output->dtype, PYNN_INTEGERS | PYNN_BOOLS) && !pynn_is_quantized(output)) {
        int64_t result = pynn_binary_integer(step, pynn_load_integer(output, to),
                                             pynn_load_integer(updates, from));
        pynn_store_integer(output, to,
                           output->dtype == PYNN_BOOL ? result : pynn_wrap(result, output->dtype));
        return;
    }
    double old = pynn_load_real(output, to);
    double update = pynn_load_real(updates, from);
    /* With the old value second, a maximum or a minimum passes over an update of NaN. */
    pynn_store_real(output, to,
                    step == PYNN_BINARY_SUB ? old - update : pynn_binary_real(step, update, old));
}

#endif

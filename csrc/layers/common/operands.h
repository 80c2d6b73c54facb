/* The operands that serve a layer's main input: those that broadcast to it, and integers for each
 * of its batches. */
#ifndef PYNN_LAYERS_COMMON_OPERANDS_H
#define PYNN_LAYERS_COMMON_OPERANDS_H

#include "layers/common/reals.h"

enum { PYNN_REAL_NUMBERS = PYNN_REALS | PYNN_DTYPE(PYNN_FLOAT64) };

/* The input, if there is one, holds real numbers and could broadcast to `shape`. */
pynn_status pynn_expect_broadcast_to(const pynn_node *node, int32_t input, pynn_shape shape,
                                     pynn_error *error);

/* The input, if there is one, could hold one integer for all, or one for each of `count`. */
pynn_status pynn_expect_one_or_each(const pynn_node *node, int32_t input, int32_t count,
                                    pynn_error *error);

/* One of those, saturated to 32 bits, or `fallback` if the tensor is NULL. */
int64_t pynn_one_or_each(const pynn_tensor *tensor, int32_t index, int64_t fallback);

#endif

/* The inner loops of the layers that need no arithmetic beyond C's own. They are written for the
 * compiler to vectorize, and serve every back end. */
#ifndef PYNN_OPERATORS_ELEMENTWISE_LOGIC_AND_INTEGERS_LOOPS_H
#define PYNN_OPERATORS_ELEMENTWISE_LOGIC_AND_INTEGERS_LOOPS_H

#include "layers/elementwise/binary.h"
#include "layers/elementwise/comparison.h"
#include "layers/elementwise/unary.h"

/* Each operand has `count` consecutive elements. Those that a function lacks are not read. */
typedef void pynn_strip_loop(const void *restrict a, const void *restrict b, const void *restrict c,
                             void *restrict output, size_t count);

/* Each of these gives NULL if it has no such loop. */
pynn_strip_loop *pynn_comparison_loop(pynn_comparison_function function, pynn_dtype dtype);
pynn_strip_loop *pynn_logical_loop(pynn_logical_function function);
pynn_strip_loop *pynn_arithmetic_loop(pynn_binary_function function, pynn_dtype dtype);
pynn_strip_loop *pynn_selection_loop(pynn_dtype dtype);
pynn_strip_loop *pynn_unary_loop(pynn_unary_function function, pynn_dtype dtype);

/* For a Cast that truncates and does not saturate. */
pynn_strip_loop *pynn_cast_loop(pynn_dtype from, pynn_dtype to);

#endif

/* BatchMatMul of int16 by int16, as in the attention of 16x8 models. */
#ifndef PYNN_OPERATORS_MATRIX_WORD_MATMUL_H
#define PYNN_OPERATORS_MATRIX_WORD_MATMUL_H

#include "operators/operator.h"

/* For a layer without adjoints, whose matrices are the last two axes. */
pynn_operator pynn_word_matmul_plan;

#endif

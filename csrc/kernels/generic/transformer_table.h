/* The table of kernels/transformer.h for the including file's instruction set. */
#ifndef PYNN_KERNELS_GENERIC_TRANSFORMER_TABLE_H
#define PYNN_KERNELS_GENERIC_TRANSFORMER_TABLE_H

#include "kernels/generic/transformer_products.h"
#include "kernels/generic/transformer_rows.h"
#include "kernels/generic/transformer_scores.h"

#define TRANSFORMER_KERNELS                                                                        \
    {                                                                                              \
        .lanes = VECTOR_LANES,                                                                     \
        .multiply = multiply,                                                                      \
        .multiply_transposed = multiply_transposed,                                                \
        .rows_to_columns = rows_to_columns,                                                        \
        .columns_to_rows = columns_to_rows,                                                        \
        .cap = cap_scores,                                                                         \
        .hide = hide,                                                                              \
        .exponentiate_block = exponentiate_block,                                                  \
        .exponentiate_row = exponentiate_row,                                                      \
        .rotate = rotate,                                                                          \
        .row_moments = row_moments,                                                                \
        .column_moments = column_moments,                                                          \
        .standardize_row = standardize_row,                                                        \
        .standardize_columns = standardize_columns,                                                \
    }

#endif

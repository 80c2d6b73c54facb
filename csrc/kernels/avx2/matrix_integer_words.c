/* The 8-bit product for AVX2, with weights that have been widened beforehand. */
#include "kernels/avx2/matrix_integer.h"

void pynn_multiply_words_avx2(const pynn_matrix_rows *input, const pynn_matrix_panel *panel,
                              const pynn_integer_finish *finish)
{
    multiply(input, panel, finish);
}

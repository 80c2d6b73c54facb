/* The 8-bit product for AVX2, with weights that have been widened beforehand. */
#include "kernels/avx2/matrix_integer.h"

VECTOR_INLINE vi32 next_weights(const uint8_t **from)
{
    vi32 weights = vi32_load((const void *)*from);
    *from += sizeof weights;
    return weights;
}

void pynn_multiply_words_avx2(const pynn_matrix_rows *input, const pynn_matrix_panel *panel,
                              const pynn_integer_finish *finish)
{
    multiply(input, panel, finish);
}

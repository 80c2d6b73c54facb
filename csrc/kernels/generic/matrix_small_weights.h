/* Float rows times int8 weights, which are widened in registers. With one row or a few, the time
 * goes into fetching the weights. */
#ifndef PYNN_KERNELS_GENERIC_MATRIX_SMALL_WEIGHTS_H
#define PYNN_KERNELS_GENERIC_MATRIX_SMALL_WEIGHTS_H

#include "kernels/generic/unrolled.h"
#include "kernels/matrix.h"

enum { SMALL_ROWS = 2, SMALL_VECTORS = 4 };

static void finish_small(const vf32 *sums, size_t row, const pynn_matrix_panel *panel,
                         const pynn_float_finish *finish)
{
    for (size_t c = 0; c < panel->channels; c += VECTOR_LANES) {
        size_t lanes = panel->channels - c < VECTOR_LANES ? panel->channels - c : VECTOR_LANES;
        size_t at = row * (panel->output_stride / sizeof(float)) + c;
        vf32 value = vf32_fma(*sums++, vf32_load(finish->scales + c),
                              vf32_load((const float *)panel->biases + c));
        if (finish->addend != NULL) {
            value += vf32_load_part(finish->addend + at, lanes);
        }
        vf32_store_part((float *)panel->output + at,
                        vf32_clamp(value, vf32_splat(finish->low), vf32_splat(finish->high)),
                        lanes);
    }
}

VECTOR_INLINE void sum_small(const pynn_matrix_rows *input, const int8_t *weights, size_t row,
                             int rows, int vectors, vf32 results[SMALL_ROWS][SMALL_VECTORS])
{
    vf32 sums[SMALL_ROWS][SMALL_VECTORS] = {0};
    for (size_t segment = 0; segment < input->segments; segment++) {
        const uint8_t *data = (const uint8_t *)input->data + input->segment_offsets[segment];
        for (size_t k = 0; k < input->depth; k++) {
            UNROLLED
            for (int v = 0; v < vectors; v++) {
                vf32 w = vf32_from_i32(vi32_load_i8(weights));
                weights += VECTOR_LANES;
                UNROLLED
                for (int r = 0; r < rows; r++) {
                    vf32 x = vf32_splat(((const float *)(data + input->row_offsets[row + r]))[k]);
                    sums[r][v] = vf32_fma(x, w, sums[r][v]);
                }
            }
        }
    }
    UNROLLED
    for (int i = 0; i < rows * vectors; i++) {
        results[i / vectors][i % vectors] = sums[i / vectors][i % vectors];
    }
}

static void multiply_small(const pynn_matrix_rows *input, const pynn_matrix_panel *panel,
                           const pynn_float_finish *finish)
{
    size_t vectors = pynn_divide_up(panel->channels, VECTOR_LANES);
    for (size_t row = 0; row < input->rows; row += SMALL_ROWS) {
        bool pair = row + 1 < input->rows;
        vf32 sums[SMALL_ROWS][SMALL_VECTORS];
        UNROLLED
        for (int v = 0; v < SMALL_VECTORS; v++) {
            if ((size_t)v + 1 == vectors && pair) {
                sum_small(input, panel->weights, row, 2, v + 1, sums);
                finish_small(sums[1], row + 1, panel, finish);
            } else if ((size_t)v + 1 == vectors) {
                sum_small(input, panel->weights, row, 1, v + 1, sums);
            }
        }
        finish_small(sums[0], row, panel, finish);
    }
}

static const pynn_float_product small_weights = {
    {"float32_gemm_int8_weights_" VECTOR_SET, SMALL_ROWS, VECTOR_LANES, SMALL_VECTORS, 1},
    multiply_small,
};

#endif

/* The 8-bit product in the compiler's own vectors. A product of two bytes fits 16 bits, so each
 * multiplication takes a group of eight. */
#include "kernels/matrix.h"
#include "kernels/portable/prepare_scales.h"
#include "kernels/portable/vector.h"

enum { ROWS = 2, WIDTH = 4, GROUP = 8 };

typedef int8_t group_bytes __attribute__((vector_size(GROUP)));
typedef int16_t group_words __attribute__((vector_size(2 * GROUP)));

VECTOR_INLINE group_words load_group(const int8_t *from)
{
    group_bytes bytes;
    memcpy(&bytes, from, sizeof bytes);
    return __builtin_convertvector(bytes, group_words);
}

VECTOR_INLINE void add_products(const pynn_matrix_rows *input, const int8_t *weights, size_t row,
                                int rows, vi32 sums[ROWS][WIDTH])
{
    for (size_t segment = 0; segment < input->segments; segment++) {
        const int8_t *data = (const int8_t *)input->data + input->segment_offsets[segment];
        for (size_t k = 0; k < input->depth; k += GROUP) {
            for (int c = 0; c < WIDTH; c++, weights += GROUP) {
                group_words w = load_group(weights);
                for (int r = 0; r < rows; r++) {
                    vi32 pairs = (vi32)(load_group(data + input->row_offsets[row + r] + k) * w);
                    sums[r][c] =
                        vi32_add(sums[r][c], (vi32_shift_left(pairs, 16) >> 16) + (pairs >> 16));
                }
            }
        }
    }
}

static void finish_row(const vi32 sums[WIDTH], size_t row, const pynn_matrix_panel *panel,
                       const pynn_integer_finish *finish)
{
    const uint32_t *biases = panel->biases;
    const pynn_scaling *scalings = finish->scales;
    uint32_t term = finish->row_terms != NULL ? (uint32_t)finish->row_terms[row] : 0;
    uint8_t *output = (uint8_t *)panel->output + row * panel->output_stride;
    for (size_t c = 0; c < panel->channels; c++) {
        uint32_t factor = finish->term_factors != NULL ? (uint32_t)finish->term_factors[c] : 1;
        int32_t sum = (int32_t)((uint32_t)vi32_sum(sums[c]) + biases[c] + term * factor);
        if (scalings == NULL) {
            memcpy(output + c * sizeof sum, &sum, sizeof sum);
        } else {
            int64_t value = (int64_t)pynn_scale_sum(sum, &scalings[c]) + finish->output.zero_point;
            output[c] = (uint8_t)pynn_clamp(value, finish->output.low, finish->output.high);
        }
    }
}

static void multiply(const pynn_matrix_rows *input, const pynn_matrix_panel *panel,
                     const pynn_integer_finish *finish)
{
    for (size_t row = 0; row < input->rows; row += ROWS) {
        vi32 sums[ROWS][WIDTH] = {0};
        if (row + ROWS <= input->rows) {
            add_products(input, panel->weights, row, ROWS, sums);
            finish_row(sums[1], row + 1, panel, finish);
        } else {
            add_products(input, panel->weights, row, 1, sums);
        }
        finish_row(sums[0], row, panel, finish);
    }
}

static void convert(const void *from, bool is_unsigned, size_t count, void *to)
{
    for (size_t i = 0; i < count; i++) {
        ((uint8_t *)to)[i] = ((const uint8_t *)from)[i] ^ (is_unsigned ? 0x80 : 0);
    }
}

static void sum_rows(const pynn_matrix_rows *input, int32_t factor, int32_t *terms)
{
    for (size_t row = 0; row < input->rows; row++) {
        uint32_t sum = 0;
        for (size_t segment = 0; segment < input->segments; segment++) {
            const int8_t *data = (const int8_t *)input->data + input->row_offsets[row] +
                                 input->segment_offsets[segment];
            for (size_t k = 0; k < input->depth; k++) {
                sum += (uint32_t)data[k];
            }
        }
        terms[row] = (int32_t)(sum * (uint32_t)factor);
    }
}

static const pynn_integer_matrix integer = {
    .tile = {"int8_gemm_2x4_portable", ROWS, WIDTH, 1, GROUP},
    .row_form = PYNN_FORM_INT8,
    .scale_bytes = sizeof(pynn_scaling),
    .multiply = multiply,
    .prepare_scales = prepare_scales,
    .convert = convert,
    .sum_rows = sum_rows,
    .runs = &pynn_runs_portable,
};

const pynn_matrix_kernels pynn_matrix_portable = {&pynn_float_matrix_portable, &integer};

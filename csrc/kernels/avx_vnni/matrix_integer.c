/* The 8-bit product for AVX-VNNI, which multiplies unsigned rows by signed weights. */
#include "kernels/avx_vnni/avx_vnni.h"

#define MATRIX_GROUP 4

#include "kernels/avx2/matrix_integer_tile.h"
#include "kernels/generic/prepare_scales.h"

static void convert(const void *from, bool is_unsigned, size_t count, void *to)
{
    vi32 flip = (vi32)_mm256_set1_epi8(is_unsigned ? 0 : INT8_MIN);
    const uint8_t *source = from;
    uint8_t *target = to;
    for (; count >= sizeof flip;
         count -= sizeof flip, source += sizeof flip, target += sizeof flip) {
        vi32_store((void *)target, vi32_load((const void *)source) ^ flip);
    }
    if (count > 0) {
        vi32_store_bytes(target, vi32_load_bytes(source, count) ^ flip, count);
    }
}

static void sum_rows(const pynn_matrix_rows *input, int32_t factor, int32_t *terms)
{
    sum_rows_by_products(input, input->depth, vi32_splat(0x01010101), factor, terms);
}

static const pynn_integer_matrix integer = {
    .tile = MATRIX_TILE("int8_gemm_6x16_avx_vnni"),
    .row_form = PYNN_FORM_UINT8,
    .scale_bytes = sizeof(channel_scales) / VECTOR_LANES,
    .multiply = multiply,
    .prepare_scales = prepare_scales,
    .convert = convert,
    .sum_rows = sum_rows,
    .runs = &pynn_runs_avx_vnni,
};

const pynn_matrix_kernels pynn_matrix_avx_vnni = {&pynn_float_matrix_avx2, &integer};

/* The float32 product for up to 32 channels on AVX-512.
 *
 * With one vector of channels, each multiplication needs a load of its own, and lanes go unused.
 * Here a vector holds 8 channels for each of two consecutive elements, which are broadcast as a
 * pair. That halves the loads, and the waste. The two halves of each sum meet at the end. */
#include "kernels/avx512/vector.h"

#define MATRIX_VECTORS 4
#define MATRIX_ROWS(vectors) ((vectors) == 4 ? 6 : 8)
#define MATRIX_LANES 8
#define MATRIX_GROUP 2

#include "kernels/generic/matrix_float_finish.h"

/* One step, for a pair of elements or for a segment's odd last one. */
VECTOR_INLINE void add_step(const uint8_t *const starts[MOST_ROWS], size_t at, bool whole,
                            const float *weights, tile_sums sums, int rows, int vectors)
{
    vf32 w[MATRIX_VECTORS];
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        w[v] = vf32_load(weights + (size_t)v * VECTOR_LANES);
    }
    UNROLLED
    for (int r = 0; r < rows; r++) {
        double pair;
        memcpy(&pair, starts[r] + at, whole ? sizeof pair : 0);
        vf32 x = whole ? (vf32)_mm512_set1_pd(pair) : vf32_splat(*(const float *)(starts[r] + at));
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            sums[r][v] = _mm512_mask3_fmadd_ps(x, w[v], sums[r][v], whole ? 0xffff : 0x5555);
        }
    }
}

VECTOR_INLINE void multiply_tile(tile_walk *walk, int rows, int vectors)
{
    const pynn_matrix_rows *input = walk->input;
    const uint8_t *starts[MOST_ROWS];
    find_rows(walk, rows, starts);
    tile_sums sums;
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        __m256i biases = _mm256_loadu_si256((const __m256i *)walk->panel->biases + v);
        UNROLLED
        for (int r = 0; r < rows; r++) {
            sums[r][v] = (vf32)_mm512_cvtepu32_epi64(biases);
        }
    }
    const float *weights = walk->panel->weights;
    size_t step = (size_t)vectors * VECTOR_LANES;
    size_t segment = 0;
    do {
        size_t at = input->segment_offsets[segment];
        for (size_t end = at + input->depth / 2 * sizeof(double); at != end; at += sizeof(double)) {
            add_step(starts, at, true, weights, sums, rows, vectors);
            weights += step;
        }
        if (input->depth % 2 != 0) {
            add_step(starts, at, false, weights, sums, rows, vectors);
            weights += step;
        }
    } while (++segment != input->segments);

    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < (vectors + 1) / 2; v++) {
            vi32 first = (vi32)sums[r][2 * v];
            vi32 second = (vi32)sums[r][2 * v + 1 < vectors ? 2 * v + 1 : 2 * v];
            sums[r][v] =
                (vf32)alternate_lanes(first, second, 0) + (vf32)alternate_lanes(first, second, 1);
        }
    }
    finish_tile(walk, sums, rows, (vectors + 1) / 2);
}

const pynn_float_product pynn_narrow_float_product_avx512 = {
    MATRIX_TILE("float32_gemm_6x32_avx512"),
    multiply,
};

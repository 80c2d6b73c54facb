/* The elementwise kernels for AVX2. */
#include "kernels/avx2/vector.h"

#include "kernels/generic/elementwise_table.h"

VECTOR_INLINE void store_byte_block(void *to, bool is_signed, const vi32 v[BLOCK_VECTORS],
                                    const pynn_map_parameters *p)
{
    __m256i zero = _mm256_set1_epi16((int16_t)p->output_zero_point);
    __m256i first = _mm256_adds_epi16(_mm256_packs_epi32((__m256i)v[0], (__m256i)v[1]), zero);
    __m256i second = _mm256_adds_epi16(_mm256_packs_epi32((__m256i)v[2], (__m256i)v[3]), zero);
    __m256i low = _mm256_set1_epi8((char)p->min);
    __m256i high = _mm256_set1_epi8((char)p->max);
    __m256i bytes =
        is_signed ? _mm256_min_epi8(_mm256_max_epi8(_mm256_packs_epi16(first, second), low), high)
                  : _mm256_min_epu8(_mm256_max_epu8(_mm256_packus_epi16(first, second), low), high);
    _mm256_storeu_si256(to, order_packed(bytes));
}

VECTOR_INLINE vi32 scale_down(vi32 v, vi32 mantissa, vi32 shift)
{
    __m256i odd_lanes = _mm256_srli_epi64((__m256i)v, 32);
    __m256i even = _mm256_mul_epi32((__m256i)v, (__m256i)mantissa) + (1 << 30);
    __m256i odd = _mm256_mul_epi32(odd_lanes, (__m256i)mantissa) + (1 << 30);
    __m256i high = _mm256_blend_epi32(_mm256_srli_epi64(even, 31), odd + odd, 0xaa);
    vu32 half = (vu32)vi32_splat(1) << (vu32)shift >> 1;
    __m256i magnitude =
        _mm256_srlv_epi32((__m256i)((vu32)_mm256_abs_epi32(high) + half), (__m256i)shift);
    return (vi32)_mm256_sign_epi32(magnitude, high);
}

VECTOR_INLINE bool any_lane_clear(vi32 v, vi32 bits)
{
    return _mm256_movemask_epi8((__m256i)((v & bits) == 0)) != 0;
}

VECTOR_INLINE vi32 larger_of_pairs(vi32 a, vi32 b)
{
    vi32 larger = vi32_max((vi32)_mm256_shuffle_ps((vf32)a, (vf32)b, _MM_SHUFFLE(2, 0, 2, 0)),
                           (vi32)_mm256_shuffle_ps((vf32)a, (vf32)b, _MM_SHUFFLE(3, 1, 3, 1)));
    return (vi32)_mm256_permute4x64_epi64((__m256i)larger, _MM_SHUFFLE(3, 1, 2, 0));
}

VECTOR_INLINE int32_t largest_lane(vi32 v)
{
    __m128i four =
        _mm_max_epi32(_mm256_castsi256_si128((__m256i)v), _mm256_extracti128_si256((__m256i)v, 1));
    __m128i two = _mm_max_epi32(four, _mm_unpackhi_epi64(four, four));
    return _mm_cvtsi128_si32(_mm_max_epi32(two, _mm_srli_epi64(two, 32)));
}

/* Single loads beat the gather instruction on AMD's cores, and where microcode has slowed that. */
VECTOR_INLINE vi32 gather(const int32_t *table, vi32 indices)
{
    uint8_t i[VECTOR_LANES];
    vi32_store_u8(i, indices);
    return (vi32){table[i[0]], table[i[1]], table[i[2]], table[i[3]],
                  table[i[4]], table[i[5]], table[i[6]], table[i[7]]};
}

enum { SLICES = 16, SLICE = 16 };

/* A shuffle looks up 16 entries, and gives 0 for a negative index. Each half of the table is held
 * as the differences (XOR) between its slices, so an index that falls by 16 with each slice
 * collects them up to its own. */
VECTOR_INLINE __m256i look_up(const __m256i differences[SLICES], __m256i bytes)
{
    __m256i step = _mm256_set1_epi8(SLICE);
    __m256i lower = bytes;
    __m256i upper = bytes ^ _mm256_set1_epi8(INT8_MIN);
    __m256i result = _mm256_setzero_si256();
    for (int i = 0; i < SLICES / 2; i++) {
        result ^= _mm256_shuffle_epi8(differences[i], lower) ^
                  _mm256_shuffle_epi8(differences[SLICES / 2 + i], upper);
        lower = _mm256_subs_epi8(lower, step);
        upper = _mm256_subs_epi8(upper, step);
    }
    return result;
}

static void lookup_8(const pynn_map_call *call, const pynn_map_parameters *parameters)
{
    __m256i differences[SLICES];
    __m256i previous = _mm256_setzero_si256();
    for (int i = 0; i < SLICES; i++) {
        __m256i slice = _mm256_broadcastsi128_si256(
            _mm_loadu_si128(element_at(PYNN_LANE_U8, parameters->table, i * SLICE)));
        differences[i] =
            _mm256_xor_si256(slice, i == SLICES / 2 ? _mm256_setzero_si256() : previous);
        previous = slice;
    }
    pynn_map_call t = *call;
    size_t whole = t.columns / BLOCK * BLOCK;
    for (size_t row = 0; row < t.rows; row++) {
        const uint8_t *a = row_of_a(&t, row);
        uint8_t *output = row_of_output(&t, row);
        for (size_t i = 0; i < whole; i += BLOCK) {
            __m256i bytes = _mm256_loadu_si256((const void *)(a + i));
            _mm256_storeu_si256((void *)(output + i), look_up(differences, bytes));
        }
        if (whole < t.columns) {
            size_t rest = t.columns - whole;
            __m256i bytes = (__m256i)vi32_load_bytes(a + whole, rest);
            vi32_store_bytes(output + whole, (vi32)look_up(differences, bytes), rest);
        }
    }
}

const pynn_elementwise_kernels pynn_elementwise_avx2 = ELEMENTWISE_KERNELS;

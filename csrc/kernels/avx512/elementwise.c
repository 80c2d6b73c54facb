/* The elementwise kernels for AVX-512. */
#include "kernels/avx512/vector.h"

#include "kernels/generic/elementwise_table.h"

VECTOR_INLINE void store_byte_block(void *to, bool is_signed, const vi32 v[BLOCK_VECTORS],
                                    const pynn_map_parameters *p)
{
    __m512i zero = _mm512_set1_epi16((int16_t)p->output_zero_point);
    __m512i first = _mm512_adds_epi16(_mm512_packs_epi32((__m512i)v[0], (__m512i)v[1]), zero);
    __m512i second = _mm512_adds_epi16(_mm512_packs_epi32((__m512i)v[2], (__m512i)v[3]), zero);
    __m512i low = _mm512_set1_epi8((char)p->min);
    __m512i high = _mm512_set1_epi8((char)p->max);
    __m512i bytes =
        is_signed ? _mm512_min_epi8(_mm512_max_epi8(_mm512_packs_epi16(first, second), low), high)
                  : _mm512_min_epu8(_mm512_max_epu8(_mm512_packus_epi16(first, second), low), high);
    _mm512_storeu_si512(to, order_packed(bytes));
}

VECTOR_INLINE vi32 scale_down(vi32 v, vi32 mantissa, vi32 shift)
{
    __m512i odd_lanes = _mm512_srli_epi64((__m512i)v, 32);
    __m512i even = _mm512_mul_epi32((__m512i)v, (__m512i)mantissa) + (1 << 30);
    __m512i odd = _mm512_mul_epi32(odd_lanes, (__m512i)mantissa) + (1 << 30);
    __m512i high = _mm512_mask_blend_epi32(0xaaaa, _mm512_srli_epi64(even, 31), odd + odd);
    vu32 half = (vu32)vi32_splat(1) << (vu32)shift >> 1;
    __m512i magnitude =
        _mm512_srlv_epi32((__m512i)((vu32)_mm512_abs_epi32(high) + half), (__m512i)shift);
    return (vi32)_mm512_mask_sub_epi32(magnitude, _mm512_movepi32_mask(high),
                                       _mm512_setzero_si512(), magnitude);
}

VECTOR_INLINE bool any_lane_clear(vi32 v, vi32 bits)
{
    return _mm512_testn_epi32_mask((__m512i)v, (__m512i)bits) != 0;
}

VECTOR_INLINE vi32 larger_of_pairs(vi32 a, vi32 b)
{
    return vi32_max(alternate_lanes(a, b, 0), alternate_lanes(a, b, 1));
}

VECTOR_INLINE int32_t largest_lane(vi32 v)
{
    return _mm512_reduce_max_epi32((__m512i)v);
}

/* Entries `first` to `first + 63`. */
VECTOR_INLINE __m512i gather_quarter(const int32_t *table, int first, __m512i indices)
{
    const int32_t *entries = table + first;
    return _mm512_mask_blend_epi32(_mm512_test_epi32_mask(indices, _mm512_set1_epi32(32)),
                                   _mm512_permutex2var_epi32(_mm512_loadu_si512(entries), indices,
                                                             _mm512_loadu_si512(entries + 16)),
                                   _mm512_permutex2var_epi32(_mm512_loadu_si512(entries + 32),
                                                             indices,
                                                             _mm512_loadu_si512(entries + 48)));
}

/* Permutations beat the gather instruction, by far where microcode has slowed that. */
VECTOR_INLINE vi32 gather(const int32_t *table, vi32 indices)
{
    __m512i i = (__m512i)indices;
    __mmask16 odd_quarter = _mm512_test_epi32_mask(i, _mm512_set1_epi32(64));
    return (vi32)_mm512_mask_blend_epi32(
        _mm512_test_epi32_mask(i, _mm512_set1_epi32(128)),
        _mm512_mask_blend_epi32(odd_quarter, gather_quarter(table, 0, i),
                                gather_quarter(table, 64, i)),
        _mm512_mask_blend_epi32(odd_quarter, gather_quarter(table, 128, i),
                                gather_quarter(table, 192, i)));
}

/* The pairs of entries that the upper 7 bits of each word's low byte choose. */
VECTOR_INLINE __m512i look_up_pairs(const __m512i table[4], __m512i words)
{
    __m512i index = _mm512_srli_epi16(words, 1);
    return _mm512_mask_blend_epi16(_mm512_test_epi16_mask(words, _mm512_set1_epi16(0x80)),
                                   _mm512_permutex2var_epi16(table[0], index, table[1]),
                                   _mm512_permutex2var_epi16(table[2], index, table[3]));
}

/* Without VBMI the finest permutation is of words, so this finds pairs and then picks bytes. */
VECTOR_INLINE __m512i look_up(const __m512i table[4], __m512i bytes)
{
    const __mmask64 odd_bytes = 0xaaaaaaaaaaaaaaaa;
    __m512i even = look_up_pairs(table, bytes);
    __m512i odd = look_up_pairs(table, _mm512_srli_epi16(bytes, 8));
    __m512i firsts = _mm512_mask_blend_epi8(odd_bytes, even, _mm512_slli_epi16(odd, 8));
    __m512i seconds = _mm512_mask_blend_epi8(odd_bytes, _mm512_srli_epi16(even, 8), odd);
    return _mm512_mask_blend_epi8(_mm512_test_epi8_mask(bytes, _mm512_set1_epi8(1)), firsts,
                                  seconds);
}

VECTOR_INLINE __mmask64 first_bytes(size_t count)
{
    return count >= BLOCK ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

static void lookup_by_words(pynn_map_call call, const void *entries)
{
    __m512i table[4];
    memcpy(table, entries, sizeof table);
    for (size_t row = 0; row < call.rows; row++) {
        const uint8_t *a = row_of_a(&call, row);
        uint8_t *output = row_of_output(&call, row);
        for (size_t i = 0; i < call.columns; i += BLOCK) {
            __mmask64 lanes = first_bytes(call.columns - i);
            _mm512_mask_storeu_epi8(output + i, lanes,
                                    look_up(table, _mm512_maskz_loadu_epi8(lanes, a + i)));
        }
    }
}

__attribute__((target("avx512vbmi"))) static void lookup_by_bytes(pynn_map_call call,
                                                                  const void *entries)
{
    __m512i table[4];
    memcpy(table, entries, sizeof table);
    for (size_t row = 0; row < call.rows; row++) {
        const uint8_t *a = row_of_a(&call, row);
        uint8_t *output = row_of_output(&call, row);
        for (size_t i = 0; i < call.columns; i += BLOCK) {
            __mmask64 lanes = first_bytes(call.columns - i);
            __m512i bytes = _mm512_maskz_loadu_epi8(lanes, a + i);
            __m512i lower = _mm512_permutex2var_epi8(table[0], bytes, table[1]);
            __m512i upper = _mm512_permutex2var_epi8(table[2], bytes, table[3]);
            _mm512_mask_storeu_epi8(
                output + i, lanes,
                _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes), lower, upper));
        }
    }
}

/* Either does a few bytes in no time. Giving those to the first keeps it in use on every CPU. */
static void lookup_8(const pynn_map_call *call, const pynn_map_parameters *parameters)
{
    if (call->rows * call->columns > 4 * BLOCK && __builtin_cpu_supports("avx512vbmi")) {
        lookup_by_bytes(*call, parameters->table);
    } else {
        lookup_by_words(*call, parameters->table);
    }
}

const pynn_elementwise_kernels pynn_elementwise_avx512 = ELEMENTWISE_KERNELS;

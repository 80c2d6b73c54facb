/* AVX-512 and AVX-VNNI on a CPU that has only AVX2. This is included before each of their kernels.
 * SIMDe supplies most of the intrinsics. Those that its version 0.7.4 lacks are written here, a
 * lane at a time; a masked load or store touches only its own lanes, as the instruction does. */
#ifndef TOOLS_EMULATE_INTRINSICS_H
#define TOOLS_EMULATE_INTRINSICS_H

#include <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_INLINE
#include <simde/x86/avx512.h>

#include <fenv.h>
#include <math.h>
#include <string.h>

#define PYNN_EMULATED

/* A function for a further extension is emulated too, and so may always run. */
#define target(extension)
#define __builtin_cpu_supports(extension) 1

#define VECTOR_OF(type, lanes) type __attribute__((vector_size((lanes) * sizeof(type))))

typedef VECTOR_OF(int32_t, 16) sixteen_integers;

/* ---- Memory ---- */

static inline void *copy_lanes(void *to, const void *from, uint64_t mask, size_t lane_size)
{
    for (size_t at = 0; mask != 0; mask >>= 1, at += lane_size) {
        if (mask & 1) {
            memcpy((char *)to + at, (const char *)from + at, lane_size);
        }
    }
    return to;
}

#define MASKED_LOAD(type, size, mask, from) (*(type *)copy_lanes(&(type){0}, from, mask, size))
#define MASKED_STORE(type, size, to, mask, v) ((void)copy_lanes(to, (type[]){v}, mask, size))

#define _mm_maskz_loadu_epi8(...) MASKED_LOAD(__m128i, 1, __VA_ARGS__)
#define _mm256_maskz_loadu_epi16(...) MASKED_LOAD(__m256i, 2, __VA_ARGS__)
#define _mm512_maskz_loadu_epi8(...) MASKED_LOAD(__m512i, 1, __VA_ARGS__)
#define _mm512_maskz_loadu_ps(...) MASKED_LOAD(__m512, 4, __VA_ARGS__)
#define _mm_mask_storeu_epi8(...) MASKED_STORE(__m128i, 1, __VA_ARGS__)
#define _mm256_mask_storeu_epi8(...) MASKED_STORE(__m256i, 1, __VA_ARGS__)
#define _mm256_mask_storeu_epi16(...) MASKED_STORE(__m256i, 2, __VA_ARGS__)
#define _mm256_mask_storeu_epi32(...) MASKED_STORE(__m256i, 4, __VA_ARGS__)
#define _mm512_mask_storeu_epi8(...) MASKED_STORE(__m512i, 1, __VA_ARGS__)
#define _mm512_mask_storeu_epi32(...) MASKED_STORE(__m512i, 4, __VA_ARGS__)
#define _mm512_mask_storeu_ps(...) MASKED_STORE(__m512, 4, __VA_ARGS__)

/* ---- Conversions ---- */

#define CONVERT(v, lanes, from, to)                                                                \
    __builtin_convertvector((VECTOR_OF(from, lanes))(v), VECTOR_OF(to, lanes))

#define _mm512_cvtepi8_epi32(v) ((__m512i)CONVERT(v, 16, int8_t, int32_t))
#define _mm512_cvtepu8_epi32(v) ((__m512i)CONVERT(v, 16, uint8_t, int32_t))
#define _mm512_cvtepi16_epi32(v) ((__m512i)CONVERT(v, 16, int16_t, int32_t))
#define _mm512_cvtepu32_epi64(v) ((__m512i)CONVERT(v, 8, uint32_t, uint64_t))
#define _mm512_cvtepi32_pd(v) ((__m512d)CONVERT(v, 8, int32_t, double))
#define _mm512_cvtusepi32_epi8(v)                                                                  \
    ((__m128i)CONVERT(_mm512_min_epu32(v, _mm512_set1_epi32(UINT8_MAX)), 16, uint32_t, uint8_t))

/* The rest are AVX2's instructions on each half. */
#define IN_HALVES(name, from, from_half, to, to_half, operation)                                   \
    static inline to name(from v)                                                                  \
    {                                                                                              \
        union {                                                                                    \
            from whole;                                                                            \
            from_half halves[2];                                                                   \
        } x = {v};                                                                                 \
        union {                                                                                    \
            to_half halves[2];                                                                     \
            to whole;                                                                              \
        } y = {{operation(x.halves[0]), operation(x.halves[1])}};                                  \
        return y.whole;                                                                            \
    }

#define NEAREST_HALVES(v) _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT)
#define FLOORS(v) _mm256_cvtps_epi32(_mm256_floor_ps(v))

IN_HALVES(from_halves, __m256i, __m128i, __m512, __m256, _mm256_cvtph_ps)
IN_HALVES(to_halves, __m512, __m256, __m256i, __m128i, NEAREST_HALVES)
IN_HALVES(to_nearest_integers, __m512, __m256, __m512i, __m256i, _mm256_cvtps_epi32)
IN_HALVES(to_lower_integers, __m512, __m256, __m512i, __m256i, FLOORS)
IN_HALVES(to_truncated_integers, __m512d, __m256d, __m256i, __m128i, _mm256_cvttpd_epi32)

/* Only one rounding is emulated for each intrinsic, and another does not compile. */
#define ROUNDING(asked, emulated) ((void)sizeof(char[((asked) & 7) == (emulated) ? 1 : -1]))

#undef _mm512_cvtps_ph
#undef _mm512_cvt_roundps_epi32
#define _mm512_cvtph_ps from_halves
#define _mm512_cvtps_ph(v, mode) (ROUNDING(mode, _MM_FROUND_TO_NEAREST_INT), to_halves(v))
#define _mm512_cvtps_epi32 to_nearest_integers
#define _mm512_cvt_roundps_epi32(v, mode)                                                          \
    (ROUNDING(mode, _MM_FROUND_TO_NEG_INF), to_lower_integers(v))
#define _mm512_cvttpd_epi32 to_truncated_integers

/* ---- Arithmetic ---- */

/* Being volatile keeps the arithmetic between the two changes of mode. */
static inline __m512 multiply_add_down(__m512 a, __m512 b, __m512 c)
{
    volatile __m512 sum = c;
    fesetround(FE_DOWNWARD);
    sum = _mm512_fmadd_ps(a, b, sum);
    fesetround(FE_TONEAREST);
    return sum;
}

static inline float sum_of_lanes(__m512 v)
{
    for (int half = 8; half > 0; half /= 2) {
        for (int i = 0; i < half; i++) {
            v[i] += v[i + half];
        }
    }
    return v[0];
}

static inline int32_t largest_of_lanes(sixteen_integers v)
{
    for (int i = 1; i < 16; i++) {
        v[0] = v[i] > v[0] ? v[i] : v[0];
    }
    return v[0];
}

static inline __m512i shuffle_in_fours(sixteen_integers v, int order)
{
    sixteen_integers shuffled = v;
    for (int i = 0; i < 16; i++) {
        shuffled[i] = v[i / 4 * 4 + (order >> i % 4 * 2 & 3)];
    }
    return (__m512i)shuffled;
}

#undef _mm512_fmadd_round_ps
#undef _mm512_shuffle_epi32
#undef _mm512_mask_shuffle_epi32
#define _mm512_fmadd_round_ps(a, b, c, mode)                                                       \
    (ROUNDING(mode, _MM_FROUND_TO_NEG_INF), multiply_add_down(a, b, c))
#define _mm512_mask3_fmadd_ps(a, b, c, mask) _mm512_mask_mov_ps(c, mask, _mm512_fmadd_ps(a, b, c))
#define _mm512_mask_sub_epi16(rest, mask, a, b)                                                    \
    _mm512_mask_mov_epi16(rest, mask, _mm512_sub_epi16(a, b))
#define _mm512_reduce_add_ps sum_of_lanes
#define _mm512_reduce_max_epi32(v) largest_of_lanes((sixteen_integers)(v))
#define _mm512_shuffle_epi32(v, order) shuffle_in_fours((sixteen_integers)(v), order)
#define _mm512_mask_shuffle_epi32(rest, mask, v, order)                                            \
    _mm512_mask_mov_epi32(rest, mask, _mm512_shuffle_epi32(v, order))
#define _mm512_cmplt_epi16_mask(a, b)                                                              \
    _mm512_movepi16_mask((__m512i)((VECTOR_OF(int16_t, 32))(a) < (VECTOR_OF(int16_t, 32))(b)))
#define _mm512_testn_epi32_mask(a, b) ((__mmask16)~_mm512_test_epi32_mask(a, b))

#endif

/* The steps around an 8-bit product of float data: pynn_dynamic_kernels. */
#include "kernels/generic/unrolled.h"
#include "kernels/matrix.h"

typedef struct {
    vf32 least;
    vf32 most;
    vf32 poison; /* the sum of each value times 0 */
} value_range;

VECTOR_INLINE void extend_range(value_range *range, vf32 v)
{
    range->least = vf32_at_most(v, range->least);
    range->most = vf32_at_least(v, range->most);
    range->poison = vf32_fma(v, vf32_splat(0), range->poison);
}

/* Lanes past the end are 0, which the range holds anyway. */
static bool find_range(const float *from, size_t count, float *least, float *most)
{
    enum { CHAINS = 4 };
    value_range ranges[CHAINS] = {0};
    for (; count >= CHAINS * VECTOR_LANES; count -= CHAINS * VECTOR_LANES) {
        UNROLLED
        for (int i = 0; i < CHAINS; i++, from += VECTOR_LANES) {
            extend_range(&ranges[i], vf32_load(from));
        }
    }
    for (size_t done = 0; done < count; done += VECTOR_LANES) {
        size_t rest = count - done;
        extend_range(ranges,
                     vf32_load_part(from + done, rest < VECTOR_LANES ? rest : VECTOR_LANES));
    }
    value_range all = ranges[0];
    UNROLLED
    for (int i = 1; i < CHAINS; i++) {
        all.least = vf32_at_most(ranges[i].least, all.least);
        all.most = vf32_at_least(ranges[i].most, all.most);
        all.poison += ranges[i].poison;
    }
    /* The bits of floats of one sign have the order of their magnitudes. */
    vi32 lows = (vi32)vf32_abs(all.least);
    vi32 highs = (vi32)vf32_abs(all.most);
    int32_t extremes[2] = {0};
    for (int i = 0; i < VECTOR_LANES; i++) {
        extremes[0] = lows[i] > extremes[0] ? lows[i] : extremes[0];
        extremes[1] = highs[i] > extremes[1] ? highs[i] : extremes[1];
    }
    memcpy(least, &extremes[0], sizeof *least);
    memcpy(most, &extremes[1], sizeof *most);
    *least = -*least;
    return vf32_sum(all.poison) == 0;
}

/* Adding 1.5 * 2^23 rounds a float to a whole number, by which its bits then exceed that sum's. */
VECTOR_INLINE void quantize_vector(const float *from, size_t count, float factor, bool divides,
                                   int32_t zero_point, bool is_unsigned, uint8_t *to)
{
    const vf32 magic = vf32_splat(0x1.8p23F);
    vf32 x = vf32_load_part(from, count);
    vi32 v = (vi32)((divides ? x / factor : x * factor) + magic) - ((vi32)magic - zero_point);
    if (is_unsigned) {
        vi32_store_u8_part(to, v, count);
    } else {
        vi32_store_i8_part((int8_t *)to, v, count);
    }
}

VECTOR_INLINE void quantize_run(const float *from, size_t count, float factor, bool divides,
                                int32_t zero_point, bool is_unsigned, uint8_t *to)
{
    size_t done = 0;
    for (; done + VECTOR_LANES <= count; done += VECTOR_LANES) {
        quantize_vector(from + done, VECTOR_LANES, factor, divides, zero_point, is_unsigned,
                        to + done);
    }
    if (done < count) {
        quantize_vector(from + done, count - done, factor, divides, zero_point, is_unsigned,
                        to + done);
    }
}

static void quantize_values(const float *from, size_t count, float inverse, int32_t zero_point,
                            bool is_unsigned, uint8_t *to)
{
    quantize_run(from, count, inverse, false, zero_point, is_unsigned, to);
}

static void quantize_quotients(const float *from, size_t count, float scale, int32_t zero_point,
                               bool is_unsigned, uint8_t *to)
{
    quantize_run(from, count, scale, true, zero_point, is_unsigned, to);
}

/* `count` channels from `first` on, in every row. */
VECTOR_INLINE void scale_channels(const pynn_dynamic_sums *shared, size_t first, size_t count)
{
    const pynn_dynamic_sums s = *shared;
    vi32 weight_sums = vi32_load_part(s.weight_sums + first, count);
    vf32 scales = vf32_load_part(s.scales + first, count);
    vf32 biases = vf32_load_part(s.biases + first, count);
    vf32 low = vf32_splat(s.finish.low);
    vf32 high = vf32_splat(s.finish.high);
    for (size_t row = 0, at = first; row < s.rows; row++, at += s.stride) {
        pynn_row_steps steps = s.steps[row * s.steps_stride];
        vi32 sums = vi32_subtract(vi32_load_part((const int32_t *)s.sums + at, count),
                                  vi32_multiply(weight_sums, vi32_splat(steps.zero_point)));
        vf32 result = vf32_from_i32(sums) * (scales * steps.scale) + biases;
        if (s.finish.addend != NULL) {
            result += vf32_load_part(s.finish.addend + at, count);
        }
        vf32_store_part((float *)s.sums + at, vf32_clamp(result, low, high), count);
    }
}

static void scale_sums(const pynn_dynamic_sums *sums)
{
    size_t first = 0;
    for (; first + VECTOR_LANES <= sums->channels; first += VECTOR_LANES) {
        scale_channels(sums, first, VECTOR_LANES);
    }
    if (first < sums->channels) {
        scale_channels(sums, first, sums->channels - first);
    }
}

static const pynn_dynamic_kernels dynamic_kernels = {find_range, quantize_values,
                                                     quantize_quotients, scale_sums};

/* The transforms of fft.h for vectors of FFT_LANES doubles. Define that, then include this once. */
#include "base/fft.h"

typedef double lanes __attribute__((vector_size(FFT_LANES * sizeof(double))));
typedef float narrow_lanes __attribute__((vector_size(FFT_LANES * sizeof(float))));

typedef struct {
    lanes real;
    lanes imaginary;
} complex_lanes;

static inline complex_lanes rotated(complex_lanes a, pynn_fft_root root)
{
    return (complex_lanes){a.real * root.real - a.imaginary * root.imaginary,
                           a.real * root.imaginary + a.imaginary * root.real};
}

/* Where each lane's line starts. Lanes past the last line repeat it, and store the same values. */
typedef struct {
    size_t starts[FFT_LANES];
} lane_lines;

static inline lane_lines lines_from(size_t first, size_t count, size_t step)
{
    lane_lines lines;
    for (size_t lane = 0; lane < FFT_LANES; lane++) {
        lines.starts[lane] = (first + lane < count ? first + lane : count - 1) * step;
    }
    return lines;
}

static inline lanes load(const float *values, const lane_lines *lines)
{
    narrow_lanes result = {0};
#pragma GCC unroll 8
    for (size_t lane = 0; lane < FFT_LANES; lane++) {
        result[lane] = values[lines->starts[lane]];
    }
    return __builtin_convertvector(result, lanes);
}

static inline void store(float *values, const lane_lines *lines, complex_lanes number)
{
    narrow_lanes real = __builtin_convertvector(number.real, narrow_lanes);
    narrow_lanes imaginary = __builtin_convertvector(number.imaginary, narrow_lanes);
#pragma GCC unroll 8
    for (size_t lane = 0; lane < FFT_LANES; lane++) {
        values[lines->starts[lane]] = real[lane];
        values[lines->starts[lane] + 1] = imaginary[lane];
    }
}

/* The successor of `index` when counting to `count` with the bits in reverse order. */
static inline size_t next_reversed(size_t index, size_t count)
{
    size_t bit = count / 2;
    for (; (index & bit) != 0; bit /= 2) {
        index ^= bit;
    }
    return index | bit;
}

/* Transforms `count` values that are in bit-reversed order. */
static inline void transform(const pynn_fft_table *table, complex_lanes *values, size_t count)
{
    for (size_t half = 1; half < count; half *= 2) {
        size_t root_step = table->longest / (2 * half);
        for (size_t k = 0; k < half; k++) {
            pynn_fft_root root = table->roots[k * root_step];
            for (size_t i = k; i < count; i += 2 * half) {
                complex_lanes a = values[i];
                complex_lanes b = k == 0 ? values[i + half] : rotated(values[i + half], root);
                values[i] = (complex_lanes){a.real + b.real, a.imaginary + b.imaginary};
                values[i + half] = (complex_lanes){a.real - b.real, a.imaginary - b.imaginary};
            }
        }
    }
}

static inline lanes sample(const pynn_fft_rows *rows, const lane_lines *lines, size_t index)
{
    return index < rows->width ? load(rows->samples + index, lines) : (lanes){0};
}

/* The even and the odd samples go through one transform of half the length, as real and imaginary
 * parts, and the symmetry of a real signal's spectrum tells them apart again. */
static inline void transform_rows(const pynn_fft_table *table, const pynn_fft_rows *rows,
                                  complex_lanes *values)
{
    size_t half = rows->length / 2;
    size_t root_step = table->longest / rows->length;
    for (size_t first = 0; first < rows->count; first += FFT_LANES) {
        lane_lines in = lines_from(first, rows->count, rows->width);
        lane_lines out = lines_from(first, rows->count, pynn_fft_row_floats(rows->length));
        if (half == 0) {
            store(rows->bins, &out, (complex_lanes){sample(rows, &in, 0)});
            continue;
        }
        for (size_t i = 0, at = 0; i < half; i++, at = next_reversed(at, half)) {
            values[at] = (complex_lanes){sample(rows, &in, 2 * i), sample(rows, &in, 2 * i + 1)};
        }
        transform(table, values, half);
        for (size_t k = 0; k <= half / 2; k++) {
            complex_lanes a = values[k];
            complex_lanes b = values[(half - k) & (half - 1)];
            complex_lanes even = {0.5 * (a.real + b.real), 0.5 * (a.imaginary - b.imaginary)};
            complex_lanes odd = {0.5 * (a.imaginary + b.imaginary), 0.5 * (b.real - a.real)};
            odd = rotated(odd, table->roots[k * root_step]);
            store(rows->bins + 2 * (half - k), &out,
                  (complex_lanes){even.real - odd.real, odd.imaginary - even.imaginary});
            store(rows->bins + 2 * k, &out,
                  (complex_lanes){even.real + odd.real, even.imaginary + odd.imaginary});
        }
    }
}

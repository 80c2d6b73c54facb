#define FFT_LANES PYNN_FFT_LANES
#include "base/fft_lanes.h"
#include "base/math.h"

pynn_status pynn_fft_table_create(size_t longest, pynn_region *region, pynn_fft_table *table,
                                  pynn_error *error)
{
    pynn_fft_root *roots = pynn_region_reserve(region, longest / 2 + 1, sizeof *roots, error);
    PYNN_TRY_POINTER(roots, error);
    for (size_t k = 0; k <= longest / 4; k++) {
        double angle = 2 * PYNN_PI * (double)k / (double)longest;
        pynn_fft_root root = {pynn_cos(angle), -pynn_sin(angle)};
        roots[longest / 2 - k] = (pynn_fft_root){-root.real, root.imaginary};
        roots[k] = root;
    }
    *table = (pynn_fft_table){longest, roots};
    return PYNN_OK;
}

void pynn_fft_transform_rows(const pynn_fft_table *table, const pynn_fft_rows *rows, void *scratch)
{
    transform_rows(table, rows, scratch);
}

void pynn_fft_transform_columns(const pynn_fft_table *table, float *matrix, size_t rows,
                                size_t columns, void *scratch)
{
    complex_lanes *values = scratch;
    for (size_t first = 0; first < columns; first += FFT_LANES) {
        lane_lines lines = lines_from(first, columns, 2);
        for (size_t i = 0, at = 0; i < rows; i++, at = next_reversed(at, rows)) {
            const float *row = matrix + 2 * i * columns;
            values[at] = (complex_lanes){load(row, &lines), load(row + 1, &lines)};
        }
        transform(table, values, rows);
        for (size_t i = 0; i < rows; i++) {
            store(matrix + 2 * i * columns, &lines, values[i]);
        }
    }
}

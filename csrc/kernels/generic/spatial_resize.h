/* Bilinear resizing: the two input rows are weighted once, and each pixel blends two columns. */
#include "kernels/generic/spatial_reals.h"

VECTOR_INLINE void weigh_rows(const pynn_resize_row *row, pynn_lane_type type, float *upper,
                              float *lower, size_t at, size_t count)
{
    float down = row->down.fraction;
    if (type == PYNN_LANE_F32) {
        vf32 top = load_reals(row->top, (ptrdiff_t)at, count, false);
        vf32 bottom = load_reals(row->bottom, (ptrdiff_t)at, count, false);
        vf32_store(upper + at, top * (1 - down) + bottom * down);
    } else if (type == PYNN_LANE_I8) {
        vi32 top = vi32_load_i8_part((const int8_t *)row->top + at, count);
        vi32 bottom = vi32_load_i8_part((const int8_t *)row->bottom + at, count);
        vf32_store(
            upper + at,
            (vf32)vi32_add(top * 1024, vi32_multiply(bottom - top, vi32_splat(row->down.fixed))));
    } else {
        vf32_store(upper + at,
                   vf32_from_i32(vi32_load_u8_part((const uint8_t *)row->top + at, count)) *
                       (1 - down));
        vf32_store(lower + at,
                   vf32_from_i32(vi32_load_u8_part((const uint8_t *)row->bottom + at, count)) *
                       down);
    }
}

VECTOR_INLINE void blend_columns(pynn_lane_type type, const float *upper, const float *lower,
                                 pynn_blend column, void *output, size_t to, size_t count)
{
    vf32 left = vf32_load(upper + column.low);
    vf32 right = vf32_load(upper + column.high);
    float stay = 1 - column.fraction;
    if (type == PYNN_LANE_F32) {
        store_reals(output, (ptrdiff_t)to,
                    vf32_fma(right, vf32_splat(column.fraction), left * stay), count, false);
    } else if (type == PYNN_LANE_I8) {
        vi32 sum = vi32_add(
            vi32_shift_left((vi32)left, 10),
            vi32_multiply(vi32_subtract((vi32)right, (vi32)left), vi32_splat(column.fixed)));
        vi32_store_i8_part((int8_t *)output + to, vi32_add(sum, (sum >> 31) + (1 << 19)) >> 20,
                           count);
    } else {
        vf32 sum = left * stay + vf32_load(lower + column.low) * stay + right * column.fraction +
                   vf32_load(lower + column.high) * column.fraction;
        vi32_store_u8_part((uint8_t *)output + to, vi32_truncate(sum + 0.5F), count);
    }
}

/* A pixel's last vector runs on into the next pixel, which is written after it. Only the end of the
 * row needs partial stores. */
VECTOR_INLINE void resize_row(const pynn_resize_row *shared, pynn_lane_type type)
{
    const pynn_resize_row row = *shared; /* a copy, which stores of bytes cannot alias */
    float *upper = row.scratch;
    float *lower = upper + row.elements + VECTOR_LANES;
    size_t at = 0;
    vf32_store(upper + row.elements, vf32_splat(0));
    vf32_store(lower + row.elements, vf32_splat(0));
    for (; at + VECTOR_LANES <= row.elements; at += VECTOR_LANES) {
        weigh_rows(&row, type, upper, lower, at, VECTOR_LANES);
    }
    weigh_rows(&row, type, upper, lower, at, row.elements - at);
    size_t total = row.pixels * row.channels;
    for (size_t pixel = 0; pixel < row.pixels; pixel++) {
        pynn_blend column = row.columns[pixel];
        for (size_t c = 0; c < row.channels; c += VECTOR_LANES) {
            size_t to = pixel * row.channels + c;
            if (to + VECTOR_LANES <= total) {
                blend_columns(type, upper + c, lower + c, column, row.output, to, VECTOR_LANES);
            } else {
                blend_columns(type, upper + c, lower + c, column, row.output, to, total - to);
            }
        }
    }
}

static void float32_resize(const pynn_resize_row *row)
{
    resize_row(row, PYNN_LANE_F32);
}

static void int8_resize(const pynn_resize_row *row)
{
    resize_row(row, PYNN_LANE_I8);
}

static void uint8_resize(const pynn_resize_row *row)
{
    resize_row(row, PYNN_LANE_U8);
}

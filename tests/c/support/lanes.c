#include "support/lanes.h"

#include "base/half.h"

#include <math.h>

enum { GAP = 4, FILLER = 0xa5 };

const size_t lane_widths[LANE_WIDTH_COUNT] = {1,  2,  3,  4,  5,  7,  8,  9,   15, 16,
                                              17, 31, 32, 33, 63, 64, 65, 128, 151};

int32_t lane_largest(pynn_lane_type type)
{
    static const int32_t largest[] = {[PYNN_LANE_I8] = INT8_MAX,
                                      [PYNN_LANE_U8] = UINT8_MAX,
                                      [PYNN_LANE_I16] = INT16_MAX,
                                      [PYNN_LANE_I32] = INT32_MAX};
    return largest[type];
}

int32_t lane_smallest(pynn_lane_type type)
{
    return type == PYNN_LANE_U8 ? 0 : -lane_largest(type) - 1;
}

lane_matrix lane_matrix_new(pynn_lane_type type, size_t rows, size_t columns)
{
    lane_matrix matrix = {type, rows, columns, columns * pynn_lane_size(type) + GAP};
    matrix.size = rows * matrix.stride - GAP;
    matrix.data = guarded_alloc(matrix.size);
    memset(matrix.data, FILLER, matrix.size);
    for (size_t i = 0; i < rows * columns; i++) {
        double value = 0;
        if (pynn_lane_is_float(type)) {
            value = random_real(-8, 8);
        } else if (type == PYNN_LANE_I32) {
            value = random_integer(-(1 << 23), 1 << 23);
        } else {
            value = random_integer(lane_smallest(type), lane_largest(type));
        }
        lane_set(&matrix, i / columns, i % columns, value);
    }
    return matrix;
}

void lane_matrix_free(lane_matrix *matrix)
{
    for (size_t row = 1; row < matrix->rows; row++) {
        for (size_t i = 1; i <= GAP; i++) {
            CHECK(matrix->data[row * matrix->stride - i] == FILLER, "written after row %zu",
                  row - 1);
        }
    }
    guarded_free(matrix->data, matrix->size);
}

double lane_get(const lane_matrix *matrix, size_t row, size_t column)
{
    const void *data = matrix->data + row * matrix->stride;
    switch (matrix->type) {
    case PYNN_LANE_F32:
        return ((const float *)data)[column];
    case PYNN_LANE_F16:
        return pynn_half_to_float(((const uint16_t *)data)[column]);
    case PYNN_LANE_I8:
        return ((const int8_t *)data)[column];
    case PYNN_LANE_U8:
        return ((const uint8_t *)data)[column];
    case PYNN_LANE_I16:
        return ((const int16_t *)data)[column];
    default:
        return ((const int32_t *)data)[column];
    }
}

void lane_set(lane_matrix *matrix, size_t row, size_t column, double value)
{
    void *data = matrix->data + row * matrix->stride;
    if (matrix->type == PYNN_LANE_F32) {
        ((float *)data)[column] = (float)value;
    } else if (matrix->type == PYNN_LANE_F16) {
        ((uint16_t *)data)[column] = pynn_float_to_half((float)value);
    } else {
        int32_t integer = (int32_t)value;
        size_t size = pynn_lane_size(matrix->type);
        memcpy((char *)data + column * size, &integer, size);
    }
}

void lane_add_special_values(lane_matrix *matrix, int32_t period)
{
    static const float values[] = {NAN,  INFINITY, 0,      0.5F,       0.49999997F,
                                   2.5F, 1e-3F,    1e-20F, 1e-40F,     20,
                                   87,   88.5F,    100,    8388607.5F, 1e18F};
    for (size_t i = 0; pynn_lane_is_float(matrix->type) && i < matrix->rows * matrix->columns;
         i++) {
        if (random_integer(1, period) == 1) {
            float value = values[random_integer(0, PYNN_COUNT_OF(values) - 1)];
            lane_set(matrix, i / matrix->columns, i % matrix->columns,
                     random_integer(0, 1) ? value : -value);
        }
    }
}

pynn_map_call lane_call(const lane_matrix *a, const lane_matrix *b, const lane_matrix *output)
{
    pynn_map_call call = {a->rows,
                          a->columns,
                          a->data,
                          a->stride,
                          .output = output->data,
                          .output_stride = output->stride};
    if (b != NULL) {
        call.b = b->data;
        call.b_stride = b->rows == 1 ? 0 : b->stride;
        call.b_repeats = b->columns == 1;
    }
    return call;
}

bool lane_close(double found, double expected, double relative, double absolute)
{
    if (!isfinite(expected)) {
        return isnan(expected) ? isnan(found) : found == expected;
    }
    return fabs(found - expected) <= absolute + relative * fabs(expected);
}

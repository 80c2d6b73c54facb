/* Determinant, by Gaussian elimination with partial pivoting in double precision. */
#include "layers/common/expect.h"
#include "layers/common/values.h"
#include "layers/list.h"

#include <math.h>

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    pynn_shape shape = node->inputs[0]->shape;
    if (shape.rank < 2 ||
        pynn_dims_differ(shape.dims[shape.rank - 2], shape.dims[shape.rank - 1])) {
        return pynn_node_invalid(node, error,
                                 "the input has the shape %s, expected square matrices",
                                 pynn_shape_text(&shape).text);
    }
    shape.rank -= 2;
    outputs[0] = shape;
    return PYNN_OK;
}

static size_t size_of(const pynn_node *node)
{
    const pynn_shape *shape = &node->inputs[0]->shape;
    return (size_t)shape->dims[shape->rank - 1];
}

/* Clears column `k` below the diagonal, and gives the factor that it adds to the determinant. */
static double eliminate(double *matrix, size_t size, size_t k)
{
    double *top = matrix + k * size;
    double *pivot = top;
    for (double *row = top; row < matrix + size * size; row += size) {
        pivot = fabs(row[k]) > fabs(pivot[k]) || isnan(row[k]) ? row : pivot;
    }
    for (size_t column = k; column < size; column++) {
        double value = pivot[column];
        pivot[column] = top[column];
        top[column] = value;
    }
    for (double *row = top + size; top[k] != 0 && row < matrix + size * size; row += size) {
        double factor = row[k] / top[k];
        for (size_t column = k; column < size; column++) {
            row[column] -= factor * top[column];
        }
    }
    return pivot == top ? top[k] : -top[k];
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    size_t size = size_of(node);
    double *matrix = pynn_scratch(context, size * size, sizeof *matrix, error);
    PYNN_TRY_POINTER(matrix, error);
    size_t count = (size_t)pynn_elements(node->outputs[0]);
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; at < size * size; at++) {
            matrix[at] = pynn_load_real(node->inputs[0], i * size * size + at);
        }
        double determinant = 1;
        for (size_t k = 0; k < size; k++) {
            PYNN_TRY(pynn_poll(context, error));
            determinant *= eliminate(matrix, size, k);
        }
        pynn_store_real(node->outputs[0], i, determinant);
    }
    return PYNN_OK;
}

static uint64_t macs(const pynn_node *node)
{
    return (uint64_t)pynn_elements(node->inputs[0]) * size_of(node) / 3;
}

const pynn_layer_type pynn_type_determinant = {
    .name = "Determinant",
    .dtypes = PYNN_ANY_FLOAT,
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = infer,
    .check = pynn_check_same_dtype,
    .run = run,
    .macs = macs,
};

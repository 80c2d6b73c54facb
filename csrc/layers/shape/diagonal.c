/* MatrixDiagonal makes each row of its input the diagonal of a square matrix. MatrixSetDiagonal
 * replaces the diagonal of each matrix in the last two axes. */
#include "base/integers.h"
#include "layers/common/copy.h"
#include "layers/common/rearrange.h"
#include "layers/list.h"

#include <string.h>

enum { DIAGONAL_INPUT = 1 };

static pynn_status expect_least_rank(const pynn_node *node, int32_t least, pynn_error *error)
{
    const pynn_shape *shape = &node->inputs[0]->shape;
    if (shape->rank < least) {
        return pynn_node_invalid(node, error,
                                 "the input has the shape %s, expected rank %d or more",
                                 pynn_shape_text(shape).text, least);
    }
    return PYNN_OK;
}

static void write_diagonals(const pynn_tensor *diagonals, const pynn_tensor *output)
{
    const pynn_shape *shape = &output->shape;
    int32_t length = diagonals->shape.dims[shape->rank - 2];
    pynn_walk walk = {0};
    pynn_walk_add(&walk, pynn_shape_product(shape, 0, shape->rank - 2), length,
                  pynn_shape_product(shape, shape->rank - 2, shape->rank));
    pynn_walk_add(&walk, length, 1, (int64_t)shape->dims[shape->rank - 1] + 1);
    pynn_move(NULL, diagonals, output, &walk);
}

/* ---- MatrixDiagonal ---- */

static pynn_status infer_diagonal(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_shape *input = &node->inputs[0]->shape;
    PYNN_TRY(expect_least_rank(node, 1, error));
    outputs[0] = *input;
    return pynn_append_axes(node, &outputs[0], input, input->rank - 1, input->rank, error);
}

/* As in TFLite, the other elements are a stored 0, whatever the zero point. */
static pynn_status run_diagonal(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    (void)error;
    memset(node->outputs[0]->data, 0, pynn_tensor_bytes(node->outputs[0]));
    write_diagonals(node->inputs[0], node->outputs[0]);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_matrix_diagonal = {
    .name = "MatrixDiagonal",
    .dtypes = PYNN_ANY_DTYPE,
    .inputs = pynn_one_input,
    .output_count = 1,
    .infer = infer_diagonal,
    .check = pynn_check_same_dtype,
    .run = run_diagonal,
};

/* ---- MatrixSetDiagonal ---- */

static const pynn_input set_inputs[] = {{"input"}, {"diagonal"}, {0}};

static pynn_status check_set(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(expect_least_rank(node, 2, error));
    pynn_shape diagonals = node->inputs[0]->shape;
    int32_t *sides = &diagonals.dims[diagonals.rank - 2];
    sides[0] = (int32_t)pynn_min(sides[0], sides[1]); /* unknown if either is */
    diagonals.rank--;
    PYNN_TRY(pynn_expect_shape(node, DIAGONAL_INPUT, diagonals, error));
    PYNN_TRY(pynn_check_same_dtype(node, error));
    return pynn_expect_dtype_of_output(node, DIAGONAL_INPUT, error);
}

static pynn_status run_set(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    (void)error;
    pynn_copy_run(node->inputs[0], 0, node->outputs[0], 0, pynn_elements(node->outputs[0]));
    write_diagonals(node->inputs[DIAGONAL_INPUT], node->outputs[0]);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_matrix_set_diagonal = {
    .name = "MatrixSetDiagonal",
    .dtypes = PYNN_ANY_DTYPE,
    .inputs = set_inputs,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check_set,
    .run = run_set,
};

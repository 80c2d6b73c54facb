/* ScatterNd combines slices of updates with its input, or with zeros, at listed coordinates and in
 * their order. SparseToDense writes single values over a default. */
#include "layers/indexing/scatter.h"

#include "layers/common/copy.h"
#include "layers/common/rearrange.h"
#include "layers/common/values.h"
#include "layers/elementwise/combine.h"
#include "layers/indexing/coordinates.h"

/* ---- ScatterNd ---- */

const char *const pynn_scatter_function_names[] = {"update", "add", "sub", "max",
                                                   "min",    "mul", NULL};

static const pynn_field scatter_fields[] = {
    PYNN_FIELD(pynn_scatter_nd, function, CHOICE, .choices = pynn_scatter_function_names),
    PYNN_FIELD(pynn_scatter_nd, shape, INTS),
    PYNN_FIELD(pynn_scatter_nd, stored_values, BOOL),
    PYNN_FIELD(pynn_scatter_nd, negative_indices, BOOL),
    {0},
};

static const pynn_input scatter_inputs[] = {
    {"input", PYNN_OPTIONAL}, {"indices"}, {"updates"}, {"shape", PYNN_OPTIONAL}, {0}};

static pynn_status infer_scatter(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_scatter_nd *d = node->descriptor;
    if (node->inputs[PYNN_SCATTER_DATA] != NULL) {
        return pynn_infer_same_shape(node, outputs, error);
    }
    return pynn_read_shape(node, PYNN_SCATTER_SHAPE, d->shape, &outputs[0], error);
}

static void infer_scatter_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)output;
    if (node->inputs[PYNN_SCATTER_DATA] == NULL) {
        pynn_take_type(info, node->inputs[PYNN_SCATTER_UPDATES], PYNN_FLOAT32);
    }
}

static pynn_status check_scatter(const pynn_node *node, pynn_error *error)
{
    const pynn_scatter_nd *d = node->descriptor;
    PYNN_TRY(pynn_expect_dtype_of_output(node, PYNN_SCATTER_DATA, error));
    PYNN_TRY(pynn_expect_dtype_of_output(node, PYNN_SCATTER_UPDATES, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_SCATTER_INDICES, PYNN_INTEGERS, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_SCATTER_SHAPE, PYNN_INTEGERS, error));
    if (d->function != PYNN_SCATTER_UPDATE && node->outputs[0]->dtype == PYNN_COMPLEX64) {
        return pynn_node_unsupported(node, error, "complex64 elements can only be updated");
    }
    pynn_shape picked;
    PYNN_TRY(pynn_picked_shape(node, &node->inputs[PYNN_SCATTER_INDICES]->shape,
                               &node->outputs[0]->shape, &picked, error));
    return pynn_expect_shape(node, PYNN_SCATTER_UPDATES, picked, error);
}

/* Plain integers wrap around. Quantized ones are combined as real numbers and saturate, as does
 * bool, for which adding is therefore "or". */
void pynn_scatter_run(pynn_scatter_function function, const pynn_tensor *updates, int64_t from,
                      const pynn_tensor *output, int64_t to, int32_t count)
{
    static const pynn_binary_function steps[] = {
        [PYNN_SCATTER_ADD] = PYNN_BINARY_ADD,     [PYNN_SCATTER_SUB] = PYNN_BINARY_SUB,
        [PYNN_SCATTER_MAX] = PYNN_BINARY_MAXIMUM, [PYNN_SCATTER_MIN] = PYNN_BINARY_MINIMUM,
        [PYNN_SCATTER_MUL] = PYNN_BINARY_MUL,
    };
    if (function == PYNN_SCATTER_UPDATE) {
        pynn_copy_run(updates, from, output, to, count);
        return;
    }
    for (int32_t i = 0; i < count; i++) {
        pynn_reduce_step(steps[function], updates, (size_t)(from + i), output, (size_t)(to + i));
    }
}

static pynn_status run_scatter(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    const pynn_scatter_nd *d = node->descriptor;
    const pynn_tensor *indices = node->inputs[PYNN_SCATTER_INDICES];
    pynn_tensor plain = pynn_unscaled(node->outputs[0]);
    const pynn_tensor *output = d->stored_values ? &plain : node->outputs[0];
    if (node->inputs[PYNN_SCATTER_DATA] != NULL) {
        pynn_copy_run(node->inputs[PYNN_SCATTER_DATA], 0, output, 0, pynn_elements(output));
    } else {
        pynn_copy_everywhere(NULL, output);
    }
    int32_t depth = indices->shape.dims[indices->shape.rank - 1];
    int32_t length = pynn_shape_product(&output->shape, depth, output->shape.rank);
    int32_t rows = pynn_elements(node->inputs[PYNN_SCATTER_UPDATES]) / length;
    for (int32_t row = 0; row < rows; row++) {
        int64_t from = (int64_t)row * length;
        int64_t to;
        PYNN_TRY(pynn_locate_row(node, indices, row, depth, d->negative_indices, &output->shape,
                                 &to, error));
        pynn_scatter_run(d->function, node->inputs[PYNN_SCATTER_UPDATES], from, output, to, length);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_scatter_nd = {
    .name = "ScatterNd",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = scatter_fields,
    .descriptor_size = sizeof(pynn_scatter_nd),
    .inputs = scatter_inputs,
    .output_count = 1,
    .infer = infer_scatter,
    .infer_type = infer_scatter_type,
    .check = check_scatter,
    .run = run_scatter,
};

/* ---- SparseToDense ---- */

static const pynn_field sparse_fields[] = {PYNN_FIELD(pynn_sparse_to_dense, shape, INTS), {0}};

static const pynn_input sparse_inputs[] = {
    {"indices"}, {"shape", PYNN_OPTIONAL}, {"values"}, {"default", PYNN_OPTIONAL}, {0}};

static pynn_status infer_sparse(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_sparse_to_dense *d = node->descriptor;
    return pynn_read_shape(node, PYNN_SPARSE_SHAPE, d->shape, &outputs[0], error);
}

static void infer_sparse_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)output;
    pynn_take_type(info, node->inputs[PYNN_SPARSE_VALUES], PYNN_FLOAT32);
}

/* A matrix of indices has a row for each value. A vector or a scalar indexes a vector. */
static int32_t count_values(const pynn_node *node)
{
    const pynn_shape *indices = &node->inputs[PYNN_SPARSE_INDICES]->shape;
    return indices->rank > 0 ? indices->dims[0] : 1;
}

static pynn_status check_sparse(const pynn_node *node, pynn_error *error)
{
    const pynn_shape *indices = &node->inputs[PYNN_SPARSE_INDICES]->shape;
    int32_t rank = node->outputs[0]->shape.rank;
    if (indices->rank >= 2 || pynn_dims_differ(rank, 1)) {
        pynn_shape rows = {2, {PYNN_UNKNOWN, rank}};
        PYNN_TRY(pynn_expect_shape(node, PYNN_SPARSE_INDICES, rows, error));
    }
    if (node->inputs[PYNN_SPARSE_VALUES]->shape.rank > 0) {
        PYNN_TRY(pynn_expect_elements(node, PYNN_SPARSE_VALUES, count_values(node), error));
    }
    PYNN_TRY(pynn_expect_dtype(node, PYNN_SPARSE_SHAPE, PYNN_INTEGERS, error));
    PYNN_TRY(pynn_expect_dtype_of_output(node, PYNN_SPARSE_VALUES, error));
    PYNN_TRY(pynn_expect_dtype_of_output(node, PYNN_SPARSE_DEFAULT, error));
    return pynn_expect_elements(node, PYNN_SPARSE_DEFAULT, 1, error);
}

static pynn_status run_sparse(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    const pynn_tensor *values = node->inputs[PYNN_SPARSE_VALUES];
    const pynn_tensor *output = node->outputs[0];
    pynn_copy_everywhere(node->inputs[PYNN_SPARSE_DEFAULT], output);
    for (int32_t row = 0; row < count_values(node); row++) {
        int64_t to;
        PYNN_TRY(pynn_locate_row(node, node->inputs[PYNN_SPARSE_INDICES], row, output->shape.rank,
                                 false, &output->shape, &to, error));
        pynn_copy_run(values, values->shape.rank > 0 ? row : 0, output, to, 1);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_sparse_to_dense = {
    .name = "SparseToDense",
    .dtypes = PYNN_INTEGERS,
    .fields = sparse_fields,
    .descriptor_size = sizeof(pynn_sparse_to_dense),
    .inputs = sparse_inputs,
    .output_count = 1,
    .infer = infer_sparse,
    .infer_type = infer_sparse_type,
    .check = check_sparse,
    .run = run_sparse,
};

/* Gather picks slices along one axis, separately for each element of the leading `batch_dims` axes.
 * GatherNd picks them by coordinates along the axes after those. */
#include "layers/indexing/gather.h"

#include "graph/symbolic.h"
#include "layers/common/rearrange.h"
#include "layers/indexing/coordinates.h"
#include "layers/movement/moves.h"
#include "tensor/blocks.h"
#include "tensor/elements.h"

static const pynn_input inputs[] = {{"input"}, {"indices"}, {0}};

/* Slices with a scale each have no quantization in common, so they are dequantized, as are 4-bit
 * ones. */
static bool must_dequantize(const pynn_tensor *data)
{
    return data->quantization.count > 1 || pynn_is_compact(data);
}

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)output;
    if (must_dequantize(node->inputs[PYNN_GATHER_DATA])) {
        pynn_take_type(info, NULL, PYNN_FLOAT32);
    }
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_tensor *data = node->inputs[PYNN_GATHER_DATA];
    if (node->outputs[0]->quantization.count > 1) {
        return pynn_node_unsupported(node, error, "the output is quantized per axis");
    }
    pynn_dtypes allowed = pynn_is_quantized(data) || must_dequantize(data) ? PYNN_FLOATS : 0;
    allowed |= must_dequantize(data) ? 0 : PYNN_DTYPE(data->dtype);
    PYNN_TRY(pynn_expect_output_dtype(node, 0, allowed, error));
    return pynn_expect_dtype(node, PYNN_GATHER_INDICES, PYNN_INTEGERS, error);
}

/* ---- Gather ---- */

static const pynn_field gather_fields[] = {
    PYNN_FIELD(pynn_gather, axis, INT),
    PYNN_FIELD(pynn_gather, batch_dims, INT),
    PYNN_FIELD(pynn_gather, negative_indices, BOOL),
    {0},
};

pynn_status pynn_resolve_gather(const pynn_node *node, pynn_gather *g, pynn_error *error)
{
    const pynn_gather *d = node->descriptor;
    int32_t index_rank = node->inputs[PYNN_GATHER_INDICES]->shape.rank;
    *g = *d;
    PYNN_TRY(pynn_resolve_axis(node, d->axis, node->inputs[0]->shape.rank, &g->axis, error));
    g->batch_dims += d->batch_dims < 0 ? index_rank : 0;
    if (g->batch_dims < 0 || g->batch_dims > g->axis || g->batch_dims > index_rank) {
        return pynn_node_invalid(node, error,
                                 "batch_dims %d does not fit axis %d and indices of rank %d",
                                 d->batch_dims, g->axis, index_rank);
    }
    return PYNN_OK;
}

static pynn_status infer_gather(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    pynn_gather g;
    PYNN_TRY(pynn_resolve_gather(node, &g, error));
    pynn_shape data = node->inputs[PYNN_GATHER_DATA]->shape;
    const pynn_shape *indices = &node->inputs[PYNN_GATHER_INDICES]->shape;
    pynn_shape batched = pynn_shape_of_rank(indices->rank);
    for (int32_t axis = 0; axis < g.batch_dims; axis++) {
        batched.dims[axis] = data.dims[axis];
        data.dims[axis] = data.dims[axis] == PYNN_UNKNOWN ? indices->dims[axis] : data.dims[axis];
    }
    PYNN_TRY(pynn_expect_shape(node, PYNN_GATHER_INDICES, batched, error));
    outputs[0] = (pynn_shape){0};
    PYNN_TRY(pynn_append_axes(node, &outputs[0], &data, 0, g.axis, error));
    PYNN_TRY(pynn_append_axes(node, &outputs[0], indices, g.batch_dims, indices->rank, error));
    return pynn_append_axes(node, &outputs[0], &data, g.axis + 1, data.rank, error);
}

static void infer_gather_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    const pynn_slot *data = pynn_source(layer, PYNN_GATHER_DATA);
    const pynn_slot *indices = pynn_source(layer, PYNN_GATHER_INDICES);
    pynn_gather g;
    pynn_error ignored;
    pynn_resolve_gather(&layer->node, &g, &ignored);
    int32_t end = g.axis + indices->tensor.shape.rank - g.batch_dims;
    for (int32_t axis = 0; axis < rank; axis++) {
        sizes[axis] = axis < g.axis ? pynn_size_of(data, axis)
                      : axis < end  ? pynn_size_of(indices, axis - end)
                                    : pynn_size_of(data, axis - rank);
    }
}

pynn_status pynn_list_gather(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    pynn_gather g;
    PYNN_TRY(pynn_resolve_gather(node, &g, error));
    const pynn_tensor *data = node->inputs[PYNN_GATHER_DATA];
    const pynn_tensor *indices = node->inputs[PYNN_GATHER_INDICES];
    int32_t outer = pynn_shape_product(&data->shape, g.batch_dims, g.axis);
    int64_t size = data->shape.dims[g.axis];
    int32_t inner = pynn_shape_product(&data->shape, g.axis + 1, data->shape.rank);
    int64_t picks = pynn_shape_product(&indices->shape, g.batch_dims, indices->shape.rank);
    int32_t count = pynn_elements(indices);
    for (int32_t i = 0; i < count; i++) {
        int64_t index = pynn_load_integer(indices, i);
        PYNN_TRY(pynn_resolve_index(node, &index, g.negative_indices, &data->shape, g.axis, error));
        int64_t first_row = i / picks * outer;
        pynn_walk walk = {(first_row * size + index) * inner,
                          (first_row * picks + i % picks) * inner};
        pynn_walk_add(&walk, outer, size * inner, picks * inner);
        pynn_walk_add(&walk, inner, 1, 1);
        pynn_move(mover, data, node->outputs[0], &walk);
    }
    return PYNN_OK;
}

static void adjust_gather_traits(const pynn_node *node, pynn_traits *traits)
{
    const pynn_tensor *indices = node->inputs[PYNN_GATHER_INDICES];
    traits->any_axis_order = ((const pynn_gather *)node->descriptor)->batch_dims == 0 &&
                             indices != NULL &&
                             (indices->shape.rank == 0 || indices->shape.rank == 1);
}

const pynn_layer_type pynn_type_gather = {
    .name = "Gather",
    .flags = PYNN_PER_AXIS | PYNN_COMPACT_WEIGHTS,
    .dtypes = PYNN_ANY_DTYPE | PYNN_4_BIT,
    .fields = gather_fields,
    .descriptor_size = sizeof(pynn_gather),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer_gather,
    .infer_sizes = infer_gather_sizes,
    .infer_type = infer_type,
    .check = check,
    .run = pynn_run_moves,
    .traits = {.moves_elements = true, .axis = PYNN_MEMBER(pynn_gather, axis)},
    .adjust_traits = adjust_gather_traits,
};

/* ---- GatherNd ---- */

/* What the coordinates refer to: the data without its batch axes. */
static pynn_shape indexed_shape(const pynn_node *node)
{
    pynn_shape shape = node->inputs[PYNN_GATHER_DATA]->shape;
    for (int32_t i = 0; i < ((const pynn_gather *)node->descriptor)->batch_dims; i++) {
        pynn_remove_axis(&shape, 0);
    }
    return shape;
}

static pynn_status infer_gather_nd(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    int32_t batch_dims = ((const pynn_gather *)node->descriptor)->batch_dims;
    const pynn_shape *data = &node->inputs[PYNN_GATHER_DATA]->shape;
    const pynn_shape *indices = &node->inputs[PYNN_GATHER_INDICES]->shape;
    bool fits = batch_dims == 0 ||
                (batch_dims > 0 && batch_dims < data->rank && batch_dims < indices->rank);
    for (int32_t axis = 0; fits && axis < batch_dims; axis++) {
        fits = !pynn_dims_differ(data->dims[axis], indices->dims[axis]);
    }
    if (!fits) {
        return pynn_node_invalid(node, error, "%s and %s do not share %d batch axes",
                                 pynn_shape_text(data).text, pynn_shape_text(indices).text,
                                 batch_dims);
    }
    pynn_shape indexed = indexed_shape(node);
    return pynn_picked_shape(node, indices, &indexed, &outputs[0], error);
}

static pynn_status run_gather_nd(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    const pynn_tensor *data = node->inputs[PYNN_GATHER_DATA];
    const pynn_tensor *indices = node->inputs[PYNN_GATHER_INDICES];
    int32_t depth = indices->shape.dims[indices->shape.rank - 1];
    int32_t rows = pynn_shape_product(&indices->shape, 0, indices->shape.rank - 1);
    const pynn_gather *d = node->descriptor;
    pynn_shape indexed = indexed_shape(node);
    int32_t length = pynn_shape_product(&indexed, depth, indexed.rank);
    int32_t rows_per_batch = rows / pynn_shape_product(&indices->shape, 0, d->batch_dims);
    int64_t batch_size = pynn_shape_product(&indexed, 0, indexed.rank);
    for (int32_t row = 0; row < rows; row++) {
        int64_t first;
        PYNN_TRY(pynn_locate_row(node, indices, row, depth, d->negative_indices, &indexed, &first,
                                 error));
        first += row / rows_per_batch * batch_size;
        pynn_copy_run(data, first, node->outputs[0], (int64_t)row * length, length);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_gather_nd = {
    .name = "GatherNd",
    .flags = PYNN_PER_AXIS,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = &gather_fields[1],
    .descriptor_size = sizeof(pynn_gather),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer_gather_nd,
    .infer_type = infer_type,
    .check = check,
    .run = run_gather_nd,
};

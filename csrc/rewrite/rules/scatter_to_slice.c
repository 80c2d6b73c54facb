/* Exporters write `x[a:b] = y` as a ScatterNd with constant coordinates for every element. If those
 * go through a box in order, it is an UpdateSlice, which copies whole rows. */
#include "layers/indexing/scatter.h"
#include "layers/movement/slice.h"
#include "layers/shape/reshape.h"
#include "rewrite/rules.h"
#include "tensor/elements.h"

/* The first and the last coordinates span the box. The axes that they leave out are whole. */
static bool find_box(const pynn_tensor *indices, const pynn_shape *whole, int32_t *begin,
                     pynn_shape *box)
{
    int32_t depth = indices->shape.dims[indices->shape.rank - 1];
    int32_t count = pynn_elements(indices);
    *box = *whole;
    for (int32_t axis = 0; axis < depth; axis++) {
        int64_t first = pynn_load_integer(indices, axis);
        int64_t last = pynn_load_integer(indices, count - depth + axis);
        if (first < 0 || last < first || last >= whole->dims[axis]) {
            return false;
        }
        begin[axis] = (int32_t)first;
        box->dims[axis] = (int32_t)(last - first + 1);
    }
    pynn_shape listed = *box;
    listed.rank = depth;
    bool in_order = pynn_shape_product(&listed, 0, depth) == count / depth;
    int32_t index[PYNN_MAX_RANK] = {0};
    for (int32_t i = 0; in_order && i < count; pynn_index_advance(index, &listed)) {
        for (int32_t axis = 0; axis < depth; axis++, i++) {
            in_order = in_order && pynn_load_integer(indices, i) == begin[axis] + index[axis];
        }
    }
    return in_order;
}

static pynn_status update_slice(const pynn_match *match, pynn_error *error)
{
    const pynn_node *node = &match->root->node;
    const pynn_tensor *data = node->inputs[PYNN_SCATTER_DATA];
    const pynn_tensor *indices = node->inputs[PYNN_SCATTER_INDICES];
    const pynn_tensor *updates = node->inputs[PYNN_SCATTER_UPDATES];
    int32_t begin[PYNN_MAX_RANK] = {0};
    pynn_shape box;
    if (!pynn_node_inputs_known(node) || pynn_is_quantized(data) || pynn_is_quantized(updates) ||
        pynn_is_quantized(node->outputs[0]) || indices->shape.rank == 0 ||
        pynn_elements(indices) == 0 || !pynn_afford(match->rewriter, pynn_tensor_bytes(indices)) ||
        !find_box(indices, &data->shape, begin, &box)) {
        return PYNN_OK;
    }
    pynn_slot *sources[] = {pynn_source(match->root, PYNN_SCATTER_DATA), NULL};
    PYNN_TRY(pynn_append(pynn_source(match->root, PYNN_SCATTER_UPDATES), &pynn_type_reshape,
                         &(pynn_reshape){{box.rank, box.dims}}, updates,
                         &sources[PYNN_UPDATE_SLICE_UPDATE], error));
    return pynn_fuse(match, &pynn_type_update_slice, &(pynn_update_slice){{box.rank, begin}},
                     sources, 2, error);
}

const pynn_rule pynn_scatter_to_slice[] = {
    {PYNN_PATTERN(PYNN_OP_WITH(scatter_nd, PYNN_MEMBER(pynn_scatter_nd, function),
                               PYNN_SCATTER_UPDATE, PYNN_ANYTHING, PYNN_CONSTANT(0))),
     .apply = update_slice},
    {0},
};

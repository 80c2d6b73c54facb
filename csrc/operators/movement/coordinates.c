/* GatherNd, ScatterNd, GatherElements and ScatterElements. The data is a list of equal cells. The
 * indices become cell numbers, a few hundred at a time, and those cells are read or written. */
#include "base/integers.h"
#include "layers/common/expect.h"
#include "layers/common/parameter.h"
#include "layers/indexing/elements.h"
#include "layers/indexing/gather.h"
#include "operators/movement/copy_loops.h"
#include "operators/movement/indexing.h"
#include "operators/share.h"

#include <string.h>

#define SPECIALIZED static inline __attribute__((always_inline))

enum { DATA, INDICES, UPDATES };

/* A pick's cell is a part that follows from its place in the grid of picks, plus a part for each of
 * its `depth` coordinates. */
typedef struct {
    pynn_shape grid; /* of rank 1 or more */
    uint32_t grid_steps[PYNN_MAX_RANK];
    int32_t depth;
    uint32_t sizes[PYNN_MAX_RANK];
    uint32_t steps[PYNN_MAX_RANK];
    bool from_end;
    size_t picks;
    size_t length; /* of a cell */
    size_t cell_bytes;
    pynn_scatter_function function;
} cell_plan;

static bool accepts(const void *argument, const pynn_node *node)
{
    const cell_plan *plan = argument;
    bool fit = true;
    for (int32_t i = 0; fit && i < plan->depth; i++) {
        fit = pynn_indices_fit(node->inputs[INDICES], i, plan->picks, plan->depth, plan->sizes[i],
                               plan->from_end);
    }
    return fit;
}

SPECIALIZED uint32_t position_at(const void *indices, size_t i, bool wide, uint32_t size)
{
    return pynn_position_of(wide ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i],
                            size);
}

SPECIALIZED void locate_by_type(const cell_plan *plan, const void *indices, bool wide, size_t first,
                                size_t count, uint32_t *restrict cells)
{
    int32_t last = plan->grid.rank - 1;
    uint32_t width = (uint32_t)plan->grid.dims[last];
    size_t depth = (size_t)plan->depth;
    for (size_t i = 0; i < count;) {
        uint32_t column = (uint32_t)(first + i) % width;
        uint32_t rest = (uint32_t)(first + i) / width;
        uint32_t cell = column * plan->grid_steps[last];
        for (int32_t axis = last - 1; axis >= 0; axis--) {
            cell += rest % plan->grid.dims[axis] * plan->grid_steps[axis];
            rest /= plan->grid.dims[axis];
        }
        size_t end = pynn_min(count, i + width - column);
        for (; i < end; i++, cell += plan->grid_steps[last]) {
            cells[i] = cell + plan->steps[0] *
                                  position_at(indices, (first + i) * depth, wide, plan->sizes[0]);
        }
    }
    for (size_t k = 1; k < depth; k++) {
        for (size_t i = 0; i < count; i++) {
            cells[i] += plan->steps[k] *
                        position_at(indices, (first + i) * depth + k, wide, plan->sizes[k]);
        }
    }
}

/* The cell numbers of picks `first` to `first + count - 1`. */
static void locate(const cell_plan *plan, const pynn_tensor *indices, size_t first, size_t count,
                   uint32_t *restrict cells)
{
    if (indices->dtype == PYNN_INT64) {
        locate_by_type(plan, indices->data, true, first, count, cells);
    } else {
        locate_by_type(plan, indices->data, false, first, count, cells);
    }
}

/* ---- Gathering ---- */

static void gather_cells(const void *argument, const pynn_execution *execution, size_t first,
                         size_t end, int32_t thread)
{
    (void)thread;
    const cell_plan *plan = argument;
    const pynn_node *node = execution->nodes;
    for (; first < end; first += PYNN_PICKS_AT_ONCE) {
        size_t count = pynn_min(end - first, PYNN_PICKS_AT_ONCE);
        uint32_t cells[PYNN_PICKS_AT_ONCE];
        locate(plan, node->inputs[INDICES], first, count, cells);
        pynn_pick_cells(cells, count, plan->cell_bytes, node->inputs[DATA]->data,
                        (uint8_t *)node->outputs[0]->data + first * plan->cell_bytes);
    }
}

static void gather(const void *argument, const pynn_execution *execution)
{
    const cell_plan *plan = argument;
    pynn_share_items(plan, execution, plan->picks, plan->cell_bytes + plan->depth * sizeof(int64_t),
                     gather_cells);
}

/* ---- Scattering, on one thread, as picks of the same cell must keep their order ---- */

SPECIALIZED void replace_cells(const uint32_t *cells, size_t count, size_t bytes,
                               const uint8_t *updates, uint8_t *output)
{
    for (size_t i = 0; i < count; i++) {
        memcpy(output + cells[i] * bytes, updates + i * bytes, bytes);
    }
}

/* Integers wrap around. */
SPECIALIZED void add_cells(const uint32_t *cells, size_t count, size_t length, pynn_dtype dtype,
                           const void *restrict updates, void *restrict output)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0, from = i * length, to = cells[i] * length; k < length; k++) {
            if (dtype == PYNN_FLOAT32) {
                ((float *)output)[to + k] += ((const float *)updates)[from + k];
            } else if (dtype == PYNN_INT32) {
                ((uint32_t *)output)[to + k] += ((const uint32_t *)updates)[from + k];
            } else {
                ((uint64_t *)output)[to + k] += ((const uint64_t *)updates)[from + k];
            }
        }
    }
}

static void write_cells(const cell_plan *plan, const uint32_t *cells, size_t count,
                        const uint8_t *updates, const pynn_tensor *output)
{
    bool adds = plan->function == PYNN_SCATTER_ADD;
    if (adds && output->dtype == PYNN_FLOAT32) {
        add_cells(cells, count, plan->length, PYNN_FLOAT32, updates, output->data);
    } else if (adds && output->dtype == PYNN_INT32) {
        add_cells(cells, count, plan->length, PYNN_INT32, updates, output->data);
    } else if (adds) {
        add_cells(cells, count, plan->length, PYNN_INT64, updates, output->data);
    } else if (plan->cell_bytes == 4) {
        replace_cells(cells, count, 4, updates, output->data);
    } else if (plan->cell_bytes == 8) {
        replace_cells(cells, count, 8, updates, output->data);
    } else {
        replace_cells(cells, count, plan->cell_bytes, updates, output->data);
    }
}

static void scatter(const void *argument, const pynn_execution *execution)
{
    const cell_plan *plan = argument;
    const pynn_node *node = execution->nodes;
    const pynn_tensor *output = node->outputs[0];
    const uint8_t *updates = node->inputs[UPDATES]->data;
    if (node->inputs[DATA] != NULL) {
        memcpy(output->data, node->inputs[DATA]->data, pynn_tensor_bytes(output));
    } else {
        memset(output->data, 0, pynn_tensor_bytes(output));
    }
    for (size_t first = 0; first < plan->picks; first += PYNN_PICKS_AT_ONCE) {
        size_t count = pynn_min(plan->picks - first, PYNN_PICKS_AT_ONCE);
        uint32_t cells[PYNN_PICKS_AT_ONCE];
        locate(plan, node->inputs[INDICES], first, count, cells);
        write_cells(plan, cells, count, updates + first * plan->cell_bytes, output);
    }
}

/* ---- Planning ---- */

/* For indices that are rows of coordinates along the axes of `whole` after its batch axes. */
static cell_plan plan_rows(const pynn_shape *whole, const pynn_shape *indices, int32_t batch_dims,
                           bool from_end)
{
    int32_t last = indices->rank - 1;
    int32_t end = batch_dims + indices->dims[last];
    cell_plan plan = {
        .grid = {2,
                 {pynn_shape_product(indices, 0, batch_dims),
                  pynn_shape_product(indices, batch_dims, last)}},
        .grid_steps = {(uint32_t)pynn_shape_product(whole, batch_dims, end)},
        .depth = indices->dims[last],
        .from_end = from_end,
        .length = (size_t)pynn_shape_product(whole, end, whole->rank),
    };
    for (int32_t i = 0; i < plan.depth; i++) {
        plan.sizes[i] = (uint32_t)whole->dims[batch_dims + i];
        plan.steps[i] = (uint32_t)pynn_shape_product(whole, batch_dims + i + 1, end);
    }
    return plan;
}

/* For indices that each replace their own coordinate along one axis. */
static pynn_status plan_elements(const pynn_node *node, cell_plan *plan, pynn_error *error)
{
    const pynn_indexed_elements *d = node->descriptor;
    const pynn_shape *whole = &node->inputs[DATA]->shape;
    const pynn_shape *indices = &node->inputs[INDICES]->shape;
    int32_t axis;
    PYNN_TRY(pynn_resolve_axis(node, d->axis, whole->rank, &axis, error));
    *plan = (cell_plan){
        .grid = {1, {1}},
        .depth = 1,
        .sizes = {(uint32_t)whole->dims[axis]},
        .steps = {(uint32_t)pynn_shape_product(whole, axis + 1, whole->rank)},
        .from_end = true,
        .length = 1,
        .function = d->function,
    };
    /* Axes of size 1 are left out, so that the last is a long one. */
    for (int32_t i = 0, rank = 0; i < whole->rank; i++) {
        if (indices->dims[i] > 1) {
            plan->grid.dims[rank] = indices->dims[i];
            plan->grid_steps[rank] = i != axis ? pynn_shape_product(whole, i + 1, whole->rank) : 0;
            plan->grid.rank = ++rank;
        }
    }
    return PYNN_OK;
}

static pynn_status adopt(const pynn_offer *offer, cell_plan plan, bool scatters,
                         pynn_operation *operation, pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    const pynn_tensor *output = node->outputs[0];
    const pynn_tensor *data = node->inputs[DATA];
    if (!pynn_dtype_in(node->inputs[INDICES]->dtype, PYNN_INDICES) ||
        (data != NULL ? !pynn_same_encoding(data, output) : pynn_is_quantized(output))) {
        return PYNN_OK;
    }
    bool adds = plan.function == PYNN_SCATTER_ADD && !pynn_is_quantized(output) &&
                pynn_dtype_in(output->dtype, PYNN_INDICES | PYNN_DTYPE(PYNN_FLOAT32));
    if (scatters && (!pynn_same_encoding(node->inputs[UPDATES], output) ||
                     (plan.function != PYNN_SCATTER_UPDATE && !adds))) {
        return PYNN_OK;
    }
    plan.picks = (size_t)pynn_shape_product(&plan.grid, 0, plan.grid.rank);
    plan.cell_bytes = plan.length * pynn_dtype_size(output->dtype);
    const void *kept = pynn_region_copy(offer->region, &plan, 1, sizeof plan, error);
    PYNN_TRY_POINTER(kept, error);
    *operation =
        (pynn_operation){scatters ? scatter : gather, kept, scatters ? "scatter" : "indexed_copy",
                         .node_count = 1, .accepts = accepts};
    return PYNN_OK;
}

pynn_status pynn_plan_gather_elements(const pynn_offer *offer, pynn_operation *operation,
                                      pynn_error *error)
{
    if (offer->nodes->type != &pynn_type_gather_elements) {
        return PYNN_OK;
    }
    cell_plan plan;
    PYNN_TRY(plan_elements(offer->nodes, &plan, error));
    return adopt(offer, plan, false, operation, error);
}

pynn_status pynn_plan_gather_nd(const pynn_offer *offer, pynn_operation *operation,
                                pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_gather_nd) {
        return PYNN_OK;
    }
    const pynn_gather *d = node->descriptor;
    cell_plan plan = plan_rows(&node->inputs[DATA]->shape, &node->inputs[INDICES]->shape,
                               d->batch_dims, d->negative_indices);
    return adopt(offer, plan, false, operation, error);
}

pynn_status pynn_plan_scatter(const pynn_offer *offer, pynn_operation *operation, pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    cell_plan plan;
    if (node->type == &pynn_type_scatter_elements) {
        PYNN_TRY(plan_elements(node, &plan, error));
    } else if (node->type == &pynn_type_scatter_nd) {
        const pynn_scatter_nd *d = node->descriptor;
        plan = plan_rows(&node->outputs[0]->shape, &node->inputs[INDICES]->shape, 0,
                         d->negative_indices);
        plan.function = d->function;
    } else {
        return PYNN_OK;
    }
    return adopt(offer, plan, true, operation, error);
}

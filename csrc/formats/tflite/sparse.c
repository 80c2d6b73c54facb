/* Sparse tensors are trees with one level per axis, and one more for each axis that is cut into
 * blocks. A dense level has every index below each node. A compressed level lists them: those of
 * node n are indices[segments[n]] up to indices[segments[n + 1]]. The leaves are the elements. */
#include "formats/tflite/reader.h"

#include <string.h>

enum { SPARSITY_ORDER, SPARSITY_BLOCK_AXES, SPARSITY_LEVELS };
enum { LEVEL_COMPRESSED, LEVEL_SIZE, LEVEL_SEGMENTS_TAG, LEVEL_INDICES_TAG = 4 };
enum { LIST_INT32 = 1, LIST_UINT16, LIST_UINT8 };
enum { LIST_VALUES };
enum { MAX_LEVELS = 2 * PYNN_MAX_RANK };

typedef struct {
    bool compressed;
    int32_t size;
    int32_t step; /* in elements of the dense tensor */
    pynn_fb_vector segments;
    pynn_fb_vector indices;
} level;

typedef struct {
    level levels[MAX_LEVELS];
    int32_t depth;
    pynn_bytes stored;
    uint8_t *dense;
    size_t element_size;
} tree;

/* A union of lists of three widths. */
static pynn_fb_vector read_list(pynn_fb_table table, int32_t tag_field)
{
    int32_t tag = pynn_fb_uint8(table, tag_field, 0);
    int32_t width = tag == LIST_UINT8 ? 1 : tag == LIST_UINT16 ? 2 : 4;
    return pynn_fb_scalars(pynn_fb_child(table, tag_field + 1), LIST_VALUES, width);
}

/* `order` gives each level's axis, where rank + b stands for the inside of block axis b. Blocks
 * are divided out of their axes from the innermost level up. */
static bool read_levels(pynn_fb_table sparsity, pynn_shape shape, tree *sparse)
{
    pynn_fb_vector order = pynn_fb_scalars(sparsity, SPARSITY_ORDER, sizeof(int32_t));
    pynn_fb_vector block_axes = pynn_fb_scalars(sparsity, SPARSITY_BLOCK_AXES, sizeof(int32_t));
    pynn_fb_vector tables = pynn_fb_tables(sparsity, SPARSITY_LEVELS);
    if (order.count > MAX_LEVELS || order.count - shape.rank != block_axes.count ||
        tables.count != order.count) {
        return false;
    }
    int32_t steps[PYNN_MAX_RANK];
    pynn_shape_strides(&shape, steps);
    sparse->depth = order.count;
    for (int32_t i = order.count - 1; i >= 0; i--) {
        pynn_fb_table table = pynn_fb_table_at(tables, i);
        int64_t axis = pynn_fb_int_at(order, i);
        bool block = axis >= shape.rank;
        axis = block ? pynn_fb_int_at(block_axes, axis - shape.rank) : axis;
        if (axis < 0 || axis >= shape.rank) {
            return false;
        }
        int32_t size = block ? pynn_fb_int32(table, LEVEL_SIZE, 0) : shape.dims[axis];
        if (size <= 0 || shape.dims[axis] % size != 0) {
            return false;
        }
        sparse->levels[i] =
            (level){pynn_fb_bool(table, LEVEL_COMPRESSED, false), size, steps[axis],
                    read_list(table, LEVEL_SEGMENTS_TAG), read_list(table, LEVEL_INDICES_TAG)};
        steps[axis] *= size;
        shape.dims[axis] /= size;
    }
    return pynn_shape_product(&shape, 0, shape.rank) == 1;
}

/* Indices must rise, so no element is visited twice. The recursion ends at MAX_LEVELS. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool scatter(const tree *sparse, int32_t depth, int64_t node, int64_t element)
{
    size_t size = sparse->element_size;
    if (depth == sparse->depth) {
        if ((uint64_t)node >= sparse->stored.size / size) {
            return false;
        }
        memcpy(sparse->dense + (size_t)element * size,
               (const uint8_t *)sparse->stored.data + (size_t)node * size, size);
        return true;
    }
    const level *at = &sparse->levels[depth];
    int64_t first = node * at->size;
    int64_t end = first + at->size;
    if (at->compressed) {
        first = (int64_t)pynn_fb_uint_at(at->segments, node);
        end = (int64_t)pynn_fb_uint_at(at->segments, node + 1);
        if (node + 1 >= at->segments.count || end < first || end > at->indices.count) {
            return false;
        }
    }
    int64_t previous = -1;
    for (int64_t child = first; child < end; child++) {
        int64_t index =
            at->compressed ? (int64_t)pynn_fb_uint_at(at->indices, child) : child - first;
        if (index <= previous || index >= at->size ||
            !scatter(sparse, depth + 1, child, element + index * at->step)) {
            return false;
        }
        previous = index;
    }
    return true;
}

pynn_status pynn_tflite_scatter(pynn_fb_table sparsity, pynn_bytes stored, const pynn_tensor *dense,
                                pynn_error *error)
{
    tree sparse = {
        .stored = stored, .dense = dense->data, .element_size = pynn_dtype_size(dense->dtype)};
    if (pynn_elements(dense) > 0 &&
        (!read_levels(sparsity, dense->shape, &sparse) || !scatter(&sparse, 0, 0, 0))) {
        return pynn_fail(error, PYNN_ERROR_FORMAT,
                         "its sparse indices do not fit its shape %s and its %zu stored bytes",
                         pynn_shape_text(&dense->shape).text, stored.size);
    }
    return PYNN_OK;
}

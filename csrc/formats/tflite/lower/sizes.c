/* The steps of a formula that deal with shapes. */
#include "formats/tflite/lower/formula.h"
#include "layers/indexing/gather.h"
#include "layers/movement/concat.h"
#include "layers/movement/slice.h"
#include "layers/movement/transpose.h"
#include "layers/shape/generate.h"
#include "layers/shape/reshape.h"

static int32_t value_of(const pynn_formula *f, const pynn_slot *sizes, int32_t index)
{
    return !failed(f) && sizes->tensor.data != NULL ? ((const int32_t *)sizes->tensor.data)[index]
                                                    : PYNN_UNKNOWN;
}

pynn_slot *pynn_make_shape(pynn_formula *f, pynn_slot *x)
{
    const pynn_shape *shape = &x->tensor.shape;
    return pynn_shape_is_known(shape) ? pynn_make_ints(f, (pynn_ints){shape->rank, shape->dims})
                                      : pynn_make(f, &pynn_type_shape, NULL, FROM(x));
}

pynn_slot *pynn_fixed_size(pynn_formula *f, int64_t size)
{
    return pynn_make_ints(f, INTS((int32_t)pynn_clamp(size, INT32_MIN, INT32_MAX)));
}

pynn_slot *pynn_make_size(pynn_formula *f, pynn_slot *x, int32_t axis)
{
    axis = axis_of(x, axis);
    return dim_of(x, axis) != PYNN_UNKNOWN
               ? pynn_fixed_size(f, dim_of(x, axis))
               : pynn_cut(f, pynn_make_shape(f, x), 0, axis, axis + 1, 1);
}

pynn_slot *pynn_multiply_sizes(pynn_formula *f, pynn_slot *a, pynn_slot *b)
{
    int64_t first = value_of(f, a, 0);
    int64_t second = value_of(f, b, 0);
    return first == 1                ? b
           : second == 1             ? a
           : first < 0 || second < 0 ? multiply(f, a, b)
                                     : pynn_fixed_size(f, first * second);
}

pynn_slot *pynn_make_volume(pynn_formula *f, pynn_slot *x, int32_t first, int32_t end)
{
    pynn_slot *product = pynn_fixed_size(f, 1);
    for (int32_t axis = first; axis < end; axis++) {
        product = pynn_multiply_sizes(f, product, pynn_make_size(f, x, axis));
    }
    return product;
}

pynn_slot *pynn_make_sizes(pynn_formula *f, pynn_slot *x, int32_t first, int32_t end)
{
    end = (int32_t)pynn_clamp(end, 0, pynn_max(rank_of(x), 0));
    first = (int32_t)pynn_clamp(first, 0, end);
    bool known = true;
    for (int32_t axis = first; axis < end; axis++) {
        known = known && dim_of(x, axis) != PYNN_UNKNOWN;
    }
    return known ? pynn_make_ints(f, (pynn_ints){end - first, x->tensor.shape.dims + first})
                 : pynn_cut(f, pynn_make_shape(f, x), 0, first, end, 1);
}

/* Joins vectors of sizes, and says what is known of them. */
static pynn_slot *join_sizes(pynn_formula *f, pynn_sources sizes, pynn_shape *shape)
{
    pynn_slot *parts[PYNN_MAX_RANK];
    int32_t count = 0;
    *shape = (pynn_shape){0};
    for (int32_t i = 0; i < sizes.count && !failed(f); i++) {
        int32_t length = dim_of(sizes.slots[i], 0);
        if (length < 0 || shape->rank + length > PYNN_MAX_RANK) {
            f->status = pynn_node_unsupported(f->node, f->error, "the rank would be too high");
            break;
        }
        for (int32_t k = 0; k < length; k++) {
            pynn_term size = pynn_value_of(sizes.slots[i], k);
            shape->dims[shape->rank++] = pynn_is_number(size) ? (int32_t)size.factor : PYNN_UNKNOWN;
        }
        if (length > 0) {
            parts[count++] = sizes.slots[i];
        }
    }
    return pynn_shape_is_known(shape) ? pynn_make_ints(f, (pynn_ints){shape->rank, shape->dims})
                                      : pynn_join(f, 0, (pynn_sources){parts, count});
}

pynn_slot *pynn_reshape_to(pynn_formula *f, pynn_slot *x, pynn_sources sizes)
{
    pynn_shape shape;
    pynn_slot *target = join_sizes(f, sizes, &shape);
    int32_t unknown = 0;
    bool empty = false;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        unknown += shape.dims[axis] == PYNN_UNKNOWN;
        empty = empty || shape.dims[axis] == 0;
    }
    bool fixed = unknown == 0 || (unknown == 1 && !empty);
    pynn_reshape reshape = {{fixed ? shape.rank : 0, shape.dims}};
    return pynn_assume_shape(
        f, pynn_make(f, &pynn_type_reshape, &reshape, FROM(x, fixed ? NULL : target)), shape);
}

pynn_slot *pynn_fill_with(pynn_formula *f, pynn_slot *value, pynn_sources sizes)
{
    pynn_shape shape;
    pynn_slot *target = join_sizes(f, sizes, &shape);
    return pynn_assume_shape(
        f, pynn_make_encoded(f, &pynn_type_fill, NULL, FROM(target, value), &value->tensor), shape);
}

pynn_slot *pynn_count_to(pynn_formula *f, pynn_slot *size)
{
    int32_t known = value_of(f, size, 0);
    pynn_slot *limit = known >= 0 ? pynn_make_integer(f, known)
                                  : pynn_make(f, &pynn_type_reshape, NULL, FROM(size));
    return pynn_make(f, &pynn_type_range, NULL,
                     FROM(pynn_make_integer(f, 0), limit, pynn_make_integer(f, 1)));
}

pynn_slot *pynn_lay_along(pynn_formula *f, pynn_slot *vector, int32_t axis, int32_t rank)
{
    int32_t sizes[PYNN_MAX_RANK] = {-1, 1, 1, 1, 1, 1, 1, 1};
    pynn_reshape reshape = {{(int32_t)pynn_clamp(rank - axis, 1, PYNN_MAX_RANK), sizes}};
    return reshape.shape.count == 1 && rank_of(vector) == 1
               ? vector
               : pynn_make(f, &pynn_type_reshape, &reshape, FROM(vector));
}

pynn_slot *pynn_with_axis(pynn_formula *f, pynn_slot *x, int32_t axis)
{
    return pynn_make(f, &pynn_type_unsqueeze, &(pynn_squeeze){INTS(axis)}, FROM(x));
}

pynn_slot *pynn_reorder(pynn_formula *f, pynn_slot *x, pynn_ints order)
{
    pynn_slot *result = NULL;
    if (failed(f) || pynn_is_identity(order)) {
        return x;
    }
    if (x->tensor.data != NULL && rank_of(x) == order.count &&
        pynn_formula_note(f, pynn_transposed(f->match->rewriter, x, order, &result, f->error)) &&
        result != NULL) {
        return result;
    }
    return pynn_make(f, &pynn_type_transpose, &(pynn_transpose){order}, FROM(x));
}

pynn_slot *pynn_move_axis(pynn_formula *f, pynn_slot *x, int32_t from, int32_t to)
{
    from = axis_of(x, from);
    to = axis_of(x, to);
    int32_t order[PYNN_MAX_RANK];
    for (int32_t axis = 0, next = 0; axis < rank_of(x); axis++) {
        next += next == from;
        order[axis] = axis == to ? from : next++;
    }
    return pynn_reorder(f, x, (pynn_ints){(int32_t)pynn_max(rank_of(x), 0), order});
}

pynn_slot *pynn_cut(pynn_formula *f, pynn_slot *x, int32_t axis, int32_t begin, int32_t end,
                    int32_t step)
{
    axis = axis_of(x, axis);
    int32_t size = dim_of(x, axis);
    if (begin == 0 && step == 1 && (end == INT32_MAX || (size >= 0 && end >= size))) {
        return x;
    }
    int32_t rank = (int32_t)pynn_max(rank_of(x), axis + 1);
    int32_t begins[PYNN_MAX_RANK] = {0};
    int32_t ends[PYNN_MAX_RANK] = {0};
    int32_t steps[PYNN_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1};
    begins[axis] = begin;
    ends[axis] = end != INT32_MAX ? end : 0;
    steps[axis] = step;
    int32_t others = ((1 << rank) - 1) & ~(1 << axis);
    pynn_strided_slice slice = {
        {rank, begins}, {rank, ends}, {rank, steps}, others, others | (end == INT32_MAX) << axis};
    return pynn_make(f, &pynn_type_strided_slice, &slice, FROM(x));
}

pynn_slot *pynn_join(pynn_formula *f, int32_t axis, pynn_sources parts)
{
    return parts.count == 1 ? parts.slots[0]
                            : pynn_make(f, &pynn_type_concat, &(pynn_concat){axis}, parts);
}

pynn_slot *pynn_pick(pynn_formula *f, pynn_slot *x, int32_t axis, pynn_slot *indices)
{
    return pynn_make(f, &pynn_type_gather, &(pynn_gather){axis_of(x, axis)}, FROM(x, indices));
}

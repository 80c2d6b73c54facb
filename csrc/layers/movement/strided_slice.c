/* StridedSlice is NumPy's basic indexing. Entry i of its lists is `begin:end:stride`, unless bit i
 * of a mask makes it an open end, a single index, an ellipsis or a new axis. */
#include "base/integers.h"
#include "graph/symbolic.h"
#include "layers/common/rearrange.h"
#include "layers/movement/moves.h"
#include "layers/movement/slice.h"

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_strided_slice, begin, INTS),
    PYNN_FIELD(pynn_strided_slice, end, INTS),
    PYNN_FIELD(pynn_strided_slice, stride, INTS),
    PYNN_FIELD(pynn_strided_slice, begin_mask, INT),
    PYNN_FIELD(pynn_strided_slice, end_mask, INT),
    PYNN_FIELD(pynn_strided_slice, shrink_axis_mask, INT),
    PYNN_FIELD(pynn_strided_slice, ellipsis_mask, INT),
    PYNN_FIELD(pynn_strided_slice, new_axis_mask, INT),
    PYNN_FIELD(pynn_strided_slice, offset, BOOL),
    {0},
};

static const pynn_input inputs[] = {
    {"input"}, {"begin", PYNN_OPTIONAL}, {"end", PYNN_OPTIONAL}, {"stride", PYNN_OPTIONAL}, {0}};

typedef struct {
    pynn_parameter begin;
    pynn_parameter end;
    pynn_parameter stride;
} entries;

/* What is taken along one axis of the input. */
typedef struct {
    int32_t first;
    int32_t step;
    int32_t count; /* may be unknown */
} span;

static pynn_status read_entries(const pynn_node *node, entries *e, pynn_error *error)
{
    const pynn_strided_slice *d = node->descriptor;
    PYNN_TRY(pynn_read_parameter(node, PYNN_STRIDED_SLICE_BEGIN, d->begin, &e->begin, error));
    int32_t count = e->begin.count;
    PYNN_TRY(pynn_read_list(node, PYNN_STRIDED_SLICE_END, d->end, count, &e->end, error));
    if (node->inputs[PYNN_STRIDED_SLICE_STRIDE] != NULL || d->stride.count > 0) {
        return pynn_read_list(node, PYNN_STRIDED_SLICE_STRIDE, d->stride, count, &e->stride, error);
    }
    e->stride = (pynn_parameter){.known = true, .count = count};
    for (int32_t i = 0; i < count; i++) {
        e->stride.values[i] = 1;
    }
    return PYNN_OK;
}

/* The input axes that the ellipsis stands for. Without one, they follow the last entry. */
static pynn_status count_skipped(const pynn_node *node, int32_t entry_count, int32_t *skipped,
                                 pynn_error *error)
{
    const pynn_strided_slice *d = node->descriptor;
    int32_t rank = node->inputs[0]->shape.rank;
    int32_t ellipses = 0;
    *skipped = rank;
    for (int32_t i = 0; i < entry_count; i++) {
        ellipses += pynn_has_bit(d->ellipsis_mask, i);
        *skipped -= !pynn_has_bit(d->ellipsis_mask | d->new_axis_mask, i);
    }
    if (ellipses > 1) {
        return pynn_node_invalid(node, error, "there are %d ellipses, expected at most 1",
                                 ellipses);
    }
    if (*skipped < 0) {
        return pynn_node_invalid(node, error, "%d axes are sliced, but the input has rank %d",
                                 rank - *skipped, rank);
    }
    return PYNN_OK;
}

static int64_t from_start(int32_t index, int32_t size)
{
    return index < 0 ? (int64_t)index + size : index;
}

static span take_range(const pynn_strided_slice *d, const entries *e, int32_t i, int32_t size)
{
    bool open_begin = pynn_has_bit(d->begin_mask, i);
    bool open_end = pynn_has_bit(d->end_mask, i);
    if (size == PYNN_UNKNOWN || !e->stride.known || !(open_begin || e->begin.known) ||
        !(open_end || e->end.known)) {
        return (span){0, 1, PYNN_UNKNOWN};
    }
    int64_t step = e->stride.values[i];
    int64_t low = step > 0 ? 0 : -1;
    int64_t high = low + size;
    int64_t first = step > 0 ? low : high;
    int64_t end = step > 0 ? high : low;
    if (!open_begin) {
        first = pynn_clamp(from_start(e->begin.values[i], size), low, high);
    }
    if (!open_end) {
        end = d->offset ? first + e->end.values[i] : from_start(e->end.values[i], size);
        end = pynn_clamp(end, low, high);
    }
    int64_t count = pynn_max((end - first + step - (step > 0 ? 1 : -1)) / step, 0);
    return (span){(int32_t)first, count > 1 ? (int32_t)step : 1, (int32_t)count};
}

static pynn_status take_index(const pynn_node *node, const entries *e, int32_t i, int32_t size,
                              span *taken, pynn_error *error)
{
    const pynn_strided_slice *d = node->descriptor;
    *taken = (span){0, 1, 1};
    if (size == PYNN_UNKNOWN || !e->begin.known || !e->stride.known) {
        return PYNN_OK;
    }
    int32_t open_begin = e->stride.values[i] > 0 ? 0 : -1;
    int32_t index = pynn_has_bit(d->begin_mask, i) ? open_begin : e->begin.values[i];
    if (index < -size || index >= size) {
        return pynn_node_invalid(node, error, "index %d is out of range for an axis of size %d",
                                 index, size);
    }
    taken->first = (int32_t)from_start(index, size);
    return PYNN_OK;
}

/* Fills a span for each axis of the input, and the output's shape. */
static pynn_status measure(const pynn_node *node, span *spans, pynn_shape *output,
                           pynn_error *error)
{
    const pynn_strided_slice *d = node->descriptor;
    const pynn_shape *input = &node->inputs[0]->shape;
    for (int32_t axis = 0; axis < input->rank; axis++) {
        spans[axis] = (span){0, 1, input->dims[axis]};
    }
    entries e;
    PYNN_TRY(read_entries(node, &e, error));
    if (e.begin.count == PYNN_UNKNOWN) {
        *output = PYNN_UNKNOWN_SHAPE;
        return PYNN_OK;
    }
    int32_t skipped;
    PYNN_TRY(count_skipped(node, e.begin.count, &skipped, error));
    *output = (pynn_shape){0};
    int32_t axis = 0;
    for (int32_t i = 0; i < e.begin.count; i++) {
        if (pynn_has_bit(d->ellipsis_mask, i)) {
            PYNN_TRY(pynn_append_axes(node, output, input, axis, axis + skipped, error));
            axis += skipped;
        } else if (pynn_has_bit(d->new_axis_mask, i)) {
            PYNN_TRY(pynn_insert_axis(node, output, output->rank, 1, error));
        } else if (e.stride.known && e.stride.values[i] == 0) {
            return pynn_node_invalid(node, error, "stride %d is 0", i);
        } else if (pynn_has_bit(d->shrink_axis_mask, i)) {
            PYNN_TRY(take_index(node, &e, i, input->dims[axis], &spans[axis], error));
            axis++;
        } else {
            spans[axis] = take_range(d, &e, i, input->dims[axis]);
            PYNN_TRY(pynn_insert_axis(node, output, output->rank, spans[axis].count, error));
            axis++;
        }
    }
    return pynn_append_axes(node, output, input, axis, input->rank, error);
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    span spans[PYNN_MAX_RANK];
    return measure(node, spans, &outputs[0], error);
}

/* The size that entry `i` leaves of an axis. */
static pynn_term size_of_range(const pynn_layer *layer, int32_t i, pynn_term size)
{
    const pynn_strided_slice *d = layer->node.descriptor;
    bool has_strides = pynn_source(layer, PYNN_STRIDED_SLICE_STRIDE) != NULL || d->stride.count > 0;
    pynn_term stride = has_strides
                           ? pynn_parameter_term(layer, PYNN_STRIDED_SLICE_STRIDE, d->stride, i)
                           : pynn_number_term(1);
    pynn_term begin = pynn_parameter_term(layer, PYNN_STRIDED_SLICE_BEGIN, d->begin, i);
    pynn_term end = pynn_parameter_term(layer, PYNN_STRIDED_SLICE_END, d->end, i);
    bool from_first = pynn_has_bit(d->begin_mask, i) || pynn_term_is(begin, 0);
    bool to_last = pynn_has_bit(d->end_mask, i) || pynn_terms_equal(end, size) ||
                   (pynn_is_number(end) && end.factor >= INT32_MAX);
    return pynn_term_is(stride, 1) && from_first && to_last ? size : (pynn_term){0};
}

static void infer_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    const pynn_strided_slice *d = layer->node.descriptor;
    const pynn_slot *data = pynn_source(layer, PYNN_STRIDED_SLICE_DATA);
    const pynn_tensor *begin = layer->node.inputs[PYNN_STRIDED_SLICE_BEGIN];
    int32_t count = begin != NULL ? pynn_elements(begin) : d->begin.count;
    int32_t skipped = 0;
    pynn_error ignored;
    count_skipped(&layer->node, count, &skipped, &ignored);
    for (int32_t i = 0, from = 0, to = 0; to < rank; i++) {
        if (i >= count || pynn_has_bit(d->ellipsis_mask, i)) {
            for (int32_t end = from + skipped; from < end;) {
                sizes[to++] = pynn_size_of(data, from++);
            }
        } else if (pynn_has_bit(d->new_axis_mask, i)) {
            to++;
        } else if (pynn_has_bit(d->shrink_axis_mask, i)) {
            from++;
        } else {
            sizes[to++] = size_of_range(layer, i, pynn_size_of(data, from++));
        }
    }
}

pynn_status pynn_list_strided_slice(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    const pynn_tensor *input = node->inputs[0];
    span spans[PYNN_MAX_RANK];
    pynn_shape shape;
    if (measure(node, spans, &shape, error) != PYNN_OK) {
        return pynn_blame_values(error);
    }
    int32_t strides[PYNN_MAX_RANK];
    pynn_shape_strides(&input->shape, strides);
    int32_t inner = pynn_elements(node->outputs[0]);
    pynn_walk walk = {0};
    for (int32_t axis = 0; axis < input->shape.rank; axis++) {
        inner /= spans[axis].count;
        walk.from += (int64_t)spans[axis].first * strides[axis];
        pynn_walk_add(&walk, spans[axis].count, (int64_t)spans[axis].step * strides[axis], inner);
    }
    pynn_move(mover, input, node->outputs[0], &walk);
    return PYNN_OK;
}

static void adjust_traits(const pynn_node *node, pynn_traits *traits)
{
    const pynn_strided_slice *d = node->descriptor;
    traits->any_axis_order = (d->shrink_axis_mask | d->ellipsis_mask | d->new_axis_mask) == 0;
    traits->only_resizes = node->inputs[PYNN_STRIDED_SLICE_STRIDE] == NULL;
    for (int32_t i = 0; i < d->stride.count; i++) {
        traits->only_resizes = traits->only_resizes && d->stride.values[i] > 0;
    }
}

const pynn_layer_type pynn_type_strided_slice = {
    .name = "StridedSlice",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = fields,
    .descriptor_size = sizeof(pynn_strided_slice),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .infer_sizes = infer_sizes,
    .check = pynn_check_rearrangement,
    .run = pynn_run_moves,
    .traits = {.moves_elements = true,
               .axis_lists = {PYNN_MEMBER(pynn_strided_slice, begin),
                              PYNN_MEMBER(pynn_strided_slice, end),
                              PYNN_MEMBER(pynn_strided_slice, stride)},
               .axis_masks = {PYNN_MEMBER(pynn_strided_slice, begin_mask),
                              PYNN_MEMBER(pynn_strided_slice, end_mask)}},
    .adjust_traits = adjust_traits,
};

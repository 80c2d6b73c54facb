/* Slice copies a box out of its input. UpdateSlice gives its input with a box overwritten. */
#include "layers/movement/slice.h"

#include "base/integers.h"
#include "graph/symbolic.h"
#include "layers/common/rearrange.h"
#include "layers/movement/moves.h"

/* ---- Slice ---- */

static const pynn_field slice_fields[] = {
    PYNN_FIELD(pynn_slice, begin, INTS),
    PYNN_FIELD(pynn_slice, size, INTS),
    {0},
};

static const pynn_input slice_inputs[] = {
    {"input"}, {"begin", PYNN_OPTIONAL}, {"size", PYNN_OPTIONAL}, {0}};

static pynn_status measure(const pynn_node *node, pynn_parameter *begin, pynn_shape *box,
                           pynn_error *error)
{
    const pynn_slice *d = node->descriptor;
    const pynn_shape *input = &node->inputs[PYNN_SLICE_DATA]->shape;
    pynn_parameter size;
    PYNN_TRY(pynn_read_list(node, PYNN_SLICE_BEGIN, d->begin, input->rank, begin, error));
    PYNN_TRY(pynn_read_list(node, PYNN_SLICE_SIZE, d->size, input->rank, &size, error));
    *box = pynn_shape_of_rank(input->rank);
    for (int32_t axis = 0; size.known && axis < input->rank; axis++) {
        if (size.values[axis] != -1) {
            PYNN_TRY(pynn_narrow_size(node, size.values[axis], &box->dims[axis], error));
        } else if (begin->known) {
            box->dims[axis] = input->dims[axis];
            PYNN_TRY(pynn_size_plus(node, &box->dims[axis], -(int64_t)begin->values[axis], error));
        }
    }
    return PYNN_OK;
}

/* Where the box starts, which must be such that it lies within the input. */
static pynn_status locate(const pynn_node *node, pynn_parameter *begin, pynn_error *error)
{
    pynn_shape box;
    PYNN_TRY(measure(node, begin, &box, error));
    for (int32_t axis = 0; begin->known && axis < box.rank; axis++) {
        PYNN_TRY(pynn_expect_within(node, &node->inputs[PYNN_SLICE_DATA]->shape, axis,
                                    begin->values[axis], box.dims[axis], error));
    }
    return PYNN_OK;
}

static pynn_status infer_slice(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    pynn_parameter begin;
    return measure(node, &begin, &outputs[0], error);
}

static void infer_slice_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    const pynn_slice *d = layer->node.descriptor;
    for (int32_t axis = 0; axis < rank; axis++) {
        sizes[axis] = pynn_parameter_term(layer, PYNN_SLICE_SIZE, d->size, axis);
        if (pynn_term_is(sizes[axis], -1) &&
            pynn_term_is(pynn_parameter_term(layer, PYNN_SLICE_BEGIN, d->begin, axis), 0)) {
            sizes[axis] = pynn_size_of(pynn_source(layer, PYNN_SLICE_DATA), axis);
        }
    }
}

static pynn_status check_slice(const pynn_node *node, pynn_error *error)
{
    pynn_parameter begin;
    PYNN_TRY(locate(node, &begin, error));
    return pynn_check_rearrangement(node, error);
}

pynn_status pynn_list_slice(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    pynn_parameter begin;
    if (locate(node, &begin, error) != PYNN_OK) {
        return pynn_blame_values(error);
    }
    pynn_move_out_of(mover, node->inputs[PYNN_SLICE_DATA], begin.values, node->outputs[0]);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_slice = {
    .name = "Slice",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = slice_fields,
    .descriptor_size = sizeof(pynn_slice),
    .inputs = slice_inputs,
    .output_count = 1,
    .infer = infer_slice,
    .infer_sizes = infer_slice_sizes,
    .check = check_slice,
    .run = pynn_run_moves,
    .traits = {.moves_elements = true,
               .only_resizes = true,
               .any_axis_order = true,
               .axis_lists = {PYNN_MEMBER(pynn_slice, begin), PYNN_MEMBER(pynn_slice, size)}},
};

/* ---- UpdateSlice ---- */

static const pynn_field update_fields[] = {PYNN_FIELD(pynn_update_slice, begin, INTS), {0}};
static const pynn_input update_inputs[] = {{"input"}, {"update"}, {"begin", PYNN_OPTIONAL}, {0}};

static pynn_status read_update_begin(const pynn_node *node, pynn_parameter *begin,
                                     pynn_error *error)
{
    const pynn_update_slice *d = node->descriptor;
    return pynn_read_list(node, PYNN_UPDATE_SLICE_BEGIN, d->begin,
                          node->inputs[PYNN_UPDATE_SLICE_DATA]->shape.rank, begin, error);
}

static pynn_status check_update(const pynn_node *node, pynn_error *error)
{
    const pynn_shape *input = &node->inputs[PYNN_UPDATE_SLICE_DATA]->shape;
    const pynn_shape *update = &node->inputs[PYNN_UPDATE_SLICE_UPDATE]->shape;
    PYNN_TRY(pynn_expect_rank(node, PYNN_UPDATE_SLICE_UPDATE, input->rank, error));
    for (int32_t axis = 0; axis < input->rank; axis++) {
        PYNN_TRY(pynn_expect_within(node, input, axis, 0, update->dims[axis], error));
    }
    PYNN_TRY(pynn_check_same_dtype(node, error));
    PYNN_TRY(pynn_expect_dtype_of_output(node, PYNN_UPDATE_SLICE_UPDATE, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_UPDATE_SLICE_BEGIN, PYNN_INTEGERS, error));
    pynn_parameter begin;
    return read_update_begin(node, &begin, error);
}

pynn_status pynn_update_slice_begin(const pynn_node *node, pynn_parameter *begin, pynn_error *error)
{
    const pynn_shape *whole = &node->outputs[0]->shape;
    const pynn_shape *update = &node->inputs[PYNN_UPDATE_SLICE_UPDATE]->shape;
    PYNN_TRY(read_update_begin(node, begin, error));
    for (int32_t axis = 0; axis < whole->rank; axis++) {
        int32_t last = whole->dims[axis] - update->dims[axis];
        begin->values[axis] = (int32_t)pynn_clamp(begin->values[axis], 0, last);
    }
    return PYNN_OK;
}

static pynn_status run_update(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    const pynn_tensor *update = node->inputs[PYNN_UPDATE_SLICE_UPDATE];
    const pynn_tensor *output = node->outputs[0];
    pynn_parameter begin;
    PYNN_TRY(pynn_update_slice_begin(node, &begin, error));
    pynn_copy_run(node->inputs[PYNN_UPDATE_SLICE_DATA], 0, output, 0, pynn_elements(output));
    pynn_move_into(NULL, update, output, begin.values);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_update_slice = {
    .name = "UpdateSlice",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = update_fields,
    .descriptor_size = sizeof(pynn_update_slice),
    .inputs = update_inputs,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check_update,
    .run = run_update,
};

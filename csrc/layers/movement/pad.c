/* Pad adds elements before and after each axis: a value, or copies of the input's own. */
#include "layers/movement/pad.h"

#include "graph/symbolic.h"
#include "layers/common/rearrange.h"
#include "layers/movement/moves.h"
#include "tensor/elements.h"

static const char *const mode_names[] = {"constant", "reflect", "symmetric", "edge", "wrap", NULL};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_pad, padding, PAIRS),
    PYNN_FIELD(pynn_pad, value, FLOAT),
    PYNN_FIELD(pynn_pad, mode, CHOICE, .choices = mode_names),
    PYNN_FIELD(pynn_pad, stored_value, BOOL),
    {0},
};

static const pynn_input inputs[] = {
    {"input"}, {"padding", PYNN_OPTIONAL}, {"value", PYNN_OPTIONAL}, {0}};

typedef struct {
    bool known;
    int32_t before[PYNN_MAX_RANK]; /* 0 until known */
    int32_t after[PYNN_MAX_RANK];
} margins;

static pynn_status read_margins(const pynn_node *node, margins *m, pynn_error *error)
{
    const pynn_pad *d = node->descriptor;
    int32_t rank = node->inputs[PYNN_PAD_DATA]->shape.rank;
    pynn_parameter list;
    PYNN_TRY(pynn_read_list(node, PYNN_PAD_PADDING, d->padding, 2 * rank, &list, error));
    *m = (margins){.known = list.known};
    const int32_t *pair = list.values;
    for (int32_t axis = 0; list.known && axis < rank; axis++, pair += 2) {
        if (pair[0] < 0 || pair[1] < 0) {
            return pynn_node_invalid(node, error, "axis %d has the negative padding (%d, %d)", axis,
                                     pair[0], pair[1]);
        }
        m->before[axis] = pair[0];
        m->after[axis] = pair[1];
    }
    return PYNN_OK;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    margins m;
    PYNN_TRY(read_margins(node, &m, error));
    const pynn_shape *input = &node->inputs[PYNN_PAD_DATA]->shape;
    outputs[0] = m.known ? *input : pynn_shape_of_rank(input->rank);
    for (int32_t axis = 0; axis < input->rank; axis++) {
        int64_t added = (int64_t)m.before[axis] + m.after[axis];
        PYNN_TRY(pynn_size_plus(node, &outputs[0].dims[axis], added, error));
    }
    return PYNN_OK;
}

static void infer_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    const pynn_pad *d = layer->node.descriptor;
    for (int32_t axis = 0; axis < rank; axis++) {
        sizes[axis] = pynn_size_of(pynn_source(layer, PYNN_PAD_DATA), axis);
        for (int32_t i = 2 * axis; i < 2 * axis + 2; i++) {
            sizes[axis] = pynn_term_sum(
                sizes[axis], pynn_parameter_term(layer, PYNN_PAD_PADDING, d->padding, i));
        }
    }
}

static bool mirrors(const pynn_node *node)
{
    const pynn_pad *d = node->descriptor;
    return d->mode == PYNN_PAD_REFLECT || d->mode == PYNN_PAD_SYMMETRIC;
}

/* The elements at an edge that its mirror image leaves out. */
static int32_t skipped(const pynn_node *node)
{
    const pynn_pad *d = node->descriptor;
    return d->mode == PYNN_PAD_REFLECT;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_pad *d = node->descriptor;
    const pynn_shape *input = &node->inputs[PYNN_PAD_DATA]->shape;
    margins m;
    PYNN_TRY(read_margins(node, &m, error));
    for (int32_t axis = 0; d->mode != PYNN_PAD_CONSTANT && axis < input->rank; axis++) {
        int32_t wider = m.before[axis] > m.after[axis] ? m.before[axis] : m.after[axis];
        int32_t needed = mirrors(node) ? wider : 1;
        if (input->dims[axis] >= 0 && wider > 0 && needed > input->dims[axis] - skipped(node)) {
            return pynn_node_invalid(node, error, "axis %d of %s is too short for %s padding of %d",
                                     axis, pynn_shape_text(input).text, mode_names[d->mode], wider);
        }
    }
    PYNN_TRY(pynn_check_same_dtype(node, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_PAD_PADDING, PYNN_INTEGERS, error));
    PYNN_TRY(pynn_expect_dtype_of_output(node, PYNN_PAD_VALUE, error));
    return pynn_expect_elements(node, PYNN_PAD_VALUE, 1, error);
}

void pynn_pad_element(const pynn_node *node, void *element)
{
    const pynn_pad *d = node->descriptor;
    pynn_tensor scalar = pynn_scalar_like(node->outputs[0], element);
    if (node->inputs[PYNN_PAD_VALUE] != NULL) {
        pynn_copy_everywhere(node->inputs[PYNN_PAD_VALUE], &scalar);
        return;
    }
    if (d->stored_value) {
        scalar.quantization.count = 0;
    }
    pynn_store_real(&scalar, 0, d->value);
}

/* Fills a margin with whole copies of the `size` slices from `walk.from`, and at its far end with
 * a part of one. Each slice has `step` elements. */
static void repeat_into(pynn_mover *mover, const pynn_tensor *output, pynn_walk walk, int32_t size,
                        int32_t step, int32_t width, bool before)
{
    int32_t rest = width % size;
    pynn_walk part = walk;
    part.from += before ? (int64_t)(size - rest) * step : 0;
    part.to += before ? 0 : (int64_t)(width - rest) * step;
    pynn_walk_add(&part, rest * step, 1, 1);
    pynn_move(mover, output, output, &part);
    walk.to += before ? (int64_t)rest * step : 0;
    pynn_walk_add(&walk, width / size, 0, (int64_t)size * step);
    pynn_walk_add(&walk, size * step, 1, 1);
    pynn_move(mover, output, output, &walk);
}

/* Fills both margins of `axis`, across all of the later axes and the inner part of the earlier
 * ones: with `value`, or if that is NULL from the output itself, whose later axes are padded
 * already. */
static void pad_axis(const pynn_node *node, pynn_mover *mover, const margins *m, int32_t axis,
                     const pynn_tensor *value)
{
    const pynn_tensor *output = node->outputs[0];
    const pynn_shape *input = &node->inputs[PYNN_PAD_DATA]->shape;
    int32_t strides[PYNN_MAX_RANK];
    pynn_shape_strides(&output->shape, strides);
    int64_t step = strides[axis];
    pynn_walk outer = {0};
    for (int32_t earlier = 0; earlier < axis; earlier++) {
        outer.to += (int64_t)m->before[earlier] * strides[earlier];
        pynn_walk_add(&outer, input->dims[earlier], value != NULL ? 0 : strides[earlier],
                      strides[earlier]);
    }
    for (int32_t side = 0; side < 2; side++) {
        int32_t width = side == 0 ? m->before[axis] : m->after[axis];
        int64_t first = side == 0 ? 0 : m->before[axis] + input->dims[axis];
        pynn_walk walk = outer;
        walk.to += first * step;
        if (value == NULL && !mirrors(node) && width > 0) {
            bool wraps = ((const pynn_pad *)node->descriptor)->mode == PYNN_PAD_WRAP;
            walk.from = outer.to + (wraps || side == 0 ? m->before[axis] : first - 1) * step;
            repeat_into(mover, output, walk, wraps ? input->dims[axis] : 1, strides[axis], width,
                        side == 0);
            continue;
        }
        if (value != NULL) {
            pynn_walk_add(&walk, width * strides[axis], 0, 1);
        } else {
            int64_t mirrored =
                side == 0 ? 2 * (int64_t)width - 1 + skipped(node) : first - 1 - skipped(node);
            walk.from = outer.to + mirrored * step;
            pynn_walk_add(&walk, width, -step, step);
            pynn_walk_add(&walk, strides[axis], 1, 1);
        }
        pynn_move(mover, value != NULL ? value : output, output, &walk);
    }
}

pynn_status pynn_list_pad(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    const pynn_pad *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    margins m;
    PYNN_TRY(read_margins(node, &m, error));
    pynn_element element;
    pynn_pad_element(node, &element);
    pynn_tensor value = pynn_scalar_like(output, &element);
    pynn_move_into(mover, node->inputs[PYNN_PAD_DATA], output, m.before);
    for (int32_t axis = output->shape.rank - 1; axis >= 0; axis--) {
        pad_axis(node, mover, &m, axis, d->mode == PYNN_PAD_CONSTANT ? &value : NULL);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_pad = {
    .name = "Pad",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = fields,
    .descriptor_size = sizeof(pynn_pad),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .infer_sizes = infer_sizes,
    .check = check,
    .run = pynn_run_moves,
    .traits = {.only_resizes = true,
               .any_axis_order = true,
               .axis_lists = {PYNN_MEMBER(pynn_pad, padding)}},
};

/* Splitter copies any boxes out of its input. Split cuts it into parts along an axis, and Unstack
 * into slices that lack that axis. */
#include "layers/movement/split.h"

#include "base/integers.h"
#include "layers/common/rearrange.h"
#include "layers/movement/moves.h"
#include "tensor/elements.h"

#include <inttypes.h>

/* Each of the three descriptors starts with its count. */
static int32_t count_outputs(const void *descriptor)
{
    return *(const int32_t *)descriptor;
}

/* With every tensor seen as a matrix whose rows start at `axis` of the input, gives each output the
 * next columns. */
static void cut(const pynn_node *node, pynn_mover *mover, int32_t axis)
{
    const pynn_tensor *input = node->inputs[0];
    int32_t rows = pynn_shape_product(&input->shape, 0, axis);
    int32_t column = 0;
    for (int32_t i = 0; rows > 0 && i < node->output_count; i++) {
        int32_t width = pynn_elements(node->outputs[i]) / rows;
        pynn_walk walk = {.from = column};
        pynn_walk_add(&walk, rows, pynn_elements(input) / rows, width);
        pynn_walk_add(&walk, width, 1, 1);
        pynn_move(mover, input, node->outputs[i], &walk);
        column += width;
    }
}

/* ---- Splitter ---- */

static const pynn_field splitter_fields[] = {
    PYNN_FIELD(pynn_splitter, count, INT),
    PYNN_FIELD(pynn_splitter, origins, INTS),
    PYNN_FIELD(pynn_splitter, sizes, INTS),
    {0},
};

static const pynn_splitter splitter_defaults = {.count = 2};

static pynn_status expect_views(const pynn_node *node, const char *name, pynn_ints list,
                                pynn_error *error)
{
    int32_t rank = node->inputs[0]->shape.rank;
    if (list.count != node->output_count * rank) {
        return pynn_node_invalid(node, error,
                                 "%s has %d values, expected %d for each of %d outputs", name,
                                 list.count, rank, node->output_count);
    }
    return PYNN_OK;
}

static pynn_status infer_splitter(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_splitter *d = node->descriptor;
    int32_t rank = node->inputs[0]->shape.rank;
    PYNN_TRY(expect_views(node, "sizes", d->sizes, error));
    for (int32_t i = 0; i < node->output_count; i++) {
        outputs[i] = pynn_shape_of_rank(rank);
        for (int32_t axis = 0; axis < rank; axis++) {
            int32_t size = d->sizes.values[i * rank + axis];
            PYNN_TRY(pynn_narrow_size(node, size, &outputs[i].dims[axis], error));
        }
    }
    return PYNN_OK;
}

static pynn_status check_splitter(const pynn_node *node, pynn_error *error)
{
    const pynn_splitter *d = node->descriptor;
    const pynn_shape *input = &node->inputs[0]->shape;
    PYNN_TRY(expect_views(node, "origins", d->origins, error));
    for (int32_t i = 0; i < d->origins.count; i++) {
        PYNN_TRY(pynn_expect_within(node, input, i % input->rank, d->origins.values[i],
                                    d->sizes.values[i], error));
    }
    return pynn_check_same_dtype(node, error);
}

pynn_status pynn_list_splitter(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    (void)error;
    const pynn_splitter *d = node->descriptor;
    size_t rank = (size_t)node->inputs[0]->shape.rank;
    for (int32_t i = 0; i < node->output_count; i++) {
        const int32_t *origin = rank > 0 ? d->origins.values + i * rank : NULL;
        pynn_move_out_of(mover, node->inputs[0], origin, node->outputs[i]);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_splitter = {
    .name = "Splitter",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = splitter_fields,
    .defaults = &splitter_defaults,
    .descriptor_size = sizeof(pynn_splitter),
    .inputs = pynn_one_input,
    .count_outputs = count_outputs,
    .infer = infer_splitter,
    .check = check_splitter,
    .run = pynn_run_moves,
    .traits = {.moves_elements = true},
};

/* ---- Split ---- */

static const pynn_field split_fields[] = {
    PYNN_FIELD(pynn_split, count, INT),
    PYNN_FIELD(pynn_split, axis, INT),
    PYNN_FIELD(pynn_split, sizes, INTS),
    PYNN_FIELD(pynn_split, uneven, BOOL),
    {0},
};

static const pynn_split split_defaults = {.count = 2};

static const pynn_input split_inputs[] = {
    {"input"}, {"axis", PYNN_OPTIONAL}, {"sizes", PYNN_OPTIONAL}, {0}};

static pynn_status read_split_axis(const pynn_node *node, int32_t *axis, pynn_error *error)
{
    const pynn_split *d = node->descriptor;
    return pynn_read_axis(node, PYNN_SPLIT_AXIS, d->axis, node->inputs[0]->shape.rank, axis, error);
}

/* Sets `axis` of each output from the sizes, which may be more than a pynn_parameter holds. */
static pynn_status apply_sizes(const pynn_node *node, int32_t axis, pynn_shape *outputs,
                               pynn_error *error)
{
    const pynn_split *d = node->descriptor;
    const pynn_tensor *sizes = node->inputs[PYNN_SPLIT_SIZES];
    PYNN_TRY(pynn_expect_dtype(node, PYNN_SPLIT_SIZES, PYNN_INTEGERS, error));
    int32_t *rest = NULL;
    int64_t taken = 0;
    for (int32_t i = 0; i < node->output_count; i++) {
        int64_t size = sizes != NULL ? pynn_load_integer(sizes, i) : d->sizes.values[i];
        if (size == -1 && rest == NULL) {
            rest = &outputs[i].dims[axis];
        } else {
            PYNN_TRY(pynn_narrow_size(node, size, &outputs[i].dims[axis], error));
            taken += size;
        }
    }
    int32_t total = node->inputs[0]->shape.dims[axis];
    if (total != PYNN_UNKNOWN && (rest != NULL ? taken > total : taken != total)) {
        return pynn_node_invalid(node, error, "the sizes add up to %" PRId64 ", but axis %d has %d",
                                 taken, axis, total);
    }
    if (rest != NULL && total != PYNN_UNKNOWN) {
        *rest = (int32_t)(total - taken);
    }
    return PYNN_OK;
}

static pynn_status split_unevenly(const pynn_node *node, int32_t axis, pynn_shape *outputs,
                                  pynn_error *error)
{
    int64_t rest = node->inputs[0]->shape.dims[axis];
    int64_t size = (int64_t)pynn_divide_up(rest, node->output_count);
    for (int32_t i = 0; i < node->output_count; i++, rest -= size) {
        outputs[i] = node->inputs[0]->shape;
        PYNN_TRY(pynn_narrow_size(node, pynn_min(size, rest), &outputs[i].dims[axis], error));
    }
    return PYNN_OK;
}

static pynn_status infer_split(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_split *d = node->descriptor;
    const pynn_tensor *sizes = node->inputs[PYNN_SPLIT_SIZES];
    bool equal = sizes == NULL && d->sizes.count == 0;
    int32_t size_count = sizes != NULL ? pynn_elements(sizes) : d->sizes.count;
    if (!equal && pynn_dims_differ(size_count, node->output_count)) {
        return pynn_node_invalid(node, error, "there are %d size(s) for %d output(s)", size_count,
                                 node->output_count);
    }
    int32_t axis;
    PYNN_TRY(read_split_axis(node, &axis, error));
    pynn_shape part = node->inputs[0]->shape;
    if (axis == PYNN_UNKNOWN) {
        part = pynn_shape_of_rank(part.rank);
    } else if (equal && d->uneven && part.dims[axis] > 0 && node->output_count > 0) {
        return split_unevenly(node, axis, outputs, error);
    } else if (equal) {
        PYNN_TRY(pynn_size_over(node, &part.dims[axis], node->output_count, error));
    } else {
        part.dims[axis] = PYNN_UNKNOWN;
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        outputs[i] = part;
    }
    bool listed = !equal && axis != PYNN_UNKNOWN && (sizes == NULL || sizes->data != NULL);
    return listed ? apply_sizes(node, axis, outputs, error) : PYNN_OK;
}

pynn_status pynn_list_split(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    int32_t axis;
    PYNN_TRY(read_split_axis(node, &axis, error));
    cut(node, mover, axis);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_split = {
    .name = "Split",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = split_fields,
    .defaults = &split_defaults,
    .descriptor_size = sizeof(pynn_split),
    .inputs = split_inputs,
    .count_outputs = count_outputs,
    .infer = infer_split,
    .check = pynn_check_rearrangement,
    .run = pynn_run_moves,
    .traits = {.moves_elements = true,
               .any_axis_order = true,
               .axis = PYNN_MEMBER(pynn_split, axis)},
};

/* ---- Unstack ---- */

static const pynn_field unstack_fields[] = {
    PYNN_FIELD(pynn_unstack, count, INT),
    PYNN_FIELD(pynn_unstack, axis, INT),
    {0},
};

static const pynn_unstack unstack_defaults = {.count = 2};

static pynn_status read_unstack_axis(const pynn_node *node, int32_t *axis, pynn_error *error)
{
    const pynn_unstack *d = node->descriptor;
    return pynn_resolve_axis(node, d->axis, node->inputs[0]->shape.rank, axis, error);
}

static pynn_status infer_unstack(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    int32_t axis;
    PYNN_TRY(read_unstack_axis(node, &axis, error));
    for (int32_t i = 0; i < node->output_count; i++) {
        outputs[i] = node->inputs[0]->shape;
        pynn_remove_axis(&outputs[i], axis);
    }
    return PYNN_OK;
}

static pynn_status check_unstack(const pynn_node *node, pynn_error *error)
{
    int32_t axis;
    PYNN_TRY(read_unstack_axis(node, &axis, error));
    pynn_shape expected = node->inputs[0]->shape;
    expected.dims[axis] = node->output_count;
    PYNN_TRY(pynn_expect_shape(node, 0, expected, error));
    return pynn_check_same_dtype(node, error);
}

pynn_status pynn_list_unstack(const pynn_node *node, pynn_mover *mover, pynn_error *error)
{
    int32_t axis;
    PYNN_TRY(read_unstack_axis(node, &axis, error));
    cut(node, mover, axis);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_unstack = {
    .name = "Unstack",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = unstack_fields,
    .defaults = &unstack_defaults,
    .descriptor_size = sizeof(pynn_unstack),
    .inputs = pynn_one_input,
    .count_outputs = count_outputs,
    .infer = infer_unstack,
    .check = check_unstack,
    .run = pynn_run_moves,
    .traits = {.moves_elements = true,
               .any_axis_order = true,
               .axis = PYNN_MEMBER(pynn_unstack, axis)},
};

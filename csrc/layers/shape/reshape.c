/* The layers whose output has the very bytes of their input, whatever its quantization. Reshape,
 * Squeeze, Unsqueeze and ExpandDims give them another shape. MemCopy, MemImport and Debug pass them
 * on. */
#include "layers/shape/reshape.h"

#include "base/integers.h"
#include "graph/symbolic.h"
#include "layers/common/rearrange.h"

#include <string.h>

static pynn_status check_view(const pynn_node *node, pynn_error *error)
{
    const pynn_tensor *input = node->inputs[0];
    const pynn_tensor *output = node->outputs[0];
    if (pynn_dims_differ(pynn_elements(input), pynn_elements(output))) {
        return pynn_node_invalid(node, error, "the %d element(s) of %s do not fit the shape %s",
                                 pynn_elements(input), pynn_shape_text(&input->shape).text,
                                 pynn_shape_text(&output->shape).text);
    }
    return pynn_check_rearrangement(node, error);
}

static pynn_status run_view(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    (void)error;
    if (node->outputs[0]->data != node->inputs[0]->data) {
        memcpy(node->outputs[0]->data, node->inputs[0]->data, pynn_tensor_bytes(node->outputs[0]));
    }
    return PYNN_OK;
}

/* ---- Reshape ---- */

static const pynn_field reshape_fields[] = {
    PYNN_FIELD(pynn_reshape, shape, INTS),
    PYNN_FIELD(pynn_reshape, copy_zeros, BOOL),
    {0},
};
static const pynn_input reshape_inputs[] = {{"input"}, {"shape", PYNN_OPTIONAL}, {0}};

static int32_t product_without_zeros(const pynn_shape *shape)
{
    int32_t product = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        product *= (int32_t)pynn_max(shape->dims[axis], 1);
    }
    return product;
}

/* Works out the size of `free_axis`, which is 1 so far. Where both shapes have a 0, any size would
 * do, and as in TFLite the other dimensions decide. */
static pynn_status stretch(const pynn_node *node, const pynn_shape *input, pynn_shape *target,
                           int32_t free_axis, pynn_error *error)
{
    int32_t elements = pynn_shape_product(input, 0, input->rank);
    int32_t rest = pynn_shape_product(target, 0, target->rank);
    target->dims[free_axis] = PYNN_UNKNOWN;
    if (elements == PYNN_UNKNOWN) {
        return PYNN_OK;
    }
    if (elements == 0 && rest == 0) {
        target->dims[free_axis] = product_without_zeros(input) / product_without_zeros(target);
        return PYNN_OK;
    }
    if (rest == 0 || elements % rest != 0) {
        return pynn_node_invalid(node, error, "no shape like %s holds the %d element(s) of %s",
                                 pynn_shape_text(target).text, elements,
                                 pynn_shape_text(&node->inputs[0]->shape).text);
    }
    target->dims[free_axis] = elements / rest;
    return PYNN_OK;
}

static pynn_status infer_reshape(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_reshape *d = node->descriptor;
    pynn_parameter sizes;
    PYNN_TRY(pynn_read_parameter(node, PYNN_PARAMETER_INPUT, d->shape, &sizes, error));
    outputs[0] = pynn_shape_of_rank(sizes.count);
    if (!sizes.known || sizes.count > PYNN_MAX_RANK) {
        return PYNN_OK;
    }
    /* A copied size counts as 1 on both sides, so that it need not be known. */
    const pynn_shape *input = &node->inputs[0]->shape;
    pynn_shape uncopied = *input;
    int32_t free_axis = -1;
    for (int32_t axis = 0; axis < sizes.count; axis++) {
        int32_t size = sizes.values[axis];
        if (size == 0 && d->copy_zeros) {
            if (input->rank != PYNN_UNKNOWN && axis >= input->rank) {
                return pynn_node_invalid(node, error, "the input %s has no axis %d to copy",
                                         pynn_shape_text(input).text, axis);
            }
            size = uncopied.dims[axis] = 1;
        }
        if (size == -1 && free_axis >= 0) {
            return pynn_node_invalid(node, error, "only one size of the shape may be -1");
        }
        free_axis = size == -1 ? axis : free_axis;
        PYNN_TRY(pynn_narrow_size(node, size == -1 ? 1 : size, &outputs[0].dims[axis], error));
    }
    if (pynn_shape_check(&outputs[0], error) != PYNN_OK) {
        return pynn_node_blame(node, error);
    }
    PYNN_TRY(free_axis >= 0 ? stretch(node, &uncopied, &outputs[0], free_axis, error) : PYNN_OK);
    for (int32_t axis = 0; d->copy_zeros && axis < sizes.count; axis++) {
        if (sizes.values[axis] == 0) {
            outputs[0].dims[axis] = input->rank != PYNN_UNKNOWN ? input->dims[axis] : PYNN_UNKNOWN;
        }
    }
    return PYNN_OK;
}

/* A computed size that turns out to be 0 is taken to mean 0, even beside `copy_zeros`. */
static void infer_reshape_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    const pynn_reshape *d = layer->node.descriptor;
    const pynn_slot *data = pynn_source(layer, 0);
    pynn_term rest = pynn_number_term(1);
    int32_t free_axis = -1;
    for (int32_t axis = 0; axis < rank; axis++) {
        sizes[axis] = pynn_parameter_term(layer, PYNN_PARAMETER_INPUT, d->shape, axis);
        if (d->copy_zeros && pynn_term_is(sizes[axis], 0)) {
            sizes[axis] = pynn_size_of(data, axis);
        }
        if (free_axis < 0 && (pynn_term_is(sizes[axis], -1) || !sizes[axis].known)) {
            free_axis = axis;
        } else {
            rest = pynn_term_product(rest, sizes[axis]);
        }
    }
    /* Beside a size that may be 0, only -1 is bound by the number of elements. */
    if (free_axis >= 0 && (sizes[free_axis].known || pynn_is_number(rest))) {
        sizes[free_axis] =
            pynn_term_quotient(pynn_sizes_product(data, 0, data->tensor.shape.rank), rest);
    }
}

bool pynn_reshape_between(const pynn_slot *from, const pynn_slot *to, int32_t sizes[PYNN_MAX_RANK],
                          pynn_reshape *reshape)
{
    const pynn_shape *shape = &to->tensor.shape;
    int32_t unknown = 0;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        unknown += shape->dims[axis] == PYNN_UNKNOWN;
    }
    *reshape = (pynn_reshape){{shape->rank, sizes}, .copy_zeros = unknown > 1};
    int32_t free_axes = 0;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == 0 && unknown > 0) {
            return false;
        }
        bool copied = unknown > 1 && shape->dims[axis] == PYNN_UNKNOWN &&
                      pynn_terms_equal(pynn_size_of(to, axis), pynn_size_of(from, axis));
        sizes[axis] = copied ? 0 : shape->dims[axis];
        free_axes += sizes[axis] == -1;
    }
    return shape->rank != PYNN_UNKNOWN && free_axes <= 1 &&
           pynn_terms_equal(pynn_sizes_product(from, 0, from->tensor.shape.rank),
                            pynn_sizes_product(to, 0, shape->rank));
}

const pynn_layer_type pynn_type_reshape = {
    .name = "Reshape",
    .flags = PYNN_VIEW | PYNN_ANY_RANK,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = reshape_fields,
    .descriptor_size = sizeof(pynn_reshape),
    .inputs = reshape_inputs,
    .output_count = 1,
    .infer = infer_reshape,
    .infer_sizes = infer_reshape_sizes,
    .check = check_view,
    .run = run_view,
    .traits = {.moves_elements = true},
};

/* ---- Squeeze ---- */

static const pynn_field squeeze_fields[] = {PYNN_FIELD(pynn_squeeze, axes, INTS), {0}};
static const pynn_input squeeze_inputs[] = {{"input"}, {"axes", PYNN_OPTIONAL}, {0}};

static pynn_status infer_squeeze(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_squeeze *d = node->descriptor;
    pynn_shape shape = node->inputs[0]->shape;
    pynn_parameter axes;
    PYNN_TRY(pynn_read_parameter(node, PYNN_PARAMETER_INPUT, d->axes, &axes, error));
    if (!axes.known || (axes.count == 0 && !pynn_shape_is_known(&shape))) {
        return PYNN_OK;
    }
    bool listed[PYNN_MAX_RANK] = {false};
    for (int32_t i = 0; i < axes.count; i++) {
        int32_t axis;
        PYNN_TRY(pynn_resolve_axis(node, axes.values[i], shape.rank, &axis, error));
        if (pynn_dims_differ(shape.dims[axis], 1)) {
            return pynn_node_invalid(node, error, "axis %d of %s does not have size 1", axis,
                                     pynn_shape_text(&shape).text);
        }
        listed[axis] = true;
    }
    for (int32_t axis = shape.rank - 1; axis >= 0; axis--) {
        if (axes.count == 0 ? shape.dims[axis] == 1 : listed[axis]) {
            pynn_remove_axis(&shape, axis);
        }
    }
    outputs[0] = shape;
    return PYNN_OK;
}

static void adjust_squeeze_traits(const pynn_node *node, pynn_traits *traits)
{
    traits->any_axis_order = ((const pynn_squeeze *)node->descriptor)->axes.count > 0;
}

const pynn_layer_type pynn_type_squeeze = {
    .name = "Squeeze",
    .flags = PYNN_VIEW,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = squeeze_fields,
    .descriptor_size = sizeof(pynn_squeeze),
    .inputs = squeeze_inputs,
    .output_count = 1,
    .infer = infer_squeeze,
    .check = check_view,
    .run = run_view,
    .traits = {.moves_elements = true, .axes = PYNN_MEMBER(pynn_squeeze, axes)},
    .adjust_traits = adjust_squeeze_traits,
};

/* ---- Unsqueeze ---- */

static pynn_status infer_unsqueeze(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_squeeze *d = node->descriptor;
    pynn_parameter axes;
    PYNN_TRY(pynn_read_parameter(node, PYNN_PARAMETER_INPUT, d->axes, &axes, error));
    int32_t rank = node->inputs[0]->shape.rank + axes.count;
    if (!axes.known) {
        outputs[0] = pynn_shape_of_rank(axes.count != PYNN_UNKNOWN ? rank : PYNN_UNKNOWN);
        return PYNN_OK;
    }
    uint32_t listed = 0;
    for (int32_t i = 0; i < axes.count; i++) {
        int32_t axis;
        PYNN_TRY(pynn_resolve_axis(node, axes.values[i], rank, &axis, error));
        if (pynn_has_bit(listed, axis)) {
            return pynn_node_invalid(node, error, "axis %d is listed twice", axis);
        }
        listed |= 1U << axis;
    }
    outputs[0] = node->inputs[0]->shape;
    for (int32_t axis = 0; axis < rank; axis++) {
        if (pynn_has_bit(listed, axis)) {
            PYNN_TRY(pynn_insert_axis(node, &outputs[0], axis, 1, error));
        }
    }
    return PYNN_OK;
}

/* Once the new axes are known, the unknown sizes are the input's, in their order. */
static void infer_sizes_around_new_axes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    pynn_shape shape;
    pynn_error ignored;
    const pynn_tensor *axes = layer->node.inputs[PYNN_PARAMETER_INPUT];
    if ((axes != NULL && axes->data == NULL) ||
        pynn_node_infer(&layer->node, &shape, &ignored) != PYNN_OK) {
        return;
    }
    const pynn_slot *data = pynn_source(layer, 0);
    for (int32_t axis = 0, from = 0; axis < rank; axis++) {
        if (shape.dims[axis] == PYNN_UNKNOWN) {
            while (data->tensor.shape.dims[from] != PYNN_UNKNOWN) {
                from++;
            }
            sizes[axis] = pynn_size_of(data, from++);
        }
    }
}

const pynn_layer_type pynn_type_unsqueeze = {
    .name = "Unsqueeze",
    .flags = PYNN_VIEW,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = squeeze_fields,
    .descriptor_size = sizeof(pynn_squeeze),
    .inputs = squeeze_inputs,
    .output_count = 1,
    .infer = infer_unsqueeze,
    .infer_sizes = infer_sizes_around_new_axes,
    .check = check_view,
    .run = run_view,
    .traits = {.moves_elements = true},
};

/* ---- ExpandDims ---- */

static const pynn_field expand_fields[] = {PYNN_FIELD(pynn_expand_dims, axis, INT), {0}};
static const pynn_input expand_inputs[] = {{"input"}, {"axis", PYNN_OPTIONAL}, {0}};

static pynn_status infer_expand_dims(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_expand_dims *d = node->descriptor;
    outputs[0] = node->inputs[0]->shape;
    int32_t axis;
    PYNN_TRY(
        pynn_read_axis(node, PYNN_PARAMETER_INPUT, d->axis, outputs[0].rank + 1, &axis, error));
    if (axis == PYNN_UNKNOWN) {
        outputs[0] = pynn_shape_of_rank(outputs[0].rank + 1);
        return PYNN_OK;
    }
    return pynn_insert_axis(node, &outputs[0], axis, 1, error);
}

const pynn_layer_type pynn_type_expand_dims = {
    .name = "ExpandDims",
    .flags = PYNN_VIEW,
    .dtypes = PYNN_ANY_DTYPE,
    .fields = expand_fields,
    .descriptor_size = sizeof(pynn_expand_dims),
    .inputs = expand_inputs,
    .output_count = 1,
    .infer = infer_expand_dims,
    .infer_sizes = infer_sizes_around_new_axes,
    .check = check_view,
    .run = run_view,
    .traits = {.moves_elements = true},
};

/* ---- MemCopy, MemImport and Debug ---- */

#define IDENTITY_TYPE(type_name)                                                                   \
    {                                                                                              \
        .name = (type_name),                                                                       \
        .flags = PYNN_VIEW,                                                                        \
        .dtypes = PYNN_ANY_DTYPE,                                                                  \
        .inputs = pynn_one_input,                                                                  \
        .output_count = 1,                                                                         \
        .infer = pynn_infer_same_shape,                                                            \
        .check = check_view,                                                                       \
        .run = run_view,                                                                           \
        .traits = {.elementwise = true, .moves_elements = true},                                   \
    }

const pynn_layer_type pynn_type_mem_copy = IDENTITY_TYPE("MemCopy");
const pynn_layer_type pynn_type_mem_import = IDENTITY_TYPE("MemImport");
const pynn_layer_type pynn_type_debug = IDENTITY_TYPE("Debug");

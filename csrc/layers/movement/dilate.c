#include "layers/movement/dilate.h"

#include "layers/common/copy.h"
#include "layers/common/rearrange.h"

static const pynn_field fields[] = {PYNN_FIELD(pynn_dilate, dilation, INTS), {0}};

static const pynn_input inputs[] = {
    {"input"}, {"dilation", PYNN_OPTIONAL}, {"value", PYNN_OPTIONAL}, {0}};

static pynn_status read_dilation(const pynn_node *node, pynn_parameter *dilation, pynn_error *error)
{
    const pynn_dilate *d = node->descriptor;
    int32_t rank = node->inputs[PYNN_DILATE_DATA]->shape.rank;
    PYNN_TRY(pynn_read_list(node, PYNN_DILATE_DILATION, d->dilation, rank, dilation, error));
    for (int32_t axis = 0; dilation->known && axis < rank; axis++) {
        if (dilation->values[axis] < 1) {
            return pynn_node_invalid(node, error, "a dilation is %d, expected a positive one",
                                     dilation->values[axis]);
        }
    }
    return PYNN_OK;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_shape *input = &node->inputs[PYNN_DILATE_DATA]->shape;
    pynn_parameter dilation;
    PYNN_TRY(read_dilation(node, &dilation, error));
    outputs[0] = dilation.known ? *input : pynn_shape_of_rank(input->rank);
    for (int32_t axis = 0; dilation.known && axis < input->rank; axis++) {
        if (input->dims[axis] > 0) {
            int64_t size = ((int64_t)input->dims[axis] - 1) * dilation.values[axis] + 1;
            PYNN_TRY(pynn_narrow_size(node, size, &outputs[0].dims[axis], error));
        }
    }
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype_of_output(node, PYNN_DILATE_DATA, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_DILATE_DILATION, PYNN_INDICES, error));
    PYNN_TRY(pynn_expect_dtype_of_output(node, PYNN_DILATE_VALUE, error));
    return pynn_expect_elements(node, PYNN_DILATE_VALUE, 1, error);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    (void)context;
    const pynn_tensor *input = node->inputs[PYNN_DILATE_DATA];
    const pynn_tensor *output = node->outputs[0];
    pynn_parameter dilation;
    PYNN_TRY(read_dilation(node, &dilation, error));
    int32_t from[PYNN_MAX_RANK];
    int32_t to[PYNN_MAX_RANK];
    pynn_shape_strides(&input->shape, from);
    pynn_shape_strides(&output->shape, to);
    pynn_walk walk = {0};
    for (int32_t axis = 0; axis < input->shape.rank; axis++) {
        pynn_walk_add(&walk, input->shape.dims[axis], from[axis],
                      (int64_t)to[axis] * dilation.values[axis]);
    }
    pynn_copy_everywhere(node->inputs[PYNN_DILATE_VALUE], output);
    pynn_move(NULL, input, output, &walk);
    return PYNN_OK;
}

const pynn_layer_type pynn_type_dilate = {
    .name = "Dilate",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = fields,
    .descriptor_size = sizeof(pynn_dilate),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .check = check,
    .run = run,
};

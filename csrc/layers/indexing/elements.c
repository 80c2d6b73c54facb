#include "layers/indexing/elements.h"

#include "layers/common/broadcast.h"
#include "layers/common/copy.h"
#include "layers/common/rearrange.h"
#include "layers/common/values.h"
#include "layers/indexing/coordinates.h"

enum { DATA, INDICES, UPDATES };

/* GatherElements has all but the first. */
static const pynn_field fields[] = {
    PYNN_FIELD(pynn_indexed_elements, function, CHOICE, .choices = pynn_scatter_function_names),
    PYNN_FIELD(pynn_indexed_elements, axis, INT),
    {0},
};

static pynn_status read_axis(const pynn_node *node, int32_t *axis, pynn_error *error)
{
    const pynn_indexed_elements *d = node->descriptor;
    return pynn_resolve_axis(node, d->axis, node->inputs[DATA]->shape.rank, axis, error);
}

static pynn_status infer_gather(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    (void)error;
    outputs[0] = node->inputs[INDICES]->shape;
    return PYNN_OK;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_shape *data = &node->inputs[DATA]->shape;
    const pynn_shape *indices = &node->inputs[INDICES]->shape;
    int32_t axis;
    PYNN_TRY(read_axis(node, &axis, error));
    PYNN_TRY(pynn_expect_rank(node, INDICES, data->rank, error));
    for (int32_t i = 0; i < data->rank; i++) {
        if (i != axis && indices->dims[i] != PYNN_UNKNOWN) {
            PYNN_TRY(pynn_expect_within(node, data, i, 0, indices->dims[i], error));
        }
    }
    if (node->input_count > UPDATES) {
        PYNN_TRY(pynn_expect_shape(node, UPDATES, *indices, error));
        PYNN_TRY(pynn_expect_dtype_of_output(node, UPDATES, error));
        PYNN_TRY(pynn_check_scales(node, error));
    }
    PYNN_TRY(pynn_expect_dtype(node, INDICES, PYNN_INTEGERS, error));
    return pynn_check_same_dtype(node, error);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_indexed_elements *d = node->descriptor;
    const pynn_tensor *data = node->inputs[DATA];
    const pynn_tensor *indices = node->inputs[INDICES];
    const pynn_tensor *output = node->outputs[0];
    bool scatters = node->input_count > UPDATES;
    int32_t axis;
    PYNN_TRY(read_axis(node, &axis, error));
    if (scatters) {
        pynn_copy_run(data, 0, output, 0, pynn_elements(data));
    }
    pynn_cursor line = {indices->shape}; /* through the starts of the data's lines */
    pynn_cursor_add(&line, 0, &data->shape);
    line.strides[axis][0] = 0;
    int64_t step = pynn_shape_product(&data->shape, axis + 1, data->shape.rank);
    int32_t count = pynn_elements(indices);
    for (int32_t i = 0; i < count; i++, pynn_cursor_advance(&line)) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        int64_t index = pynn_load_integer(indices, i);
        PYNN_TRY(pynn_resolve_index(node, &index, true, &data->shape, axis, error));
        int64_t element = line.at[0] + index * step;
        if (scatters) {
            pynn_scatter_run(d->function, node->inputs[UPDATES], i, output, element, 1);
        } else {
            pynn_copy_run(data, element, output, i, 1);
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_gather_elements = {
    .name = "GatherElements",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = &fields[1],
    .descriptor_size = sizeof(pynn_indexed_elements),
    .inputs = (const pynn_input[]){{"input"}, {"indices"}, {0}},
    .output_count = 1,
    .infer = infer_gather,
    .check = check,
    .run = run,
    .traits = {.moves_elements = true},
};

const pynn_layer_type pynn_type_scatter_elements = {
    .name = "ScatterElements",
    .dtypes = PYNN_NUMBERS | PYNN_BOOLS,
    .fields = fields,
    .descriptor_size = sizeof(pynn_indexed_elements),
    .inputs = (const pynn_input[]){{"input"}, {"indices"}, {"updates"}, {0}},
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check,
    .run = run,
};

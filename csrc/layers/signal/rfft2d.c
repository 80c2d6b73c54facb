/* Rfft2d is NumPy's rfft2: a real transform of each row, then a complex one of each column. */
#include "layers/signal/rfft2d.h"

#include "base/fft.h"
#include "base/integers.h"
#include "layers/common/expect.h"
#include "layers/common/parameter.h"

#include <string.h>

static const pynn_field fields[] = {PYNN_FIELD(pynn_rfft2d, length, SPATIAL, .axes = 2), {0}};

static const pynn_input inputs[] = {{"input"}, {"length", PYNN_OPTIONAL}, {0}};

static pynn_status read_length(const pynn_node *node, pynn_parameter *length, pynn_error *error)
{
    const pynn_rfft2d *d = node->descriptor;
    PYNN_TRY(pynn_expect_elements(node, PYNN_RFFT2D_LENGTH, 2, error));
    PYNN_TRY(
        pynn_read_parameter(node, PYNN_RFFT2D_LENGTH, (pynn_ints){2, d->length}, length, error));
    for (int32_t i = 0; length->known && i < 2; i++) {
        int32_t value = length->values[i];
        if (value < 1 || (value & (value - 1)) != 0) {
            return pynn_node_invalid(node, error, "a length is %d, expected a power of two", value);
        }
    }
    return PYNN_OK;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    pynn_shape shape = node->inputs[PYNN_RFFT2D_INPUT]->shape;
    if (shape.rank < 2) {
        return pynn_node_invalid(node, error, "the input has rank %d, expected 2 or more",
                                 shape.rank);
    }
    pynn_parameter length;
    PYNN_TRY(read_length(node, &length, error));
    shape.dims[shape.rank - 2] = length.known ? length.values[0] : PYNN_UNKNOWN;
    shape.dims[shape.rank - 1] = length.known ? length.values[1] / 2 + 1 : PYNN_UNKNOWN;
    outputs[0] = shape;
    return PYNN_OK;
}

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    (void)output;
    pynn_take_type(info, NULL, PYNN_COMPLEX64);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype(node, PYNN_RFFT2D_LENGTH, PYNN_INDICES, error));
    return pynn_expect_output_dtype(node, 0, PYNN_DTYPE(PYNN_COMPLEX64), error);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_tensor *input = node->inputs[PYNN_RFFT2D_INPUT];
    pynn_parameter length;
    PYNN_TRY(read_length(node, &length, error));
    size_t longest = pynn_max(length.values[0], length.values[1]);
    pynn_fft_table table;
    PYNN_TRY(pynn_fft_table_create(longest, context->scratch, &table, error));
    void *scratch = pynn_scratch(context, longest, PYNN_FFT_LANES * sizeof(pynn_fft_root), error);
    PYNN_TRY_POINTER(scratch, error);

    int32_t height = input->shape.dims[input->shape.rank - 2];
    size_t row_floats = pynn_fft_row_floats(length.values[1]);
    pynn_fft_rows rows = {
        .bins = node->outputs[0]->data,
        .count = pynn_min(height, length.values[0]),
        .width = input->shape.dims[input->shape.rank - 1],
        .length = length.values[1],
    };
    memset(rows.bins, 0, pynn_tensor_bytes(node->outputs[0]));
    for (size_t first = 0; first < (size_t)pynn_elements(input); first += height * rows.width) {
        PYNN_TRY(pynn_poll(context, error));
        rows.samples = (const float *)input->data + first;
        pynn_fft_transform_rows(&table, &rows, scratch);
        pynn_fft_transform_columns(&table, rows.bins, length.values[0], row_floats / 2, scratch);
        rows.bins += length.values[0] * row_floats;
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_rfft2d = {
    .name = "Rfft2d",
    .dtypes = PYNN_DTYPE(PYNN_FLOAT32),
    .fields = fields,
    .descriptor_size = sizeof(pynn_rfft2d),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .infer_type = infer_type,
    .check = check,
    .run = run,
};

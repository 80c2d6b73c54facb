#include "layers/attention/rotary_embedding.h"

#include "layers/common/broadcast.h"
#include "layers/common/expect.h"
#include "layers/common/operands.h"
#include "layers/common/values.h"

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_rotary_embedding, interleaved, BOOL),
    PYNN_FIELD(pynn_rotary_embedding, size, INT),
    {0},
};

static const pynn_input inputs[] = {
    {"input"},
    {"cosines", PYNN_REQUIRED_TO_RUN},
    {"sines", PYNN_REQUIRED_TO_RUN},
    {0},
};

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_rotary_embedding *d = node->descriptor;
    pynn_shape shape = node->inputs[0]->shape;
    const pynn_shape *angles = &node->inputs[PYNN_ROTARY_COSINES]->shape;
    int32_t last;
    PYNN_TRY(pynn_resolve_axis(node, -1, shape.rank, &last, error));
    int32_t size = pynn_rotary_size(node);
    if (d->size < 0 || (size > 0 && size % 2 != 0) ||
        (shape.dims[last] >= 0 && size > shape.dims[last])) {
        return pynn_node_invalid(node, error,
                                 "it rotates %d elements of the last axis of %s, expected an even "
                                 "number that fits",
                                 size, pynn_shape_text(&shape).text);
    }
    int32_t count = angles->rank > 0 ? angles->dims[angles->rank - 1] : 1;
    if (size >= 0 && count >= 0 && count != size && count != size / 2) {
        return pynn_node_invalid(
            node, error, "input 1 (cosines) has the shape %s, expected a last axis of %d or %d",
            pynn_shape_text(angles).text, size / 2, size);
    }
    shape.dims[last] = count;
    PYNN_TRY(pynn_expect_broadcast_to(node, PYNN_ROTARY_COSINES, shape, error));
    PYNN_TRY(pynn_expect_shape(node, PYNN_ROTARY_SINES, *angles, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_ROTARY_SINES, PYNN_REAL_NUMBERS, error));
    return pynn_check_arithmetic(node, error);
}

/* Element `i` of the rotated row that starts at `first`, with the angles from `angles` on. */
static double rotated(const pynn_node *node, int64_t first, int64_t angles, int32_t i)
{
    const pynn_rotary_embedding *d = node->descriptor;
    const pynn_tensor *const *in = node->inputs;
    const pynn_shape *shape = &in[PYNN_ROTARY_COSINES]->shape;
    int32_t pairs = pynn_rotary_size(node) / 2;
    bool is_second = d->interleaved ? i % 2 != 0 : i >= pairs;
    int32_t distance = d->interleaved ? 1 : pairs;
    int32_t pair = d->interleaved ? i / 2 : i % pairs;
    int64_t angle = angles + (shape->rank > 0 && shape->dims[shape->rank - 1] > pairs ? i : pair);
    double other = is_second ? pynn_load_real(in[0], first + i - distance)
                             : -pynn_load_real(in[0], first + i + distance);
    return pynn_load_real(in[0], first + i) * pynn_load_real(in[PYNN_ROTARY_COSINES], angle) +
           other * pynn_load_real(in[PYNN_ROTARY_SINES], angle);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_tensor *input = node->inputs[0];
    int32_t last = input->shape.rank - 1;
    int32_t width = input->shape.dims[last];
    int32_t size = pynn_rotary_size(node);
    pynn_cursor rows = {input->shape};
    rows.shape.dims[last] = 1;
    pynn_cursor_add(&rows, 0, &node->inputs[PYNN_ROTARY_COSINES]->shape);
    for (int32_t row = 0, count = pynn_elements(input) / width; row < count; row++) {
        PYNN_TRY(pynn_poll_at(context, row, error));
        int32_t first = row * width;
        for (int32_t i = 0; i < width; i++) {
            pynn_store_real(node->outputs[0], first + i,
                            i < size ? rotated(node, first, rows.at[0], i)
                                     : pynn_load_real(input, first + i));
        }
        pynn_cursor_advance(&rows);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_rotary_embedding = {
    .name = "RotaryEmbedding",
    .dtypes = PYNN_REAL_NUMBERS,
    .fields = fields,
    .descriptor_size = sizeof(pynn_rotary_embedding),
    .inputs = inputs,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check,
    .run = run,
    .traits = {.widens = true},
};

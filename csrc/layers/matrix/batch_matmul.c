/* BatchMatMul multiplies matrices, and broadcasts over the other axes as NumPy's matmul does. */
#include "layers/matrix/batch_matmul.h"

#include "graph/symbolic.h"
#include "layers/common/adjugate.h"
#include "layers/common/expect.h"
#include "layers/common/poll.h"
#include "layers/common/reals.h"
#include "tensor/elements.h"

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_batch_matmul, transpose_x, BOOL),
    PYNN_FIELD(pynn_batch_matmul, transpose_y, BOOL),
    PYNN_FIELD(pynn_batch_matmul, adjoint_x, BOOL),
    PYNN_FIELD(pynn_batch_matmul, adjoint_y, BOOL),
    PYNN_FIELD(pynn_batch_matmul, layout_x, CHOICE, .choices = pynn_layout_names),
    PYNN_FIELD(pynn_batch_matmul, layout_y, CHOICE, .choices = pynn_layout_names),
    PYNN_ARITHMETIC_FIELD(pynn_batch_matmul),
    {0},
};

static const pynn_batch_matmul defaults = {.layout_x = PYNN_NCHW, .layout_y = PYNN_NCHW};

static const pynn_input inputs[] = {{"x"}, {"y"}, {"bias", PYNN_OPTIONAL}, {0}};

/* A tensor as a batch of matrices. */
typedef struct {
    const pynn_shape *shape;
    bool channels_last;
    int32_t row_axis;
    int32_t column_axis;
    int32_t rows;
    int32_t columns;
    pynn_shape batches;
} matrices;

static matrices matrices_of(const pynn_shape *shape, bool channels_last, bool transpose)
{
    int32_t first = shape->rank - (channels_last ? 3 : 2);
    matrices m = {shape, channels_last, first + transpose, first + !transpose};
    m.rows = shape->dims[m.row_axis];
    m.columns = shape->dims[m.column_axis];
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        if (axis != m.row_axis && axis != m.column_axis) {
            m.batches.dims[m.batches.rank++] = shape->dims[axis];
        }
    }
    return m;
}

static matrices operand_of(const pynn_node *node, int32_t input)
{
    const pynn_batch_matmul *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[input]->shape;
    pynn_layout layout = input == PYNN_DATA ? d->layout_x : d->layout_y;
    return matrices_of(shape, layout == PYNN_NHWC && shape->rank >= 4,
                       input == PYNN_DATA ? d->transpose_x : d->transpose_y);
}

static bool is_adjoint(const pynn_node *node, int32_t input)
{
    const pynn_batch_matmul *d = node->descriptor;
    return input == PYNN_DATA ? d->adjoint_x : d->adjoint_y;
}

/* The output is laid out like the operand of higher rank, or like x. */
static bool output_has_channels_last(const matrices *x, const matrices *y)
{
    return y->shape->rank > x->shape->rank ? y->channels_last : x->channels_last;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_shape *x_shape = &node->inputs[PYNN_DATA]->shape;
    const pynn_shape *y_shape = &node->inputs[PYNN_WEIGHTS]->shape;
    if (x_shape->rank < 2 || y_shape->rank < 2) {
        return pynn_node_invalid(node, error, "the shapes are %s and %s, expected rank 2 or more",
                                 pynn_shape_text(x_shape).text, pynn_shape_text(y_shape).text);
    }
    matrices x = operand_of(node, PYNN_DATA);
    matrices y = operand_of(node, PYNN_WEIGHTS);
    pynn_shape *output = &outputs[0];
    if (!pynn_shape_broadcast(&x.batches, &y.batches, output)) {
        return pynn_node_invalid(node, error, "the batch axes of %s and %s do not broadcast",
                                 pynn_shape_text(x_shape).text, pynn_shape_text(y_shape).text);
    }
    int32_t first = output->rank;
    output->rank += 2;
    if (output_has_channels_last(&x, &y)) {
        first--;
        output->dims[first + 2] = output->dims[first];
    }
    output->dims[first] = x.rows;
    output->dims[first + 1] = y.columns;
    return PYNN_OK;
}

static void infer_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    matrices x = operand_of(&layer->node, PYNN_DATA);
    matrices y = operand_of(&layer->node, PYNN_WEIGHTS);
    if (x.channels_last || y.channels_last) {
        return;
    }
    const pynn_slot *left = pynn_source(layer, PYNN_DATA);
    const pynn_slot *right = pynn_source(layer, PYNN_WEIGHTS);
    const pynn_term one = pynn_number_term(1);
    for (int32_t back = 3; back <= rank; back++) {
        sizes[rank - back] =
            pynn_term_broadcast(back <= x.shape->rank ? pynn_size_of(left, -back) : one,
                                back <= y.shape->rank ? pynn_size_of(right, -back) : one);
    }
    sizes[rank - 2] = pynn_size_of(left, x.row_axis);
    sizes[rank - 1] = pynn_size_of(right, y.column_axis);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    matrices operands[] = {operand_of(node, PYNN_DATA), operand_of(node, PYNN_WEIGHTS)};
    if (pynn_dims_differ(operands[0].columns, operands[1].rows)) {
        return pynn_node_invalid(node, error, "x has %d column(s) but y has %d row(s)",
                                 operands[0].columns, operands[1].rows);
    }
    for (int32_t i = PYNN_DATA; i <= PYNN_WEIGHTS; i++) {
        if (is_adjoint(node, i) && pynn_dims_differ(operands[i].rows, operands[i].columns)) {
            return pynn_node_invalid(node, error, "an adjoint needs square matrices, found %d x %d",
                                     operands[i].rows, operands[i].columns);
        }
    }
    if (!pynn_weighted_keeps_sums(node) || pynn_tensor_blocks(node->inputs[PYNN_DATA]) != NULL ||
        pynn_tensor_blocks(node->inputs[PYNN_WEIGHTS]) != NULL) {
        return pynn_weighted_check(node, operands[1].column_axis, error);
    }
    if (node->inputs[PYNN_BIAS] != NULL || is_adjoint(node, 0) || is_adjoint(node, 1)) {
        return pynn_node_unsupported(node, error, "an int32 output allows no bias and no adjoint");
    }
    return pynn_weighted_check_types(node, error);
}

/* For `rank` batch axes, of which the matrices have the last ones. */
static pynn_matrix_steps steps_of(const matrices *m, int32_t rank)
{
    int32_t strides[PYNN_MAX_RANK];
    pynn_shape_strides(m->shape, strides);
    pynn_matrix_steps steps = {strides[m->row_axis], strides[m->column_axis]};
    int32_t batch_axis = rank - m->batches.rank;
    for (int32_t axis = 0; axis < m->shape->rank; axis++) {
        if (axis != m->row_axis && axis != m->column_axis) {
            steps.batch_steps[batch_axis++] = m->shape->dims[axis] == 1 ? 0 : strides[axis];
        }
    }
    return steps;
}

pynn_batch_matmul_geometry pynn_batch_matmul_geometry_of(const pynn_node *node)
{
    matrices x = operand_of(node, PYNN_DATA);
    matrices y = operand_of(node, PYNN_WEIGHTS);
    matrices output =
        matrices_of(&node->outputs[0]->shape, output_has_channels_last(&x, &y), false);
    int32_t rank = output.batches.rank;
    return (pynn_batch_matmul_geometry){
        .batches = output.batches,
        .rows = x.rows,
        .depth = x.columns,
        .columns = y.columns,
        .x = steps_of(&x, rank),
        .y = steps_of(&y, rank),
        .output = steps_of(&output, rank),
    };
}

int32_t pynn_matrix_start(const pynn_shape *batches, const pynn_matrix_steps *steps, int32_t batch)
{
    int32_t start = 0;
    for (int32_t axis = batches->rank - 1; axis >= 0; axis--) {
        start += batch % batches->dims[axis] * steps->batch_steps[axis];
        batch /= batches->dims[axis];
    }
    return start;
}

static pynn_status multiply(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    pynn_batch_matmul_geometry g = pynn_batch_matmul_geometry_of(node);
    pynn_weighted_sum sum;
    PYNN_TRY(pynn_weighted_begin(node, g.columns, PYNN_CLAMP_NONE, PYNN_BATCH_MATMUL_FLOAT_PRODUCT,
                                 context, &sum, error));
    int32_t count = pynn_elements(node->outputs[0]);
    for (int32_t i = 0; i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        int32_t column = i % g.columns;
        int32_t row = i / g.columns % g.rows;
        int32_t batch = i / g.columns / g.rows;
        int32_t x = pynn_matrix_start(&g.batches, &g.x, batch) + row * g.x.row_step;
        int32_t y = pynn_matrix_start(&g.batches, &g.y, batch) + column * g.y.column_step;
        int32_t output = pynn_matrix_start(&g.batches, &g.output, batch) + row * g.output.row_step +
                         column * g.output.column_step;
        pynn_accumulator total = {0};
        pynn_weighted_add(&sum, &total, g.depth, x, g.x.column_step, y, g.y.row_step);
        pynn_weighted_store(&sum, total, column, output);
    }
    return PYNN_OK;
}

/* An operand as float32, with each matrix replaced by its adjugate if the layer asks for that. */
static pynn_status real_operand(const pynn_node *node, int32_t input, pynn_context *context,
                                pynn_tensor *real, pynn_error *error)
{
    float *values;
    PYNN_TRY(pynn_reals_copy(node->inputs[input], context->scratch, &values, error));
    *real = (pynn_tensor){PYNN_FLOAT32, node->inputs[input]->shape, .data = values};
    if (!is_adjoint(node, input)) {
        return PYNN_OK;
    }
    matrices m = operand_of(node, input);
    pynn_matrix_steps steps = steps_of(&m, m.batches.rank);
    pynn_adjugate_work work;
    PYNN_TRY(pynn_adjugate_begin(m.rows, context, &work, error));
    for (int32_t i = 0; i < pynn_shape_product(&m.batches, 0, m.batches.rank); i++) {
        PYNN_TRY(pynn_adjugate(&work, values + pynn_matrix_start(&m.batches, &steps, i),
                               steps.row_step, steps.column_step, context, error));
    }
    return PYNN_OK;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    if (!is_adjoint(node, PYNN_DATA) && !is_adjoint(node, PYNN_WEIGHTS)) {
        return multiply(node, context, error);
    }
    pynn_tensor x;
    pynn_tensor y;
    PYNN_TRY(real_operand(node, PYNN_DATA, context, &x, error));
    PYNN_TRY(real_operand(node, PYNN_WEIGHTS, context, &y, error));
    pynn_node real = *node;
    real.inputs = (const pynn_tensor *[]){&x, &y, node->inputs[PYNN_BIAS]};
    return multiply(&real, context, error);
}

static uint64_t macs(const pynn_node *node)
{
    return (uint64_t)pynn_elements(node->outputs[0]) * operand_of(node, PYNN_DATA).columns;
}

const pynn_layer_type pynn_type_batch_matmul = {
    .name = "BatchMatMul",
    .flags = PYNN_PER_AXIS | PYNN_COMPACT_WEIGHTS,
    .dtypes = PYNN_FLOATS | PYNN_QUANTIZED,
    .fields = fields,
    .defaults = &defaults,
    .descriptor_size = sizeof(pynn_batch_matmul),
    .inputs = inputs,
    .output_count = 1,
    .infer = infer,
    .infer_sizes = infer_sizes,
    .check = check,
    .run = run,
    .traits = {.widens = true, .weighted = true, .takes_narrow_weights = true},
    .macs = macs,
};

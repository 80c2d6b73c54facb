/* Matrix products, and the transforms that are one. */
#include "base/math.h"
#include "formats/tflite/lower/lower.h"
#include "layers/matrix/batch_matmul.h"
#include "layers/matrix/fully_connected.h"
#include "layers/signal/dft.h"
#include "tensor/blocks.h"

#include <math.h>

enum { LARGEST_BASIS = 1 << 24 };

/* Weights of shape (inputs, outputs) as TFLite has them. */
static pynn_slot *by_output(pynn_formula *f, pynn_slot *weights)
{
    bool movable = weights->tensor.data != NULL ? !pynn_is_compact(&weights->tensor)
                                                : weights->tensor.quantization.count <= 1;
    return pynn_reorder(f, movable ? weights : pynn_cast_to(f, weights, PYNN_FLOAT32), INTS(1, 0));
}

static pynn_slot *fully_connected(pynn_formula *f)
{
    pynn_fully_connected d = *(const pynn_fully_connected *)f->node->descriptor;
    if (d.transpose_weights) {
        return NULL;
    }
    d.transpose_weights = true;
    return pynn_make_again(f, &d,
                           FROM(input_of(f, PYNN_DATA), by_output(f, input_of(f, PYNN_WEIGHTS))));
}

static bool is_constant(const pynn_slot *x)
{
    const pynn_node *node = &x->layer->node;
    bool expands = node->type == &pynn_type_dequantize || pynn_node_is(node, &pynn_type_cast);
    return (expands ? node->inputs[0] : &x->tensor)->data != NULL;
}

/* TFLite's own integer products stay, since LiteRT rounds the two operators differently. */
pynn_slot *pynn_lower_weighted_product(pynn_formula *f)
{
    const pynn_batch_matmul *d = f->node->descriptor;
    pynn_slot *x = input_of(f, PYNN_DATA);
    pynn_slot *y = input_of(f, PYNN_WEIGHTS);
    bool native = pynn_is_quantized(&y->tensor) && !pynn_is_onnx(d->arithmetic) &&
                  pynn_tflite_takes_weights(f->node, BUILTIN_BATCH_MATMUL);
    if (!is_constant(y) || rank_of(y) != 2 || rank_of(x) < 2 || native || d->transpose_x ||
        d->adjoint_x || d->adjoint_y || d->layout_x != PYNN_NCHW) {
        return NULL;
    }
    pynn_fully_connected product = {
        true, .batch = rank_of(x) > 2 ? PYNN_BATCH_KEEP_DIMS : PYNN_BATCH_FLATTEN,
        .arithmetic = d->arithmetic};
    return pynn_make_encoded(f, &pynn_type_fully_connected, &product,
                             FROM(x, d->transpose_y ? y : by_output(f, y), input_of(f, PYNN_BIAS)),
                             f->node->outputs[0]);
}

/* An operand's integers less their zero points, as floats. Constant ones stay small. */
static pynn_slot *centred(pynn_formula *f, pynn_slot *x)
{
    if (x->tensor.data == NULL) {
        pynn_slot *stored =
            pynn_make_encoded(f, &pynn_type_cast, NULL, FROM(x), &(pynn_tensor){PYNN_FLOAT32});
        return plus(f, stored, -pynn_zero_point(&x->tensor, 0));
    }
    pynn_tensor steps = x->tensor;
    float *ones = pynn_formula_alloc(f, steps.quantization.count, sizeof *ones);
    for (int32_t i = 0; ones != NULL && i < steps.quantization.count; i++) {
        ones[i] = 1;
    }
    steps.quantization.scales = ones;
    f->viewed = x->layer->buffer;
    pynn_slot *constant = pynn_make_constant(f, steps);
    f->viewed = NULL;
    return pynn_cast_to(f, constant, PYNN_FLOAT32);
}

static bool can_centre(const pynn_tensor *x)
{
    return pynn_tensor_blocks(x) == NULL &&
           (x->quantization.count == 1 || (x->quantization.count > 1 && x->data != NULL));
}

/* The product is taken in floats, which hold the sums exactly up to 2^24. */
pynn_slot *pynn_lower_real_sums(pynn_formula *f)
{
    const pynn_layer *product = input_of(f, 0)->layer;
    const pynn_node *node = &product->node;
    if ((!node->type->traits.linear && node->type != &pynn_type_batch_matmul) || product->refused ||
        !pynn_is_onnx(pynn_arithmetic_of(node)) || !pynn_weighted_keeps_sums(node) ||
        f->node->outputs[0]->dtype != PYNN_FLOAT32 || node->inputs[PYNN_BIAS] != NULL ||
        (pynn_clamp_of(node) != NULL && *pynn_clamp_of(node) != PYNN_CLAMP_NONE) ||
        !can_centre(node->inputs[PYNN_DATA]) || !can_centre(node->inputs[PYNN_WEIGHTS])) {
        return NULL;
    }
    pynn_slot *data = centred(f, pynn_source(product, PYNN_DATA));
    pynn_slot *weights = centred(f, pynn_source(product, PYNN_WEIGHTS));
    return pynn_make_encoded(f, node->type, node->descriptor, FROM(data, weights),
                             f->node->outputs[0]);
}

static pynn_slot *batch_matmul(pynn_formula *f)
{
    pynn_batch_matmul d = *(const pynn_batch_matmul *)f->node->descriptor;
    pynn_slot *x = input_of(f, PYNN_DATA);
    pynn_slot *y = input_of(f, PYNN_WEIGHTS);
    if (d.layout_x == PYNN_NCHW && d.layout_y == PYNN_NCHW) {
        return NULL;
    }
    bool x_last = d.layout_x == PYNN_NHWC && rank_of(x) >= 4;
    bool y_last = d.layout_y == PYNN_NHWC && rank_of(y) >= 4;
    if (x_last != y_last) {
        return NULL;
    }
    d.layout_x = d.layout_y = PYNN_NCHW;
    if (!x_last) {
        return pynn_make_again(f, &d, FROM(x));
    }
    pynn_slot *product =
        pynn_make_again(f, &d, FROM(pynn_move_axis(f, x, -1, -3), pynn_move_axis(f, y, -1, -3)));
    return pynn_move_axis(f, product, -3, -1);
}

/* The rows are the real and imaginary part of each result, and the columns those of each input. The
 * spectrum of a real signal lacks its mirror image, so the bins that have one count twice. */
static pynn_slot *fourier_basis(pynn_formula *f, int32_t length, pynn_shape from, pynn_shape to)
{
    const pynn_dft *d = f->node->descriptor;
    int32_t rows = to.dims[0] * to.dims[1];
    int32_t columns = from.dims[0] * from.dims[1];
    float *basis = pynn_formula_alloc(f, (size_t)rows * columns, sizeof *basis);
    for (int32_t i = 0; basis != NULL && i < rows * columns; i++) {
        int32_t row = i / columns;
        int32_t column = i % columns;
        int32_t k = column / from.dims[1];
        bool halved = d->inverse && d->onesided;
        if (k >= (halved ? length / 2 + 1 : length)) {
            continue;
        }
        int64_t turn = (int64_t)k * (row / to.dims[1]) % length;
        double angle = (d->inverse ? 2 : -2) * PYNN_PI * (double)turn / length;
        int32_t part = row % to.dims[1] - column % from.dims[1];
        double weight = !d->inverse ? 1 : (halved && k > 0 && 2 * k < length ? 2.0 : 1.0) / length;
        basis[i] = (float)(weight * (part == 0 ? cos(angle) : part * sin(angle)));
    }
    return pynn_make_constant(f, (pynn_tensor){PYNN_FLOAT32, {2, {rows, columns}}, .data = basis});
}

static pynn_slot *dft(pynn_formula *f)
{
    const pynn_dft *d = f->node->descriptor;
    pynn_slot *x = real_input(f, PYNN_DFT_INPUT);
    const pynn_slot *old = f->root->outputs;
    int32_t axis = axis_of(x, d->axis);
    pynn_shape from = {2, {dim_of(x, axis), dim_of(x, -1)}};
    pynn_shape to = {2, {dim_of(old, axis), dim_of(old, -1)}};
    if (input_of(f, PYNN_DFT_LENGTH) != NULL || input_of(f, PYNN_DFT_AXIS) != NULL ||
        !pynn_shape_is_known(&from) || !pynn_shape_is_known(&to) || from.dims[0] == 0 ||
        (int64_t)from.dims[0] * to.dims[0] > LARGEST_BASIS / 4 ||
        !pynn_afford(f->match->rewriter, (size_t)from.dims[0] * to.dims[0])) {
        return NULL;
    }
    int32_t length = d->inverse ? to.dims[0] : d->length > 0 ? d->length : from.dims[0];
    x = pynn_move_axis(f, x, axis, -2);
    pynn_fully_connected product = {true, .batch = PYNN_BATCH_FLATTEN};
    pynn_slot *y = pynn_make(f, &pynn_type_fully_connected, &product,
                             FROM(x, fourier_basis(f, length, from, to)));
    y = pynn_reshape_to(
        f, y,
        FROM(pynn_make_sizes(f, x, 0, rank_of(x) - 2), pynn_make_ints(f, (pynn_ints){2, to.dims})));
    return pynn_move_axis(f, y, -2, axis);
}

const pynn_lowering_row pynn_product_lowerings[] = {
    {&pynn_type_fully_connected, fully_connected},
    {&pynn_type_batch_matmul, batch_matmul},
    {&pynn_type_dft, dft},
    {0},
};

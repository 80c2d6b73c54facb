#include "formats/onnx/quantized/products.h"

#include "formats/onnx/operators/window.h"
#include "layers/conversion/quantize.h"
#include "layers/matrix/batch_matmul.h"
#include "layers/matrix/fully_connected.h"

static const float unit_scale = 1;
static const int32_t no_zero_point = 0;
static const pynn_quantization as_stored = {1, 0, &unit_scale, &no_zero_point};

static bool is_single(pynn_onnx_op *op, const pynn_slot *values)
{
    return values == NULL || pynn_elements(pynn_onnx_info(op, values)) == 1;
}

pynn_slot *pynn_onnx_by_row(pynn_onnx_op *op, pynn_slot *values)
{
    bool is_vector = pynn_onnx_rank(op, values) == 1 && !is_single(op, values);
    return is_vector ? pynn_onnx_column(op, values, 1) : values;
}

/* The operand with its zero point as its quantization, or NULL if it cannot have that. */
static pynn_slot *labelled(pynn_onnx_op *op, pynn_onnx_operand x, bool by_column)
{
    pynn_quantization q;
    bool fits = is_single(op, x.zero_point) || (by_column && pynn_onnx_rank(op, x.values) == 2);
    return fits && pynn_onnx_quantization_of(op, x.values,
                                             (pynn_onnx_scales){NULL, x.zero_point, 1}, &q)
               ? pynn_onnx_relabel(op, x.values, q)
               : NULL;
}

/* The values less the zero point. Float32 holds them exactly, and has the fastest conversions. */
static pynn_slot *centred(pynn_onnx_op *op, pynn_onnx_operand x)
{
    pynn_slot *real = pynn_onnx_cast(op, x.values, PYNN_FLOAT32);
    return x.zero_point != NULL
               ? pynn_onnx_sub(op, real, pynn_onnx_cast(op, x.zero_point, PYNN_FLOAT32))
               : real;
}

/* ---- Matrix products ---- */

static pynn_slot *multiply(pynn_onnx_op *op, pynn_slot *a, pynn_slot *b)
{
    if (pynn_onnx_rank(op, b) == 2) {
        pynn_fully_connected d = {.batch = PYNN_BATCH_KEEP_DIMS,
                                  .arithmetic = PYNN_ARITHMETIC_ONNX};
        return pynn_onnx_typed_layer(op, &pynn_type_fully_connected, &d, PYNN_FROM(a, b),
                                     PYNN_INT32);
    }
    pynn_batch_matmul d = {
        .layout_x = PYNN_NCHW, .layout_y = PYNN_NCHW, .arithmetic = PYNN_ARITHMETIC_ONNX};
    return pynn_onnx_typed_layer(op, &pynn_type_batch_matmul, &d, PYNN_FROM(a, b), PYNN_INT32);
}

/* `sums` less a zero point times the other operand's sums along an axis. */
static pynn_slot *correct(pynn_onnx_op *op, pynn_slot *sums, pynn_slot *zero_point,
                          pynn_onnx_operand other, int32_t axis)
{
    pynn_slot *terms = pynn_onnx_cast(op, centred(op, other), PYNN_INT32);
    pynn_slot *totals = pynn_onnx_reduce(op, PYNN_REDUCE_SUM, terms, PYNN_LIST(axis), true);
    return pynn_onnx_sub(op, sums,
                         pynn_onnx_mul(op, totals, pynn_onnx_cast(op, zero_point, PYNN_INT32)));
}

/* A zero point that the layer cannot take is applied afterwards, so that the operands stay bytes:
 * (a - p)(b - q) = ab - q sum(a) - p sum(b - q). */
static pynn_slot *matrix_sums(pynn_onnx_op *op, pynn_onnx_operand a, pynn_onnx_operand b)
{
    bool row = pynn_onnx_rank(op, a.values) == 1;
    bool column = pynn_onnx_rank(op, b.values) == 1;
    a.values = row ? pynn_onnx_unsqueeze(op, a.values, 0) : a.values;
    b.values = column ? pynn_onnx_unsqueeze(op, b.values, 1) : b.values;
    pynn_slot *left = labelled(op, a, false);
    pynn_slot *right = labelled(op, b, true);
    pynn_slot *sums = multiply(op, left != NULL ? left : pynn_onnx_relabel(op, a.values, as_stored),
                               right != NULL ? right : pynn_onnx_relabel(op, b.values, as_stored));
    if (right == NULL && b.zero_point != NULL) {
        pynn_onnx_operand multiplied = {a.values, NULL, left != NULL ? a.zero_point : NULL};
        sums = correct(op, sums, b.zero_point, multiplied, -1);
    }
    if (left == NULL && a.zero_point != NULL) {
        sums = correct(op, sums, pynn_onnx_by_row(op, a.zero_point), b, -2);
    }
    sums = row ? pynn_onnx_squeeze(op, sums, -2) : sums;
    return column ? pynn_onnx_squeeze(op, sums, -1) : sums;
}

/* ---- Convolutions ---- */

/* As int16. The zero point may vary along axis 0. */
static pynn_slot *centred_words(pynn_onnx_op *op, pynn_onnx_operand x)
{
    if (x.zero_point != NULL) {
        x.zero_point =
            pynn_onnx_spread(op, x.zero_point, x.values, (pynn_onnx_scales){0}, PYNN_FLOAT32);
    }
    pynn_slot *words = pynn_onnx_quantize(op, centred(op, x), (pynn_onnx_scales){0},
                                          pynn_onnx_element_of(ONNX_INT16));
    return pynn_onnx_relabel(op, words, as_stored);
}

/* Padding stands for the zero point, so one that the layer cannot take is subtracted first. */
static pynn_slot *convolution_sums(pynn_onnx_op *op, pynn_onnx_operand x, pynn_onnx_operand w)
{
    if (!is_single(op, x.zero_point)) {
        x.zero_point = pynn_onnx_reshape(op, x.zero_point, (pynn_ints){0}); /* there must be one */
    }
    pynn_slot *weights = labelled(op, w, false);
    pynn_slot *data = weights != NULL ? labelled(op, x, false) : NULL;
    weights = weights != NULL ? weights : centred_words(op, w);
    data = data != NULL ? data : centred_words(op, x);
    return pynn_onnx_convolve(op, data, weights, NULL, &(pynn_tensor){PYNN_INT32});
}

pynn_slot *pynn_onnx_integer_sums(pynn_onnx_op *op, pynn_onnx_product_kind kind,
                                  pynn_onnx_operand a, pynn_onnx_operand b)
{
    return kind == PYNN_ONNX_CONV ? convolution_sums(op, a, b) : matrix_sums(op, a, b);
}

/* ---- With scales ---- */

/* The floats of which an operand's three parts were made, or NULL. */
static pynn_slot *dynamic_source(pynn_onnx_operand a)
{
    pynn_layer *layer = a.values->layer;
    bool whole = layer->node.type == &pynn_type_dynamic_quantize &&
                 a.values == &layer->outputs[PYNN_DYNAMIC_VALUES] &&
                 a.scale == &layer->outputs[PYNN_DYNAMIC_SCALE] &&
                 a.zero_point == &layer->outputs[PYNN_DYNAMIC_ZERO_POINT];
    return whole ? layer->inputs[0].source : NULL;
}

/* The weights with their quantization, if one layer can take them. */
static pynn_slot *dynamic_weights(pynn_onnx_op *op, pynn_onnx_product_kind kind,
                                  pynn_onnx_operand b)
{
    const pynn_shape *shape = &pynn_onnx_info(op, b.values)->shape;
    bool fits = kind == PYNN_ONNX_CONV
                    ? shape->rank <= 4 && is_single(op, b.scale) && is_single(op, b.zero_point)
                    : shape->rank == 2;
    pynn_quantization q;
    return fits && pynn_onnx_is(op, b.values, PYNN_8_BIT) && pynn_onnx_rank(op, b.scale) <= 1 &&
                   pynn_onnx_quantization_of(op, b.values,
                                             (pynn_onnx_scales){b.scale, b.zero_point, 1}, &q)
               ? pynn_onnx_relabel(op, b.values, q)
               : NULL;
}

pynn_slot *pynn_onnx_scaled_sums(pynn_onnx_op *op, pynn_onnx_product_kind kind, pynn_onnx_operand a,
                                 pynn_onnx_operand b)
{
    pynn_slot *x = pynn_onnx_ok(op) ? dynamic_source(a) : NULL;
    pynn_slot *weights = x != NULL ? dynamic_weights(op, kind, b) : NULL;
    if (weights == NULL) {
        pynn_slot *sums = pynn_onnx_cast(op, pynn_onnx_integer_sums(op, kind, a, b), PYNN_FLOAT32);
        pynn_slot *scale = pynn_onnx_cast(op, pynn_onnx_by_row(op, a.scale), PYNN_FLOAT32);
        scale = pynn_onnx_mul(op, scale, pynn_onnx_cast(op, b.scale, PYNN_FLOAT32));
        return pynn_onnx_mul(op, sums, scale);
    }
    const pynn_layer *last = op->network->last_layer;
    pynn_fully_connected d = {.batch = PYNN_BATCH_KEEP_DIMS};
    pynn_slot *y = kind == PYNN_ONNX_CONV
                       ? pynn_onnx_convolve(op, x, weights, NULL, NULL)
                       : pynn_onnx_layer(op, &pynn_type_fully_connected, &d, PYNN_FROM(x, weights));
    pynn_onnx_set_arithmetic(op, last, PYNN_ARITHMETIC_ONNX_DYNAMIC);
    return y;
}

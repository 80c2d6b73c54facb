/* Matrix products and convolutions of plain integers, each less its zero point. */
#ifndef PYNN_FORMATS_ONNX_QUANTIZED_PRODUCTS_H
#define PYNN_FORMATS_ONNX_QUANTIZED_PRODUCTS_H

#include "formats/onnx/quantized/scales.h"

typedef enum { PYNN_ONNX_MATMUL, PYNN_ONNX_CONV } pynn_onnx_product_kind;

typedef struct {
    pynn_slot *values;
    pynn_slot *scale;
    pynn_slot *zero_point; /* NULL for 0 */
} pynn_onnx_operand;

/* The exact sums, as int32. A convolution has the node's attributes. The zero points of a matrix
 * product may be those of each row of `a` and each column of `b`, and a filter may have its own. */
pynn_slot *pynn_onnx_integer_sums(pynn_onnx_op *op, pynn_onnx_product_kind kind,
                                  pynn_onnx_operand a, pynn_onnx_operand b);

/* Those sums times the product of the scales, which broadcasts. Where `a` comes whole from a
 * DynamicQuantize, this is one layer on that one's input if it can be. */
pynn_slot *pynn_onnx_scaled_sums(pynn_onnx_op *op, pynn_onnx_product_kind kind, pynn_onnx_operand a,
                                 pynn_onnx_operand b);

/* A vector of values for the rows of a matrix becomes a column. Other shapes broadcast already. */
pynn_slot *pynn_onnx_by_row(pynn_onnx_op *op, pynn_slot *values);

#endif

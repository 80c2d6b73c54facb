/* More shorthand, for operators that are composed of several layers. None of it needs a rank. */
#ifndef PYNN_FORMATS_ONNX_COMPOSE_H
#define PYNN_FORMATS_ONNX_COMPOSE_H

#include "formats/onnx/op.h"
#include "layers/common/values.h"
#include "layers/elementwise/comparison.h"
#include "layers/indexing/scatter.h"
#include "layers/reduction/reduce.h"

static inline bool pynn_onnx_is(pynn_onnx_op *op, const pynn_slot *x, pynn_dtypes dtypes)
{
    return pynn_dtype_in(pynn_onnx_info(op, x)->dtype, dtypes);
}

/* An int64 scalar. */
pynn_slot *pynn_onnx_integer(pynn_onnx_op *op, int64_t value);

pynn_slot *pynn_onnx_cast_like(pynn_onnx_op *op, pynn_slot *x, const pynn_slot *like);
pynn_slot *pynn_onnx_compare(pynn_onnx_op *op, pynn_comparison_function function, pynn_slot *x,
                             pynn_slot *y);
pynn_slot *pynn_onnx_select(pynn_onnx_op *op, pynn_slot *condition, pynn_slot *if_true,
                            pynn_slot *if_false);

/* A function, or a comparison, of `x` and a number of its type. */
pynn_slot *pynn_onnx_with(pynn_onnx_op *op, pynn_binary_function function, pynn_slot *x, double y);
pynn_slot *pynn_onnx_test(pynn_onnx_op *op, pynn_comparison_function function, pynn_slot *x,
                          double y);

/* Adds nothing for a factor of 1. */
pynn_slot *pynn_onnx_scale(pynn_onnx_op *op, pynn_slot *x, double factor);

/* `x` alone if the addend is NULL. */
pynn_slot *pynn_onnx_add_optional(pynn_onnx_op *op, pynn_slot *x, pynn_slot *addend);

/* An activation with its parameters. */
pynn_slot *pynn_onnx_activation(pynn_onnx_op *op, pynn_activation activation, pynn_slot *x);

/* Keeps `x` between two limits. */
pynn_slot *pynn_onnx_clamp(pynn_onnx_op *op, pynn_slot *x, float low, float high);

/* alpha x + beta, kept between 0 and 1. */
pynn_slot *pynn_onnx_hard_sigmoid(pynn_onnx_op *op, pynn_slot *x, float alpha, float beta);

/* x sigmoid(alpha x) */
pynn_slot *pynn_onnx_swish(pynn_onnx_op *op, pynn_slot *x, float alpha);

/* Flips every bit of an integer. */
pynn_slot *pynn_onnx_invert(pynn_onnx_op *op, pynn_slot *x);

/* No axes means all. */
pynn_slot *pynn_onnx_reduce(pynn_onnx_op *op, pynn_reduce_function function, pynn_slot *x,
                            pynn_ints axes, bool keep_dims);

/* Negative indices count from the end. */
pynn_slot *pynn_onnx_gather(pynn_onnx_op *op, pynn_slot *x, pynn_slot *indices, int32_t axis);

/* `x` with the rows that a vector of indices lists replaced. */
pynn_slot *pynn_onnx_replace_rows(pynn_onnx_op *op, pynn_slot *x, pynn_slot *indices,
                                  pynn_slot *rows);

/* x[begin:end] */
pynn_slot *pynn_onnx_span(pynn_onnx_op *op, pynn_slot *x, int32_t begin, int32_t end);

/* The same along any axis, between two computed vectors of one element. */
pynn_slot *pynn_onnx_slice_axis(pynn_onnx_op *op, pynn_slot *x, pynn_slot *begin, pynn_slot *end,
                                int32_t axis);

/* The size of one axis, as an int64 scalar. */
pynn_slot *pynn_onnx_size(pynn_onnx_op *op, pynn_slot *x, int32_t axis);

/* The integers from 0 up to a scalar. */
pynn_slot *pynn_onnx_count_to(pynn_onnx_op *op, pynn_slot *end);

/* A scalar throughout a computed shape. */
pynn_slot *pynn_onnx_fill(pynn_onnx_op *op, pynn_slot *shape, pynn_slot *value);

/* Reshapes to a computed shape, in which 0 is 0. */
pynn_slot *pynn_onnx_reshape_to(pynn_onnx_op *op, pynn_slot *x, pynn_slot *shape);

/* A matrix whose rows start at `axis`. */
pynn_slot *pynn_onnx_flatten(pynn_onnx_op *op, pynn_slot *x, int32_t axis);

/* Takes one axis to another place. Unless the two are the same, this one needs the rank. */
pynn_slot *pynn_onnx_move_axis(pynn_onnx_op *op, pynn_slot *x, int32_t from, int32_t to);

pynn_slot *pynn_onnx_reverse(pynn_onnx_op *op, pynn_slot *x, int32_t axis);

#endif

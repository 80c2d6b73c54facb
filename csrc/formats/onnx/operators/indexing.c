/* The operators that read, write or find elements by index, and the losses, which pick classes. */
#include "formats/onnx/compose.h"
#include "layers/indexing/elements.h"
#include "layers/indexing/gather.h"
#include "layers/indexing/unique_slices.h"
#include "layers/reduction/softmax.h"

static void map_gather(pynn_onnx_op *op)
{
    pynn_gather gather = {pynn_onnx_int(op, "axis", 0), .negative_indices = true};
    pynn_onnx_emit(op, &pynn_type_gather, &gather);
}

static void map_gather_nd(pynn_onnx_op *op)
{
    pynn_gather gather = {.batch_dims = pynn_onnx_int(op, "batch_dims", 0),
                          .negative_indices = true};
    pynn_onnx_emit(op, &pynn_type_gather_nd, &gather);
}

static void map_gather_elements(pynn_onnx_op *op)
{
    pynn_indexed_elements elements = {.axis = pynn_onnx_int(op, "axis", 0)};
    pynn_onnx_emit(op, &pynn_type_gather_elements, &elements);
}

static pynn_slot *scatter(pynn_onnx_op *op, pynn_scatter_function function, pynn_slot *data,
                          pynn_slot *updates)
{
    pynn_scatter_nd slices = {function, .negative_indices = true};
    pynn_indexed_elements elements = {function, pynn_onnx_int(op, "axis", 0)};
    const pynn_layer_type *type = op->mapping->type;
    return pynn_onnx_layer(op, type, type == &pynn_type_scatter_nd ? (void *)&slices : &elements,
                           PYNN_FROM(data, pynn_onnx_input(op, 1), updates));
}

/* Sums and counts in a wide type. Integers are rounded down. */
static pynn_slot *scatter_mean(pynn_onnx_op *op, pynn_slot *data, pynn_slot *updates)
{
    bool whole = pynn_onnx_is(op, data, PYNN_INTEGERS);
    pynn_slot *wide = pynn_onnx_cast(op, data, whole ? PYNN_INT64 : PYNN_FLOAT64);
    pynn_slot *sums = scatter(op, PYNN_SCATTER_ADD, wide, pynn_onnx_cast_like(op, updates, wide));
    pynn_slot *one = pynn_onnx_scalar(op, wide, 1);
    pynn_slot *ones = pynn_onnx_fill(op, pynn_onnx_shape(op, data), one);
    pynn_slot *counts =
        scatter(op, PYNN_SCATTER_ADD, ones, pynn_onnx_fill(op, pynn_onnx_shape(op, updates), one));
    pynn_slot *means =
        pynn_onnx_binary(op, whole ? PYNN_BINARY_FLOOR_DIV : PYNN_BINARY_DIV, sums, counts);
    return pynn_onnx_cast_like(op, means, data);
}

static void map_scatter(pynn_onnx_op *op)
{
    static const char *const names[] = {"none", "add", "mul", "max", "min", "mean", NULL};
    static const pynn_scatter_function functions[] = {PYNN_SCATTER_UPDATE, PYNN_SCATTER_ADD,
                                                      PYNN_SCATTER_MUL, PYNN_SCATTER_MAX,
                                                      PYNN_SCATTER_MIN};
    size_t reduction = (size_t)pynn_onnx_choice(op, "reduction", names, 0);
    pynn_slot *data = pynn_onnx_input(op, 0);
    pynn_slot *updates = pynn_onnx_input(op, 2);
    pynn_onnx_output(op, 0,
                     reduction < PYNN_COUNT_OF(functions)
                         ? scatter(op, functions[reduction], data, updates)
                         : scatter_mean(op, data, updates));
}

static void map_non_zero(pynn_onnx_op *op)
{
    pynn_slot *rows = pynn_onnx_layer(op, &pynn_type_where, NULL, pynn_onnx_inputs(op));
    pynn_onnx_output(op, 0, pynn_onnx_transpose(op, rows, PYNN_LIST(1, 0)));
}

/* Without an axis, these two work on the elements in one row. */
static pynn_slot *input_along_axis(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    return pynn_onnx_has(op, "axis") ? x : pynn_onnx_reshape(op, x, PYNN_LIST(-1));
}

static void map_compress(pynn_onnx_op *op)
{
    pynn_slot *x = input_along_axis(op);
    pynn_slot *rows =
        pynn_onnx_layer(op, &pynn_type_where, NULL, PYNN_FROM(pynn_onnx_input(op, 1)));
    pynn_slot *indices = pynn_onnx_squeeze(op, rows, 1);
    pynn_onnx_output(op, 0, pynn_onnx_gather(op, x, indices, pynn_onnx_int(op, "axis", 0)));
}

static void map_unique(pynn_onnx_op *op)
{
    pynn_slot *x = input_along_axis(op);
    pynn_unique_slices unique = {pynn_onnx_int(op, "axis", 0), pynn_onnx_flag(op, "sorted", true)};
    pynn_slot *firsts = pynn_onnx_layer(op, &pynn_type_unique_slices, &unique, PYNN_FROM(x));
    pynn_onnx_output(op, 0, pynn_onnx_gather(op, x, firsts, unique.axis));
    for (int32_t i = 0; i <= PYNN_UNIQUE_COUNTS; i++) {
        pynn_onnx_output(op, 1 + i, pynn_onnx_sibling(firsts, i));
    }
}

/* ---- Losses ---- */

static pynn_slot *total_of(pynn_onnx_op *op, pynn_slot *x)
{
    return pynn_onnx_reduce(op, PYNN_REDUCE_SUM, x, (pynn_ints){0}, false);
}

/* The classes lie along axis 1. An ignored target picks class 0, and counts for nothing. */
static pynn_slot *likelihood_loss(pynn_onnx_op *op, pynn_slot *logarithms)
{
    enum { MEAN, SUM, NONE };
    static const char *const reductions[] = {[MEAN] = "mean", [SUM] = "sum", [NONE] = "none", NULL};
    pynn_slot *targets = pynn_onnx_cast(op, pynn_onnx_input(op, 1), PYNN_INT64);
    pynn_slot *ignored = pynn_onnx_integer(op, pynn_onnx_int64(op, "ignore_index", INT64_MIN));
    pynn_slot *counts = pynn_onnx_compare(op, PYNN_COMPARE_NOT_EQUAL, targets, ignored);
    targets = pynn_onnx_select(op, counts, targets, pynn_onnx_integer(op, 0));
    pynn_slot *picked =
        pynn_onnx_layer(op, &pynn_type_gather_elements, &(pynn_indexed_elements){.axis = 1},
                        PYNN_FROM(logarithms, pynn_onnx_unsqueeze(op, targets, 1)));
    pynn_slot *losses = pynn_onnx_unary(op, PYNN_UNARY_NEG, pynn_onnx_squeeze(op, picked, 1));
    pynn_slot *weights = pynn_onnx_has_input(op, 2)
                             ? pynn_onnx_gather(op, pynn_onnx_input(op, 2), targets, 0)
                             : pynn_onnx_scalar(op, losses, 1);
    pynn_slot *zero = pynn_onnx_scalar(op, losses, 0);
    losses = pynn_onnx_select(op, counts, pynn_onnx_mul(op, losses, weights), zero);
    int32_t reduction = pynn_onnx_choice(op, "reduction", reductions, MEAN);
    losses = reduction == NONE ? losses : total_of(op, losses);
    return reduction == MEAN
               ? pynn_onnx_div(op, losses,
                               total_of(op, pynn_onnx_select(op, counts, weights, zero)))
               : losses;
}

static void map_likelihood_loss(pynn_onnx_op *op)
{
    pynn_onnx_output(op, 0, likelihood_loss(op, pynn_onnx_input(op, 0)));
}

static void map_cross_entropy_loss(pynn_onnx_op *op)
{
    pynn_slot *logarithms =
        pynn_onnx_layer(op, &pynn_type_log_softmax, &(pynn_softmax){.beta = 1, .axis = 1},
                        PYNN_FROM(pynn_onnx_input(op, 0)));
    pynn_onnx_output(op, 0, likelihood_loss(op, logarithms));
    pynn_onnx_output(op, 1, logarithms);
}

const pynn_onnx_mapping pynn_onnx_indexing_operators[] = {
    {"Compress", map_compress, 2, 2},
    {"Gather", map_gather, 2, 2},
    {"GatherElements", map_gather_elements, 2, 2},
    {"GatherND", map_gather_nd, 2, 2},
    {"NegativeLogLikelihoodLoss", map_likelihood_loss, 2, 3},
    {"NonZero", map_non_zero, 1, 1},
    {"Scatter", map_scatter, 3, 3, .type = &pynn_type_scatter_elements},
    {"ScatterElements", map_scatter, 3, 3, .type = &pynn_type_scatter_elements},
    {"ScatterND", map_scatter, 3, 3, .type = &pynn_type_scatter_nd},
    {"SoftmaxCrossEntropyLoss", map_cross_entropy_loss, 2, 3},
    {"Unique", map_unique, 1, 1},
    {"com.microsoft.GatherND", map_gather_nd, 2, 2},
    {0},
};

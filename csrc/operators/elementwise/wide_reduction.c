/* The reductions that keep 64-bit totals: all of plain int32 and int64, and products of float32.
 * Each total takes its elements in the reference's order, so the results are the same. */
#include "layers/common/expect.h"
#include "layers/reduction/reduce.h"
#include "operators/elementwise/fold.h"
#include "operators/elementwise/plain_folds.h"
#include "operators/share.h"

#define SPECIALIZED static inline __attribute__((always_inline))

/* Totals that advance together, so that none waits for its own last step. */
enum { ABREAST = 8 };

typedef struct {
    pynn_axis_view view;
    pynn_reduce_function function;
} wide_plan;

typedef union {
    int64_t whole;
    double real;
} total;

SPECIALIZED total load(const void *data, size_t i, pynn_dtype dtype)
{
    if (dtype == PYNN_FLOAT32) {
        return (total){.real = ((const float *)data)[i]};
    }
    return (total){dtype == PYNN_INT64 ? ((const int64_t *)data)[i] : ((const int32_t *)data)[i]};
}

SPECIALIZED total combine(total a, total b, pynn_reduce_function function, pynn_dtype dtype)
{
    if (dtype == PYNN_FLOAT32) {
        return (total){.real = a.real * b.real};
    }
    switch (function) {
    case PYNN_REDUCE_MAX:
        return (total){a.whole > b.whole ? a.whole : b.whole};
    case PYNN_REDUCE_MIN:
        return (total){a.whole < b.whole ? a.whole : b.whole};
    case PYNN_REDUCE_PROD:
        return (total){(int64_t)((uint64_t)a.whole * (uint64_t)b.whole)};
    default:
        return (total){(int64_t)((uint64_t)a.whole + (uint64_t)b.whole)};
    }
}

static void store(const wide_plan *plan, const pynn_tensor *output, size_t i, total value)
{
    if (plan->function == PYNN_REDUCE_MEAN) {
        value.whole /= (int64_t)plan->view.count;
    }
    if (output->dtype == PYNN_FLOAT32) {
        ((float *)output->data)[i] = (float)value.real;
    } else if (output->dtype == PYNN_INT64) {
        ((int64_t *)output->data)[i] = value.whole;
    } else {
        ((uint32_t *)output->data)[i] = (uint32_t)value.whole;
    }
}

/* Computes `width` outputs from `first` on. */
SPECIALIZED void fold(const wide_plan *plan, const pynn_node *node, size_t first, size_t width,
                      pynn_reduce_function function, pynn_dtype dtype)
{
    pynn_axis_view view = plan->view;
    const void *input = node->inputs[0]->data;
    size_t starts[ABREAST];
    total totals[ABREAST];
#pragma GCC unroll 8
    for (size_t k = 0; k < width; k++) {
        uint32_t column = (uint32_t)(first + k) % (uint32_t)view.inner;
        starts[k] = (first + k - column) * view.count + column;
        totals[k] = load(input, starts[k], dtype);
    }
    for (size_t at = view.inner; at < view.count * view.inner; at += view.inner) {
#pragma GCC unroll 8
        for (size_t k = 0; k < width; k++) {
            totals[k] = combine(totals[k], load(input, starts[k] + at, dtype), function, dtype);
        }
    }
#pragma GCC unroll 8
    for (size_t k = 0; k < width; k++) {
        store(plan, node->outputs[0], first + k, totals[k]);
    }
}

SPECIALIZED void fold_range(const wide_plan *plan, const pynn_node *node, size_t first, size_t end,
                            pynn_reduce_function function, pynn_dtype dtype)
{
    for (; first + ABREAST <= end; first += ABREAST) {
        fold(plan, node, first, ABREAST, function, dtype);
    }
    for (; first < end; first++) {
        fold(plan, node, first, 1, function, dtype);
    }
}

SPECIALIZED void fold_integers(const wide_plan *plan, const pynn_node *node, size_t first,
                               size_t end, pynn_dtype dtype)
{
    if (plan->function == PYNN_REDUCE_MAX) {
        fold_range(plan, node, first, end, PYNN_REDUCE_MAX, dtype);
    } else if (plan->function == PYNN_REDUCE_MIN) {
        fold_range(plan, node, first, end, PYNN_REDUCE_MIN, dtype);
    } else if (plan->function == PYNN_REDUCE_PROD) {
        fold_range(plan, node, first, end, PYNN_REDUCE_PROD, dtype);
    } else {
        fold_range(plan, node, first, end, PYNN_REDUCE_SUM, dtype);
    }
}

static void reduce_outputs(const void *plan, const pynn_execution *execution, size_t first,
                           size_t end, int32_t thread)
{
    (void)thread;
    const pynn_node *node = execution->nodes;
    if (node->inputs[0]->dtype == PYNN_FLOAT32) {
        fold_range(plan, node, first, end, PYNN_REDUCE_PROD, PYNN_FLOAT32);
    } else if (node->inputs[0]->dtype == PYNN_INT64) {
        fold_integers(plan, node, first, end, PYNN_INT64);
    } else {
        fold_integers(plan, node, first, end, PYNN_INT32);
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const wide_plan *plan = argument;
    pynn_share_items(plan, execution, plan->view.outer * plan->view.inner,
                     plan->view.count * sizeof(total), reduce_outputs);
}

pynn_status pynn_plan_wide_reduction(const pynn_offer *offer, pynn_operation *operation,
                                     pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    wide_plan plan;
    if (!pynn_reduced_view(node, &plan.view)) {
        return PYNN_OK;
    }
    const pynn_tensor *input = node->inputs[0];
    plan.function = ((const pynn_reduce *)node->descriptor)->function;
    bool whole = pynn_dtype_in(input->dtype, PYNN_INDICES) && !pynn_is_quantized(input) &&
                 !pynn_is_quantized(node->outputs[0]);
    if (!whole && (input->dtype != PYNN_FLOAT32 || plan.function != PYNN_REDUCE_PROD)) {
        return PYNN_OK;
    }
    const void *kept = pynn_region_copy(offer->region, &plan, 1, sizeof plan, error);
    PYNN_TRY_POINTER(kept, error);
    *operation = (pynn_operation){run, kept, "wide_reduction", .node_count = 1};
    return PYNN_OK;
}

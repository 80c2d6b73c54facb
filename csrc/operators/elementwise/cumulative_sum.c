/* CumulativeSum of float32, int32 and int64 along a constant axis. It adds in the reference's
 * order, a whole slice after the axis at a time. */
#include "layers/reduction/cumulative_sum.h"

#include "layers/common/parameter.h"
#include "layers/common/values.h"
#include "operators/share.h"

/* The tensor is [blocks][length][width]. */
typedef struct {
    ptrdiff_t length;
    ptrdiff_t width;
    bool exclusive;
    bool reverse;
} sum_plan;

/* Unsigned types wrap around, as the layer's integers do. */
#define SUM_BLOCKS(name, type)                                                                     \
    static void name(const void *plan, const pynn_execution *execution, size_t first, size_t end,  \
                     int32_t thread)                                                               \
    {                                                                                              \
        (void)thread;                                                                              \
        typedef type element;                                                                      \
        const sum_plan p = *(const sum_plan *)plan;                                                \
        const element *restrict x = execution->nodes->inputs[0]->data;                             \
        element *restrict y = execution->nodes->outputs[0]->data;                                  \
        ptrdiff_t step = p.reverse ? -p.width : p.width;                                           \
        ptrdiff_t lag = p.exclusive ? step : 0;                                                    \
        for (size_t block = first; block < end; block++) {                                         \
            ptrdiff_t at =                                                                         \
                ((ptrdiff_t)block * p.length + (p.reverse ? p.length - 1 : 0)) * p.width;          \
            for (ptrdiff_t j = at; j < at + p.width; j++) {                                        \
                y[j] = p.exclusive ? 0 : 0 + x[j];                                                 \
            }                                                                                      \
            for (ptrdiff_t i = 1; i < p.length; i++) {                                             \
                at += step;                                                                        \
                for (ptrdiff_t j = at; j < at + p.width; j++) {                                    \
                    y[j] = y[j - step] + x[j - lag];                                               \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }

SUM_BLOCKS(sum_float32, float)
SUM_BLOCKS(sum_int32, uint32_t)
SUM_BLOCKS(sum_int64, uint64_t)

static void run(const void *plan, const pynn_execution *execution)
{
    const sum_plan *p = plan;
    const pynn_tensor *output = execution->nodes->outputs[0];
    size_t block = (size_t)(p->length * p->width);
    pynn_share_items(plan, execution, (size_t)pynn_elements(output) / block, block * 16,
                     output->dtype == PYNN_FLOAT32 ? sum_float32
                     : output->dtype == PYNN_INT32 ? sum_int32
                                                   : sum_int64);
}

pynn_status pynn_plan_cumulative_sum(const pynn_offer *offer, pynn_operation *operation,
                                     pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_cumulative_sum) {
        return PYNN_OK;
    }
    const pynn_tensor *input = node->inputs[0];
    const pynn_tensor *given = node->inputs[PYNN_PARAMETER_INPUT];
    bool integers = pynn_dtype_in(input->dtype, PYNN_INDICES) && pynn_is_plain(node);
    if ((input->dtype != PYNN_FLOAT32 && !integers) || node->outputs[0]->dtype != input->dtype ||
        (given != NULL && given->data == NULL)) {
        return PYNN_OK;
    }
    const pynn_cumulative_sum *d = node->descriptor;
    int32_t axis = 0;
    PYNN_TRY(pynn_read_axis(node, PYNN_PARAMETER_INPUT, d->axis, input->shape.rank, &axis, error));
    sum_plan p = {input->shape.dims[axis],
                  (ptrdiff_t)pynn_shape_product(&input->shape, axis + 1, input->shape.rank),
                  d->exclusive, d->reverse};
    *operation = (pynn_operation){run, pynn_region_copy(offer->region, &p, 1, sizeof p, error),
                                  "plain_cumulative_sum", .node_count = 1};
    PYNN_TRY_POINTER(operation->plan, error);
    return PYNN_OK;
}

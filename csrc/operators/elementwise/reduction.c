/* The operator for sums, means and extremes along neighbouring axes, and for ArgMinMax. */
#include "layers/common/parameter.h"
#include "layers/reduction/arg_min_max.h"
#include "operators/elementwise/fold.h"
#include "operators/share.h"

enum {
    BATCH = 1024,           /* results that a task holds at a time */
    SLAB_BYTES = 16 * 1024, /* of the input, folded while in the first-level cache */
    LEAST_SLAB_ROWS = 64,
};

/* Along an inner axis, each slab of rows is folded apart, and then their results. The slabs depend
 * only on the shape, so that floats do not depend on the number of threads. */
typedef struct {
    pynn_axis_view view;
    size_t size; /* of an input element */
    size_t batches;
    size_t slab_rows;
    size_t slabs;
    pynn_fold_kernel *fold;
    pynn_fold_kernel *fold_slabs;
    pynn_map finish;
    pynn_search_kernel *search; /* in place of the last three */
    bool smallest;
} reduction_plan;

/* Computes output elements from `first` on, which fold or search the matrix of `call`. */
static void reduce_part(const reduction_plan *plan, const pynn_execution *execution,
                        pynn_fold_kernel *fold, pynn_map_call call, size_t first, size_t count)
{
    const pynn_tensor *output = execution->nodes->outputs[0];
    int32_t results[BATCH];
    call.output = results;
    if (plan->search == NULL) {
        fold(&call);
        pynn_map_call row = {1, count, results,
                             .output = (char *)output->data + first * plan->size};
        plan->finish.kernel(&row, &plan->finish.parameters);
    } else if (output->dtype == PYNN_INT32) {
        call.output = (int32_t *)output->data + first;
        plan->search(&call, plan->smallest);
    } else {
        plan->search(&call, plan->smallest);
        for (size_t i = 0; i < count; i++) {
            ((int64_t *)output->data)[first + i] = results[i];
        }
    }
}

static void reduce_rows(const void *argument, const pynn_execution *execution, size_t first,
                        size_t end, int32_t thread)
{
    (void)thread;
    const reduction_plan *plan = argument;
    const char *input = execution->nodes->inputs[0]->data;
    size_t stride = plan->view.count * plan->size;
    for (size_t row = first; row < end; row += BATCH) {
        pynn_map_call call = {pynn_min(BATCH, end - row), plan->view.count, input + row * stride,
                              stride};
        reduce_part(plan, execution, plan->fold, call, row, call.rows);
    }
}

static void fold_slabs(const void *argument, const pynn_execution *execution, size_t first,
                       size_t end, int32_t thread)
{
    (void)thread;
    const reduction_plan *plan = argument;
    const pynn_axis_view *view = &plan->view;
    const char *input = execution->nodes->inputs[0]->data;
    size_t stride = view->inner * plan->size;
    for (size_t slab = first; slab < end; slab++) {
        size_t row = slab % plan->slabs * plan->slab_rows;
        plan->fold(&(pynn_map_call){
            .rows = pynn_min(plan->slab_rows, view->count - row),
            .columns = view->inner,
            .a = input + (slab / plan->slabs * view->count + row) * stride,
            .a_stride = stride,
            .output = (int32_t *)execution->scratch + slab * view->inner,
        });
    }
}

/* Of the slabs' results if there are several, or else of the input. */
static void reduce_columns(const void *argument, const pynn_execution *execution, size_t first,
                           size_t end, int32_t thread)
{
    (void)thread;
    const reduction_plan *plan = argument;
    bool in_slabs = plan->slabs > 1;
    const char *input = in_slabs ? execution->scratch : execution->nodes->inputs[0]->data;
    size_t size = in_slabs ? sizeof(int32_t) : plan->size;
    size_t rows = in_slabs ? plan->slabs : plan->view.count;
    size_t inner = plan->view.inner;
    for (size_t batch = first; batch < end; batch++) {
        size_t outer = batch / plan->batches;
        size_t column = batch % plan->batches * BATCH;
        pynn_map_call call = {rows, pynn_min(BATCH, inner - column),
                              input + (outer * rows * inner + column) * size, inner * size};
        reduce_part(plan, execution, in_slabs ? plan->fold_slabs : plan->fold, call,
                    outer * inner + column, call.columns);
    }
}

static void run(const void *argument, const pynn_execution *execution)
{
    const reduction_plan *plan = argument;
    const pynn_axis_view *view = &plan->view;
    size_t lane = sizeof(int32_t); /* narrower elements are widened, and take as long */
    if (view->inner == 1) {
        pynn_share_items(plan, execution, view->outer, view->count * lane, reduce_rows);
        return;
    }
    size_t rows = view->count;
    if (plan->slabs > 1) {
        pynn_share_items(plan, execution, view->outer * plan->slabs,
                         plan->slab_rows * view->inner * lane, fold_slabs);
        rows = plan->slabs;
    }
    pynn_share_items(plan, execution, view->outer * plan->batches,
                     rows * pynn_min(view->inner, BATCH) * lane, reduce_columns);
}

static bool plan_fold(const pynn_node *node, const pynn_elementwise_kernels *kernels,
                      reduction_plan *plan)
{
    pynn_reduction r;
    if (!pynn_reduction_of(node, kernels, &r)) {
        return false;
    }
    plan->view = r.view;
    plan->finish = r.finish;
    if (r.view.inner == 1) {
        plan->fold = kernels->fold_rows[r.type][r.fold];
        return true;
    }
    plan->fold = kernels->fold_columns[r.type][r.fold];
    plan->fold_slabs =
        kernels->fold_columns[r.type == PYNN_LANE_F32 ? r.type : PYNN_LANE_I32][r.fold];
    plan->slab_rows =
        pynn_max(SLAB_BYTES / (r.view.inner * pynn_lane_size(r.type)), LEAST_SLAB_ROWS);
    plan->slabs = pynn_divide_up(r.view.count, plan->slab_rows);
    return true;
}

static pynn_status plan_search(const pynn_node *node, const pynn_elementwise_kernels *kernels,
                               reduction_plan *plan, pynn_error *error)
{
    const pynn_arg_min_max *d = node->descriptor;
    const pynn_tensor *input = node->inputs[0];
    int32_t axis;
    PYNN_TRY(pynn_read_axis(node, PYNN_PARAMETER_INPUT, d->axis, input->shape.rank, &axis, error));
    pynn_lane_type type;
    if (axis == PYNN_UNKNOWN || !pynn_lane_of(input, &type) ||
        !pynn_dtype_in(node->outputs[0]->dtype, PYNN_INDICES)) {
        return PYNN_OK;
    }
    plan->view = pynn_axis_view_of(&input->shape, axis, axis + 1);
    plan->search =
        plan->view.inner == 1 ? kernels->search_rows[type] : kernels->search_columns[type];
    plan->smallest = d->function == PYNN_ARG_MIN;
    return PYNN_OK;
}

pynn_status pynn_plan_reduction(const pynn_offer *offer, pynn_operation *operation,
                                pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    reduction_plan plan = {.slabs = 1};
    if (pynn_node_is(node, &pynn_type_arg_min_max)) {
        PYNN_TRY(plan_search(node, offer->backend->elementwise, &plan, error));
    }
    if (plan.search == NULL) {
        if (!plan_fold(node, offer->backend->elementwise, &plan)) {
            return PYNN_OK;
        }
        /* A fold that only feeds further work on the same rows is better done with that. */
        PYNN_TRY(pynn_plan_elementwise(offer, operation, error));
        if (operation->run != NULL) {
            return PYNN_OK;
        }
    }
    plan.size = pynn_dtype_size(node->inputs[0]->dtype);
    plan.batches = pynn_divide_up(plan.view.inner, BATCH);
    if (plan.slabs > 1) {
        operation->scratch_bytes = plan.view.outer * plan.slabs * plan.view.inner * sizeof(int32_t);
    }
    operation->run = run;
    operation->plan = pynn_region_copy(offer->region, &plan, 1, sizeof plan, error);
    PYNN_TRY_POINTER(operation->plan, error);
    const char *job = plan.search != NULL ? "search" : "reduction";
    return pynn_name_operation(offer, node->inputs[0], job, operation, error);
}

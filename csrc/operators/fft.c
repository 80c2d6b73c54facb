/* Rfft2d of single rows, which is how a converter writes a short-time Fourier transform. */
#include "kernels/fft.h"

#include "base/integers.h"
#include "layers/signal/rfft2d.h"
#include "operators/operator.h"

/* A task has at least about this many samples. */
enum { TASK_SAMPLES = 8192 };

/* Beyond this, the table alone would make loading slow, and a vector of rows would be vast. */
enum { MOST_BINS = (1 << 19) + 1 };

typedef struct {
    const pynn_fft_kernel *kernel;
    pynn_fft_table table;
    pynn_fft_rows rows; /* without data */
    size_t task_rows;
    size_t thread_bytes;
} fft_plan;

typedef struct {
    const fft_plan *plan;
    const pynn_execution *execution;
} fft_job;

static void run_task(void *argument, size_t task, int32_t thread)
{
    const fft_job *job = argument;
    const fft_plan *plan = job->plan;
    const pynn_node *node = job->execution->nodes;
    size_t first = task * plan->task_rows;
    pynn_fft_rows rows = plan->rows;
    rows.samples = (const float *)node->inputs[PYNN_RFFT2D_INPUT]->data + first * rows.width;
    rows.bins = (float *)node->outputs[0]->data + first * pynn_fft_row_floats(rows.length);
    rows.count = pynn_min(rows.count - first, plan->task_rows);
    plan->kernel->transform_rows(&plan->table, &rows,
                                 (char *)job->execution->scratch + thread * plan->thread_bytes);
}

static void run(const void *plan, const pynn_execution *execution)
{
    fft_job job = {plan, execution};
    pynn_parallel_for(execution->team, pynn_divide_up(job.plan->rows.count, job.plan->task_rows),
                      run_task, &job);
}

pynn_status pynn_plan_fft(const pynn_offer *offer, pynn_operation *operation, pynn_error *error)
{
    const pynn_node *node = offer->nodes;
    if (node->type != &pynn_type_rfft2d) {
        return PYNN_OK;
    }
    const pynn_shape *input = &node->inputs[PYNN_RFFT2D_INPUT]->shape;
    const pynn_tensor *given = node->inputs[PYNN_RFFT2D_LENGTH];
    int32_t last = input->rank - 1;
    const int32_t *output = node->outputs[0]->shape.dims;
    if (input->dims[last - 1] != 1 || output[last - 1] != 1 || output[last] < 2 ||
        output[last] > MOST_BINS || (given != NULL && given->data == NULL)) {
        return PYNN_OK;
    }
    fft_plan *plan = pynn_region_alloc(offer->region, 1, sizeof *plan, error);
    PYNN_TRY_POINTER(plan, error);
    size_t length = 2 * ((size_t)output[last] - 1);
    PYNN_TRY(pynn_fft_table_create(length, offer->region, &plan->table, error));
    plan->kernel = offer->backend->fft;
    plan->rows = (pynn_fft_rows){
        .count = pynn_shape_product(input, 0, last), .width = input->dims[last], .length = length};
    plan->task_rows = pynn_round_up(pynn_divide_up(TASK_SAMPLES, length), plan->kernel->lanes);
    plan->thread_bytes =
        pynn_round_up(length / 2 * plan->kernel->lanes * sizeof(pynn_fft_root), PYNN_ALIGNMENT);
    operation->run = run;
    operation->plan = plan;
    operation->kernel = plan->kernel->name;
    operation->scratch_bytes = pynn_size_multiply(plan->thread_bytes, offer->threads);
    return PYNN_OK;
}

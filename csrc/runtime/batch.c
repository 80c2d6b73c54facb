/* A batch for a model made for one sample. Whole samples go to the threads, which needs no
 * synchronization between layers; those left over each get the whole team. */
#include "runtime/model.h"

typedef struct {
    const pynn_run *run;
    const pynn_tensor *inputs;
    const pynn_tensor *outputs;
    pynn_tensor *samples; /* per thread, the inputs and then the outputs */
    atomic_bool failed;
    pynn_error *error; /* belongs to whoever sets `failed` */
} batch_job;

static pynn_tensor sample_of(pynn_tensor tensor, int32_t index)
{
    tensor.shape.dims[0] = 1;
    tensor.data = (char *)tensor.data + (size_t)index * pynn_tensor_bytes(&tensor);
    return tensor;
}

static bool is_over(void *argument)
{
    batch_job *job = argument;
    return atomic_load(&job->failed) || pynn_team_stopped(job->run->team);
}

static bool ask_caller(void *argument)
{
    batch_job *job = argument;
    return pynn_team_should_stop(job->run->team, 0) || is_over(job);
}

static void run_sample(batch_job *job, pynn_run run, int32_t index, int32_t thread)
{
    const pynn_model *model = run.model;
    pynn_tensor *inputs =
        &job->samples[(size_t)thread * (model->input_count + model->output_count)];
    pynn_tensor *outputs = inputs + model->input_count;
    for (int32_t i = 0; i < model->input_count; i++) {
        inputs[i] = sample_of(job->inputs[i], index);
    }
    for (int32_t i = 0; i < model->output_count; i++) {
        outputs[i] = sample_of(job->outputs[i], index);
    }
    pynn_error error;
    if (!is_over(job) &&
        pynn_execute(&run, model->prepared.entry, inputs, outputs, NULL, &error) != PYNN_OK &&
        !atomic_exchange(&job->failed, true)) {
        *job->error = error;
    }
}

static void run_sample_alone(void *argument, size_t task, int32_t thread)
{
    batch_job *job = argument;
    pynn_run run = *job->run;
    pynn_watch watch = {thread == 0 ? ask_caller : is_over, job};
    run.team = (pynn_team){1, &watch};
    run_sample(job, run, (int32_t)task, thread);
}

pynn_status pynn_execute_batch(pynn_run *run, int32_t batch, const pynn_tensor *inputs,
                               const pynn_tensor *outputs, pynn_error *error)
{
    size_t ports = (size_t)run->model->input_count + run->model->output_count;
    batch_job job = {run, inputs, outputs, .error = error};
    job.samples = pynn_alloc(ports * run->team.size, sizeof *job.samples, error);
    PYNN_TRY_POINTER(job.samples, error);
    /* Callbacks stay on the calling thread, where Python keeps the exceptions that they raise. */
    bool calls_back =
        run->options.on_step != NULL || run->model->prepared.network->custom_op_count > 0;
    int32_t spread = calls_back ? 0 : batch - batch % run->team.size;
    pynn_parallel_for(run->team, (size_t)spread, run_sample_alone, &job);
    for (int32_t index = spread; index < batch && !ask_caller(&job); index++) {
        run_sample(&job, *run, index, 0);
    }
    pynn_free(job.samples);
    if (pynn_team_stopped(run->team)) {
        return pynn_cancelled(error);
    }
    return atomic_load(&job.failed) ? pynn_failure(error) : PYNN_OK;
}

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

static bool has_failed(void *job)
{
    return atomic_load(&((batch_job *)job)->failed);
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
    pynn_context poller = {.should_stop = run.options.should_stop, .user = run.options.user};
    if (!has_failed(job) &&
        (pynn_poll(&poller, &error) != PYNN_OK ||
         pynn_execute(&run, model->prepared.entry, inputs, outputs, NULL, &error) != PYNN_OK) &&
        !atomic_exchange(&job->failed, true)) {
        *job->error = error;
    }
}

static void run_sample_alone(void *argument, size_t task, int32_t thread)
{
    batch_job *job = argument;
    pynn_run run = *job->run;
    run.team = (pynn_team){1};
    if (thread > 0) {
        run.options = (pynn_run_options){.should_stop = has_failed, .user = job};
    }
    run_sample(job, run, (int32_t)task, thread);
}

pynn_status pynn_execute_batch(pynn_run *run, int32_t batch, const pynn_tensor *inputs,
                               const pynn_tensor *outputs, pynn_error *error)
{
    size_t ports = (size_t)run->model->input_count + run->model->output_count;
    batch_job job = {run, inputs, outputs, .error = error};
    job.samples = pynn_alloc(ports * run->team.size, sizeof *job.samples, error);
    PYNN_TRY_POINTER(job.samples, error);
    int32_t spread = run->options.on_step == NULL ? batch - batch % run->team.size : 0;
    pynn_parallel_for(run->team, (size_t)spread, run_sample_alone, &job);
    for (int32_t index = spread; index < batch; index++) {
        run_sample(&job, *run, index, 0);
    }
    pynn_free(job.samples);
    return has_failed(&job) ? pynn_failure(error) : PYNN_OK;
}

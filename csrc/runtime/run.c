/* The entry points of a call: checking the caller's tensors, and claiming threads and state. */
#include "runtime/stream.h"

enum { FEW_PORTS = 8 };

static pynn_status refuse_input(const pynn_port *port, const pynn_tensor *input, pynn_error *error)
{
    return pynn_fail(error, PYNN_ERROR_INPUT, "input '%.200s' is %s %s, expected %s %s", port->name,
                     pynn_dtype_name(input->dtype), pynn_shape_text(&input->shape).text,
                     pynn_dtype_name(port->tensor.dtype),
                     pynn_shape_text(&port->tensor.shape).text);
}

/* `*batch` is 1 unless the inputs are several samples, or none, for a model made for one. */
static pynn_status check_inputs(const pynn_model *model, const pynn_tensor *inputs, int32_t *batch,
                                pynn_error *error)
{
    *batch = model->takes_batches && inputs[0].shape.rank > 0 ? inputs[0].shape.dims[0] : 1;
    for (int32_t i = 0; i < model->input_count; i++) {
        const pynn_port *port = &model->inputs[i];
        pynn_shape allowed = port->tensor.shape;
        if (model->takes_batches) {
            allowed.dims[0] = *batch;
        }
        PYNN_TRY(pynn_shape_check(&inputs[i].shape, error));
        if (inputs[i].dtype != port->tensor.dtype || !pynn_shape_is_known(&inputs[i].shape) ||
            !pynn_shape_merge(&allowed, &inputs[i].shape, NULL)) {
            refuse_input(port, &inputs[i], error);
            return *batch == 1 || i == 0
                       ? PYNN_ERROR_INPUT
                       : pynn_error_append(error, " with a batch of %d, like the first input",
                                           *batch);
        }
    }
    return PYNN_OK;
}

static pynn_status check_memory(const pynn_tensor *tensors, const pynn_port *ports, int32_t count,
                                bool required, pynn_error *error)
{
    for (int32_t i = 0; i < count; i++) {
        size_t alignment = pynn_dtype_size(ports[i].tensor.dtype);
        alignment /= ports[i].tensor.dtype == PYNN_COMPLEX64 ? 2 : 1;
        if ((required && tensors[i].data == NULL) ||
            ((uintptr_t)tensors[i].data & (alignment - 1)) != 0) {
            return pynn_fail(error, PYNN_ERROR_INPUT,
                             "the data of '%.200s' is missing or not aligned to its type",
                             ports[i].name);
        }
    }
    return PYNN_OK;
}

/* A layer that refuses the shapes of one call has been given the wrong input. */
static pynn_status blame_inputs(const pynn_model *model, pynn_status status, pynn_error *error)
{
    if (status != PYNN_ERROR_VALIDATION) {
        return status;
    }
    error->status = PYNN_ERROR_INPUT;
    if (model->prepared.carried.count > 0) {
        pynn_error_append(error, "; they must suit the carried state, which reset() empties");
    }
    return pynn_error_prefix(error, "the model cannot run on these inputs: ");
}

static pynn_status describe_outputs(pynn_model *model, const pynn_tensor *inputs,
                                    pynn_tensor *outputs, pynn_error *error)
{
    struct pynn_cached_plan *cached;
    const pynn_plan *plan;
    PYNN_TRY(pynn_plan_borrow(model, model->prepared.entry, inputs, &cached, &plan, error));
    for (int32_t i = 0; i < model->output_count; i++) {
        outputs[i] = plan->program.tensors[plan->program.outputs[i]];
        outputs[i].data = NULL;
    }
    pynn_plan_return(cached);
    return PYNN_OK;
}

static pynn_status describe_batch(pynn_model *model, int32_t batch, const pynn_tensor *inputs,
                                  pynn_tensor *outputs, pynn_error *error)
{
    pynn_tensor *sample = pynn_alloc(model->input_count, sizeof *sample, error);
    PYNN_TRY_POINTER(sample, error);
    for (int32_t i = 0; i < model->input_count; i++) {
        sample[i] = inputs[i];
        sample[i].shape.dims[0] = 1;
    }
    pynn_status status = describe_outputs(model, sample, outputs, error);
    pynn_free(sample);
    PYNN_TRY(status);
    for (int32_t i = 0; i < model->output_count; i++) {
        pynn_shape *shape = &outputs[i].shape;
        if (!pynn_shape_is_known(shape)) {
            *shape = model->outputs[i].tensor.shape;
        }
        if (!pynn_shape_is_known(shape) || shape->rank < 1 || shape->dims[0] != 1) {
            return pynn_fail(error, PYNN_ERROR_INPUT,
                             "the shape of output '%.200s' depends on the values, so the model "
                             "takes one sample at a time",
                             model->outputs[i].name);
        }
        shape->dims[0] = batch;
        PYNN_TRY(pynn_shape_check(shape, error));
    }
    return PYNN_OK;
}

static pynn_status describe_carrying(pynn_stream *stream, const pynn_tensor *inputs,
                                     pynn_tensor *outputs, pynn_error *error)
{
    PYNN_TRY(pynn_stream_claim(stream, stream->model, error));
    pynn_status status = pynn_carry_list_inputs(stream, inputs, &inputs, error);
    status = status == PYNN_OK ? describe_outputs(stream->model, inputs, outputs, error) : status;
    pynn_stream_yield(stream);
    return status;
}

pynn_status pynn_model_plan(pynn_model *model, const pynn_tensor *inputs, pynn_tensor *outputs,
                            pynn_error *error)
{
    return pynn_stream_plan(model->stream, inputs, outputs, error);
}

pynn_status pynn_stream_plan(pynn_stream *stream, const pynn_tensor *inputs, pynn_tensor *outputs,
                             pynn_error *error)
{
    pynn_model *model = stream->model;
    int32_t batch;
    PYNN_TRY(check_inputs(model, inputs, &batch, error));
    pynn_status status = model->prepared.carried.count > 0
                             ? describe_carrying(stream, inputs, outputs, error)
                         : batch == 1 ? describe_outputs(model, inputs, outputs, error)
                                      : describe_batch(model, batch, inputs, outputs, error);
    PYNN_TRY(blame_inputs(model, status, error));
    /* The caller is about to allocate them. */
    size_t bytes = 0;
    for (int32_t i = 0; i < model->output_count; i++) {
        bytes += pynn_tensor_bytes(&outputs[i]);
    }
    return pynn_model_find_room(model, bytes, error);
}

static pynn_status run_batch(pynn_run *run, int32_t batch, const pynn_tensor *inputs,
                             pynn_tensor *outputs, pynn_error *error)
{
    pynn_model *model = run->model;
    pynn_tensor *infos = pynn_alloc(model->output_count, sizeof *infos, error);
    PYNN_TRY_POINTER(infos, error);
    pynn_status status = describe_batch(model, batch, inputs, infos, error);
    for (int32_t i = 0; status == PYNN_OK && i < model->output_count; i++) {
        status = pynn_provide_output(model, i, &infos[i], &outputs[i], NULL, error);
    }
    pynn_free(infos);
    return status == PYNN_OK ? pynn_execute_batch(run, batch, inputs, outputs, error) : status;
}

static pynn_status run_claimed(pynn_model *model, int32_t batch, const pynn_tensor *inputs,
                               pynn_tensor *outputs, const pynn_run_options *options,
                               pynn_error *error)
{
    pynn_run run = {.model = model, .options = options != NULL ? *options : (pynn_run_options){0}};
    bool stateful = pynn_model_is_stateful(model);
    if (stateful) {
        run.options.stream = run.options.stream != NULL ? run.options.stream : model->stream;
        PYNN_TRY(pynn_stream_claim(run.options.stream, model, error));
    }
    pynn_spares_begin_call(&model->spares);
    pynn_watch watch = {run.options.should_stop, run.options.user};
    run.team = pynn_team_acquire(model->prepared.threads, &watch);
    pynn_status status =
        model->prepared.carried.count > 0 ? pynn_execute_carrying(&run, inputs, outputs, error)
        : batch == 1 ? pynn_execute(&run, model->prepared.entry, inputs, outputs, NULL, error)
                     : run_batch(&run, batch, inputs, outputs, error);
    pynn_team_release(run.team);
    pynn_spares_end_call(&model->spares);
    if (stateful) {
        pynn_stream_yield(run.options.stream);
    }
    return blame_inputs(model, status, error);
}

/* Works on a copy of `outputs`, so that a failure can free what was allocated and leave them be. */
static pynn_status run_allocating(pynn_model *model, int32_t batch, const pynn_tensor *inputs,
                                  pynn_tensor *outputs, const pynn_run_options *options,
                                  pynn_error *error)
{
    int32_t count = model->output_count;
    pynn_tensor few[FEW_PORTS];
    pynn_tensor *results = count <= FEW_PORTS ? few : pynn_alloc(count, sizeof *results, error);
    PYNN_TRY_POINTER(results, error);
    for (int32_t i = 0; i < count; i++) {
        results[i] = outputs[i];
    }
    pynn_status status = run_claimed(model, batch, inputs, results, options, error);
    for (int32_t i = 0; i < count; i++) {
        if (status == PYNN_OK) {
            outputs[i] = results[i];
        } else if (outputs[i].data == NULL) {
            pynn_free(results[i].data);
        }
    }
    if (results != few) {
        pynn_free(results);
    }
    return status;
}

pynn_status pynn_model_run(pynn_model *model, const pynn_tensor *inputs, pynn_tensor *outputs,
                           const pynn_run_options *options, pynn_error *error)
{
    if (model->prepared.weights.only_counts) {
        return pynn_fail(error, PYNN_ERROR_INPUT, "the model is a preview, without weights");
    }
    int32_t batch;
    PYNN_TRY(check_inputs(model, inputs, &batch, error));
    PYNN_TRY(check_memory(inputs, model->inputs, model->input_count, true, error));
    PYNN_TRY(check_memory(outputs, model->outputs, model->output_count, false, error));
    for (int32_t i = 0; i < model->output_count; i++) {
        if (outputs[i].data == NULL) {
            return run_allocating(model, batch, inputs, outputs, options, error);
        }
    }
    return run_claimed(model, batch, inputs, outputs, options, error);
}

/* Running a subgraph: binding the caller's memory, going through the steps, delivering outputs. */
#include "base/limits.h"
#include "runtime/model.h"

#include <string.h>

pynn_status pynn_provide_output(pynn_model *model, int32_t index, const pynn_tensor *info,
                                pynn_tensor *output, pynn_region *results, pynn_error *error)
{
    if (output->data != NULL) {
        if (output->dtype == info->dtype && pynn_shape_equal(&output->shape, &info->shape)) {
            return PYNN_OK;
        }
        return pynn_fail(error, PYNN_ERROR_INPUT, "output %d is %s %s, but its buffer is %s %s",
                         index, pynn_dtype_name(info->dtype), pynn_shape_text(&info->shape).text,
                         pynn_dtype_name(output->dtype), pynn_shape_text(&output->shape).text);
    }
    size_t bytes = pynn_tensor_bytes(info);
    *output = *info;
    if (results != NULL) {
        output->data = pynn_region_reserve(results, bytes, 1, error);
    } else {
        /* It must fit the limit, but from now on it is the caller's. */
        output->data = NULL;
        PYNN_TRY(pynn_model_find_room(model, bytes, error));
        output->data = pynn_alloc(bytes, 1, error);
    }
    PYNN_TRY_POINTER(output->data, error);
    return PYNN_OK;
}

static void free_if_on_heap(pynn_frame *frame, int32_t t)
{
    pynn_tensor *tensor = &frame->program.tensors[t];
    if (frame->plan->places[t].location == PYNN_ON_HEAP && tensor->data != NULL) {
        pynn_spares_give(&frame->model->spares, tensor->data);
        tensor->data = NULL;
    }
}

typedef void tensor_action(pynn_frame *frame, int32_t tensor, int32_t step);

static void for_each_tensor(pynn_frame *frame, int32_t s, tensor_action *action)
{
    const pynn_step *step = &frame->plan->steps[s];
    for (int32_t n = 0; n < step->operation.node_count; n++) {
        const pynn_node *node = &frame->program.nodes[step->first_node + n];
        for (int32_t i = 0; i < node->input_count; i++) {
            if (node->inputs[i] != NULL) {
                action(frame, pynn_program_index(&frame->program, node->inputs[i]), s);
            }
        }
        for (int32_t i = 0; i < node->output_count; i++) {
            action(frame, pynn_program_index(&frame->program, node->outputs[i]), s);
        }
    }
}

static void free_if_dead(pynn_frame *frame, int32_t tensor, int32_t step)
{
    if (frame->plan->places[tensor].last_step == step) {
        free_if_on_heap(frame, tensor);
    }
}

/* Under AddressSanitizer, the arena is poisoned but for what the current step may touch. */
static void expose(pynn_frame *frame, int32_t t, int32_t step)
{
    (void)step;
    if (PYNN_RED_ZONE > 0 && frame->plan->places[t].location == PYNN_IN_ARENA) {
        pynn_unpoison(frame->program.tensors[t].data, frame->plan->places[t].span);
    }
}

static void cover(pynn_frame *frame, int32_t t, int32_t step)
{
    (void)step;
    if (frame->plan->places[t].location == PYNN_IN_ARENA) {
        pynn_poison(frame->program.tensors[t].data, frame->plan->places[t].span);
    }
}

static pynn_status run_step(pynn_run *run, pynn_frame *frame, int32_t s, pynn_error *error)
{
    const pynn_step *step = &frame->plan->steps[s];
    if (PYNN_RED_ZONE > 0) {
        for_each_tensor(frame, s, expose);
        pynn_unpoison(frame->arena + step->scratch_offset, step->operation.scratch_bytes);
    }
    const char *kernel;
    PYNN_TRY(run->options.on_step != NULL ? pynn_profile_step(run, frame, step, error)
                                          : pynn_execute_step(run, frame, step, &kernel, error));
    if (step->kind == PYNN_STEP_LATE) {
        pynn_region_rewind(&frame->scratch);
        for_each_tensor(frame, s, free_if_dead);
    }
    if (PYNN_RED_ZONE > 0) {
        for_each_tensor(frame, s, cover);
        pynn_poison(frame->arena + step->scratch_offset, step->operation.scratch_bytes);
    }
    return PYNN_OK;
}

static pynn_status bind(pynn_run *run, pynn_frame *frame, const pynn_tensor *inputs,
                        pynn_tensor *outputs, pynn_region *results, pynn_error *error)
{
    const pynn_plan *plan = frame->plan;
    for (int32_t i = 0; i < plan->program.output_count; i++) {
        const pynn_tensor *planned = &plan->program.tensors[plan->program.outputs[i]];
        if (pynn_shape_is_known(&planned->shape)) {
            PYNN_TRY(pynn_provide_output(run->model, i, planned, &outputs[i], results, error));
        }
    }
    for (int32_t i = 0; i < plan->callers_tensor_count; i++) {
        const pynn_place *place = &plan->places[plan->callers_tensors[i]];
        const pynn_tensor *port = place->location == PYNN_IN_INPUT ? inputs : outputs;
        frame->program.tensors[plan->callers_tensors[i]].data =
            (char *)port[place->port].data + place->offset;
    }
    return PYNN_OK;
}

/* Copies the outputs that were not computed in the caller's memory. */
static pynn_status deliver(pynn_run *run, pynn_frame *frame, pynn_tensor *outputs,
                           pynn_region *results, pynn_error *error)
{
    for (int32_t i = 0; i < frame->program.output_count; i++) {
        int32_t t = frame->program.outputs[i];
        const pynn_tensor *result = &frame->program.tensors[t];
        if (result->data != outputs[i].data) {
            PYNN_TRY(pynn_provide_output(run->model, i, result, &outputs[i], results, error));
            expose(frame, t, 0);
            memcpy(outputs[i].data, result->data, pynn_tensor_bytes(result));
        }
    }
    for (int32_t i = 0; i < frame->program.output_count; i++) {
        free_if_on_heap(frame, frame->program.outputs[i]);
    }
    return PYNN_OK;
}

static pynn_status run_steps(pynn_run *run, pynn_frame *frame, const pynn_tensor *inputs,
                             pynn_tensor *outputs, pynn_region *results, pynn_error *error)
{
    PYNN_TRY(bind(run, frame, inputs, outputs, results, error));
    for (int32_t s = 0; s < frame->plan->step_count; s++) {
        if (s > 0 && frame->plan->steps[s].kind == PYNN_STEP_VIEW && run->options.on_step == NULL) {
            continue;
        }
        if ((s > 0 || run->depth > 1) && pynn_team_should_stop(run->team, 0)) {
            return pynn_cancelled(error);
        }
        PYNN_TRY(run_step(run, frame, s, error));
    }
    return PYNN_OK;
}

/* Borrows the frame of a plan's sequel, whose inputs are then `*handed`. */
static pynn_status hand_over(pynn_frame *frame, const pynn_tensor **handed, pynn_frame **next,
                             pynn_error *error)
{
    const pynn_program *sequel = &frame->plan->sequel;
    pynn_tensor *inputs =
        pynn_region_reserve(&frame->scratch, sequel->input_count, sizeof *inputs, error);
    PYNN_TRY_POINTER(inputs, error);
    for (int32_t i = 0; i < sequel->input_count; i++) {
        expose(frame, sequel->inputs[i], 0);
        inputs[i] = frame->program.tensors[sequel->inputs[i]];
    }
    *handed = inputs;
    PYNN_TRY(pynn_frame_borrow_sequel(frame, inputs, next, error));
    (*next)->prequel = frame;
    return PYNN_OK;
}

/* Frees what a frame has on the heap when it has not delivered it. */
static void abandon(pynn_frame *frame)
{
    pynn_region_rewind(&frame->scratch);
    for (int32_t t = 0; t < frame->program.tensor_count; t++) {
        free_if_on_heap(frame, t);
    }
}

pynn_status pynn_execute_frame(pynn_run *run, pynn_frame *frame, const pynn_tensor *inputs,
                               pynn_tensor *outputs, pynn_region *results, pynn_error *error)
{
    run->depth++;
    pynn_frame *last = frame;
    pynn_status status = run_steps(run, frame, inputs, outputs, results, error);
    while (status == PYNN_OK && last->plan->sequel.node_count > 0) {
        pynn_frame *next;
        status = hand_over(last, &inputs, &next, error);
        if (status == PYNN_OK) {
            last = next;
            status = run_steps(run, last, inputs, outputs, results, error);
        }
    }
    status = status == PYNN_OK ? deliver(run, last, outputs, results, error) : status;
    run->depth--;
    if (status != PYNN_OK) {
        abandon(last);
    }
    while (last != frame) {
        pynn_frame *prequel = last->prequel;
        pynn_frame_return(last);
        abandon(prequel);
        last = prequel;
    }
    return status;
}

pynn_status pynn_execute(pynn_run *run, int32_t subgraph, const pynn_tensor *inputs,
                         pynn_tensor *outputs, pynn_region *results, pynn_error *error)
{
    if (run->depth > PYNN_MAX_NESTING) {
        return pynn_fail(error, PYNN_ERROR_LIMIT, "subgraphs call each other more than %d deep",
                         PYNN_MAX_NESTING);
    }
    pynn_frame *frame;
    PYNN_TRY(pynn_frame_borrow(run->model, subgraph, inputs, &frame, error));
    pynn_status status = pynn_execute_frame(run, frame, inputs, outputs, results, error);
    pynn_frame_return(frame);
    return status;
}

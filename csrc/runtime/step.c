/* Running one step, and the services that its reference kernel may call. */
#include "base/integers.h"
#include "graph/side_effects.h"
#include "layers/control/control.h"
#include "operators/unplanned.h"
#include "runtime/rooms.h"
#include "runtime/stream.h"

#include <string.h>

typedef struct {
    pynn_context context; /* first, as the services are handed its address */
    pynn_run *run;
} step_context;

static pynn_run *run_of(pynn_context *context)
{
    return ((step_context *)context)->run;
}

static pynn_status allocate_on_heap(pynn_run *run, pynn_tensor *tensor, pynn_error *error)
{
    tensor->data = pynn_model_take(run->model, pynn_tensor_bytes(tensor), error);
    PYNN_TRY_POINTER(tensor->data, error);
    return PYNN_OK;
}

static pynn_status allocate(pynn_context *context, pynn_tensor *output, const pynn_shape *shape,
                            pynn_error *error)
{
    if (output->data != NULL) {
        return pynn_shape_equal(&output->shape, shape)
                   ? PYNN_OK
                   : pynn_fail(error, PYNN_ERROR_VALIDATION,
                               "a result has the shape %s, expected %s",
                               pynn_shape_text(shape).text, pynn_shape_text(&output->shape).text);
    }
    output->shape = *shape;
    PYNN_TRY(pynn_tensor_check(output, error));
    return allocate_on_heap(run_of(context), output, error);
}

static const pynn_tensor *read_variable(pynn_context *context, int32_t variable)
{
    return pynn_stream_read(run_of(context)->options.stream, variable);
}

static pynn_status assign(pynn_context *context, int32_t variable, const pynn_tensor *value,
                          pynn_error *error)
{
    return pynn_stream_assign(run_of(context)->options.stream, variable, value, error);
}

static pynn_status invoke(pynn_context *context, int32_t subgraph, const pynn_tensor *inputs,
                          pynn_tensor *outputs, pynn_region *results, pynn_error *error)
{
    pynn_run *run = run_of(context);
    for (int32_t i = 0; i < run->model->prepared.units[subgraph].program.output_count; i++) {
        outputs[i].data = NULL;
    }
    return pynn_execute(run, subgraph, inputs, outputs, results, error);
}

static pynn_status run_reference(pynn_run *run, pynn_frame *frame, const pynn_node *node,
                                 const char **kernel, pynn_error *error)
{
    static const pynn_services services = {allocate, read_variable, assign, invoke};
    if (node->type->traits.subgraphs[0] != 0) {
        *kernel = "control_flow";
    }
    step_context step = {{&frame->scratch, &services, run->team.watch}, run};
    const pynn_unplanned_operator *fast = pynn_find_unplanned_operator(node);
    if (fast != NULL && run->model->prepared.backend != NULL) {
        *kernel = fast->kernel;
        pynn_status status = fast->run(node, &step.context, error);
        pynn_region_rewind(&frame->scratch);
        return status;
    }
    return pynn_node_run(node, &step.context, error);
}

static bool accepts(const pynn_operation *operation, const pynn_node *node)
{
    return operation->accepts == NULL || operation->accepts(operation->plan, node);
}

static pynn_status run_operator(const pynn_operation *operation, pynn_execution execution,
                                const char **kernel, pynn_error *error)
{
    *kernel = operation->kernel;
    operation->run(operation->plan, &execution);
    return pynn_team_stopped(execution.team) ? pynn_cancelled(error) : PYNN_OK;
}

/* Applies the shape rule and the check again, now that every shape and value is there. Outputs
 * with a place in the plan must keep their shapes. */
static pynn_status settle(pynn_frame *frame, int32_t n, pynn_error *error)
{
    const pynn_node *node = &frame->program.nodes[n];
    pynn_status status = pynn_settle_node(node, &frame->scratch, error);
    for (int32_t i = 0; i < node->output_count; i++) {
        const pynn_shape *planned = &frame->plan->program.nodes[n].outputs[i]->shape;
        pynn_shape found = node->outputs[i]->shape;
        if (!pynn_shape_merge(planned, &found, &node->outputs[i]->shape)) {
            node->outputs[i]->shape = *planned;
            status =
                pynn_node_bad_value(node, error, "output %d would have the shape %s, expected %s",
                                    i, pynn_shape_text(&found).text, pynn_shape_text(planned).text);
        }
    }
    if (status == PYNN_ERROR_VALIDATION) {
        status = error->status = PYNN_ERROR_INPUT;
    }
    return status;
}

/* Plans an operator for this one run. Meanwhile the node shows only its constants' data. */
static pynn_status plan_late_operator(pynn_run *run, pynn_frame *frame, int32_t n,
                                      pynn_operation *operation, pynn_error *error)
{
    const pynn_node *node = &frame->program.nodes[n];
    size_t count = (size_t)node->input_count + node->output_count;
    struct {
        pynn_tensor *tensor;
        void *data;
    } *hidden = pynn_region_alloc(&frame->scratch, count, sizeof *hidden, error);
    PYNN_TRY_POINTER(hidden, error);
    for (int32_t i = 0; i < (int32_t)count; i++) {
        const pynn_tensor *tensor = pynn_node_operand(node, i);
        if (tensor != NULL) {
            int32_t t = pynn_program_index(&frame->program, tensor);
            hidden[i].tensor = &frame->program.tensors[t];
            hidden[i].data = tensor->data;
            hidden[i].tensor->data = frame->plan->program.tensors[t].data;
        }
    }
    pynn_offer offer = pynn_make_offer(&run->model->prepared, frame->subgraph, &frame->program, n,
                                       1, &frame->scratch);
    pynn_status status = offer.count > 0 ? pynn_choose_operator(&offer, operation, error) : PYNN_OK;
    while (count-- > 0) {
        if (hidden[count].tensor != NULL) {
            hidden[count].tensor->data = hidden[count].data;
        }
    }
    return status;
}

static void join(const pynn_node *node)
{
    unsigned char *next = node->outputs[0]->data;
    for (int32_t i = 0; i < node->input_count; i++) {
        size_t bytes = pynn_tensor_bytes(node->inputs[i]);
        if (bytes > 0 && node->inputs[i]->data != next) {
            memcpy(next, node->inputs[i]->data, bytes);
        }
        next += bytes;
    }
}

/* What would have been a view or a join, had its shapes and parameters been known, needs no
 * operator. Nor does an empty output. */
static bool copy_directly(const pynn_run *run, const pynn_node *node, const char **kernel)
{
    if (run->model->prepared.backend == NULL || node->output_count != 1 ||
        node->outputs[0]->data == NULL || pynn_has_side_effects(node)) {
        return false;
    }
    size_t bytes = pynn_tensor_bytes(node->outputs[0]);
    size_t offset;
    if (bytes == 0) {
        *kernel = "skipped";
    } else if (pynn_node_views(node, &offset)) {
        *kernel = "copy";
        memcpy(node->outputs[0]->data, (const char *)node->inputs[0]->data + offset, bytes);
    } else if (pynn_node_joins(node)) {
        *kernel = "join";
        join(node);
    } else {
        return false;
    }
    return true;
}

static pynn_status run_late(pynn_run *run, pynn_frame *frame, int32_t n, const char **kernel,
                            pynn_error *error)
{
    const pynn_node *node = &frame->program.nodes[n];
    PYNN_TRY(settle(frame, n, error));
    for (int32_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i]->data == NULL && pynn_shape_is_known(&node->outputs[i]->shape)) {
            PYNN_TRY(allocate_on_heap(run, node->outputs[i], error));
        }
    }
    if (copy_directly(run, node, kernel)) {
        return PYNN_OK;
    }
    pynn_operation operation = {0};
    PYNN_TRY(plan_late_operator(run, frame, n, &operation, error));
    if (operation.run != NULL && accepts(&operation, node)) {
        void *scratch = pynn_region_reserve(
            &frame->scratch, pynn_size_add(operation.scratch_bytes, PYNN_ALIGNMENT), 1, error);
        PYNN_TRY_POINTER(scratch, error);
        return run_operator(&operation, (pynn_execution){node, scratch, run->team}, kernel, error);
    }
    if ((node->type->flags & PYNN_SIDE_EFFECTS) != 0 || pynn_node_outputs_known(node)) {
        PYNN_TRY(run_reference(run, frame, node, kernel, error));
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i]->data == NULL) {
            return pynn_node_invalid(node, error, "the shape of output %d cannot be determined", i);
        }
    }
    return PYNN_OK;
}

static void copy_state(const pynn_stream *stream, const pynn_node *node)
{
    const pynn_variable_access *access = node->descriptor;
    const pynn_tensor *value = pynn_stream_read(stream, access->variable);
    if (node->output_count > 0) {
        memcpy(node->outputs[0]->data, value->data, pynn_tensor_bytes(value));
    } else {
        memcpy(value->data, node->inputs[0]->data, pynn_tensor_bytes(value));
    }
}

static bool was_called(const pynn_stream *stream, const pynn_node *node)
{
    const pynn_call_once *once = node->descriptor;
    return *(const uint8_t *)pynn_stream_read(stream, once->variable)->data != 0;
}

pynn_status pynn_execute_step(pynn_run *run, pynn_frame *frame, const pynn_step *step,
                              const char **kernel, pynn_error *error)
{
    const pynn_node *node = &frame->program.nodes[step->first_node];
    pynn_execution execution = {node, frame->arena + step->scratch_offset, run->team, run->rooms,
                                run->room_count};
    *kernel = "reference";
    switch (step->kind) {
    case PYNN_STEP_OPERATOR:
        if (accepts(&step->operation, node)) {
            return run_operator(&step->operation, execution, kernel, error);
        }
        if (step->operation.grows || step->operation.roomy_inputs != 0) {
            pynn_context context = {&frame->scratch, NULL, run->team.watch};
            return pynn_run_on_copies(&execution, &context, error);
        }
        break;
    case PYNN_STEP_APPEND:
        *kernel = "append";
        pynn_append_in_place(&execution, step->operation.grown_axis);
        return PYNN_OK;
    case PYNN_STEP_VIEW:
        *kernel = "view";
        return PYNN_OK;
    case PYNN_STEP_JOIN:
        *kernel = "join";
        join(node);
        return PYNN_OK;
    case PYNN_STEP_STATE:
        *kernel = "state_copy";
        copy_state(run->options.stream, node);
        return PYNN_OK;
    case PYNN_STEP_ONCE:
        if (!was_called(run->options.stream, node)) {
            break;
        }
        *kernel = "skipped";
        return PYNN_OK;
    case PYNN_STEP_LATE:
        return run_late(run, frame, step->first_node, kernel, error);
    case PYNN_STEP_CHECKED:
        PYNN_TRY(settle(frame, step->first_node, error));
        if (copy_directly(run, node, kernel)) {
            return PYNN_OK;
        }
        break;
    case PYNN_STEP_REFERENCE:
        break;
    }
    return run_reference(run, frame, node, kernel, error);
}

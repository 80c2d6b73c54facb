/* Calling a model that carries outputs back to its inputs (compiler/carry.h). A state that the plan
 * lengthens in place is given room to grow. Any other is written to a spare, which then takes its
 * place. Neither is copied from call to call. */
#include "base/integers.h"
#include "base/limits.h"
#include "runtime/stream.h"

enum { LEAST_GROWTH = 16 }; /* entries along the axis */

static pynn_state *carried_states(pynn_stream *stream)
{
    return &stream->states[pynn_first_carried(stream->model)];
}

/* Lists the caller's inputs and the states. One that has not begun has no data. Returns whether a
 * shape took the batch. */
static bool list_inputs(pynn_stream *stream, const pynn_tensor *inputs, int32_t batch)
{
    const pynn_model *model = stream->model;
    bool batched = false;
    for (int32_t i = 0; i < model->input_count; i++) {
        stream->inputs[i] = inputs[i];
    }
    for (int32_t i = 0; i < model->prepared.carried.count; i++) {
        pynn_tensor *state = &stream->inputs[model->input_count + i];
        *state = carried_states(stream)[i].value;
        if (state->data == NULL) {
            state->shape = model->prepared.carried.starts[i];
            for (int32_t axis = 0; axis < state->shape.rank; axis++) {
                state->shape.dims[axis] =
                    state->shape.dims[axis] < 0 ? batch : state->shape.dims[axis];
            }
            batched = true;
        }
    }
    return batched;
}

static pynn_status try_planning(pynn_stream *stream, pynn_error *error)
{
    pynn_model *model = stream->model;
    for (int32_t i = 0; i < model->prepared.carried.count; i++) {
        PYNN_TRY(pynn_shape_check(&stream->inputs[model->input_count + i].shape, error));
    }
    struct pynn_cached_plan *cached;
    const pynn_plan *plan;
    PYNN_TRY(pynn_plan_borrow(model, model->prepared.entry, stream->inputs, &cached, &plan, error));
    pynn_plan_return(cached);
    return PYNN_OK;
}

/* The batch is the first axis of the first input or, in a model that puts time first, its second.
 */
pynn_status pynn_carry_list_inputs(pynn_stream *stream, const pynn_tensor *inputs,
                                   const pynn_tensor **all, pynn_error *error)
{
    *all = stream->inputs;
    int32_t first = 0;
    while (first < stream->model->input_count && inputs[first].shape.rank == 0) {
        first++;
    }
    pynn_shape leading =
        first < stream->model->input_count ? inputs[first].shape : (pynn_shape){1, {1}};
    if (!list_inputs(stream, inputs, leading.dims[0])) {
        return PYNN_OK;
    }
    pynn_status status = try_planning(stream, error);
    if (status == PYNN_ERROR_VALIDATION && leading.rank > 1) {
        pynn_error ignored;
        list_inputs(stream, inputs, leading.dims[1]);
        status = try_planning(stream, &ignored) == PYNN_OK ? PYNN_OK : status;
    }
    return status;
}

/* How much more than `bytes` to take: half as much, but only a share of what the limit leaves. */
static size_t spare_bytes(const pynn_model *model, size_t bytes)
{
    const pynn_budget *budget = &model->prepared.budget;
    size_t left = budget->limit - atomic_load(&budget->used);
    size_t share = (left > bytes ? left - bytes : 0) / 4 / (size_t)model->prepared.carried.count;
    return bytes / 2 < share ? bytes / 2 : share;
}

static pynn_shape ample_room(const pynn_model *model, const pynn_tensor *next, int32_t axis)
{
    pynn_tensor entry = *next;
    entry.shape.dims[axis] = 1;
    size_t entry_bytes = pynn_tensor_bytes(&entry);
    pynn_shape room = next->shape;
    if (entry_bytes > 0) {
        size_t bytes = pynn_size_add(pynn_tensor_bytes(next), entry_bytes * 2 * LEAST_GROWTH);
        int64_t wanted = room.dims[axis] + (int64_t)(spare_bytes(model, bytes) / entry_bytes);
        room.dims[axis] = (int32_t)pynn_min(wanted, PYNN_MAX_ELEMENTS / pynn_elements(&entry));
    }
    return room;
}

/* Whether a room holds `shape`, and differs from it along no other axis. */
static bool has_room(pynn_shape room, const pynn_shape *shape, int32_t axis)
{
    if (room.dims[axis] < shape->dims[axis]) {
        return false;
    }
    room.dims[axis] = shape->dims[axis];
    return pynn_shape_equal(&room, shape);
}

static pynn_status provide_spare(pynn_model *model, pynn_state *state, size_t bytes,
                                 pynn_error *error)
{
    if (state->spare.data != NULL && bytes <= state->spare.bytes) {
        return PYNN_OK;
    }
    pynn_state_memory_destroy(model, &state->spare);
    bool grows = bytes > pynn_tensor_bytes(&state->value);
    return pynn_state_memory_create(model, bytes + (grows ? spare_bytes(model, bytes) / 2 : 0),
                                    &state->spare, error);
}

/* Readies one state for a call, and says where its next value goes, if that has a known shape. */
static pynn_status house(pynn_run *run, const pynn_plan *plan, int32_t index, pynn_error *error)
{
    pynn_model *model = run->model;
    pynn_stream *stream = run->options.stream;
    int32_t variable = pynn_first_carried(model) + index;
    pynn_state *state = &stream->states[variable];
    pynn_tensor *input = &stream->inputs[model->input_count + index];
    pynn_tensor *next = &stream->outputs[model->output_count + index];
    pynn_growth growth = plan->growth_count > 0 ? plan->growths[index] : (pynn_growth){0};
    *next = plan->program.tensors[plan->program.outputs[model->output_count + index]];
    next->data = NULL;
    PYNN_TRY(pynn_stream_check(stream, variable, next, error));
    if (state->value.data == NULL) {
        PYNN_TRY(pynn_stream_zero(stream, variable, &input->shape, error));
    }
    if (growth.in_place && !pynn_shape_equal(&next->shape, &input->shape)) {
        if (!has_room(state->room, &next->shape, growth.axis)) {
            pynn_shape room = ample_room(model, next, growth.axis);
            PYNN_TRY(pynn_stream_rehouse(stream, variable, &room, error));
        }
    } else if (!pynn_shape_equal(&state->room, &input->shape)) {
        PYNN_TRY(pynn_stream_rehouse(stream, variable, &input->shape, error));
    }
    input->data = state->value.data;
    if (growth.in_place) {
        pynn_state_memory_destroy(model, &state->spare);
        next->data = input->data;
    } else if (pynn_shape_is_known(&next->shape)) {
        PYNN_TRY(provide_spare(model, state, pynn_tensor_bytes(next), error));
        next->data = state->spare.data;
    }
    if (growth.has_gaps) {
        stream->rooms[run->room_count++] = (pynn_room){input->data, state->room};
    }
    return PYNN_OK;
}

/* Makes a call's result the state. Only one whose shape came late can fail. */
static pynn_status advance(pynn_stream *stream, int32_t index, const pynn_tensor *next,
                           pynn_error *error)
{
    pynn_state *state = &carried_states(stream)[index];
    if (next->data == state->spare.data) {
        pynn_state_memory former = state->memory;
        state->memory = state->spare;
        state->spare = former;
        state->room = next->shape;
    } else if (next->data != state->value.data) {
        return pynn_stream_assign(stream, pynn_first_carried(stream->model) + index, next, error);
    }
    state->value.shape = next->shape;
    state->value.data = next->data;
    return PYNN_OK;
}

static pynn_status run_housed(pynn_run *run, pynn_frame *frame, pynn_error *error)
{
    pynn_stream *stream = run->options.stream;
    int32_t count = run->model->prepared.carried.count;
    for (int32_t i = 0; i < count; i++) {
        PYNN_TRY(house(run, frame->plan, i, error));
    }
    pynn_status status =
        pynn_execute_frame(run, frame, stream->inputs, stream->outputs, NULL, error);
    for (int32_t i = 0; i < count; i++) {
        const pynn_tensor *next = &stream->outputs[run->model->output_count + i];
        const pynn_state *state = &carried_states(stream)[i];
        bool allocated = next->data != state->value.data && next->data != state->spare.data;
        status = status == PYNN_OK ? advance(stream, i, next, error) : status;
        pynn_free(allocated ? next->data : NULL);
    }
    return status;
}

pynn_status pynn_execute_carrying(pynn_run *run, const pynn_tensor *inputs, pynn_tensor *outputs,
                                  pynn_error *error)
{
    pynn_model *model = run->model;
    pynn_stream *stream = run->options.stream;
    PYNN_TRY(pynn_carry_list_inputs(stream, inputs, &inputs, error));
    pynn_frame *frame;
    PYNN_TRY(pynn_frame_borrow(model, model->prepared.entry, inputs, &frame, error));
    for (int32_t i = 0; i < model->output_count; i++) {
        stream->outputs[i] = outputs[i];
    }
    run->rooms = stream->rooms;
    pynn_status status = run_housed(run, frame, error);
    pynn_frame_return(frame);
    for (int32_t i = 0; i < model->output_count; i++) {
        outputs[i] = stream->outputs[i];
    }
    return status;
}

/* Streams: the values of a model's variables. */
#include "runtime/stream.h"

#include "base/lasting.h"
#include "base/os/lock.h"
#include "runtime/rooms.h"
#include "tensor/elements.h"

#include <string.h>

static const pynn_network *network_of(const pynn_stream *stream)
{
    return stream->model->prepared.network;
}

pynn_status pynn_stream_claim(pynn_stream *stream, const pynn_model *model, pynn_error *error)
{
    if (stream->model != model) {
        return pynn_fail(error, PYNN_ERROR_INPUT, "the stream belongs to another model");
    }
    if (atomic_exchange(&stream->claim, pynn_process_generation()) == pynn_process_generation()) {
        return pynn_fail(
            error, PYNN_ERROR_INPUT,
            "another call is using this model's state; give each thread a stream of its own");
    }
    return PYNN_OK;
}

void pynn_stream_yield(pynn_stream *stream)
{
    atomic_store(&stream->claim, 0);
}

pynn_status pynn_state_memory_create(pynn_model *model, size_t bytes, pynn_state_memory *memory,
                                     pynn_error *error)
{
    PYNN_TRY(pynn_model_find_room(model, bytes, error));
    void *data = pynn_lasting_alloc(&model->prepared.budget, bytes, error);
    PYNN_TRY_POINTER(data, error);
    atomic_fetch_add(&model->state_bytes, bytes);
    *memory = (pynn_state_memory){data, bytes};
    return PYNN_OK;
}

void pynn_state_memory_destroy(pynn_model *model, pynn_state_memory *memory)
{
    if (memory->data != NULL) {
        atomic_fetch_sub(&model->state_bytes, memory->bytes);
        pynn_lasting_free(&model->prepared.budget, memory->data, memory->bytes);
        *memory = (pynn_state_memory){0};
    }
}

const pynn_tensor *pynn_stream_read(const pynn_stream *stream, int32_t variable)
{
    return &stream->states[variable].value;
}

static void clear(pynn_stream *stream, size_t variable)
{
    pynn_state *state = &stream->states[variable];
    pynn_state_memory_destroy(stream->model, &state->memory);
    pynn_state_memory_destroy(stream->model, &state->spare);
    state->value = network_of(stream)->variables[variable].initial;
    state->value.data = NULL;
}

/* Gives a variable memory for a value like `info`, keeping the old value if that fails. */
static pynn_status reshape(pynn_stream *stream, size_t variable, const pynn_tensor *info,
                           pynn_error *error)
{
    pynn_state *state = &stream->states[variable];
    if (state->memory.data == NULL || state->memory.bytes != pynn_tensor_bytes(info)) {
        pynn_state_memory memory;
        PYNN_TRY(pynn_state_memory_create(stream->model, pynn_tensor_bytes(info), &memory, error));
        clear(stream, variable);
        state->memory = memory;
    }
    state->value.dtype = info->dtype;
    state->value.shape = state->room = info->shape;
    state->value.data = state->memory.data;
    return PYNN_OK;
}

pynn_status pynn_stream_rehouse(pynn_stream *stream, int32_t variable, const pynn_shape *room,
                                pynn_error *error)
{
    pynn_state *state = &stream->states[variable];
    pynn_state_memory memory;
    size_t bytes = pynn_tensor_bytes(&(pynn_tensor){state->value.dtype, *room});
    PYNN_TRY(pynn_state_memory_create(stream->model, bytes, &memory, error));
    pynn_copy_between_rooms(&state->value, &state->room, memory.data, room);
    pynn_state_memory_destroy(stream->model, &state->memory);
    state->memory = memory;
    state->value.data = memory.data;
    state->room = *room;
    return PYNN_OK;
}

static pynn_status refuse(const pynn_variable *declared, const pynn_tensor *value,
                          pynn_error *error)
{
    return pynn_fail(error, PYNN_ERROR_INPUT, "variable '%.200s' is %s %s, but was given %s %s",
                     declared->name, pynn_dtype_name(declared->initial.dtype),
                     pynn_shape_text(&declared->initial.shape).text, pynn_dtype_name(value->dtype),
                     pynn_shape_text(&value->shape).text);
}

pynn_status pynn_stream_check(const pynn_stream *stream, int32_t variable, const pynn_tensor *value,
                              pynn_error *error)
{
    const pynn_variable *declared = &network_of(stream)->variables[variable];
    pynn_dtype dtype = declared->initial.dtype;
    bool suits = (dtype == PYNN_DTYPE_UNKNOWN || dtype == value->dtype) &&
                 pynn_shape_merge(&declared->initial.shape, &value->shape, NULL);
    return suits ? PYNN_OK : refuse(declared, value, error);
}

pynn_status pynn_stream_assign(pynn_stream *stream, int32_t variable, const pynn_tensor *value,
                               pynn_error *error)
{
    if (!pynn_shape_is_known(&value->shape)) {
        return refuse(&network_of(stream)->variables[variable], value, error);
    }
    PYNN_TRY(pynn_stream_check(stream, variable, value, error));
    PYNN_TRY(reshape(stream, (size_t)variable, value, error));
    if (pynn_tensor_bytes(value) > 0) {
        memmove(stream->states[variable].value.data, value->data, pynn_tensor_bytes(value));
    }
    return PYNN_OK;
}

pynn_status pynn_stream_zero(pynn_stream *stream, int32_t variable, const pynn_shape *shape,
                             pynn_error *error)
{
    pynn_dtype dtype = network_of(stream)->variables[variable].initial.dtype;
    PYNN_TRY(reshape(stream, (size_t)variable, &(pynn_tensor){dtype, *shape}, error));
    const pynn_tensor *value = &stream->states[variable].value;
    memset(value->data, 0, pynn_tensor_bytes(value));
    for (int32_t i = 0; pynn_is_quantized(value) && i < pynn_elements(value); i++) {
        pynn_store_integer(value, i, pynn_zero_point(value, pynn_quantized_index(value, i)));
    }
    return PYNN_OK;
}

static pynn_status restart(pynn_stream *stream, size_t variable, pynn_error *error)
{
    const pynn_tensor *initial = &network_of(stream)->variables[variable].initial;
    if (initial->data != NULL) {
        return pynn_stream_assign(stream, (int32_t)variable, initial, error);
    }
    int32_t carried = (int32_t)variable - pynn_first_carried(stream->model);
    const pynn_shape *shape =
        carried >= 0 ? &stream->model->prepared.carried.starts[carried] : &initial->shape;
    if (initial->dtype == PYNN_DTYPE_UNKNOWN || !pynn_shape_is_known(shape)) {
        clear(stream, variable);
        return PYNN_OK;
    }
    return pynn_stream_zero(stream, (int32_t)variable, shape, error);
}

pynn_status pynn_stream_reset(pynn_stream *stream, pynn_error *error)
{
    PYNN_TRY(pynn_stream_claim(stream, stream->model, error));
    pynn_status status = PYNN_OK;
    for (size_t i = 0; status == PYNN_OK && i < network_of(stream)->variable_count; i++) {
        status = restart(stream, i, error);
    }
    pynn_stream_yield(stream);
    return status;
}

static pynn_status furnish(pynn_stream *stream, pynn_error *error)
{
    const pynn_model *model = stream->model;
    size_t carried = (size_t)model->prepared.carried.count;
    if (carried > 0) {
        size_t inputs = (size_t)model->input_count + carried;
        stream->inputs = pynn_region_alloc(&stream->region, inputs + model->output_count + carried,
                                           sizeof(pynn_tensor), error);
        PYNN_TRY_POINTER(stream->inputs, error);
        stream->outputs = stream->inputs + inputs;
        stream->rooms = pynn_region_alloc(&stream->region, carried, sizeof(pynn_room), error);
        PYNN_TRY_POINTER(stream->rooms, error);
    }
    return pynn_stream_reset(stream, error);
}

pynn_status pynn_stream_create(pynn_model *model, pynn_stream **stream, pynn_error *error)
{
    size_t count = model->prepared.network->variable_count;
    *stream = pynn_alloc_zeroed(1, sizeof **stream + count * sizeof(pynn_state), error);
    PYNN_TRY_POINTER(*stream, error);
    (*stream)->model = model;
    if (furnish(*stream, error) != PYNN_OK) {
        pynn_stream_destroy(*stream);
        *stream = NULL;
        return pynn_failure(error);
    }
    return PYNN_OK;
}

void pynn_stream_destroy(pynn_stream *stream)
{
    if (stream != NULL) {
        for (size_t i = 0; i < network_of(stream)->variable_count; i++) {
            clear(stream, i);
        }
        pynn_region_release(&stream->region);
        pynn_free(stream);
    }
}

static pynn_status claim_variable(pynn_stream *stream, size_t variable, pynn_error *error)
{
    if (variable >= network_of(stream)->variable_count) {
        return pynn_fail(error, PYNN_ERROR_INPUT, "the model has no variable %zu", variable);
    }
    return pynn_stream_claim(stream, stream->model, error);
}

pynn_status pynn_stream_get(pynn_stream *stream, size_t variable, pynn_tensor *value,
                            pynn_error *error)
{
    PYNN_TRY(claim_variable(stream, variable, error));
    const pynn_tensor *own = &stream->states[variable].value;
    *value = *own;
    pynn_status status = PYNN_OK;
    if (own->data != NULL) {
        value->data = pynn_alloc(pynn_tensor_bytes(own), 1, error);
        if (value->data != NULL) {
            pynn_copy_between_rooms(own, &stream->states[variable].room, value->data, &own->shape);
        } else {
            status = pynn_failure(error);
        }
    }
    pynn_stream_yield(stream);
    return status;
}

pynn_status pynn_stream_set(pynn_stream *stream, size_t variable, const pynn_tensor *value,
                            pynn_error *error)
{
    PYNN_TRY(pynn_shape_check(&value->shape, error));
    PYNN_TRY(claim_variable(stream, variable, error));
    pynn_status status = value->data != NULL
                             ? pynn_stream_assign(stream, (int32_t)variable, value, error)
                             : restart(stream, variable, error);
    pynn_stream_yield(stream);
    return status;
}

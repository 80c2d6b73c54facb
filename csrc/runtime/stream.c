/* Streams: the values of a model's variables. */
#include "base/os/lock.h"
#include "runtime/model.h"
#include "tensor/elements.h"

#include <string.h>

struct pynn_stream {
    pynn_model *model;
    _Atomic uint32_t claim; /* the process generation of the call that has it, or 0 */
    pynn_tensor values[];
};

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

const pynn_tensor *pynn_stream_read(const pynn_stream *stream, int32_t variable)
{
    return &stream->values[variable];
}

static void clear(pynn_stream *stream, size_t variable)
{
    pynn_tensor *value = &stream->values[variable];
    void *data = value->data;
    size_t bytes = pynn_tensor_bytes(value);
    *value = network_of(stream)->variables[variable].initial;
    value->data = NULL;
    pynn_budget_free(&stream->model->prepared.budget, data, bytes);
}

/* Gives a variable memory for a value like `info`, keeping the old value if that fails. */
static pynn_status reshape(pynn_stream *stream, size_t variable, const pynn_tensor *info,
                           pynn_error *error)
{
    pynn_tensor *value = &stream->values[variable];
    void *data = value->data;
    if (data == NULL || pynn_tensor_bytes(value) != pynn_tensor_bytes(info)) {
        PYNN_TRY(pynn_model_find_room(stream->model, pynn_tensor_bytes(info), error));
        data = pynn_budget_alloc(&stream->model->prepared.budget, pynn_tensor_bytes(info), error);
        PYNN_TRY_POINTER(data, error);
        clear(stream, variable);
    }
    value->dtype = info->dtype;
    value->shape = info->shape;
    value->data = data;
    return PYNN_OK;
}

pynn_status pynn_stream_assign(pynn_stream *stream, int32_t variable, const pynn_tensor *value,
                               pynn_error *error)
{
    const pynn_variable *declared = &network_of(stream)->variables[variable];
    pynn_dtype dtype = declared->initial.dtype;
    if ((dtype != PYNN_DTYPE_UNKNOWN && dtype != value->dtype) ||
        !pynn_shape_is_known(&value->shape) ||
        !pynn_shape_merge(&declared->initial.shape, &value->shape, NULL)) {
        return pynn_fail(error, PYNN_ERROR_INPUT, "variable '%.200s' is %s %s, but was given %s %s",
                         declared->name, pynn_dtype_name(dtype),
                         pynn_shape_text(&declared->initial.shape).text,
                         pynn_dtype_name(value->dtype), pynn_shape_text(&value->shape).text);
    }
    PYNN_TRY(reshape(stream, (size_t)variable, value, error));
    if (pynn_tensor_bytes(value) > 0) {
        memmove(stream->values[variable].data, value->data, pynn_tensor_bytes(value));
    }
    return PYNN_OK;
}

static pynn_status restart(pynn_stream *stream, size_t variable, pynn_error *error)
{
    const pynn_tensor *initial = &network_of(stream)->variables[variable].initial;
    if (initial->data != NULL) {
        return pynn_stream_assign(stream, (int32_t)variable, initial, error);
    }
    if (initial->dtype == PYNN_DTYPE_UNKNOWN || !pynn_shape_is_known(&initial->shape)) {
        clear(stream, variable);
        return PYNN_OK;
    }
    PYNN_TRY(reshape(stream, variable, initial, error));
    const pynn_tensor *value = &stream->values[variable];
    memset(value->data, 0, pynn_tensor_bytes(value));
    for (int32_t i = 0; pynn_is_quantized(value) && i < pynn_elements(value); i++) {
        pynn_store_integer(value, i, pynn_zero_point(value, pynn_quantized_index(value, i)));
    }
    return PYNN_OK;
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

pynn_status pynn_stream_create(pynn_model *model, pynn_stream **stream, pynn_error *error)
{
    size_t count = model->prepared.network->variable_count;
    *stream = pynn_alloc_zeroed(1, sizeof **stream + count * sizeof(pynn_tensor), error);
    PYNN_TRY_POINTER(*stream, error);
    (*stream)->model = model;
    if (pynn_stream_reset(*stream, error) != PYNN_OK) {
        pynn_stream_destroy(*stream);
        *stream = NULL;
        return pynn_failure(error);
    }
    return PYNN_OK;
}

void pynn_stream_destroy(pynn_stream *stream)
{
    for (size_t i = 0; stream != NULL && i < network_of(stream)->variable_count; i++) {
        clear(stream, i);
    }
    pynn_free(stream);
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
    const pynn_tensor *own = &stream->values[variable];
    *value = *own;
    pynn_status status = PYNN_OK;
    if (own->data != NULL) {
        value->data = pynn_alloc(pynn_tensor_bytes(own), 1, error);
        if (value->data != NULL) {
            memcpy(value->data, own->data, pynn_tensor_bytes(own));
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

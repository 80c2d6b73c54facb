/* A stream from inside. */
#ifndef PYNN_RUNTIME_STREAM_H
#define PYNN_RUNTIME_STREAM_H

#include "runtime/model.h"

/* Memory that a stream pays for. Zeroed, it is none. */
typedef struct {
    void *data;
    size_t bytes;
} pynn_state_memory;

/* One variable. Only a carried one has room to grow, or a spare. */
typedef struct {
    pynn_tensor value; /* its data is that of `memory` */
    pynn_shape room;   /* of the array in whose corner the value lies */
    pynn_state_memory memory;
    pynn_state_memory spare; /* receives the next value, unless that is made in place */
} pynn_state;

struct pynn_stream {
    pynn_model *model;
    _Atomic uint32_t claim; /* the process generation of the call that has it, or 0 */
    pynn_region region;

    /* For a call that carries state: all the entry point's tensors, and the states with gaps. */
    pynn_tensor *inputs;
    pynn_tensor *outputs;
    pynn_room *rooms;

    pynn_state states[];
};

/* A call's exclusive use of a stream, and its variables. */
pynn_status pynn_stream_claim(pynn_stream *stream, const pynn_model *model, pynn_error *error);
void pynn_stream_yield(pynn_stream *stream);
const pynn_tensor *pynn_stream_read(const pynn_stream *stream, int32_t variable);
pynn_status pynn_stream_assign(pynn_stream *stream, int32_t variable, const pynn_tensor *value,
                               pynn_error *error);

/* Refuses a value whose type or shape, as far as it is known, contradicts the variable's. */
pynn_status pynn_stream_check(const pynn_stream *stream, int32_t variable, const pynn_tensor *value,
                              pynn_error *error);

/* Makes a variable real zeros of this shape. */
pynn_status pynn_stream_zero(pynn_stream *stream, int32_t variable, const pynn_shape *shape,
                             pynn_error *error);

/* Moves a value into the corner of a new array of the shape `room`. A failure changes nothing. */
pynn_status pynn_stream_rehouse(pynn_stream *stream, int32_t variable, const pynn_shape *room,
                                pynn_error *error);

pynn_status pynn_state_memory_create(pynn_model *model, size_t bytes, pynn_state_memory *memory,
                                     pynn_error *error);
void pynn_state_memory_destroy(pynn_model *model, pynn_state_memory *memory);

/* The number of the variable that holds the first carried state. */
static inline int32_t pynn_first_carried(const pynn_model *model)
{
    return (int32_t)model->prepared.network->variable_count - model->prepared.carried.count;
}

#endif

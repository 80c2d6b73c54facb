/* Tensors that lie in the corner of a larger array: see pynn_room. */
#ifndef PYNN_RUNTIME_ROOMS_H
#define PYNN_RUNTIME_ROOMS_H

#include "operators/operator.h"

/* Copies `from`, which lies in `from_room`, to the corner of an array of the shape `to_room`. */
void pynn_copy_between_rooms(const pynn_tensor *from, const pynn_shape *from_room, void *to,
                             const pynn_shape *to_room);

/* Runs a Concat whose first input may be in its output already. */
void pynn_append_in_place(const pynn_execution *execution, int32_t axis);

/* Runs a reference kernel, which knows nothing of rooms, on dense copies of what lies in them. */
pynn_status pynn_run_on_copies(const pynn_execution *execution, pynn_context *context,
                               pynn_error *error);

#endif

/* Layers whose inputs broadcast as in NumPy. */
#ifndef PYNN_LAYERS_COMMON_BROADCAST_H
#define PYNN_LAYERS_COMMON_BROADCAST_H

#include "graph/layer_type.h"

/* The inputs of a layer that has two alike. */
extern const pynn_input pynn_two_inputs[];

/* Broadcasts `shape` with one more shape, or refuses. */
pynn_status pynn_broadcast_with(const pynn_node *node, const pynn_shape *other, pynn_shape *shape,
                                pynn_error *error);

/* The shape rule of a layer whose one output has the broadcast shape of all its inputs. */
pynn_status pynn_infer_broadcast(const pynn_node *node, pynn_shape *outputs, pynn_error *error);

enum { PYNN_CURSOR_OPERANDS = 3 };

/* Steps through a shape in row-major order, and keeps in `at` the matching element of each operand.
 * After the last step it is back at the start. */
typedef struct {
    pynn_shape shape;
    int32_t index[PYNN_MAX_RANK];
    int32_t strides[PYNN_MAX_RANK][PYNN_CURSOR_OPERANDS];
    int64_t at[PYNN_CURSOR_OPERANDS];
} pynn_cursor;

/* Aligns an operand with the last axes of a cursor that has not moved yet. Along each axis the
 * operand has size 1, and repeats, or is at least as large as the cursor's shape. */
void pynn_cursor_add(pynn_cursor *cursor, int32_t operand, const pynn_shape *shape);

/* A cursor through output 0, with the inputs as its operands. */
pynn_cursor pynn_cursor_inputs(const pynn_node *node);

static inline void pynn_cursor_advance(pynn_cursor *cursor)
{
    for (int32_t axis = cursor->shape.rank - 1; axis >= 0; axis--) {
        bool wraps = cursor->index[axis] + 1 == cursor->shape.dims[axis];
        int32_t steps = wraps ? -cursor->index[axis] : 1;
        cursor->index[axis] += steps;
        for (int32_t operand = 0; operand < PYNN_CURSOR_OPERANDS; operand++) {
            cursor->at[operand] += steps * cursor->strides[axis][operand];
        }
        if (!wraps) {
            return;
        }
    }
}

#endif

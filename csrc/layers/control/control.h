/* State and control flow. Subgraphs and variables go by their numbers in the root network. */
#ifndef PYNN_LAYERS_CONTROL_CONTROL_H
#define PYNN_LAYERS_CONTROL_CONTROL_H

#include "layers/list.h"

/* The type of a variable, or of a subgraph's input or output. Without one it takes any. */
static inline pynn_dtypes pynn_allowed_dtypes(const pynn_tensor *tensor)
{
    bool known = tensor != NULL && tensor->dtype != PYNN_DTYPE_UNKNOWN;
    return known ? PYNN_DTYPE(tensor->dtype) : PYNN_ANY_DTYPE;
}

/* What holds for a tensor that has one of two shapes. */
static inline pynn_shape pynn_shape_of_either(pynn_shape a, pynn_shape b)
{
    for (int32_t axis = 0; axis < a.rank; axis++) {
        a.dims[axis] = a.dims[axis] == b.dims[axis] ? a.dims[axis] : PYNN_UNKNOWN;
    }
    return a.rank == b.rank ? a : PYNN_UNKNOWN_SHAPE;
}

/* ReadVariable has no input and one output; AssignVariable has one input and no output. */
typedef struct {
    int32_t variable;
} pynn_variable_access;

/* Refuses a number that is not one of the network's variables. */
pynn_status pynn_find_variable(const pynn_node *node, int32_t number,
                               const pynn_variable **variable, pynn_error *error);

/* The inputs are the subgraph's. */
typedef struct {
    int32_t subgraph;
    int32_t outputs;
} pynn_call;

/* Has no inputs or outputs. The variable is a bool scalar, false until the call. */
typedef struct {
    int32_t subgraph;
    int32_t variable;
} pynn_call_once;

/* Input 0 is the condition, and the rest are the branches' inputs. */
typedef struct {
    int32_t then_subgraph;
    int32_t else_subgraph;
    int32_t outputs;
} pynn_if;

/* Has as many inputs as outputs. */
typedef struct {
    int32_t condition_subgraph;
    int32_t body_subgraph;
    int32_t outputs;
} pynn_while;

#endif

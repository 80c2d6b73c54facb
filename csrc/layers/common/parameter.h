/* Parameters: integers that a layer takes from its descriptor, or else from an input. */
#ifndef PYNN_LAYERS_COMMON_PARAMETER_H
#define PYNN_LAYERS_COMMON_PARAMETER_H

#include "graph/layer_type.h"

/* The input after the data, where a layer with just one parameter takes it. */
enum { PYNN_PARAMETER_INPUT = 1 };

/* A short list of integers that the descriptor holds unless an optional input supplies it. */
typedef struct {
    bool known;    /* false until the input's values are */
    int32_t count; /* may be known when the values are not; otherwise PYNN_UNKNOWN */
    int32_t values[2 * PYNN_MAX_RANK];
} pynn_parameter;

/* An input's values are saturated to 32 bits. `fallback` may be empty. */
pynn_status pynn_read_parameter(const pynn_node *node, int32_t input, pynn_ints fallback,
                                pynn_parameter *parameter, pynn_error *error);

/* One integer that the descriptor holds unless an optional input supplies it. */
typedef struct {
    bool known; /* false until the input's value is */
    int32_t value;
} pynn_number;

pynn_status pynn_read_number(const pynn_node *node, int32_t input, int32_t fallback,
                             pynn_number *number, pynn_error *error);

/* A parameter that must have `count` values, unless that is unknown. */
pynn_status pynn_read_list(const pynn_node *node, int32_t input, pynn_ints fallback, int32_t count,
                           pynn_parameter *list, pynn_error *error);

/* A parameter that is one axis of a tensor of this rank. PYNN_UNKNOWN until its value is known. */
pynn_status pynn_read_axis(const pynn_node *node, int32_t input, int32_t fallback, int32_t rank,
                           int32_t *axis, pynn_error *error);

/* A parameter that is a shape, as far as it is known. */
pynn_status pynn_read_shape(const pynn_node *node, int32_t input, pynn_ints fallback,
                            pynn_shape *shape, pynn_error *error);

#endif

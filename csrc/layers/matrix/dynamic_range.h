/* The option quantize_activations. A layer with float data and int8 weights then rounds each image,
 * or each row, to the 256 even steps that span its values and 0, and sums products of integers.
 * Under the arithmetic "onnx-dynamic" it does the like with one range for the whole input. */
#ifndef PYNN_LAYERS_MATRIX_DYNAMIC_RANGE_H
#define PYNN_LAYERS_MATRIX_DYNAMIC_RANGE_H

#include "graph/layer_type.h"

/* Where a layer's descriptor says that it does so, or NULL for a type that cannot. */
bool *pynn_dynamic_range_flag(const pynn_node *node);

/* Whether a layer quantizes its float data, in either way. */
bool pynn_is_dynamic_range(const pynn_node *node);

/* The int8 of x is x * inverse in float32, rounded with ties to even, plus the zero point, and
 * saturated. */
typedef struct {
    float scale;
    float inverse;
    int32_t zero_point;
} pynn_dynamic_steps;

/* For finite values from `least` to `most`. A range too small to divide by stands for zeros. */
pynn_dynamic_steps pynn_dynamic_steps_of(float least, float most);

/* Replaces `*values`, which are `groups` runs of `length`, with what their integers stand for. A
 * run that holds an infinity or a NaN has no steps, and becomes all NaN. */
pynn_status pynn_round_to_steps(const float **values, int32_t groups, int32_t length,
                                pynn_context *context, pynn_error *error);

/* Whether a layer rounds each run of PYNN_RUN values in its float rows to an int8 of the run's own
 * scale. FullyConnected does under `quantize_input`, if it has 4-bit weights in blocks that are
 * whole runs. */
bool pynn_rounds_runs(const pynn_node *node);

/* Replaces `*values` with what those integers stand for. A run that holds an infinity or a NaN
 * becomes all NaN. */
pynn_status pynn_round_runs(const float **values, int32_t count, pynn_context *context,
                            pynn_error *error);

/* The uint8 of x under ONNX's DynamicQuantizeLinear is x / scale in float32, rounded with ties to
 * even, plus the zero point, and saturated. */
typedef struct {
    float scale; /* NaN if a value is infinite or NaN; all are then stored as 0 */
    int32_t zero_point;
} pynn_onnx_steps;

/* For a finite range that holds 0. */
pynn_onnx_steps pynn_onnx_steps_of(float least, float most);
pynn_onnx_steps pynn_onnx_steps_of_values(const float *values, int32_t count);
int32_t pynn_onnx_step_of(pynn_onnx_steps steps, float x);

#endif

/* Layers that pynn has no kernel for. Custom and StandIn take any number of inputs. Merge has two
 * inputs and one output, Switch two of each, and neither has a descriptor. */
#ifndef PYNN_LAYERS_CONTROL_CUSTOM_H
#define PYNN_LAYERS_CONTROL_CUSTOM_H

#include "layers/list.h"

typedef struct {
    const char *name; /* of the operator, as `custom_ops` and lists of missing ones know it */
    pynn_bytes options;
    int32_t outputs;
    const char *cause; /* why it is missing and what to do, if the reader knows */
    bool from_onnx;    /* it is an operator of ONNX's, which no .tflite file can name */
} pynn_custom;

typedef struct {
    int32_t outputs;
} pynn_stand_in;

#endif

/* Pad surrounds its input with a value or with copies of its own elements. */
#ifndef PYNN_LAYERS_MOVEMENT_PAD_H
#define PYNN_LAYERS_MOVEMENT_PAD_H

#include "layers/list.h"

/* The last two are optional, and override the field of their name. */
enum { PYNN_PAD_DATA, PYNN_PAD_PADDING, PYNN_PAD_VALUE };

/* Reflecting leaves out the edge element; a symmetric image repeats it. */
typedef enum {
    PYNN_PAD_CONSTANT,
    PYNN_PAD_REFLECT,
    PYNN_PAD_SYMMETRIC,
    PYNN_PAD_EDGE,
    PYNN_PAD_WRAP,
} pynn_pad_mode;

typedef struct {
    pynn_ints padding; /* before and after each axis */
    float value;
    pynn_pad_mode mode;
    bool stored_value; /* for a quantized output, `value` is the stored integer, as in Arm NN */
} pynn_pad;

/* Writes the one output element that a constant Pad fills with. A value input must have data. */
void pynn_pad_element(const pynn_node *node, void *element);

#endif

/* A file in the making: a list of layers that the format holds just as they are.
 *
 * A value is a `const pynn_tensor *` that these functions gave out. One with data is a constant,
 * which enters the list when a layer first needs it on a slot. No call needs a check of its own:
 * the first failure sets `status`, and until that is reset calls do nothing and give a
 * placeholder. */
#ifndef PYNN_FORMATS_ARMNN_DRAFT_H
#define PYNN_FORMATS_ARMNN_DRAFT_H

#include "formats/armnn/mapping.h"

typedef struct {
    pynn_tensor tensor; /* first, as values point here */
    const char *name;   /* of a constant */
    int32_t layer;      /* the position of the layer that gives it, or PYNN_UNKNOWN */
    int32_t output;
} pynn_armnn_value;

typedef struct {
    pynn_armnn_tag tag;
    pynn_node node;
    int32_t binding; /* of an Input or an Output */
} pynn_armnn_layer;

typedef struct {
    bool for_20_08;
    pynn_region *region;
    pynn_status status;
    pynn_error *error;
    const char *name; /* of the network's layer that is being expressed */
    pynn_armnn_layer *layers;
    int32_t layer_count;
    pynn_armnn_value placeholder;
} pynn_armnn_draft;

static inline pynn_armnn_value *pynn_armnn_value_of(const pynn_tensor *value)
{
    return (pynn_armnn_value *)value;
}

/* Keeps the first failure. Returns whether all is still well. */
bool pynn_armnn_note(pynn_armnn_draft *draft, pynn_status status);

/* Fails as unsupported, with the reason. */
void pynn_armnn_refuse(pynn_armnn_draft *draft, const char *format, ...) PYNN_PRINTF(2);

/* Refuses an input that is computed while running. Returns whether all is still well. */
bool pynn_armnn_need_constant(pynn_armnn_draft *draft, const pynn_node *node, int32_t input);

/* Refuses a shape that is not known in full. Returns whether all is still well. */
bool pynn_armnn_need_shape(pynn_armnn_draft *draft, const pynn_tensor *value);

/* Zeroed memory that lasts as long as the draft, or NULL. */
void *pynn_armnn_alloc(pynn_armnn_draft *draft, size_t count, size_t size);

/* A value that no layer gives yet. It refers to the data and quantization of `tensor`. */
pynn_tensor *pynn_armnn_new_value(pynn_armnn_draft *draft, const pynn_tensor *tensor,
                                  const char *name);

/* Appends a layer, or refuses one that this release of the format cannot hold. Only what the
 * mapping lists is taken from `descriptor`. The outputs get the types and quantization of `likes`,
 * and inferred shapes, with (1,) for a scalar as in Arm NN. NULL on failure. */
const pynn_node *pynn_armnn_append(pynn_armnn_draft *draft, pynn_armnn_tag tag,
                                   const void *descriptor, const pynn_tensor *const *inputs,
                                   int32_t input_count, const pynn_tensor *const *likes);

/* Whether a layer holds this input's values itself. */
bool pynn_armnn_is_embedded(const pynn_armnn_draft *draft, pynn_armnn_tag tag, int32_t input);

/* The file, whose inputs and outputs are in the order of their appending. */
pynn_status pynn_armnn_encode(pynn_armnn_draft *draft, pynn_buffer **file);

#endif

/* Expressing a network's layers with those of the format, without changing what they compute. */
#ifndef PYNN_FORMATS_ARMNN_EXPRESS_H
#define PYNN_FORMATS_ARMNN_EXPRESS_H

#include "formats/armnn/draft.h"
#include "layers/common/clamp.h"
#include "layers/common/expect.h"

/* Appends layers that give every output of `node`, or refuses. The node's tensors are values, and
 * it has passed its check. */
typedef void pynn_armnn_expression(pynn_armnn_draft *draft, const pynn_node *node);

typedef struct {
    const pynn_layer_type *type;
    pynn_armnn_expression *express;
    bool any_rank; /* it copes with inputs of unknown rank */
    bool recent;   /* it needs a release after 20.08 */
} pynn_armnn_rule;

/* Each list ends with an empty row. */
extern const pynn_armnn_rule pynn_armnn_weighted_rules[];
extern const pynn_armnn_rule pynn_armnn_pointwise_rules[];
extern const pynn_armnn_rule pynn_armnn_movement_rules[];

/* NULL if there is none for this layer and release. */
const pynn_armnn_rule *pynn_armnn_rule_for(const pynn_node *node, bool for_20_08);

/* ---- Steps that rules are made of ---- */

/* The rule of a layer that the format has just as it is. */
pynn_armnn_expression pynn_armnn_as_is;

/* Appends a layer with one output, which has the type and quantization of `like`. */
const pynn_tensor *pynn_armnn_apply(pynn_armnn_draft *draft, pynn_armnn_tag tag,
                                    const void *descriptor, const pynn_tensor *const *inputs,
                                    int32_t input_count, const pynn_tensor *like);

/* The same for a layer that moves the elements of its one input. */
const pynn_tensor *pynn_armnn_move(pynn_armnn_draft *draft, pynn_armnn_tag tag,
                                   const void *descriptor, const pynn_tensor *input);

/* Makes `value`, reshaped if need be, an output of the node. */
void pynn_armnn_give(pynn_armnn_draft *draft, const pynn_node *node, int32_t output,
                     const pynn_tensor *value);

/* Gives the outputs of the node from one layer. */
void pynn_armnn_replace(pynn_armnn_draft *draft, const pynn_node *node, pynn_armnn_tag tag,
                        const void *descriptor, const pynn_tensor *const *inputs,
                        int32_t input_count);

/* The same from the node's own type and its first input alone. */
void pynn_armnn_restate(pynn_armnn_draft *draft, const pynn_node *node, const void *descriptor);

/* Always appends a Reshape, whose output has the type, quantization and shape of `like`. */
const pynn_tensor *pynn_armnn_view(pynn_armnn_draft *draft, const pynn_tensor *value,
                                   const pynn_tensor *like);

/* These append a layer only where one is needed. Raising a rank adds leading 1s. */
const pynn_tensor *pynn_armnn_reshape(pynn_armnn_draft *draft, const pynn_tensor *value,
                                      pynn_shape shape);
const pynn_tensor *pynn_armnn_raise_rank(pynn_armnn_draft *draft, const pynn_tensor *value,
                                         int32_t rank);
const pynn_tensor *pynn_armnn_clamp(pynn_armnn_draft *draft, const pynn_tensor *value,
                                    pynn_clamp_kind kind);

/* Combines a value that is not quantized with a number, by a layer such as Maximum. */
const pynn_tensor *pynn_armnn_with_number(pynn_armnn_draft *draft, pynn_armnn_tag tag,
                                          const pynn_tensor *value, float number);

/* Moves one axis to another place, and keeps the order of the rest. */
const pynn_tensor *pynn_armnn_move_axis(pynn_armnn_draft *draft, const pynn_tensor *value,
                                        int32_t from, int32_t to);

/* Joins values along an axis. */
const pynn_tensor *pynn_armnn_concat(pynn_armnn_draft *draft, const pynn_tensor *const *parts,
                                     int32_t count, int32_t axis, const pynn_tensor *like);

/* A constant of zeros, to be filled. Its data is NULL on failure. */
pynn_tensor *pynn_armnn_new_constant(pynn_armnn_draft *draft, pynn_dtype dtype, pynn_shape shape,
                                     const char *name);

/* A constant's real values as another type. Any other value, and NULL, stay as they are. */
const pynn_tensor *pynn_armnn_convert(pynn_armnn_draft *draft, const pynn_tensor *value,
                                      pynn_dtype dtype);

/* The values of a parameter. Refuses one that is computed while running. */
pynn_ints pynn_armnn_parameter(pynn_armnn_draft *draft, const pynn_node *node, int32_t input,
                               pynn_ints fallback);

static inline int32_t pynn_armnn_axis(int32_t axis, int32_t rank)
{
    return axis < 0 ? axis + rank : axis;
}

#endif

/* Files keep small weights behind a Dequantize or a Cast. A layer that can multiply them as they
 * are reads the constant itself, before constant folding would expand it. */
#include "compiler/passes.h"

#include "layers/common/arithmetic.h"
#include "layers/matrix/weighted_sum.h"
#include "tensor/blocks.h"

#include <math.h>

/* Smaller filters of a convolution stay in the cache as float32, and are faster so. */
enum { MOST_EXPANDED_FILTERS = 256 << 10 };

/* Whether the layer's check would accept these scales. */
static bool takes_scales(const pynn_node *node, const pynn_tensor *weights)
{
    const pynn_quantization *q = &weights->quantization;
    bool valid = q->count <= 1 || (node->type != &pynn_type_batch_matmul &&
                                   q->axis == pynn_traits_of(node).weights_channel_axis);
    for (int32_t i = 0; i < q->count; i++) {
        valid = valid && q->scales[i] > 0 && isfinite(q->scales[i]);
    }
    return valid;
}

static bool takes(const pynn_node *node, const pynn_tensor *stored)
{
    bool small_filters = stored->shape.rank > 3 && pynn_elements(stored) <= MOST_EXPANDED_FILTERS;
    if (small_filters || node->inputs[PYNN_DATA]->dtype != PYNN_FLOAT32 ||
        !pynn_traits_of(node).takes_narrow_weights) {
        return false;
    }
    return !pynn_is_quantized(stored) ||
           (takes_scales(node, stored) &&
            pynn_arithmetic_of(node) != PYNN_ARITHMETIC_ONNX_DYNAMIC &&
            (!pynn_is_compact(stored) || (node->type->flags & PYNN_COMPACT_WEIGHTS) != 0));
}

/* Few weights are better off as float32, into which their neighbours can be folded. */
static bool expands_many_weights(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    bool dequantizes = node->type == &pynn_type_dequantize;
    if (!dequantizes && !pynn_node_is(node, &pynn_type_cast)) {
        return false;
    }
    const pynn_tensor *stored = node->inputs[0];
    bool is_narrow = pynn_is_quantized(stored)
                         ? dequantizes && pynn_dtype_in(stored->dtype, PYNN_8_BIT | PYNN_4_BIT)
                         : stored->dtype == PYNN_FLOAT16 || stored->dtype == PYNN_BFLOAT16;
    return is_narrow && stored->data != NULL && node->outputs[0]->dtype == PYNN_FLOAT32 &&
           pynn_elements(stored) > PYNN_MOST_WIDENED_WEIGHTS;
}

static pynn_status bypass(const pynn_match *match, pynn_error *error)
{
    pynn_slot *stored = match->root->inputs[0].source;
    pynn_connection *next = match->root->outputs->first_connection;
    while (next != NULL) {
        pynn_layer *reader = next->layer;
        bool as_weights =
            reader->node.type->traits.weighted && next == &reader->inputs[PYNN_WEIGHTS];
        next = next->next;
        if (as_weights && takes(&reader->node, &stored->tensor)) {
            PYNN_TRY(pynn_layer_connect(reader, PYNN_WEIGHTS, stored, error));
        }
    }
    return PYNN_OK;
}

const pynn_rule pynn_keep_weights_narrow[] = {{.when = expands_many_weights, .apply = bypass}, {0}};

/* The arithmetic of every layer whose outputs are sums of input times weight, plus a bias. Its
 * inputs are 0, the data; 1, the weights; and 2, an optional bias. The layer supplies the indices.
 *
 *     data          weights                   bias           sum
 *     float         float, or quantized       float          real
 *     int8, uint8   int8 or uint8             int32          32 bits, wrapping; double rounding
 *     int16         int8 or uint8             int32          32 bits, wrapping; double rounding
 *     int16         int8, uint8 or int16      int64, none    64 bits; pynn_rescale_wide
 *     int16         int16                     int32          64 bits; pynn_rescale_wide
 *
 * Those are TFLite's roundings, which the layer's `arithmetic` may replace. An int32 output is the
 * sum itself, unscaled and wrapping.
 */
#ifndef PYNN_LAYERS_MATRIX_WEIGHTED_SUM_H
#define PYNN_LAYERS_MATRIX_WEIGHTED_SUM_H

#include "base/fixed_point.h"
#include "graph/layer_type.h"
#include "layers/common/arithmetic.h"
#include "layers/common/clamp.h"

enum { PYNN_DATA, PYNN_WEIGHTS, PYNN_BIAS };

extern const pynn_input pynn_weighted_inputs[];

/* A convolution with up to this many weights may hold them in a wider type, for speed. */
enum { PYNN_MOST_WIDENED_WEIGHTS = 32 << 10 };

/* Checks the types, the quantization and the bias. The output channels lie along `channel_axis`
 * of the weights, whose rank has been checked. */
pynn_status pynn_weighted_check(const pynn_node *node, int32_t channel_axis, pynn_error *error);

/* The first of those checks alone. */
pynn_status pynn_weighted_check_types(const pynn_node *node, pynn_error *error);

/* What scales one channel's sum to the output. TFLite multiplies the data's and the weights'
 * scales in float32 for some layers and types, and in double for others. */
pynn_scaling pynn_weighted_scaling(const pynn_node *node, int32_t channel, bool float_product);

static inline bool pynn_weighted_keeps_sums(const pynn_node *node)
{
    return node->outputs[0]->dtype == PYNN_INT32;
}

/* Whether the layer quantizes its float data as ONNX's DynamicQuantizeLinear does. Its result is
 * then the integer sum * (the data's scale * the weights' scale) + bias, each step in float32. */
bool pynn_weighted_quantizes_data(const pynn_node *node);

/* Whether an integer layer sums in 64 bits. */
bool pynn_weighted_is_wide(const pynn_node *node);

typedef struct {
    const pynn_node *node;
    /* Real values, or for an integer layer the stored ones less their zero points, which a float
     * holds exactly. */
    const float *data;
    const float *weights;
    bool is_integer;
    bool is_wide;
    const pynn_scaling *scalings; /* per channel, for a quantized output */
    float data_scale;             /* of data that the layer has quantized */
    pynn_bounds bounds;
    pynn_range range;
} pynn_weighted_sum;

/* One output's sum so far. Start it at zero. */
typedef struct {
    double real;
    int64_t integer;
} pynn_accumulator;

pynn_status pynn_weighted_begin(const pynn_node *node, int32_t channels, pynn_clamp_kind activation,
                                bool float_product, pynn_context *context, pynn_weighted_sum *sum,
                                pynn_error *error);

/* Adds `count` products, stepping through the data and the weights from the given elements. */
void pynn_weighted_add(const pynn_weighted_sum *sum, pynn_accumulator *accumulator, int32_t count,
                       int32_t data, int32_t data_step, int32_t weight, int32_t weight_step);

/* Adds the channel's bias, scales, clamps and writes element `index` of the output. */
void pynn_weighted_store(const pynn_weighted_sum *sum, pynn_accumulator accumulator,
                         int32_t channel, int32_t index);

#endif

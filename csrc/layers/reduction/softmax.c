/* Softmax is exp(beta * x) over its sum along an axis, and LogSoftmax the logarithm of that. With
 * the output quantization that TFLite demands, they use its fixed-point arithmetic. */
#include "layers/reduction/softmax.h"

#include "base/math.h"
#include "layers/common/expect.h"
#include "layers/common/fixed_functions.h"
#include "layers/common/lines.h"

#include <math.h>
#include <string.h>

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_softmax, beta, FLOAT),
    PYNN_FIELD(pynn_softmax, axis, INT),
    PYNN_FIELD(pynn_softmax, precise, BOOL),
    {0},
};

static const pynn_softmax defaults = {.beta = 1, .axis = -1};

static bool is_logarithmic(const pynn_node *node)
{
    return node->type == &pynn_type_log_softmax;
}

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)output;
    pynn_use_known_range(info,
                         is_logarithmic(node) ? PYNN_MINUS_SIXTEEN_TO_ZERO : PYNN_ZERO_TO_ONE);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_softmax *d = node->descriptor;
    if (!isfinite(d->beta)) {
        return pynn_node_invalid(node, error, "beta is %g, expected a finite number", d->beta);
    }
    int32_t axis = 0;
    PYNN_TRY(pynn_resolve_axis(node, d->axis, node->inputs[0]->shape.rank, &axis, error));
    return pynn_check_arithmetic(node, error);
}

/* The elements first, first + stride, ... before end, of both the input and the output. */
typedef struct {
    const pynn_node *node;
    int64_t first;
    int64_t end;
    int64_t stride;
} row;

/* ---- Real values ---- */

/* Rounds to float32, unless the layer computes in float64. */
static double narrow(const row *r, double value)
{
    return r->node->inputs[0]->dtype == PYNN_FLOAT64 ? value : (float)value;
}

static double value_at(const row *r, int64_t i)
{
    return narrow(r, pynn_load_real(r->node->inputs[0], i));
}

static double exponent_at(const row *r, int64_t i, int64_t top)
{
    const pynn_softmax *d = r->node->descriptor;
    return narrow(r, narrow(r, value_at(r, i) - value_at(r, top)) * d->beta);
}

static void real_row(const row *r)
{
    const pynn_softmax *d = r->node->descriptor;
    int64_t top = r->first; /* the element whose exponential is largest, and so becomes 1 */
    for (int64_t i = r->first; i < r->end; i += r->stride) {
        double rise = value_at(r, i) - value_at(r, top);
        top = (d->beta < 0 ? rise < 0 : rise > 0) ? i : top;
    }
    double sum = 0;
    double excess = 0; /* over 1, which the sum itself may be too coarse to show */
    for (int64_t i = r->first; i < r->end; i += r->stride) {
        double term = pynn_exp(exponent_at(r, i, top));
        sum += term;
        excess += term - (i == top);
    }
    double logarithm = pynn_log1p(excess);
    for (int64_t i = r->first; i < r->end; i += r->stride) {
        double x = exponent_at(r, i, top);
        pynn_store_real(r->node->outputs[0], i,
                        is_logarithmic(r->node) ? x - logarithm : pynn_exp(x) / sum);
    }
}

/* ---- 8-bit input ---- */

typedef struct {
    pynn_multiplier scale; /* from a difference of stored values to beta * x in Q5.26 */
    int32_t reach;         /* the largest distance for which that fits */
    int32_t exponentials[256];
} byte_tables;

static bool has_customary_output(const pynn_node *node)
{
    const pynn_tensor *output = node->outputs[0];
    pynn_range range = pynn_dtype_range(output->dtype);
    if (is_logarithmic(node)) {
        return output->dtype != PYNN_INT16 && pynn_has_quantization(output, 0x1p-4, range.high);
    }
    return pynn_has_quantization(output, 1.0 / (double)(range.high - range.low + 1), range.low);
}

static bool fill_byte_tables(const pynn_node *node, byte_tables *tables)
{
    const pynn_softmax *d = node->descriptor;
    const pynn_tensor *input = node->inputs[0];
    double scale = (double)d->beta * pynn_scale(input, 0) * 0x1p26;
    if (!pynn_dtype_in(input->dtype, PYNN_8_BIT) || scale <= 1 || !has_customary_output(node)) {
        return false;
    }
    tables->scale = pynn_multiplier_from(scale);
    tables->reach = (int32_t)(((int64_t)31 << 26) >> tables->scale.shift);
    for (int32_t distance = 0; distance < 256; distance++) {
        tables->exponentials[distance] =
            distance > tables->reach ? 0 : pynn_fixed_exp(pynn_rescale(-distance, tables->scale));
    }
    return true;
}

bool pynn_softmax_exponentials(const pynn_node *node, int32_t table[256])
{
    byte_tables tables;
    if (is_logarithmic(node) || !fill_byte_tables(node, &tables)) {
        return false;
    }
    memcpy(table, tables.exponentials, sizeof tables.exponentials);
    return true;
}

/* Brings a sum within 31 bits, where TFLite's would overflow. Returns the bits that it drops. */
static int32_t narrow_sum(int64_t *sum)
{
    int32_t dropped = 0;
    for (; *sum > INT32_MAX; *sum /= 2) {
        dropped++;
    }
    return dropped;
}

pynn_multiplier pynn_softmax_reciprocal(int64_t sum, int32_t output_bits)
{
    int32_t dropped = narrow_sum(&sum);
    pynn_multiplier reciprocal = pynn_fixed_reciprocal((int32_t)sum, 12 + dropped);
    reciprocal.shift -= 31 - output_bits;
    return reciprocal;
}

static int64_t largest_stored(const row *r)
{
    int64_t largest = INT64_MIN;
    for (int64_t i = r->first; i < r->end; i += r->stride) {
        largest = pynn_max(largest, pynn_load_integer(r->node->inputs[0], i));
    }
    return largest;
}

static void byte_row(const row *r, const byte_tables *tables)
{
    const pynn_tensor *input = r->node->inputs[0];
    const pynn_tensor *output = r->node->outputs[0];
    int64_t largest = largest_stored(r);
    int64_t sum = 0;
    for (int64_t i = r->first; i < r->end; i += r->stride) {
        sum += pynn_softmax_term(tables->exponentials[largest - pynn_load_integer(input, i)]);
    }
    if (!is_logarithmic(r->node)) {
        pynn_multiplier reciprocal =
            pynn_softmax_reciprocal(sum, 8 * (int32_t)pynn_dtype_size(output->dtype));
        for (int64_t i = r->first; i < r->end; i += r->stride) {
            int32_t exponential = tables->exponentials[largest - pynn_load_integer(input, i)];
            pynn_store_centred(output, i, pynn_rescale(exponential, reciprocal));
        }
        return;
    }
    int32_t dropped = narrow_sum(&sum);
    int64_t logarithm = pynn_fixed_log((int32_t)sum) + dropped * (int64_t)(M_LN2 * 0x1p26);
    for (int64_t i = r->first; i < r->end; i += r->stride) {
        int32_t distance = (int32_t)(largest - pynn_load_integer(input, i));
        int64_t result = distance > tables->reach
                             ? INT32_MIN
                             : pynn_rescale(-distance, tables->scale) - logarithm;
        /* From Q5.26 to sixteenths. */
        pynn_store_centred(output, i,
                           pynn_rounding_shift((int32_t)pynn_max(result, INT32_MIN), 22));
    }
}

/* ---- int16 ---- */

static double exponential_at(const pynn_node *node, double x)
{
    (void)node;
    return pynn_exp(x);
}

static double reciprocal_at(const pynn_node *node, double x)
{
    (void)node;
    return 1 / (1 + x);
}

bool pynn_short_softmax_of(const pynn_node *node, int32_t length, pynn_short_softmax *tables)
{
    const pynn_softmax *d = node->descriptor;
    if (is_logarithmic(node) || d->precise || d->beta < 0 || length > UINT16_MAX ||
        node->inputs[0]->dtype != PYNN_INT16 || !pynn_is_fixed_point(node, 1) ||
        !pynn_has_quantization(node->outputs[0], 0x1p-15, 0)) {
        return false;
    }
    tables->scale = pynn_multiplier_from(pynn_scale(node->inputs[0], 0) * d->beta / (10.0 / 65535));
    pynn_curve_fit(&tables->exponential, (pynn_curve_domain){-10, 0, 32768}, exponential_at, node);
    pynn_curve_fit(&tables->reciprocal, (pynn_curve_domain){0, 1, 32768}, reciprocal_at, node);
    return true;
}

static int64_t short_exponential(const pynn_short_softmax *tables, int64_t difference)
{
    return pynn_curve_at(&tables->exponential,
                         pynn_rescale_any(difference, tables->scale) + INT16_MAX);
}

void pynn_short_softmax_line(const pynn_short_softmax *tables, const int16_t *input,
                             int16_t *output, size_t count, size_t stride)
{
    int64_t largest = INT16_MIN;
    for (size_t i = 0; i < count; i++) {
        largest = pynn_max(largest, input[i * stride]);
    }
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        output[i * stride] = (int16_t)short_exponential(tables, input[i * stride] - largest);
        sum += output[i * stride];
    }
    /* sum = 2^exponent * mantissa / 65536, with the mantissa in [65536, 131072]. */
    int32_t exponent = 63 - __builtin_clzll((uint64_t)sum);
    int64_t mantissa = ((sum << (30 - exponent)) + (1 << 13)) >> 14;
    int64_t reciprocal = pynn_curve_at(&tables->reciprocal, mantissa - 65536 + INT16_MIN);
    for (size_t i = 0; i < count; i++) {
        int32_t result = pynn_rounding_shift((int32_t)(output[i * stride] * reciprocal), exponent);
        output[i * stride] = (int16_t)pynn_clamp(result, INT16_MIN, INT16_MAX);
    }
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_softmax *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[0]->shape;
    int32_t axis = 0;
    PYNN_TRY(pynn_resolve_axis(node, d->axis, shape->rank, &axis, error));
    pynn_lines lines = pynn_lines_of(shape, axis);
    byte_tables bytes;
    pynn_short_softmax shorts;
    bool in_bytes = fill_byte_tables(node, &bytes);
    bool in_shorts = pynn_short_softmax_of(node, lines.length, &shorts);
    for (int32_t line = 0; line < lines.count; line++) {
        PYNN_TRY(pynn_poll(context, error));
        int64_t first = pynn_line_at(&lines, line, 0);
        row r = {node, first, first + (int64_t)lines.length * lines.stride, lines.stride};
        if (in_bytes) {
            byte_row(&r, &bytes);
        } else if (in_shorts) {
            pynn_short_softmax_line(&shorts, (const int16_t *)node->inputs[0]->data + first,
                                    (int16_t *)node->outputs[0]->data + first, lines.length,
                                    lines.stride);
        } else {
            real_row(&r);
        }
    }
    return PYNN_OK;
}

static void adjust_traits(const pynn_node *node, pynn_traits *traits)
{
    traits->widens = node->type == &pynn_type_softmax;
}

#define SOFTMAX_TYPE(type_name)                                                                    \
    {                                                                                              \
        .name = (type_name),                                                                       \
        .dtypes = PYNN_ANY_FLOAT | PYNN_QUANTIZED,                                                 \
        .fields = fields,                                                                          \
        .defaults = &defaults,                                                                     \
        .descriptor_size = sizeof(pynn_softmax),                                                   \
        .inputs = pynn_one_input,                                                                  \
        .output_count = 1,                                                                         \
        .infer = pynn_infer_same_shape,                                                            \
        .infer_type = infer_type,                                                                  \
        .check = check,                                                                            \
        .run = run,                                                                                \
        .traits = {.any_axis_order = true, .axis = PYNN_MEMBER(pynn_softmax, axis)},               \
        .adjust_traits = adjust_traits,                                                            \
    }

const pynn_layer_type pynn_type_softmax = SOFTMAX_TYPE("Softmax");
const pynn_layer_type pynn_type_log_softmax = SOFTMAX_TYPE("LogSoftmax");

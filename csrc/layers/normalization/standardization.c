#include "layers/normalization/standardization.h"

#include "layers/common/broadcast.h"
#include "layers/common/expect.h"
#include "layers/common/operands.h"
#include "layers/common/values.h"

#include <math.h>

static const pynn_input inputs[] = {
    {"input"},
    {"gamma", PYNN_OPTIONAL},
    {"beta", PYNN_OPTIONAL},
    {0},
};

/* `runs` runs of `length` elements, which start `step` apart. */
typedef struct {
    int32_t first;
    int32_t runs;
    int32_t length;
    int32_t step;
} part;

typedef struct {
    double mean;
    double deviation;
} statistics;

static int32_t element_of(const part *p, int32_t i)
{
    return p->first + i / p->length * p->step + i % p->length;
}

static statistics measure(const pynn_node *node, const part *p, float epsilon)
{
    int32_t count = p->runs * p->length;
    double sum = 0;
    for (int32_t i = 0; node->type != &pynn_type_rms_normalization && i < count; i++) {
        sum += pynn_load_real(node->inputs[0], element_of(p, i));
    }
    double mean = sum / count;
    double squares = 0;
    for (int32_t i = 0; i < count; i++) {
        double centred = pynn_load_real(node->inputs[0], element_of(p, i)) - mean;
        squares += centred * centred;
    }
    return (statistics){mean, sqrt(squares / count + epsilon)};
}

static void standardize(const pynn_node *node, statistics s, int32_t index, int64_t gamma_index,
                        int64_t beta_index)
{
    const pynn_tensor *gamma = node->inputs[PYNN_STANDARDIZE_GAMMA];
    const pynn_tensor *beta = node->inputs[PYNN_STANDARDIZE_BETA];
    double value = (pynn_load_real(node->inputs[0], index) - s.mean) / s.deviation;
    value *= gamma != NULL ? pynn_load_real(gamma, gamma_index) : 1;
    value += beta != NULL ? pynn_load_real(beta, beta_index) : 0;
    pynn_store_real(node->outputs[0], index, value);
}

/* ---- LayerNormalization and RmsNormalization ---- */

static const pynn_field layer_fields[] = {
    PYNN_FIELD(pynn_layer_normalization, axis, INT),
    PYNN_FIELD(pynn_layer_normalization, epsilon, FLOAT),
    {0},
};

static pynn_status check_layer(const pynn_node *node, pynn_error *error)
{
    const pynn_layer_normalization *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[0]->shape;
    int32_t axis;
    PYNN_TRY(pynn_resolve_axis(node, d->axis, shape->rank, &axis, error));
    PYNN_TRY(pynn_expect_broadcast_to(node, PYNN_STANDARDIZE_GAMMA, *shape, error));
    PYNN_TRY(pynn_expect_broadcast_to(node, PYNN_STANDARDIZE_BETA, *shape, error));
    return pynn_check_arithmetic(node, error);
}

static pynn_status run_layer(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_layer_normalization *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[0]->shape;
    int32_t axis;
    PYNN_TRY(pynn_resolve_axis(node, d->axis, shape->rank, &axis, error));
    pynn_cursor cursor = {*shape};
    for (int32_t i = PYNN_STANDARDIZE_GAMMA; i <= PYNN_STANDARDIZE_BETA; i++) {
        if (node->inputs[i] != NULL) {
            pynn_cursor_add(&cursor, i, &node->inputs[i]->shape);
        }
    }
    int32_t length = pynn_shape_product(shape, axis, shape->rank);
    for (int32_t row = 0, rows = pynn_shape_product(shape, 0, axis); row < rows; row++) {
        PYNN_TRY(pynn_poll_at(context, row, error));
        part p = {row * length, 1, length};
        statistics s = measure(node, &p, d->epsilon);
        for (int32_t i = 0; i < length; i++) {
            standardize(node, s, p.first + i, cursor.at[PYNN_STANDARDIZE_GAMMA],
                        cursor.at[PYNN_STANDARDIZE_BETA]);
            pynn_cursor_advance(&cursor);
        }
    }
    return PYNN_OK;
}

#define LAYER_NORMALIZATION(type_name)                                                             \
    {                                                                                              \
        .name = (type_name),                                                                       \
        .dtypes = PYNN_REAL_NUMBERS,                                                               \
        .fields = layer_fields,                                                                    \
        .defaults = &(const pynn_layer_normalization){.axis = -1, .epsilon = 1e-5F},               \
        .descriptor_size = sizeof(pynn_layer_normalization),                                       \
        .inputs = inputs,                                                                          \
        .output_count = 1,                                                                         \
        .infer = pynn_infer_same_shape,                                                            \
        .check = check_layer,                                                                      \
        .run = run_layer,                                                                          \
        .traits = {.widens = true},                                                                \
    }

const pynn_layer_type pynn_type_layer_normalization = LAYER_NORMALIZATION("LayerNormalization");
const pynn_layer_type pynn_type_rms_normalization = LAYER_NORMALIZATION("RmsNormalization");

/* ---- GroupNormalization ---- */

static const pynn_field group_fields[] = {
    PYNN_FIELD(pynn_group_normalization, groups, INT),
    PYNN_FIELD(pynn_group_normalization, epsilon, FLOAT),
    PYNN_FIELD(pynn_group_normalization, layout, CHOICE, .choices = pynn_layout_names),
    {0},
};

static int32_t channel_axis(const pynn_node *node)
{
    const pynn_group_normalization *d = node->descriptor;
    return d->layout == PYNN_NHWC ? node->inputs[0]->shape.rank - 1 : 1;
}

static pynn_status check_group(const pynn_node *node, pynn_error *error)
{
    const pynn_group_normalization *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[0]->shape;
    if (shape->rank < 2) {
        return pynn_node_invalid(node, error,
                                 "input 0 has the shape %s, expected a batch and channels at least",
                                 pynn_shape_text(shape).text);
    }
    int32_t channels = shape->dims[channel_axis(node)];
    if (d->groups < 0 || (d->groups > 0 && channels > 0 && channels % d->groups != 0)) {
        return pynn_node_invalid(node, error,
                                 "there are %d groups, expected a divisor of the %d channels",
                                 d->groups, channels);
    }
    for (int32_t i = PYNN_STANDARDIZE_GAMMA; i <= PYNN_STANDARDIZE_BETA; i++) {
        PYNN_TRY(pynn_expect_dtype(node, i, PYNN_REAL_NUMBERS, error));
        PYNN_TRY(pynn_expect_elements(node, i, channels, error));
    }
    return pynn_check_arithmetic(node, error);
}

static pynn_status run_group(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_group_normalization *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[0]->shape;
    int32_t axis = channel_axis(node);
    int32_t channels = shape->dims[axis];
    int32_t groups = d->groups != 0 ? d->groups : channels;
    int32_t inner = pynn_shape_product(shape, axis + 1, shape->rank);
    part p = {0, pynn_shape_product(shape, 1, axis), channels / groups * inner, channels * inner};
    for (int32_t number = 0; number < shape->dims[0] * groups; number++) {
        PYNN_TRY(pynn_poll(context, error));
        p.first = number / groups * p.runs * p.step + number % groups * p.length;
        statistics s = measure(node, &p, d->epsilon);
        for (int32_t i = 0; i < p.runs * p.length; i++) {
            int32_t index = element_of(&p, i);
            int32_t channel = index / inner % channels;
            standardize(node, s, index, channel, channel);
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_group_normalization = {
    .name = "GroupNormalization",
    .dtypes = PYNN_REAL_NUMBERS,
    .fields = group_fields,
    .defaults = &(const pynn_group_normalization){.groups = 1, .epsilon = 1e-5F},
    .descriptor_size = sizeof(pynn_group_normalization),
    .inputs = inputs,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check_group,
    .run = run_group,
    .traits = {.layout = PYNN_MEMBER(pynn_group_normalization, layout), .widens = true},
};

/* Both layers use their blocks as LiteRT's operators do, so a seeded model gives its numbers. */
#include "layers/random/random.h"

#include "base/integers.h"
#include "base/math.h"
#include "layers/common/expect.h"
#include "layers/common/parameter.h"
#include "layers/common/values.h"
#include "layers/control/control.h"
#include "layers/random/philox.h"

#include <math.h>

#define SOURCE_FIELDS(descriptor)                                                                  \
    {"seed", PYNN_FIELD_INTS, offsetof(descriptor, source.seed)},                                  \
    {                                                                                              \
        "variable", PYNN_FIELD_INT, offsetof(descriptor, source.variable)                          \
    }

typedef struct {
    pynn_philox_block seed;
    uint64_t position;
} generator;

static pynn_status check_source(const pynn_node *node, const pynn_random_source *source,
                                pynn_error *error)
{
    if (source->seed.count > PYNN_PHILOX_WORDS) {
        return pynn_node_invalid(node, error, "the seed has %d words, expected at most %d",
                                 source->seed.count, PYNN_PHILOX_WORDS);
    }
    if (source->variable == PYNN_UNKNOWN) {
        return PYNN_OK;
    }
    const pynn_variable *counter;
    PYNN_TRY(pynn_find_variable(node, source->variable, &counter, error));
    if (counter->initial.dtype != PYNN_INT64 || pynn_elements(&counter->initial) != 1) {
        return pynn_node_invalid(node, error, "variable %d is %s of shape %s, expected one int64",
                                 source->variable, pynn_dtype_name(counter->initial.dtype),
                                 pynn_shape_text(&counter->initial.shape).text);
    }
    return PYNN_OK;
}

/* Reserves the next `blocks` of the sequence. */
static pynn_status reserve(const pynn_random_source *source, uint64_t blocks, pynn_context *context,
                           generator *reserved, pynn_error *error)
{
    *reserved = (generator){0};
    for (int32_t i = 0; i < source->seed.count; i++) {
        reserved->seed.words[i] = (uint32_t)source->seed.values[i];
    }
    if (source->variable == PYNN_UNKNOWN) {
        return PYNN_OK;
    }
    pynn_tensor counter = *context->services->read(context, source->variable);
    reserved->position = (uint64_t)pynn_load_integer(&counter, 0);
    uint64_t next = reserved->position + blocks;
    counter.data = &next;
    return context->services->assign(context, source->variable, &counter, error);
}

/* ---- Random ---- */

static const char *const distribution_names[] = {"uniform", "normal", NULL};

static const pynn_field random_fields[] = {
    PYNN_FIELD(pynn_random, distribution, CHOICE, .choices = distribution_names),
    PYNN_FIELD(pynn_random, shape, INTS),
    PYNN_FIELD(pynn_random, offset, FLOAT),
    PYNN_FIELD(pynn_random, scale, FLOAT),
    SOURCE_FIELDS(pynn_random),
    {0},
};

static const pynn_random random_defaults = {.scale = 1, .source.variable = PYNN_UNKNOWN};
static const pynn_input random_inputs[] = {{"shape", PYNN_OPTIONAL}, {0}};

static pynn_status infer_random(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_random *d = node->descriptor;
    return pynn_read_shape(node, 0, d->shape, &outputs[0], error);
}

static pynn_status check_random(const pynn_node *node, pynn_error *error)
{
    const pynn_random *d = node->descriptor;
    PYNN_TRY(check_source(node, &d->source, error));
    return pynn_expect_output_dtype(node, 0, PYNN_ANY_FLOAT, error);
}

/* The Box-Muller transform: two uniform numbers become two normal ones. */
static void make_normal(float *pair)
{
    double radius = sqrt(-2 * pynn_log(fmaxf(pair[0], 1e-7F)));
    float angle = (float)(2 * PYNN_PI * pair[1]);
    pair[0] = (float)(radius * pynn_sin(angle));
    pair[1] = (float)(radius * pynn_cos(angle));
}

static pynn_status run_random(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_random *d = node->descriptor;
    size_t count = (size_t)pynn_elements(node->outputs[0]);
    int32_t blocks = (int32_t)pynn_divide_up(count, PYNN_PHILOX_WORDS);
    generator g;
    PYNN_TRY(reserve(&d->source, (uint64_t)blocks, context, &g, error));
    for (int32_t b = 0; b < blocks; b++) {
        PYNN_TRY(pynn_poll_at(context, b, error));
        pynn_philox_block block = pynn_philox(g.seed, g.position + (uint64_t)b);
        float values[PYNN_PHILOX_WORDS];
        for (size_t i = 0; i < PYNN_PHILOX_WORDS; i++) {
            values[i] = pynn_philox_float(block.words[i]);
        }
        if (d->distribution == PYNN_RANDOM_NORMAL) {
            make_normal(&values[0]);
            make_normal(&values[2]);
        }
        size_t first = (size_t)b * PYNN_PHILOX_WORDS;
        for (size_t i = 0; i < PYNN_PHILOX_WORDS && first + i < count; i++) {
            pynn_store_real(node->outputs[0], first + i, d->offset + (double)d->scale * values[i]);
        }
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_random = {
    .name = "Random",
    .flags = PYNN_SIDE_EFFECTS,
    .dtypes = PYNN_INTEGERS,
    .fields = random_fields,
    .defaults = &random_defaults,
    .descriptor_size = sizeof(pynn_random),
    .inputs = random_inputs,
    .output_count = 1,
    .infer = infer_random,
    .infer_type = pynn_infer_float32,
    .check = check_random,
    .run = run_random,
};

/* ---- Multinomial ---- */

static const pynn_field multinomial_fields[] = {
    PYNN_FIELD(pynn_multinomial, samples, INT),
    SOURCE_FIELDS(pynn_multinomial),
    {0},
};

static const pynn_multinomial multinomial_defaults = {.samples = 1,
                                                      .source.variable = PYNN_UNKNOWN};
static const pynn_input multinomial_inputs[] = {{"logits"}, {"samples", PYNN_OPTIONAL}, {0}};

static pynn_status infer_multinomial(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_multinomial *d = node->descriptor;
    PYNN_TRY(pynn_expect_rank(node, PYNN_MULTINOMIAL_LOGITS, 2, error));
    pynn_number samples;
    PYNN_TRY(pynn_read_number(node, PYNN_MULTINOMIAL_SAMPLES, d->samples, &samples, error));
    outputs[0] = (pynn_shape){2, {node->inputs[0]->shape.dims[0], PYNN_UNKNOWN}};
    return samples.known ? pynn_narrow_size(node, samples.value, &outputs[0].dims[1], error)
                         : PYNN_OK;
}

static pynn_status check_multinomial(const pynn_node *node, pynn_error *error)
{
    const pynn_multinomial *d = node->descriptor;
    PYNN_TRY(check_source(node, &d->source, error));
    if (node->inputs[PYNN_MULTINOMIAL_LOGITS]->shape.dims[1] == 0) {
        return pynn_node_invalid(node, error, "the logits have no classes to draw from");
    }
    PYNN_TRY(pynn_expect_dtype(node, PYNN_MULTINOMIAL_SAMPLES, PYNN_INDICES, error));
    return pynn_expect_output_dtype(node, 0, PYNN_INDICES, error);
}

/* The running sums of one row's probabilities, up to a common factor. */
static void accumulate(const pynn_tensor *logits, size_t row, size_t classes, double *sums)
{
    double largest = -INFINITY;
    for (size_t i = 0; i < classes; i++) {
        sums[i] = pynn_load_real(logits, row * classes + i);
        largest = isfinite(sums[i]) ? fmax(largest, sums[i]) : largest;
    }
    double total = 0;
    for (size_t i = 0; i < classes; i++) {
        total += isfinite(sums[i]) ? pynn_exp(sums[i] - largest) : 0;
        sums[i] = total;
    }
}

/* The first sum above `value`, or else the last. */
static int64_t search(const double *sums, size_t count, double value)
{
    size_t low = 0;
    for (size_t high = count - 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sums[middle] > value) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return (int64_t)low;
}

static pynn_status run_multinomial(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    enum { BLOCKS_SKIPPED_PER_SAMPLE = 512 };
    const pynn_multinomial *d = node->descriptor;
    const pynn_tensor *logits = node->inputs[PYNN_MULTINOMIAL_LOGITS];
    const pynn_tensor *output = node->outputs[0];
    size_t rows = (size_t)output->shape.dims[0];
    size_t samples = (size_t)output->shape.dims[1];
    size_t classes = (size_t)logits->shape.dims[1];
    uint64_t blocks = (uint64_t)rows * pynn_round_up(samples, 4) * BLOCKS_SKIPPED_PER_SAMPLE;
    generator g;
    PYNN_TRY(reserve(&d->source, blocks, context, &g, error));
    double *sums = pynn_scratch(context, classes, sizeof *sums, error);
    PYNN_TRY_POINTER(sums, error);
    for (size_t i = 0; i < rows * samples; i++) {
        PYNN_TRY(pynn_poll_at(context, (int32_t)i, error));
        if (i % samples == 0) {
            accumulate(logits, i / samples, classes, sums);
        }
        pynn_philox_block block = pynn_philox(g.seed, g.position + i / 2);
        double draw = pynn_philox_double(block.words[i % 2 * 2], block.words[i % 2 * 2 + 1]);
        pynn_store_integer(output, i, search(sums, classes, draw * sums[classes - 1]));
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_multinomial = {
    .name = "Multinomial",
    .flags = PYNN_SIDE_EFFECTS,
    .dtypes = PYNN_ANY_FLOAT,
    .fields = multinomial_fields,
    .defaults = &multinomial_defaults,
    .descriptor_size = sizeof(pynn_multinomial),
    .inputs = multinomial_inputs,
    .output_count = 1,
    .infer = infer_multinomial,
    .infer_type = pynn_infer_int32,
    .check = check_multinomial,
    .run = run_multinomial,
};

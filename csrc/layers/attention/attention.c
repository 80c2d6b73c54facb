/* Attention, one query at a time in double precision. */
#include "layers/attention/attention.h"

#include "base/integers.h"
#include "base/math.h"
#include "graph/symbolic.h"
#include "layers/common/broadcast.h"
#include "layers/common/expect.h"
#include "layers/common/operands.h"
#include "layers/common/values.h"

#include <math.h>

const int32_t pynn_head_axes[PYNN_HEAD_LAYOUTS][PYNN_HEAD_RANK] = {
    [PYNN_BHSD] = {0, 1, 2, 3},
    [PYNN_BSHD] = {0, 2, 1, 3},
    [PYNN_SBHD] = {1, 2, 0, 3},
    [PYNN_BHDS] = {0, 1, 3, 2},
};

static const char *const layout_names[] = {"BHSD", "BSHD", "SBHD", "BHDS", NULL};
static const char *const hidden_names[] = {"zero", "nan", NULL};
static const char *const scores_names[] = {"none", "scaled", "capped", "masked", "weights", NULL};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_attention, scale, FLOAT),
    PYNN_FIELD(pynn_attention, causal, BOOL),
    PYNN_FIELD(pynn_attention, softcap, FLOAT),
    PYNN_FIELD(pynn_attention, left_window, INT),
    PYNN_FIELD(pynn_attention, right_window, INT),
    PYNN_FIELD(pynn_attention, query_layout, CHOICE, .choices = layout_names),
    PYNN_FIELD(pynn_attention, key_layout, CHOICE, .choices = layout_names),
    PYNN_FIELD(pynn_attention, value_layout, CHOICE, .choices = layout_names),
    PYNN_FIELD(pynn_attention, output_layout, CHOICE, .choices = layout_names),
    PYNN_FIELD(pynn_attention, all_hidden, CHOICE, .choices = hidden_names),
    PYNN_FIELD(pynn_attention, scores, CHOICE, .choices = scores_names),
    {0},
};

static const pynn_input inputs[] = {
    {"query"},
    {"keys"},
    {"values"},
    {"mask", PYNN_OPTIONAL},
    {"offsets", PYNN_OPTIONAL},
    {"key_lengths", PYNN_OPTIONAL},
    {"sinks", PYNN_OPTIONAL},
    {0},
};

static int32_t count_outputs(const void *descriptor)
{
    return ((const pynn_attention *)descriptor)->scores == PYNN_SCORES_NONE ? 1 : 2;
}

/* ---- Shapes ---- */

/* A shape of rank 4 or less in the order BHSD. */
static pynn_shape in_order(const pynn_shape *shape, pynn_head_layout layout)
{
    pynn_shape ordered = {PYNN_HEAD_RANK};
    for (int32_t i = 0; i < PYNN_HEAD_RANK; i++) {
        int32_t axis = pynn_head_axes[layout][i] - (PYNN_HEAD_RANK - shape->rank);
        ordered.dims[i] = axis >= 0 ? shape->dims[axis] : 1;
    }
    return ordered;
}

static pynn_shape in_layout(const pynn_shape *ordered, pynn_head_layout layout)
{
    pynn_shape shape = {PYNN_HEAD_RANK};
    for (int32_t i = 0; i < PYNN_HEAD_RANK; i++) {
        shape.dims[pynn_head_axes[layout][i]] = ordered->dims[i];
    }
    return shape;
}

/* The query, keys, values or mask in the order BHSD. */
static pynn_shape operand_shape(const pynn_node *node, int32_t input)
{
    const pynn_attention *d = node->descriptor;
    const pynn_head_layout layouts[] = {d->query_layout, d->key_layout, d->value_layout, PYNN_BHSD};
    return in_order(&node->inputs[input]->shape, layouts[input]);
}

pynn_heads pynn_heads_of(const pynn_shape *shape, pynn_head_layout layout)
{
    pynn_shape strides = {shape->rank};
    pynn_shape_strides(shape, strides.dims);
    pynn_shape sizes = in_order(shape, layout);
    strides = in_order(&strides, layout);
    pynn_heads heads;
    for (int32_t i = 0; i < PYNN_HEAD_RANK; i++) {
        heads.sizes[i] = sizes.dims[i];
        heads.steps[i] = sizes.dims[i] == 1 ? 0 : (size_t)strides.dims[i];
    }
    return heads;
}

/* (batch, heads, queries, keys). The batches of the operands broadcast. */
static pynn_status shape_of_scores(const pynn_node *node, pynn_shape *scores, pynn_error *error)
{
    pynn_shape batch = {1, {1}};
    for (int32_t i = PYNN_ATTENTION_QUERY; i <= PYNN_ATTENTION_MASK && node->inputs[i]; i++) {
        if (i != PYNN_ATTENTION_MASK || node->inputs[i]->shape.rank > PYNN_HEAD_RANK) {
            PYNN_TRY(pynn_expect_rank(node, i, PYNN_HEAD_RANK, error));
        }
        pynn_shape own = {1, {operand_shape(node, i).dims[PYNN_BATCH_AXIS]}};
        PYNN_TRY(pynn_broadcast_with(node, &own, &batch, error));
    }
    *scores = operand_shape(node, PYNN_ATTENTION_QUERY);
    scores->dims[PYNN_BATCH_AXIS] = batch.dims[0];
    scores->dims[3] = operand_shape(node, PYNN_ATTENTION_KEYS).dims[PYNN_SEQUENCE_AXIS];
    return PYNN_OK;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_attention *d = node->descriptor;
    pynn_shape shape;
    PYNN_TRY(shape_of_scores(node, &shape, error));
    if (d->scores != PYNN_SCORES_NONE) {
        outputs[1] = shape;
    }
    shape.dims[PYNN_DEPTH_AXIS] = operand_shape(node, PYNN_ATTENTION_VALUES).dims[PYNN_DEPTH_AXIS];
    outputs[0] = in_layout(&shape, d->output_layout);
    return PYNN_OK;
}

static void infer_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    const pynn_attention *d = layer->node.descriptor;
    const pynn_slot *query = pynn_source(layer, PYNN_ATTENTION_QUERY);
    bool has_all_axes = rank == PYNN_HEAD_RANK && query->tensor.shape.rank == rank;
    for (int32_t axis = 0; has_all_axes && axis < PYNN_DEPTH_AXIS; axis++) {
        sizes[pynn_head_axes[d->output_layout][axis]] =
            pynn_size_of(query, pynn_head_axes[d->query_layout][axis]);
    }
}

/* ---- Checks ---- */

static pynn_status check_heads(const pynn_node *node, pynn_error *error)
{
    const pynn_attention *d = node->descriptor;
    pynn_shape query = operand_shape(node, PYNN_ATTENTION_QUERY);
    pynn_shape keys = operand_shape(node, PYNN_ATTENTION_KEYS);
    keys.dims[PYNN_DEPTH_AXIS] = query.dims[PYNN_DEPTH_AXIS];
    PYNN_TRY(pynn_expect_shape(node, PYNN_ATTENTION_KEYS, in_layout(&keys, d->key_layout), error));

    pynn_shape values = operand_shape(node, PYNN_ATTENTION_VALUES);
    values.dims[PYNN_HEAD_AXIS] = keys.dims[PYNN_HEAD_AXIS];
    values.dims[PYNN_SEQUENCE_AXIS] = keys.dims[PYNN_SEQUENCE_AXIS];
    PYNN_TRY(
        pynn_expect_shape(node, PYNN_ATTENTION_VALUES, in_layout(&values, d->value_layout), error));

    int32_t heads = query.dims[PYNN_HEAD_AXIS];
    int32_t shared = keys.dims[PYNN_HEAD_AXIS];
    if (heads > 0 && (shared == 0 || (shared > 0 && heads % shared != 0))) {
        return pynn_node_invalid(node, error,
                                 "the keys have %d heads, expected a divisor of the query's %d",
                                 shared, heads);
    }
    return pynn_expect_elements(node, PYNN_ATTENTION_SINKS, heads, error);
}

static pynn_status check_mask(const pynn_node *node, const pynn_shape *scores, pynn_error *error)
{
    pynn_shape mask = operand_shape(node, PYNN_ATTENTION_MASK);
    for (int32_t i = PYNN_HEAD_AXIS; i < PYNN_HEAD_RANK; i++) {
        bool shorter = i == 3 && node->inputs[PYNN_ATTENTION_KEY_LENGTHS] != NULL &&
                       mask.dims[i] < scores->dims[i];
        if (mask.dims[i] != 1 && pynn_dims_differ(mask.dims[i], scores->dims[i]) && !shorter) {
            return pynn_node_invalid(
                node, error,
                "the mask has the shape %s, which does not broadcast to the scores' %s",
                pynn_shape_text(&node->inputs[PYNN_ATTENTION_MASK]->shape).text,
                pynn_shape_text(scores).text);
        }
    }
    return pynn_expect_dtype(node, PYNN_ATTENTION_MASK, PYNN_REAL_NUMBERS | PYNN_BOOLS, error);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_attention *d = node->descriptor;
    if (d->left_window < -1 || d->right_window < -1) {
        return pynn_node_invalid(node, error, "the windows are %d and %d, expected at least -1",
                                 d->left_window, d->right_window);
    }
    pynn_shape scores;
    PYNN_TRY(shape_of_scores(node, &scores, error));
    PYNN_TRY(check_heads(node, error));
    PYNN_TRY(node->inputs[PYNN_ATTENTION_MASK] ? check_mask(node, &scores, error) : PYNN_OK);
    for (int32_t i = PYNN_ATTENTION_OFFSETS; i <= PYNN_ATTENTION_KEY_LENGTHS; i++) {
        PYNN_TRY(pynn_expect_one_or_each(node, i, scores.dims[PYNN_BATCH_AXIS], error));
    }
    PYNN_TRY(pynn_expect_dtype(node, PYNN_ATTENTION_KEYS, PYNN_REAL_NUMBERS, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_ATTENTION_VALUES, PYNN_REAL_NUMBERS, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_ATTENTION_SINKS, PYNN_REAL_NUMBERS, error));
    if (d->scores != PYNN_SCORES_NONE) {
        PYNN_TRY(pynn_expect_output_dtype(node, 1, PYNN_ANY_FLOAT, error));
    }
    return pynn_check_arithmetic(node, error);
}

/* ---- The kernel ---- */

double pynn_attention_scale(const pynn_node *node)
{
    const pynn_attention *d = node->descriptor;
    int32_t depth = operand_shape(node, PYNN_ATTENTION_QUERY).dims[PYNN_DEPTH_AXIS];
    return d->scale != 0 ? d->scale : 1 / sqrt((double)pynn_max(depth, 1));
}

pynn_key_range pynn_visible_keys(const pynn_node *node, int32_t batch, int32_t query)
{
    const pynn_attention *d = node->descriptor;
    const pynn_tensor *const *in = node->inputs;
    int64_t end = in[PYNN_ATTENTION_KEYS]->shape.dims[pynn_head_axes[d->key_layout][2]];
    end = pynn_clamp(pynn_one_or_each(in[PYNN_ATTENTION_KEY_LENGTHS], batch, end), 0, end);
    const pynn_tensor *mask = in[PYNN_ATTENTION_MASK];
    if (mask != NULL && mask->shape.rank > 0 && mask->shape.dims[mask->shape.rank - 1] != 1) {
        end = pynn_min(end, mask->shape.dims[mask->shape.rank - 1]);
    }
    int64_t position = pynn_one_or_each(in[PYNN_ATTENTION_OFFSETS], batch, 0) + query;
    if (d->causal || d->right_window >= 0) {
        end = pynn_clamp(position + (d->causal ? 0 : d->right_window) + 1, 0, end);
    }
    int64_t first = d->left_window >= 0 ? pynn_clamp(position - d->left_window, 0, end) : 0;
    return (pynn_key_range){(int32_t)first, (int32_t)end};
}

/* One query of one head. */
typedef struct {
    const pynn_node *node;
    pynn_heads query;
    pynn_heads keys;
    pynn_heads values;
    pynn_heads mask;
    pynn_heads output;
    int32_t batch;
    int32_t head;
    int32_t shared_head;
    int32_t position;
    size_t number; /* among all such */
    pynn_key_range visible;
    double *scores; /* one for each key */
} row;

static void report(const row *r, pynn_attention_scores stage)
{
    const pynn_attention *d = r->node->descriptor;
    size_t keys = (size_t)r->keys.sizes[PYNN_SEQUENCE_AXIS];
    for (size_t key = 0; d->scores == stage && key < keys; key++) {
        pynn_store_real(r->node->outputs[1], r->number * keys + key, r->scores[key]);
    }
}

static double product(const row *r, int32_t key)
{
    const pynn_tensor *const *in = r->node->inputs;
    size_t q = pynn_heads_index(&r->query, r->batch, r->head, r->position);
    size_t k = pynn_heads_index(&r->keys, r->batch, r->shared_head, key);
    double sum = 0;
    for (int32_t i = 0; i < r->query.sizes[PYNN_DEPTH_AXIS]; i++) {
        sum += pynn_load_real(in[PYNN_ATTENTION_QUERY], q + i * r->query.steps[PYNN_DEPTH_AXIS]) *
               pynn_load_real(in[PYNN_ATTENTION_KEYS], k + i * r->keys.steps[PYNN_DEPTH_AXIS]);
    }
    return sum;
}

/* The sum is rounded to float32, so that a large mask swallows a score as it does in a model. */
static double masked(const row *r, int32_t key)
{
    const pynn_tensor *mask = r->node->inputs[PYNN_ATTENTION_MASK];
    if (key < r->visible.first || key >= r->visible.end) {
        return -INFINITY;
    }
    if (mask == NULL) {
        return r->scores[key];
    }
    size_t first = pynn_heads_index(&r->mask, r->batch, r->head, r->position);
    double term = pynn_load_real(mask, first + key * r->mask.steps[3]);
    if (mask->dtype == PYNN_BOOL ? term == 0 : term == -INFINITY) {
        return -INFINITY;
    }
    double sum = r->scores[key] + (mask->dtype == PYNN_BOOL ? 0 : term);
    return r->node->inputs[0]->dtype == PYNN_FLOAT64 ? sum : (float)sum;
}

static void score(const row *r)
{
    const pynn_attention *d = r->node->descriptor;
    int32_t keys = r->keys.sizes[PYNN_SEQUENCE_AXIS];
    pynn_key_range needed = d->scores == PYNN_SCORES_NONE ? r->visible : (pynn_key_range){0, keys};
    double scale = pynn_attention_scale(r->node);
    for (int32_t key = needed.first; key < needed.end; key++) {
        r->scores[key] = scale * product(r, key);
    }
    report(r, PYNN_SCORES_SCALED);
    for (int32_t key = needed.first; d->softcap != 0 && key < needed.end; key++) {
        r->scores[key] = d->softcap * pynn_tanh(r->scores[key] / d->softcap);
    }
    report(r, PYNN_SCORES_CAPPED);
    for (int32_t key = 0; key < keys; key++) {
        r->scores[key] = masked(r, key);
    }
    report(r, PYNN_SCORES_MASKED);
}

/* Turns the scores into weights. False if every key is hidden and there is no sink. */
static bool softmax(const row *r)
{
    const pynn_tensor *sinks = r->node->inputs[PYNN_ATTENTION_SINKS];
    int32_t keys = r->keys.sizes[PYNN_SEQUENCE_AXIS];
    double sink = sinks != NULL ? pynn_load_real(sinks, r->head) : -INFINITY;
    double largest = sink;
    for (int32_t key = 0; key < keys; key++) {
        largest = r->scores[key] > largest ? r->scores[key] : largest;
    }
    largest = largest == -INFINITY ? 0 : largest;
    double sum = pynn_exp(sink - largest);
    for (int32_t key = 0; key < keys; key++) {
        r->scores[key] = pynn_exp(r->scores[key] - largest);
        sum += r->scores[key];
    }
    for (int32_t key = 0; sum != 0 && key < keys; key++) {
        r->scores[key] /= sum;
    }
    report(r, PYNN_SCORES_WEIGHTS);
    return sum != 0;
}

static void attend(const row *r)
{
    const pynn_attention *d = r->node->descriptor;
    const pynn_tensor *values = r->node->inputs[PYNN_ATTENTION_VALUES];
    score(r);
    bool sees = softmax(r);
    size_t first = pynn_heads_index(&r->output, r->batch, r->head, r->position);
    for (int32_t i = 0; i < r->output.sizes[PYNN_DEPTH_AXIS]; i++) {
        double sum = !sees && d->all_hidden == PYNN_HIDDEN_NAN ? NAN : 0;
        for (int32_t key = r->visible.first; sees && key < r->visible.end; key++) {
            size_t v = pynn_heads_index(&r->values, r->batch, r->shared_head, key);
            sum +=
                r->scores[key] * pynn_load_real(values, v + i * r->values.steps[PYNN_DEPTH_AXIS]);
        }
        pynn_store_real(r->node->outputs[0], first + i * r->output.steps[PYNN_DEPTH_AXIS], sum);
    }
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_attention *d = node->descriptor;
    const pynn_tensor *const *in = node->inputs;
    row r = {
        .node = node,
        .query = pynn_heads_of(&in[PYNN_ATTENTION_QUERY]->shape, d->query_layout),
        .keys = pynn_heads_of(&in[PYNN_ATTENTION_KEYS]->shape, d->key_layout),
        .values = pynn_heads_of(&in[PYNN_ATTENTION_VALUES]->shape, d->value_layout),
        .output = pynn_heads_of(&node->outputs[0]->shape, d->output_layout),
    };
    if (in[PYNN_ATTENTION_MASK] != NULL) {
        r.mask = pynn_heads_of(&in[PYNN_ATTENTION_MASK]->shape, PYNN_BHSD);
    }
    r.scores = pynn_scratch(context, r.keys.sizes[PYNN_SEQUENCE_AXIS], sizeof(double), error);
    PYNN_TRY_POINTER(r.scores, error);
    size_t heads = (size_t)r.output.sizes[PYNN_HEAD_AXIS];
    size_t queries = (size_t)r.output.sizes[PYNN_SEQUENCE_AXIS];
    for (; r.number < r.output.sizes[PYNN_BATCH_AXIS] * heads * queries; r.number++) {
        PYNN_TRY(pynn_poll(context, error));
        r.batch = (int32_t)(r.number / queries / heads);
        r.head = (int32_t)(r.number / queries % heads);
        r.shared_head = r.head / ((int32_t)heads / r.keys.sizes[PYNN_HEAD_AXIS]);
        r.position = (int32_t)(r.number % queries);
        r.visible = pynn_visible_keys(node, r.batch, r.position);
        attend(&r);
    }
    return PYNN_OK;
}

static uint64_t macs(const pynn_node *node)
{
    const pynn_attention *d = node->descriptor;
    pynn_shape output = in_order(&node->outputs[0]->shape, d->output_layout);
    pynn_shape keys = operand_shape(node, PYNN_ATTENTION_KEYS);
    uint64_t depths = (uint64_t)keys.dims[PYNN_DEPTH_AXIS] + output.dims[PYNN_DEPTH_AXIS];
    return depths * keys.dims[PYNN_SEQUENCE_AXIS] * pynn_shape_product(&output, 0, 3);
}

const pynn_layer_type pynn_type_attention = {
    .name = "Attention",
    .dtypes = PYNN_REAL_NUMBERS,
    .fields = fields,
    .defaults = &(const pynn_attention){PYNN_ATTENTION_DEFAULTS},
    .descriptor_size = sizeof(pynn_attention),
    .inputs = inputs,
    .count_outputs = count_outputs,
    .infer = infer,
    .infer_sizes = infer_sizes,
    .check = check,
    .run = run,
    .macs = macs,
    .traits = {.widens = true},
};

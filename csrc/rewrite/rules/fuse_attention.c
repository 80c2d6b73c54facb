/* Finds Attention where a graph spells it out:
 *
 *     softmax(mask(cap(scale * query @ keys))) @ values
 *
 * Any number of views and conversions may lie between the two products, so their order is followed
 * by a walk rather than a pattern. What surrounds the products is left to simplify_attention.c. */
#include "layers/attention/attention.h"
#include "layers/elementwise/comparison.h"
#include "layers/elementwise/select.h"
#include "layers/matrix/batch_matmul.h"
#include "layers/reduction/softmax.h"
#include "rewrite/formulas.h"
#include "rewrite/rules.h"
#include "rewrite/views.h"
#include "tensor/elements.h"

#include <float.h>
#include <math.h>

enum { MOST_LAYERS = 20, MOST_MASKINGS = 4 };

/* A score that is added to the first leaves no trace in float32, and one that is replaced by the
 * second has no weight beside any other. */
#define SWALLOWING (-1e30)
#define NEGLIGIBLE (-1e9)

/* A layer that masks the scores, which are this input of it. */
typedef struct {
    pynn_layer *layer;
    int32_t input;
} masking;

/* What the walk has passed, on its way up from the second product to the first. */
typedef struct {
    pynn_match match;
    pynn_attention descriptor;
    double scale;
    masking maskings[MOST_MASKINGS];
    int32_t masking_count;
    bool past_softmax;
    bool past_masks; /* no other may come */
    bool viewed;
    pynn_layer *product;
} walk;

/* ---- Finding the layers ---- */

static bool is_plain_product(const pynn_node *node)
{
    const pynn_batch_matmul *d = node->descriptor;
    return node->type == &pynn_type_batch_matmul && !d->transpose_x && !d->adjoint_x &&
           !d->adjoint_y && d->layout_x == PYNN_NCHW && d->layout_y == PYNN_NCHW &&
           node->inputs[PYNN_BIAS] == NULL && pynn_dtype_in(node->inputs[0]->dtype, PYNN_FLOATS) &&
           node->inputs[1]->dtype == node->inputs[0]->dtype &&
           node->inputs[0]->shape.rank <= PYNN_HEAD_RANK &&
           node->inputs[1]->shape.rank <= PYNN_HEAD_RANK;
}

/* The value of an input that is a constant of one element, and otherwise NaN. */
static double scalar_input(const pynn_layer *layer, int32_t input)
{
    const pynn_tensor *tensor = layer->node.inputs[input];
    return tensor->data != NULL && pynn_elements(tensor) == 1 ? pynn_load_real(tensor, 0) : NAN;
}

static bool follow(walk *w, const pynn_layer *from, int32_t input);

static bool follow_masking(walk *w, pynn_layer *layer, int32_t input)
{
    if (w->past_masks || w->masking_count == MOST_MASKINGS) {
        return false;
    }
    w->maskings[w->masking_count++] = (masking){layer, input};
    return follow(w, layer, input);
}

static bool follow_scaling(walk *w, const pynn_layer *layer, int32_t input, double factor)
{
    w->scale *= factor;
    w->past_masks = w->past_masks || factor != 1;
    return !isnan(factor) && follow(w, layer, input);
}

/* Takes the scores to be this input of a layer that has two or three. */
static bool follow_operand(walk *w, pynn_layer *layer, int32_t input)
{
    const pynn_node *node = &layer->node;
    if (node->type == &pynn_type_select) {
        return input != PYNN_SELECT_CONDITION && !((const pynn_select *)node->descriptor)->by_row &&
               scalar_input(layer, 3 - input) <= NEGLIGIBLE && follow_masking(w, layer, input);
    }
    const pynn_binary *d = node->descriptor;
    if (!pynn_node_is(node, &pynn_type_elementwise_binary) || d->activation != PYNN_CLAMP_NONE) {
        return false;
    }
    double other = scalar_input(layer, 1 - input);
    switch (d->function) {
    case PYNN_BINARY_ADD:
        return follow_masking(w, layer, input);
    case PYNN_BINARY_SUB:
        return input == 0 && follow_masking(w, layer, input);
    case PYNN_BINARY_MAXIMUM:
        return other <= SWALLOWING && follow_masking(w, layer, input);
    case PYNN_BINARY_MUL:
        return follow_scaling(w, layer, input, other);
    case PYNN_BINARY_DIV:
        return input == 0 && follow_scaling(w, layer, input, 1 / other);
    default:
        return false;
    }
}

static bool follow_scores(walk *w, pynn_layer *layer)
{
    const pynn_node *node = &layer->node;
    if (is_plain_product(node)) {
        w->product = layer;
        return true;
    }
    if (node->type == &pynn_type_activation) {
        bool caps = ((const pynn_activation *)node->descriptor)->function == PYNN_ACTIVATION_TANH &&
                    w->descriptor.softcap == 0;
        w->descriptor.softcap = (float)w->scale;
        w->past_masks = true;
        return caps && isnormal(w->descriptor.softcap) && follow(w, layer, 0);
    }
    for (int32_t input = 0; input < node->input_count && input < 3; input++) {
        walk attempt = *w;
        if (follow_operand(&attempt, layer, input)) {
            *w = attempt;
            return true;
        }
    }
    return false;
}

static bool follow_softmax(walk *w, const pynn_layer *layer)
{
    const pynn_softmax *d = layer->node.descriptor;
    w->past_softmax = true;
    return layer->node.type == &pynn_type_softmax &&
           (d->axis == -1 || d->axis == layer->outputs->tensor.shape.rank - 1) &&
           follow_scaling(w, layer, 0, d->beta);
}

/* PyTorch turns the NaN of a query that sees no key into 0: select(weights != weights, 0, weights).
 */
static bool follow_nan_guard(walk *w, const pynn_layer *select)
{
    pynn_layer *test = pynn_sole_producer(select, PYNN_SELECT_CONDITION);
    const pynn_slot *weights = pynn_source(select, PYNN_SELECT_IF_FALSE);
    if (test == NULL || test->node.type != &pynn_type_comparison ||
        ((const pynn_comparison *)test->node.descriptor)->function != PYNN_COMPARE_NOT_EQUAL ||
        pynn_source(test, 0) != weights || pynn_source(test, 1) != weights ||
        weights->connection_count != 3 || scalar_input(select, PYNN_SELECT_IF_TRUE) != 0 ||
        !pynn_node_ranks_known(&weights->layer->node)) {
        return false;
    }
    w->descriptor.all_hidden = PYNN_HIDDEN_ZERO;
    w->match.layers[w->match.layer_count++] = test;
    w->match.layers[w->match.layer_count++] = weights->layer;
    return follow_softmax(w, weights->layer);
}

/* Whether the first product is reached through an input. It recurses at most MOST_LAYERS deep. */
static bool follow(walk *w, const pynn_layer *from, int32_t input)
{
    pynn_layer *layer = pynn_sole_producer(from, input);
    if (layer == NULL || w->match.layer_count >= MOST_LAYERS ||
        !pynn_dtype_in(layer->outputs->tensor.dtype, PYNN_FLOATS)) {
        return false;
    }
    w->match.layers[w->match.layer_count++] = layer;
    if (pynn_viewed(layer->outputs) != NULL) {
        w->viewed = true;
        w->past_masks = w->past_masks || w->masking_count > 0;
        return follow(w, layer, 0) &&
               (pynn_same_size(layer->outputs, -1, pynn_source(layer, 0), -1) ||
                pynn_same_size(layer->outputs, -1, w->product->outputs, -1));
    }
    if (layer->node.type == &pynn_type_cast) {
        return follow(w, layer, 0);
    }
    if (w->past_softmax) {
        return follow_scores(w, layer);
    }
    return layer->node.type == &pynn_type_select ? follow_nan_guard(w, layer)
                                                 : follow_softmax(w, layer);
}

/* ---- The mask ---- */

static pynn_status new_scalar(const pynn_match *match, pynn_dtype dtype, double value,
                              pynn_slot **slot, pynn_error *error)
{
    PYNN_TRY(pynn_new_constant(match->rewriter, match->root->network, match->root->node.name,
                               &(pynn_tensor){dtype}, slot, error));
    pynn_store_real(&(*slot)->tensor, 0, value);
    return PYNN_OK;
}

/* A score that is replaced must be swallowed by the mask instead. */
static bool fills_too_little(masking m)
{
    return m.layer->node.type == &pynn_type_select &&
           scalar_input(m.layer, 3 - m.input) > SWALLOWING;
}

static bool is_addition(const pynn_node *node)
{
    return node->type != &pynn_type_select &&
           ((const pynn_binary *)node->descriptor)->function == PYNN_BINARY_ADD;
}

/* The mask is what the maskings make of a score of 0. */
static pynn_status build_mask(const walk *w, pynn_slot **mask, pynn_error *error)
{
    *mask = NULL;
    for (int32_t i = w->masking_count - 1; i >= 0; i--) {
        masking m = w->maskings[i];
        const pynn_node *node = &m.layer->node;
        const pynn_tensor *scores = node->inputs[m.input];
        if (*mask == NULL && is_addition(node)) {
            *mask = pynn_source(m.layer, 1 - m.input);
            continue;
        }
        pynn_slot *sources[3];
        for (int32_t k = 0; k < node->input_count; k++) {
            sources[k] = k == m.input ? *mask : pynn_source(m.layer, k);
        }
        if (*mask == NULL) {
            PYNN_TRY(new_scalar(&w->match, scores->dtype, 0, &sources[m.input], error));
        } else if ((*mask)->tensor.dtype != scores->dtype) {
            PYNN_TRY(pynn_append(*mask, &pynn_type_cast, NULL, scores, &sources[m.input], error));
        }
        if (fills_too_little(m)) {
            PYNN_TRY(new_scalar(&w->match, scores->dtype, -FLT_MAX, &sources[3 - m.input], error));
        }
        PYNN_TRY(pynn_combine(sources, node->input_count, node->type, node->descriptor,
                              node->outputs[0], mask, error));
    }
    return *mask != NULL ? pynn_layer_refresh((*mask)->layer, error) : PYNN_OK;
}

static bool can_build_mask(const walk *w)
{
    for (int32_t i = 0; i < w->masking_count; i++) {
        masking m = w->maskings[i];
        if (m.layer->outputs->tensor.shape.rank > PYNN_HEAD_RANK ||
            (fills_too_little(m) &&
             (w->masking_count > 1 || m.layer->outputs->tensor.dtype != PYNN_FLOAT32))) {
            return false;
        }
    }
    return true;
}

/* ---- Batches and heads ---- */

/* How operands that are not (batch, heads, ...) yet are to be seen so. */
typedef struct {
    int32_t heads; /* of the query; 0 if there is no way */
    int32_t group; /* how many of them the products take as one matrix */
    int32_t queries;
} folding;

static int32_t rank_of(const pynn_slot *slot)
{
    return slot->tensor.shape.rank;
}

static pynn_term matrices_in(const pynn_slot *slot)
{
    return pynn_sizes_product(slot, 0, rank_of(slot) - 2);
}

/* Whether the products pair matrix i of each operand with matrix i of the others. */
static bool pairs_matrices(const walk *w, pynn_slot *const *operands)
{
    const pynn_slot *query = operands[PYNN_ATTENTION_QUERY];
    const pynn_slot *others[] = {operands[PYNN_ATTENTION_KEYS], operands[PYNN_ATTENTION_VALUES],
                                 w->product->outputs, w->match.root->outputs,
                                 pynn_source(w->match.root, 0)};
    bool pairs = pynn_same_size(query, -2, w->match.root->outputs, -2);
    for (size_t i = 0; pairs && i < PYNN_COUNT_OF(others); i++) {
        pairs = pynn_terms_equal(matrices_in(query), matrices_in(others[i]));
    }
    return pairs;
}

/* Whether the products and the mask broadcast their leading axes just as Attention would. */
static bool has_plain_batches(const walk *w, pynn_slot *const *operands, int32_t rank)
{
    bool plain = !w->viewed && rank_of(w->match.root->outputs) == rank;
    for (int32_t i = PYNN_ATTENTION_QUERY; i <= PYNN_ATTENTION_VALUES; i++) {
        plain = plain && rank_of(operands[i]) == rank;
    }
    if (!plain || rank < PYNN_HEAD_RANK) {
        return plain;
    }
    /* Only the keys and the values together may have one head for all. Exporters often leave the
     * number of heads to a -1, and then the layer's check has the last word. */
    bool one_for_all = operands[PYNN_ATTENTION_KEYS]->tensor.shape.dims[1] == 1;
    return one_for_all == (operands[PYNN_ATTENTION_VALUES]->tensor.shape.dims[1] == 1) &&
           (one_for_all || operands[PYNN_ATTENTION_QUERY]->tensor.shape.dims[1] != 1);
}

/* Any number of heads would do, but that of the query's source lets the views cancel. */
static int32_t likely_heads(const pynn_slot *query, const pynn_slot *scores, int32_t group)
{
    const pynn_slot *source = pynn_viewed(query);
    if (source != NULL && rank_of(source) == PYNN_HEAD_RANK &&
        pynn_same_size(source, -1, query, -1) && pynn_same_size(source, -2, scores, -2) &&
        source->tensor.shape.dims[1] > 0 && source->tensor.shape.dims[1] % group == 0) {
        return source->tensor.shape.dims[1];
    }
    return group;
}

static folding choose_folding(const walk *w, pynn_slot *const *operands)
{
    if (!pairs_matrices(w, operands)) {
        return (folding){has_plain_batches(w, operands, rank_of(w->product->outputs)), 1};
    }
    const pynn_slot *query = operands[PYNN_ATTENTION_QUERY];
    const pynn_slot *mask = operands[PYNN_ATTENTION_MASK];
    const pynn_slot *scores = (mask != NULL ? w->maskings[0].layer : w->product)->outputs;
    pynn_term queries = pynn_size_of(scores, -2);
    pynn_term group = pynn_term_quotient(pynn_size_of(query, -2), queries);
    if (mask != NULL && !pynn_is_number(group)) {
        /* The sizes of a mask may have no proven tie to those of the scores that it is added to. */
        const masking *first = &w->maskings[w->masking_count - 1];
        scores = pynn_source(first->layer, first->input);
        queries = pynn_size_of(scores, -2);
        group = pynn_term_quotient(pynn_size_of(query, -2), queries);
    }
    if (!pynn_is_number(group) || group.factor < 1 ||
        (group.factor > 1 && !pynn_is_number(queries))) {
        return (folding){0};
    }
    folding f = {1, (int32_t)group.factor, (int32_t)queries.factor};
    if (mask == NULL || rank_of(mask) <= 2 || pynn_term_is(matrices_in(mask), 1)) {
        f.heads = likely_heads(query, scores, f.group);
    } else if (rank_of(w->maskings[0].layer->outputs) == PYNN_HEAD_RANK) {
        f.heads = w->maskings[0].layer->outputs->tensor.shape.dims[1];
    }
    return f.heads > 0 && f.heads % f.group == 0 ? f : (folding){0};
}

/* A view of matrices with `rank` axes, which has `heads` along the second if that rank is 4. They
 * have their own number of rows if `rows` is 0. */
static pynn_status as_matrices(const pynn_match *match, int32_t rank, int32_t heads, int32_t rows,
                               pynn_slot **slot, pynn_error *error)
{
    PYNN_TRY(pynn_layer_refresh((*slot)->layer, error));
    int32_t own = rank_of(*slot);
    int32_t sizes[PYNN_HEAD_RANK] = {-1, heads};
    bool same_batch = own + rank == 7 && rows == 0 &&
                      (own == PYNN_HEAD_RANK ? (*slot)->tensor.shape.dims[1] : heads) == 1;
    sizes[0] = same_batch ? pynn_own_size(0) : -1;
    sizes[rank - 2] = rows != 0 ? rows : pynn_own_size(own - 2);
    sizes[rank - 1] = pynn_own_size(own - 1);
    return pynn_reshaped(match, *slot, (pynn_ints){rank, sizes}, slot, error);
}

static pynn_status fuse_folded(const walk *w, pynn_slot **operands, pynn_error *error)
{
    const pynn_match *match = &w->match;
    const pynn_shape *result = &match->root->outputs->tensor.shape;
    folding f = choose_folding(w, operands);
    if (f.heads == 0 || (result->rank == PYNN_HEAD_RANK && result->dims[1] <= 0)) {
        return PYNN_OK;
    }
    for (int32_t i = PYNN_ATTENTION_QUERY; i <= PYNN_ATTENTION_VALUES; i++) {
        bool unfolds = i == PYNN_ATTENTION_QUERY && f.group > 1;
        PYNN_TRY(as_matrices(match, PYNN_HEAD_RANK, unfolds ? f.heads : f.heads / f.group,
                             unfolds ? f.queries : 0, &operands[i], error));
    }
    pynn_slot **mask = &operands[PYNN_ATTENTION_MASK];
    if (*mask != NULL && rank_of(*mask) == 3 && rank_of(w->maskings[0].layer->outputs) == 3) {
        PYNN_TRY(as_matrices(match, PYNN_HEAD_RANK, 1, 0, mask, error));
    }
    pynn_slot *y;
    PYNN_TRY(pynn_attempt(match, &pynn_type_attention, &w->descriptor, operands, 4, &y, error));
    if (y == NULL) {
        return PYNN_OK;
    }
    pynn_credit_match(y->layer, match);
    int32_t rows = f.group > 1 ? f.group * f.queries : 0;
    PYNN_TRY(as_matrices(match, result->rank, result->dims[1], rows, &y, error));
    pynn_replace(match->root->outputs, y);
    return PYNN_OK;
}

static bool transposes_right(const pynn_layer *product)
{
    return ((const pynn_batch_matmul *)product->node.descriptor)->transpose_y;
}

static pynn_status fuse(const pynn_match *match, pynn_error *error)
{
    walk w = {*match, {PYNN_ATTENTION_DEFAULTS, .all_hidden = PYNN_HIDDEN_NAN}, .scale = 1};
    if (!is_plain_product(&match->root->node) || !follow(&w, match->root, 0) ||
        !isnormal((float)w.scale) || !can_build_mask(&w) ||
        w.product->outputs->tensor.dtype != match->root->outputs->tensor.dtype) {
        return PYNN_OK;
    }
    w.descriptor.scale = (float)w.scale;
    w.descriptor.key_layout = transposes_right(w.product) ? PYNN_BHSD : PYNN_BHDS;
    w.descriptor.value_layout = transposes_right(match->root) ? PYNN_BHDS : PYNN_BHSD;
    pynn_slot *operands[] = {pynn_source(w.product, 0), pynn_source(w.product, 1),
                             pynn_source(match->root, 1), NULL};
    PYNN_TRY(build_mask(&w, &operands[PYNN_ATTENTION_MASK], error));
    if (has_plain_batches(&w, operands, PYNN_HEAD_RANK)) {
        return pynn_fuse(&w.match, &pynn_type_attention, &w.descriptor, operands, 4, error);
    }
    return fuse_folded(&w, operands, error);
}

const pynn_rule pynn_fuse_attention[] = {
    {PYNN_PATTERN(PYNN_OP(batch_matmul, PYNN_ANYTHING)), PYNN_FLOATS, .apply = fuse},
    {0},
};

/* Moves a Transpose down past an ExpandDims, or past a Reshape that splits and joins only axes that
 * stay together in the Transpose. A Squeeze needs no rule of its own: it has traits. */
#include "layers/common/parameter.h"
#include "layers/shape/reshape.h"
#include "rewrite/axes.h"
#include "rewrite/rules.h"

/* The Transpose before a layer, and its order. NULL if there is none. */
static const pynn_layer *transpose_before(const pynn_layer *layer, int32_t order[PYNN_MAX_RANK])
{
    const pynn_layer *producer = layer->inputs[0].source->layer;
    return pynn_order_of(producer, order) && layer->outputs->tensor.shape.rank > 0 ? producer
                                                                                   : NULL;
}

static pynn_status replace(const pynn_match *match, const pynn_layer *transpose,
                           const pynn_layer_type *type, const void *descriptor,
                           const int32_t *order, pynn_error *error)
{
    pynn_slot *old = match->root->outputs;
    const pynn_shape *shape = &old->tensor.shape;
    if (!pynn_moves_no_data(shape, order) && !pynn_leads_to_transpose(match->root)) {
        return PYNN_OK;
    }
    pynn_slot *result;
    PYNN_TRY(
        pynn_append(transpose->inputs[0].source, type, descriptor, &old->tensor, &result, error));
    result->layer->node.name = match->root->node.name;
    pynn_replace(old, result);
    return pynn_transpose_result(result, (pynn_ints){shape->rank, order}, error);
}

/* The new axis goes in front of the one that follows it, or else behind the last. */
static pynn_status sink_past_expand_dims(const pynn_match *match, pynn_error *error)
{
    const pynn_node *node = &match->root->node;
    int32_t rank = node->inputs[0]->shape.rank;
    int32_t order[PYNN_MAX_RANK];
    const pynn_layer *transpose = transpose_before(match->root, order);
    if (transpose == NULL || rank == 0 || node->inputs[PYNN_PARAMETER_INPUT] != NULL) {
        return PYNN_OK;
    }
    int32_t added = ((const pynn_expand_dims *)node->descriptor)->axis;
    added += added < 0 ? rank + 1 : 0;
    pynn_expand_dims before = {added < rank ? order[added] : order[rank - 1] + 1};
    int32_t after[PYNN_MAX_RANK];
    for (int32_t axis = 0; axis < rank; axis++) {
        after[axis + (axis >= added)] = order[axis] + (order[axis] >= before.axis);
    }
    after[added] = before.axis;
    return replace(match, transpose, &pynn_type_expand_dims, &before, after, error);
}

/* Axes that lie side by side, and in the same order, before and after a Transpose. */
typedef struct {
    int64_t elements;
    int32_t source; /* of its first axis */
} run;

static bool are_neighbours(const pynn_shape *source, int32_t first, int32_t second)
{
    return first < second && pynn_shape_product(source, first + 1, second) == 1;
}

/* Axes of size 1 belong to none. */
static int32_t find_runs(const pynn_shape *source, const int32_t *order, run runs[PYNN_MAX_RANK])
{
    int32_t count = 0;
    for (int32_t axis = 0, last = 0; axis < source->rank; axis++) {
        int32_t size = source->dims[order[axis]];
        if (size == 1) {
            continue;
        }
        if (count == 0 || !are_neighbours(source, last, order[axis])) {
            runs[count++] = (run){1, order[axis]};
        }
        runs[count - 1].elements *= size;
        last = order[axis];
    }
    return count;
}

/* Gives each axis of the result the source of its run. False if one spans two runs. */
static bool share_out(const pynn_shape *result, const run *runs, int32_t count, int32_t *sources)
{
    int32_t current = 0;
    int64_t elements = 1;
    for (int32_t axis = 0; axis < result->rank; axis++) {
        sources[axis] = runs[current].source;
        elements *= result->dims[axis];
        if (elements == runs[current].elements && current + 1 < count) {
            current++;
            elements = 1;
        }
    }
    return current == count - 1 && elements == runs[current].elements;
}

/* An unknown batch that the Reshape passes on may stand for any size. */
static bool settle_sizes(pynn_shape *source, pynn_shape *result, const int32_t *order)
{
    int32_t rest = pynn_shape_product(source, 1, source->rank);
    if (source->rank > 0 && order[0] == 0 && source->dims[0] == PYNN_UNKNOWN &&
        result->dims[0] == PYNN_UNKNOWN && rest == pynn_shape_product(result, 1, result->rank) &&
        rest < INT32_MAX / 2) {
        source->dims[0] = result->dims[0] = 2;
    }
    return pynn_shape_is_known(source) && pynn_shape_is_known(result) &&
           pynn_shape_product(source, 0, source->rank) > 1;
}

static pynn_status sink_past_reshape(const pynn_match *match, pynn_error *error)
{
    int32_t order[PYNN_MAX_RANK];
    const pynn_layer *transpose = transpose_before(match->root, order);
    if (transpose == NULL) {
        return PYNN_OK;
    }
    const pynn_shape *wanted = &match->root->outputs->tensor.shape;
    pynn_shape source = transpose->node.inputs[0]->shape;
    pynn_shape result = *wanted;
    run runs[PYNN_MAX_RANK] = {{0}};
    int32_t sources[PYNN_MAX_RANK];
    if (!settle_sizes(&source, &result, order) ||
        !share_out(&result, runs, find_runs(&source, order, runs), sources)) {
        return PYNN_OK;
    }
    int32_t after[PYNN_MAX_RANK] = {0};
    int32_t sizes[PYNN_MAX_RANK];
    for (int32_t axis = 0; axis < result.rank; axis++) {
        for (int32_t other = 0; other < result.rank; other++) {
            after[axis] +=
                sources[other] < sources[axis] || (sources[other] == sources[axis] && other < axis);
        }
        sizes[after[axis]] = wanted->dims[axis]; /* an unknown size is -1, as in a Reshape */
    }
    return replace(match, transpose, &pynn_type_reshape, &(pynn_reshape){{result.rank, sizes}},
                   after, error);
}

const pynn_rule pynn_sink_past_reshapes[] = {
    {PYNN_PATTERN(PYNN_OP(expand_dims, PYNN_ANYTHING)), .apply = sink_past_expand_dims},
    {PYNN_PATTERN(PYNN_OP(reshape, PYNN_ANYTHING)), .apply = sink_past_reshape},
    {0},
};

/* Brings the ways of saying one thing to one form, so that other rules need know only that one.
 * Special cases such as Addition and Mean need no rule, since patterns match them as their family.
 */
#include "base/integers.h"
#include "layers/common/parameter.h"
#include "layers/movement/split.h"
#include "layers/movement/transpose.h"
#include "rewrite/formulas.h"
#include "rewrite/rules.h"

#include <string.h>

enum { X };

/* ---- Constant parameters are fields ---- */

/* False if the values do not fit the field. `values` must outlive the descriptor. */
static bool set_field(const pynn_field *field, pynn_ints values, void *descriptor)
{
    void *member = (char *)descriptor + field->offset;
    if (field->kind == PYNN_FIELD_INTS ||
        (field->kind == PYNN_FIELD_PAIRS && values.count % 2 == 0)) {
        *(pynn_ints *)member = values;
        return true;
    }
    int32_t count = field->kind == PYNN_FIELD_INT       ? 1
                    : field->kind == PYNN_FIELD_SPATIAL ? field->axes
                                                        : 0;
    if (values.count == count) {
        memcpy(member, values.values, (size_t)count * sizeof *values.values);
    }
    return values.count == count;
}

static pynn_status take_parameter(const pynn_match *match, int32_t input, pynn_error *error)
{
    pynn_layer *layer = match->root;
    const pynn_node *node = &layer->node;
    const pynn_tensor *tensor = node->inputs[input];
    pynn_parameter parameter;
    if (tensor == NULL || tensor->data == NULL || !pynn_dtype_in(tensor->dtype, PYNN_INDICES) ||
        pynn_elements(tensor) == 0 ||
        pynn_elements(tensor) > (int32_t)PYNN_COUNT_OF(parameter.values)) {
        return PYNN_OK;
    }
    const pynn_field *field = pynn_node_input_field(node, input);
    if (field == NULL) {
        return PYNN_OK;
    }
    PYNN_TRY(pynn_read_parameter(node, input, (pynn_ints){0}, &parameter, error));
    void *descriptor = pynn_region_copy(&match->rewriter->scratch, node->descriptor, 1,
                                        node->type->descriptor_size, error);
    PYNN_TRY_POINTER(descriptor, error);
    if (!set_field(field, (pynn_ints){parameter.count, parameter.values}, descriptor)) {
        return PYNN_OK;
    }
    PYNN_TRY(pynn_restate(layer, node->type, descriptor, error));
    return pynn_reconnect(match->rewriter, layer, input, NULL, error);
}

static pynn_status take_parameters(const pynn_match *match, pynn_error *error)
{
    for (int32_t i = 0; i < match->root->node.input_count; i++) {
        PYNN_TRY(take_parameter(match, i, error));
    }
    return PYNN_OK;
}

/* ---- Aliases ---- */

static pynn_status permute_to_transpose(const pynn_match *match, pynn_error *error)
{
    const pynn_node *node = &match->root->node;
    int32_t sources[PYNN_MAX_RANK];
    if (node->inputs[PYNN_PARAMETER_INPUT] != NULL || !pynn_transpose_sources(node, sources)) {
        return PYNN_OK;
    }
    pynn_transpose transpose = {{node->inputs[0]->shape.rank, sources}};
    return pynn_restate(match->root, &pynn_type_transpose, &transpose, error);
}

/* Whether the parts of a Splitter are the whole input, cut along `axis` in order. */
static bool splits_along(const pynn_splitter *d, const pynn_shape *whole, int32_t axis,
                         int32_t *sizes)
{
    int64_t end = 0;
    for (int32_t part = 0; part < d->count; part++) {
        const int32_t *origin = &d->origins.values[(size_t)part * whole->rank];
        const int32_t *size = &d->sizes.values[(size_t)part * whole->rank];
        for (int32_t i = 0; i < whole->rank; i++) {
            if (i == axis ? origin[i] != end : origin[i] != 0 || size[i] != whole->dims[i]) {
                return false;
            }
        }
        sizes[part] = size[axis];
        end += size[axis];
    }
    return end == whole->dims[axis];
}

static pynn_status splitter_to_split(const pynn_match *match, pynn_error *error)
{
    pynn_layer *splitter = match->root;
    const pynn_splitter *d = splitter->node.descriptor;
    const pynn_shape *whole = &splitter->node.inputs[0]->shape;
    int64_t entries = (int64_t)d->count * whole->rank;
    if (!pynn_shape_is_known(whole) || d->origins.count != entries || d->sizes.count != entries) {
        return PYNN_OK;
    }
    int32_t *sizes = pynn_region_alloc(&match->rewriter->scratch, d->count, sizeof *sizes, error);
    PYNN_TRY_POINTER(sizes, error);
    int32_t axis = 0;
    while (axis < whole->rank && !splits_along(d, whole, axis, sizes)) {
        axis++;
    }
    if (axis == whole->rank) {
        return PYNN_OK;
    }
    pynn_layer *split;
    PYNN_TRY(pynn_network_add(splitter->network, &pynn_type_split,
                              &(pynn_split){d->count, axis, {d->count, sizes}},
                              &splitter->inputs[0].source, 1, splitter->node.name, &split, error));
    for (int32_t i = 0; i < d->count; i++) {
        PYNN_TRY(pynn_slot_declare(&split->outputs[i], &splitter->outputs[i].declared, error));
        pynn_replace(&splitter->outputs[i], &split->outputs[i]);
    }
    return PYNN_OK;
}

static pynn_status to_unary(const pynn_match *match, pynn_unary_function function,
                            pynn_error *error)
{
    pynn_slot *x = match->slots[X];
    pynn_slot *old = match->root->outputs;
    if (x->tensor.shape.rank != old->tensor.shape.rank || x->tensor.dtype != old->tensor.dtype) {
        return PYNN_OK;
    }
    pynn_slot *result;
    PYNN_TRY(pynn_append(x, &pynn_type_elementwise_unary, &(pynn_unary){function}, &old->tensor,
                         &result, error));
    result->layer->node.name = match->root->node.name;
    pynn_replace(old, result);
    return PYNN_OK;
}

static pynn_status to_square(const pynn_match *match, pynn_error *error)
{
    return to_unary(match, PYNN_UNARY_SQUARE, error);
}

static pynn_status to_square_root(const pynn_match *match, pynn_error *error)
{
    return to_unary(match, PYNN_UNARY_SQRT, error);
}

/* ---- Layers that do nothing ---- */

static bool is_identity(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    if (node->input_count == 0 || node->output_count != 1 || node->inputs[0] == NULL ||
        !pynn_same_encoding(node->inputs[0], node->outputs[0])) {
        return false;
    }
    pynn_traits traits = pynn_traits_of(node);
    bool keeps_order = (node->type->flags & PYNN_VIEW) != 0 || traits.only_resizes;
    return node->type == &pynn_type_cast || (traits.elementwise && traits.moves_elements) ||
           (keeps_order && pynn_same_sizes(pynn_source(match->root, 0), match->root->outputs));
}

static pynn_status bypass(const pynn_match *match, pynn_error *error)
{
    return pynn_bypass(match->root->outputs, match->root->inputs[0].source, error);
}

const pynn_rule pynn_canonical_forms[] = {
    {.apply = take_parameters, .any_rank = true},
    {PYNN_PATTERN(PYNN_OP(permute, PYNN_ANYTHING)), .apply = permute_to_transpose},
    {PYNN_PATTERN(PYNN_OP(splitter, PYNN_ANYTHING)), .apply = splitter_to_split},
    {PYNN_PATTERN(PYNN_EITHER(PYNN_MUL(PYNN_ANY(X), PYNN_ANY(X)),
                              PYNN_BINARY(POWER, PYNN_ANY(X), PYNN_NUMBER(2)),
                              PYNN_ACTIVATION(SQUARE, PYNN_ANY(X)))),
     PYNN_FLOATS, .apply = to_square},
    {PYNN_PATTERN(PYNN_ACTIVATION(SQRT, PYNN_ANY(X))), PYNN_FLOATS, .apply = to_square_root},
    {.when = is_identity, .apply = bypass},
    {0},
};

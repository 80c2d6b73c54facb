/* Removes the arithmetic on shapes that exporters write, as far as symbolic inference has done it.
 * What remains is folded for each plan. */
#include "layers/common/parameter.h"
#include "layers/indexing/gather.h"
#include "layers/movement/concat.h"
#include "layers/shape/reshape.h"
#include "rewrite/rules.h"
#include "rewrite/views.h"
#include "tensor/elements.h"

enum { SOURCE };

/* ---- Values that are all numbers ---- */

static bool holds_numbers(const pynn_slot *slot)
{
    bool numbers = slot->connection_count > 0 && slot->symbolic.value_count > 0;
    for (int32_t i = 0; numbers && i < slot->symbolic.value_count; i++) {
        numbers = pynn_is_number(pynn_value_of(slot, i));
    }
    return numbers;
}

static pynn_status fold_values(const pynn_match *match, pynn_error *error)
{
    for (int32_t k = 0; k < match->root->node.output_count; k++) {
        pynn_slot *old = &match->root->outputs[k];
        if (!holds_numbers(old)) {
            continue;
        }
        pynn_slot *constant;
        PYNN_TRY(pynn_new_constant(match->rewriter, match->root->network, old->name, &old->tensor,
                                   &constant, error));
        for (int32_t i = 0; i < pynn_elements(&old->tensor); i++) {
            pynn_store_integer(&constant->tensor, i, pynn_value_of(old, i).factor);
        }
        pynn_replace(old, constant);
    }
    return PYNN_OK;
}

/* ---- Reshapes ---- */

static bool holds_terms(const pynn_slot *slot)
{
    bool known = slot != NULL && slot->symbolic.value_count > 0;
    for (int32_t i = 0; known && i < slot->symbolic.value_count; i++) {
        known = pynn_value_of(slot, i).known;
    }
    return known;
}

/* A Reshape whose target is computed from sizes gets one in its descriptor. */
static pynn_status settle_target(const pynn_match *match, pynn_error *error)
{
    pynn_layer *layer = match->root;
    int32_t sizes[PYNN_MAX_RANK];
    pynn_reshape reshape;
    if (!holds_terms(pynn_source(layer, PYNN_PARAMETER_INPUT)) ||
        !pynn_reshape_between(pynn_source(layer, 0), layer->outputs, sizes, &reshape)) {
        return PYNN_OK;
    }
    PYNN_TRY(pynn_restate(layer, &pynn_type_reshape, &reshape, error));
    return pynn_reconnect(match->rewriter, layer, PYNN_PARAMETER_INPUT, NULL, error);
}

static bool follows_view(const pynn_match *match)
{
    return match->root->node.output_count == 1 && pynn_viewed(match->root->outputs) != NULL &&
           pynn_viewed(pynn_source(match->root, 0)) != NULL;
}

/* Two views in a row that undo each other are none, and a Reshape needs no view before it. */
static pynn_status merge_views(const pynn_match *match, pynn_error *error)
{
    pynn_layer *layer = match->root;
    pynn_slot *source = pynn_source(pynn_source(layer, 0)->layer, 0);
    if (pynn_same_sizes(source, layer->outputs)) {
        return pynn_bypass(layer->outputs, source, error);
    }
    int32_t sizes[PYNN_MAX_RANK];
    pynn_reshape reshape;
    if (layer->node.type != &pynn_type_reshape || pynn_source(layer, 0)->connection_count > 1 ||
        pynn_source(layer, PYNN_PARAMETER_INPUT) != NULL ||
        !pynn_reshape_between(source, layer->outputs, sizes, &reshape)) {
        return PYNN_OK;
    }
    PYNN_TRY(pynn_restate(layer, &pynn_type_reshape, &reshape, error));
    return pynn_reconnect(match->rewriter, layer, 0, source, error);
}

/* ---- Asking for a shape ---- */

/* The tensors in which the unknown sizes of one shape first appear. */
typedef struct {
    pynn_slot *origins[PYNN_MAX_RANK];
    int32_t count;
    int32_t sizes;                  /* that they have in all */
    int32_t indices[PYNN_MAX_RANK]; /* of each axis, into their shapes and then the asked one */
} provenance;

/* Where the shape of `origin` starts among the others. */
static int32_t place_origin(provenance *p, pynn_slot *origin)
{
    int32_t start = 0;
    for (int32_t i = 0; i < p->count; start += p->origins[i++]->tensor.shape.rank) {
        if (p->origins[i] == origin) {
            return start;
        }
    }
    p->origins[p->count++] = origin;
    p->sizes += origin->tensor.shape.rank;
    return start;
}

/* One more user could keep a tensor out of a fusion, unless it is given or has several already. */
static bool trace_sizes(const pynn_slot *slot, provenance *p)
{
    const pynn_shape *shape = &slot->tensor.shape;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        pynn_term size = pynn_size_of(slot, axis);
        if (pynn_is_number(size)) {
            continue;
        }
        pynn_slot *origin = size.symbol_count == 1 ? size.symbols[0]->slot : NULL;
        if (origin == NULL || origin == slot || size.factor != 1 ||
            (origin->layer->node.type != &pynn_type_input && origin->connection_count < 2)) {
            return false;
        }
        p->indices[axis] = place_origin(p, origin) + size.symbols[0]->axis;
    }
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        p->indices[axis] = shape->dims[axis] != PYNN_UNKNOWN ? p->sizes + axis : p->indices[axis];
    }
    return p->count > 0 && p->sizes + shape->rank <= PYNN_MAX_SYMBOLIC_VALUES;
}

/* A shape is put together from those in which its sizes first appear. That leaves the tensor itself
 * with one user fewer, so that it can be fused or transposed. */
static pynn_status ask_origins(const pynn_match *match, pynn_error *error)
{
    pynn_slot *old = match->root->outputs;
    const pynn_shape *shape = &match->slots[SOURCE]->tensor.shape;
    provenance p = {0};
    if (!trace_sizes(match->slots[SOURCE], &p)) {
        return PYNN_OK;
    }
    pynn_slot *parts[PYNN_MAX_RANK + 1];
    for (int32_t i = 0; i < p.count; i++) {
        PYNN_TRY(pynn_append(p.origins[i], &pynn_type_shape, NULL, &old->tensor, &parts[i], error));
    }
    PYNN_TRY(pynn_new_integers(match, (pynn_ints){shape->rank, shape->dims}, old->tensor.dtype,
                               &parts[p.count], error));
    pynn_slot *operands[2];
    PYNN_TRY(pynn_combine(parts, p.count + 1, &pynn_type_concat, &(pynn_concat){0}, &old->tensor,
                          &operands[PYNN_GATHER_DATA], error));
    PYNN_TRY(pynn_new_integers(match, (pynn_ints){shape->rank, p.indices}, PYNN_INT32,
                               &operands[PYNN_GATHER_INDICES], error));
    pynn_slot *assembled;
    PYNN_TRY(pynn_combine(operands, 2, &pynn_type_gather, NULL, &old->tensor, &assembled, error));
    pynn_replace(old, assembled);
    return PYNN_OK;
}

const pynn_rule pynn_simplify_shapes[] = {
    {.apply = fold_values},
    {PYNN_PATTERN(PYNN_OP(reshape, PYNN_ANYTHING)), .apply = settle_target},
    {.when = follows_view, .apply = merge_views},
    {PYNN_PATTERN(PYNN_OP(shape, PYNN_ANY(SOURCE))), .apply = ask_origins},
    {0},
};

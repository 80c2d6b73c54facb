/* Carries what is known into subgraphs. A Call, or an If whose condition is constant, is replaced
 * by the layers that it runs. Any other If, and a loop, get copies of their subgraphs that hold
 * the constant arguments and declare the shapes of the others. Their results' shapes then follow.
 */
#include "base/limits.h"
#include "layers/control/control.h"
#include "layers/control/loop.h"
#include "rewrite/rules.h"
#include "tensor/elements.h"

/* With the first shapes; twice without the sizes that changed; without any. */
enum { LOOP_ATTEMPTS = 4 };

typedef struct {
    const pynn_layer *constant; /* if set, the copy holds it and has no input for it */
    pynn_shape shape;
} argument;

/* A layer with inputs of unknown rank has not been checked yet. */
static bool can_copy_callees(const pynn_match *match)
{
    const pynn_rewriter *rewriter = match->rewriter;
    const pynn_network *network = match->root->network;
    const pynn_node *node = &match->root->node;
    if (node->type->traits.subgraphs[0] == 0 ||
        (network != rewriter->entry && !network->specialized) ||
        rewriter->depth >= PYNN_MAX_NESTING ||
        network->root->region.bytes > rewriter->largest_graph) {
        return false;
    }
    for (int32_t i = 0; i < PYNN_MAX_CALLEES; i++) {
        const int32_t *callee = pynn_member_of(node->descriptor, node->type->traits.subgraphs[i]);
        if (callee != NULL && pynn_network_subgraph(network, (size_t)*callee) == rewriter->entry) {
            return false;
        }
    }
    pynn_error ignored;
    return node->type->check(node, &ignored) == PYNN_OK;
}

static const pynn_network *callee_of(const pynn_layer *layer, int32_t number)
{
    return pynn_network_subgraph(layer->network, (size_t)number);
}

/* A call passes bytes, which the other side may read with another scale. */
static bool passes_values(const pynn_slot *slot, const pynn_network *callee, int32_t input)
{
    return pynn_same_encoding(&slot->tensor, &callee->inputs.layers[input]->outputs->declared);
}

static pynn_slot **new_slots(const pynn_match *match, int32_t count, pynn_error *error)
{
    return pynn_region_alloc(&match->rewriter->scratch, count, sizeof(pynn_slot *), error);
}

/* ---- Inlining ---- */

/* The layer's inputs from `first` on are the callee's. */
static pynn_status inline_callee(const pynn_match *match, int32_t number, int32_t first,
                                 pynn_error *error)
{
    pynn_layer *layer = match->root;
    const pynn_network *callee = callee_of(layer, number);
    pynn_slot **arguments = new_slots(match, callee->inputs.count + callee->outputs.count, error);
    PYNN_TRY_POINTER(arguments, error);
    pynn_slot **results = arguments + callee->inputs.count;
    bool possible = true;
    for (int32_t i = 0; i < callee->inputs.count; i++) {
        arguments[i] = layer->inputs[first + i].source;
        possible = possible && passes_values(arguments[i], callee, i);
    }
    for (int32_t i = 0; i < callee->outputs.count; i++) {
        const pynn_tensor *result = callee->outputs.layers[i]->node.inputs[0];
        possible = possible && result->quantization.count <= 1 &&
                   pynn_same_encoding(result, layer->node.outputs[i]);
    }
    if (!possible) {
        return PYNN_OK;
    }
    int32_t first_id = layer->network->id_count;
    PYNN_TRY(pynn_network_inline(callee, layer->network, arguments, results,
                                 &match->rewriter->scratch, error));
    for (int32_t i = 0; i < callee->outputs.count; i++) {
        pynn_slot *result = results[i];
        if (result->layer->id < first_id || result->connection_count > 0) {
            /* It has a name to keep. */
            PYNN_TRY(pynn_append(result, &pynn_type_mem_copy, NULL, layer->node.outputs[i], &result,
                                 error));
        }
        pynn_replace(&layer->outputs[i], result);
    }
    layer->retired = true;
    return PYNN_OK;
}

static pynn_status inline_call(const pynn_match *match, pynn_error *error)
{
    return inline_callee(match, ((const pynn_call *)match->root->node.descriptor)->subgraph, 0,
                         error);
}

/* ---- Copying ---- */

/* The copy of a While's body returns none of the constants that it holds. */
static pynn_status fill_copy(const pynn_match *match, const pynn_network *original,
                             const argument *arguments, bool is_body, pynn_network *copy,
                             pynn_error *error)
{
    pynn_slot **inputs = new_slots(match, original->inputs.count + original->outputs.count, error);
    PYNN_TRY_POINTER(inputs, error);
    pynn_slot **results = inputs + original->inputs.count;
    for (int32_t i = 0; i < original->inputs.count; i++) {
        const pynn_layer *constant = arguments[i].constant;
        pynn_layer *source;
        PYNN_TRY(pynn_layer_copy(constant != NULL ? constant : original->inputs.layers[i], copy,
                                 &source, error));
        inputs[i] = source->outputs;
        if (constant == NULL) {
            pynn_tensor info = inputs[i]->declared;
            info.shape = arguments[i].shape;
            PYNN_TRY(pynn_slot_declare(inputs[i], &info, error));
        }
    }
    PYNN_TRY(
        pynn_network_inline(original, copy, inputs, results, &match->rewriter->scratch, error));
    for (int32_t i = 0; i < original->outputs.count; i++) {
        if (!is_body || arguments[i].constant == NULL) {
            PYNN_TRY(pynn_network_add_output(copy, original->outputs.layers[i]->node.name,
                                             results[i], error));
        }
    }
    copy->specialized = true;
    return pynn_rewrite(match->rewriter, copy, pynn_rewriter_rules(match->rewriter), error);
}

/* Replaces a subgraph's number by that of a copy, or by 0 if the arguments do not suit it. That is
 * an error only if a run gets there. */
static pynn_status specialize(const pynn_match *match, const argument *arguments, bool is_body,
                              int32_t *number, pynn_error *error)
{
    const pynn_network *original = callee_of(match->root, *number);
    *number = (int32_t)original->root->subgraph_count;
    pynn_network *copy;
    pynn_status status = pynn_network_add_subgraph(match->root->network, &copy, error);
    status =
        status == PYNN_OK ? fill_copy(match, original, arguments, is_body, copy, error) : status;
    *number = status == PYNN_OK ? *number : 0;
    return status == PYNN_ERROR_MEMORY || status == PYNN_ERROR_CANCELLED ? status : PYNN_OK;
}

/* What is known of the layer's inputs from `first` on, as both of its callees see them. */
static argument *list_arguments(const pynn_match *match, int32_t first, int32_t one, int32_t other,
                                pynn_error *error)
{
    const pynn_layer *layer = match->root;
    int32_t count = layer->node.input_count - first;
    argument *arguments =
        pynn_region_alloc(&match->rewriter->scratch, count, sizeof *arguments, error);
    for (int32_t i = 0; arguments != NULL && i < count; i++) {
        const pynn_slot *source = layer->inputs[first + i].source;
        if (source == NULL) {
            continue; /* a Loop's limit, in place of which its body gets a scalar */
        }
        bool constant = source->tensor.data != NULL &&
                        passes_values(source, callee_of(layer, one), i) &&
                        passes_values(source, callee_of(layer, other), i);
        arguments[i] = (argument){constant ? source->layer : NULL, source->tensor.shape};
    }
    return arguments;
}

/* Replaces the layer by one without the constant arguments. A While also loses their outputs. */
static pynn_status call_copies(const pynn_match *match, const void *descriptor,
                               const argument *arguments, pynn_error *error)
{
    pynn_layer *old = match->root;
    const pynn_node *node = &old->node;
    bool loops = node->type == &pynn_type_while;
    int32_t first = node->type == &pynn_type_if;
    pynn_slot **sources = new_slots(match, node->input_count, error);
    PYNN_TRY_POINTER(sources, error);
    int32_t count = 0;
    for (int32_t i = 0; i < node->input_count; i++) {
        if (i < first || arguments[i - first].constant == NULL) {
            sources[count++] = old->inputs[i].source;
        }
    }
    pynn_layer *layer;
    PYNN_TRY(pynn_network_add(old->network, node->type, descriptor, sources, count, node->name,
                              &layer, error));
    layer->settled = old->retired = true;
    for (int32_t i = 0, kept = 0; i < node->output_count; i++) {
        if (loops && arguments[i].constant != NULL) {
            pynn_layer *constant;
            PYNN_TRY(pynn_layer_copy(arguments[i].constant, old->network, &constant, error));
            pynn_replace(&old->outputs[i], constant->outputs);
        } else {
            pynn_tensor info = old->outputs[i].declared;
            info.shape = PYNN_UNKNOWN_SHAPE;
            PYNN_TRY(pynn_slot_declare(&layer->outputs[kept], &info, error));
            pynn_replace(&old->outputs[i], &layer->outputs[kept++]);
        }
    }
    return PYNN_OK;
}

/* ---- If ---- */

/* A branch that is never taken with these shapes need not suit them. */
static pynn_status specialize_branch(const pynn_match *match, const pynn_if *d, int32_t *number,
                                     pynn_error *error)
{
    argument *arguments = list_arguments(match, 1, d->then_subgraph, d->else_subgraph, error);
    PYNN_TRY_POINTER(arguments, error);
    int32_t original = *number;
    PYNN_TRY(specialize(match, arguments, false, number, error));
    if (*number != 0) {
        return PYNN_OK;
    }
    for (int32_t i = 0; i < match->root->node.input_count - 1; i++) {
        arguments[i].shape = PYNN_UNKNOWN_SHAPE;
    }
    *number = original;
    return specialize(match, arguments, false, number, error);
}

static pynn_status specialize_if(const pynn_match *match, pynn_error *error)
{
    pynn_layer *layer = match->root;
    const pynn_if *d = layer->node.descriptor;
    const pynn_tensor *condition = layer->node.inputs[0];
    if (condition->data != NULL) {
        return inline_callee(
            match, pynn_load_integer(condition, 0) != 0 ? d->then_subgraph : d->else_subgraph, 1,
            error);
    }
    if (layer->settled) {
        return PYNN_OK;
    }
    layer->settled = true;
    pynn_if copies = *d;
    PYNN_TRY(specialize_branch(match, d, &copies.then_subgraph, error));
    PYNN_TRY(specialize_branch(match, d, &copies.else_subgraph, error));
    const argument *arguments = list_arguments(match, 1, d->then_subgraph, d->else_subgraph, error);
    PYNN_TRY_POINTER(arguments, error);
    return copies.then_subgraph != 0 && copies.else_subgraph != 0
               ? call_copies(match, &copies, arguments, error)
               : PYNN_OK;
}

/* ---- Loops ---- */

/* The arguments that a body's results replace in the next turn, apart from constant ones. */
typedef struct {
    argument *arguments;
    int32_t count;
    int32_t first_result;
} carried;

/* Whether the shapes that the body was given hold for its results too. If not, they lose what does
 * not hold. */
static bool shapes_hold(const pynn_network *body, carried c)
{
    bool hold = true;
    for (int32_t i = 0, result = c.first_result; i < c.count; i++) {
        if (c.arguments[i].constant == NULL) {
            pynn_shape given = c.arguments[i].shape;
            c.arguments[i].shape =
                pynn_shape_of_either(given, body->outputs.layers[result++]->node.inputs[0]->shape);
            hold = hold && pynn_shape_equal(&given, &c.arguments[i].shape);
        }
    }
    return hold;
}

/* As `specialize`, with shapes that hold in every turn. */
static pynn_status specialize_body(const pynn_match *match, const argument *arguments, carried c,
                                   int32_t *number, pynn_error *error)
{
    int32_t original = *number;
    for (int32_t attempt = 1; attempt <= LOOP_ATTEMPTS && can_copy_callees(match); attempt++) {
        for (int32_t i = 0; attempt == LOOP_ATTEMPTS && i < c.count; i++) {
            c.arguments[i].shape = PYNN_UNKNOWN_SHAPE;
        }
        *number = original;
        PYNN_TRY(specialize(match, arguments, match->root->node.type == &pynn_type_while, number,
                            error));
        if (*number != 0 && shapes_hold(callee_of(match->root, *number), c)) {
            return PYNN_OK;
        }
        attempt = *number != 0 || attempt == LOOP_ATTEMPTS ? attempt : LOOP_ATTEMPTS - 1;
    }
    *number = 0;
    return PYNN_OK;
}

static pynn_status specialize_loop(const pynn_match *match, pynn_error *error)
{
    pynn_layer *layer = match->root;
    pynn_loop_layer copy = *(const pynn_loop_layer *)layer->node.descriptor;
    if (layer->settled) {
        return PYNN_OK;
    }
    layer->settled = true;
    argument *arguments = list_arguments(match, 0, copy.body_subgraph, copy.body_subgraph, error);
    PYNN_TRY_POINTER(arguments, error);
    arguments[PYNN_LOOP_TURNS] = arguments[PYNN_LOOP_CONDITION] = (argument){0};
    carried c = {arguments + PYNN_LOOP_VALUES, copy.carried, .first_result = 1};
    for (int32_t i = 0; i < c.count; i++) {
        c.arguments[i].constant = NULL;
    }
    PYNN_TRY(specialize_body(match, arguments, c, &copy.body_subgraph, error));
    return copy.body_subgraph != 0 ? call_copies(match, &copy, arguments, error) : PYNN_OK;
}

static pynn_status specialize_while(const pynn_match *match, pynn_error *error)
{
    pynn_layer *layer = match->root;
    const pynn_while *d = layer->node.descriptor;
    if (layer->settled) {
        return PYNN_OK;
    }
    layer->settled = true;
    argument *arguments = list_arguments(match, 0, d->condition_subgraph, d->body_subgraph, error);
    PYNN_TRY_POINTER(arguments, error);
    const pynn_network *body = callee_of(layer, d->body_subgraph);
    pynn_while copies = {d->condition_subgraph, d->body_subgraph};
    for (int32_t i = 0; i < d->outputs; i++) {
        /* Only a constant that the body passes on is the same in every turn. */
        if (body->outputs.layers[i]->inputs->source != body->inputs.layers[i]->outputs ||
            !pynn_same_encoding(layer->node.inputs[i], layer->node.outputs[i])) {
            arguments[i].constant = NULL;
        }
        copies.outputs += arguments[i].constant == NULL;
    }
    PYNN_TRY(specialize_body(match, arguments, (carried){arguments, d->outputs},
                             &copies.body_subgraph, error));
    if (copies.body_subgraph == 0) {
        return PYNN_OK;
    }
    PYNN_TRY(specialize(match, arguments, false, &copies.condition_subgraph, error));
    return copies.condition_subgraph != 0 ? call_copies(match, &copies, arguments, error) : PYNN_OK;
}

static pynn_status rewrite_call(const pynn_match *match, pynn_error *error)
{
    const pynn_layer_type *type = match->root->node.type;
    return type == &pynn_type_call    ? inline_call(match, error)
           : type == &pynn_type_if    ? specialize_if(match, error)
           : type == &pynn_type_while ? specialize_while(match, error)
           : type == &pynn_type_loop  ? specialize_loop(match, error)
                                      : PYNN_OK;
}

const pynn_rule pynn_specialize_calls[] = {
    {.when = can_copy_callees, .apply = rewrite_call, .any_rank = true},
    {0},
};

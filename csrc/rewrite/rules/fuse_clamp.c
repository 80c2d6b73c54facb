/* Gives a ReLU-like Activation to the layer before it. */
#include "rewrite/rules.h"

#include "layers/elementwise/activation.h"
#include "rewrite/views.h"

/* A 1-D convolution ends in a Squeeze, for one. */
enum { MOST_VIEWS_BETWEEN = 3 };

/* PYNN_CLAMP_NONE if no layer can apply it. */
static pynn_clamp_kind kind_of(const pynn_node *node)
{
    pynn_bounds bounds;
    if (!pynn_activation_bounds(node->descriptor, &bounds) ||
        !pynn_same_encoding(node->inputs[0], node->outputs[0])) {
        return PYNN_CLAMP_NONE;
    }
    for (pynn_clamp_kind kind = PYNN_CLAMP_RELU; pynn_clamp_names[kind] != NULL; kind++) {
        if (pynn_clamp_bounds(kind).low == bounds.low &&
            pynn_clamp_bounds(kind).high == bounds.high) {
            return kind;
        }
    }
    return PYNN_CLAMP_NONE;
}

static pynn_status fuse(const pynn_match *match, pynn_error *error)
{
    (void)error;
    pynn_layer *activation = match->root;
    pynn_layer *producer = pynn_sole_producer(activation, 0);
    for (int32_t i = 0;
         i < MOST_VIEWS_BETWEEN && producer != NULL && pynn_viewed(producer->outputs); i++) {
        producer = pynn_sole_producer(producer, 0);
    }
    pynn_clamp_kind *clamp = producer != NULL ? pynn_clamp_of(&producer->node) : NULL;
    pynn_clamp_kind kind = kind_of(&activation->node);
    if (clamp != NULL && *clamp == PYNN_CLAMP_NONE && kind != PYNN_CLAMP_NONE) {
        *clamp = kind;
        pynn_credit(producer, activation);
        pynn_replace(activation->outputs, activation->inputs[0].source);
    }
    return PYNN_OK;
}

const pynn_rule pynn_fuse_clamp[] = {
    {PYNN_PATTERN(PYNN_OP(activation, PYNN_ANYTHING)), .apply = fuse}, {0}};

/* RotaryEmbedding turns pairs (a, b) of the last axis into (a cos - b sin, b cos + a sin). */
#ifndef PYNN_LAYERS_ATTENTION_ROTARY_EMBEDDING_H
#define PYNN_LAYERS_ATTENTION_ROTARY_EMBEDDING_H

#include "layers/list.h"

/* The cosines and sines have one shape, which broadcasts to the input's but for the last axis.
 * There they have a value for each pair, or else for each rotated element. */
enum { PYNN_ROTARY_INPUT, PYNN_ROTARY_COSINES, PYNN_ROTARY_SINES };

typedef struct {
    bool interleaved; /* a pair is two neighbours; otherwise one element of each half */
    int32_t size;     /* how many elements are rotated, before those that are kept; 0 for all */
} pynn_rotary_embedding;

/* How many elements of each row are rotated. */
static inline int32_t pynn_rotary_size(const pynn_node *node)
{
    const pynn_rotary_embedding *d = node->descriptor;
    const pynn_shape *shape = &node->inputs[0]->shape;
    return d->size != 0 ? d->size : shape->dims[shape->rank - 1];
}

#endif

/* Traits: what passes may assume about a layer, so that none of them keeps a list of types. All
 * but `subgraphs` are optional: a layer without any is correct, and is left alone. */
#ifndef PYNN_GRAPH_TRAITS_H
#define PYNN_GRAPH_TRAITS_H

#include "graph/descriptor.h"

/* A member of a descriptor, or 0 for none: PYNN_MEMBER(pynn_concat, axis). */
typedef uint16_t pynn_member;

#define PYNN_MEMBER(descriptor, member) (offsetof(descriptor, member) + 1)

enum { PYNN_MAX_CALLEES = 2 };

typedef struct {
    /* The inputs broadcast, and an output element depends only on those at its own position. */
    bool elementwise;
    /* Swapping inputs 0 and 1 gives the same real-valued function. */
    bool commutative;
    /* Every output element is a copy of one of the data: input 0, or all inputs if variadic. */
    bool moves_elements;
    /* It crops, pads or repeats input 0, and so does nothing if the shape stays the same. */
    bool only_resizes;

    /* The layer treats all axes of its data alike, apart from what the next four members say of
     * them. Its outputs have the data's axes, or those that `axis` or `axes` does not name. */
    bool any_axis_order;
    pynn_member axis;          /* int32_t: one axis, which may count from the end */
    pynn_member axes;          /* pynn_ints: any number of them */
    pynn_member axis_lists[3]; /* pynn_ints: a number or a pair for each axis, or empty */
    pynn_member axis_masks[2]; /* int32_t: a bit for each axis */

    /* pynn_layout: where input 0 and the output have their channels. `axis_lists` follow it. */
    pynn_member layout;
    bool weights_follow_layout; /* so does input 1 */
    bool changes_batch;         /* otherwise axis 0 keeps its size */
    bool needs_channels_last;   /* its fast operator does, which is worth two Transposes */

    /* Its fast operator computes in float32, which is worth converting 16-bit floats for. */
    bool widens;
    /* The inputs after the first hold weights, unless they stand for a field. */
    bool weighted;
    /* Its fast operator takes a constant input 1 as it is, if that has 16-bit floats or 8 bits. */
    bool takes_narrow_weights;
    /* Each output is a sum of input 0 times input 1, plus the optional input 2. The output's
     * channels lie along `weights_channel_axis` of input 1. */
    bool linear;
    int32_t weights_channel_axis;

    pynn_member clamp;        /* pynn_clamp_kind: applied to the result */
    pynn_member zero_padding; /* pynn_padding: zeros around the spatial axes of input 0 */

    pynn_member subgraphs[PYNN_MAX_CALLEES]; /* int32_t: those that it runs */

    /* Each output element may take a pass over the whole input. */
    bool quadratic;
} pynn_traits;

/* Where a descriptor holds a member; NULL for none. */
static inline void *pynn_member_of(const void *descriptor, pynn_member member)
{
    return member != 0 ? (char *)descriptor + member - 1 : NULL;
}

#endif

/* Views, which are the layers that change only a shape, for rules that must see through them. */
#ifndef PYNN_REWRITE_VIEWS_H
#define PYNN_REWRITE_VIEWS_H

#include "rewrite/edits.h"

/* The slot that this one is a view of, or NULL. */
pynn_slot *pynn_viewed(const pynn_slot *slot);

/* Whether an axis of `a` and one of `b` have the same size in every run. They may count from the
 * end. */
static inline bool pynn_same_size(const pynn_slot *a, int32_t a_axis, const pynn_slot *b,
                                  int32_t b_axis)
{
    return pynn_terms_equal(pynn_size_of(a, a_axis), pynn_size_of(b, b_axis));
}

/* The axis of size 1 without which `longer` has the shape of `shorter`, or PYNN_UNKNOWN. */
int32_t pynn_extra_axis(const pynn_slot *longer, const pynn_slot *shorter);

/* For pynn_reshaped: the size of this axis of the source. */
static inline int32_t pynn_own_size(int32_t axis)
{
    return -2 - axis;
}

/* A new Reshape. Each of `sizes` is a number, pynn_own_size, or once -1. The rules of
 * simplify_shapes.c remove it again if it undoes a view. */
pynn_status pynn_reshaped(const pynn_match *match, pynn_slot *source, pynn_ints sizes,
                          pynn_slot **result, pynn_error *error);

#endif

/* Reshape, Squeeze, Unsqueeze and ExpandDims, whose output has the very bytes of input 0. Input 1
 * overrides the first field. MemCopy, MemImport and Debug have no descriptor. */
#ifndef PYNN_LAYERS_SHAPE_RESHAPE_H
#define PYNN_LAYERS_SHAPE_RESHAPE_H

#include "layers/list.h"

typedef struct {
    pynn_ints shape; /* one size may be -1; empty for a scalar */
    bool copy_zeros; /* a size of 0 stands for the input's along that axis */
} pynn_reshape;

/* Whether a descriptor can give `from` the shape of `to` in every run.
 * If so `*reshape` is one, whose list is `sizes`. */
bool pynn_reshape_between(const pynn_slot *from, const pynn_slot *to, int32_t sizes[PYNN_MAX_RANK],
                          pynn_reshape *reshape);

/* Of Unsqueeze too, whose axes are the output's. */
typedef struct {
    pynn_ints axes; /* empty for Squeeze: every axis of size 1 */
} pynn_squeeze;

typedef struct {
    int32_t axis;
} pynn_expand_dims;

#endif

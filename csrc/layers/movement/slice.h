/* Slice, StridedSlice and UpdateSlice. The inputs after the data and the update are optional, and
 * override the field of their name. */
#ifndef PYNN_LAYERS_MOVEMENT_SLICE_H
#define PYNN_LAYERS_MOVEMENT_SLICE_H

#include "layers/common/parameter.h"
#include "layers/list.h"

enum { PYNN_SLICE_DATA, PYNN_SLICE_BEGIN, PYNN_SLICE_SIZE };

typedef struct {
    pynn_ints begin;
    pynn_ints size; /* -1: to the end */
} pynn_slice;

enum {
    PYNN_STRIDED_SLICE_DATA,
    PYNN_STRIDED_SLICE_BEGIN,
    PYNN_STRIDED_SLICE_END,
    PYNN_STRIDED_SLICE_STRIDE,
};

/* Bit i of a mask belongs to entry i of the lists. */
typedef struct {
    pynn_ints begin;
    pynn_ints end;
    pynn_ints stride; /* empty: all 1 */
    int32_t begin_mask;
    int32_t end_mask;
    int32_t shrink_axis_mask;
    int32_t ellipsis_mask;
    int32_t new_axis_mask;
    bool offset; /* `end` counts from `begin` */
} pynn_strided_slice;

enum { PYNN_UPDATE_SLICE_DATA, PYNN_UPDATE_SLICE_UPDATE, PYNN_UPDATE_SLICE_BEGIN };

typedef struct {
    pynn_ints begin; /* moved as far as is needed for the update to fit */
} pynn_update_slice;

/* Where the update goes, after that move. It needs the shapes and the value of `begin`. */
pynn_status pynn_update_slice_begin(const pynn_node *node, pynn_parameter *begin,
                                    pynn_error *error);

#endif

/* Lists of tensors whose number or shapes are known only when running. A list is a uint8 vector of
 * records, each a shape followed by its elements. So lists pass through control flow as any tensor
 * does, and are joined by Concat and cut by StridedSlice.
 *
 *     PackList      makes a list of its input or, given sizes as input 1, of its parts along `axis`
 *     ListOffsets   gives where each record starts, and then the end, as int64
 *     JoinList      concatenates a list's tensors along `axis`, in the output's declared type
 */
#ifndef PYNN_LAYERS_CONTROL_TENSOR_LIST_H
#define PYNN_LAYERS_CONTROL_TENSOR_LIST_H

#include "layers/list.h"

typedef struct {
    int32_t axis;
    bool stacked; /* the list's tensors lack that axis */
} pynn_list_axis;

#endif

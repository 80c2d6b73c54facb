/* MaxPoolWithIndices, which also says where each maximum was, and MaxUnpool, which puts values back
 * there. The input has a batch axis, a channel axis and as many spatial axes as `size` has. */
#ifndef PYNN_LAYERS_SPATIAL_INDEXED_POOLING_H
#define PYNN_LAYERS_SPATIAL_INDEXED_POOLING_H

#include "layers/spatial/pooling.h"
#include "layers/spatial/windows.h"

/* Under either kind of "same" the pooled size is ceil(input / stride). */
typedef enum {
    PYNN_PADDING_EXPLICIT,
    PYNN_PADDING_SAME,       /* an odd element goes after */
    PYNN_PADDING_SAME_LOWER, /* an odd element goes before */
} pynn_padding_rule;

/* What an index counts. */
typedef enum {
    PYNN_INDEX_TENSOR,       /* the elements of the whole unpooled tensor, as in ONNX */
    PYNN_INDEX_COLUMN_MAJOR, /* the same with the spatial axes reversed: ONNX's storage_order 1 */
    PYNN_INDEX_WINDOW,       /* the taps of its own window, as in MediaPipe */
} pynn_pool_indexing;

/* The second output of MaxPoolWithIndices is int64 unless it is declared int32 or float32. Of equal
 * values the first counts, and NaN is above all others. */
enum { PYNN_POOLED_VALUES, PYNN_POOLED_INDICES };

/* The shape is optional. Without it, the output is the smallest tensor that pools to the values. */
enum { PYNN_UNPOOL_VALUES, PYNN_UNPOOL_INDICES, PYNN_UNPOOL_SHAPE };

typedef struct {
    pynn_ints size;
    pynn_ints stride;   /* empty: all 1 */
    pynn_ints dilation; /* empty: all 1 */
    pynn_ints padding;  /* before and after each spatial axis; empty for none */
    pynn_padding_rule padding_rule;
    pynn_pool_rounding rounding; /* MaxUnpool lacks this field */
    pynn_pool_indexing indexing;
    pynn_layout layout; /* PYNN_NHWC stands for channels last at any rank */
} pynn_indexed_pooling;

/* The placed windows over the unpooled tensor. */
pynn_status pynn_indexed_pooling_measure(const pynn_node *node, const pynn_shape *unpooled,
                                         pynn_windows *windows, pynn_error *error);

/* What an index grows by along each axis: of the window, or of the input, by the indexing. */
void pynn_indexed_pooling_steps(const pynn_indexed_pooling *d, const pynn_windows *windows,
                                int32_t steps[PYNN_MAX_RANK]);

#endif

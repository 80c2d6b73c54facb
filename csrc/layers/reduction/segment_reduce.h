/* SegmentReduce combines the slices of its data that have the same segment number. */
#ifndef PYNN_LAYERS_REDUCTION_SEGMENT_REDUCE_H
#define PYNN_LAYERS_REDUCTION_SEGMENT_REDUCE_H

#include "layers/list.h"

enum { PYNN_SEGMENT_DATA, PYNN_SEGMENT_IDS, PYNN_SEGMENT_COUNT /* optional */ };

typedef enum {
    PYNN_SEGMENT_SUM,
    PYNN_SEGMENT_PROD,
    PYNN_SEGMENT_MAX,
    PYNN_SEGMENT_MIN,
} pynn_segment_function;

typedef struct {
    pynn_segment_function function;
    int32_t count; /* of segments; -1, the default, for one more than the largest number */
} pynn_segment_reduce;

#endif

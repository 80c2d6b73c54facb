/* The options of the custom operators that pynn knows, for the reader and the writer alike. */
#ifndef PYNN_FORMATS_TFLITE_CUSTOM_OPTIONS_H
#define PYNN_FORMATS_TFLITE_CUSTOM_OPTIONS_H

#include "formats/tflite/flexbuffer.h"
#include "graph/layer_type.h"

/* MediaPipe's options are C structs of 32-bit integers, which start alike. That of a pooling ends
 * with four that its kernel fills in. */
enum {
    MEDIAPIPE_PADDING,
    MEDIAPIPE_STRIDE_W,
    MEDIAPIPE_STRIDE_H,
    MEDIAPIPE_WIDTH,
    MEDIAPIPE_HEIGHT,
    MEDIAPIPE_ACTIVATION,
    MEDIAPIPE_FIELDS,
    MEDIAPIPE_POOL_FIELDS = MEDIAPIPE_FIELDS + 4,
};
enum { MEDIAPIPE_SAME = 1, MEDIAPIPE_VALID };

enum { PYNN_TFLITE_MOST_CUSTOM_OPTIONS = 11 };

/* Sets the fields of a descriptor that a FlexBuffer holds. A count that is none becomes -1, which
 * the layer refuses. */
void pynn_tflite_read_custom_options(pynn_bytes options, const pynn_layer_type *type,
                                     void *descriptor);

/* The reverse, in the order of the keys. Gives their number, or 0 if it cannot hold the layer. */
int32_t pynn_tflite_list_custom_options(const pynn_node *node, pynn_flexbuffer_entry *entries);

#endif

/* Reading .tflite files. */
#ifndef PYNN_FORMATS_TFLITE_READ_H
#define PYNN_FORMATS_TFLITE_READ_H

#include "pynn.h"

bool pynn_tflite_recognize(const void *bytes, size_t size);

/* The network's constants view `file`. */
pynn_status pynn_tflite_read(pynn_buffer *file, pynn_network **network, pynn_error *error);

typedef struct {
    const char *name;            /* NULL past the end */
    const pynn_layer_type *type; /* NULL for an operator that has no layer of its own */
} pynn_tflite_support;

/* The operators that the reader maps: the builtin ones by their code, then the custom ones. */
pynn_tflite_support pynn_tflite_supported(size_t index);

#endif

/* Custom operators keep their options in a FlexBuffer, whose root is a map. */
#ifndef PYNN_FORMATS_TFLITE_FLEXBUFFER_H
#define PYNN_FORMATS_TFLITE_FLEXBUFFER_H

#include "graph/descriptor.h"

/* The number or truth value under `key`; `fallback` if there is none or the bytes are damaged. */
double pynn_flexbuffer_number(pynn_bytes bytes, const char *key, double fallback);

typedef struct {
    const char *key;
    pynn_field_kind kind; /* INT, BOOL or FLOAT */
    double value;
} pynn_flexbuffer_entry;

/* Writes a map, whose keys must be in alphabetical order, to zeroed `bytes` unless that is NULL.
 * Gives its size. */
size_t pynn_flexbuffer_write(const pynn_flexbuffer_entry *entries, int32_t count, uint8_t *bytes);

#endif

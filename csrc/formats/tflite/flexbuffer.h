/* Custom operators keep their options in a FlexBuffer, whose root is a map. */
#ifndef PYNN_FORMATS_TFLITE_FLEXBUFFER_H
#define PYNN_FORMATS_TFLITE_FLEXBUFFER_H

#include "graph/descriptor.h"

/* The number or truth value under `key`; `fallback` if there is none or the bytes are damaged. */
double pynn_flexbuffer_number(pynn_bytes bytes, const char *key, double fallback);

#endif

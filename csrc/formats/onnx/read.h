/* Reads .onnx files. */
#ifndef PYNN_FORMATS_ONNX_READ_H
#define PYNN_FORMATS_ONNX_READ_H

#include "formats/read.h"

bool pynn_onnx_recognize(const uint8_t *bytes, size_t size);
pynn_status pynn_onnx_read(pynn_buffer *file, pynn_origin *origin, pynn_network **network,
                           pynn_error *error);

#endif

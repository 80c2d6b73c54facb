/* Reading .armnn files, as every release of Arm NN since 19.08 writes them. */
#ifndef PYNN_FORMATS_ARMNN_READ_H
#define PYNN_FORMATS_ARMNN_READ_H

#include "pynn.h"

/* Arm NN's own files carry no identifier, so this also goes by how a file begins. */
bool pynn_armnn_recognize(const void *bytes, size_t size);

/* The network's constants view `file`. */
pynn_status pynn_armnn_read(pynn_buffer *file, pynn_network **network, pynn_error *error);

#endif

/* Writing .tflite files, in two stages. Lowering (lower/) rewrites a copy of the network until each
 * layer is one operator that LiteRT runs. Encoding (write/) stores those, and refuses any other. */
#ifndef PYNN_FORMATS_TFLITE_WRITE_H
#define PYNN_FORMATS_TFLITE_WRITE_H

#include "graph/network.h"

/* The first stage alone. A layer that cannot be lowered stays as it is. Lowering the result again
 * adds no layer. */
pynn_status pynn_tflite_lower(const pynn_network *network, const pynn_tflite_options *options,
                              pynn_network **lowered, pynn_error *error);

/* Takes a file piece by piece, so that the weights need not be in memory twice. */
typedef struct {
    pynn_status (*start)(void *user, size_t size, pynn_error *error); /* may be NULL */
    pynn_status (*take)(void *user, const void *bytes, size_t size, pynn_error *error);
    void *user;
    /* A larger file has its weights after the FlatBuffer. 0 for the limit of FlatBuffers. */
    size_t largest_flatbuffer;
} pynn_tflite_sink;

/* Both stages. The sink gets nothing unless the whole network can be expressed. */
pynn_status pynn_tflite_write_file(const pynn_network *network, const pynn_tflite_options *options,
                                   const pynn_tflite_sink *sink, pynn_error *error);

#endif

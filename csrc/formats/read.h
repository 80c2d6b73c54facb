/* Reading a model whose data may lie in other files. */
#ifndef PYNN_FORMATS_READ_H
#define PYNN_FORMATS_READ_H

#include "pynn.h"

/* Where a file's bytes came from. */
typedef struct {
    const char *path;     /* NULL if from no file, and then no other file is opened */
    bool preview;         /* other files are only previewed (base/buffer.h) */
    bool has_other_files; /* set by reading: the bytes alone are not the model */
} pynn_origin;

pynn_status pynn_network_read_from(pynn_buffer *file, pynn_origin *origin, pynn_network **network,
                                   pynn_error *error);

#endif

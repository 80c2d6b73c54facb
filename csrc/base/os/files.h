/* Opening a model's file, and the files that a model names. */
#ifndef PYNN_BASE_OS_FILES_H
#define PYNN_BASE_OS_FILES_H

#include "base/error.h"

/* The same for all names of one file. */
typedef struct {
    uint64_t device;
    uint64_t number;
} pynn_file_identity;

typedef struct {
    int descriptor;
    size_t size;
    pynn_file_identity identity;
} pynn_open_file;

/* Opens a regular file to read it. Failures are PYNN_ERROR_INPUT. */
pynn_status pynn_open_regular(const char *path, pynn_open_file *file, pynn_error *error);

/* The same for a relative `location` that stays within the folder of `model`. Where that is a link,
 * as in Hugging Face's cache, the location may also be a link to a file beside the model's target.
 * Failures are PYNN_ERROR_FORMAT. */
pynn_status pynn_open_beside(const char *model, const char *location, pynn_open_file *file,
                             pynn_error *error);

void pynn_close_file(const pynn_open_file *file);

#endif

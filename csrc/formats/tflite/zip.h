/* The zip archive that may end a .tflite file, and that holds its labels and other files. */
#ifndef PYNN_FORMATS_TFLITE_ZIP_H
#define PYNN_FORMATS_TFLITE_ZIP_H

#include "pynn.h"

/* Whether a file ends with an archive. If so, `start` is where that begins, or 0 in doubt, since an
 * archive may have any prefix. */
bool pynn_zip_find(const uint8_t *bytes, size_t size, size_t *start);

/* Makes an archive's offsets count from the start of a file in which it lies at `position`. It is
 * left as it is if it is damaged, or too far in for its offsets. */
void pynn_zip_move(uint8_t *archive, size_t size, size_t position);

#endif

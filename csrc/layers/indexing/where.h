/* Finding the elements that Where lists, by their bits. */
#ifndef PYNN_LAYERS_INDEXING_WHERE_H
#define PYNN_LAYERS_INDEXING_WHERE_H

#include "layers/list.h"

enum { PYNN_MARKS = 256 };

/* Sets each of the PYNN_MARKS marks to 1 if there is an element so far after `first` and it is not
 * a stored 0, and otherwise to 0. */
void pynn_mark_nonzero(const pynn_tensor *tensor, size_t first, uint8_t *restrict marks);

#endif

/* 3 x 3 convolution at stride 1 by Winograd's minimal filtering. */
#ifndef PYNN_OPERATORS_MATRIX_WINOGRAD_H
#define PYNN_OPERATORS_MATRIX_WINOGRAD_H

#include "operators/matrix/product.h"

/* Why the method does not apply to a Convolution2d, or NULL if it does. */
const char *pynn_winograd_obstacle(const pynn_node *node);

/* For a layer that it applies to. Unless the offer asks for this method, it declines where the
 * direct one should be faster. */
pynn_status pynn_winograd_plan(const pynn_offer *offer, const pynn_product *product,
                               pynn_operation *operation, pynn_error *error);

#endif

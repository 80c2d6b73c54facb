/* What tells two layers' packed weights apart. */
#ifndef PYNN_OPERATORS_WEIGHT_CACHE_KEY_H
#define PYNN_OPERATORS_WEIGHT_CACHE_KEY_H

#include "operators/operator.h"

/* The weights are known by their address, so only layers that view the very same constant share.
 * All else that pynn_offer_pack lets a packer depend on is in the digest. */
typedef struct {
    const void *weights;
    uint64_t digest[2];
} pynn_packing_key;

pynn_packing_key pynn_packing_key_of(const pynn_offer *offer);

#endif

/* Random and Multinomial draw from a seeded sequence, which is the same on every CPU. */
#ifndef PYNN_LAYERS_RANDOM_RANDOM_H
#define PYNN_LAYERS_RANDOM_RANDOM_H

#include "layers/list.h"

typedef struct {
    pynn_ints seed; /* up to four words; those left out are 0 */

    /* A variable that counts what has been drawn, so that each call draws afresh. With
     * PYNN_UNKNOWN, the default, every call gives the same numbers. */
    int32_t variable;
} pynn_random_source;

/* What that variable starts as. Each layer needs one of its own. */
#define PYNN_RANDOM_POSITION ((pynn_variable){.name = "random_position", .initial = {PYNN_INT64}})

typedef enum { PYNN_RANDOM_UNIFORM, PYNN_RANDOM_NORMAL } pynn_distribution;

/* Gives offset + scale * x, where x is uniform in [0, 1) or standard normal. The output is float32
 * unless declared as another float type. Input 0, if connected, overrides the shape. */
typedef struct {
    pynn_distribution distribution;
    pynn_ints shape;
    float offset;
    float scale; /* default 1 */
    pynn_random_source source;
} pynn_random;

enum { PYNN_MULTINOMIAL_LOGITS, PYNN_MULTINOMIAL_SAMPLES /* optional */ };

/* From logits of shape (batch, classes) to class numbers of shape (batch, samples), which are int32
 * unless declared int64. A class whose logit is not finite is never drawn. */
typedef struct {
    int32_t samples; /* default 1 */
    pynn_random_source source;
} pynn_multinomial;

#endif

/* Softmax and LogSoftmax. They have one input. */
#ifndef PYNN_LAYERS_REDUCTION_SOFTMAX_H
#define PYNN_LAYERS_REDUCTION_SOFTMAX_H

#include "base/fixed_point.h"
#include "layers/common/map.h"
#include "layers/list.h"

typedef struct {
    float beta;   /* default 1 */
    int32_t axis; /* default -1 */
    bool precise; /* int16 goes through real values, as in Arm NN, not through TFLite's tables */
} pynn_softmax;

/* Whether a checked Softmax of 8-bit input computes in fixed point. If so, fills `table` with the
 * exponential, in Q0.31, of each distance below a row's largest stored value. A row is then
 *
 *     sum        = the 64-bit sum of pynn_softmax_term(table[largest - x])
 *     reciprocal = pynn_softmax_reciprocal(sum, the bits of the output's type)
 *     y          = rescale(table[largest - x], reciprocal) + the output's zero point, saturated
 *
 * The reciprocal's shift is negative, and may be below -31: every product then rounds to 0. */
bool pynn_softmax_exponentials(const pynn_node *node, int32_t table[256]);
pynn_multiplier pynn_softmax_reciprocal(int64_t sum, int32_t output_bits);

/* From Q0.31 to Q12.19. */
static inline int32_t pynn_softmax_term(int32_t exponential)
{
    return pynn_rounding_shift(exponential, 12);
}

typedef struct {
    pynn_multiplier scale;  /* from a difference of stored values to steps of `exponential` */
    pynn_curve exponential; /* over [-10, 0] */
    pynn_curve reciprocal;  /* 1 / (1 + x) over [0, 1] */
} pynn_short_softmax;

/* Whether a checked Softmax of int16 lines of `length` computes by tables. If so, fills them. */
bool pynn_short_softmax_of(const pynn_node *node, int32_t length, pynn_short_softmax *tables);

/* One line, whose elements are `stride` apart. It may work in place. */
void pynn_short_softmax_line(const pynn_short_softmax *tables, const int16_t *input,
                             int16_t *output, size_t count, size_t stride);

#endif

/* gemmlowp's 16-bit fixed-point functions, which define the gates of the 8-bit LSTM layers. Qm.n
 * has m integer and n fractional bits beside its sign. */
#ifndef PYNN_LAYERS_RECURRENT_Q15_H
#define PYNN_LAYERS_RECURRENT_Q15_H

#include "base/integers.h"

static inline int16_t pynn_saturate16(int64_t value)
{
    return (int16_t)pynn_clamp(value, INT16_MIN, INT16_MAX);
}

/* a * b / 2^15, with ties rounded upward and the one overflow saturated. */
static inline int16_t pynn_q15_product(int16_t a, int16_t b)
{
    return pynn_saturate16((a * b + (1 << 14)) >> 15);
}

/* In place: to Q0.15, from Q3.12. */
void pynn_q15_sigmoid(int16_t *values, size_t count);

/* In place: to Q0.15, from values with 0 to 6 integer bits. */
void pynn_q15_tanh(int16_t *values, size_t count, int32_t integer_bits);

#endif

/* Conversions between float32 and the two 16-bit float types. Narrowing rounds ties to even. */
#ifndef PYNN_BASE_HALF_H
#define PYNN_BASE_HALF_H

#include <stdint.h>
#include <string.h>

static inline uint32_t pynn_float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float pynn_float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float pynn_half_to_float(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    uint32_t magnitude = half & 0x7fff;
    if (magnitude >= 0x7c00) {
        return pynn_float_from_bits(sign | 0x7f800000 | magnitude << 13);
    }
    if (magnitude < 0x0400) {
        return pynn_float_from_bits(sign | pynn_float_bits((float)magnitude * 0x1p-24F));
    }
    return pynn_float_from_bits(sign | ((magnitude << 13) + ((127 - 15) << 23)));
}

static inline uint16_t pynn_float_to_half(float value)
{
    uint32_t sign = pynn_float_bits(value) >> 16 & 0x8000;
    uint32_t magnitude = pynn_float_bits(value) & 0x7fffffff;
    if (magnitude > 0x7f800000) {
        return (uint16_t)(sign | 0x7e00);
    }
    if (magnitude >= pynn_float_bits(65520.0F)) {
        return (uint16_t)(sign | 0x7c00);
    }
    if (magnitude < pynn_float_bits(0x1p-14F)) {
        /* Floats near 0.5 are as far apart as subnormal halves, so this sum does the rounding. */
        float sum = pynn_float_from_bits(magnitude) + 0.5F;
        return (uint16_t)(sign | (pynn_float_bits(sum) - pynn_float_bits(0.5F)));
    }
    magnitude += 0x0fff + (magnitude >> 13 & 1);
    return (uint16_t)(sign | (magnitude - ((127 - 15) << 23)) >> 13);
}

static inline float pynn_bfloat_to_float(uint16_t bfloat)
{
    return pynn_float_from_bits((uint32_t)bfloat << 16);
}

static inline uint16_t pynn_float_to_bfloat(float value)
{
    uint32_t bits = pynn_float_bits(value);
    if ((bits & 0x7fffffff) > 0x7f800000) {
        return (uint16_t)(bits >> 16 | 0x0040);
    }
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

#endif

#include "tensor/finite.h"

#include "base/half.h"

/* Adding 1 to the largest exponent carries into the sign bit. */
static uint32_t exponent_carry(float value)
{
    enum { EXPONENT = 0x7f800000, EXPONENT_ONE = 1 << 23 };
    return (pynn_float_bits(value) & EXPONENT) + EXPONENT_ONE;
}

/* In blocks of a fixed length, which become vector code. */
static bool floats_are_finite(const float *values, size_t count)
{
    enum { LANES = 16 };
    uint32_t carries = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            carries |= exponent_carry(values[i + lane]);
        }
    }
    for (; i < count; i++) {
        carries |= exponent_carry(values[i]);
    }
    return carries >> 31 == 0;
}

static bool halves_are_finite(const uint16_t *values, size_t count, uint16_t exponent)
{
    enum { LANES = 32 };
    uint16_t found = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        for (size_t lane = 0; lane < LANES; lane++) {
            found |= (values[i + lane] & exponent) == exponent;
        }
    }
    for (; i < count; i++) {
        found |= (values[i] & exponent) == exponent;
    }
    return found == 0;
}

bool pynn_is_finite(const pynn_tensor *tensor)
{
    if (!pynn_dtype_in(tensor->dtype, PYNN_FLOATS) || tensor->data == NULL) {
        return pynn_dtype_in(tensor->dtype, PYNN_INTEGERS | PYNN_4_BIT);
    }
    size_t count = (size_t)pynn_elements(tensor);
    if (tensor->dtype == PYNN_FLOAT32) {
        return floats_are_finite(tensor->data, count);
    }
    return halves_are_finite(tensor->data, count, tensor->dtype == PYNN_FLOAT16 ? 0x7c00 : 0x7f80);
}

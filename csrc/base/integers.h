/* Small integer helpers. */
#ifndef PYNN_BASE_INTEGERS_H
#define PYNN_BASE_INTEGERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PYNN_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t pynn_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t pynn_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t pynn_clamp(int64_t value, int64_t low, int64_t high)
{
    return pynn_min(pynn_max(value, low), high);
}

static inline size_t pynn_divide_up(size_t value, size_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline size_t pynn_round_up(size_t value, size_t multiple)
{
    return pynn_divide_up(value, multiple) * multiple;
}

/* The index may be past the last bit, but not negative. */
static inline bool pynn_has_bit(uint32_t mask, int32_t index)
{
    return ((uint64_t)mask >> pynn_min(index, 32) & 1) != 0;
}

/* Size arithmetic that sticks at SIZE_MAX, which no allocation can satisfy. */
static inline size_t pynn_size_add(size_t a, size_t b)
{
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}

static inline size_t pynn_size_multiply(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

#endif

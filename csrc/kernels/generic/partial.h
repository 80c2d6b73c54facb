/* Moving the first few bytes of a register, for instruction sets without masked loads and stores.
 * Lanes are in little-endian order. */
#ifndef PYNN_KERNELS_GENERIC_PARTIAL_H
#define PYNN_KERNELS_GENERIC_PARTIAL_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef PYNN_SANITIZED /* every inlined copy would be instrumented, which takes minutes */
#define VECTOR_INLINE static inline
#else
#define VECTOR_INLINE static inline __attribute__((always_inline))
#endif

typedef uint64_t vector_128 __attribute__((vector_size(16)));

/* Up to 8 bytes, then zeros. */
VECTOR_INLINE uint64_t vector_load_word(const void *from, size_t size)
{
    const uint8_t *bytes = from;
    if (size >= 8) {
        uint64_t word;
        memcpy(&word, bytes, 8);
        return word;
    }
    if (size >= 4) {
        uint32_t first;
        uint32_t last;
        memcpy(&first, bytes, 4);
        memcpy(&last, bytes + size - 4, 4);
        return first | (uint64_t)last << 8 * (size - 4);
    }
    if (size == 0) {
        return 0;
    }
    return bytes[0] | (uint64_t)bytes[size / 2] << 8 * (size / 2) |
           (uint64_t)bytes[size - 1] << 8 * (size - 1);
}

VECTOR_INLINE void vector_store_word(void *to, uint64_t word, size_t size)
{
    uint8_t *bytes = to;
    if (size >= 8) {
        memcpy(bytes, &word, 8);
    } else if (size >= 4) {
        uint32_t first = (uint32_t)word;
        uint32_t last = (uint32_t)(word >> 8 * (size - 4));
        memcpy(bytes, &first, 4);
        memcpy(bytes + size - 4, &last, 4);
    } else if (size > 0) {
        bytes[0] = (uint8_t)word;
        bytes[size / 2] = (uint8_t)(word >> 8 * (size / 2));
        bytes[size - 1] = (uint8_t)(word >> 8 * (size - 1));
    }
}

/* Up to 16 bytes, then zeros. */
VECTOR_INLINE vector_128 vector_load_bytes(const void *from, size_t size)
{
    if (size >= 16) {
        vector_128 v;
        memcpy(&v, from, 16);
        return v;
    }
    if (size > 8) {
        return (vector_128){vector_load_word(from, 8),
                            vector_load_word((const uint8_t *)from + 8, size - 8)};
    }
    return (vector_128){vector_load_word(from, size), 0};
}

VECTOR_INLINE void vector_store_bytes(void *to, vector_128 v, size_t size)
{
    if (size >= 16) {
        memcpy(to, &v, 16);
    } else if (size > 8) {
        vector_store_word(to, v[0], 8);
        vector_store_word((uint8_t *)to + 8, v[1], size - 8);
    } else {
        vector_store_word(to, v[0], size);
    }
}

#endif

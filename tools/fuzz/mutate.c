/* Mutations that suit FlatBuffers and protobuf. Inserting or erasing bytes breaks every offset or
 * length that spans them, so most of these change bytes or aligned words in place, to values at
 * which arithmetic goes wrong. */
#include "libfuzzer.h"

#include "base/integers.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { SMALL = 20, SEARCHES = 16 };

static const int32_t extreme_integers[] = {
    -1,    -2,    -128,    -129,    31,      32,      33,        63,        64,
    65,    127,   128,     255,     256,     257,     1000,      32767,     -32768,
    46341, 65535, 1 << 16, 1 << 24, 1 << 29, 1 << 30, INT32_MAX, INT32_MIN, INT32_MAX - 1,
};

static const float extreme_reals[] = {
    FLT_TRUE_MIN, FLT_MIN, 1e-20F,  1e-9F, 1e-4F,    0.5F,      1,   256,
    1e9F,         1e20F,   FLT_MAX, -1,    INFINITY, -INFINITY, NAN,
};

static uint32_t word_at(const uint8_t *bytes, size_t index)
{
    uint32_t word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

static uint32_t new_integer(uint32_t old, uint64_t *state)
{
    uint32_t choice = next_random(state);
    switch (next_random(state) % 4) {
    case 0:
        return choice % SMALL;
    case 1:
        return old + choice % 5 - 2;
    default:
        return (uint32_t)extreme_integers[choice % PYNN_COUNT_OF(extreme_integers)];
    }
}

/* Whether a word could be a scale or a threshold. */
static bool looks_real(uint32_t word)
{
    float real;
    memcpy(&real, &word, sizeof real);
    return fabsf(real) > 1e-9F && fabsf(real) < 1e4F;
}

/* Changes one word, preferably a dimension, option or scale, or else many that are equal, so that
 * shapes that have to agree still do. */
static void mutate_words(uint8_t *bytes, size_t count, uint64_t *state)
{
    size_t chosen = next_random(state) % count;
    bool real = next_random(state) % 4 == 0;
    for (int i = 0; i < SEARCHES; i++) {
        uint32_t word = word_at(bytes, chosen);
        if (real ? looks_real(word) : word < SMALL) {
            break;
        }
        chosen = next_random(state) % count;
    }
    uint32_t old = word_at(bytes, chosen);
    uint32_t word = new_integer(old, state);
    if (real) {
        memcpy(&word, &extreme_reals[next_random(state) % PYNN_COUNT_OF(extreme_reals)],
               sizeof word);
    }
    uint32_t quarters = next_random(state) % 4 == 0 ? 2 + next_random(state) % 3 : 0;
    for (size_t i = 0; i < count; i++) {
        if (i == chosen || (word_at(bytes, i) == old && next_random(state) % 4 < quarters)) {
            memcpy(bytes + i * sizeof word, &word, sizeof word);
        }
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    uint64_t state = seed;
    uint32_t choice = next_random(&state) % 8;
    if (choice == 0 || size < sizeof(uint32_t)) {
        return LLVMFuzzerMutate(bytes, size, capacity);
    }
    bool has_words = bytes[1] == 0; /* a FlatBuffer opens with a small 32-bit offset */
    if (choice == 1) {
        LLVMFuzzerMutate(bytes, size, size);
    } else if (choice == 2 ||
               (choice > 3 && !has_words)) { /* types, operators and flags are single bytes */
        size_t chosen = next_random(&state) % size;
        bytes[chosen] = (uint8_t)(next_random(&state) % (seed % 2 == 0 ? SMALL : 256));
    } else {
        mutate_words(bytes, size / sizeof(uint32_t), &state);
    }
    return size;
}

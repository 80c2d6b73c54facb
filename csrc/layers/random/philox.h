/* Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), which makes block n of a sequence from the
 * seed and n alone. The way from blocks to numbers is TensorFlow's. */
#ifndef PYNN_LAYERS_RANDOM_PHILOX_H
#define PYNN_LAYERS_RANDOM_PHILOX_H

#include <stdint.h>

enum { PYNN_PHILOX_WORDS = 4 };

typedef struct {
    uint32_t words[PYNN_PHILOX_WORDS];
} pynn_philox_block;

/* The first half of `seed` is the key. Its second half is the upper half of the counter, and
 * `position` the lower. */
static inline pynn_philox_block pynn_philox(pynn_philox_block seed, uint64_t position)
{
    uint32_t key[2] = {seed.words[0], seed.words[1]};
    pynn_philox_block block = {
        {(uint32_t)position, (uint32_t)(position >> 32), seed.words[2], seed.words[3]}};
    for (int32_t round = 0; round < 10; round++) {
        uint64_t first = (uint64_t)block.words[0] * 0xD2511F53U;
        uint64_t second = (uint64_t)block.words[2] * 0xCD9E8D57U;
        block = (pynn_philox_block){
            {(uint32_t)(second >> 32) ^ block.words[1] ^ key[0], (uint32_t)second,
             (uint32_t)(first >> 32) ^ block.words[3] ^ key[1], (uint32_t)first}};
        key[0] += 0x9E3779B9U;
        key[1] += 0xBB67AE85U;
    }
    return block;
}

/* Numbers in [0, 1), from the lowest 23 bits of one word and from the lowest 52 of two. */
static inline float pynn_philox_float(uint32_t word)
{
    return (float)(word & 0x7FFFFFU) * 0x1p-23F;
}

static inline double pynn_philox_double(uint32_t high, uint32_t low)
{
    return (double)((uint64_t)(high & 0xFFFFFU) << 32 | low) * 0x1p-52;
}

#endif

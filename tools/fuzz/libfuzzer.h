/* What libFuzzer calls, and what it offers. */
#ifndef PYNN_FUZZ_LIBFUZZER_H
#define PYNN_FUZZ_LIBFUZZER_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);
#pragma GCC visibility pop

/* A linear congruential generator's next 32 bits. */
static inline uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

#endif

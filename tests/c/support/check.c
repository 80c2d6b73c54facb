#include "support/check.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void check_failed(const char *file, int line, const char *condition, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _Exit(EXIT_FAILURE);
}

static uint32_t random_bits(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 32);
}

int32_t random_integer(int32_t low, int32_t high)
{
    return (int32_t)(low + random_bits() % ((int64_t)high - low + 1));
}

float random_real(float low, float high)
{
    return low + (high - low) * ((float)(random_bits() >> 8) / 16777215.0F);
}

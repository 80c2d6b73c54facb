/* What this CPU and its operating system can execute. */
#ifndef PYNN_BASE_OS_CPU_H
#define PYNN_BASE_OS_CPU_H

#include <stdint.h>

enum {
    PYNN_CPU_AVX2 = 1 << 0,   /* with FMA and F16C */
    PYNN_CPU_AVX512 = 1 << 1, /* F, BW, DQ and VL */
    PYNN_CPU_NEON = 1 << 2,
    PYNN_CPU_NEON_DOT = 1 << 3, /* dot product and half-precision arithmetic */
    PYNN_CPU_NEON_I8MM = 1 << 4,
    PYNN_CPU_AVX512_VNNI = 1 << 5,
    PYNN_CPU_AVX_VNNI = 1 << 6,
};

uint32_t pynn_cpu_features(void);

#endif

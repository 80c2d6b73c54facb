/* Replaces base/os/cpu.c, to offer just the two back ends that are emulated, and the portable one.
 */
#include "base/os/cpu.h"

uint32_t pynn_cpu_features(void)
{
    return PYNN_CPU_AVX512_VNNI | PYNN_CPU_AVX_VNNI;
}

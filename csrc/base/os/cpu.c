#include "base/os/cpu.h"

#include <stdbool.h>

#if defined(__x86_64__)

#include <cpuid.h>

/* Leaf 7, sub-leaf 1, bit 4 of EAX. Older compilers have no name for it. */
static bool has_avx_vnni(void)
{
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && a >= 1 &&
           __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a >> 4 & 1) != 0;
}

uint32_t pynn_cpu_features(void)
{
    /* These built-ins also ask whether the system saves the wide registers. Every CPU with AVX2
     * and FMA has F16C, which older compilers cannot ask for. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return (avx2 ? PYNN_CPU_AVX2 : 0) | (avx2 && has_avx_vnni() ? PYNN_CPU_AVX_VNNI : 0) |
           (avx512 ? PYNN_CPU_AVX512 : 0) |
           (avx512 && __builtin_cpu_supports("avx512vnni") ? PYNN_CPU_AVX512_VNNI : 0);
}

#elif defined(__aarch64__)

static uint32_t neon_tiers(bool dot, bool i8mm)
{
    return PYNN_CPU_NEON | (dot ? PYNN_CPU_NEON_DOT : 0) | (dot && i8mm ? PYNN_CPU_NEON_I8MM : 0);
}

#if defined(__APPLE__)

#include <sys/sysctl.h>

static bool has(const char *name)
{
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, NULL, 0) == 0 && value != 0;
}

uint32_t pynn_cpu_features(void)
{
    return neon_tiers(has("hw.optional.arm.FEAT_DotProd") && has("hw.optional.arm.FEAT_FP16"),
                      has("hw.optional.arm.FEAT_I8MM"));
}

#else

#include <sys/auxv.h>

/* Linux's bits, which older C libraries do not all name. */
enum { CAPABILITY_ASIMDHP = 1 << 10, CAPABILITY_ASIMDDP = 1 << 20, CAPABILITY2_I8MM = 1 << 13 };

uint32_t pynn_cpu_features(void)
{
    unsigned long dot = CAPABILITY_ASIMDHP | CAPABILITY_ASIMDDP;
    return neon_tiers((getauxval(AT_HWCAP) & dot) == dot,
                      (getauxval(AT_HWCAP2) & CAPABILITY2_I8MM) != 0);
}

#endif

#else

uint32_t pynn_cpu_features(void)
{
    return 0;
}

#endif

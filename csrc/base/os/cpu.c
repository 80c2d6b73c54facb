#include "base/os/cpu.h"

#include <stdbool.h>

#if defined(__x86_64__)

#include <cpuid.h>

/* Asked of the CPU itself: __builtin_cpu_supports needs a library that Clang lacks on Windows. */
typedef struct {
    unsigned a, b, c, d;
} registers;

/* Bits of XCR0, which says what the system saves, and of leaf 7.1, which older compilers lack. */
enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6, BIT_AVX_VNNI = 1 << 4 };

/* Zeros for a leaf that the CPU does not have. */
static registers cpuid(unsigned leaf, unsigned part)
{
    registers r = {0};
    __get_cpuid_count(leaf, part, &r.a, &r.b, &r.c, &r.d);
    return r;
}

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

uint32_t pynn_cpu_features(void)
{
    if (!has_all(cpuid(1, 0).c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) {
        return 0;
    }
    unsigned saved;
    __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    registers newer = cpuid(7, 0);
    if (!has_all(saved, SAVES_YMM) || !has_all(newer.b, bit_AVX2)) {
        return 0;
    }
    bool avx_vnni = newer.a >= 1 && has_all(cpuid(7, 1).a, BIT_AVX_VNNI);
    bool avx512 = has_all(saved, SAVES_ZMM) &&
                  has_all(newer.b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
    return PYNN_CPU_AVX2 | (avx_vnni ? PYNN_CPU_AVX_VNNI : 0) | (avx512 ? PYNN_CPU_AVX512 : 0) |
           (avx512 && has_all(newer.c, bit_AVX512VNNI) ? PYNN_CPU_AVX512_VNNI : 0);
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

/* UNROLLED goes before a loop whose count is a constant of at most 32 wherever it is inlined, so
 * that the arrays which it indexes can live in registers. Sanitizers do without, as they would
 * instrument every copy. ALWAYS_UNROLLED is for a loop that would not compile otherwise. */
#ifndef PYNN_KERNELS_GENERIC_UNROLLED_H
#define PYNN_KERNELS_GENERIC_UNROLLED_H

#ifdef __clang__
#define ALWAYS_UNROLLED _Pragma("clang loop unroll(full)")
#else
#define ALWAYS_UNROLLED _Pragma("GCC unroll 32")
#endif

#ifdef PYNN_SANITIZED
#define UNROLLED
#else
#define UNROLLED ALWAYS_UNROLLED
#endif

#endif

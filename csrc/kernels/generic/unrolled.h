/* UNROLLED goes before a loop whose count is a constant of at most 32 wherever it is inlined, so
 * that the arrays which it indexes can live in registers. */
#ifndef PYNN_KERNELS_GENERIC_UNROLLED_H
#define PYNN_KERNELS_GENERIC_UNROLLED_H

#ifdef PYNN_SANITIZED
#define UNROLLED
#elif defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

#endif

/* What the operating system grants this process. */
#ifndef PYNN_BASE_OS_SYSTEM_H
#define PYNN_BASE_OS_SYSTEM_H

#include <stddef.h>
#include <stdint.h>

/* The CPUs and the bytes of memory that it may use, its container's quotas considered. */
int32_t pynn_system_cpus(void);
size_t pynn_system_memory(void);

/* Seconds on a clock that never steps back. */
double pynn_now(void);

/* The same, far cheaper to read, and up to 16 ms behind. */
int64_t pynn_coarse_milliseconds(void);

#endif

#include "base/os/system.h"

#include "base/integers.h"
#include "base/os/posix/cgroup.h"

#include <sched.h>
#include <time.h>
#include <unistd.h>

int32_t pynn_system_cpus(void)
{
    int64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        cpus = CPU_COUNT(&allowed);
    }
#endif
    return (int32_t)pynn_clamp(cpus, 1, pynn_cgroup_cpus(""));
}

size_t pynn_system_memory(void)
{
    int64_t physical = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t usable = pynn_min(physical > 0 ? physical : INT64_MAX, pynn_cgroup_memory(""));
    return (size_t)pynn_min(usable, PTRDIFF_MAX);
}

double pynn_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int64_t pynn_coarse_milliseconds(void)
{
    struct timespec time;
#ifdef CLOCK_MONOTONIC_COARSE
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
#else
    clock_gettime(CLOCK_MONOTONIC, &time);
#endif
    return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

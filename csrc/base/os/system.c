#include "base/os/system.h"

#include "base/integers.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* The n-th number in a control group's file, or 0 if there is none, as where it says "max". */
static int64_t read_number(const char *path, int position)
{
    char text[64] = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return 0;
    }
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    char *rest = text;
    int64_t number = 0;
    for (int i = 0; length > 0 && i <= position; i++) {
        number = strtoll(rest, &rest, 10);
    }
    return pynn_max(number, 0);
}

static int64_t cpu_quota(void)
{
    int64_t quota = read_number("/sys/fs/cgroup/cpu.max", 0);
    int64_t period = read_number("/sys/fs/cgroup/cpu.max", 1);
    if (quota == 0) {
        quota = read_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", 0);
        period = read_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us", 0);
    }
    return quota > 0 && period > 0 ? (int64_t)pynn_divide_up(quota, period) : INT32_MAX;
}

int32_t pynn_system_cpus(void)
{
    int64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        cpus = CPU_COUNT(&allowed);
    }
#endif
    return (int32_t)pynn_clamp(cpus, 1, cpu_quota());
}

size_t pynn_system_memory(void)
{
    const int64_t limits[] = {
        (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
        read_number("/sys/fs/cgroup/memory.max", 0),
        read_number("/sys/fs/cgroup/memory/memory.limit_in_bytes", 0),
    };
    int64_t least = PTRDIFF_MAX;
    for (size_t i = 0; i < PYNN_COUNT_OF(limits); i++) {
        least = limits[i] > 0 ? pynn_min(least, limits[i]) : least;
    }
    return (size_t)least;
}

double pynn_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

#include "base/os/system.h"

#include <windows.h>

/* The mask is 0 in a process that spans several groups of processors. */
int32_t pynn_system_cpus(void)
{
    DWORD_PTR allowed = 0;
    DWORD_PTR present = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
    return allowed != 0 ? __builtin_popcountll(allowed)
                        : (int32_t)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* A container is a job object. */
size_t pynn_system_memory(void)
{
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    size_t usable = GlobalMemoryStatusEx(&status) ? (size_t)status.ullTotalPhys : PTRDIFF_MAX;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job = {0};
    QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL);
    if ((job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_JOB_MEMORY) != 0) {
        usable = least(usable, job.JobMemoryLimit);
    }
    if ((job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_PROCESS_MEMORY) != 0) {
        usable = least(usable, job.ProcessMemoryLimit);
    }
    return usable;
}

double pynn_now(void)
{
    LARGE_INTEGER ticks;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

int64_t pynn_coarse_milliseconds(void)
{
    return (int64_t)GetTickCount64();
}

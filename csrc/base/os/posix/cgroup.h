/* The limits that Linux's control groups put on this process: those of a container, a systemd unit
 * or a Slurm job. Each is the tightest of the process's group and all its ancestors, in v1 or v2.
 */
#ifndef PYNN_BASE_OS_POSIX_CGROUP_H
#define PYNN_BASE_OS_POSIX_CGROUP_H

#include <stdint.h>

/* `root` is the folder that holds proc/ and sys/: "" but for tests. INT64_MAX means no limit. */
int64_t pynn_cgroup_cpus(const char *root);
int64_t pynn_cgroup_memory(const char *root);

#endif

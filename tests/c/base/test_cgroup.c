/* The limits of control groups, in made-up trees of proc/ and sys/. */
#include "base/os/posix/cgroup.h"
#include "support/check.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define GROUPS "sys/fs/cgroup/"

static const struct {
    const char *name;
    int64_t cpus;
    int64_t memory;
    const char *files[8][2];
} cases[] = {
    {"no control groups", INT64_MAX, INT64_MAX},
    {"v2, a unit within a tighter slice",
     2,
     1000,
     {{"proc/self/cgroup", "0::/work.slice/job.service\n"},
      {GROUPS "work.slice/cpu.max", "max 100000\n"},
      {GROUPS "work.slice/memory.max", "1000\n"},
      {GROUPS "work.slice/job.service/cpu.max", "150000 100000\n"},
      {GROUPS "work.slice/job.service/memory.max", "5000\n"},
      {GROUPS "work.slice/other.service/memory.max", "10\n"}}},
    {"v2, a container with its own namespace",
     1,
     INT64_MAX,
     {{"proc/self/cgroup", "0::/\n"},
      {GROUPS "cpu.max", "50000 100000\n"},
      {GROUPS "memory.max", "max\n"}}},
    {"v1, a step of a Slurm job",
     3,
     2000,
     {{"proc/self/cgroup", "9:cpuset:/x\n5:memory:/slurm/job:7/step\n3:cpuacct,cpu:/slurm\n0::/\n"},
      {GROUPS "memory/slurm/job:7/memory.limit_in_bytes", "2000\n"},
      {GROUPS "memory/slurm/job:7/step/memory.limit_in_bytes", "9223372036854771712\n"},
      {GROUPS "cpu/cpu.cfs_quota_us", "-1\n"},
      {GROUPS "cpu/x/cpu.cfs_quota_us", "1\n"},
      {GROUPS "cpu/x/cpu.cfs_period_us", "1\n"},
      {GROUPS "cpu/slurm/cpu.cfs_quota_us", "300000\n"},
      {GROUPS "cpu/slurm/cpu.cfs_period_us", "100000\n"}}},
    {"v1, a container that is told the host's path",
     INT64_MAX,
     3000,
     {{"proc/self/cgroup", "4:memory:/docker/0123\n"},
      {GROUPS "memory/memory.limit_in_bytes", "3000\n"}}},
};

static void write_file(const char *root, const char *name, const char *text)
{
    char path[256];
    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, S_IRWXU);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    CHECK(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0, "writing %s", path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int main(void)
{
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char root[] = "/tmp/pynn-cgroup-XXXXXX";
        CHECK(mkdtemp(root) != NULL, "making a folder");
        for (size_t f = 0; f < 8 && cases[i].files[f][0] != NULL; f++) {
            write_file(root, cases[i].files[f][0], cases[i].files[f][1]);
        }
        int64_t cpus = pynn_cgroup_cpus(root);
        int64_t memory = pynn_cgroup_memory(root);
        CHECK(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0, "removing %s", root);
        CHECK(cpus == cases[i].cpus && memory == cases[i].memory, "%s: %lld CPUs and %lld bytes",
              cases[i].name, (long long)cpus, (long long)memory);
    }
    return 0;
}

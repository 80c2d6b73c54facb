#include "base/os/posix/cgroup.h"

#include "base/integers.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_PATH = 4096 };

static FILE *open_in(const char *folder, const char *name)
{
    char path[LONGEST_PATH];
    bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < LONGEST_PATH;
    return fits ? fopen(path, "re") : NULL;
}

/* The number at a position of a group's file, or 0 if there is none, as where it says "max". */
static int64_t read_number(const char *group, const char *name, int position)
{
    FILE *file = open_in(group, name);
    if (file == NULL) {
        return 0;
    }
    char text[64];
    char *rest = fgets(text, sizeof text, file);
    (void)fclose(file);
    int64_t number = 0;
    for (int i = 0; rest != NULL && i <= position; i++) {
        number = strtoll(rest, &rest, 10);
    }
    return pynn_max(number, 0);
}

/* One group's own limit, or 0. */
typedef int64_t limit_reader(const char *group, bool v2);

static int64_t cpu_limit(const char *group, bool v2)
{
    int64_t quota = read_number(group, v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    int64_t period = quota > 0 ? read_number(group, v2 ? "cpu.max" : "cpu.cfs_period_us", v2) : 0;
    return period > 0 ? (int64_t)pynn_divide_up(quota, period) : 0;
}

static int64_t memory_limit(const char *group, bool v2)
{
    return read_number(group, v2 ? "memory.max" : "memory.limit_in_bytes", 0);
}

/* `controller` is "" for v2. A container may see its own group as the top of the hierarchy while
 * `path` is the host's, so groups that do not exist are passed over. */
static int64_t tightest_upwards(const char *root, const char *controller, const char *path,
                                limit_reader *read_limit)
{
    char group[LONGEST_PATH];
    int length = snprintf(group, sizeof group, "%s/sys/fs/cgroup/%s%s", root, controller, path);
    if (length >= LONGEST_PATH) {
        return INT64_MAX;
    }
    char *below_top = group + length - strlen(path);
    int64_t least = INT64_MAX;
    for (char *end = group + length; end != NULL; end = strrchr(below_top, '/')) {
        *end = '\0';
        int64_t limit = read_limit(group, *controller == '\0');
        least = limit > 0 ? pynn_min(least, limit) : least;
    }
    return least;
}

static bool lists(const char *controllers, const char *controller)
{
    for (const char *item = controllers; *item != '\0'; item += *item == ',') {
        size_t length = strcspn(item, ",");
        if (length == strlen(controller) && strncmp(item, controller, length) == 0) {
            return true;
        }
        item += length;
    }
    return false;
}

/* Each line of /proc/self/cgroup is "number:controllers:path", with no controllers in v2. */
static int64_t tightest(const char *root, const char *controller, limit_reader *read_limit)
{
    FILE *file = open_in(root, "proc/self/cgroup");
    if (file == NULL) {
        return INT64_MAX;
    }
    int64_t least = INT64_MAX;
    char line[LONGEST_PATH];
    while (fgets(line, sizeof line, file) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *path = controllers != NULL ? strchr(++controllers, ':') : NULL;
        if (path == NULL) {
            continue;
        }
        *path++ = '\0';
        bool v2 = *controllers == '\0';
        if (v2 || lists(controllers, controller)) {
            least = pynn_min(least, tightest_upwards(root, v2 ? "" : controller, path, read_limit));
        }
    }
    (void)fclose(file);
    return least;
}

int64_t pynn_cgroup_cpus(const char *root)
{
    return tightest(root, "cpu", cpu_limit);
}

int64_t pynn_cgroup_memory(const char *root)
{
    return tightest(root, "memory", memory_limit);
}

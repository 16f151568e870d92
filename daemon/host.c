#include "daemon/host.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/util.h"

#define DEFAULT_MAPPINGS 65530

/* libuv 1.44 reads only the root of version 1, where a service's MemoryMax= never shows. */
static const struct hierarchy {
    const char *controllers; /* as they stand between a line's number and its group */
    const char *folder;
    const char *file;
} hierarchies[] = {
    {"::", "", "memory.max"},
    {":memory:", "/memory", "memory.limit_in_bytes"},
};

/* `otherwise` stands for a missing file, and for a word such as "max". */
static uint64_t read_number(const char *path, uint64_t otherwise)
{
    FILE *file = fopen(path, "re");
    char text[32];
    char *end = text;
    uint64_t number = 0;

    if (!file)
        return otherwise;
    if (fgets(text, sizeof text, file))
        number = strtoull(text, &end, 10);
    fclose(file);
    return end == text ? otherwise : number;
}

/* Cuts the group's path down as it climbs. */
static uint64_t tightest_limit(const char *tree_path, const struct hierarchy *hierarchy,
                               char *group)
{
    uint64_t limit_bytes = UINT64_MAX;
    char path[2 * PATH_MAX];

    for (char *end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "%s%s%s/%s", tree_path, hierarchy->folder, group,
                 hierarchy->file);
        limit_bytes = min_u64(limit_bytes, read_number(path, UINT64_MAX));
    }
    return limit_bytes;
}

uint64_t host_cgroup_bytes(const char *membership_path, const char *tree_path)
{
    FILE *membership = fopen(membership_path, "re");
    uint64_t limit_bytes = UINT64_MAX;
    char line[PATH_MAX];

    if (!membership)
        return limit_bytes;
    while (fgets(line, sizeof line, membership)) {
        char *rest = strchrnul(line, ':');

        for (size_t i = 0; i < ARRAY_LENGTH(hierarchies); i++) {
            size_t length = strlen(hierarchies[i].controllers);

            if (strncmp(rest, hierarchies[i].controllers, length) == 0)
                limit_bytes =
                    min_u64(limit_bytes, tightest_limit(tree_path, &hierarchies[i], rest + length));
        }
    }
    fclose(membership);
    return limit_bytes;
}

struct host host_limits(void)
{
    uint64_t machine_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    uint64_t group_bytes = host_cgroup_bytes("/proc/self/cgroup", "/sys/fs/cgroup");
    struct rlimit descriptors;

    getrlimit(RLIMIT_NOFILE, &descriptors);
    return (struct host){
        .machine_bytes = machine_bytes,
        .memory_bytes = min_u64(machine_bytes, group_bytes),
        .descriptors = descriptors.rlim_cur,
        .mappings = read_number("/proc/sys/vm/max_map_count", DEFAULT_MAPPINGS),
    };
}

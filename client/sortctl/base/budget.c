#include "client/sortctl/base/budget.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "client/sortctl/base/memory.h"
#include "client/sortctl/base/parallel.h"
#include "client/sortctl/base/util.h"

#define FREE_THREADS 4
#define THREAD_BYTES (16 * MIB)

/* What follows the first use of a label in a file, to the end of its line; or NULL. */
static char *read_labelled(const char *path, const char *label)
{
    FILE *file = fopen(path, "re");
    char line[PATH_MAX];
    char *value = NULL;

    while (file && !value && fgets(line, sizeof line, file)) {
        const char *found = strstr(line, label);

        line[strcspn(line, "\n")] = '\0';
        if (found)
            value = allocate_string("%s", found + strlen(label));
    }
    if (file)
        fclose(file);
    return value;
}

/* SIZE_MAX if there is none, as where a limit is "max". */
static size_t read_size(const char *path, const char *label, size_t unit_bytes)
{
    char *text = read_labelled(path, label);
    size_t size = text ? strtoull(text, NULL, 10) : 0;

    free(text);
    return size ? size * unit_bytes : SIZE_MAX;
}

/* The tightest limit on the process's group and on those above it. */
static size_t group_limit(const char *label, const char *mount, const char *file)
{
    char *group = read_labelled("/proc/self/cgroup", label);
    size_t limit = SIZE_MAX;

    for (char *end = group ? strchr(group, '\0') : NULL; end; end = strrchr(group, '/')) {
        *end = '\0';

        char *path = allocate_string("%s%s/%s", mount, group, file);
        size_t own = read_size(path, "", 1);

        limit = MIN(limit, own);
        free(path);
    }
    free(group);
    return limit;
}

/* Address space also goes to libraries, to stacks and to room that is never touched. */
static size_t process_limit(int resource)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) ? SIZE_MAX : limit.rlim_cur / 2;
}

static size_t usable_bytes(void)
{
    const size_t limits[] = {
        read_size("/proc/meminfo", "MemAvailable:", KIB),
        group_limit("0::", "/sys/fs/cgroup", "memory.max"),
        group_limit("0::", "/sys/fs/cgroup", "memory.high"),
        group_limit(":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
        process_limit(RLIMIT_AS),
        process_limit(RLIMIT_DATA),
    };
    size_t least = SIZE_MAX;

    for (size_t i = 0; i < ARRAY_LENGTH(limits); i++)
        least = MIN(least, limits[i]);
    return least;
}

size_t budget_adopt(size_t asked_bytes)
{
    /* The daemon needs memory for the keys too, and may be in the same group. */
    size_t budget_bytes = asked_bytes ? asked_bytes : usable_bytes() / 5 * 2;

    parallel_limit(FREE_THREADS + budget_bytes / THREAD_BYTES);
    return budget_bytes;
}

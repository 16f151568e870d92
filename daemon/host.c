#include "daemon/host.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/cgroup.h"
#include "common/kernel_file.h"
#include "daemon/util.h"

#define DEFAULT_MAPPINGS 65530

struct host host_limits(void)
{
    uint64_t machine_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    uint64_t mappings = kernel_file_number("/proc/sys/vm/max_map_count", "");
    struct rlimit descriptors;

    getrlimit(RLIMIT_NOFILE, &descriptors);
    return (struct host){
        .machine_bytes = machine_bytes,
        .memory_bytes = min_u64(machine_bytes, cgroup_memory_bytes(CGROUP_HARD_LIMIT)),
        .descriptors = descriptors.rlim_cur,
        .mappings = mappings ? mappings : DEFAULT_MAPPINGS,
    };
}

unsigned host_core_count(void)
{
    cpu_set_t cores;

    /* It fails where the machine has more cores than the set has bits. */
    return sched_getaffinity(0, sizeof cores, &cores) ? CPU_SETSIZE : CPU_COUNT(&cores);
}

#include "daemon/sched/loads.h"

#include "daemon/util.h"

/* Added to each job's size, since even an empty one takes time. */
#define JOB_OVERHEAD_BYTES (256 * KIB)

void loads_add(struct loads *loads, const struct task *task)
{
    loads->bytes[task->route.backend] += task_bytes(task) + JOB_OVERHEAD_BYTES;
}

void loads_remove(struct loads *loads, const struct task *task)
{
    loads->bytes[task->route.backend] -= task_bytes(task) + JOB_OVERHEAD_BYTES;
}

void loads_expect(struct loads *loads, struct sched_client *client, unsigned device,
                  uint64_t size_bytes)
{
    client->expected_device = device;
    client->expected_bytes = size_bytes + JOB_OVERHEAD_BYTES;
    loads->bytes[device] += client->expected_bytes;
}

void loads_drop_expected(struct loads *loads, struct sched_client *client)
{
    loads->bytes[client->expected_device] -= client->expected_bytes;
    client->expected_bytes = 0;
}

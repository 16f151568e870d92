#include "daemon/sched/bell.h"

#include <errno.h>

#include "daemon/util.h"

void bell_init(struct bell *bell)
{
    sem_init(&bell->rings, 0, 0);
}

void bell_deinit(struct bell *bell)
{
    sem_destroy(&bell->rings);
}

void bell_ring(struct bell *bell)
{
    sem_post(&bell->rings);
}

bool bell_spin(struct bell *bell, uint64_t timeout_ns)
{
    uint64_t deadline_ns = now_ns() + timeout_ns;

    while (sem_trywait(&bell->rings) < 0)
        if (now_ns() >= deadline_ns)
            return false;
    return true;
}

void bell_wait(struct bell *bell)
{
    while (sem_wait(&bell->rings) < 0 && errno == EINTR)
        continue;
}

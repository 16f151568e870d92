#include "daemon/server/quota.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/sched/fair_queue.h"
#include "daemon/server/connection_limits.h"
#include "daemon/util.h"

enum {
    OWN_DESCRIPTORS = 128, /* for the event loop and a GPU's driver; again for each GPU */
    OWN_MEMORY_PARTS = 16, /* one part in so many is for the daemon's own records */
};

static const struct quota_traits {
    const char *unit;
    enum error_code when_spent; /* by all users together */
} quota_traits[QUOTA_DEVICE_BYTES + 1] = {
    [QUOTA_CONNECTIONS] = {"connections", ERROR_LIMIT},
    [QUOTA_BUFFERS] = {"buffers", ERROR_LIMIT},
    [QUOTA_SHARED_BYTES] = {"bytes of shared memory", ERROR_LIMIT},
    [QUOTA_CPU_BYTES] = {"bytes of the CPU's scratch memory", ERROR_NO_MEMORY},
    [QUOTA_JOBS] = {"jobs in flight", ERROR_LIMIT},
    [QUOTA_EXPORTS] = {"exported buffers and semaphores", ERROR_LIMIT},
    [QUOTA_DEVICE_BYTES] = {"bytes of device memory", ERROR_NO_MEMORY},
};

struct quota_amounts quota_capacity(const struct host *host, const struct backends *backends)
{
    struct quota_amounts capacity = {0};
    uint64_t device_count = backends_device_count(backends);
    bool is_device_in_host = false;
    uint64_t backend_bytes = 0;
    uint64_t own_bytes = host->memory_bytes / OWN_MEMORY_PARTS;
    uint64_t shared_bytes = host->memory_bytes - own_bytes;
    uint64_t descriptors =
        host->descriptors - min_u64(OWN_DESCRIPTORS * device_count, host->descriptors / 2);

    for (unsigned i = 0; i < backends->count; i++) {
        struct backend *backend = backends->list[i];
        uint64_t limit_bytes = backend->ops->usage(backend).memory_limit_bytes;

        if (i < device_count) {
            capacity.of[QUOTA_DEVICE_BYTES + i] = limit_bytes;
            is_device_in_host |= backend->uses_host_memory;
        }
        capacity.of[QUOTA_CPU_BYTES] += backend->kind == BACKEND_CPU ? limit_bytes : 0;
        backend_bytes += backend->uses_host_memory ? limit_bytes : 0;
    }

    /* The daemon's cgroup is charged for each memfd page that it touches first, and for scratch. */
    if (is_device_in_host && host->memory_bytes < host->machine_bytes)
        shared_bytes -= min_u64(shared_bytes, backend_bytes);

    /*
     * A connection may have a descriptor on its way in or out. Each device's driver may map a
     * buffer again, and keep a descriptor for each export.
     */
    capacity.of[QUOTA_CONNECTIONS] =
        min_u64(descriptors / 2, host->memory_bytes / 2 / MAX_UNREAD_REPLY_BYTES);
    capacity.of[QUOTA_BUFFERS] = host->mappings / (1 + device_count);
    capacity.of[QUOTA_SHARED_BYTES] = shared_bytes;
    capacity.of[QUOTA_JOBS] = own_bytes / 2 / QUOTA_JOB_BYTES;
    capacity.of[QUOTA_EXPORTS] = min_u64(descriptors / 4, MAX_TIMELINES);
    return capacity;
}

void quota_table_init(struct quota_table *quotas, struct quota_amounts capacity)
{
    *quotas =
        (struct quota_table){.capacity = capacity, .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
}

void quota_table_deinit(struct quota_table *quotas)
{
    for (struct user *next; quotas->users; quotas->users = next) {
        next = quotas->users->next;
        free(quotas->users);
    }
}

struct user *quota_table_user(struct quota_table *quotas, uid_t uid, struct error *error)
{
    struct user **link = &quotas->users;

    for (; *link; link = &(*link)->next)
        if ((*link)->uid == uid)
            return *link;

    struct user *user = error_calloc(sizeof *user, error);
    if (!user)
        return NULL;

    user->quotas = quotas;
    user->uid = uid;
    user->is_trusted = uid == 0 || uid == geteuid();
    sched_user_init(&user->sched);
    *link = user;
    return user;
}

struct quota_amounts quota_table_held(struct quota_table *quotas)
{
    pthread_mutex_lock(&quotas->lock);
    struct quota_amounts held = quotas->held;
    pthread_mutex_unlock(&quotas->lock);
    return held;
}

struct quota_amounts user_held(struct user *user)
{
    pthread_mutex_lock(&user->quotas->lock);
    struct quota_amounts held = user->held;
    pthread_mutex_unlock(&user->quotas->lock);
    return held;
}

/* Needs the lock. Others may have taken more since, so a user can be above its allowance. */
static bool user_may_take(const struct user *user, enum quota quota, uint64_t amount,
                          struct error *error)
{
    const struct quota_traits *traits = &quota_traits[min_u64(quota, QUOTA_DEVICE_BYTES)];
    uint64_t capacity = user->quotas->capacity.of[quota];
    uint64_t free_amount = capacity - user->quotas->held.of[quota];
    uint64_t held = user->held.of[quota];
    uint64_t allowance = held + free_amount - divide_up(held + free_amount, 4);

    if (amount > free_amount)
        return error_set(error, traits->when_spent,
                         "the daemon's limit is %" PRIu64 " %s: %" PRIu64 " are free, too few for "
                         "%" PRIu64 " more",
                         capacity, traits->unit, free_amount, amount);
    if (!user->is_trusted && held + amount > allowance)
        return error_set(error, ERROR_LIMIT,
                         "user %u has a quota of %" PRIu64 " %s: it holds %" PRIu64
                         ", and asks for %" PRIu64 " more",
                         user->uid, allowance, traits->unit, held, amount);
    return true;
}

bool charge_take(struct charge *charge, struct user *user, enum quota quota, uint64_t amount,
                 struct error *error)
{
    struct quota_table *quotas = user->quotas;

    pthread_mutex_lock(&quotas->lock);
    bool granted = user_may_take(user, quota, amount, error);
    if (granted) {
        user->held.of[quota] += amount;
        quotas->held.of[quota] += amount;
        *charge = (struct charge){user, quota, amount};
    }
    pthread_mutex_unlock(&quotas->lock);
    return granted;
}

void charge_refund(struct charge *charge)
{
    struct user *user = charge->user;

    if (!user)
        return;
    pthread_mutex_lock(&user->quotas->lock);
    user->held.of[charge->quota] -= charge->amount;
    user->quotas->held.of[charge->quota] -= charge->amount;
    pthread_mutex_unlock(&user->quotas->lock);
    *charge = (struct charge){0};
}

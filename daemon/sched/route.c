#include "daemon/sched/route.h"

#include <string.h>

/* A named algorithm needs its kind of back end, and the CPU cannot reach GPU memory. */
static bool may_run_on(const struct backend *backend, const struct job *job)
{
    enum backend_kind needed = job->algorithm == ALGORITHM_CPU ? BACKEND_CPU : BACKEND_GPU;

    if (job->algorithm != ALGORITHM_AUTO && backend->kind != needed)
        return false;
    return backend->kind == BACKEND_GPU || job_is_in_host_memory(job);
}

/* A copy or a small sort does not repay the trip to a GPU. */
static bool is_worthwhile(const struct backend *backend, const struct job *job)
{
    return backend->kind == BACKEND_CPU ||
           (job->kind == JOB_SORT && job->count >= backend->worthwhile_count);
}

/* The route to a back end, with the first CPU after it that accepts the job as its fallback. */
static struct route route_to(const struct backends *backends, unsigned index, const struct job *job)
{
    struct error ignored;

    for (unsigned i = index + 1; i < backends->count; i++) {
        struct backend *other = backends->list[i];

        if (other->kind == BACKEND_CPU && may_run_on(other, job) &&
            other->ops->accepts(other, job, &ignored))
            return (struct route){index, true, i};
    }
    return (struct route){.backend = index};
}

/* Says why no back end may run a job that names its algorithm. */
static bool refuse_algorithm(const struct backends *backends, const struct job *job,
                             struct error *error)
{
    if (job->algorithm != ALGORITHM_CPU)
        return error_set(error, ERROR_UNSUPPORTED,
                         "algorithm %s needs a GPU, and the daemon runs on the CPU",
                         algorithm_names[job->algorithm]);
    for (unsigned i = 0; i < backends->count; i++)
        if (backends->list[i]->kind == BACKEND_CPU)
            return error_set(error, ERROR_UNSUPPORTED,
                             "algorithm cpu cannot sort a device buffer, which is in GPU memory");
    return error_set(error, ERROR_UNSUPPORTED,
                     "algorithm cpu is not available: the daemon runs with --backend gpu");
}

unsigned route_least_busy(const struct loads *loads, unsigned device_count, uint32_t excluded)
{
    unsigned best = ANY_DEVICE;

    for (unsigned i = 0; i < device_count; i++)
        if (!(excluded >> i & 1) && (best == ANY_DEVICE || loads->bytes[i] < loads->bytes[best]))
            best = i;
    return best;
}

/* Pieces cross the bus twice, so the first device that has room for the whole job goes ahead. */
static void prefer_whole(const struct backends *backends, const struct job *job, unsigned *devices,
                         unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        unsigned device = devices[i];
        struct backend *backend = backends->list[device];

        if (!backend->ops->splits || !backend->ops->splits(backend, job)) {
            memmove(devices + 1, devices, i * sizeof *devices);
            devices[0] = device;
            return;
        }
    }
}

/* Lists the back ends to try, in order, and returns how many there are. */
static unsigned list_candidates(const struct backends *backends, const struct loads *loads,
                                unsigned device, const struct job *job,
                                unsigned order[MAX_BACKENDS])
{
    unsigned device_count = backends_device_count(backends);
    uint32_t excluded = device == ANY_DEVICE ? 0 : ~(UINT32_C(1) << device);
    unsigned count = 0;

    while ((device = route_least_busy(loads, device_count, excluded)) != ANY_DEVICE) {
        order[count++] = device;
        excluded |= UINT32_C(1) << device;
    }
    if (count > 1)
        prefer_whole(backends, job, order, count);
    if (device_count < backends->count)
        order[count++] = device_count;
    return count;
}

bool route_job(const struct backends *backends, const struct loads *loads, unsigned device,
               const struct job *job, struct route *route, struct error *error)
{
    unsigned order[MAX_BACKENDS];
    bool was_refused = false;

    if (!job_find_device(job, &device, error))
        return false;

    unsigned count = list_candidates(backends, loads, device, job, order);

    for (unsigned pass = 0; pass < 2; pass++) {
        for (unsigned i = 0; i < count; i++) {
            struct backend *backend = backends->list[order[i]];

            if (is_worthwhile(backend, job) != (pass == 0) || !may_run_on(backend, job))
                continue;
            if (backend->ops->accepts(backend, job, error)) {
                *route = route_to(backends, order[i], job);
                return true;
            }
            was_refused = true;
        }
    }
    return was_refused ? false : refuse_algorithm(backends, job, error);
}

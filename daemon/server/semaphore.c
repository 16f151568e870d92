#include "daemon/server/semaphore.h"

#include <inttypes.h>
#include <stdlib.h>

struct semaphore *semaphore_new(const struct backends *backends, unsigned device, struct user *user,
                                struct handout *handout, struct error *error)
{
    struct sharing *sharing = backends->list[device]->sharing;

    if (!sharing || !sharing->has_timelines) {
        error_format(error, ERROR_UNSUPPORTED, "%s; wait for each job's reply instead",
                     sharing ? "this GPU's driver cannot share timeline semaphores"
                             : "semaphores need a GPU, and the daemon runs on the CPU");
        return NULL;
    }

    struct semaphore *semaphore = error_calloc(sizeof *semaphore, error);
    if (!semaphore)
        return NULL;

    *semaphore = (struct semaphore){
        .device = device,
        .sharing = sharing,
        .ref_count = 1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .pending_signals = TAILQ_HEAD_INITIALIZER(semaphore->pending_signals),
        .waits = TAILQ_HEAD_INITIALIZER(semaphore->waits),
    };
    if (charge_take(&semaphore->charge, user, QUOTA_EXPORTS, 1, error))
        semaphore->timeline = sharing->ops->timeline_new(sharing, handout, error);
    if (!semaphore->timeline) {
        semaphore_unref(semaphore);
        return NULL;
    }
    return semaphore;
}

void semaphore_ref(struct semaphore *semaphore)
{
    semaphore->ref_count++;
}

void semaphore_unref(struct semaphore *semaphore)
{
    if (--semaphore->ref_count > 0)
        return;
    if (semaphore->timeline)
        semaphore->sharing->ops->timeline_free(semaphore->sharing, semaphore->timeline);
    charge_refund(&semaphore->charge);
    free(semaphore);
}

bool semaphore_assign(struct semaphore *semaphore, enum signaller signaller, struct error *error)
{
    if (semaphore->signaller != SIGNALLER_UNDECIDED && semaphore->signaller != signaller)
        return error_set(error, ERROR_INVALID,
                         "jobs either wait for a semaphore or signal it; use one for each");
    semaphore->signaller = signaller;
    return true;
}

/* Needs the lock. */
static bool may_queue(const struct semaphore *semaphore, uint64_t value, struct error *error)
{
    if (value <= semaphore->last_queued)
        return error_set(error, ERROR_INVALID,
                         "signal: the value must rise, and %" PRIu64 " is not above %" PRIu64,
                         value, semaphore->last_queued);
    if (value - semaphore->signalled > MAX_TIMELINE_STEP)
        return error_set(error, ERROR_INVALID,
                         "signal: %" PRIu64 " is 2^31 or more above the semaphore's %" PRIu64,
                         value, semaphore->signalled);
    return true;
}

bool pending_signal_queue(struct pending_signal *pending, struct semaphore_point point,
                          struct error *error)
{
    struct semaphore *semaphore = point.semaphore;

    if (!semaphore)
        return true;

    pthread_mutex_lock(&semaphore->lock);
    bool is_queued = may_queue(semaphore, point.value, error) &&
                     semaphore_assign(semaphore, SIGNALLER_JOBS, error);
    if (is_queued) {
        semaphore_ref(semaphore);
        semaphore->last_queued = point.value;
        pending->point = point;
        TAILQ_INSERT_TAIL(&semaphore->pending_signals, pending, link);
    }
    pthread_mutex_unlock(&semaphore->lock);
    return is_queued;
}

bool pending_signal_complete(struct pending_signal *pending, struct error *error)
{
    struct semaphore *semaphore = pending->point.semaphore;
    bool is_signalled = true;

    if (!semaphore)
        return true;

    pthread_mutex_lock(&semaphore->lock);
    struct pending_signal *earlier = TAILQ_PREV(pending, pending_signal_list, link);
    if (earlier) {
        /* The earlier job will signal for both. */
        earlier->point.value = pending->point.value;
    } else {
        semaphore->signalled = pending->point.value;
        is_signalled = semaphore->sharing->ops->timeline_raise(
            semaphore->sharing, semaphore->timeline, semaphore->signalled, error);
    }
    TAILQ_REMOVE(&semaphore->pending_signals, pending, link);
    pthread_mutex_unlock(&semaphore->lock);

    *pending = (struct pending_signal){0};
    semaphore_unref(semaphore);
    return is_signalled;
}

/*
 * One lock guards everything here, and is never held across a back end's work or a task's `done`.
 * Whoever makes a task ready wakes a lane for it on the way out, in unlock_and_wake().
 */
#include "daemon/sched/scheduler.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "daemon/host.h"
#include "daemon/sched/batch.h"
#include "daemon/sched/loads.h"
#include "daemon/util.h"

enum {
    SPIN_NS = 200 * 1000,  /* long enough for a client to read its reply and send the next job */
    CORES_PER_SPINNER = 4, /* the rest are for the event loop, the clients and running lanes */
    SINGLE_CLIENT_STREAK = 16, /* jobs in a row from one client, after which it counts as alone */
    SLOWEST_NS_PER_BYTE = 100,
};

struct lane_thread {
    struct lane_group *group;
    unsigned index;
    pthread_t thread;
    sem_t wakeup;
    struct batch batch;       /* set before the wake-up; an empty one tells the lane to exit */
    uint64_t due_ns;          /* past this time its batch counts as stuck; 0 without one */
    struct lane_thread *next; /* among the idle, or among those about to be woken */
};

/* One back end's lanes. No lane is idle while a task may start. */
struct lane_group {
    struct scheduler *scheduler;
    struct backend *backend;
    unsigned index; /* in the list of back ends */
    struct fair_queue ready;
    struct lane_thread *lanes;
    unsigned lane_count;      /* whose threads have started */
    struct lane_thread *idle; /* a stack, so that the next job finds a warm or spinning lane */
};

struct scheduler {
    pthread_mutex_t lock;
    uint64_t locked_ns; /* the time, for whoever holds the lock */
    struct lane_group groups[MAX_BACKENDS];
    unsigned group_count;
    unsigned device_count;
    uint64_t running_bytes;
    struct loads loads;
    struct scheduler_stats stats;
    struct latencies latencies;

    unsigned core_count;
    uintptr_t last_client; /* only compared: the client may be gone */
    uint64_t streak;
    _Atomic unsigned max_spinners;
    _Atomic unsigned spinner_count;
};

static void lock(struct scheduler *scheduler)
{
    pthread_mutex_lock(&scheduler->lock);
    scheduler->locked_ns = now_ns();
}

static bool lane_take_batch(struct lane_thread *lane)
{
    struct lane_group *group = lane->group;
    struct scheduler_stats *stats = &group->scheduler->stats;
    struct batch *batch = &lane->batch;
    uint64_t time_ns = group->scheduler->locked_ns;

    batch_fill(batch, &group->ready, group->backend, time_ns);
    if (batch->count == 0)
        return false;
    fair_queue_begin(&group->ready, batch->tasks, batch->count, time_ns);
    for (size_t i = 0; i < batch->count; i++) {
        batch->tasks[i]->running = true;
        group->scheduler->running_bytes += task_bytes(batch->tasks[i]);
    }

    /* It may wait for the memory of any running job, since a GPU also uses the CPU's memory. */
    lane->due_ns = time_ns + group->scheduler->running_bytes * SLOWEST_NS_PER_BYTE;
    stats->jobs_waiting -= batch->count;
    stats->running[group->index] += batch->count;
    stats->begun[group->index] += batch->count;
    if (batch->count > 1)
        stats->jobs_batched += batch->count;
    return true;
}

static void unlock_and_wake(struct scheduler *scheduler)
{
    struct lane_thread *woken = NULL;

    for (unsigned i = 0; i < scheduler->group_count; i++) {
        struct lane_group *group = &scheduler->groups[i];

        while (group->idle && lane_take_batch(group->idle)) {
            struct lane_thread *lane = group->idle;

            group->idle = lane->next;
            lane->next = woken;
            woken = lane;
        }
    }
    pthread_mutex_unlock(&scheduler->lock);

    while (woken) {
        struct lane_thread *lane = woken;

        woken = lane->next;
        sem_post(&lane->wakeup);
    }
}

static struct fair_queue *ready_queue(struct scheduler *scheduler, const struct task *task)
{
    return &scheduler->groups[task->route.backend].ready;
}

static void make_ready(struct scheduler *scheduler, struct task *task)
{
    loads_add(&scheduler->loads, task);
    fair_queue_push(ready_queue(scheduler, task), task, scheduler->locked_ns);
}

/* Takes an ended task out of its client, and readies those that waited for it alone. */
static void retire(struct scheduler *scheduler, struct task *task)
{
    for (struct task *later = task; (later = TAILQ_NEXT(later, client_link));)
        if (later->blocker_count && job_conflicts(&task->job, &later->job) &&
            --later->blocker_count == 0)
            make_ready(scheduler, later);
    TAILQ_REMOVE(&task->client->tasks, task, client_link);
    stats_count_ended(&scheduler->stats, &scheduler->latencies, task, scheduler->locked_ns);
}

/* Lanes --------------------------------------------------------------------------------------- */

/* Returns whether the task has ended. If not, it is queued again, on its fallback. */
static bool finish_task(struct scheduler *scheduler, struct task *task)
{
    scheduler->running_bytes -= task_bytes(task);
    loads_remove(&scheduler->loads, task);
    scheduler->stats.running[task->route.backend]--;
    if (!error_allows_cpu(&task->error) || !task->route.has_fallback) {
        retire(scheduler, task);
        return true;
    }
    task->route = (struct route){.backend = task->route.fallback};
    task->running = false;
    scheduler->stats.jobs_waiting++;
    make_ready(scheduler, task);
    return false;
}

/* Returns whether the lane has its next batch already. If not, it is now idle. */
static bool lane_run_batch(struct lane_thread *lane)
{
    struct lane_group *group = lane->group;
    struct scheduler *scheduler = group->scheduler;
    struct batch ended = {0};

    batch_run(&lane->batch, group->backend, lane->index);

    lock(scheduler);
    lane->due_ns = 0;
    fair_queue_end(&group->ready, lane->batch.tasks, lane->batch.count, scheduler->locked_ns);
    for (size_t i = 0; i < lane->batch.count; i++)
        if (finish_task(scheduler, lane->batch.tasks[i]))
            ended.tasks[ended.count++] = lane->batch.tasks[i];

    /* Idle before the reply goes out, so that the client's next job comes back to this lane. */
    bool has_batch = lane_take_batch(lane);
    if (!has_batch) {
        lane->next = group->idle;
        group->idle = lane;
    }
    unlock_and_wake(scheduler);

    for (size_t i = 0; i < ended.count; i++)
        ended.tasks[i]->done(ended.tasks[i]);
    return has_batch;
}

static void lane_sleep(struct lane_thread *lane)
{
    while (sem_wait(&lane->wakeup) < 0 && errno == EINTR)
        continue;
}

/* Waking a sleeping thread takes as long as a small sort, so a few idle lanes spin first. */
static void lane_wait(struct lane_thread *lane)
{
    struct scheduler *scheduler = lane->group->scheduler;
    bool may_spin = ++scheduler->spinner_count <= scheduler->max_spinners;
    uint64_t deadline_ns = now_ns() + SPIN_NS;
    bool is_woken = false;

    while (may_spin && !is_woken && now_ns() < deadline_ns)
        is_woken = sem_trywait(&lane->wakeup) == 0;
    scheduler->spinner_count--;
    if (!is_woken)
        lane_sleep(lane);
}

static void *lane_main(void *argument)
{
    struct lane_thread *lane = argument;

    lane_sleep(lane);
    while (lane->batch.count > 0)
        if (!lane_run_batch(lane))
            lane_wait(lane);
    return NULL;
}

static bool group_start(struct scheduler *scheduler, struct backend *backend, struct error *error)
{
    const char *name = backend->kind == BACKEND_GPU ? "gpu-lane" : "cpu-lane";
    struct lane_group *group = &scheduler->groups[scheduler->group_count];

    *group = (struct lane_group){scheduler, backend, .index = scheduler->group_count++};
    fair_queue_init(&group->ready, backend);
    group->lanes = error_calloc(backend->lane_count * sizeof *group->lanes, error);
    if (!group->lanes)
        return false;

    for (; group->lane_count < backend->lane_count; group->lane_count++) {
        struct lane_thread *lane = &group->lanes[group->lane_count];

        *lane =
            (struct lane_thread){.group = group, .index = group->lane_count, .next = group->idle};
        sem_init(&lane->wakeup, 0, 0);
        if (!error_start_thread(&lane->thread, name, lane_main, lane, error))
            return false;
        group->idle = lane;
    }
    return true;
}

static void group_stop(struct lane_group *group)
{
    for (unsigned i = 0; i < group->lane_count; i++) {
        sem_post(&group->lanes[i].wakeup);
        pthread_join(group->lanes[i].thread, NULL);
        sem_destroy(&group->lanes[i].wakeup);
    }
    free(group->lanes);
}

/* The interface ------------------------------------------------------------------------------- */

struct scheduler *scheduler_new(const struct backends *backends, struct error *error)
{
    struct scheduler *scheduler = error_calloc(sizeof *scheduler, error);
    if (!scheduler)
        return NULL;

    scheduler->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    scheduler->core_count = host_core_count();
    scheduler->device_count = backends_device_count(backends);
    for (unsigned i = 0; i < backends->count; i++) {
        if (!group_start(scheduler, backends->list[i], error)) {
            scheduler_free(scheduler);
            return NULL;
        }
    }
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    for (unsigned i = 0; i < scheduler->group_count; i++)
        group_stop(&scheduler->groups[i]);
    free(scheduler);
}

/* On two cores, a spinning lane triples a lone client's rate, but halves that of eight clients. */
static void limit_spinners(struct scheduler *scheduler, const struct sched_client *client)
{
    scheduler->streak = scheduler->last_client == (uintptr_t)client ? scheduler->streak + 1 : 1;
    scheduler->last_client = (uintptr_t)client;
    scheduler->max_spinners =
        scheduler->core_count / (scheduler->streak >= SINGLE_CLIENT_STREAK ? 2 : CORES_PER_SPINNER);
}

void scheduler_submit(struct scheduler *scheduler, struct sched_client *client, struct task *task)
{
    task->client = client;
    task->blocker_count = task->is_held;
    task->running = false;

    lock(scheduler);
    if (task->job.kind == JOB_SORT)
        loads_drop_expected(&scheduler->loads, client);
    TAILQ_INSERT_TAIL(&client->tasks, task, client_link);
    for (struct task *earlier = task; (earlier = TAILQ_PREV(earlier, task_list, client_link));)
        task->blocker_count += job_conflicts(&earlier->job, &task->job);
    if (task->blocker_count == 0)
        make_ready(scheduler, task);
    stats_count_submitted(&scheduler->stats, task);
    limit_spinners(scheduler, client);
    unlock_and_wake(scheduler);
}

void scheduler_release(struct scheduler *scheduler, struct task *task)
{
    lock(scheduler);
    if (task->is_held) {
        task->is_held = false;
        task->received_ns = scheduler->locked_ns;
        if (--task->blocker_count == 0)
            make_ready(scheduler, task);
    }
    unlock_and_wake(scheduler);
}

static void end_waiting_task(struct scheduler *scheduler, struct task *task,
                             const struct error *reason)
{
    if (task->blocker_count == 0) {
        loads_remove(&scheduler->loads, task);
        fair_queue_remove(ready_queue(scheduler, task), task);
    }
    task->is_held = false;
    task->error = *reason;
    scheduler->stats.jobs_waiting--;
    retire(scheduler, task);
}

bool scheduler_withdraw(struct scheduler *scheduler, struct task *task, const struct error *reason)
{
    lock(scheduler);
    bool was_held = task->is_held;
    if (was_held)
        end_waiting_task(scheduler, task, reason);
    unlock_and_wake(scheduler);
    return was_held;
}

/* Newest first, so that cancelling all of a client's tasks leaves no later one to look through. */
void scheduler_cancel(struct scheduler *scheduler, struct sched_client *client, const uint64_t *id)
{
    static const struct error reason = {ERROR_CANCELLED, "cancelled before it began"};
    struct task_list cancelled = TAILQ_HEAD_INITIALIZER(cancelled);
    struct task *task;
    struct task *next;

    lock(scheduler);
    for (task = TAILQ_LAST(&client->tasks, task_list); task; task = next) {
        next = TAILQ_PREV(task, task_list, client_link);
        if (task->running || (id && task->id != *id))
            continue;
        end_waiting_task(scheduler, task, &reason);
        TAILQ_INSERT_HEAD(&cancelled, task, client_link);
    }
    unlock_and_wake(scheduler);

    for (task = TAILQ_FIRST(&cancelled); task; task = next) {
        next = TAILQ_NEXT(task, client_link);
        task->done(task);
    }
}

struct loads scheduler_loads(struct scheduler *scheduler)
{
    pthread_mutex_lock(&scheduler->lock);
    struct loads loads = scheduler->loads;
    pthread_mutex_unlock(&scheduler->lock);
    return loads;
}

unsigned scheduler_expect(struct scheduler *scheduler, struct sched_client *client,
                          uint64_t size_bytes, uint32_t excluded)
{
    pthread_mutex_lock(&scheduler->lock);
    loads_drop_expected(&scheduler->loads, client);

    unsigned device = route_least_busy(&scheduler->loads, scheduler->device_count, excluded);
    if (device != ANY_DEVICE)
        loads_expect(&scheduler->loads, client, device, size_bytes);
    pthread_mutex_unlock(&scheduler->lock);
    return device;
}

void scheduler_expect_nothing(struct scheduler *scheduler, struct sched_client *client)
{
    pthread_mutex_lock(&scheduler->lock);
    loads_drop_expected(&scheduler->loads, client);
    pthread_mutex_unlock(&scheduler->lock);
}

struct scheduler_stats scheduler_stats(struct scheduler *scheduler)
{
    lock(scheduler);
    struct scheduler_stats stats = scheduler->stats;
    pthread_mutex_unlock(&scheduler->lock);
    return stats;
}

void scheduler_latencies(struct scheduler *scheduler, struct latencies *latencies)
{
    lock(scheduler);
    *latencies = scheduler->latencies;
    pthread_mutex_unlock(&scheduler->lock);
}

struct activity scheduler_activity(struct scheduler *scheduler, struct sched_user *user,
                                   struct sched_client *client)
{
    lock(scheduler);
    struct job_counts counts = client ? client->counts : user->counts;
    struct activity activity = {.sorts = counts.sorts};

    for (unsigned i = 0; i < scheduler->group_count; i++) {
        struct meter *meter =
            client ? &client->client_queues[i].meter : &user->user_queues[i].meter;

        meter_read(meter, scheduler->locked_ns);
        activity.running += meter->running;
        activity.spent_ns[i] = meter->spent_ns;
    }
    activity.waiting = counts.in_flight - activity.running;
    pthread_mutex_unlock(&scheduler->lock);
    return activity;
}

uint64_t scheduler_lateness_ns(struct scheduler *scheduler)
{
    lock(scheduler);
    uint64_t time_ns = scheduler->locked_ns;
    uint64_t earliest_ns = time_ns;

    for (struct lane_group *group = scheduler->groups;
         group < scheduler->groups + scheduler->group_count; group++)
        for (unsigned i = 0; i < group->lane_count; i++)
            if (group->lanes[i].due_ns)
                earliest_ns = min_u64(earliest_ns, group->lanes[i].due_ns);
    pthread_mutex_unlock(&scheduler->lock);
    return time_ns - earliest_ns;
}

#include "daemon/server/job_request.h"

#include <stdlib.h>

#include "daemon/server/wire.h"
#include "daemon/util.h"

struct job_request {
    struct task task;
    struct session *session;
    struct charge charge;
    struct semaphore_wait wait;
    struct pending_signal pending;
    struct column columns[]; /* the job's */
};

_Static_assert(sizeof(struct job_request) <= QUOTA_JOB_BYTES, "the quota of jobs is too high");

static size_t request_size_bytes(const struct job *job)
{
    return sizeof(struct job_request) + job->column_count * sizeof(struct column);
}

static void for_each_buffer(const struct job *job, void (*visit)(struct buffer *buffer))
{
    for (unsigned i = 0; i < job_array_count(job); i++)
        visit(job_array_at(job, i)->buffer);
}

static void request_signal(struct job_request *request)
{
    struct error error;

    if (!pending_signal_complete(&request->pending, &error) &&
        request->task.error.code != ERROR_DEVICE_LOST)
        error_format(&request->task.error,
                     error.code == ERROR_DEVICE_LOST ? error.code : ERROR_FAILED,
                     "cannot signal the semaphore: %.200s", error.message);
}

static void send_outcome(struct session *session, const struct task *task)
{
    enum backend_kind kind = session->state->backends.list[task->route.backend]->kind;
    enum algorithm algorithm =
        task->job.kind == JOB_SORT ? task->outcome.algorithm : ALGORITHM_AUTO;
    Sortd__Wire__Outcome outcome = {
        WIRE_BASE(outcome),
        .backend = wire_from_backend(kind),
        .algorithm = (Sortd__Wire__Algorithm)algorithm,
        .plan_cached = task->outcome.plan_cached,
        .sort_ns = task->outcome.sort_ns,
        .total_ns = now_ns() - task->received_ns,
        .output_count = task->outcome.output_count,
        .device = kind == BACKEND_GPU ? task->route.backend : 0,
    };

    outbox_send(session->outbox,
                &(Sortd__Wire__Reply){WIRE_REPLY(task->id, OUTCOME), .outcome = &outcome});
}

static void send_failure(struct session *session, const struct task *task)
{
    const struct backends *backends = &session->state->backends;
    struct error error = task->error;
    bool is_gpu_fault = error.code == ERROR_DEVICE_LOST || error.code == ERROR_VERIFY_FAILED;

    if (is_gpu_fault && task->running && backends_device_count(backends) > 1)
        error_format(&error, error.code, "device %u: %.200s", task->route.backend,
                     task->error.message);
    session_send_error(session, task->id, &error);
}

/* NULL for a job that does not wait. */
static struct semaphore_waiter *waiter_of(const struct job_request *request)
{
    const struct semaphore *awaited = request->wait.point.semaphore;

    return awaited ? request->session->state->waiters[awaited->device] : NULL;
}

static void request_done(struct task *task)
{
    struct job_request *request = CONTAINER_OF(task, struct job_request, task);
    struct session *session = request->session;

    request_signal(request);
    semaphore_waiter_remove(waiter_of(request), &request->wait);
    for_each_buffer(&task->job, buffer_unref);
    charge_refund(&request->charge);
    if (task->error.code == ERROR_NONE)
        send_outcome(session, task);
    else
        send_failure(session, task);
    free(request);
    outbox_end_job(session->outbox);
}

/* The signal is queued last, since that cannot be undone. */
static bool request_admit(struct job_request *request, const struct job_options *options,
                          struct error *error)
{
    const struct backends *backends = &request->session->state->backends;
    struct semaphore *awaited = options->wait.semaphore;
    struct loads loads = scheduler_loads(request->session->state->scheduler);
    struct task *task = &request->task;
    bool is_routed =
        options->reservation
            ? reservation_apply(options->reservation, backends, &task->job, &task->route, error)
            : route_job(backends, &loads, options->device, &task->job, &task->route, error);

    /* A job with many columns has a larger record, and counts as several. */
    uint64_t weight = divide_up(request_size_bytes(&task->job), QUOTA_JOB_BYTES);

    return is_routed &&
           charge_take(&request->charge, request->session->user, QUOTA_JOBS, weight, error) &&
           (!awaited || semaphore_assign(awaited, SIGNALLER_CLIENT, error)) &&
           pending_signal_queue(&request->pending, options->signal, error);
}

bool job_request_submit(struct session *session, uint64_t request_id, const struct job *job,
                        const struct job_options *options, struct error *error)
{
    bool is_in_gpu_memory = !job_is_in_host_memory(job);
    bool waits = options->wait.semaphore != NULL;
    struct job_request *request = error_calloc(request_size_bytes(job), error);
    if (!request)
        return false;

    *request = (struct job_request){
        .task = {.job = *job,
                 .id = request_id,
                 .received_ns = now_ns(),
                 .done = request_done,
                 .is_held = waits},
        .session = session,
        .wait = {.point = options->wait, .task = &request->task},
    };
    for (uint32_t i = 0; i < job->column_count; i++)
        request->columns[i] = job->columns[i];
    request->task.job.columns = request->columns;
    if (!request_admit(request, options, error)) {
        charge_refund(&request->charge);
        free(request);
        return false;
    }
    for_each_buffer(&request->task.job, buffer_ref);
    outbox_begin_job(session->outbox);
    scheduler_submit(session->state->scheduler, &session->sched, &request->task);

    /* A held task is still there: only this session could have cancelled it. */
    if (waits)
        semaphore_waiter_add(waiter_of(request), &request->wait);
    if (is_in_gpu_memory)
        busy_poll_extend(&session->state->busy_poll);
    return true;
}

void job_request_signal_refused(struct session *session, const Sortd__Wire__Sort *sort)
{
    struct pending_signal pending = {0};
    struct semaphore_point signal;
    struct error ignored;

    if (validate_signal(sort, &session->handles, &signal, &ignored) &&
        pending_signal_queue(&pending, signal, &ignored))
        pending_signal_complete(&pending, &ignored);
}

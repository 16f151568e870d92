#include "daemon/sched/batch.h"

static bool can_share(struct backend *backend, const struct task *task)
{
    return task && backend->ops->batches && backend->ops->batches(backend, &task->job);
}

void batch_fill(struct batch *batch, struct fair_queue *ready, struct backend *backend)
{
    batch->tasks[0] = fair_queue_pop(ready);
    batch->count = batch->tasks[0] != NULL;
    if (!can_share(backend, batch->tasks[0]))
        return;
    while (batch->count < MAX_BATCH && can_share(backend, fair_queue_peek(ready)))
        batch->tasks[batch->count++] = fair_queue_pop(ready);
}

/* False if the tasks did not fit together, and are untouched. */
static bool run_together(const struct batch *batch, struct backend *backend, unsigned lane)
{
    const struct job *jobs[MAX_BATCH];
    struct outcome outcomes[MAX_BATCH] = {0};
    struct error error;

    for (size_t i = 0; i < batch->count; i++)
        jobs[i] = &batch->tasks[i]->job;
    if (backend->ops->run_batch(backend, lane, jobs, batch->count, outcomes, &error))
        error = (struct error){ERROR_NONE};
    if (error.code == ERROR_NO_MEMORY)
        return false;

    for (size_t i = 0; i < batch->count; i++) {
        batch->tasks[i]->outcome = outcomes[i];
        batch->tasks[i]->error = error;
    }
    return true;
}

void batch_run(const struct batch *batch, struct backend *backend, unsigned lane)
{
    if (batch->count > 1 && run_together(batch, backend, lane))
        return;

    for (size_t i = 0; i < batch->count; i++) {
        struct task *task = batch->tasks[i];

        if (backend->ops->run(backend, lane, &task->job, &task->outcome, &task->error))
            task->error.code = ERROR_NONE;
    }
}

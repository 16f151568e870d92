#include "daemon/sched/fair.h"

static struct flow *task_flow(const struct task *task)
{
    return &task->stream->flows[task->route.backend];
}

void fair_queue_init(struct fair_queue *queue)
{
    TAILQ_INIT(&queue->turns);
    queue->task_count = 0;
}

void fair_queue_push(struct fair_queue *queue, struct task *task)
{
    struct flow *flow = task_flow(task);

    if (TAILQ_EMPTY(&flow->ready))
        TAILQ_INSERT_TAIL(&queue->turns, flow, turn_link);
    TAILQ_INSERT_TAIL(&flow->ready, task, ready_link);
    queue->task_count++;
}

void fair_queue_remove(struct fair_queue *queue, struct task *task)
{
    struct flow *flow = task_flow(task);

    TAILQ_REMOVE(&flow->ready, task, ready_link);
    if (TAILQ_EMPTY(&flow->ready))
        TAILQ_REMOVE(&queue->turns, flow, turn_link);
    queue->task_count--;
}

struct task *fair_queue_peek(const struct fair_queue *queue)
{
    const struct flow *flow = TAILQ_FIRST(&queue->turns);

    return flow ? TAILQ_FIRST(&flow->ready) : NULL;
}

struct task *fair_queue_pop(struct fair_queue *queue)
{
    struct task *task = fair_queue_peek(queue);
    if (!task)
        return NULL;

    struct flow *flow = task_flow(task);

    TAILQ_REMOVE(&queue->turns, flow, turn_link);
    TAILQ_INSERT_TAIL(&queue->turns, flow, turn_link);
    fair_queue_remove(queue, task);
    return task;
}

/*
 * The tasks that are ready for one back end, and whose turn it is: flows take turns, one task each.
 * All policy on who goes next is here. The scheduler's lock guards it.
 */
#pragma once

#include <stddef.h>

#include "daemon/sched/task.h"

struct fair_queue {
    TAILQ_HEAD(, flow) turns; /* exactly the flows that have a task ready */
    size_t task_count;
};

void fair_queue_init(struct fair_queue *queue);
void fair_queue_push(struct fair_queue *queue, struct task *task);
void fair_queue_remove(struct fair_queue *queue, struct task *task);

/* The task whose turn it is. NULL if the queue is empty. */
struct task *fair_queue_peek(const struct fair_queue *queue);
struct task *fair_queue_pop(struct fair_queue *queue);

/*
 * The tasks that are ready for one back end, and whose turn it is. All policy on who goes next is
 * here. The scheduler's lock guards it, and it reads no clock but the times that it is given.
 *
 * The turn goes to the user who has had the least time on the lanes, then to that user's connection
 * which has, then to its oldest task. Time is metered while it is spent, so nothing is estimated,
 * and neither more connections nor longer jobs buy more of it. Three rules come on top:
 *
 *   - Heavy tasks may fill only some of the lanes, so that lighter ones always pass them.
 *   - A heavy task that has waited long goes first, one at a time, so that none starves.
 *   - A GPU's lanes all draw on one device, so filling the free ones takes time from a user who
 *     runs one job after another. Whoever is ahead of such a user has one lane for each weight.
 */
#pragma once

#include "daemon/sched/task.h"
#include "daemon/util.h"

#define FAIR_LARGE_BYTES (2 * MIB)
#define FAIR_HUGE_BYTES (64 * MIB)
#define FAIR_PATIENCE_NS (2 * SECOND_NS)

struct fair_queue {
    bool lanes_contend;
    unsigned room[WEIGHT_COUNT];          /* lanes left for tasks of this weight or more */
    struct task_list ready[WEIGHT_COUNT]; /* oldest first */
    TAILQ_HEAD(, share) shares;           /* those with tasks, and some that lately had */
    uint64_t front_ns;                    /* the highest rank at which a share had a turn */
    const struct task *overdue;           /* the one that is running out of turn, if any */
};

void fair_queue_init(struct fair_queue *queue, const struct backend *backend);
void share_init(struct share *share);
void flow_init(struct flow *flow);

void fair_queue_push(struct fair_queue *queue, struct task *task, uint64_t time_ns);
void fair_queue_remove(struct fair_queue *queue, struct task *task);

/* The task for a free lane. NULL if none is ready, or none may start while others run. */
struct task *fair_queue_peek(struct fair_queue *queue, uint64_t time_ns);

/* Bracket the time that tasks, which have been removed, spend together on one lane. */
void fair_queue_begin(struct fair_queue *queue, struct task *const *tasks, size_t count,
                      uint64_t time_ns);
void fair_queue_end(struct fair_queue *queue, struct task *const *tasks, size_t count,
                    uint64_t time_ns);

/* Brings a meter up to date. Times never go back. */
void meter_read(struct meter *meter, uint64_t time_ns);

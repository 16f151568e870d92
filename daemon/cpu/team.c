/*
 * A batch of tasks lives on its caller's stack, and is listed for as long as it has free seats.
 * The lock guards the list and the seats; tasks are claimed without it. The caller leaves only
 * once no helper is seated.
 */
#include "daemon/cpu/team.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "daemon/util.h"

struct batch {
    TAILQ_ENTRY(batch) link;
    team_task_fn *run;
    void *context;
    size_t task_count;
    atomic_size_t next_task;
    unsigned free_seats;
    unsigned seated_helpers;
};

struct team {
    pthread_mutex_t lock;
    pthread_cond_t seat_offered;
    pthread_cond_t batch_vacated;
    TAILQ_HEAD(, batch) batches;
    bool stopping;
    unsigned helper_count;
    pthread_t helpers[];
};

static void batch_work(struct batch *batch, unsigned seat)
{
    for (size_t task = batch->next_task++; task < batch->task_count; task = batch->next_task++)
        batch->run(batch->context, seat, task);
}

static void *helper_main(void *argument)
{
    struct team *team = argument;

    pthread_setname_np(pthread_self(), "cpu-helper");
    pthread_mutex_lock(&team->lock);
    while (!team->stopping) {
        struct batch *batch = TAILQ_FIRST(&team->batches);
        if (!batch) {
            pthread_cond_wait(&team->seat_offered, &team->lock);
            continue;
        }

        unsigned seat = batch->free_seats--;
        if (batch->free_seats == 0)
            TAILQ_REMOVE(&team->batches, batch, link);
        batch->seated_helpers++;

        pthread_mutex_unlock(&team->lock);
        batch_work(batch, seat);
        pthread_mutex_lock(&team->lock);

        if (--batch->seated_helpers == 0)
            pthread_cond_broadcast(&team->batch_vacated);
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

struct team *team_new(unsigned helper_count, struct error *error)
{
    struct team *team = calloc(1, sizeof *team + helper_count * sizeof(pthread_t));
    if (!team) {
        error_format(error, ERROR_NO_MEMORY, "out of memory");
        return NULL;
    }
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->seat_offered, NULL);
    pthread_cond_init(&team->batch_vacated, NULL);
    TAILQ_INIT(&team->batches);

    for (; team->helper_count < helper_count; team->helper_count++) {
        int failure = pthread_create(&team->helpers[team->helper_count], NULL, helper_main, team);
        if (failure) {
            error_format(error, ERROR_FAILED, "cannot start a thread: %s", strerror(failure));
            team_free(team);
            return NULL;
        }
    }
    return team;
}

void team_free(struct team *team)
{
    if (!team)
        return;

    pthread_mutex_lock(&team->lock);
    team->stopping = true;
    pthread_cond_broadcast(&team->seat_offered);
    pthread_mutex_unlock(&team->lock);
    for (unsigned i = 0; i < team->helper_count; i++)
        pthread_join(team->helpers[i], NULL);

    pthread_cond_destroy(&team->batch_vacated);
    pthread_cond_destroy(&team->seat_offered);
    pthread_mutex_destroy(&team->lock);
    free(team);
}

unsigned team_size(const struct team *team)
{
    return team->helper_count + 1;
}

void team_run(struct team *team, unsigned seat_count, size_t task_count, team_task_fn *run,
              void *context)
{
    struct batch batch = {.run = run, .context = context, .task_count = task_count};
    unsigned seats = (unsigned)min_u64(seat_count, task_count);

    if (seats <= 1) {
        batch_work(&batch, 0);
        return;
    }

    batch.free_seats = seats - 1;
    pthread_mutex_lock(&team->lock);
    TAILQ_INSERT_TAIL(&team->batches, &batch, link);
    pthread_mutex_unlock(&team->lock);
    if (seats > team->helper_count)
        pthread_cond_broadcast(&team->seat_offered);
    else
        for (unsigned i = 1; i < seats; i++)
            pthread_cond_signal(&team->seat_offered);

    batch_work(&batch, 0);

    pthread_mutex_lock(&team->lock);
    if (batch.free_seats > 0)
        TAILQ_REMOVE(&team->batches, &batch, link);
    while (batch.seated_helpers > 0)
        pthread_cond_wait(&team->batch_vacated, &team->lock);
    pthread_mutex_unlock(&team->lock);
}

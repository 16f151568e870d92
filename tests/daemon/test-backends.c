/* Routing and the scheduler with three back ends: two GPUs and a CPU, none of which sorts. */
#include <semaphore.h>
#include <stdlib.h>

#include "daemon/sched/scheduler.h"
#include "tests/support/harness.h"

enum {
    SMALL_GPU,
    LARGE_GPU,
    CPU,
    BACKEND_COUNT,
};

enum {
    WORTHWHILE_COUNT = 100,
    REFUSED_COUNT = 555, /* a GPU accepts such a job, and then lacks the memory to run it */
};

struct fake_backend {
    struct backend backend;
    uint64_t max_count;
    _Atomic unsigned run_count;
};

static sem_t ended;
static pthread_barrier_t all_running;

static bool fake_accepts(struct backend *backend, const struct job *job, struct error *error)
{
    return job->count <= CONTAINER_OF(backend, struct fake_backend, backend)->max_count ||
           error_set(error, ERROR_NO_MEMORY, "too many keys");
}

/* A descending job does not end until one is running on every back end. */
static bool fake_run(struct backend *backend, unsigned lane, const struct job *job,
                     struct outcome *outcome, struct error *error)
{
    (void)lane, (void)outcome;
    CONTAINER_OF(backend, struct fake_backend, backend)->run_count++;
    if (job->descending)
        pthread_barrier_wait(&all_running);
    if (backend->kind == BACKEND_GPU && job->count == REFUSED_COUNT)
        return error_set(error, ERROR_NO_MEMORY, "too little memory now");
    return true;
}

static const struct backend_ops ops = {.accepts = fake_accepts, .run = fake_run};

static struct fake_backend fakes[BACKEND_COUNT] = {
    {{&ops, BACKEND_GPU, .lane_count = 1, .worthwhile_count = WORTHWHILE_COUNT}, .max_count = 1000},
    {{&ops, BACKEND_GPU, .lane_count = 1, .worthwhile_count = WORTHWHILE_COUNT}, .max_count = 2000},
    {{&ops, BACKEND_CPU, .lane_count = 1}, .max_count = 3000},
};

static const struct backends backends = {{&fakes[0].backend, &fakes[1].backend, &fakes[2].backend},
                                         BACKEND_COUNT};

static void on_done(struct task *task)
{
    (void)task;
    sem_post(&ended);
}

START_TEST(test_each_job_runs_where_it_is_routed)
{
    static const struct {
        struct job job;
        unsigned backend;
    } cases[] = {
        {{.count = 500, .descending = true}, SMALL_GPU},
        {{.count = 1500, .descending = true}, LARGE_GPU},
        {{.count = 2500, .descending = true}, CPU},
        {{.count = WORTHWHILE_COUNT - 1}, CPU},
        {{.count = WORTHWHILE_COUNT - 1, .algorithm = ALGORITHM_ONESWEEP}, SMALL_GPU},
        {{.count = 1500, .algorithm = ALGORITHM_ONESWEEP}, LARGE_GPU},
        {{.count = 500, .algorithm = ALGORITHM_CPU}, CPU},
        {{.count = REFUSED_COUNT}, CPU},
    };
    struct task *tasks = calloc(ARRAY_LENGTH(cases), sizeof *tasks);
    struct sched_user user;
    struct sched_client client;
    struct error error;
    struct scheduler *scheduler = scheduler_new(&backends, &error);

    ck_assert(tasks && scheduler);
    sem_init(&ended, 0, 0);
    pthread_barrier_init(&all_running, NULL, BACKEND_COUNT);
    sched_user_init(&user);
    sched_client_init(&client, &user);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        tasks[i] = (struct task){.job = cases[i].job, .done = on_done};
        ck_assert(route_job(&backends, &(struct loads){0}, ANY_DEVICE, &tasks[i].job,
                            &tasks[i].route, &error));
        scheduler_submit(scheduler, &client, &tasks[i]);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        sem_wait(&ended);

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        ck_assert_int_eq(tasks[i].error.code, ERROR_NONE);
        ck_assert_uint_eq(tasks[i].route.backend, cases[i].backend);
    }

    struct scheduler_stats stats = scheduler_stats(scheduler);
    struct activity activity = scheduler_activity(scheduler, &user, &client);

    ck_assert(fakes[SMALL_GPU].run_count == 3 && stats.sorts[SMALL_GPU] == 2);
    ck_assert(fakes[LARGE_GPU].run_count == 2 && stats.sorts[LARGE_GPU] == 2);
    ck_assert(fakes[CPU].run_count == 4 && stats.sorts[CPU] == 4);
    ck_assert(activity.sorts == ARRAY_LENGTH(cases) && !activity.waiting && !activity.running);
    for (unsigned i = 0; i < BACKEND_COUNT; i++)
        ck_assert_uint_gt(activity.spent_ns[i], 0);
    for (unsigned i = 0; i < BACKEND_COUNT; i++)
        ck_assert_uint_eq(scheduler_loads(scheduler).bytes[i], 0);
    scheduler_free(scheduler);
    free(tasks);
}
END_TEST

START_TEST(test_the_least_busy_gpu_that_accepts_is_chosen)
{
    static const struct {
        struct loads loads;
        uint64_t count;
        unsigned chosen;
        unsigned backend;
    } cases[] = {
        {{{7, 7}}, 500, ANY_DEVICE, SMALL_GPU},  {{{8, 7}}, 500, ANY_DEVICE, LARGE_GPU},
        {{{0, 7}}, 1500, ANY_DEVICE, LARGE_GPU}, {{{0, 7}}, 500, LARGE_GPU, LARGE_GPU},
        {{{0, 0}}, 1500, SMALL_GPU, CPU},        {{{0, 0, 9}}, 1, LARGE_GPU, CPU},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct job job = {.count = cases[i].count};
        struct route route;
        struct error error;

        ck_assert(route_job(&backends, &cases[i].loads, cases[i].chosen, &job, &route, &error));
        ck_assert_uint_eq(route.backend, cases[i].backend);
    }
}
END_TEST

START_TEST(test_a_job_in_gpu_memory_stays_there)
{
    struct buffer buffer = {.kind = BUFFER_DEVICE, .backend = SMALL_GPU};
    struct job job = {.count = 1, .keys = {.buffer = &buffer}};
    struct loads loads = {{[SMALL_GPU] = 1}};
    struct route route;
    struct error error;

    ck_assert(route_job(&backends, &loads, LARGE_GPU, &job, &route, &error));
    ck_assert(route.backend == SMALL_GPU && !route.has_fallback);
    job.count = 1500;
    ck_assert(!route_job(&backends, &loads, ANY_DEVICE, &job, &route, &error));
    ck_assert_int_eq(error.code, ERROR_NO_MEMORY);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("backends");
    TCase *tcase = harness_case(suite, "backends");

    tcase_add_test(tcase, test_each_job_runs_where_it_is_routed);
    tcase_add_test(tcase, test_the_least_busy_gpu_that_accepts_is_chosen);
    tcase_add_test(tcase, test_a_job_in_gpu_memory_stays_there);
    return harness_run(suite);
}

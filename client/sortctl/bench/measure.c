/*
 * Each client process keeps its unsorted keys in buffers that no job writes. With shared buffers, a
 * job sorts them into a second pair. A resident job sorts a fresh copy in place, unless it is a
 * top-k job. Clients report their times through memory that they share with their parent.
 */
#include "client/sortctl/bench/measure.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/memory.h"
#include "client/sortctl/base/parallel.h"
#include "client/sortctl/base/util.h"
#include "client/sortctl/bench/check.h"
#include "client/sortctl/jobs/connect.h"
#include "client/sortctl/jobs/liveness.h"

/* Warming up builds the plan and raises the GPU's clocks. It lasts this share of the duration. */
#define WARM_UP_SHARE 0.25
#define MIN_TIMED_JOBS 5

/* A measurement ends early once this many jobs have been timed. */
#define MAX_SAMPLES (16 * MIB)

struct bench_report {
    double began_ms;
    double ended_ms;
    sortd_outcome outcome;
};

struct bench_shared {
    pthread_barrier_t barrier;
    atomic_size_t sample_count;
    float samples_ms[MAX_SAMPLES];
    struct bench_report reports[];
};

struct bench_client {
    const struct bench_settings *settings;
    struct bench_workload workload;
    sortd_client *connection;
    struct bench_arrays unsorted;
    struct bench_arrays result;
    sortd_job job;
    sortd_outcome outcome;
};

/* NULL for a size of 0. */
static sortd_buffer *create_buffer(const struct bench_client *client, uint64_t size_bytes)
{
    sortd_buffer_kind kind = client->settings->resident ? SORTD_BUFFER_DEVICE : SORTD_BUFFER_SHARED;
    sortd_buffer *buffer = NULL;

    if (size_bytes)
        require(client->connection,
                sortd_buffer_new(client->connection, kind, size_bytes, 0, &buffer));
    return buffer;
}

static struct bench_arrays create_arrays(const struct bench_client *client, uint64_t count,
                                         uint64_t segments)
{
    return (struct bench_arrays){
        .keys = create_buffer(client, count * sortd_key_size(client->workload.type)),
        .values = create_buffer(client, count * client->workload.value_size_bytes),
        .offsets = create_buffer(client, segments ? (segments + 1) * sizeof(uint64_t) : 0),
    };
}

static void client_init(struct bench_client *client, const struct bench_settings *settings,
                        unsigned index)
{
    const struct bench_workload *workload = &settings->workload;

    *client = (struct bench_client){
        .settings = settings,
        .workload = *workload,
        .connection = connect_existing(settings->socket_path),
        .outcome.struct_size = sizeof client->outcome,
    };
    client->workload.seed = index;
    client->unsorted = create_arrays(client, workload->count, workload_segment_count(workload));
    client->result = create_arrays(client, workload_result_room(workload), 0);
    workload_generate(&client->workload, client->connection, client->unsorted);

    struct bench_arrays input =
        settings->resident && !workload->top_count ? client->result : client->unsorted;

    client->job = (sortd_job){
        .struct_size = sizeof client->job,
        .key_type = workload->type,
        .count = workload->count,
        .flags = workload->top_count ? SORTD_TOP : 0,
        .algorithm = settings->algorithm,
        .keys.buffer = input.keys,
        .keys_out.buffer = client->result.keys,
        .values.buffer = input.values,
        .values_out.buffer = client->result.values,
        .value_size_bytes = workload->value_size_bytes,
        .segments.buffer = client->unsorted.offsets,
        .segment_count = workload_segment_count(workload),
        .top_count = workload->top_count,
    };
}

static void copy_buffer(sortd_client *connection, sortd_buffer *to, sortd_buffer *from)
{
    sortd_request *request = NULL;

    if (!to)
        return;
    require(connection,
            sortd_submit_copy(connection, &(sortd_array){.buffer = to},
                              &(sortd_array){.buffer = from}, sortd_buffer_size(to), &request));
    require(connection, liveness_await(request));
    sortd_request_free(request);
}

static void restore_input(const struct bench_client *client)
{
    copy_buffer(client->connection, client->result.keys, client->unsorted.keys);
    copy_buffer(client->connection, client->result.values, client->unsorted.values);
}

static double time_job(struct bench_client *client)
{
    if (client->settings->resident)
        restore_input(client);

    double began_ms = now_ms();

    require(client->connection, sortd_run(client->connection, &client->job, &client->outcome));
    return client->settings->resident ? (double)client->outcome.sort_ns / 1e6 : now_ms() - began_ms;
}

/* The barriers keep one client's setting up and checking out of the others' times. */
static void run_client(const struct bench_settings *settings, struct bench_shared *shared,
                       unsigned index)
{
    struct bench_report *report = &shared->reports[index];
    struct bench_client client;

    client_init(&client, settings, index);
    time_job(&client);
    check_result(&client.workload, client.connection, client.result);
    restore_input(&client); /* Otherwise this result could satisfy the last check. */
    pthread_barrier_wait(&shared->barrier);

    for (double end_ms = now_ms() + settings->duration_ms * WARM_UP_SHARE; now_ms() < end_ms;)
        time_job(&client);
    pthread_barrier_wait(&shared->barrier);

    report->began_ms = now_ms();
    for (size_t jobs = 0;
         jobs < MIN_TIMED_JOBS || now_ms() - report->began_ms < settings->duration_ms; jobs++) {
        double took_ms = time_job(&client);
        size_t slot = shared->sample_count++;

        if (slot >= MAX_SAMPLES)
            break;
        shared->samples_ms[slot] = (float)took_ms;
    }
    report->ended_ms = now_ms();
    report->outcome = client.outcome;
    pthread_barrier_wait(&shared->barrier);

    check_result(&client.workload, client.connection, client.result);
    sortd_client_free(client.connection);
}

/* When one client fails, the parent ends at once, and that kills those waiting at a barrier. */
static void run_clients(const struct bench_settings *settings, struct bench_shared *shared)
{
    pid_t *clients = allocate(settings->clients, sizeof *clients);
    pid_t parent = getpid();

    for (unsigned i = 0; i < settings->clients; i++) {
        clients[i] = fork();
        if (clients[i] < 0)
            die_errno("cannot start a client");
        if (clients[i] == 0) {
            if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent) {
                parallel_share(settings->clients);
                run_client(settings, shared, i);
            }
            quick_exit(EXIT_SUCCESS);
        }
    }

    for (unsigned left = settings->clients; left;) {
        int status = 0;
        pid_t ended = wait(&status);
        bool is_client = false; /* A daemon that was started for the bench is a child too. */

        if (ended < 0)
            die_errno("cannot wait for a client");
        for (unsigned i = 0; i < settings->clients; i++)
            is_client |= clients[i] == ended;
        if (is_client && WIFSIGNALED(status))
            die(EXIT_REFUSED, "a client process ended: %s", strsignal(WTERMSIG(status)));
        if (is_client && WEXITSTATUS(status))
            quick_exit(WEXITSTATUS(status)); /* It has printed the reason. */
        left -= is_client;
    }
    free(clients);
}

static int compare_samples(const void *left, const void *right)
{
    float a = *(const float *)left;
    float b = *(const float *)right;

    return (a > b) - (a < b);
}

static struct bench_result summarise(const struct bench_settings *settings,
                                     struct bench_shared *shared)
{
    size_t count = MIN(shared->sample_count, MAX_SAMPLES);
    float *samples = shared->samples_ms;
    struct bench_report all = shared->reports[0];
    double busy_ms = 0;

    for (unsigned i = 1; i < settings->clients; i++) {
        all.began_ms = MIN(all.began_ms, shared->reports[i].began_ms);
        all.ended_ms = MAX(all.ended_ms, shared->reports[i].ended_ms);
    }
    for (size_t i = 0; i < count; i++)
        busy_ms += samples[i];
    qsort(samples, count, sizeof *samples, compare_samples);

    double spent_ms = settings->resident ? busy_ms : all.ended_ms - all.began_ms;

    return (struct bench_result){
        .jobs = count,
        .median_ms = (samples[(count - 1) / 2] + samples[count / 2]) / 2,
        .p99_ms = samples[howmany(count * 99, 100) - 1],
        .jobs_per_s = spent_ms > 0 ? (double)count * 1e3 / spent_ms : 0,
        .backend = all.outcome.backend,
        .algorithm = all.outcome.algorithm,
    };
}

struct bench_result bench_measure(const struct bench_settings *settings)
{
    size_t size_bytes =
        sizeof(struct bench_shared) + settings->clients * sizeof(struct bench_report);
    struct bench_shared *shared =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t attributes;

    if (shared == MAP_FAILED)
        die_errno("cannot share memory with the clients");
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->barrier, &attributes, settings->clients);
    pthread_barrierattr_destroy(&attributes);

    run_clients(settings, shared);

    struct bench_result measurement = summarise(settings, shared);

    pthread_barrier_destroy(&shared->barrier);
    munmap(shared, size_bytes);
    return measurement;
}

/* sortd as a sorter: a private daemon, started with the program's arguments, and one client. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/util.h"
#include "tests/bench/sorter.h"
#include "tests/support/parallel.h"
#include "tests/support/process.h"

static struct process *server;
static sortd_client *client;
static sortd_buffer *shared;
static sortd_buffer *uploaded; /* a resident task's input, kept unsorted */
static sortd_buffer *resident;
static sortd_outcome outcome;

/* Also on failure, when the daemon's log may tell why. */
static void stop_server(void)
{
    sortd_client_free(client);

    bool clean = process_stop(server);

    process_free(server);
    if (!clean)
        _Exit(EXIT_FAILURE);
}

static void must(sortd_error result)
{
    if (result)
        errx(EXIT_FAILURE, "%s", sortd_message(client));
}

static void grow(sortd_buffer **buffer, sortd_buffer_kind kind, uint64_t size_bytes)
{
    if (*buffer && sortd_buffer_size(*buffer) >= size_bytes)
        return;
    sortd_buffer_free(*buffer);
    must(sortd_buffer_new(client, kind, size_bytes, 0, buffer));
}

static void copy(sortd_buffer *to, sortd_buffer *from, uint64_t size_bytes)
{
    sortd_request *request;

    must(sortd_submit_copy(client, &(sortd_array){.buffer = to}, &(sortd_array){.buffer = from},
                           size_bytes, &request));
    must(sortd_request_wait(request, SORTD_FOREVER, NULL));
    sortd_request_free(request);
}

/* Introduces itself by its socket, where the driver can ask for the status. */
void sorter_open(char **arguments)
{
    server = process_new((const char *const *)arguments, NULL);
    client = sortd_client_new();
    if (atexit(stop_server) || !process_wait_ready(server))
        exit(EXIT_FAILURE);
    must(sortd_connect(client, server->socket_path));
    puts(server->socket_path);
}

void *sorter_pinned_memory(uint64_t size_bytes)
{
    sortd_client_set_copy_threads(client, parallel_cores());
    grow(&shared, SORTD_BUFFER_SHARED, size_bytes);
    return sortd_buffer_data(shared);
}

void sorter_prepare(const struct task *task)
{
    if (task->place == PLACE_COPIES || (task->place == PLACE_ORDINARY && task->values_offset_bytes))
        errx(EXIT_FAILURE, "not a task for sortd");
    sortd_client_set_copy_threads(client, task->copy_threads);
    if (task->place != PLACE_RESIDENT)
        return;
    grow(&uploaded, SORTD_BUFFER_DEVICE, task->size_bytes);
    grow(&resident, SORTD_BUFFER_DEVICE, task->size_bytes);
    copy(uploaded, shared, task->size_bytes);
}

uint64_t sorter_run(const struct task *task)
{
    bool is_resident = task->place == PLACE_RESIDENT;
    sortd_job job = {sizeof job, .key_type = task->type, .count = task->count,
                     .algorithm = task->algorithm};

    if (task->place == PLACE_ORDINARY)
        job.keys.memory = task->block;
    else
        job.keys.buffer = is_resident ? resident : shared;
    if (task->values_offset_bytes) {
        job.values = (sortd_array){job.keys.buffer, task->values_offset_bytes, NULL};
        job.value_size_bytes = 4;
    }
    if (is_resident)
        copy(resident, uploaded, task->size_bytes);
    outcome = (sortd_outcome){.struct_size = sizeof outcome};

    uint64_t start_ns = now_ns();

    if (job.keys.memory && !job.algorithm)
        must(sortd_sort(client, job.key_type, job.keys.memory, job.count));
    else
        must(sortd_run(client, &job, &outcome));
    return is_resident ? outcome.sort_ns : now_ns() - start_ns;
}

void sorter_fetch(const struct task *task)
{
    copy(shared, resident, task->size_bytes);
}

const char *sorter_remark(void)
{
    return outcome.algorithm ? sortd_algorithm_name(outcome.algorithm) : "one call";
}

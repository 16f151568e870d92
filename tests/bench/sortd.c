/*
 * sortd as a sorter: a private daemon, started with the program's arguments, and one client. With
 * `--join SOCKET [UID]`, it is one more client of such a daemon, as that user.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/util.h"
#include "tests/bench/sorter.h"
#include "tests/support/parallel.h"
#include "tests/support/process.h"

struct slot_state {
    sortd_buffer *input;
    sortd_buffer *output;
    sortd_request *request;
};

static struct process *server;
static sortd_client *client;
static sortd_buffer *shared;
static sortd_buffer *uploaded; /* a resident task's input, kept unsorted */
static sortd_buffer *resident;
static sortd_buffer *offsets;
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

static const char *start_server(char **arguments)
{
    server = process_new((const char *const *)arguments, NULL);
    if (atexit(stop_server) || !process_wait_ready(server))
        exit(EXIT_FAILURE);
    return server->socket_path;
}

/* Introduces itself by its socket, where the driver can ask for the status. */
void sorter_open(char **arguments)
{
    bool joins = arguments[0] && arguments[1] && strcmp(arguments[0], "--join") == 0;
    const char *socket_path = joins ? arguments[1] : start_server(arguments);

    if (joins && arguments[2] && seteuid((uid_t)strtoul(arguments[2], NULL, 10)))
        err(EXIT_FAILURE, "becoming user %s", arguments[2]);
    client = sortd_client_new();
    must(sortd_connect(client, socket_path));
    if (seteuid(getuid())) /* The daemon knows a client by who it was when it connected. */
        err(EXIT_FAILURE, "seteuid");
    puts(socket_path);
}

void *sorter_pinned_memory(uint64_t size_bytes)
{
    sortd_client_set_copy_threads(client, parallel_cores());
    grow(&shared, SORTD_BUFFER_SHARED, size_bytes);
    return sortd_buffer_data(shared);
}

void sorter_prepare(const struct task *task)
{
    if (task->place == PLACE_COPIES || task_is_exported(task) ||
        (task->place == PLACE_ORDINARY && task->values_offset_bytes))
        errx(EXIT_FAILURE, "not a task for sortd");
    sortd_client_set_copy_threads(client, task->copy_threads);
    if (!task_is_resident(task))
        return;
    grow(&uploaded, SORTD_BUFFER_DEVICE, task->size_bytes);
    grow(&resident, SORTD_BUFFER_DEVICE, task->size_bytes);
    copy(uploaded, shared, task->size_bytes);
    if (task->segment_count) {
        uint64_t size_bytes = (task->segment_count + 1) * sizeof *task->offsets;

        grow(&offsets, SORTD_BUFFER_DEVICE, size_bytes);
        must(sortd_buffer_write(offsets, 0, task->offsets, size_bytes));
    }
}

static sortd_job describe(const struct task *task)
{
    sortd_job job = {sizeof job, .key_type = task->type, .count = task->count,
                     .algorithm = task->algorithm};

    if (task->place == PLACE_ORDINARY)
        job.keys.memory = task->block;
    else
        job.keys.buffer = task_is_resident(task) ? resident : shared;
    if (task->values_offset_bytes && task->top_count) {
        job.indices_out = (sortd_array){resident, task->values_offset_bytes, NULL};
        job.index_size_bytes = 4;
    } else if (task->values_offset_bytes) {
        job.values = (sortd_array){job.keys.buffer, task->values_offset_bytes, NULL};
        job.value_size_bytes = 4;
    }
    if (task->segment_count) {
        job.segments.buffer = offsets;
        job.segment_count = task->segment_count;
    }
    if (task->top_count) {
        job.flags = SORTD_TOP;
        job.top_count = task->top_count;
        job.keys.buffer = uploaded;
        job.keys_out.buffer = resident;
    }
    return job;
}

uint64_t sorter_run(const struct task *task)
{
    sortd_job job = describe(task);

    if (task_is_resident(task))
        copy(resident, uploaded, task->size_bytes);
    outcome = (sortd_outcome){.struct_size = sizeof outcome};

    uint64_t start_ns = now_ns();

    if (job.keys.memory && !job.algorithm)
        must(sortd_sort(client, job.key_type, task->block, job.count));
    else
        must(sortd_run(client, &job, &outcome));
    return task->place == PLACE_RESIDENT ? outcome.sort_ns : now_ns() - start_ns;
}

void sorter_fetch(const struct task *task)
{
    copy(shared, resident, task->size_bytes);
}

const char *sorter_remark(void)
{
    return outcome.algorithm ? sortd_algorithm_name(outcome.algorithm) : "one call";
}

void slot_init(struct slot *slot)
{
    struct slot_state *state = slot->state = calloc(1, sizeof *state);

    if (!state)
        err(EXIT_FAILURE, "calloc");
    grow(&state->input, SORTD_BUFFER_SHARED, slot->count * sizeof(uint64_t));
    grow(&state->output, SORTD_BUFFER_SHARED, slot->count * sizeof(uint64_t));
    slot->input = sortd_buffer_data(state->input);
    slot->output = sortd_buffer_data(state->output);
}

void slot_deinit(struct slot *slot)
{
    sortd_buffer_free(slot->state->input);
    sortd_buffer_free(slot->state->output);
    free(slot->state);
}

void slot_submit(struct slot *slot)
{
    sortd_job job = {sizeof job, .key_type = SORTD_U64, .count = slot->count,
                     .keys.buffer = slot->state->input, .keys_out.buffer = slot->state->output};

    must(sortd_submit(client, &job, &slot->state->request));
}

void slot_wait(struct slot *slot)
{
    must(sortd_request_wait(slot->state->request, SORTD_FOREVER, NULL));
    sortd_request_free(slot->state->request);
}

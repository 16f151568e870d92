/* Tries a large job in device buffers first, and falls back on shared ones. */
#include "client/sortctl/jobs/runner.h"

#include <inttypes.h>
#include <stdio.h>

#include "client/sortctl/base/progress.h"
#include "client/sortctl/jobs/connect.h"

/*
 * Fresh shared pages cost more than sorting them, so a large job streams into device buffers. For a
 * small one that gains nothing, and shared buffers leave the daemon free to sort it on the CPU.
 */
#define MIN_DEVICE_BYTES (4 * MIB)

void runner_deinit(struct job_runner *runner)
{
    sortd_client_free(runner->client);
}

void runner_print_stats(const struct job_runner *runner, double total_ms)
{
    const sortd_outcome *outcome = &runner->outcome;

    fprintf(stderr,
            "{\"backend\": \"%s\", \"algorithm\": \"%s\", \"count\": %" PRIu64
            ", \"plan_cached\": %s, \"jobs\": %u, \"sort_ms\": %.3f, \"total_ms\": %.3f}\n",
            sortd_backend_name(outcome->backend), sortd_algorithm_name(outcome->algorithm),
            runner->count, outcome->plan_cached ? "true" : "false", runner->jobs,
            (double)outcome->sort_ns / 1e6, total_ms);
}

sortd_job job_with_segments(sortd_job job, const struct segment_list *segments)
{
    job.segments.memory = segments->offsets;
    job.segment_count = MAX(segments->offset_count, 1) - 1;
    return job;
}

sortd_buffer *job_result(const sortd_job *job)
{
    if (job->index_size_bytes)
        return job->indices_out.buffer;
    return job->flags & SORTD_TOP ? job->keys_out.buffer : job->keys.buffer;
}

sortd_buffer *job_result_values(const sortd_job *job)
{
    return job->flags & SORTD_TOP ? job->values_out.buffer : job->values.buffer;
}

/* The elements that each output must have room for, however long the segments are. */
static uint64_t result_room(const sortd_job *job)
{
    uint64_t segments = job->segments.memory ? job->segment_count : 1;
    uint64_t room;

    if (!(job->flags & SORTD_TOP) || __builtin_mul_overflow(job->top_count, segments, &room))
        return job->count;
    return MIN(room, job->count);
}

uint64_t job_result_count(const sortd_job *job)
{
    const uint64_t *offsets = job->segments.memory;
    uint64_t count = 0;

    if (!(job->flags & SORTD_TOP) || !offsets)
        return result_room(job);
    for (uint64_t i = 0; i < job->segment_count; i++)
        count += MIN(job->top_count, offsets[i + 1] - offsets[i]);
    return count;
}

/* Frees the job's buffers, except for kept, which may be NULL. */
static void free_buffers_except(sortd_job *job, const sortd_buffer *kept)
{
    sortd_array *arrays[] = {&job->keys,       &job->keys_out,    &job->values,
                             &job->values_out, &job->indices_out, NULL};

    for (sortd_array **array = arrays; *array; array++) {
        if ((*array)->buffer != kept)
            sortd_buffer_free((*array)->buffer);
        (*array)->buffer = NULL;
    }
}

void job_free_buffers(sortd_job *job)
{
    free_buffers_except(job, NULL);
}

/* A whole sort is in place. The top keys have short buffers of their own. */
static sortd_error create_buffers(sortd_client *client, sortd_job *job, sortd_buffer_kind kind)
{
    bool has_outputs = job->flags & SORTD_TOP && !job->index_size_bytes;
    size_t key_size = sortd_key_size(job->key_type);
    uint64_t result_count = result_room(job);
    const struct {
        sortd_array *array;
        uint64_t count;
        size_t element_size; /* 0 if the job has no such array */
    } needs[] = {
        {&job->keys, job->count, key_size},
        {&job->values, job->count, job->value_size_bytes},
        {&job->keys_out, result_count, has_outputs ? key_size : 0},
        {&job->values_out, result_count, has_outputs ? job->value_size_bytes : 0},
        {&job->indices_out, result_count, job->index_size_bytes},
    };
    sortd_error result = SORTD_OK;

    for (size_t i = 0; i < ARRAY_LENGTH(needs) && !result; i++) {
        if (needs[i].element_size)
            result = sortd_buffer_new(client, kind, MAX(needs[i].count, 1) * needs[i].element_size,
                                      0, &needs[i].array->buffer);
    }
    return result;
}

static sortd_error try_run(struct job_runner *runner, sortd_job *job, sortd_buffer_kind kind,
                           runner_load_fn *load, void *context)
{
    sortd_outcome outcome = {.struct_size = sizeof outcome};
    sortd_error result = create_buffers(runner->client, job, kind);

    if (result)
        return result;
    load(context, job);
    progress_phase("sorting", 0);
    result = sortd_run(runner->client, job, &outcome);
    if (!result && (runner->jobs++ == 0 || !runner->count)) {
        runner->count = job->count;
        runner->outcome = outcome;
    }
    return result;
}

static bool prefers_device_buffers(const struct job_runner *runner, const sortd_job *job)
{
    return sortd_client_backend(runner->client) == SORTD_BACKEND_GPU &&
           job->algorithm != SORTD_ALGORITHM_CPU &&
           job->count * sortd_key_size(job->key_type) >= MIN_DEVICE_BYTES;
}

static void connect_once(struct job_runner *runner)
{
    if (!runner->client) {
        progress_phase("waiting for the daemon", 0);
        runner->client = connect_or_start(runner->socket_path);
    }
}

sortd_buffer *runner_shared_buffer(struct job_runner *runner, size_t size_bytes)
{
    sortd_buffer *buffer = NULL;

    connect_once(runner);
    require(runner->client,
            sortd_buffer_new(runner->client, SORTD_BUFFER_SHARED, MAX(size_bytes, 1), 0, &buffer));
    return buffer;
}

void runner_run(struct job_runner *runner, sortd_job *job, runner_load_fn *load, void *context)
{
    connect_once(runner);
    job->struct_size = sizeof *job;
    job->algorithm = runner->algorithm;
    if (job->top_count >= job->count && !job->segments.memory) {
        job->flags &= ~SORTD_TOP; /* The whole result needs no second set of buffers. */
        job->top_count = 0;
    }
    progress_phase("sorting", 0);

    if (prefers_device_buffers(runner, job)) {
        sortd_error result = try_run(runner, job, SORTD_BUFFER_DEVICE, load, context);

        if (result != SORTD_E_NO_MEMORY && result != SORTD_E_LIMIT &&
            result != SORTD_E_UNSUPPORTED) {
            require(runner->client, result);
            return;
        }
        job_free_buffers(job);
    }
    require(runner->client, try_run(runner, job, SORTD_BUFFER_SHARED, load, context));
}

struct key_maker {
    struct job_runner *runner;
    size_t key_size;
    make_keys_fn *make;
    const void *context;
};

static int make_piece(void *context, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    const struct key_maker *maker = context;
    size_t begin = position_bytes / maker->key_size;

    maker->make(maker->context, piece, begin, begin + size_bytes / maker->key_size);
    return 0;
}

static void load_made_keys(void *context, const sortd_job *job)
{
    struct key_maker *maker = context;

    if (job->column_count)
        return;
    require(maker->runner->client,
            sortd_buffer_fill(job->keys.buffer, 0, job->count * maker->key_size,
                              SORTD_STREAM_ANY_ORDER, make_piece, maker));
}

struct sort_result runner_sort(struct job_runner *runner, sortd_job job, make_keys_fn *make,
                               const void *context)
{
    struct key_maker maker = {runner, sortd_key_size(job.key_type), make, context};
    size_t count = job_result_count(&job);
    size_t size_bytes = count * (job.index_size_bytes ? job.index_size_bytes : maker.key_size);

    runner_run(runner, &job, load_made_keys, &maker);

    struct sort_result result = {.permutation.count = count, .buffer = job_result(&job)};
    void *words = sortd_buffer_data(result.buffer);

    free_buffers_except(&job, result.buffer);
    if (!words) {
        words = region_reserve(&result.copy, size_bytes);
        require(runner->client, sortd_buffer_read(result.buffer, 0, words, size_bytes));
    }
    if (job.index_size_bytes)
        result.permutation = (struct permutation){words, job.index_size_bytes, count};
    else
        result.keys = words;
    result.key_size = maker.key_size;
    return result;
}

struct sort_result runner_argsort(struct job_runner *runner, sortd_job job, make_keys_fn *make,
                                  const void *context)
{
    job.index_size_bytes = job.count > UINT32_MAX ? 8 : 4;
    return runner_sort(runner, job, make, context);
}

struct sort_result runner_argsort_columns(struct job_runner *runner, sortd_job job)
{
    return runner_argsort(runner, job, NULL, NULL);
}

void sort_result_deinit(struct sort_result *result)
{
    sortd_buffer_free(result->buffer);
    region_deinit(&result->copy);
}

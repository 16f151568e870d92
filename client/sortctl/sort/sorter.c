#include "client/sortctl/sort/sorter.h"

#include <inttypes.h>
#include <stdio.h>

#include "client/sortctl/base/progress.h"
#include "client/sortctl/sort/connect.h"

/*
 * Fresh shared pages cost more than sorting them, so a large job streams into device buffers. For a
 * small one that gains nothing, and shared buffers leave the daemon free to sort it on the CPU.
 */
#define DEVICE_MIN_BYTES (4 * MIB)

void sorter_deinit(struct sorter *sorter)
{
    sortd_client_free(sorter->client);
}

void sorter_print_stats(const struct sorter *sorter, double total_ms)
{
    const sortd_outcome *outcome = &sorter->outcome;

    fprintf(stderr,
            "{\"backend\": \"%s\", \"algorithm\": \"%s\", \"count\": %" PRIu64
            ", \"plan_cached\": %s, \"jobs\": %u, \"sort_ms\": %.3f, \"total_ms\": %.3f}\n",
            sortd_backend_name(outcome->backend), sortd_algorithm_name(outcome->algorithm),
            sorter->count, outcome->plan_cached ? "true" : "false", sorter->jobs,
            (double)outcome->sort_ns / 1e6, total_ms);
}

void sorter_release(sortd_job *job)
{
    sortd_buffer_free(job->keys.buffer);
    sortd_buffer_free(job->values.buffer);
    sortd_buffer_free(job->indices_out.buffer);
    job->keys.buffer = job->values.buffer = job->indices_out.buffer = NULL;
}

static sortd_error create_buffers(sortd_client *client, sortd_job *job, sortd_buffer_kind kind)
{
    uint64_t count = MAX(job->count, 1);
    sortd_error result =
        sortd_buffer_new(client, kind, count * sortd_key_size(job->key_type), 0, &job->keys.buffer);

    if (!result && job->value_size_bytes)
        result =
            sortd_buffer_new(client, kind, count * job->value_size_bytes, 0, &job->values.buffer);
    if (!result && job->index_size_bytes)
        result = sortd_buffer_new(client, kind, count * job->index_size_bytes, 0,
                                  &job->indices_out.buffer);
    return result;
}

static sortd_error attempt(struct sorter *sorter, sortd_job *job, sortd_buffer_kind kind,
                           sorter_load_fn *load, void *context)
{
    sortd_outcome outcome = {.struct_size = sizeof outcome};
    sortd_error result = create_buffers(sorter->client, job, kind);

    if (result)
        return result;
    load(context, job);
    progress_phase("sorting", 0);
    result = sortd_run(sorter->client, job, &outcome);
    if (!result && (sorter->jobs++ == 0 || !sorter->count)) {
        sorter->count = job->count;
        sorter->outcome = outcome;
    }
    return result;
}

static bool suits_device(const struct sorter *sorter, const sortd_job *job)
{
    return sortd_client_backend(sorter->client) == SORTD_BACKEND_GPU &&
           job->algorithm != SORTD_ALGORITHM_CPU &&
           job->count * sortd_key_size(job->key_type) >= DEVICE_MIN_BYTES;
}

void sorter_run(struct sorter *sorter, sortd_job *job, sorter_load_fn *load, void *context)
{
    if (!sorter->client) {
        progress_phase("waiting for the daemon", 0);
        sorter->client = connect_or_start(sorter->socket_path);
    }
    job->struct_size = sizeof *job;
    job->algorithm = sorter->algorithm;
    progress_phase("sorting", 0);

    if (suits_device(sorter, job)) {
        sortd_error result = attempt(sorter, job, SORTD_BUFFER_DEVICE, load, context);

        if (result != SORTD_E_NO_MEMORY && result != SORTD_E_LIMIT &&
            result != SORTD_E_UNSUPPORTED) {
            require(sorter->client, result);
            return;
        }
        sorter_release(job);
    }
    require(sorter->client, attempt(sorter, job, SORTD_BUFFER_SHARED, load, context));
}

struct maker {
    struct sorter *sorter;
    size_t key_size;
    make_keys_fn *make;
    const void *context;
};

static int make_piece(void *context, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    const struct maker *maker = context;
    size_t begin = position_bytes / maker->key_size;

    maker->make(maker->context, piece, begin, begin + size_bytes / maker->key_size);
    return 0;
}

static void load_made_keys(void *context, const sortd_job *job)
{
    struct maker *maker = context;

    require(maker->sorter->client,
            sortd_buffer_fill(job->keys.buffer, 0, job->count * maker->key_size,
                              SORTD_STREAM_ANY_ORDER, make_piece, maker));
}

struct sorted sorter_sort(struct sorter *sorter, sortd_job job, make_keys_fn *make,
                          const void *context)
{
    struct maker maker = {sorter, sortd_key_size(job.key_type), make, context};
    sortd_array *wanted = job.index_size_bytes ? &job.indices_out : &job.keys;
    size_t size_bytes = job.count * (job.index_size_bytes ? job.index_size_bytes : maker.key_size);

    sorter_run(sorter, &job, load_made_keys, &maker);

    struct sorted sorted = {.buffer = wanted->buffer};
    void *words = sortd_buffer_data(sorted.buffer);

    wanted->buffer = NULL;
    sorter_release(&job);
    if (!words) {
        words = region_reserve(&sorted.copy, size_bytes);
        require(sorter->client, sortd_buffer_read(sorted.buffer, 0, words, size_bytes));
    }
    if (job.index_size_bytes)
        sorted.order = (struct order){words, job.index_size_bytes, job.count};
    else
        sorted.keys = words;
    return sorted;
}

struct sorted sorter_argsort(struct sorter *sorter, sortd_job job, make_keys_fn *make,
                             const void *context)
{
    job.index_size_bytes = job.count > UINT32_MAX ? 8 : 4;
    return sorter_sort(sorter, job, make, context);
}

void sorted_deinit(struct sorted *sorted)
{
    sortd_buffer_free(sorted->buffer);
    region_deinit(&sorted->copy);
}

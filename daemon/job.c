#include "daemon/job.h"

#include <inttypes.h>
#include <stddef.h>

#include "daemon/util.h"

_Static_assert(offsetof(struct job, scratch) == offsetof(struct job, arrays[JOB_ARRAY_COUNT - 1]),
               "each named array needs a role");

const struct array_traits array_traits[JOB_ARRAY_COUNT] = {
    [ARRAY_KEYS] = {"keys", .content = CONTENT_KEYS},
    [ARRAY_KEYS_OUT] = {"keys_out", CONTENT_KEYS, true, ARRAY_KEYS},
    [ARRAY_VALUES] = {"values", .content = CONTENT_VALUES},
    [ARRAY_VALUES_OUT] = {"the payload's output", CONTENT_VALUES, true, ARRAY_VALUES},
    [ARRAY_SEGMENTS] = {"segments", .content = CONTENT_OTHER},
    [ARRAY_COUNT_SOURCE] = {"indirect_count", .content = CONTENT_OTHER},
    [ARRAY_SCRATCH] = {"scratch", CONTENT_OTHER, true, ARRAY_SCRATCH},
};

const char *const algorithm_names[ALGORITHM_COUNT] = {
    [ALGORITHM_AUTO] = "auto",
    [ALGORITHM_CPU] = "cpu",
    [ALGORITHM_ONESWEEP] = "onesweep",
    [ALGORITHM_HYBRID] = "hybrid",
    [ALGORITHM_REDUCE_SCAN] = "reduce-scan",
    [ALGORITHM_BITONIC] = "bitonic",
};

void *array_host(const struct array *array)
{
    if (!array->buffer || !array->buffer->host)
        return NULL;
    return (char *)array->buffer->host + array->offset_bytes;
}

bool array_same(const struct array *a, const struct array *b)
{
    return a->buffer == b->buffer && a->offset_bytes == b->offset_bytes;
}

bool array_overlaps(const struct array *a, const struct array *b)
{
    if (!a->buffer || !b->buffer || a->size_bytes == 0 || b->size_bytes == 0)
        return false;
    if (a->offset_bytes >= b->offset_bytes + b->size_bytes ||
        b->offset_bytes >= a->offset_bytes + a->size_bytes)
        return false;
    return a->buffer == b->buffer || (a->buffer->inode && a->buffer->inode == b->buffer->inode);
}

unsigned job_array_count(const struct job *job)
{
    return JOB_ARRAY_COUNT + job->column_count * COLUMN_ARRAY_COUNT;
}

const struct array *job_array_at(const struct job *job, unsigned index)
{
    if (index < JOB_ARRAY_COUNT)
        return &job->arrays[index];
    index -= JOB_ARRAY_COUNT;
    return &job->columns[index / COLUMN_ARRAY_COUNT].arrays[index % COLUMN_ARRAY_COUNT];
}

uint64_t job_segment_count(const struct job *job)
{
    return job->segments.buffer ? job->segments.size_bytes / sizeof(uint64_t) - 1 : 0;
}

uint64_t job_output_count(const struct job *job)
{
    uint64_t result_count = job->segments.buffer ? job_segment_count(job) : 1;
    uint64_t wanted;

    if (!job->is_top || __builtin_mul_overflow(job->top_count, result_count, &wanted))
        return job->count;
    return min_u64(wanted, job->count);
}

struct key_order job_key_order(const struct job *job)
{
    return key_order_of(job->key_type, job->descending, job->bit_low, job->bit_high);
}

uint32_t job_element_bytes(const struct job *job, enum array_role role)
{
    if (array_traits[role].content == CONTENT_KEYS)
        return key_traits[job->key_type].size_bytes;
    return array_traits[role].content == CONTENT_VALUES ? job->value_size_bytes : 0;
}

uint64_t job_array_length(const struct job *job, enum array_role role)
{
    return array_traits[role].is_output ? job_output_count(job) : job->count;
}

bool job_is_in_host_memory(const struct job *job)
{
    for (unsigned i = 0; i < job_array_count(job); i++) {
        const struct buffer *buffer = job_array_at(job, i)->buffer;

        if (buffer && !buffer->host)
            return false;
    }
    return true;
}

bool job_find_device(const struct job *job, unsigned *device, struct error *error)
{
    const struct buffer *first = NULL;

    for (unsigned i = 0; i < job_array_count(job); i++) {
        const struct buffer *buffer = job_array_at(job, i)->buffer;

        if (!buffer || buffer->host)
            continue;
        if (first && buffer->backend != first->backend)
            return error_set(error, ERROR_INVALID,
                             "the buffers are on devices %u and %u, and a job runs on one; copy "
                             "from one device to another through a shared buffer",
                             first->backend, buffer->backend);
        first = buffer;
        *device = buffer->backend;
    }
    return true;
}

struct job job_with_count(const struct job *job, uint64_t count)
{
    struct job counted = *job;

    counted.count = min_u64(count, job->count);
    counted.count_source = (struct array){0};
    for (enum array_role role = 0; role < JOB_ARRAY_COUNT; role++)
        if (job->arrays[role].buffer && array_traits[role].content != CONTENT_OTHER)
            counted.arrays[role].size_bytes =
                job_array_length(&counted, role) * job_element_bytes(job, role);
    return counted;
}

bool job_refuse_offset(const struct job *job, uint64_t index, uint64_t offset, struct error *error)
{
    if (offset > job->count)
        return error_set(error, ERROR_INVALID,
                         "segments[%" PRIu64 "] is %" PRIu64 ", past the count of %" PRIu64 " keys",
                         index, offset, job->count);
    return error_set(error, ERROR_INVALID,
                     "segments[%" PRIu64 "] is %" PRIu64 ", less than the offset before it", index,
                     offset);
}

/* Even to read an exported range, a GPU queue must take it over from the importer. */
static bool needs_sole_use(const struct job *job, unsigned index)
{
    const struct buffer *buffer = job_array_at(job, index)->buffer;
    bool is_output = index < JOB_ARRAY_COUNT && array_traits[index].is_output;

    return buffer && (is_output || buffer->kind == BUFFER_EXPORTED);
}

static bool job_disturbs(const struct job *writer, const struct job *user)
{
    for (unsigned written = 0; written < job_array_count(writer); written++) {
        if (!needs_sole_use(writer, written))
            continue;
        for (unsigned used = 0; used < job_array_count(user); used++)
            if (array_overlaps(job_array_at(writer, written), job_array_at(user, used)))
                return true;
    }
    return false;
}

bool job_conflicts(const struct job *a, const struct job *b)
{
    return job_disturbs(a, b) || job_disturbs(b, a);
}

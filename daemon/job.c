#include "daemon/job.h"

#include <inttypes.h>
#include <stddef.h>

#include "daemon/util.h"

const struct key_traits key_traits[KEY_TYPE_COUNT] = {
    [KEY_U32] = {"u32", 4, KEY_UNSIGNED}, [KEY_U64] = {"u64", 8, KEY_UNSIGNED},
    [KEY_I32] = {"i32", 4, KEY_SIGNED},   [KEY_I64] = {"i64", 8, KEY_SIGNED},
    [KEY_F32] = {"f32", 4, KEY_FLOAT},    [KEY_F64] = {"f64", 8, KEY_FLOAT},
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

uint64_t job_output_count(const struct job *job)
{
    return job->is_top ? min_u64(job->top_count, job->count) : job->count;
}

static void resize(struct array *array, uint64_t size_bytes)
{
    if (array->buffer)
        array->size_bytes = size_bytes;
}

struct job job_with_count(const struct job *job, uint64_t count)
{
    uint32_t key_bytes = key_traits[job->key_type].size_bytes;
    struct job counted = *job;

    counted.count = min_u64(count, job->count);
    counted.count_source = (struct array){0};
    resize(&counted.keys, counted.count * key_bytes);
    resize(&counted.values, counted.count * job->value_size_bytes);
    resize(&counted.keys_out, job_output_count(&counted) * key_bytes);
    resize(&counted.values_out, job_output_count(&counted) * job->value_size_bytes);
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

struct job_array job_array(const struct job *job, unsigned index)
{
    const struct job_array arrays[JOB_ARRAY_COUNT] = {
        {&job->keys, false},      {&job->keys_out, true},  {&job->values, false},
        {&job->values_out, true}, {&job->segments, false}, {&job->count_source, false},
        {&job->scratch, true},
    };

    return arrays[index];
}

/* Even to read an exported range, a GPU queue must take it over from the importer. */
static bool needs_sole_use(struct job_array used)
{
    return used.array->buffer && (used.is_output || used.array->buffer->kind == BUFFER_EXPORTED);
}

static bool job_disturbs(const struct job *writer, const struct job *user)
{
    for (unsigned i = 0; i < JOB_ARRAY_COUNT; i++) {
        struct job_array written = job_array(writer, i);

        if (!needs_sole_use(written))
            continue;
        for (unsigned j = 0; j < JOB_ARRAY_COUNT; j++)
            if (array_overlaps(written.array, job_array(user, j).array))
                return true;
    }
    return false;
}

bool job_conflicts(const struct job *a, const struct job *b)
{
    return job_disturbs(a, b) || job_disturbs(b, a);
}

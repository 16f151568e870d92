#include "daemon/gpu/sort/staged_jobs.h"

#include <string.h>

#include "daemon/gpu/sort/job_copies.h"
#include "daemon/gpu/trace.h"
#include "daemon/util.h"

/* Returns whether it gave the array a place. An output takes that of its input, if it has one. */
static bool place_array(struct buffer *staging, struct array *array, const struct array *input)
{
    if (!array_host(array) || array_location(array).allocation)
        return false;

    array->buffer = staging;
    if (input && input->buffer == staging) {
        array->offset_bytes = input->offset_bytes;
    } else {
        array->offset_bytes = staging->size_bytes;
        staging->size_bytes += round_up(array->size_bytes, TABLE_ALIGNMENT);
    }
    return true;
}

static bool place_arrays(struct buffer *staging, struct job *job)
{
    bool is_staged = place_array(staging, &job->keys, NULL);

    is_staged |= place_array(staging, &job->values, NULL);
    is_staged |= place_array(staging, &job->segments, NULL);
    is_staged |= place_array(staging, &job->keys_out, &job->keys);
    is_staged |= place_array(staging, &job->values_out, &job->values);
    return is_staged;
}

/* Copies the first `count` keys and values, and all of any other array. */
static void copy_arrays(const struct job *to, const struct job *from, bool outputs, uint64_t count)
{
    for (unsigned i = 0; i < JOB_ARRAY_COUNT; i++) {
        const struct array *target = &to->arrays[i];
        const struct array *source = &from->arrays[i];
        uint32_t element_bytes = job_element_bytes(from, i);

        if (array_traits[i].is_output == outputs && target->buffer != source->buffer)
            memcpy(array_host(target), array_host(source),
                   element_bytes ? count * element_bytes : source->size_bytes);
    }
}

bool staged_jobs_init(struct staged_jobs *staged, struct lane *lane, const struct job *const *jobs,
                      size_t count, struct error *error)
{
    bool is_needed = false;

    staged->buffer = (struct buffer){.kind = BUFFER_SHARED};
    for (size_t i = 0; i < count; i++) {
        staged->jobs[i] = *jobs[i];
        if (copies_are_inline(jobs[i], lane->tuning))
            is_needed |= place_arrays(&staged->buffer, &staged->jobs[i]);
    }
    if (!is_needed)
        return true;

    struct allocation *allocation = lane_staging(lane, staged->buffer.size_bytes, error);
    if (!allocation)
        return false;

    trace_path(lane->tuning, count > 1 ? "staged batch" : "staged job");
    staged->buffer.host = allocation->host;
    staged->buffer.attachment = allocation;
    for (size_t i = 0; i < count; i++)
        copy_arrays(&staged->jobs[i], jobs[i], false, jobs[i]->count);
    return true;
}

void staged_jobs_deliver(const struct staged_jobs *staged, size_t index, const struct job *original,
                         const struct outcome *outcome)
{
    bool is_counted = original->is_top && original->segments.buffer;

    copy_arrays(original, &staged->jobs[index], true,
                is_counted ? outcome->output_count : job_output_count(original));
}

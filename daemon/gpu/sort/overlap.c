#include "daemon/gpu/sort/overlap.h"

#include "daemon/gpu/trace.h"
#include "daemon/util.h"

/* Sorting is over five times quicker than the bus, so this part's upload hides the rest's sort. */
#define TAIL_FRACTION 6

/* Merging is too, so each part can be this many times larger than the one being downloaded. */
#define MERGE_GROWTH 5
#define FIRST_MERGE_FRACTION 31

static bool is_on_gpu(const struct array *array)
{
    return array->buffer && !array_host(array);
}

bool overlap_suits(const struct gpu_job *sort)
{
    const struct job *job = sort->job;

    return sort->plan->kernels & KERNEL_BIT(KERNEL_MERGE) && !is_on_gpu(&job->keys) &&
           !is_on_gpu(&job->keys_out) && !is_on_gpu(&job->values_out) &&
           job->keys.size_bytes >= sort->plan->min_overlap_bytes;
}

/* Submits the dispatches that were added, timing them, and begins the next submission. */
static bool submit(struct gpu_job *sort, struct error *error)
{
    gpu_timer_mark(&sort->lane->timer, sort->stream, NULL);
    if (!gpu_jobs_record(sort, 1, error))
        return false;
    gpu_timer_mark(&sort->lane->timer, sort->stream, "end");
    return stream_submit(sort->stream, error) && stream_begin(sort->stream, error);
}

/* Returns once the keys from begin to end have landed and their sort is on its way. */
static bool upload_and_sort(struct gpu_job *sort, uint64_t begin, uint64_t end, struct error *error)
{
    EACH_GPU_ARRAY (array, sort) {
        if (array->upload &&
            !transfer_upload(&sort->lane->up, array->from, array->upload,
                             begin * array->width_bytes, end * array->width_bytes, error))
            return false;
    }
    gpu_job_add_sort(sort, begin, end);
    return submit(sort, error);
}

static bool start_merge(struct gpu_job *sort, uint32_t split, uint32_t begin, uint32_t end,
                        struct error *error)
{
    gpu_job_add_merge(sort, split, begin, end);
    return submit(sort, error);
}

static bool download(struct gpu_job *sort, uint64_t begin, uint64_t end, struct error *error)
{
    EACH_GPU_ARRAY (array, sort) {
        if (array->download &&
            !transfer_download(&sort->lane->down, array->download, array->spare,
                               begin * array->width_bytes, end * array->width_bytes, error))
            return false;
    }
    return true;
}

bool overlap_run(struct gpu_job *sort, struct error *error)
{
    uint32_t count = sort->job->count;
    uint32_t split = count - count / TAIL_FRACTION;
    uint64_t begin = 0;
    uint64_t end = divide_up(count, FIRST_MERGE_FRACTION);

    trace_path(sort->lane->tuning, "overlap");
    if (!upload_and_sort(sort, 0, split, error) || !upload_and_sort(sort, split, count, error) ||
        !start_merge(sort, split, begin, end, error))
        return false;

    while (begin < count) {
        uint64_t next_end = min_u64(end + MERGE_GROWTH * (end - begin), count);
        uint64_t merge = sort->stream->submitted;

        if (end < next_end && !start_merge(sort, split, end, next_end, error))
            return false;
        if (!stream_wait(sort->stream, merge, error) || !download(sort, begin, end, error))
            return false;
        begin = end;
        end = next_end;
    }
    return true;
}

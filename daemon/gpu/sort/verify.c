#include "daemon/gpu/sort/verify.h"

#include "daemon/gpu/trace.h"
#include "daemon/util.h"

static bool is_verified(const struct gpu_job *sort)
{
    return sort->lane->tuning->verify && sort->job->count > 0;
}

bool verify_clear_reports(struct gpu_job *sorts, size_t count, struct error *error)
{
    if (!sorts->lane->tuning->verify && !sorts->lane->tuning->trace)
        return true;
    if (!stream_zero(sorts->stream, sorts->report, count * sizeof(Report), error))
        return false;
    stream_barrier(sorts->stream, SCOPE_COPY, SCOPE_ANY);
    return true;
}

static bool read_reports(struct gpu_job *sorts, size_t count, Report *reports, struct error *error)
{
    if (!gpu_job_read(sorts, reports, sorts->report, count * sizeof *reports, error))
        return false;
    for (size_t i = 0; i < count; i++)
        trace_kernel_paths(sorts->lane->tuning, reports[i].trace);
    return true;
}

bool verify_trace(struct gpu_job *sorts, size_t count, struct error *error)
{
    Report reports[MAX_BATCH];

    return !sorts->lane->tuning->trace ||
           (stream_begin(sorts->stream, error) && read_reports(sorts, count, reports, error));
}

/* Adds a dispatch that reads push.buffers.from. */
static void add_checksum(struct gpu_job *sort, uint32_t flags)
{
    const struct job *job = sort->job;
    struct dispatch_list *list = &sort->list;
    bool has_indices = job->value_size_bytes && !job->values.buffer;

    /* Lavapipe may load from an address in a branch that is not taken, so none is left at 0. */
    list->push.list =
        location_address(job->segments.buffer ? sort->arrays[GPU_ARRAY_BOUNDS].from : sort->report);
    list->push.step = flags | (has_indices ? VERIFY_INDICES : 0);
    list->push.begin = job->segments.size_bytes / sizeof(uint64_t);
    list->push.end = gpu_job_selects(sort) ? job->top_count : 0;
    dispatch_list_add_looping(list, KERNEL_VERIFY, portable_blocks_in(list, list->push.count));
}

void verify_add_input(struct gpu_job *sort)
{
    if (!is_verified(sort) || gpu_job_selects(sort))
        return;
    gpu_job_set_range(sort, 0, sort->job->count);
    add_checksum(sort, 0);
}

/* Spoils the middle record, or the last one of a top-k, with the record after it. */
static void add_corruption(struct gpu_job *sort)
{
    const struct job *job = sort->job;
    const struct tuning *tuning = sort->lane->tuning;
    unsigned algorithm_index = sort->plan->method->algorithm - ALGORITHM_ONESWEEP;

    if (!(tuning->corrupt_algorithms >> algorithm_index & 1) ||
        !(tuning->corrupt_operations >> sort->plan->operation->id & 1))
        return;
    gpu_job_set_range(sort, 0, job->count);
    sort->list.push.step = tuning->corrupt;
    sort->list.push.begin =
        sort->plan->operation->id == OPERATION_TOP ? job_output_count(job) - 1 : job->count / 2;
    dispatch_list_add(&sort->list, KERNEL_CORRUPT, 1);
}

static uint64_t checked_count(const struct gpu_job *sort)
{
    return gpu_job_selects(sort) ? sort->job->top_count : sort->job->count;
}

void verify_add_result(struct gpu_job *sort)
{
    if (sort->lane->tuning->corrupt && sort->job->count > 0)
        add_corruption(sort);
    if (!is_verified(sort))
        return;

    /* Which keys of the input belong in a top-k is known only from the result's last one. */
    if (gpu_job_selects(sort)) {
        gpu_job_set_range(sort, 0, sort->job->count);
        add_checksum(sort, 0);
    }
    gpu_job_set_range(sort, 0, checked_count(sort));
    sort->list.push.buffers.from = sort->list.push.buffers.to;
    add_checksum(sort, VERIFY_RESULT);
}

/* Reads the input in MAX_BATCH parts of this length. A top-k runs alone, so has all the Reports. */
static bool sum_parts(struct gpu_job *sort, uint64_t begin, uint64_t length, Report *reports,
                      struct error *error)
{
    Push *push = &sort->list.push;
    uint64_t count = sort->job->count;

    gpu_job_set_range(sort, 0, count);

    const Arrays result = push->buffers.to;
    for (unsigned i = 0; i < MAX_BATCH && begin < count; i++, begin += length) {
        gpu_job_set_range(sort, begin, min_u64(begin + length, count));
        push->buffers.to = result;
        push->report_address += i * sizeof(Report);
        add_checksum(sort, 0);
    }
    return verify_clear_reports(sort, MAX_BATCH, error) &&
           read_reports(sort, MAX_BATCH, reports, error);
}

/*
 * A top-k that ends among equal keys must hold the first of them. This sums the first `wanted`,
 * by narrowing down the part of the input where they end.
 */
static bool sum_first_ties(struct gpu_job *sort, uint32_t wanted, Checksum *sum,
                           struct error *error)
{
    Report reports[MAX_BATCH];
    uint64_t begin = 0;

    *sum = (Checksum){0};
    for (uint64_t length = sort->job->count; length > 1 && sum->count < wanted;) {
        length = divide_up(length, MAX_BATCH);
        if (!sum_parts(sort, begin, length, reports, error))
            return false;
        for (unsigned i = 0; i < MAX_BATCH; i++, begin += length) {
            Checksum part = reports[i].contents[0].ties;

            if (part.count > wanted - sum->count)
                break;
            *sum = (Checksum){sum->count + part.count, sum->low_sum + part.low_sum,
                              sum->high_sum + part.high_sum};
        }
    }
    return true;
}

static bool are_equal(Checksum a, Checksum b)
{
    return a.count == b.count && a.low_sum == b.low_sum && a.high_sum == b.high_sum;
}

static bool find_fault(struct gpu_job *sort, const Report *report, struct error *error)
{
    Contents input = report->contents[0];
    Contents result = report->contents[1];
    uint64_t count = checked_count(sort);

    if (sort->plan->operation->is_indirect)
        count = min_u64(count, report->indirect_count);
    if (result.ties.count < input.ties.count &&
        !sum_first_ties(sort, result.ties.count, &input.ties, error))
        return false;

    if (report->misordered)
        sort->fault = "in a wrong order";
    else if ((uint64_t)result.records.count + result.ties.count != count ||
             !are_equal(input.records, result.records) || !are_equal(input.ties, result.ties))
        sort->fault = "with keys or payloads that do not match the input";
    return true;
}

static bool withhold(struct gpu_job *sort, struct gpu_array *array, const struct array *output,
                     struct error *error)
{
    bool is_sorted_in_output = output->buffer && !array->download;

    array->download = NULL;
    return !is_sorted_in_output ||
           stream_zero(sort->stream, array_location(output), output->size_bytes, error);
}

bool verify_results(struct gpu_job *sorts, size_t count, struct error *error)
{
    Report reports[MAX_BATCH];

    if (!read_reports(sorts, count, reports, error))
        return false;
    for (struct gpu_job *sort = sorts; sort < sorts + count; sort++) {
        if (is_verified(sort) && !find_fault(sort, &reports[sort - sorts], error))
            return false;
        if (sort->fault &&
            !(withhold(sort, &sort->arrays[GPU_ARRAY_KEYS], &sort->job->keys_out, error) &&
              withhold(sort, &sort->arrays[GPU_ARRAY_VALUES], &sort->job->values_out, error)))
            return false;
    }
    return true;
}

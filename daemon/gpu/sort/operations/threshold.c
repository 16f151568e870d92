/* Selects a top-k's candidates by a threshold from a sample; see shaders/top_k/threshold.glsl. */
#include "daemon/gpu/sort/operations/selection.h"

/*
 * How many sampled keys are among the top k is a Poisson number, and how many keys lie below the
 * threshold is close to one. This many deviations of margin make either fail once in some 10,000
 * jobs.
 */
#define DEVIATIONS 4

static uint64_t block_keys(const struct tuning *tuning)
{
    return (uint64_t)STREAM_KEYS_PER_THREAD * tuning->portable_workgroup;
}

static uint32_t strip_blocks_for(uint64_t blocks, const struct tuning *tuning)
{
    return min_u64(divide_up(blocks, tuning->filling_groups), MAX_MARKED_BLOCKS);
}

/* The strips' counts, for this many blocks or fewer. The bitmap follows them. */
static uint64_t table_bytes(uint64_t blocks, const struct tuning *tuning)
{
    uint64_t strips = max_u64(tuning->filling_groups, divide_up(blocks, MAX_MARKED_BLOCKS));

    return round_up(strip_table_bytes(strips, 2), TABLE_ALIGNMENT);
}

uint64_t threshold_scratch_bytes(uint64_t count, const struct tuning *tuning)
{
    uint64_t blocks = divide_up(count, block_keys(tuning));

    return SELECTION_BYTES + table_bytes(blocks, tuning) +
           (blocks + MAX_MARKED_BLOCKS) * block_keys(tuning) / 8;
}

/* The least whole number that lies DEVIATIONS above a Poisson number's mean, and three more. */
static uint64_t with_margin(double mean)
{
    uint64_t bound = (uint64_t)mean + 1;

    while (((double)bound - mean) * ((double)bound - mean) < DEVIATIONS * DEVIATIONS * mean)
        bound++;
    return bound + 3;
}

uint32_t threshold_add_selection(struct gpu_job *sort)
{
    const struct job *job = sort->job;
    struct dispatch_list *list = &sort->list;
    const struct tuning *tuning = list->tuning;
    uint64_t samples = (uint64_t)THRESHOLD_SAMPLES_PER_THREAD * tuning->portable_workgroup;
    uint64_t passing = with_margin((double)(job->top_count * samples) / (double)job->count);
    uint64_t room = max_u64(with_margin((double)passing) * job->count / samples, job->top_count);

    /* Each thread keeps one sample, so few of them may pass if their ranks are to be true. */
    if (passing > tuning->portable_workgroup / 4 || room > sort->plan->sorted_count)
        return 0;

    uint64_t blocks = divide_up(job->count, block_keys(tuning));
    uint64_t scratch = location_address(sort->operation_scratch);

    gpu_job_set_range(sort, 0, job->count);
    list->push.state_address = scratch;
    list->push.table = scratch + SELECTION_BYTES;
    list->push.list = list->push.table + table_bytes(blocks, tuning);
    list->push.step = strip_blocks_for(blocks, tuning);
    list->push.strips = divide_up(blocks, list->push.step);
    list->push.begin = passing - 1;
    dispatch_list_add(list, KERNEL_CHOOSE_THRESHOLD, 1);
    dispatch_list_add(list, KERNEL_MARK_CANDIDATES, list->push.strips);

    list->push.state_address = gpu_job_verdict_address(sort, VERDICT_NO_THRESHOLD);
    list->push.begin = job->top_count;
    list->push.end = room;
    dispatch_list_add(list, KERNEL_GATHER_CANDIDATES, list->push.strips);
    return room;
}

/*
 * Each round reads the keys once, and narrows by one digit the range of ordinals that holds the
 * k-th key. Once few enough keys lie in or below that range, they are copied out. Evenly spread
 * keys take one round, so they are read twice in all.
 */
#include "daemon/gpu/sort/operations/selection.h"

/* Where a round found the k-th key. */
struct kth_row {
    uint32_t row;
    uint32_t before; /* keys in earlier rows */
    uint32_t end;    /* and in that row too */
};

uint64_t radix_select_scratch_bytes(uint64_t count, const struct tuning *tuning,
                                    const struct tile_sizes *sizes)
{
    return SELECTION_BYTES + strip_table_bytes(strips_for(count, tuning, sizes), SELECT_ROWS);
}

static uint64_t bits_below(uint32_t bit)
{
    return bit == 0 ? 0 : UINT64_MAX >> (64 - bit);
}

static uint64_t join(const uint32_t words[2])
{
    return (uint64_t)words[1] << 32 | words[0];
}

/* A round over the ordinals that agree with `low` in all but this many last bits. */
static Selection round_over(uint64_t low, uint32_t open_bits)
{
    return (Selection){
        .low = low,
        .high = low + bits_below(open_bits),
        .shift = open_bits - min_u64(open_bits, SELECT_BITS),
    };
}

static struct kth_row find_kth_row(const Selection *round, uint64_t top_count)
{
    struct kth_row kth = {.end = round->totals[0]};

    while (kth.end < top_count && kth.row + 1 < SELECT_ROWS) {
        kth.before = kth.end;
        kth.end += round->totals[++kth.row];
    }
    return kth;
}

/* Narrows the round to that row, skipping bits that do not vary. False if its keys are equal. */
static bool narrow(Selection *round, const struct kth_row *kth)
{
    uint64_t ones = join(round->ones) & bits_below(round->shift);
    uint64_t varying = ones & join(round->zeros);

    if (varying == 0)
        return false;

    uint32_t open_bits = 64 - __builtin_clzll(varying);
    uint64_t row_low = round->low + ((uint64_t)(kth->row - 1) << round->shift);
    *round = round_over(row_low + (ones & ~bits_below(open_bits)), open_bits);
    return true;
}

static bool count_rows(struct gpu_job *sort, Selection *round, struct error *error)
{
    gpu_job_write(sort, sort->operation_scratch, round, sizeof *round);
    dispatch_list_add(&sort->list, KERNEL_COUNT_ROWS, sort->list.push.strips);
    return gpu_job_read(sort, round, sort->operation_scratch, sizeof *round, error);
}

static void add_compact(struct dispatch_list *list, const struct kth_row *kth)
{
    add_scan(list, kth->row + 1);
    list->push.step = kth->row;
    list->push.begin = kth->before;
    list->push.end = kth->end;
    dispatch_list_add(list, KERNEL_COMPACT, list->push.strips);
}

/* Keys that change between the reads leave gaps among the candidates. */
static bool clear_candidates(struct gpu_job *sort, uint32_t count, struct error *error)
{
    EACH_GPU_ARRAY (array, sort) {
        if (array->to.allocation &&
            !stream_zero(sort->stream, array->to, (uint64_t)count * array->width_bytes, error))
            return false;
    }
    stream_barrier(sort->stream, SCOPE_COPY, SCOPE_KERNEL);
    return true;
}

bool radix_select(struct gpu_job *sort, uint32_t *candidate_count, struct error *error)
{
    uint64_t room = sort->plan->sorted_count;
    const struct job *job = sort->job;
    struct dispatch_list *list = &sort->list;
    Selection round = round_over(0, job->bit_high);
    struct kth_row kth;

    if (!gpu_job_resume(sort, error))
        return false;
    gpu_job_set_range(sort, 0, job->count);
    dispatch_list_share_evenly(list);
    list->push.state_address = location_address(sort->operation_scratch);
    list->push.table = location_address(location_after(sort->operation_scratch, SELECTION_BYTES));

    do {
        if (!count_rows(sort, &round, error))
            return false;
        kth = find_kth_row(&round, job->top_count);
    } while (kth.end > room && narrow(&round, &kth));

    /* A row that is still too full holds equal keys, of which the first will do. */
    if (kth.end > room || kth.end < job->top_count)
        kth.end = job->top_count;
    add_compact(list, &kth);
    *candidate_count = kth.end;
    return !(list->push.packed & PUSH_UNTRUSTED) || clear_candidates(sort, kth.end, error);
}

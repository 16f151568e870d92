/*
 * Each stripe of the input has a candidate list, which keeps, in input order, the records that may
 * yet belong to the result. A full list is pruned by radix selection, which gives it a limit that
 * every later record has to beat. Most blocks of keys are then skipped, because their lowest
 * ordinal does not beat it. The candidates that are left in the end are sorted like any other
 * records.
 */
#include "daemon/cpu/top_k.h"

#include "daemon/cpu/radix_sort.h"
#include "daemon/util.h"

/* Small enough that few blocks hold a key that beats the limit. */
#define SKIP_BLOCK_RECORDS 256

struct candidate_list {
    char *records;
    size_t count;
    bool has_limit;
    uint64_t
        limit; /* it holds enough records up to this ordinal, so a later one must be below it */
};

struct top_k_search {
    const struct workspace *work;
    struct candidate_list lists[MAX_CANDIDATE_LISTS];
    size_t firsts[MAX_CANDIDATE_LISTS + 1]; /* where their records go, once they are put together */
};

/* The ordinals among which the last wanted record lies. */
struct ordinal_window {
    uint64_t min;
    uint64_t max;
    size_t count;  /* of records within it */
    size_t wanted; /* of those */
};

static struct ordinal_window window_narrow(struct ordinal_window window,
                                           const struct cpu_record_format *format,
                                           const struct candidate_list *list, size_t *sizes)
{
    unsigned width = bit_width(window.max - window.min);
    unsigned bits = (unsigned)min_u64(min_u64(width, bit_width(window.count)), MAX_DIGIT_BITS);
    struct digit digit = {window.min, width - bits, bits};
    size_t bucket = 0;

    memset(sizes, 0, sizeof *sizes << bits);
    format->kernels->histogram_within(&format->order, list->records, list->count, digit, window.max,
                                      sizes);
    while (sizes[bucket] < window.wanted)
        window.wanted -= sizes[bucket++];

    window.min += (uint64_t)bucket << digit.shift;
    window.max = window.min + min_u64(window.max - window.min, (UINT64_C(1) << digit.shift) - 1);
    window.count = sizes[bucket];
    return window;
}

/* Keeps the best `wanted` records, and at most an eighth as many again. */
static void list_prune(struct candidate_list *list, const struct workspace *work, unsigned worker,
                       size_t wanted)
{
    const struct cpu_record_format *format = &work->format;
    struct ordinal_stats stats = format->kernels->stats(&format->order, list->records, list->count);
    struct ordinal_window window = {stats.min, stats.max, list->count, wanted};

    while (window.min < window.max && window.count - window.wanted > wanted / 8)
        window = window_narrow(window, format, list,
                               workspace_worker(work, worker)->histograms.sizes[0]);

    list->count = format->kernels->filter(&format->order, list->records, list->count, window.max,
                                          window.min == window.max ? window.wanted : window.count);
    list->limit = window.max;
    list->has_limit = true;
}

/* The first read only decides whether to skip. All that is kept comes from the second. */
static void list_take(struct candidate_list *list, const struct workspace *work, struct span span)
{
    const struct cpu_record_format *format = &work->format;
    char *records = list->records + list->count * format->width_bytes;

    if (list->has_limit && workspace_min_ordinal(work, span) >= list->limit)
        return;
    workspace_read(work, span, records);
    list->count += list->has_limit ? format->kernels->filter(&format->order, records, span.count,
                                                             list->limit, 0)
                                   : span.count;
}

static void list_fill(struct candidate_list *list, const struct workspace *work, unsigned worker,
                      struct span span)
{
    size_t capacity = workspace_list_records(work->output_count);
    size_t end = span.first + span.count;

    for (size_t at = span.first; at < end; at += SKIP_BLOCK_RECORDS) {
        if (list->count + SKIP_BLOCK_RECORDS > capacity)
            list_prune(list, work, worker, work->output_count);
        list_take(list, work, (struct span){at, min_u64(SKIP_BLOCK_RECORDS, end - at)});
    }
    list_prune(list, work, worker, work->output_count);
}

static void filter_stripe(void *context, unsigned worker, size_t index)
{
    struct top_k_search *search = context;
    const struct workspace *work = search->work;
    size_t first = work->count * index / work->list_count;
    size_t end = work->count * (index + 1) / work->list_count;
    struct candidate_list list = {.records = work->arrays[1] +
                                             index * work->list_records * work->format.width_bytes};

    list_fill(&list, work, worker, (struct span){first, end - first});
    search->lists[index] = list;
}

static void collect_list(void *context, unsigned worker, size_t index)
{
    const struct top_k_search *search = context;
    const struct candidate_list *list = &search->lists[index];
    size_t width = search->work->format.width_bytes;

    (void)worker;
    memcpy(search->work->arrays[0] + search->firsts[index] * width, list->records,
           list->count * width);
}

void top_k_sort(const struct workspace *work, struct thread_pool *pool)
{
    struct top_k_search search = {.work = work};

    thread_pool_run(pool, work->worker_count, work->list_count, filter_stripe, &search);
    for (size_t i = 0; i < work->list_count; i++)
        search.firsts[i + 1] = search.firsts[i] + search.lists[i].count;

    struct workspace part = workspace_part(work, (struct span){0, search.firsts[work->list_count]});
    part.output_first = work->output_first;
    part.output_count = work->output_count;
    thread_pool_run(pool, part.worker_count, work->list_count, collect_list, &search);
    radix_sort_loaded(&part, pool);
}

void top_k_sort_alone(const struct workspace *work)
{
    struct candidate_list list = {.records = workspace_spare(work, 0, 1)};

    list_fill(&list, work, 0, (struct span){0, work->count});
    cache_sort_in_place(&work->format, list.records, list.count, workspace_spare(work, 0, 0),
                        &workspace_worker(work, 0)->histograms);
    workspace_write(work, (struct span){0, list.count}, list.records);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the list writes them */
size_t top_k_prune(const struct workspace *work, char *records, size_t count, size_t wanted)
{
    struct candidate_list list = {records, .count = count};

    list_prune(&list, work, 0, wanted);
    return list.count;
}

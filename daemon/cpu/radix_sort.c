/*
 * The input is read once, into private records. A range of records that is too large for the cache
 * is partitioned, by the map that bucket_map.c chooses for it, into the same range of a
 * second array. Each bucket is then partitioned in turn, or finished in the cache and written
 * straight to the output. A range that turns out to be in order is written as it is, and a bucket
 * that lies past the end of a top-k is dropped.
 *
 * All input is read before any output is written, and nothing is ever read from the output.
 */
#include "daemon/cpu/radix_sort.h"

#include "daemon/cpu/bucket_map.h"
#include "daemon/util.h"

/* Deeper partitions go by a digit, so that keys that mislead every sample cannot fill the stack. */
#define MAX_SAMPLED_DEPTH 3

/* Records that are sorted together, and the workers that sort them. */
struct sort_range {
    const struct workspace *work;
    struct thread_pool *pool;
    struct span span;
    unsigned side; /* which of the two arrays holds it */

    unsigned first_worker;
    unsigned worker_count;

    unsigned depth; /* the partitions that made it */

    const struct bucket_map *map;
    const size_t *bounds; /* of its buckets, once it is partitioned */
};

/* Stripes ------------------------------------------------------------------------------------- */

static size_t stripe_count(const struct sort_range *range)
{
    if (range->worker_count == 1)
        return 1;
    return min_u64((size_t)range->worker_count * STRIPES_PER_WORKER, range->span.count);
}

static struct stripe *stripe_at(const struct sort_range *range, size_t index)
{
    if (range->worker_count == 1)
        return &workspace_worker(range->work, range->first_worker)->stripe;
    return &range->work->stripes[index];
}

static struct span stripe_span(const struct sort_range *range, size_t index)
{
    size_t first = range->span.count * index / stripe_count(range);
    size_t end = range->span.count * (index + 1) / stripe_count(range);

    return (struct span){range->span.first + first, end - first};
}

static char *record_at(const struct sort_range *range, size_t index)
{
    return range->work->arrays[range->side] + index * range->work->format.width_bytes;
}

static void each_stripe(struct sort_range *range, thread_pool_task_fn *run)
{
    thread_pool_run(range->pool, range->worker_count, stripe_count(range), run, range);
}

/* Extends the statistics by those of the records that follow. */
static void stats_append(struct ordinal_stats *stats, const struct ordinal_stats *next)
{
    stats->unsorted |= next->unsorted || next->min < stats->max;
    stats->unlike_code |= next->unlike_code;
    stats->min = min_u64(stats->min, next->min);
    stats->max = max_u64(stats->max, next->max);
    stats->ones |= next->ones;
    stats->zeros |= next->zeros;
}

static void load_stripe(void *context, unsigned worker, size_t index)
{
    const struct sort_range *range = context;
    const struct workspace *work = range->work;
    struct span span = stripe_span(range, index);
    struct ordinal_stats total = {.min = UINT64_MAX};
    _Alignas(LINE_BYTES) char block[BLOCK_RECORDS * WIDEST_RECORD_BYTES];

    (void)worker;
    for (size_t at = span.first, end = at + span.count, count; at < end; at += count) {
        count = min_u64(BLOCK_RECORDS - at % BLOCK_RECORDS, end - at);
        char *records = work->streaming ? block : record_at(range, at);

        workspace_read(work, (struct span){at, count}, records);
        struct ordinal_stats stats = work->io_kernels->stats(&work->format.order, records, count);
        stats_append(&total, &stats);
        if (work->streaming)
            stream_copy(record_at(range, at), block, count * work->format.width_bytes);
    }
    stream_fence();
    stripe_at(range, index)->stats = total;
}

static void stats_stripe(void *context, unsigned worker, size_t index)
{
    const struct sort_range *range = context;
    const struct cpu_record_format *format = &range->work->format;
    struct span span = stripe_span(range, index);

    (void)worker;
    stripe_at(range, index)->stats =
        format->kernels->stats(&format->order, record_at(range, span.first), span.count);
}

static void histogram_stripe(void *context, unsigned worker, size_t index)
{
    const struct sort_range *range = context;
    const struct cpu_record_format *format = &range->work->format;
    const struct bucket_map *map = range->map;
    struct span span = stripe_span(range, index);
    const char *records = record_at(range, span.first);
    size_t *sizes = stripe_at(range, index)->cursors;

    (void)worker;
    memset(sizes, 0, map->bucket_count * sizeof *sizes);
    if (map->is_piecewise)
        format->kernels->histogram_piecewise(&format->order, records, span.count, map, sizes);
    else
        format->kernels->histogram(&format->order, records, span.count, map->digit, sizes);
}

static void scatter_stripe(void *context, unsigned worker, size_t index)
{
    const struct sort_range *range = context;
    const struct workspace *work = range->work;
    const struct cpu_record_format *format = &work->format;
    struct span span = stripe_span(range, index);
    const char *records = record_at(range, span.first);
    size_t *cursors = stripe_at(range, index)->cursors;
    char *to = work->arrays[!range->side];

    if (work->streaming)
        format->kernels->scatter_streaming(&format->order, records, span.count, range->map, cursors,
                                           to,
                                           workspace_spare(work, range->first_worker + worker, 0));
    else
        format->kernels->scatter(&format->order, records, span.count, range->map->digit, cursors,
                                 to);
}

static void write_stripe(void *context, unsigned worker, size_t index)
{
    const struct sort_range *range = context;
    struct span span = stripe_span(range, index);

    (void)worker;
    workspace_write(range->work, span, record_at(range, span.first));
}

/* Ranges -------------------------------------------------------------------------------------- */

static struct ordinal_stats range_stats(struct sort_range *range, thread_pool_task_fn *measure)
{
    struct ordinal_stats total = {.min = UINT64_MAX};

    each_stripe(range, measure);
    for (size_t i = 0; i < stripe_count(range); i++)
        stats_append(&total, &stripe_at(range, i)->stats);
    return total;
}

/* Moves the range to the other array, bucket by bucket, and in each bucket stripe by stripe. */
static void range_partition(struct sort_range *range, size_t *bounds)
{
    size_t bucket_count = range->map->bucket_count;
    size_t stripes = stripe_count(range);
    size_t position = range->span.first;

    each_stripe(range, histogram_stripe);
    for (size_t bucket = 0; bucket < bucket_count; bucket++) {
        bounds[bucket] = position;
        for (size_t i = 0; i < stripes; i++) {
            size_t *cursor = &stripe_at(range, i)->cursors[bucket];
            size_t size = *cursor;

            *cursor = position;
            position += size;
        }
    }
    bounds[bucket_count] = position;
    each_stripe(range, scatter_stripe);
    range->side = !range->side;
    range->bounds = bounds;
}

static struct sort_range range_bucket(const struct sort_range *range, size_t index)
{
    struct sort_range bucket = *range;

    bucket.depth++;
    bucket.span.first = range->bounds[index];
    bucket.span.count = range->bounds[index + 1] - range->bounds[index];
    if (bucket.span.first >= range->work->output_count)
        bucket.span.count = 0;
    return bucket;
}

static bool needs_all_workers(const struct sort_range *bucket)
{
    return bucket->worker_count > 1 && bucket->span.count > workspace_max_alone(bucket->work);
}

static void sort_and_write(const struct workspace *work, unsigned worker, struct span span,
                           char *records)
{
    char *const spares[] = {workspace_spare(work, worker, 0), workspace_spare(work, worker, 1)};

    workspace_write(work, span,
                    cache_sort(&work->format, records, span.count, spares,
                               &workspace_worker(work, worker)->histograms));
}

static void range_sort(struct sort_range *range, struct ordinal_stats stats);

static void sort_bucket_alone(void *context, unsigned worker, size_t index)
{
    struct sort_range bucket = range_bucket(context, index);

    if (bucket.span.count == 0 || needs_all_workers(&bucket))
        return;
    bucket.first_worker += worker;
    bucket.worker_count = 1;
    if (bucket.span.count > bucket.work->cache_records)
        range_sort(&bucket, range_stats(&bucket, stats_stripe));
    else
        sort_and_write(bucket.work, bucket.first_worker, bucket.span,
                       record_at(&bucket, bucket.span.first));
}

/* NOLINTNEXTLINE(misc-no-recursion): past the sampled depth, each level settles six bits. */
static void range_sort(struct sort_range *range, struct ordinal_stats stats)
{
    const struct workspace *work = range->work;
    size_t bounds[MAX_BUCKETS + 1];

    if (!stats.unsorted) {
        each_stripe(range, write_stripe);
        return;
    }

    range->map = bucket_map_choose(work, range->first_worker, record_at(range, range->span.first),
                                   range->span.count, &stats, range->depth < MAX_SAMPLED_DEPTH);
    range_partition(range, bounds);

    size_t bucket_count = range->map->bucket_count;
    thread_pool_run(range->pool, range->worker_count, bucket_count, sort_bucket_alone, range);
    for (size_t i = 0; i < bucket_count; i++) {
        struct sort_range bucket = range_bucket(range, i);

        if (needs_all_workers(&bucket))
            range_sort(&bucket, range_stats(&bucket, stats_stripe));
    }
    range->bounds = NULL;
}

static void sort_beyond_cache(struct workspace *work, struct thread_pool *pool,
                              thread_pool_task_fn *measure)
{
    struct sort_range range = {work, pool, {0, work->count}, .worker_count = work->worker_count};
    struct ordinal_stats stats = range_stats(&range, measure);

    if (!stats.unlike_code)
        work->format.kernels = work->format.plain;
    range_sort(&range, stats);
}

void radix_sort(struct workspace *work, struct thread_pool *pool)
{
    struct span all = {0, work->count};

    if (all.count <= work->cache_records) {
        char *records = workspace_spare(work, 0, 1);

        workspace_read(work, all, records);
        sort_and_write(work, 0, all, records);
    } else {
        sort_beyond_cache(work, pool, load_stripe);
    }
}

void radix_sort_loaded(struct workspace *work, struct thread_pool *pool)
{
    if (work->count <= work->cache_records)
        sort_and_write(work, 0, (struct span){0, work->count}, work->arrays[0]);
    else
        sort_beyond_cache(work, pool, stats_stripe);
}

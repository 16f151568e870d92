/*
 * The leading bits are the quickest map from keys to buckets. Where a sample shows that they would
 * crowd many keys into buckets too large for the cache, the map follows the sample instead: each
 * value of the leading digit gets buckets in proportion to its samples, and divides the range of
 * those samples evenly among them. That gives a frequent key a bucket of its own.
 */
#include "daemon/cpu/bucket_map.h"

/* Each partition by a digit settles so many bits, which bounds the depth of the recursion. */
#define MIN_DIGIT_BITS 6

/* So many buckets of average size fit in the cache, since real keys fill them unevenly. */
#define BUCKETS_PER_CACHE 4

#define SAMPLES_PER_BUCKET 8

/* Uniform keys put up to about this many samples in one bucket, by chance. */
#define MIN_CROWDED_SAMPLES 16

/* Up to this many times the cache, a crowded bucket costs less than a sample. */
#define MAX_UNSAMPLED_CACHES 4

/* The piecewise map is slower, and pays only if over one key in this many would be crowded. */
#define MIN_CROWDED_FRACTION 3

/* Records in ascending order. */
struct key_sample {
    const struct cpu_record_format *format;
    const char *records;
    size_t count;
};

/* One record from each of equal stretches, at uneven places so that no period in the keys shows. */
static struct key_sample take_sample(const struct workspace *work, unsigned worker,
                                     const char *records, size_t count, size_t sample_count)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    const size_t width = work->format.width_bytes;
    const size_t stretch = count / sample_count;
    char *const spares[] = {workspace_spare(work, worker, 0), workspace_spare(work, worker, 1)};

    for (size_t i = 0; i < sample_count; i++) {
        size_t index = i * stretch + (i * golden_ratio >> 32) % stretch;

        memcpy(spares[1] + i * width, records + index * width, width);
    }
    records = cache_sort(&work->format, spares[1], sample_count, spares,
                         &workspace_worker(work, worker)->histograms);
    return (struct key_sample){&work->format, records, sample_count};
}

static uint64_t ordinal_at(const struct key_sample *sample, size_t index)
{
    const struct cpu_record_format *format = sample->format;

    return format->kernels->stats(&format->order, sample->records + index * format->width_bytes, 1)
        .min;
}

static void count_digits(const struct key_sample *sample, struct digit digit, size_t *sizes)
{
    memset(sizes, 0, sizeof *sizes << digit.bits);
    sample->format->kernels->histogram(&sample->format->order, sample->records, sample->count,
                                       digit, sizes);
}

/* The samples in buckets of more than `limit`. A bucket of equal keys needs no more sorting. */
static size_t count_crowded(const struct key_sample *sample, struct digit digit, size_t limit,
                            size_t *sizes)
{
    size_t crowded = 0;

    count_digits(sample, digit, sizes);
    for (size_t bucket = 0, first = 0; first < sample->count; first += sizes[bucket++])
        if (sizes[bucket] > limit &&
            ordinal_at(sample, first) != ordinal_at(sample, first + sizes[bucket] - 1))
            crowded += sizes[bucket];
    return crowded;
}

/*
 * For samples first to end - 1. Neighbouring pieces may share the buckets at their ends, and those
 * also take the few lowest and highest samples, which might otherwise stretch the range.
 */
static struct linear_piece fit_piece(const struct key_sample *sample, size_t first, size_t end)
{
    size_t first_bucket = min_u64(first, sample->count - 1) / SAMPLES_PER_BUCKET;
    size_t last = min_u64(end, sample->count - 1) / SAMPLES_PER_BUCKET - first_bucket;

    if (last < 3)
        return (struct linear_piece){.first = (uint16_t)(first_bucket + last / 2)};

    uint64_t low = ordinal_at(sample, first + SAMPLES_PER_BUCKET / 2);
    uint64_t high = ordinal_at(sample, end - 1 - SAMPLES_PER_BUCKET / 2);

    return (struct linear_piece){low, (uint16_t)first_bucket, (uint16_t)last,
                                 bit_width((high - low) / (last - 1))};
}

static void fit_pieces(const struct key_sample *sample, struct digit digit, size_t *sizes,
                       struct bucket_map *map)
{
    map->bucket_count = divide_up(sample->count, SAMPLES_PER_BUCKET);
    map->digit = digit;
    map->is_piecewise = true;
    count_digits(sample, digit, sizes);
    for (size_t i = 0, first = 0; i < (size_t)1 << digit.bits; first += sizes[i++])
        map->pieces[i] = fit_piece(sample, first, first + sizes[i]);
}

const struct bucket_map *bucket_map_choose(const struct workspace *work, unsigned worker,
                                           const char *records, size_t count,
                                           const struct ordinal_stats *stats, bool may_sample)
{
    struct worker_scratch *scratch = workspace_worker(work, worker);
    struct bucket_map *map = &scratch->map;
    unsigned bits = bit_width((count * BUCKETS_PER_CACHE - 1) / work->cache_records);

    bits = (unsigned)min_u64(max_u64(bits, MIN_DIGIT_BITS), MAX_DIGIT_BITS);
    map->digit = leading_digit(stats, bits);
    map->bucket_count = (size_t)1 << map->digit.bits;
    map->is_piecewise = false;
    if (!may_sample || !work->streaming || count <= MAX_UNSAMPLED_CACHES * work->cache_records)
        return map;

    size_t sample_count = min_u64((size_t)SAMPLES_PER_BUCKET << bits, work->cache_records);
    size_t limit = max_u64(sample_count * work->cache_records / count, MIN_CROWDED_SAMPLES);
    struct key_sample sample = take_sample(work, worker, records, count, sample_count);
    size_t *sizes = scratch->histograms.sizes[0];

    if (count_crowded(&sample, map->digit, limit, sizes) > sample_count / MIN_CROWDED_FRACTION)
        fit_pieces(&sample, leading_digit(stats, MAX_DIGIT_BITS), sizes, map);
    return map;
}

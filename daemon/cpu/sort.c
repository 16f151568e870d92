/*
 * The input is read once, into private records. A stretch of records that is too large for the
 * cache is partitioned, on the leading bits in which its ranks really differ, into the same stretch
 * of a second array. Each bucket is then partitioned in turn, or finished in the cache and written
 * straight to the output. A stretch that turns out to be in order is written as it is.
 *
 * All input is read before any output is written, and nothing is ever read from the output.
 */
#include "daemon/cpu/sort.h"

#include "daemon/cpu/finish.h"
#include "daemon/cpu/stream.h"
#include "daemon/util.h"

/* More stripes than threads, so that a thread that is held up does not hold up the job. */
#define STRIPES_PER_SEAT 4

/* Bounds the depth of the recursion. */
#define LEAST_DIGIT_BITS 6

/* Buckets aim at this fraction of the cache, since real keys do not fill them evenly. */
#define BUCKETS_PER_CACHE 8

/* Records that are packed or unpacked at a time, in the first-level cache. */
#define BLOCK_RECORDS 512

/* Jobs from this size up would only flush the shared cache, so they write past it. */
#define FAR_CACHES 16

/* One thread's share of a stretch. */
struct stripe {
    _Alignas(LINE_BYTES) size_t cursors[MOST_BUCKETS];
    struct survey survey;
};

/* What one thread works in. The two spares follow it; together they also hold the bursts. */
struct seat {
    struct tallies tallies;
    struct stripe stripe;
};

struct sort {
    const struct job *job;
    struct team *team;
    struct format format;
    const struct kernels *coding; /* for packing and unpacking */
    size_t cache_records;
    bool far;

    unsigned seat_count;
    size_t seat_bytes;
    size_t spare_bytes;
    size_t array_bytes;

    char *seats;
    struct stripe *stripes;
    char *arrays[2];
};

/* Records that are sorted together, and who sorts them. */
struct stretch {
    const struct sort *sort;
    struct span span;
    unsigned side; /* which of the two arrays holds it */

    unsigned first_seat;
    unsigned seat_count;

    struct digit digit;
    const size_t *bounds; /* of its buckets, once it is partitioned */
};

static struct sort sort_plan(const struct cpu_settings *settings, const struct job *job)
{
    size_t width = key_traits[job->key_type].size_bytes + job->value_size_bytes;
    size_t size_bytes = job->count * width;
    struct sort sort = {
        .job = job,
        .format.width_bytes = width,
        .cache_records = settings->cache_bytes / width,
        .far = size_bytes / FAR_CACHES >= settings->cache_bytes,
        .seat_count = 1,
        .spare_bytes = round_up(min_u64(size_bytes, settings->cache_bytes), LINE_BYTES),
    };

    if (job->count > sort.cache_records) {
        sort.seat_count = min_u64(settings->thread_count, 2 * size_bytes / settings->cache_bytes);
        sort.array_bytes = round_up(size_bytes, LINE_BYTES);
    }
    sort.seat_bytes =
        sizeof(struct seat) +
        max_u64(2 * sort.spare_bytes, sort.far * width * BURST_RECORDS * MOST_BUCKETS);
    return sort;
}

static size_t stripes_bytes(const struct sort *sort)
{
    return sort->seat_count > 1 ? sizeof(struct stripe) * STRIPES_PER_SEAT * sort->seat_count : 0;
}

uint64_t sort_scratch_bytes(const struct cpu_settings *settings, const struct job *job)
{
    struct sort sort = sort_plan(settings, job);

    return 2 * sort.array_bytes + sort.seat_count * sort.seat_bytes + stripes_bytes(&sort);
}

static struct seat *seat_at(const struct sort *sort, unsigned index)
{
    return (struct seat *)(sort->seats + index * sort->seat_bytes);
}

static char *seat_spare(const struct sort *sort, struct seat *seat, unsigned which)
{
    return (char *)(seat + 1) + which * sort->spare_bytes;
}

/* Input and output ---------------------------------------------------------------------------- */

static char *element_at(const struct array *array, size_t index, size_t size_bytes)
{
    char *first = array_host(array);

    return first ? first + index * size_bytes : NULL;
}

static void read_input(const struct sort *sort, struct span span, char *records)
{
    const struct job *job = sort->job;

    sort->coding->pack(&sort->format.order,
                       element_at(&job->keys, span.first, key_traits[job->key_type].size_bytes),
                       element_at(&job->values, span.first, job->value_size_bytes), span.first,
                       span.count, records);
}

static void write_output(const struct sort *sort, struct span span, const char *records)
{
    const struct job *job = sort->job;
    size_t key_bytes = key_traits[job->key_type].size_bytes;
    size_t value_bytes = job->value_size_bytes;
    char *keys = element_at(&job->keys_out, span.first, key_bytes);
    char *values = element_at(&job->values_out, span.first, value_bytes);

    if (!sort->far) {
        sort->coding->unpack(&sort->format.order, records, span.count, keys, values);
        return;
    }

    _Alignas(LINE_BYTES) char block[2][BLOCK_RECORDS * sizeof(uint64_t)];
    for (size_t done = 0, count; done < span.count; done += count) {
        /* Blocks end where the output's cache lines are likely to. */
        count = min_u64(BLOCK_RECORDS - (span.first + done) % BLOCK_RECORDS, span.count - done);
        sort->coding->unpack(&sort->format.order, records + done * sort->format.width_bytes, count,
                             keys ? block[0] : NULL, block[1]);
        if (keys)
            stream_copy(keys + done * key_bytes, block[0], count * key_bytes);
        if (values)
            stream_copy(values + done * value_bytes, block[1], count * value_bytes);
    }
    stream_fence();
}

/* Stripes ------------------------------------------------------------------------------------- */

static size_t stripe_count(const struct stretch *stretch)
{
    if (stretch->seat_count == 1)
        return 1;
    return min_u64((size_t)stretch->seat_count * STRIPES_PER_SEAT, stretch->span.count);
}

static struct stripe *stripe_at(const struct stretch *stretch, size_t index)
{
    if (stretch->seat_count == 1)
        return &seat_at(stretch->sort, stretch->first_seat)->stripe;
    return &stretch->sort->stripes[index];
}

static struct span stripe_span(const struct stretch *stretch, size_t index)
{
    size_t first = stretch->span.count * index / stripe_count(stretch);
    size_t end = stretch->span.count * (index + 1) / stripe_count(stretch);

    return (struct span){stretch->span.first + first, end - first};
}

static char *record_at(const struct stretch *stretch, size_t index)
{
    return stretch->sort->arrays[stretch->side] + index * stretch->sort->format.width_bytes;
}

static void each_stripe(struct stretch *stretch, team_task_fn *run)
{
    team_run(stretch->sort->team, stretch->seat_count, stripe_count(stretch), run, stretch);
}

/* Extends a survey by that of the records that follow. */
static void survey_append(struct survey *survey, const struct survey *next)
{
    survey->unsorted |= next->unsorted || next->least < survey->greatest;
    survey->merged |= next->merged;
    survey->least = min_u64(survey->least, next->least);
    survey->greatest = max_u64(survey->greatest, next->greatest);
    survey->ones |= next->ones;
    survey->zeros |= next->zeros;
}

static void load_stripe(void *context, unsigned seat, size_t index)
{
    const struct stretch *stretch = context;
    const struct sort *sort = stretch->sort;
    struct span span = stripe_span(stretch, index);
    struct survey total = {.least = UINT64_MAX};
    _Alignas(LINE_BYTES) char block[BLOCK_RECORDS * 2 * sizeof(uint64_t)];

    (void)seat;
    for (size_t at = span.first, end = at + span.count, count; at < end; at += count) {
        count = min_u64(BLOCK_RECORDS - at % BLOCK_RECORDS, end - at);
        char *records = sort->far ? block : record_at(stretch, at);

        read_input(sort, (struct span){at, count}, records);
        struct survey survey = sort->coding->survey(&sort->format.order, records, count);
        survey_append(&total, &survey);
        if (sort->far)
            stream_copy(record_at(stretch, at), block, count * sort->format.width_bytes);
    }
    stream_fence();
    stripe_at(stretch, index)->survey = total;
}

static void survey_stripe(void *context, unsigned seat, size_t index)
{
    const struct stretch *stretch = context;
    const struct format *format = &stretch->sort->format;
    struct span span = stripe_span(stretch, index);

    (void)seat;
    stripe_at(stretch, index)->survey =
        format->kernels->survey(&format->order, record_at(stretch, span.first), span.count);
}

static void tally_stripe(void *context, unsigned seat, size_t index)
{
    const struct stretch *stretch = context;
    const struct format *format = &stretch->sort->format;
    struct span span = stripe_span(stretch, index);
    size_t *sizes = stripe_at(stretch, index)->cursors;

    (void)seat;
    memset(sizes, 0, sizeof *sizes << stretch->digit.bits);
    format->kernels->tally(&format->order, record_at(stretch, span.first), span.count,
                           stretch->digit, sizes, NULL);
}

static void scatter_stripe(void *context, unsigned seat, size_t index)
{
    const struct stretch *stretch = context;
    const struct sort *sort = stretch->sort;
    const struct format *format = &sort->format;
    struct span span = stripe_span(stretch, index);
    const char *records = record_at(stretch, span.first);
    size_t *cursors = stripe_at(stretch, index)->cursors;
    char *to = sort->arrays[!stretch->side];

    if (sort->far)
        format->kernels->scatter_far(
            &format->order, records, span.count, stretch->digit, cursors, to,
            seat_spare(sort, seat_at(sort, stretch->first_seat + seat), 0));
    else
        format->kernels->scatter(&format->order, records, span.count, stretch->digit, cursors, to);
}

static void write_stripe(void *context, unsigned seat, size_t index)
{
    const struct stretch *stretch = context;
    struct span span = stripe_span(stretch, index);

    (void)seat;
    write_output(stretch->sort, span, record_at(stretch, span.first));
}

/* Stretches ----------------------------------------------------------------------------------- */

static struct survey stretch_survey(struct stretch *stretch, team_task_fn *look)
{
    struct survey total = {.least = UINT64_MAX};

    each_stripe(stretch, look);
    for (size_t i = 0; i < stripe_count(stretch); i++)
        survey_append(&total, &stripe_at(stretch, i)->survey);
    return total;
}

/* Moves the stretch to the other array, bucket by bucket, and in each bucket stripe by stripe. */
static void stretch_partition(struct stretch *stretch, size_t *bounds)
{
    size_t bucket_count = (size_t)1 << stretch->digit.bits;
    size_t stripes = stripe_count(stretch);
    size_t position = stretch->span.first;

    each_stripe(stretch, tally_stripe);
    for (size_t bucket = 0; bucket < bucket_count; bucket++) {
        bounds[bucket] = position;
        for (size_t i = 0; i < stripes; i++) {
            size_t *cursor = &stripe_at(stretch, i)->cursors[bucket];
            size_t size = *cursor;

            *cursor = position;
            position += size;
        }
    }
    bounds[bucket_count] = position;
    each_stripe(stretch, scatter_stripe);
    stretch->side = !stretch->side;
    stretch->bounds = bounds;
}

static struct stretch stretch_bucket(const struct stretch *stretch, size_t index)
{
    struct stretch bucket = *stretch;

    bucket.span.first = stretch->bounds[index];
    bucket.span.count = stretch->bounds[index + 1] - stretch->bounds[index];
    return bucket;
}

/* Whether one thread alone would still be at this bucket long after the others had finished. */
static bool needs_team(const struct stretch *bucket)
{
    const struct sort *sort = bucket->sort;

    return bucket->seat_count > 1 && bucket->span.count > sort->cache_records &&
           bucket->span.count > sort->job->count / STRIPES_PER_SEAT / bucket->seat_count;
}

static void finish_and_write(const struct sort *sort, unsigned seat_index, struct span span,
                             char *records)
{
    struct seat *seat = seat_at(sort, seat_index);
    char *const spares[] = {seat_spare(sort, seat, 0), seat_spare(sort, seat, 1)};

    write_output(sort, span, finish(&sort->format, records, span.count, spares, &seat->tallies));
}

static void stretch_sort(struct stretch *stretch, struct survey survey);

static void sort_bucket_alone(void *context, unsigned seat, size_t index)
{
    struct stretch bucket = stretch_bucket(context, index);

    if (bucket.span.count == 0 || needs_team(&bucket))
        return;
    bucket.first_seat += seat;
    bucket.seat_count = 1;
    if (bucket.span.count > bucket.sort->cache_records)
        stretch_sort(&bucket, stretch_survey(&bucket, survey_stripe));
    else
        finish_and_write(bucket.sort, bucket.first_seat, bucket.span,
                         record_at(&bucket, bucket.span.first));
}

/* NOLINTNEXTLINE(misc-no-recursion): each level settles LEAST_DIGIT_BITS of a key, or more. */
static void stretch_sort(struct stretch *stretch, struct survey survey)
{
    const struct sort *sort = stretch->sort;
    size_t bounds[MOST_BUCKETS + 1];

    if (!survey.unsorted) {
        each_stripe(stretch, write_stripe);
        return;
    }

    unsigned bits = bit_width((stretch->span.count * BUCKETS_PER_CACHE - 1) / sort->cache_records);
    stretch->digit =
        leading_digit(&survey, min_u64(max_u64(bits, LEAST_DIGIT_BITS), MOST_DIGIT_BITS));
    stretch_partition(stretch, bounds);

    size_t bucket_count = (size_t)1 << stretch->digit.bits;
    team_run(sort->team, stretch->seat_count, bucket_count, sort_bucket_alone, stretch);
    for (size_t i = 0; i < bucket_count; i++) {
        struct stretch bucket = stretch_bucket(stretch, i);

        if (needs_team(&bucket))
            stretch_sort(&bucket, stretch_survey(&bucket, survey_stripe));
    }
    stretch->bounds = NULL;
}

void sort_run(const struct cpu_settings *settings, struct team *team, const struct job *job,
              void *scratch)
{
    struct sort sort = sort_plan(settings, job);
    uint32_t key_bytes = key_traits[job->key_type].size_bytes;
    struct span all = {0, job->count};

    sort.team = team;
    sort.format.order = order_of(job);
    sort.coding =
        kernels_for(key_bytes, job->value_size_bytes, sort.format.order.merges, settings->portable);
    sort.format.kernels = sort.coding;
    sort.format.plain = kernels_for(key_bytes, job->value_size_bytes, false, settings->portable);
    sort.arrays[0] = scratch;
    sort.arrays[1] = sort.arrays[0] + sort.array_bytes;
    sort.seats = sort.arrays[1] + sort.array_bytes;
    sort.stripes = (struct stripe *)(sort.seats + sort.seat_count * sort.seat_bytes);

    if (job->count <= sort.cache_records) {
        char *records = seat_spare(&sort, seat_at(&sort, 0), 1);

        read_input(&sort, all, records);
        finish_and_write(&sort, 0, all, records);
        return;
    }

    struct stretch stretch = {.sort = &sort, .span = all, .seat_count = sort.seat_count};
    struct survey survey = stretch_survey(&stretch, load_stripe);
    if (!survey.merged)
        sort.format.kernels = sort.format.plain;
    stretch_sort(&stretch, survey);
}

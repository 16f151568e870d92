/*
 * Scratch holds two arrays of records, then a seat for each thread, then the shared stripes.
 * A job that fits in the cache has one seat and nothing else.
 */
#include "daemon/cpu/work.h"

#include "daemon/util.h"

/* Jobs from this size up would only flush the shared cache, so they write past it. */
#define FAR_CACHES 8

static struct work work_plan(const struct cpu_settings *settings, const struct job *job)
{
    size_t width = key_traits[job->key_type].size_bytes + job->value_size_bytes;
    size_t size_bytes = job->count * width;
    struct work work = {
        .job = job,
        .format.width_bytes = width,
        .cache_records = settings->cache_bytes / width,
        .far = size_bytes / FAR_CACHES >= settings->cache_bytes,
        .seat_count = 1,
        .spare_bytes = round_up(min_u64(size_bytes, settings->cache_bytes), LINE_BYTES),
    };

    if (job->count > work.cache_records) {
        work.seat_count = min_u64(settings->thread_count, 2 * size_bytes / settings->cache_bytes);
        work.array_bytes = round_up(size_bytes, LINE_BYTES);
    }
    work.seat_bytes =
        sizeof(struct seat) +
        max_u64(2 * work.spare_bytes, work.far * width * BURST_RECORDS * MOST_BUCKETS);
    return work;
}

static size_t stripes_bytes(const struct work *work)
{
    return work->seat_count > 1 ? sizeof(struct stripe) * STRIPES_PER_SEAT * work->seat_count : 0;
}

uint64_t work_scratch_bytes(const struct cpu_settings *settings, const struct job *job)
{
    struct work work = work_plan(settings, job);

    return 2 * work.array_bytes + work.seat_count * work.seat_bytes + stripes_bytes(&work);
}

struct work work_in(const struct cpu_settings *settings, const struct job *job, void *scratch)
{
    struct work work = work_plan(settings, job);
    struct format *format = &work.format;
    uint32_t key_bytes = key_traits[job->key_type].size_bytes;

    format->order = order_of(job);
    format->plain = kernels_for(key_bytes, job->value_size_bytes, false, settings->portable);
    format->kernels =
        kernels_for(key_bytes, job->value_size_bytes, format->order.merges, settings->portable);
    work.coding = format->kernels;

    work.arrays[0] = scratch;
    work.arrays[1] = work.arrays[0] + work.array_bytes;
    work.seats = work.arrays[1] + work.array_bytes;
    work.stripes = (struct stripe *)work_seat(&work, work.seat_count);
    return work;
}

struct seat *work_seat(const struct work *work, unsigned seat)
{
    return (struct seat *)(work->seats + seat * work->seat_bytes);
}

char *work_spare(const struct work *work, unsigned seat, unsigned which)
{
    return (char *)(work_seat(work, seat) + 1) + which * work->spare_bytes;
}

static char *element_at(const struct array *array, size_t index, size_t size_bytes)
{
    char *first = array_host(array);

    return first ? first + index * size_bytes : NULL;
}

void work_read(const struct work *work, struct span span, char *records)
{
    const struct job *job = work->job;

    work->coding->pack(&work->format.order,
                       element_at(&job->keys, span.first, key_traits[job->key_type].size_bytes),
                       element_at(&job->values, span.first, job->value_size_bytes), span.first,
                       span.count, records);
}

void work_write(const struct work *work, struct span span, const char *records)
{
    const struct job *job = work->job;
    size_t key_bytes = key_traits[job->key_type].size_bytes;
    size_t value_bytes = job->value_size_bytes;
    char *keys = element_at(&job->keys_out, span.first, key_bytes);
    char *values = element_at(&job->values_out, span.first, value_bytes);

    if (!work->far) {
        work->coding->unpack(&work->format.order, records, span.count, keys, values);
        return;
    }

    _Alignas(LINE_BYTES) char block[2][BLOCK_RECORDS * sizeof(uint64_t)];
    for (size_t done = 0, count; done < span.count; done += count) {
        /* Blocks end where the output's cache lines are likely to. */
        count = min_u64(BLOCK_RECORDS - (span.first + done) % BLOCK_RECORDS, span.count - done);
        work->coding->unpack(&work->format.order, records + done * work->format.width_bytes, count,
                             keys ? block[0] : NULL, block[1]);
        if (keys)
            stream_copy(keys + done * key_bytes, block[0], count * key_bytes);
        if (values)
            stream_copy(values + done * value_bytes, block[1], count * value_bytes);
    }
    stream_fence();
}

#include "daemon/columns/counting_sort.h"

#include <string.h>

#include "daemon/cpu/record.h"

/* With fewer keys for each count that it keeps, a stripe costs more than it saves. */
#define MIN_KEYS_PER_COUNT 2
#define MIN_STRIPE_KEYS (16 * KIB)

#define KEYS_PER_TASK (256 * KIB)
#define VALUES_PER_TASK 4096

/* One-byte keys are counted in this many tables in turn, so that a repeat waits for no store. */
#define BYTE_TABLES 4
#define BYTE_VALUES 256

struct counting {
    const struct job *job;
    struct key_order order;
    uint32_t key_bytes;
    size_t value_count; /* that a key can have */
    size_t stripe_count;
    uint32_t
        *counts;    /* of each value in each stripe; later, where the stripe's next such key goes */
    uint32_t *ends; /* by code: the position after the last such key of the result */
    uint8_t *copy;  /* of the keys, for an argsort */
};

static uint64_t stripe_start(const struct counting *counting, size_t stripe)
{
    return counting->job->count * stripe / counting->stripe_count;
}

static void count_bytes(const volatile uint8_t *keys, size_t count, uint32_t *counts)
{
    uint32_t tables[BYTE_TABLES][BYTE_VALUES] = {{0}};
    size_t at = 0;

    for (; at + BYTE_TABLES <= count; at += BYTE_TABLES)
#pragma GCC unroll 4
        for (size_t table = 0; table < BYTE_TABLES; table++)
            tables[table][keys[at + table]]++;
    for (; at < count; at++)
        tables[0][keys[at]]++;
    for (size_t table = 0; table < BYTE_TABLES; table++)
        for (size_t value = 0; value < BYTE_VALUES; value++)
            counts[value] += tables[table][value];
}

/* A client's key is read once, so the counts add up whatever it does. */
static void count_task(void *context, unsigned worker, size_t stripe)
{
    const struct counting *counting = context;
    uint64_t first = stripe_start(counting, stripe);
    uint64_t end = stripe_start(counting, stripe + 1);
    uint32_t *counts = counting->counts + stripe * counting->value_count;
    const uint8_t *keys = array_host(&counting->job->keys);

    (void)worker;
    memset(counts, 0, counting->value_count * sizeof *counts);
    if (counting->copy) {
        memcpy(counting->copy + first, keys + first, end - first);
        keys = counting->copy;
    }
    if (counting->key_bytes == 1)
        count_bytes(keys + first, end - first, counts);
    else
        for (uint64_t i = first; i < end; i++)
            counts[((const volatile uint16_t *)keys)[i]]++;
}

/* The inverse of the first step in key.h. */
static uint32_t key_of_code(const struct counting *counting, size_t code)
{
    const struct key_order *order = &counting->order;
    uint64_t key = ((code + order->bias) ^ order->flip) & (counting->value_count - 1);

    return (uint32_t)(key >= counting->value_count / 2 ? key ^ order->negative_flip : key);
}

static void sum_task(void *context, unsigned worker, size_t task)
{
    const struct counting *counting = context;
    size_t end = min_u64((task + 1) * VALUES_PER_TASK, counting->value_count);

    (void)worker;
    for (size_t code = task * VALUES_PER_TASK; code < end; code++) {
        const uint32_t *counts = counting->counts + key_of_code(counting, code);
        uint32_t total = 0;

        for (size_t stripe = 0; stripe < counting->stripe_count; stripe++)
            total += counts[stripe * counting->value_count];
        counting->ends[code] = total;
    }
}

/* Turns the totals into ends. False if different keys tie, since counts lose their input order. */
static bool place_values(const struct counting *counting)
{
    uint64_t last_ordinal = UINT64_MAX;
    uint32_t position = 0;

    for (size_t code = 0; code < counting->value_count; code++) {
        if (counting->ends[code] > 0) {
            uint64_t ordinal =
                key_ordinal(&counting->order, key_of_code(counting, code), counting->key_bytes);

            if (ordinal == last_ordinal)
                return false;
            last_ordinal = ordinal;
        }
        position += counting->ends[code];
        counting->ends[code] = position;
    }
    return true;
}

static void fill_task(void *context, unsigned worker, size_t task)
{
    const struct counting *counting = context;
    void *output = array_host(&counting->job->keys_out);
    uint64_t at = task * KEYS_PER_TASK;
    uint64_t end = min_u64(at + KEYS_PER_TASK, job_output_count(counting->job));
    size_t code = 0;

    (void)worker;
    for (size_t step = counting->value_count / 2; step > 0; step /= 2)
        code += counting->ends[code + step - 1] <= at ? step : 0;
    for (; at < end; code++) {
        uint64_t stop = min_u64(counting->ends[code], end);
        uint32_t key = key_of_code(counting, code);

        if (counting->key_bytes == 1)
            memset((uint8_t *)output + at, (int)key, stop - at);
        else
            for (uint64_t i = at; i < stop; i++)
                ((uint16_t *)output)[i] = (uint16_t)key;
        at = stop;
    }
}

static void place_stripes(const struct counting *counting)
{
    for (size_t code = 0; code < BYTE_VALUES; code++) {
        uint32_t position = counting->ends[code];

        for (size_t stripe = counting->stripe_count; stripe-- > 0;) {
            uint32_t *count = &counting->counts[stripe * BYTE_VALUES + key_of_code(counting, code)];

            position -= *count;
            *count = position;
        }
    }
}

static void scatter_task(void *context, unsigned worker, size_t stripe)
{
    const struct counting *counting = context;
    const uint8_t *keys = counting->copy;
    const uint64_t output_count = job_output_count(counting->job);
    const uint64_t end = stripe_start(counting, stripe + 1);
    const uint32_t index_bytes = counting->job->value_size_bytes;
    char *indices = array_host(&counting->job->values_out);
    uint32_t cursors[BYTE_VALUES];

    (void)worker;
    memcpy(cursors, counting->counts + stripe * BYTE_VALUES, sizeof cursors);
    for (uint64_t i = stripe_start(counting, stripe); i < end; i++) {
        uint64_t position = cursors[keys[i]]++;

        if (position >= output_count)
            continue;

        /* The hardware follows fewer streams than there are values. */
        __builtin_prefetch(indices + position * index_bytes + LINE_BYTES, 1);
        word_put(indices + position * index_bytes, index_bytes, i);
    }
}

static bool is_countable(const struct job *job, uint32_t key_bytes)
{
    return !job->segments.buffer && !job->values.buffer && job->count <= UINT32_MAX &&
           job->bit_high - job->bit_low == 8 * key_bytes &&
           (key_bytes == 1 || !job->value_size_bytes);
}

bool counting_sort(const struct job *job, struct thread_pool *pool, void *scratch)
{
    uint32_t key_bytes = key_traits[job->key_type].size_bytes;
    struct counting counting = {job, job_key_order(job), key_bytes, (size_t)1 << 8 * key_bytes,
                                .counts = scratch};
    unsigned workers = thread_pool_size(pool);

    counting.stripe_count = min_u64(
        job->count / max_u64(MIN_KEYS_PER_COUNT * counting.value_count, MIN_STRIPE_KEYS), workers);
    if (!is_countable(job, key_bytes) || counting.stripe_count == 0)
        return false;
    counting.ends = counting.counts + counting.stripe_count * counting.value_count;
    if (job->value_size_bytes)
        counting.copy = (uint8_t *)(counting.ends + counting.value_count);

    thread_pool_run(pool, workers, counting.stripe_count, count_task, &counting);
    thread_pool_run(pool, workers, divide_up(counting.value_count, VALUES_PER_TASK), sum_task,
                    &counting);
    if (!place_values(&counting))
        return false;

    if (job->keys_out.buffer)
        thread_pool_run(pool, workers, divide_up(job_output_count(job), KEYS_PER_TASK), fill_task,
                        &counting);
    if (counting.copy) {
        place_stripes(&counting);
        thread_pool_run(pool, workers, counting.stripe_count, scatter_task, &counting);
    }
    return true;
}

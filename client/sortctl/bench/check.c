/*
 * A result is right if each segment is in order and holds the right items. The second is shown by
 * a sum of hashes, which must be the same over the result as over the input that belongs in it.
 */
#include "client/sortctl/bench/check.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/key_kind.h"
#include "client/sortctl/base/memory.h"
#include "client/sortctl/base/parallel.h"
#include "client/sortctl/base/util.h"
#include "client/sortctl/jobs/connect.h"

/* A result is fetched and checked this many keys at a time, but that of top-k at once. */
#define SLICE_KEYS (16 * MIB)
#define GRAIN (64 * KIB)

struct bench_check {
    const struct bench_workload *workload;

    /* A slice of the result. Each but the first starts with the last key of the one before. */
    uint64_t first;
    struct region keys;
    struct region values;

    _Atomic uint64_t hash_difference; /* the result's hashes, minus the input's */
};

__attribute__((noreturn)) static void die_wrong(uint64_t rank, const char *fault)
{
    die(EXIT_DAEMON, "wrong result: the key at position %" PRIu64 " %s", rank, fault);
}

static uint64_t order_of(const struct bench_workload *workload, uint64_t key)
{
    return key_order(workload->type, key, false);
}

static uint64_t hash(const struct bench_workload *workload, uint64_t key, uint64_t value,
                     uint64_t segment)
{
    return random_word(random_word(key, workload->value_size_bytes ? value : 0), segment);
}

static void check_range(void *context, size_t begin, size_t end)
{
    struct bench_check *check = context;
    const struct bench_workload *workload = check->workload;
    size_t key_size = sortd_key_size(workload->type);
    size_t value_size = workload->value_size_bytes;
    uint64_t stride = workload_result_stride(workload);
    uint64_t before = order_of(workload, key_get(check->keys.data, key_size, begin - (begin > 0)));
    uint64_t sum = 0;

    for (size_t i = MAX(begin, check->first > 0); i < end; i++) {
        uint64_t rank = check->first + i;
        uint64_t key = key_get(check->keys.data, key_size, i);
        uint64_t order = order_of(workload, key);
        uint64_t value = value_size ? word_get(check->values.data, value_size, i) : 0;
        bool follows = rank % stride != 0;

        if (follows && order < before)
            die_wrong(rank, "is out of order");
        if (value_size && (value >= workload->count || workload_key(workload, value) != key))
            die_wrong(rank, "has lost its value");
        if (value_size && follows && order == before &&
            value <= word_get(check->values.data, value_size, i - 1))
            die_wrong(rank, "has passed an equal one");
        sum += hash(workload, key, value, rank / stride);
        before = order;
    }
    check->hash_difference += sum;
}

static void subtract_input_range(void *context, size_t begin, size_t end)
{
    struct bench_check *check = context;
    uint64_t stride = workload_result_stride(check->workload);
    uint64_t sum = 0;

    for (size_t at = begin; at < end; at++)
        sum += hash(check->workload, workload_key(check->workload, at), at, at / stride);
    check->hash_difference -= sum;
}

/* A segment's top holds all its keys below the last, and the earliest of those that equal it. */
static uint64_t hash_input_top(const struct bench_check *check, uint64_t segment)
{
    const struct bench_workload *workload = check->workload;
    size_t key_size = sortd_key_size(workload->type);
    uint64_t size = workload->segment_size ? workload->segment_size : workload->count;
    uint64_t first = segment * workload_result_stride(workload);
    uint64_t end = MIN(first + workload_result_stride(workload), workload_result_count(workload));
    uint64_t last = order_of(workload, key_get(check->keys.data, key_size, end - 1));
    uint64_t equals = 0;
    uint64_t sum = 0;

    for (uint64_t rank = first; rank < end; rank++)
        equals += order_of(workload, key_get(check->keys.data, key_size, rank)) == last;
    for (uint64_t at = segment * size; at < MIN((segment + 1) * size, workload->count); at++) {
        uint64_t key = workload_key(workload, at);
        uint64_t order = order_of(workload, key);

        if (order < last || (order == last && equals))
            sum += hash(workload, key, at, segment);
        equals -= order == last && equals;
    }
    return sum;
}

static void fetch(sortd_client *client, sortd_buffer *buffer, uint64_t first, size_t count,
                  size_t size, struct region *to)
{
    if (buffer)
        require(client, sortd_buffer_read(buffer, first * size, region_reserve(to, count * size),
                                          count * size));
}

void check_result(const struct bench_workload *workload, sortd_client *client,
                  struct bench_arrays arrays)
{
    uint64_t total = workload_result_count(workload);
    size_t key_size = sortd_key_size(workload->type);
    struct bench_check check = {.workload = workload};

    do {
        size_t count = workload->top_count ? total : MIN(SLICE_KEYS, total - check.first);

        fetch(client, arrays.keys, check.first, count, key_size, &check.keys);
        fetch(client, arrays.values, check.first, count, workload->value_size_bytes, &check.values);
        parallel_for(count, GRAIN, check_range, &check);
        check.first += count - 1;
    } while (check.first + 1 < total);

    for (uint64_t i = 0; workload->top_count && i < MAX(workload_segment_count(workload), 1); i++)
        check.hash_difference -= hash_input_top(&check, i);
    if (!workload->top_count)
        parallel_for(workload->count, GRAIN, subtract_input_range, &check);
    if (check.hash_difference)
        die(EXIT_DAEMON, "wrong result: the keys that came back are not those that belong there");
    region_deinit(&check.keys);
    region_deinit(&check.values);
}

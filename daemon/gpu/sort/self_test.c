#include "daemon/gpu/sort/self_test.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/gpu/sort/schedule.h"
#include "daemon/util.h"

/* Enough for every step of a method to have work: several tiles and chunks, and a partial one. */
#define TILES 3

#define RECORD_BYTES (2 * sizeof(uint64_t) + sizeof(uint32_t))

/* An argsort of 64-bit keys, in one buffer. */
struct trial {
    struct buffer buffer;
    uint64_t count;
    uint64_t *keys;
    uint64_t *sorted;
    uint32_t *indices;
};

/* Random bits, of which every other key has so few that it ties with many. */
static uint64_t key_at(uint64_t position)
{
    uint64_t key = (position + 1) * UINT64_C(0x9e3779b97f4a7c15);

    key ^= key >> 29;
    return position % 2 ? key : key & UINT64_C(0xc000000100000001);
}

static struct array array_at(struct trial *trial, const void *start, uint64_t element_bytes)
{
    return (struct array){&trial->buffer, (const char *)start - (char *)trial->buffer.host,
                          trial->count * element_bytes};
}

static struct job job_of(struct trial *trial, enum algorithm algorithm)
{
    return (struct job){
        .key_type = KEY_U64,
        .algorithm = algorithm,
        .count = trial->count,
        .bit_high = 64,
        .keys = array_at(trial, trial->keys, 8),
        .keys_out = array_at(trial, trial->sorted, 8),
        .value_size_bytes = 4,
        .values_out = array_at(trial, trial->indices, 4),
    };
}

/* Rising pairs of key and index are all different, so as many as there are keys are all of them. */
static bool is_right(const struct trial *trial)
{
    const uint64_t *sorted = trial->sorted;
    const uint32_t *indices = trial->indices;

    for (uint64_t i = 0; i < trial->count; i++) {
        if (indices[i] >= trial->count || sorted[i] != trial->keys[indices[i]])
            return false;
        if (i > 0 && (sorted[i - 1] > sorted[i] ||
                      (sorted[i - 1] == sorted[i] && indices[i - 1] >= indices[i])))
            return false;
    }
    return true;
}

static bool try_algorithm(struct plans *plans, struct lane *lane, struct pool *pool,
                          enum algorithm algorithm, uint64_t count, struct error *error)
{
    uint64_t *memory = error_calloc(count * RECORD_BYTES, error);
    if (!memory)
        return false;

    struct trial trial = {
        .buffer = {BUFFER_SHARED, count * RECORD_BYTES, .host = memory},
        .count = count,
        .keys = memory,
        .sorted = memory + count,
        .indices = (uint32_t *)(memory + 2 * count),
    };
    for (uint64_t i = 0; i < count; i++)
        trial.keys[i] = key_at(i);

    const struct job job = job_of(&trial, algorithm);
    struct plan plan;
    bool cached;
    uint64_t sort_ns;
    bool passed =
        plans_get(plans, &job, &plan, &cached, error) &&
        schedule_run(lane, &(const struct job *){&job}, &plan, 1, pool, &sort_ns, error) &&
        (is_right(&trial) ||
         error_set(error, ERROR_FAILED, "%s put %" PRIu64 " keys in a wrong order",
                   algorithm_names[plan.method->algorithm], count));
    free(memory);
    return passed;
}

static bool try_choices(struct plans *plans, struct lane *lane, struct pool *pool,
                        struct error *error)
{
    const struct tuning *tuning = lane->tuning;
    const struct shape *shape = &tuning->shapes[family_index((struct family_id){8, false, 4})];
    uint64_t tile =
        max_u64(max_u64(shape_tile(shape), shape_capacity(shape)), tuning_scan_tile(tuning, shape));
    uint64_t count = TILES * tile + 1;

    if (tuning->subgroups && tuning->self_test == SELF_TEST_FAILING)
        return error_set(error, ERROR_FAILED, "--tune self_test=%d says so", SELF_TEST_FAILING);
    if (!try_algorithm(plans, lane, pool, ALGORITHM_REDUCE_SCAN, count, error) ||
        !try_algorithm(plans, lane, pool, ALGORITHM_BITONIC, BITONIC_BLOCK - 1, error))
        return false;
    return !tuning->chained ||
           (try_algorithm(plans, lane, pool, ALGORITHM_ONESWEEP, count, error) &&
            try_algorithm(plans, lane, pool, ALGORITHM_HYBRID, count, error) &&
            try_algorithm(plans, lane, pool, ALGORITHM_AUTO, count, error));
}

/* It has plans of its own and gives its scratch back, so that the daemon starts with neither. */
bool self_test_run(struct kernels *kernels, struct lane *lane, struct pool *pool,
                   struct error *error)
{
    struct plans *plans = plans_new(kernels, lane->tuning, error);
    bool passed = plans && try_choices(plans, lane, pool, error);

    plans_free(plans);
    pool_trim(pool);
    return passed;
}

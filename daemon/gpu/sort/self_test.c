#include "daemon/gpu/sort/self_test.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/gpu/sort/schedule.h"
#include "daemon/util.h"

/* Enough for every step of a method to have work: several tiles and chunks, and a partial one. */
#define TILES 3

#define RECORD_BYTES (2 * sizeof(uint64_t) + sizeof(uint32_t))

static const struct family_id tested_family = {.key_bytes = 8, .value_bytes = 4};

/* Argsorts of 64-bit keys, in one buffer. */
struct bench {
    struct kernels *kernels;
    struct plans *plans;
    struct lane *lane;
    struct pool *pool;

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

static bool make_keys(struct bench *bench, struct error *error)
{
    const struct tuning *tuning = bench->lane->tuning;
    const struct shape *shape = &tuning->shapes[family_index(tested_family)];
    uint64_t tile =
        max_u64(max_u64(shape_tile(shape), shape_capacity(shape)), tuning_scan_tile(tuning, shape));

    bench->count = max_u64(TILES * tile + 1, BITONIC_BLOCK);
    bench->keys = error_calloc(bench->count * RECORD_BYTES, error);
    if (!bench->keys)
        return false;

    bench->buffer =
        (struct buffer){BUFFER_SHARED, bench->count * RECORD_BYTES, .host = bench->keys};
    bench->sorted = bench->keys + bench->count;
    bench->indices = (uint32_t *)(bench->sorted + bench->count);
    for (uint64_t i = 0; i < bench->count; i++)
        bench->keys[i] = key_at(i);
    return true;
}

static struct job job_of(struct bench *bench, enum algorithm algorithm, uint64_t count)
{
    return (struct job){
        .key_type = KEY_U64,
        .algorithm = algorithm,
        .count = count,
        .bit_high = 64,
        .keys = {&bench->buffer, 0, 8 * count},
        .keys_out = {&bench->buffer, 8 * bench->count, 8 * count},
        .value_size_bytes = 4,
        .values_out = {&bench->buffer, 16 * bench->count, 4 * count},
    };
}

static bool run(struct bench *bench, const struct job *job, const struct plan *plan,
                struct error *error)
{
    uint64_t sort_ns;

    return kernels_build(bench->kernels, plan->family, plan->method->kernels, error) &&
           schedule_run(bench->lane, &job, plan, 1, bench->pool, &sort_ns, error);
}

static void write_probe(struct script *script)
{
    script_add(script, KERNEL_PROBE, 1);
}

/* This comes first: with broken subgroups, a sort may write anywhere and take the device down. */
static bool probe_subgroups(struct bench *bench, struct error *error)
{
    static const struct method probe = {.kernels = KERNEL_BIT(KERNEL_PROBE), .write = write_probe};
    struct job job = job_of(bench, ALGORITHM_BITONIC, BITONIC_BLOCK);
    struct plan plan = plans_draft(bench->plans, &job);
    bool sound = bench->lane->tuning->self_test != SELF_TEST_FAILING;

    plan.method = &probe;
    if (!run(bench, &job, &plan, error))
        return false;
    for (uint32_t thread = 0; thread < plan.family->helper_workgroup; thread++)
        sound &= bench->sorted[thread] == 1;
    return sound || error_set(error, ERROR_FAILED, "subgroups do not work as the driver says");
}

/* Rising pairs of key and index all differ, so as many as there are keys are all of them. */
static bool is_right(const struct bench *bench, uint64_t count)
{
    const uint64_t *sorted = bench->sorted;
    const uint32_t *indices = bench->indices;

    for (uint64_t i = 0; i < count; i++) {
        if (indices[i] >= count || sorted[i] != bench->keys[indices[i]])
            return false;
        if (i > 0 && (sorted[i - 1] > sorted[i] ||
                      (sorted[i - 1] == sorted[i] && indices[i - 1] >= indices[i])))
            return false;
    }
    return true;
}

static bool try_algorithm(struct bench *bench, enum algorithm algorithm, uint64_t count,
                          struct error *error)
{
    struct job job = job_of(bench, algorithm, count);
    struct plan plan = plans_draft(bench->plans, &job);

    return run(bench, &job, &plan, error) &&
           (is_right(bench, count) ||
            error_set(error, ERROR_FAILED, "%s put %" PRIu64 " keys in a wrong order",
                      algorithm_names[plan.method->algorithm], count));
}

/* Each count differs, so that no sort can pass on what the one before left in the scratch. */
static bool try_choices(struct bench *bench, struct error *error)
{
    const struct tuning *tuning = bench->lane->tuning;

    if (tuning->subgroups && !probe_subgroups(bench, error))
        return false;
    if (!try_algorithm(bench, ALGORITHM_BITONIC, BITONIC_BLOCK - 5, error) ||
        !try_algorithm(bench, ALGORITHM_REDUCE_SCAN, bench->count, error))
        return false;
    return !tuning->chained || (try_algorithm(bench, ALGORITHM_ONESWEEP, bench->count - 2, error) &&
                                try_algorithm(bench, ALGORITHM_HYBRID, bench->count - 3, error) &&
                                try_algorithm(bench, ALGORITHM_AUTO, bench->count - 4, error));
}

/* It caches no plan and gives its scratch back, so that the daemon starts with neither. */
bool self_test_run(struct kernels *kernels, struct lane *lane, struct pool *pool,
                   struct error *error)
{
    struct bench bench = {kernels, plans_new(kernels, lane->tuning, error), lane, .pool = pool};
    bool passed = bench.plans && make_keys(&bench, error) && try_choices(&bench, error);

    free(bench.keys);
    plans_free(bench.plans);
    pool_trim(pool);
    return passed;
}

#include "tests/sort/meddling.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/sort/pairs.h"
#include "tests/support/keys.h"

#define LOW_BITS UINT64_C(0x0101010101010101)

void meddling_poison(struct rig *rig, uint64_t count, sortd_algorithm algorithm)
{
    sortd_buffer *buffer = rig_buffer(rig, SORTD_BUFFER_SHARED, 16 * count);
    uint64_t *words = sortd_buffer_data(buffer);
    struct records records = pairs_at(words, count);
    sortd_job job = pairs_job(buffer, count, algorithm);

    for (uint64_t i = 0; i < count; i++) {
        words[i] = random_word(0, i) | LOW_BITS;
        words[count + i] = UINT64_MAX;
    }

    uint64_t fingerprint = verify_fingerprint(&records);

    assert_ok(rig->client, sortd_run(rig->client, &job, NULL));
    ck_assert_pstr_eq(verify_sorted(&records, fingerprint), NULL);
}

/* Keys ---------------------------------------------------------------------------------------- */

struct meddler {
    volatile uint64_t *words;
    uint64_t count;
    atomic_bool punches; /* holes, too */
    atomic_bool done;
};

/* Swings between random and nearly equal keys, so that no count of digits stays true. */
static void *rewrite_keys(void *argument)
{
    struct meddler *meddler = argument;

    for (uint64_t round = 0; !meddler->done; round++) {
        uint64_t mask = ~LOW_BITS & (round % 2 ? UINT64_MAX : UINT64_C(0xff) << round % 57);

        for (uint64_t i = 0; i < meddler->count; i++)
            meddler->words[i] = random_word(round, i) & mask;
        if (meddler->punches && madvise((void *)meddler->words, 8 * meddler->count, MADV_REMOVE))
            abort();
    }
    return NULL;
}

static void check_no_leak(struct rig *rig, sortd_client *client, const sortd_job *job)
{
    const uint64_t *results = sortd_buffer_data(job->keys_out.buffer);
    uint64_t seen = 0;

    meddling_poison(rig, job->count, job->algorithm);
    assert_ok(client, sortd_run(client, job, NULL));

    /* A top-k's padding has bits of its own, in its keys. */
    for (uint64_t i = job->flags & SORTD_TOP ? job->count : 0; i < 2 * job->count; i++)
        seen |= results[i];
    ck_assert_msg(!(seen & LOW_BITS), "%s leaks", sortd_algorithm_name(job->algorithm));
}

/* The meddler writes only even bytes, so an odd one in its output is another job's. */
void meddle_with_keys(struct rig *rig, uint64_t count)
{
    sortd_client *client = client_connect(rig->daemon);
    sortd_buffer *input = client_buffer(client, SORTD_BUFFER_SHARED, 16 * count);
    sortd_buffer *output = client_buffer(client, SORTD_BUFFER_SHARED, 16 * count);
    struct meddler meddler = {sortd_buffer_data(input), 2 * count, false, false};
    sortd_job job = pairs_job(input, count, SORTD_ALGORITHM_AUTO);
    pthread_t thread;

    job.keys_out = (sortd_array){.buffer = output};
    job.values_out = (sortd_array){output, 8 * count, NULL};
    ck_assert_int_eq(pthread_create(&thread, NULL, rewrite_keys, &meddler), 0);
    for (unsigned round = 0; round < 10; round++) {
        meddler.punches = round >= 7;
        FOR_EACH_ALGORITHM (job.algorithm, rig)
            check_no_leak(rig, client, &job);

        /* Left to choose, the GPU reads so small a job straight from the meddler's memory. */
        job.algorithm = SORTD_ALGORITHM_AUTO;
        check_no_leak(rig, client, &job);

        sortd_job top = job;

        top.flags = SORTD_TOP;
        top.top_count = round % 2 ? 5 : count / 8;
        check_no_leak(rig, client, &top);
        top.segments.memory = (uint64_t[]){0, count / 2, count};
        top.segment_count = 2;
        check_no_leak(rig, client, &top);
    }
    meddler.done = true;
    pthread_join(thread, NULL);
    sortd_client_free(client);
}

/* Offsets and counts -------------------------------------------------------------------------- */

/* A sort of u64 pairs whose offsets, or count, change under it. Each array has `count` words. */
struct meddled {
    uint64_t count;
    bool is_indirect;
    volatile uint64_t *control;
    uint64_t *keys;
    uint64_t *keys_out;
    uint64_t *indices;
    atomic_bool done;
};

#define MEDDLED_SEGMENTS 60

/* Each offset moves between its neighbours' places, and is now and then far out of bounds. */
static void *rewrite_bounds(void *argument)
{
    struct meddled *meddled = argument;
    uint64_t step = meddled->count / (MEDDLED_SEGMENTS + 1);

    for (uint64_t round = 0; !meddled->done; round++) {
        uint64_t word = random_word(round, 0);
        uint64_t index = round % (MEDDLED_SEGMENTS + 1);

        if (meddled->is_indirect)
            *(volatile uint32_t *)meddled->control = word % (meddled->count + step);
        else
            meddled->control[index] = word >> 56 ? index * step + word % step : word;
    }
    return NULL;
}

/* Whatever the daemon read, it wrote a start of the output, with each of those keys once. */
static void check_meddled(const struct meddled *meddled, bool was_refused)
{
    bool *seen = calloc(meddled->count, sizeof *seen);
    uint64_t written = 0;
    uint64_t faults = 0;

    ck_assert_ptr_nonnull(seen);
    while (written < meddled->count && meddled->indices[written] != UINT64_MAX)
        written++;
    ck_assert(meddled->is_indirect || written == (was_refused ? 0 : meddled->count));

    for (uint64_t i = 0; i < written; i++) {
        uint64_t position = meddled->indices[i] % written;

        faults += meddled->indices[i] >= written || seen[position];
        faults += meddled->keys_out[i] != meddled->keys[position];
        faults += meddled->is_indirect && i > 0 && meddled->keys_out[i - 1] > meddled->keys_out[i];
        seen[position] = true;
    }
    for (uint64_t i = written; i < meddled->count; i++)
        faults += (meddled->keys_out[i] & meddled->indices[i]) != UINT64_MAX;
    ck_assert_uint_eq(faults, 0);
    free(seen);
}

void meddle_with_bounds(struct rig *rig, uint64_t count, bool is_indirect)
{
    sortd_buffer *buffer = client_buffer(rig->client, SORTD_BUFFER_SHARED, 32 * count);
    uint64_t *words = sortd_buffer_data(buffer);
    struct meddled meddled = {
        count, is_indirect, words, words + count, words + 2 * count, words + 3 * count, false};
    sortd_job job = {
        sizeof job,
        SORTD_U64,
        count,
        .keys = {buffer, 8 * count, NULL},
        .keys_out = {buffer, 16 * count, NULL},
        .indices_out = {buffer, 24 * count, NULL},
        .index_size_bytes = 8,
        .segment_count = is_indirect ? 0 : MEDDLED_SEGMENTS,
    };
    pthread_t thread;

    (is_indirect ? &job.indirect_count : &job.segments)->buffer = buffer;
    for (uint64_t i = 0; i < count; i++)
        meddled.keys[i] = random_word(1, i) & ~LOW_BITS;
    ck_assert_int_eq(pthread_create(&thread, NULL, rewrite_bounds, &meddled), 0);
    for (unsigned round = 0; round < 20; round++) {
        meddling_poison(rig, count, SORTD_ALGORITHM_AUTO);
        memset(meddled.keys_out, 0xff, 16 * count);

        sortd_error result = sortd_run(rig->client, &job, NULL);

        ck_assert_msg(!result || (result == SORTD_E_INVALID && !is_indirect), "%s",
                      sortd_message(rig->client));
        check_meddled(&meddled, result);
    }
    meddled.done = true;
    pthread_join(thread, NULL);
}

#include "tests/sort/trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/util.h"
#include "tests/support/reference.h"

#define GUARD_BYTES UINT64_C(256)

enum role {
    ROLE_KEYS,
    ROLE_KEYS_OUT,
    ROLE_VALUES,
    ROLE_VALUES_OUT,
    ROLE_CONTROL, /* the offsets or the indirect count */
    ROLE_COUNT,
};

/* An array with its guards. */
struct region {
    uint32_t element_bytes; /* 0 if the job has no such array */
    enum place place;
    uint64_t count;
    uint64_t offset_bytes; /* of the first guard, in the place's buffer */
    uint64_t size_bytes;
    sortd_buffer *buffer;
    char *content; /* the array itself in ordinary memory; else what goes in and comes out */
    char *expected;
};

static const char *const role_names[ROLE_COUNT] = {"keys", "keys_out", "values", "payload out",
                                                   "control"};
static const char *const place_names[] = {"shared", "device", "memory", "exported"};

static const struct {
    const char *name;
    uint32_t size_bytes;
    bool is_argsort;
} payloads[PAYLOAD_COUNT] = {
    [PAYLOAD_NONE] = {"no payload", 0, false},
    [PAYLOAD_VALUES_4] = {"4-byte values", 4, false},
    [PAYLOAD_VALUES_8] = {"8-byte values", 8, false},
    [PAYLOAD_INDICES_4] = {"4-byte indices", 4, true},
    [PAYLOAD_INDICES_8] = {"8-byte indices", 8, true},
};

static void describe(const struct trial *trial, const struct region *regions, char *text,
                     size_t capacity)
{
    const struct order *order = &trial->order;
    int length = snprintf(
        text, capacity, "%s, %" PRIu64 " %s %s keys, %s, bits %u:%u, %s, seed %" PRIu64,
        sortd_algorithm_name(trial->algorithm), trial->count, keys_name(trial->distribution),
        sortd_key_type_name(order->type), order->descending ? "descending" : "ascending",
        order->bit_low, order->bit_high, payloads[trial->payload].name, trial->seed);

    if (trial->segments.offsets)
        length += snprintf(text + length, capacity - length, ", %" PRIu64 " segments (%s cut)",
                           trial->segments.count, segments_name(trial->cut));
    if (trial->is_top)
        length += snprintf(text + length, capacity - length, ", top %" PRIu64, trial->top_count);
    if (trial->is_indirect)
        length += snprintf(text + length, capacity - length, ", count %u", trial->indirect_count);
    if (trial->headroom)
        length +=
            snprintf(text + length, capacity - length, ", headroom %" PRIu64, trial->headroom);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (regions[role].element_bytes)
            length += snprintf(text + length, capacity - length, ", %s in %s", role_names[role],
                               place_names[regions[role].place]);
}

static uint64_t output_count(const struct trial *trial, uint64_t count)
{
    uint64_t results = trial->segments.offsets ? trial->segments.count : 1;

    return trial->is_top ? min_u64(min_u64(trial->top_count, count) * results, count) : count;
}

static void choose_regions(const struct trial *trial, struct region *regions)
{
    uint32_t key_bytes = key_size(trial->order.type);
    uint32_t value_bytes = payloads[trial->payload].size_bytes;
    bool is_argsort = payloads[trial->payload].is_argsort;
    uint64_t out_count = output_count(trial, trial->count);

    regions[ROLE_KEYS] = (struct region){key_bytes, trial->keys.from, .count = trial->count};
    if (trial->keys.apart)
        regions[ROLE_KEYS_OUT] = (struct region){key_bytes, trial->keys.to, .count = out_count};
    if (!is_argsort)
        regions[ROLE_VALUES] =
            (struct region){value_bytes, trial->values.from, .count = trial->count};
    if (is_argsort || trial->values.apart)
        regions[ROLE_VALUES_OUT] =
            (struct region){value_bytes, trial->values.to, .count = out_count};
    if (trial->segments.offsets)
        regions[ROLE_CONTROL] =
            (struct region){8, trial->control, .count = trial->segments.count + 1};
    if (trial->is_indirect)
        regions[ROLE_CONTROL] = (struct region){4, trial->control, .count = 1};
}

/* Gives each region its offset, its buffer, and random bytes throughout. */
static void lay_out(struct rig *rig, const struct trial *trial, struct region *regions)
{
    uint64_t end_bytes = 0;

    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct region *region = &regions[role];
        uint64_t word = random_word(~trial->seed, role);

        if (!region->element_bytes)
            continue;
        region->offset_bytes = round_up(end_bytes, GUARD_BYTES) + word % 4 * region->element_bytes;
        region->size_bytes = region->count * region->element_bytes + 2 * GUARD_BYTES;
        region->content = malloc(region->size_bytes);
        region->expected = malloc(region->size_bytes);
        ck_assert(region->content && region->expected);
        keys_generate(region->content, SORTD_U32, region->size_bytes / 4, KEYS_UNIFORM, word);
        end_bytes = region->offset_bytes + region->size_bytes;
        end_bytes += trial->headroom * region->element_bytes;
    }
    for (struct region *region = regions; region < regions + ROLE_COUNT; region++) {
        bool on_device = region->place == PLACE_DEVICE;

        if (region->element_bytes && region->place == PLACE_EXPORTED)
            region->buffer = rig_exported_buffer(rig, end_bytes);
        else if (region->element_bytes && region->place != PLACE_MEMORY)
            region->buffer =
                rig_buffer(rig, on_device ? SORTD_BUFFER_DEVICE : SORTD_BUFFER_SHARED, end_bytes);
    }
}

static void write_inputs(const struct trial *trial, struct region *regions)
{
    struct region *control = &regions[ROLE_CONTROL];

    keys_generate(regions[ROLE_KEYS].content + GUARD_BYTES, trial->order.type, trial->count,
                  trial->distribution, trial->seed);
    if (trial->segments.offsets)
        memcpy(control->content + GUARD_BYTES, trial->segments.offsets, control->count * 8);
    if (trial->is_indirect)
        element_set(control->content + GUARD_BYTES, 4, 0, trial->indirect_count);
    for (struct region *region = regions; region < regions + ROLE_COUNT; region++)
        if (region->element_bytes)
            memcpy(region->expected, region->content, region->size_bytes);
}

static void expect_gathered(struct region *output, const struct region *input,
                            const uint64_t *positions, uint64_t count)
{
    uint32_t size_bytes = input->element_bytes;
    void *gathered = reference_gather(input->content + GUARD_BYTES, size_bytes, positions, count);

    memcpy(output->expected + GUARD_BYTES, gathered, count * size_bytes);
    free(gathered);
}

/* Returns how many elements of each output are written. */
static uint64_t expect(const struct trial *trial, struct region *regions)
{
    struct region *keys = &regions[ROLE_KEYS];
    struct region *values = &regions[ROLE_VALUES];
    struct region *values_out = &regions[ROLE_VALUES_OUT];
    bool is_argsort = payloads[trial->payload].is_argsort;
    uint64_t sorted_count =
        min_u64(trial->count, trial->is_indirect ? trial->indirect_count : UINT64_MAX);
    uint64_t top_count = trial->is_top ? min_u64(trial->top_count, sorted_count) : UINT64_MAX;
    uint64_t *positions = reference_argsort_in(&trial->order, keys->content + GUARD_BYTES,
                                               sorted_count, trial->segments);
    uint64_t *indices = calloc(max_u64(sorted_count, 1), sizeof *indices);

    ck_assert_ptr_nonnull(indices);
    memcpy(indices, positions, sorted_count * sizeof *indices);
    reference_select(indices, sorted_count, trial->segments, top_count, trial->in_segment);

    uint64_t count = reference_select(positions, sorted_count, trial->segments, top_count, false);

    if (trial->keys.apart || !is_argsort)
        expect_gathered(trial->keys.apart ? &regions[ROLE_KEYS_OUT] : keys, keys, positions, count);
    if (values->element_bytes)
        expect_gathered(trial->values.apart ? values_out : values, values, positions, count);
    for (uint64_t i = 0; is_argsort && i < count; i++)
        element_set(values_out->expected + GUARD_BYTES, values_out->element_bytes, i, indices[i]);
    free(indices);
    free(positions);
    return count;
}

static sortd_array array_of(const struct region *region)
{
    if (region->buffer)
        return (sortd_array){region->buffer, region->offset_bytes + GUARD_BYTES, NULL};
    return (sortd_array){.memory = region->content ? region->content + GUARD_BYTES : NULL};
}

static sortd_job job_of(const struct trial *trial, const struct region *regions)
{
    sortd_job job = {
        sizeof job,
        .key_type = trial->order.type,
        .count = trial->count,
        .flags = (trial->order.descending ? SORTD_DESCENDING : 0) | (trial->is_top ? SORTD_TOP : 0),
        .algorithm = trial->algorithm,
        .bit_low = trial->order.bit_low,
        .bit_high = trial->order.bit_high,
        .keys = array_of(&regions[ROLE_KEYS]),
        .keys_out = array_of(&regions[ROLE_KEYS_OUT]),
        .segment_count = trial->segments.count,
        .top_count = trial->top_count,
    };

    if (payloads[trial->payload].is_argsort) {
        job.indices_out = array_of(&regions[ROLE_VALUES_OUT]);
        job.index_size_bytes = payloads[trial->payload].size_bytes;
        job.flags |= trial->in_segment ? SORTD_INDICES_IN_SEGMENT : 0;
    } else {
        job.values = array_of(&regions[ROLE_VALUES]);
        job.values_out = array_of(&regions[ROLE_VALUES_OUT]);
        job.value_size_bytes = payloads[trial->payload].size_bytes;
    }
    *(trial->is_indirect ? &job.indirect_count : &job.segments) = array_of(&regions[ROLE_CONTROL]);

    /* A top-k is in place only where it says so. */
    if (trial->is_top && !trial->keys.apart && !job.index_size_bytes)
        job.keys_out = job.keys;
    if (trial->is_top && !trial->values.apart)
        job.values_out = job.values;
    return job;
}

/* Elements are numbered from the array's start, so the guards lie below 0 and from the count up. */
static void compare(const struct region *region, const char *name, const char *description)
{
    uint32_t size_bytes = region->element_bytes;
    uint64_t first = 0;
    uint64_t wrong = 0;

    for (uint64_t i = region->size_bytes / size_bytes; i-- > 0;) {
        if (element_get(region->content, size_bytes, i) !=
            element_get(region->expected, size_bytes, i)) {
            first = i;
            wrong++;
        }
    }
    ck_assert_msg(!wrong,
                  "%s: %s[%" PRId64 "] is %#" PRIx64 ", not %#" PRIx64 " (%" PRIu64 " wrong)",
                  description, name, (int64_t)(first - GUARD_BYTES / size_bytes),
                  element_get(region->content, size_bytes, first),
                  element_get(region->expected, size_bytes, first), wrong);
}

static sortd_reservation *reserve(struct rig *rig, sortd_job largest, uint64_t headroom)
{
    sortd_reservation *reservation;

    largest.count += headroom;
    assert_ok(rig->client, sortd_reserve(rig->client, &largest, &reservation));
    return reservation;
}

static sortd_outcome run_job(struct rig *rig, const struct trial *trial, sortd_job job,
                             const char *description)
{
    sortd_outcome outcome = {.struct_size = sizeof outcome};
    sortd_error result = sortd_run(rig->client, &job, &outcome);
    const char *message = result ? sortd_message(rig->client) : "no error";

    if (trial->refusal) {
        ck_assert_msg(result == SORTD_E_INVALID && strstr(message, trial->refusal),
                      "%s: \"%s\", not \"%s\"", description, message, trial->refusal);
        return outcome;
    }
    if (trial->failure) {
        ck_assert_msg(result == trial->failure, "%s: \"%s\", not %s", description, message,
                      sortd_error_name(trial->failure));
        return outcome;
    }
    if (result)
        ck_abort_msg("%s: %s\n%.2000s", description, message, process_log(rig->daemon));
    ck_assert_msg(!trial->algorithm || outcome.algorithm == trial->algorithm, "%s: %s ran instead",
                  description, sortd_algorithm_name(outcome.algorithm));
    return outcome;
}

/* Once any cut has become offsets. */
static sortd_outcome run_and_compare(struct rig *rig, const struct trial *trial)
{
    struct region regions[ROLE_COUNT] = {0};
    char description[384];

    choose_regions(trial, regions);
    describe(trial, regions, description, sizeof description);
    lay_out(rig, trial, regions);
    write_inputs(trial, regions);

    uint64_t written = trial->refusal || trial->failure ? 0 : expect(trial, regions);

    for (const struct region *region = regions; region < regions + ROLE_COUNT; region++)
        if (region->buffer)
            assert_ok(rig->client, sortd_buffer_write(region->buffer, region->offset_bytes,
                                                      region->content, region->size_bytes));

    sortd_job job = job_of(trial, regions);

    job.reservation = trial->headroom ? reserve(rig, job, trial->headroom) : NULL;

    sortd_outcome outcome = run_job(rig, trial, job, description);

    sortd_reservation_free(job.reservation);
    ck_assert_uint_eq(outcome.output_count, trial->is_top && trial->segments.offsets ? written : 0);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct region *region = &regions[role];

        if (region->buffer)
            assert_ok(rig->client, sortd_buffer_read(region->buffer, region->offset_bytes,
                                                     region->content, region->size_bytes));
        if (region->element_bytes && !(trial->failure && region->place == PLACE_DEVICE))
            compare(region, role_names[role], description);
        free(region->content);
        free(region->expected);
    }
    return outcome;
}

sortd_outcome trial_run(struct rig *rig, const struct trial *trial)
{
    struct segments drawn = segments_generate(trial->cut, trial->count, trial->seed);
    struct trial complete = *trial;

    if (drawn.offsets)
        complete.segments = drawn;

    sortd_outcome outcome = run_and_compare(rig, &complete);

    free(drawn.offsets);
    return outcome;
}

/* By a hash, since counting would repeat with the same period as a sweep's own loops. */
static void run_one_in(uint64_t every, struct rig *rig, const struct trial *trial)
{
    const char *text = getenv("SORTD_TEST_SEED");
    uint64_t seed = random_word(text ? strtoull(text, NULL, 16) : 0, 0);

    if (random_word(seed + trial->seed + trial->count, 20 + trial->algorithm) % every == 0)
        trial_run(rig, trial);
}

static bool is_on_gpu(const struct rig *rig)
{
    return sortd_client_backend(rig->client) == SORTD_BACKEND_GPU;
}

static void run_algorithms(struct rig *rig, struct trial trial, uint64_t every)
{
    FOR_EACH_ALGORITHM (trial.algorithm, rig)
        run_one_in(every, rig, &trial);

    /* Left to choose, the GPU has a way of its own with small jobs. */
    trial.algorithm = SORTD_ALGORITHM_AUTO;
    if (is_on_gpu(rig))
        run_one_in(every, rig, &trial);
}

void trial_run_each(struct rig *rig, struct trial trial)
{
    run_algorithms(rig, trial, 1);
}

void trial_sweep(struct rig *rig, struct trial trial)
{
    const char *every = getenv("SORTD_TEST_EVERY");

    rig->has_swept = true;
    run_algorithms(rig, trial, every && is_on_gpu(rig) ? max_u64(strtoull(every, NULL, 10), 1) : 1);
}

static struct route draw_route(uint64_t word, unsigned place_count)
{
    return (struct route){(word >> 8) % place_count, (word >> 32) % place_count, word & 1};
}

void trial_vary(struct trial *trial)
{
    uint64_t seed = ++trial->seed;
    unsigned place_count = random_word(seed, 10) & 1 ? PLACE_COUNT : 1;

    trial->keys = draw_route(random_word(seed, 11), place_count);
    trial->values = draw_route(random_word(seed, 12), place_count);
    trial->control = random_word(seed, 15) % place_count;
}

void trial_sample(struct rig *rig, sortd_key_type type, enum payload payload, uint64_t count)
{
    struct trial trial = {.order.type = type, .payload = payload, .seed = count * type + payload};

    for (; trial.distribution < KEYS_DISTRIBUTION_COUNT; trial.distribution++) {
        trial_vary(&trial);
        trial.order.descending = random_word(trial.seed, 13) & 1;
        trial.count = count + random_word(trial.seed, 14) % (count / 2);
        trial_sweep(rig, trial);
    }
}

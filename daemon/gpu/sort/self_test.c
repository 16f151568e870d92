#include "daemon/gpu/sort/self_test.h"

#include "daemon/gpu/sort/execute.h"
#include "daemon/gpu/sort/operations/operations.h"
#include "daemon/gpu/sort/test_job.h"
#include "daemon/util.h"

#define NO_TRIAL .trial_from = UINT32_MAX
#define ONE_PASS .coarse_passes = 1
#define SPLITS(bits) .always_splits = true, .split_bits = (bits)

/* So many that a third of them make an oversize bucket. */
#define OVERSIZE_CHUNKS (3 * (MAX_PIECES + 1))

/* So many that the splitters come from several samples. */
#define LARGE_SAMPLE_CHUNKS 100

/* Every method but the sample sort takes the first two, onesweep three, and hybrid all. */
static const struct test_round rounds[] = {
    {TEST_KEYS_PAIRS, .is_typical = true, .switches = {ONE_PASS, NO_TRIAL}},
    {TEST_KEYS_CROWDED, OVERSIZE_CHUNKS, .is_descending = true, .addresses_host = true,
     .cuts_dispatches = true, .switches = {ONE_PASS, .recounts = true}},
    {TEST_KEYS_SPARSE_BITS, .switches = {NO_TRIAL, .recounts = true}},
    {TEST_KEYS_CLUSTERS, .switches = {.coarse_passes = 2}},
    {TEST_KEYS_FALLING, .addresses_host = true, .switches = {ONE_PASS, NO_TRIAL}},
    {TEST_KEYS_FALLING_IN_THREES, .switches = {ONE_PASS, NO_TRIAL}},
    {TEST_KEYS_RUNS, .switches = {ONE_PASS, NO_TRIAL}},
};

#define COMMON_ROUNDS 2
#define ONESWEEP_ROUNDS 3

static const struct test_round splitting_rounds[] = {
    {TEST_KEYS_PAIRS, .is_typical = true, .switches = {SPLITS(1), NO_TRIAL}},
    {TEST_KEYS_CROWDED, .is_descending = true, .addresses_host = true, .cuts_dispatches = true,
     .switches = {SPLITS(2)}},
    {TEST_KEYS_HALF_EQUAL, LARGE_SAMPLE_CHUNKS, .addresses_host = true,
     .switches = {SPLITS(3), .splits_finely = true}},
    {TEST_KEYS_CLUSTERS, OVERSIZE_CHUNKS * 2, .switches = {SPLITS(1), NO_TRIAL}},
    {TEST_KEYS_RUNS, .switches = {SPLITS(2), NO_TRIAL}},
};

static const struct test_round short_segments_round = {TEST_KEYS_PAIRS, .addresses_host = true,
                                                       .has_short_segments = true};

struct self_test {
    struct lane *lane;
    struct memory_pool *pool;
    struct test_job test;
    struct plan plan;
    struct allocation *arrays;
    struct buffer scratch;
};

/* The job brings its own scratch, so that it never waits for memory and counts against no limit. */
static bool self_test_init(struct self_test *self, const struct plan *path,
                           const struct test_round *round, struct error *error)
{
    const struct tuning *tuning = self->lane->tuning;
    struct job *job = &self->test.job;

    test_job_init(&self->test, path, tuning, round);
    self->plan = plan_of(job, path->set, path->method, operation_of(job), tuning);
    self->plan.avoids_reduce_scan = path->avoids_reduce_scan;
    self->plan.switches = round->switches;
    self->plan.switches.dispatch_keys =
        min_u64(tuning->submission_keys, round->cuts_dispatches ? job->count / 2 : UINT32_MAX);
    self->plan.addresses_host = round->addresses_host;
    self->plan.min_overlap_bytes = round->is_typical ? 0 : UINT64_MAX;

    self->scratch = (struct buffer){BUFFER_DEVICE, .size_bytes = plan_packed_bytes(&self->plan)};
    self->arrays = allocation_new_staging(self->lane->device, self->test.buffer.size_bytes, error);
    if (!self->arrays)
        return false;
    self->test.buffer.host = self->arrays->host;
    self->test.buffer.attachment = self->arrays;
    test_job_fill(&self->test, path, round);

    self->scratch.attachment =
        allocation_new_local(self->lane->device, self->scratch.size_bytes, error);
    job->scratch = (struct array){&self->scratch, 0, self->scratch.size_bytes};
    return self->scratch.attachment != NULL;
}

static void self_test_deinit(struct self_test *self)
{
    allocation_free(self->scratch.attachment);
    allocation_free(self->arrays);
}

static bool run(struct self_test *self, struct error *error)
{
    const struct job *job = &self->test.job;
    struct outcome outcome = {0};

    return execute_jobs(self->lane, &job, &self->plan, 1, self->pool, &outcome, error);
}

static bool run_round(struct pipelines *pipelines, const struct plan *path,
                      const struct test_round *round, struct shared_lane *lane,
                      struct memory_pool *pool, struct error *error)
{
    struct self_test self = {&lane->lane, .pool = pool};
    bool passed = self_test_init(&self, path, round, error) &&
                  pipelines_build(pipelines, path->set, self.plan.kernels, error);

    pthread_mutex_lock(&lane->lock);
    passed = passed && run(&self, error);
    pthread_mutex_unlock(&lane->lock);
    passed = passed && test_job_check(&self.test, error);
    self_test_deinit(&self);
    return passed;
}

static size_t round_count(const struct method *method)
{
    if (method == &splitting_hybrid_method)
        return ARRAY_LENGTH(splitting_rounds);
    if (method == &onesweep_method)
        return ONESWEEP_ROUNDS;
    return method == &hybrid_method ? ARRAY_LENGTH(rounds) : COMMON_ROUNDS;
}

_Static_assert(OPERATIONS *METHODS <= 32, "tested_paths has a bit for each path");

static bool test_once(struct pipelines *pipelines, const struct plan *plan,
                      struct shared_lane *lane, struct memory_pool *pool, struct error *error)
{
    uint32_t bit = 1U << (plan->operation->id * METHODS + plan->method->id);
    bool splits = plan->method == &splitting_hybrid_method;

    if (lane->lane.tuning->self_test == SELF_TEST_OFF || plan->set->tested_paths & bit)
        return true;
    for (size_t i = 0; i < round_count(plan->method); i++) {
        if (!run_round(pipelines, plan, splits ? &splitting_rounds[i] : &rounds[i], lane, pool,
                       error))
            return false;
    }
    if (plan->operation == &segments_operation &&
        !run_round(pipelines, plan, &short_segments_round, lane, pool, error))
        return false;
    plan->set->tested_paths |= bit;
    return true;
}

/* A job that may take the sample sort may also take the linear map, so both are tested. */
bool self_test_path(struct pipelines *pipelines, const struct plan *plan, struct shared_lane *lane,
                    struct memory_pool *pool, struct error *error)
{
    struct plan linear = *plan;

    if (plan->method == &splitting_hybrid_method)
        linear.method = &hybrid_method;
    return test_once(pipelines, &linear, lane, pool, error) &&
           test_once(pipelines, plan, lane, pool, error);
}

/* Each thread of the probe writes a key of 1 if its subgroup is as the kernels expect. */
static bool probe_subgroups(struct pipelines *pipelines, struct pipeline_set *set,
                            struct lane *lane, struct error *error)
{
    struct dispatch_list list = {lane->tuning, set, .dispatches = lane->dispatches[0]};
    struct dispatch_list *lists = &list;
    struct command_stream *stream = &lane->quick;
    const uint64_t *keys = lane->readback->host;
    bool works = lane->tuning->self_test != SELF_TEST_FAILING;

    list.push = (Push){.buffers.to.keys = lane->readback->address, .all_ones = UINT32_MAX};
    dispatch_list_add(&list, KERNEL_SUBGROUP_PROBE, 1);
    if (!pipelines_build(pipelines, set, KERNEL_BIT(KERNEL_SUBGROUP_PROBE), error) ||
        !stream_begin(stream, error))
        return false;

    gpu_timer_reset(&lane->timer);
    if (!dispatch_lists_record(&lists, 1, stream, &lane->timer, error))
        return lane_abandon(lane, error);
    stream_barrier(stream, SCOPE_KERNEL, SCOPE_HOST);
    if (!stream_submit(stream, error) || !stream_drain(stream, error))
        return lane_abandon(lane, error);

    for (uint32_t thread = 0; thread < set->helper_workgroup; thread++)
        works &= keys[thread] == 1;
    return works ||
           error_set(error, ERROR_VERIFY_FAILED, "subgroups do not work as the driver says");
}

/* The probe comes first: with broken subgroups, a sort may write anywhere and lose the device. */
bool self_test_at_start(struct pipelines *pipelines, struct shared_lane *lane,
                        struct memory_pool *pool, struct error *error)
{
    static const struct method *const methods[] = {&one_block_method, &reduce_scan_method,
                                                   &onesweep_method, &hybrid_method};
    static const struct job argsort = {.key_type = KEY_U64, .value_size_bytes = 4};
    const struct tuning *tuning = lane->lane.tuning;
    struct plan path = {.set = pipelines_for_job(pipelines, &argsort),
                        .operation = &sort_operation};

    if (tuning->self_test != SELF_TEST_OFF && tuning->subgroups &&
        !probe_subgroups(pipelines, path.set, &lane->lane, error))
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(methods); i++) {
        path.method = methods[i];
        if ((tuning->chained || !algorithm_needs_subgroups(path.method->algorithm)) &&
            !self_test_path(pipelines, &path, lane, pool, error))
            return false;
    }
    return true;
}

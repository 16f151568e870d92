#include "daemon/gpu/tuning_setup.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/gpu/tuning_table.h"
#include "daemon/log.h"
#include "daemon/util.h"
#include "shaders/abi.h"

#define PER_FORMAT(field) #field, offsetof(struct tile_sizes, field), true
#define GLOBAL(field) #field, offsetof(struct tuning, field), false

static const struct tune_key {
    const char *name;
    size_t offset;
    bool is_per_format;
    uint32_t min;
    uint32_t max;
    const char *meaning;
} keys[] = {
    {PER_FORMAT(workgroup), 4, 65536, "threads to a workgroup of a radix pass"},
    {PER_FORMAT(keys_per_thread), 1, 1024, "keys to each of those threads"},
    {GLOBAL(digit_bits), MIN_DIGIT_BITS, MAX_DIGIT_BITS, "bits that a pass sorts by"},
    {PER_FORMAT(finish_workgroup), 4, 65536, "threads that sort a bucket in shared memory"},
    {PER_FORMAT(finish_keys_per_thread), 1, 1024, "keys to each of those threads"},
    {PER_FORMAT(scan_keys_per_thread), 1, 1024, "keys to each thread of a reduce-scan pass"},
    {GLOBAL(scan_bits), 1, 8, "bits that a reduce-scan pass sorts by"},
    {GLOBAL(portable_workgroup), PORTABLE_LANES, 1024,
     "threads of the kernels that use no subgroups"},
    {GLOBAL(subgroups), 0, 1, "0 takes the portable tier, with no subgroup operations"},
    {GLOBAL(subgroup_size), 4, 128, "lanes to a subgroup, where the device has a choice"},
    {GLOBAL(chained), 0, 1, "1 lets auto take onesweep and hybrid"},
    {PER_FORMAT(hybrid_from), 0, UINT32_MAX, "keys from which auto takes hybrid"},
    {PER_FORMAT(splitters_from), 0, UINT32_MAX, "keys from which hybrid may split; 0 for never"},
    {GLOBAL(trial_from), 0, UINT32_MAX, "keys from which hybrid tries bins on a few chunks"},
    {GLOBAL(packing_from), 0, UINT32_MAX, "keys from which passes skip any bits that never vary"},
    {GLOBAL(gpu_from), 0, UINT32_MAX, "keys from which auto takes the GPU"},
    {GLOBAL(few_chunks), 0, 256, "chunks up to which auto makes no global pass"},
    {GLOBAL(slice_bytes), 4096, 1 << 30, "bytes to a slice of a transfer"},
    {GLOBAL(inline_bytes), 0, 1 << 30, "bytes up to which copies go with the kernels"},
    {GLOBAL(direct_access), 0, 2, "1 lets kernels read and write small shared arrays, 2 any"},
    {GLOBAL(spin_us), 0, 1000000, "microseconds of polling the GPU before sleeping"},
    {GLOBAL(plans), 1, 4096, "plans in the cache"},
    {GLOBAL(submission_keys), 0, UINT32_MAX, "keys that a submission's kernels take; 0 for any"},
    {GLOBAL(end_markers), 0, 1, "1 checks that each submission ran to its end"},
    {GLOBAL(polls), 0, 4096, "looks at a late tile before counting it afresh"},
    {GLOBAL(import), 0, 1, "0 copies shared buffers through staging memory"},
    {GLOBAL(hybrid_passes), 0, 8, "hybrid's global passes; 0 lets the keys decide"},
    {GLOBAL(always_split), 0, 1, "1 takes the sample sort wherever hybrid may"},
    {GLOBAL(split_bits), 1, MAX_SPLIT_BITS, "log2 of the most buckets that it cuts one into"},
    {GLOBAL(max_groups), 1, INT32_MAX, "workgroups to a row of a dispatch"},
    {GLOBAL(profile), 0, 1, "1 logs each kernel's time and registers"},
    {GLOBAL(self_test), 0, SELF_TEST_FAILING, "0 skips the self-test, and 2 makes it fail"},
    {GLOBAL(trace), 0, 1, "1 logs each path that jobs take, once"},
    {GLOBAL(corrupt), 0, CORRUPT_VALUE, "spoils results: 1 their order, 2 a key, 3 a payload"},
    {GLOBAL(corrupt_algorithms), 0, 15,
     "of onesweep (1), hybrid (2), reduce-scan (4), bitonic (8)"},
    {GLOBAL(corrupt_operations), 0, 15, "in sorts (1), segments (2), top-k (4), their top (8)"},
};

static void set_key(struct tuning *tuning, const struct tune_key *key, uint32_t value)
{
    if (!key->is_per_format) {
        memcpy((char *)tuning + key->offset, &value, sizeof value);
        return;
    }
    for (unsigned i = 0; i < RECORD_FORMATS; i++)
        memcpy((char *)&tuning->sizes[i] + key->offset, &value, sizeof value);
}

bool tuning_override(struct tuning *tuning, const char *override, struct error *error)
{
    size_t length = strcspn(override, "=");

    for (const struct tune_key *key = keys; key < keys + ARRAY_LENGTH(keys); key++) {
        if (strlen(key->name) != length || strncmp(key->name, override, length) != 0)
            continue;

        const char *text = override + length + (override[length] == '=');
        char *end;
        long long value = strtoll(text, &end, 10);
        if (end == text || *end != '\0' || value < key->min || value > key->max)
            return error_set(error, ERROR_INVALID,
                             "--tune %s: %s takes a number from %" PRIu32 " to %" PRIu32, override,
                             key->name, key->min, key->max);
        set_key(tuning, key, value);
        return true;
    }
    return error_set(error, ERROR_INVALID, "--tune %s: unknown key; --help lists them", override);
}

void tuning_print_keys(FILE *stream)
{
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        fprintf(stream, "  %-24s%s\n", keys[i].name, keys[i].meaning);
}

static bool check_workgroup(const char *name, uint32_t threads, uint32_t lanes,
                            const struct tuning *tuning, struct error *error)
{
    if (threads > tuning->max_threads)
        return error_set(error, ERROR_INVALID,
                         "--tune: %s=%" PRIu32 " is over the device's limit of %" PRIu32
                         " threads to a workgroup",
                         name, threads, tuning->max_threads);
    if (threads % lanes != 0)
        return error_set(error, ERROR_INVALID,
                         "--tune: %s=%" PRIu32 " is not a multiple of the subgroup size, %" PRIu32,
                         name, threads, lanes);
    return true;
}

static uint64_t shared_bytes(uint64_t words, uint64_t subgroups)
{
    return 4 * (words + subgroups * SPARE_WORDS_PER_SUBGROUP + SPARE_WORDS);
}

static bool check_shared(const char *culprits, uint64_t words, uint64_t subgroups,
                         const struct physical_device *physical, struct error *error)
{
    uint64_t size_bytes = shared_bytes(words, subgroups);
    uint32_t limit_bytes = physical->properties.limits.maxComputeSharedMemorySize;

    if (size_bytes <= limit_bytes)
        return true;
    return error_set(error, ERROR_INVALID,
                     "--tune: %s would take %" PRIu64
                     " bytes of shared memory, and the device's limit is %" PRIu32,
                     culprits, size_bytes, limit_bytes);
}

/* The sizes are those of the shared arrays in pass.glsl, histogram.glsl and shaders/block_sort. */
static bool check_sizes(const struct tuning *tuning, struct record_format format,
                        const struct physical_device *physical, struct error *error)
{
    const struct tile_sizes *sizes = &tuning->sizes[format_index(format)];
    uint64_t radix = UINT64_C(1) << tuning->digit_bits;
    uint64_t digits = divide_up(8 * (uint64_t)format.key_bytes, tuning->digit_bits);
    uint64_t subgroups = sizes->workgroup / tuning->subgroup_size;
    uint64_t finish_subgroups = sizes->finish_workgroup / tuning->subgroup_size;
    uint64_t tile_words = pass_tile_keys(sizes) * max_u64(format.key_bytes, format.value_bytes) / 4;
    uint64_t capacity = chunk_capacity(sizes);

    if (!check_workgroup("workgroup", sizes->workgroup, tuning->subgroup_size, tuning, error) ||
        !check_workgroup("finish_workgroup", sizes->finish_workgroup, tuning->subgroup_size, tuning,
                         error) ||
        !check_shared("workgroup, keys_per_thread and digit_bits",
                      tile_words + (subgroups + 1) * radix, subgroups, physical, error) ||
        !check_shared("digit_bits", min_u64((2 * digits - 1) * radix, MAX_BINS), 0, physical,
                      error) ||
        !check_shared("finish_workgroup and finish_keys_per_thread",
                      max_u64(2 * (capacity + sizes->finish_keys_per_thread + 1),
                              capacity + (finish_subgroups << LOCAL_DIGIT_BITS)),
                      finish_subgroups, physical, error))
        return false;
    if (pass_tile_keys(sizes) > MAX_TILE || capacity > MAX_CAPACITY)
        return error_set(error, ERROR_INVALID,
                         "--tune: the kernels' limit is %u keys to a pass's workgroup, and %u to "
                         "a finishing one",
                         MAX_TILE, MAX_CAPACITY);
    return true;
}

/* The sizes are those in downsweep.glsl. Both tiers must fit: the self-test may change tier. */
static bool check_scan(const struct tuning *tuning, struct record_format format,
                       const struct physical_device *physical, struct error *error)
{
    const char *culprits = "workgroup, scan_keys_per_thread and scan_bits";
    const struct tile_sizes *sizes = &tuning->sizes[format_index(format)];
    uint64_t radix = UINT64_C(1) << tuning->scan_bits;
    uint64_t thread_words =
        sizes->scan_keys_per_thread * max_u64(format.key_bytes, format.value_bytes) / 4;
    uint64_t subgroups = sizes->workgroup / tuning->subgroup_size;
    uint64_t threads = tuning->portable_workgroup;
    uint64_t counters = threads / PORTABLE_LANES * radix;

    return check_shared(culprits, sizes->workgroup * thread_words + (subgroups + 1) * radix,
                        subgroups, physical, error) &&
           check_shared(culprits,
                        max_u64(threads * thread_words, counters) + counters + radix + threads,
                        threads / PORTABLE_LANES, physical, error);
}

/* Of the other portable kernels, filter_top.comp takes the most: items, two bitmaps and a scan. */
static bool check_portable(const struct tuning *tuning, const struct physical_device *physical,
                           struct error *error)
{
    uint64_t threads = tuning->portable_workgroup;
    uint64_t words = 2 * (threads + 1) * FILTER_GROUPS_PER_THREAD + 2 +
                     2 * threads * STREAM_KEYS_PER_THREAD / 32 + threads;

    return check_workgroup("portable_workgroup", threads, PORTABLE_LANES, tuning, error) &&
           check_shared("portable_workgroup", words, threads / PORTABLE_LANES, physical, error);
}

/* The sizes are those in partition.comp. A tile that is too large for it gets no sample sort. */
static bool partition_fits(const struct tuning *tuning, struct record_format format,
                           const struct physical_device *physical)
{
    const struct tile_sizes *sizes = &tuning->sizes[format_index(format)];
    uint64_t tile = pass_tile_keys(sizes);
    uint64_t subgroups = sizes->workgroup / tuning->subgroup_size;
    uint64_t words = tile * max_u64(format.key_bytes, format.value_bytes) / 4 +
                     subgroups * MAX_CHILDREN + 2 * divide_up(tile, 32);

    return shared_bytes(words, subgroups) <= physical->properties.limits.maxComputeSharedMemorySize;
}

static bool check_subgroup_size(uint32_t lanes, const struct physical_device *physical,
                                struct error *error)
{
    if (lanes >= physical->min_subgroup_size && lanes <= physical->max_subgroup_size &&
        (lanes & (lanes - 1)) == 0)
        return true;
    return error_set(error, ERROR_INVALID,
                     "--tune: subgroup_size=%" PRIu32 " is not a power of two from %" PRIu32
                     " to %" PRIu32 ", as the device needs",
                     lanes, physical->min_subgroup_size, physical->max_subgroup_size);
}

/* Works out max_threads, and checks that the device can hold all of the tuning. */
static bool fit(struct tuning *tuning, const struct physical_device *physical, struct error *error)
{
    tuning->max_threads = physical->max_threads;
    if (physical->max_subgroups)
        tuning->max_threads = min_u64(physical->max_threads,
                                      (uint64_t)physical->max_subgroups * tuning->subgroup_size);
    if (!check_subgroup_size(tuning->subgroup_size, physical, error) ||
        !check_portable(tuning, physical, error))
        return false;

    for (unsigned i = 0; i < RECORD_FORMATS; i++) {
        if (!check_sizes(tuning, format_at(i), physical, error) ||
            !check_scan(tuning, format_at(i), physical, error))
            return false;
        if (!partition_fits(tuning, format_at(i), physical))
            tuning->sizes[i].splitters_from = 0;
    }
    return true;
}

void tuning_make_portable(struct tuning *tuning)
{
    tuning->subgroups = 0;
    tuning->chained = 0;
}

bool tuning_init(struct tuning *tuning, const struct physical_device *physical,
                 const char *const *overrides, size_t override_count, struct error *error)
{
    struct error ignored;

    *tuning = tuning_table_row(physical);
    if (!fit(tuning, physical, &ignored))
        *tuning = tuning_table_fallback(physical);
    for (size_t i = 0; i < override_count; i++) {
        if (!tuning_override(tuning, overrides[i], error))
            return false;
    }
    if (!tuning->subgroups || !physical->has_subgroups)
        tuning_make_portable(tuning);
    tuning->inline_bytes = min_u64(tuning->inline_bytes, tuning->slice_bytes);
    tuning->import = tuning->import && physical->imports_host_memory;
    tuning->max_groups =
        min_u64(tuning->max_groups, physical->properties.limits.maxComputeWorkGroupCount[0]);
    return fit(tuning, physical, error);
}

uint64_t tuning_max_keys(const struct tuning *tuning, const struct tile_sizes *sizes)
{
    uint64_t groups = (uint64_t)tuning->max_groups * VULKAN_MIN_GRID_ROWS;

    /* A window may hold three chunks, and any segment that is not tiny may have a workgroup. */
    uint64_t group_keys =
        min_u64(min_u64(pass_tile_keys(sizes), window_keys(sizes) / 3), TINY_SEGMENT);

    return min_u64(groups * group_keys, MAX_KEYS);
}

void tuning_log(const struct tuning *tuning)
{
    log_info("tuning made for %s; auto takes %s", tuning->hardware,
             tuning->chained     ? "onesweep and hybrid"
             : tuning->subgroups ? "reduce-scan"
                                 : "reduce-scan, on the portable tier");
    log_info("subgroups of %" PRIu32 "; results are %s", tuning->subgroup_size,
             tuning->verify ? "verified" : "not verified");
    for (uint32_t key_bytes = 4; key_bytes <= 8; key_bytes += 4) {
        for (uint32_t value_bytes = 0; value_bytes <= 4; value_bytes += 4) {
            struct record_format format = {key_bytes, false, value_bytes};
            const struct tile_sizes *sizes = &tuning->sizes[format_index(format)];

            log_info("tuning for %" PRIu32 "-bit keys%s: tile %" PRIu32 ", finish %" PRIu32
                     ", scan %" PRIu32,
                     8 * key_bytes, value_bytes ? " with values" : "", pass_tile_keys(sizes),
                     chunk_capacity(sizes), tuning_scan_tile(tuning, sizes));
        }
    }
}

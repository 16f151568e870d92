#include "daemon/gpu/tuning.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/log.h"
#include "daemon/util.h"
#include "shaders/abi.h"

#define PROMISED_GRID_ROWS 65535
#define PROMISED_WORKGROUP 128

/* What no device has had reason to change. */
#define COMMON_SETTINGS                                                                 \
    .subgroups = 1, .scan_bits = 8, .plans = 256, .import = 1, .max_groups = INT32_MAX, \
    .self_test = SELF_TEST_ON

/*
 * A row serves its vendor's devices that can hold it. docs/performance.md has the method.
 *
 * On NVIDIA, two workgroups of 256 share a multiprocessor only while a kernel stays within 128
 * registers, and one that does not is 40% slower or worse. The crossovers of floats and of 8-byte
 * payloads, and the shapes that have both, are inferred from their neighbours and not measured.
 * Of reduce-scan's depths, in the last column, only the first is measured.
 */
static const struct row {
    uint32_t vendor;
    struct tuning tuning;
} rows[] = {
    {
        VENDOR_NVIDIA,
        {
            .hardware = "NVIDIA H100 and H200, driver 580",
            .shapes =
                {
                    {256, 36, 256, 18, 1 << 25, 24}, /* 32-bit integers */
                    {256, 34, 256, 18, 1 << 24, 18}, /* with 4-byte values */
                    {256, 19, 256, 18, 1 << 23, 14}, /* with 8-byte values */
                    {256, 34, 256, 18, 1 << 25, 24}, /* 32-bit floats */
                    {256, 32, 256, 18, 1 << 24, 18},
                    {256, 19, 256, 18, 1 << 23, 14},
                    {256, 19, 256, 18, 1 << 19, 14}, /* 64-bit integers */
                    {256, 19, 256, 18, 1 << 18, 14},
                    {256, 19, 256, 18, 1 << 18, 14},
                    {256, 16, 256, 18, 1 << 19, 12}, /* 64-bit floats */
                    {256, 16, 256, 18, 1 << 18, 12},
                    {256, 15, 256, 18, 1 << 18, 12},
                },
            .gpu_from = 24000,
            .chained = 1,
            .portable_workgroup = 256,
            .digit_bits = 8,
            .few_chunks = 28,
            .polls = 1024,
            .spin_us = 4000,
            .stream_groups = 1056,
            .slice_bytes = 32 * MIB,
            .inline_bytes = 2 * MIB,
            .direct_access = 1,
            COMMON_SETTINGS,
        },
    },
};

/*
 * For every other device. It fits the 128 threads and 16 KiB that Vulkan promises. A software
 * device gets the least unrolling, since it spends far longer compiling than sorting.
 */
static struct tuning cautious_tuning(const struct adapter *adapter)
{
    bool software = adapter->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    uint32_t workgroup = min_u64(
        min_u64((software ? 16 : 4) * (uint64_t)adapter->subgroup_size, 256), adapter->max_threads);
    uint32_t depth = software ? 3 : min_u64(1280 / workgroup, 10);
    struct tuning tuning = {
        .hardware = "no particular device",
        .gpu_from = 1 << 17,
        .portable_workgroup = PROMISED_WORKGROUP,
        .digit_bits = 8,
        .few_chunks = 16,
        .polls = 64,
        .spin_us = 300,
        .stream_groups = 256,
        .slice_bytes = 16 * MIB,
        .inline_bytes = 2 * MIB,
        .direct_access = 1,
        COMMON_SETTINGS,
    };

    for (unsigned family = 0; family < FAMILIES; family++)
        tuning.shapes[family] = (struct shape){workgroup, depth, workgroup, depth, 1 << 20, depth};
    return tuning;
}

#define EVERY_SHAPE(field) #field, offsetof(struct shape, field), true
#define GLOBAL(field) #field, offsetof(struct tuning, field), false

static const struct key {
    const char *name;
    size_t offset;
    bool in_shape;
    uint32_t least;
    uint32_t most;
    const char *meaning;
} keys[] = {
    {EVERY_SHAPE(workgroup), 4, 65536, "threads to a workgroup of a radix pass"},
    {EVERY_SHAPE(keys_per_thread), 1, 1024, "keys to each of those threads"},
    {GLOBAL(digit_bits), MIN_DIGIT_BITS, MAX_DIGIT_BITS, "bits that a pass sorts by"},
    {EVERY_SHAPE(finish_workgroup), 4, 65536, "threads that sort a bucket in shared memory"},
    {EVERY_SHAPE(finish_keys_per_thread), 1, 1024, "keys to each of those threads"},
    {EVERY_SHAPE(scan_keys_per_thread), 1, 1024, "keys to each thread of a reduce-scan pass"},
    {GLOBAL(scan_bits), 1, 8, "bits that a reduce-scan pass sorts by"},
    {GLOBAL(portable_workgroup), PORTABLE_LANES, 1024,
     "threads of the kernels that use no subgroups"},
    {GLOBAL(subgroups), 0, 1, "0 takes the portable tier, with no subgroup operations"},
    {GLOBAL(chained), 0, 1, "1 lets auto take onesweep and hybrid"},
    {EVERY_SHAPE(hybrid_from), 0, UINT32_MAX, "keys from which auto takes hybrid"},
    {GLOBAL(gpu_from), 0, UINT32_MAX, "keys from which auto takes the GPU"},
    {GLOBAL(few_chunks), 0, 256, "chunks up to which auto makes no global pass"},
    {GLOBAL(slice_bytes), 4096, 1 << 30, "bytes to a slice of a transfer"},
    {GLOBAL(inline_bytes), 0, 1 << 30, "bytes up to which copies go with the kernels"},
    {GLOBAL(direct_access), 0, 1, "1 lets kernels read and write small shared arrays"},
    {GLOBAL(spin_us), 0, 1000000, "microseconds of polling the GPU before sleeping"},
    {GLOBAL(plans), 1, 4096, "plans in the cache"},
    {GLOBAL(polls), 0, 4096, "looks at a late tile before counting it afresh"},
    {GLOBAL(import), 0, 1, "0 copies shared buffers through staging memory"},
    {GLOBAL(hybrid_passes), 0, 8, "hybrid's global passes; 0 lets the keys decide"},
    {GLOBAL(max_groups), 1, INT32_MAX, "workgroups to a row of a dispatch"},
    {GLOBAL(profile), 0, 1, "1 logs each kernel's time and registers"},
    {GLOBAL(self_test), 0, SELF_TEST_FAILING, "0 skips the test at start, and 2 makes it fail"},
};

static void set_key(struct tuning *tuning, const struct key *key, uint32_t value)
{
    if (!key->in_shape) {
        memcpy((char *)tuning + key->offset, &value, sizeof value);
        return;
    }
    for (unsigned family = 0; family < FAMILIES; family++)
        memcpy((char *)&tuning->shapes[family] + key->offset, &value, sizeof value);
}

bool tuning_override(struct tuning *tuning, const char *override, struct error *error)
{
    size_t length = strcspn(override, "=");

    for (const struct key *key = keys; key < keys + ARRAY_LENGTH(keys); key++) {
        if (strlen(key->name) != length || strncmp(key->name, override, length) != 0)
            continue;

        const char *text = override + length + (override[length] == '=');
        char *end;
        long long value = strtoll(text, &end, 10);
        if (end == text || *end != '\0' || value < key->least || value > key->most)
            return error_set(error, ERROR_INVALID,
                             "--tune %s: %s takes a number from %" PRIu32 " to %" PRIu32, override,
                             key->name, key->least, key->most);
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
                            const struct adapter *adapter, struct error *error)
{
    if (threads > adapter->max_threads)
        return error_set(error, ERROR_INVALID,
                         "--tune: %s=%" PRIu32 " is over the device's limit of %" PRIu32
                         " threads to a workgroup",
                         name, threads, adapter->max_threads);
    if (threads % lanes != 0)
        return error_set(error, ERROR_INVALID,
                         "--tune: %s=%" PRIu32 " is not a multiple of the subgroup size, %" PRIu32,
                         name, threads, lanes);
    return true;
}

static bool check_shared(const char *culprits, uint64_t words, uint64_t subgroups,
                         const struct adapter *adapter, struct error *error)
{
    uint64_t size_bytes = 4 * (words + subgroups * SPARE_WORDS_PER_SUBGROUP + SPARE_WORDS);
    uint32_t limit_bytes = adapter->properties.limits.maxComputeSharedMemorySize;

    if (size_bytes <= limit_bytes)
        return true;
    return error_set(error, ERROR_INVALID,
                     "--tune: %s would take %" PRIu64
                     " bytes of shared memory, and the device's limit is %" PRIu32,
                     culprits, size_bytes, limit_bytes);
}

/* The sizes are those of the shared arrays in pass.comp, histogram.comp and chunk.glsl. */
static bool check_shape(const struct tuning *tuning, struct family_id id,
                        const struct adapter *adapter, struct error *error)
{
    const struct shape *shape = &tuning->shapes[family_index(id)];
    uint64_t radix = UINT64_C(1) << tuning->digit_bits;
    uint64_t subgroups = shape->workgroup / adapter->subgroup_size;
    uint64_t finish_subgroups = shape->finish_workgroup / adapter->subgroup_size;
    uint64_t tile_words = shape_tile(shape) * max_u64(id.key_bytes, id.value_bytes) / 4;
    uint64_t capacity = shape_capacity(shape);

    if (!check_workgroup("workgroup", shape->workgroup, adapter->subgroup_size, adapter, error) ||
        !check_workgroup("finish_workgroup", shape->finish_workgroup, adapter->subgroup_size,
                         adapter, error) ||
        !check_shared("workgroup, keys_per_thread and digit_bits",
                      tile_words + (subgroups + 1) * radix, subgroups, adapter, error) ||
        !check_shared("digit_bits",
                      divide_up(8 * (uint64_t)id.key_bytes, tuning->digit_bits) * radix, 0, adapter,
                      error) ||
        !check_shared("finish_workgroup and finish_keys_per_thread",
                      capacity + max_u64(capacity, finish_subgroups << LOCAL_DIGIT_BITS),
                      finish_subgroups, adapter, error))
        return false;
    if (shape_tile(shape) > MAX_TILE || capacity > MAX_CAPACITY)
        return error_set(error, ERROR_INVALID,
                         "--tune: the kernels' limit is %u keys to a pass's workgroup, and %u to "
                         "a finishing one",
                         MAX_TILE, MAX_CAPACITY);
    return true;
}

/* The sizes are those in scatter.glsl. Both tiers must fit, since the self-test may change tier. */
static bool check_scan(const struct tuning *tuning, struct family_id id,
                       const struct adapter *adapter, struct error *error)
{
    const char *culprits = "workgroup, scan_keys_per_thread and scan_bits";
    const struct shape *shape = &tuning->shapes[family_index(id)];
    uint64_t radix = UINT64_C(1) << tuning->scan_bits;
    uint64_t thread_words = shape->scan_keys_per_thread * max_u64(id.key_bytes, id.value_bytes) / 4;
    uint64_t subgroups = shape->workgroup / adapter->subgroup_size;
    uint64_t threads = tuning->portable_workgroup;
    uint64_t counters = threads / PORTABLE_LANES * radix;

    return check_workgroup("portable_workgroup", threads, PORTABLE_LANES, adapter, error) &&
           check_shared(culprits, shape->workgroup * thread_words + (subgroups + 1) * radix,
                        subgroups, adapter, error) &&
           check_shared(culprits,
                        max_u64(threads * thread_words, counters) + counters + radix + threads,
                        threads / PORTABLE_LANES, adapter, error);
}

static bool check(const struct tuning *tuning, const struct adapter *adapter, struct error *error)
{
    for (unsigned family = 0; family < FAMILIES; family++) {
        if (!check_shape(tuning, family_at(family), adapter, error) ||
            !check_scan(tuning, family_at(family), adapter, error))
            return false;
    }
    return true;
}

static struct tuning row_for(const struct adapter *adapter)
{
    for (const struct row *row = rows; row < rows + ARRAY_LENGTH(rows); row++) {
        struct error ignored;

        if (row->vendor == adapter->properties.vendorID && check(&row->tuning, adapter, &ignored))
            return row->tuning;
    }
    return cautious_tuning(adapter);
}

void tuning_make_portable(struct tuning *tuning)
{
    tuning->subgroups = 0;
    tuning->chained = 0;
}

bool tuning_init(struct tuning *tuning, const struct adapter *adapter, const char *const *overrides,
                 size_t override_count, struct error *error)
{
    *tuning = row_for(adapter);
    for (size_t i = 0; i < override_count; i++) {
        if (!tuning_override(tuning, overrides[i], error))
            return false;
    }
    if (!tuning->subgroups || !adapter->has_subgroups)
        tuning_make_portable(tuning);
    tuning->inline_bytes = min_u64(tuning->inline_bytes, tuning->slice_bytes);
    tuning->import = tuning->import && adapter->imports_host_memory;
    tuning->max_groups =
        min_u64(tuning->max_groups, adapter->properties.limits.maxComputeWorkGroupCount[0]);
    return check(tuning, adapter, error);
}

uint64_t tuning_most_keys(const struct tuning *tuning, const struct shape *shape)
{
    uint64_t groups = (uint64_t)tuning->max_groups * PROMISED_GRID_ROWS;

    /* A window may hold two chunks, and any segment that is not tiny may have a workgroup. */
    uint64_t group_keys =
        min_u64(min_u64(shape_tile(shape), shape_window(shape) / 2), TINY_SEGMENT);

    return min_u64(groups * group_keys, MAX_KEYS);
}

void tuning_log(const struct tuning *tuning)
{
    log_info("tuning made for %s; auto takes %s", tuning->hardware,
             tuning->chained     ? "onesweep and hybrid"
             : tuning->subgroups ? "reduce-scan"
                                 : "reduce-scan, on the portable tier");
    for (uint32_t key_bytes = 4; key_bytes <= 8; key_bytes += 4) {
        for (uint32_t value_bytes = 0; value_bytes <= 4; value_bytes += 4) {
            struct family_id id = {key_bytes, false, value_bytes};
            const struct shape *shape = &tuning->shapes[family_index(id)];

            log_info("tuning for %" PRIu32 "-bit keys%s: tile %" PRIu32 ", finish %" PRIu32
                     ", scan %" PRIu32,
                     8 * key_bytes, value_bytes ? " with values" : "", shape_tile(shape),
                     shape_capacity(shape), tuning_scan_tile(tuning, shape));
        }
    }
}

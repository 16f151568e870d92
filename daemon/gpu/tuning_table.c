#include "daemon/gpu/tuning_table.h"

#include <string.h>

#include "daemon/util.h"
#include "shaders/abi.h"

#define VULKAN_MIN_WORKGROUP 128

/*
 * Linux resets a GPU whose submission takes 0.5 s under msm, 2 under amdgpu, 5 under xe and 10
 * under nouveau. The slowest kernels take about 1,000 operations a key, so these keep a submission
 * under 0.2 s on a weak GPU of each kind, at 0.1 and 0.5 trillion operations a second.
 */
#define INTEGRATED_SUBMISSION_KEYS (1 << 24)
#define DISCRETE_SUBMISSION_KEYS (1 << 26)

/*
 * Measured on the H100. Two workgroups of 256 share a multiprocessor only while a kernel stays
 * within 128 registers, and one that does not is 40% slower or worse. The crossovers of floats and
 * of 8-byte payloads, and the sizes that have both, are inferred from their neighbours. Of
 * reduce-scan's keys to a thread, in the sixth column, only the first is measured.
 */
static const struct tile_sizes nvidia_sizes[RECORD_FORMATS] = {
    {256, 36, 256, 18, 1 << 25, 24, 0}, /* 32-bit integers */
    {256, 34, 256, 18, 1 << 24, 18, 0}, /* with 4-byte values */
    {256, 19, 256, 18, 1 << 23, 14, 0}, /* with 8-byte values */
    {256, 34, 256, 18, 1 << 25, 24, 0}, /* 32-bit floats */
    {256, 32, 256, 18, 1 << 24, 18, 0},       {256, 19, 256, 18, 1 << 23, 14, 0},
    {256, 19, 256, 18, 1 << 19, 14, 1 << 21}, /* 64-bit integers */
    {256, 19, 256, 18, 1 << 18, 14, 1 << 21}, {256, 19, 256, 18, 1 << 18, 14, 1 << 21},
    {256, 16, 256, 18, 1 << 19, 12, 1 << 21}, /* 64-bit floats */
    {256, 16, 256, 18, 1 << 18, 12, 1 << 21}, {256, 15, 256, 18, 1 << 18, 12, 1 << 21},
};

/*
 * Tile sizes that keep Mesa's compilers from spilling, as far as docs/drivers.md says. None was
 * timed on hardware. A device takes the first row for its driver whose subgroups it has.
 */
static const struct compiled_row {
    const char *hardware;
    VkDriverId driver;
    uint32_t subgroup_size;
    uint32_t portable_workgroup;
    struct tile_sizes sizes;
} compiled_rows[] = {
    {"AMD's GPUs, untimed", VK_DRIVER_ID_MESA_RADV, 64, 64, {256, 8, 256, 8, 1 << 20, 8, 0}},
    {"Intel's GPUs before Xe2, untimed",
     VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA,
     8,
     128,
     {256, 6, 256, 2, 1 << 20, 5, 0}},
    {"Intel's GPUs from Xe2, untimed",
     VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA,
     16,
     128,
     {256, 8, 256, 6, 1 << 20, 8, 0}},
    {"NVIDIA's GPUs under NVK, untimed", DRIVER_NVK, 32, 256, {256, 12, 256, 10, 1 << 20, 10, 0}},
};

static void set_sizes(struct tuning *tuning, struct tile_sizes sizes)
{
    for (unsigned i = 0; i < RECORD_FORMATS; i++)
        tuning->sizes[i] = sizes;
}

/* A software device gets the least unrolling, since it spends far longer compiling than sorting. */
struct tuning tuning_table_fallback(const struct physical_device *physical)
{
    bool software = physical->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    bool discrete = physical->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    uint32_t subgroups = min_u64(software ? 16 : 4, physical->max_subgroups ?: UINT32_MAX);
    uint32_t workgroup =
        min_u64(min_u64((uint64_t)subgroups * physical->subgroup_size, 256), physical->max_threads);
    uint32_t keys = software ? 3 : min_u64(1280 / workgroup, 10);
    struct tuning tuning = {
        .hardware = "no particular device",
        .gpu_from = 1 << 17,
        .subgroups = 1,
        .portable_workgroup = VULKAN_MIN_WORKGROUP,
        .subgroup_size = physical->subgroup_size,
        .digit_bits = 8,
        .scan_bits = 8,
        .few_chunks = 16,
        .trial_from = 1 << 25,
        .packing_from = 1 << 22,
        .polls = 64,
        .filling_groups = 256,
        .slice_bytes = 16 * MIB,
        .inline_bytes = 2 * MIB,
        .direct_access = DIRECT_ACCESS_SMALL,
        .spin_us = 300,
        .plans = 256,
        .submission_keys = discrete ? DISCRETE_SUBMISSION_KEYS : INTEGRATED_SUBMISSION_KEYS,
        .end_markers = 1,
        .import = 1,
        .split_bits = MAX_SPLIT_BITS,
        .max_groups = INT32_MAX,
        .self_test = SELF_TEST_ON,
        .corrupt_algorithms = UINT32_MAX,
        .corrupt_operations = UINT32_MAX,
    };

    set_sizes(&tuning, (struct tile_sizes){workgroup, keys, workgroup, keys, 1 << 20, keys, 0});
    return tuning;
}

static bool is_measured(const struct physical_device *physical)
{
    const char *name = physical->properties.deviceName;

    return physical->driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY &&
           (strstr(name, "NVIDIA H100") || strstr(name, "NVIDIA H200"));
}

static void tune_for_nvidia(struct tuning *tuning, const struct physical_device *physical)
{
    memcpy(tuning->sizes, nvidia_sizes, sizeof nvidia_sizes);
    tuning->hardware = "NVIDIA's H100, and not measured on this card";
    tuning->gpu_from = 24000;
    tuning->chained = 1;
    tuning->portable_workgroup = 256;
    tuning->few_chunks = 28;
    tuning->polls = 1024;
    tuning->spin_us = 20000;
    tuning->filling_groups = 1056;
    tuning->slice_bytes = 32 * MIB;
    if (!is_measured(physical))
        return;

    /* Its largest job takes under a second, and its driver reports a lost device from a wait. */
    tuning->hardware = "NVIDIA H100 and H200, driver 580";
    tuning->is_measured = true;
    tuning->submission_keys = 0;
    tuning->end_markers = 0;
}

struct tuning tuning_table_row(const struct physical_device *physical)
{
    struct tuning tuning = tuning_table_fallback(physical);

    if (physical->properties.vendorID == VENDOR_NVIDIA)
        tune_for_nvidia(&tuning, physical);
    for (size_t i = 0; i < ARRAY_LENGTH(compiled_rows); i++) {
        const struct compiled_row *row = &compiled_rows[i];

        if (row->driver != physical->driver || row->subgroup_size < physical->min_subgroup_size)
            continue;
        tuning.hardware = row->hardware;
        tuning.subgroup_size = row->subgroup_size;
        tuning.portable_workgroup = row->portable_workgroup;
        set_sizes(&tuning, row->sizes);
        break;
    }
    return tuning;
}

/* The tuning table against made-up devices. A row that one cannot hold is silently dropped. */
#include <string.h>

#include "daemon/gpu/tuning_setup.h"
#include "daemon/util.h"
#include "shaders/abi.h"
#include "tests/support/harness.h"

#define VENDOR_OTHER 1
#define H100 "NVIDIA H100 80GB HBM3"

/* 0 stands for no usable subgroups. */
static const uint32_t lane_counts[] = {0, 4, 8, 16, 32, 64, 128};

static struct physical_device adapter_of(uint32_t vendor, uint32_t lanes, uint32_t max_threads,
                                         uint32_t shared_bytes)
{
    return (struct physical_device){
        .properties.vendorID = vendor,
        .properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
        .properties.limits.maxComputeSharedMemorySize = shared_bytes,
        .properties.limits.maxComputeWorkGroupCount = {65535, 65535, 65535},
        .has_subgroups = lanes != 0,
        .subgroup_size = lanes ? lanes : PORTABLE_LANES,
        .min_subgroup_size = lanes ? lanes : PORTABLE_LANES,
        .max_subgroup_size = lanes ? lanes : PORTABLE_LANES,
        .max_threads = max_threads,
    };
}

static struct tuning tuning_for(struct physical_device physical)
{
    struct tuning tuning;
    struct error error;

    ck_assert_msg(tuning_init(&tuning, &physical, NULL, 0, &error), "%s", error.message);
    for (unsigned i = 0; i < RECORD_FORMATS; i++)
        ck_assert_uint_eq(tuning_max_keys(&tuning, &tuning.sizes[i]), MAX_KEYS);
    return tuning;
}

static const struct {
    const char *name;
    VkDriverId driver;
    bool is_measured;
} nvidia_cards[] = {
    {H100, VK_DRIVER_ID_NVIDIA_PROPRIETARY, true},
    {"NVIDIA H200", VK_DRIVER_ID_NVIDIA_PROPRIETARY, true},
    {"NVIDIA GH200 480GB", VK_DRIVER_ID_NVIDIA_PROPRIETARY, false},
    {"NVIDIA GeForce RTX 4090", VK_DRIVER_ID_NVIDIA_PROPRIETARY, false},
    {H100 " (NVK GH100)", DRIVER_NVK, false},
};

START_TEST(only_measured_nvidia_cards_are_trusted)
{
    struct physical_device physical = adapter_of(VENDOR_NVIDIA, 32, 1024, 48 * KIB);

    physical.driver = nvidia_cards[_i].driver;
    snprintf(physical.properties.deviceName, VK_MAX_PHYSICAL_DEVICE_NAME_SIZE, "%s",
             nvidia_cards[_i].name);

    struct tuning tuning = tuning_for(physical);

    ck_assert(tuning.subgroups && tuning.chained);
    ck_assert_int_eq(tuning.is_measured, nvidia_cards[_i].is_measured);
    ck_assert(tuning.is_measured || (tuning.submission_keys && tuning.end_markers));
}
END_TEST

START_TEST(amd_and_intel_get_shapes_that_do_not_spill)
{
    struct physical_device amd = adapter_of(VENDOR_OTHER, 64, 1024, 64 * KIB);
    struct physical_device intel = adapter_of(VENDOR_OTHER, 32, 1024, 64 * KIB);

    amd.driver = VK_DRIVER_ID_MESA_RADV;
    intel.driver = VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA;
    intel.min_subgroup_size = 8;
    intel.max_subgroups = 56;
    ck_assert_ptr_nonnull(strstr(tuning_for(amd).hardware, "AMD"));
    ck_assert_ptr_nonnull(strstr(tuning_for(intel).hardware, "Intel"));
    ck_assert_uint_eq(tuning_for(intel).subgroup_size, 8);
    intel.min_subgroup_size = 16;
    ck_assert_uint_eq(tuning_for(intel).subgroup_size, 16);
    ck_assert(!tuning_for(amd).is_measured && !tuning_for(intel).is_measured);
}
END_TEST

START_TEST(a_row_that_does_not_fit_gives_way)
{
    struct tuning tuning = tuning_for(adapter_of(VENDOR_NVIDIA, 32, 1024, 32 * KIB));

    ck_assert_str_eq(tuning.hardware, "no particular device");
}
END_TEST

/* From the 128 threads that Vulkan promises, since the row takes more where it can. */
START_TEST(the_cautious_row_fits_every_device)
{
    for (uint32_t threads = 128; threads <= 1024; threads *= 2) {
        struct tuning tuning =
            tuning_for(adapter_of(VENDOR_OTHER, lane_counts[_i], threads, 16 * KIB));

        ck_assert_uint_eq(tuning.subgroups, lane_counts[_i] != 0);
        ck_assert(!tuning.chained);
    }
}
END_TEST

START_TEST(a_portable_workgroup_must_fit_in_shared_memory)
{
    const char *const overrides[] = {"portable_workgroup=1024", "scan_keys_per_thread=1",
                                     "scan_bits=4"};
    struct physical_device small = adapter_of(VENDOR_OTHER, 32, 1024, 32 * KIB);
    struct physical_device large = adapter_of(VENDOR_OTHER, 32, 1024, 48 * KIB);
    struct tuning tuning;
    struct error error;

    ck_assert(tuning_init(&tuning, &large, overrides, ARRAY_LENGTH(overrides), &error));
    ck_assert(!tuning_init(&tuning, &small, overrides, ARRAY_LENGTH(overrides), &error));
    ck_assert_ptr_nonnull(strstr(error.message, "portable_workgroup would take"));
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("tuning");
    TCase *tcase = harness_case(suite, "rows");

    tcase_add_loop_test(tcase, only_measured_nvidia_cards_are_trusted, 0,
                        ARRAY_LENGTH(nvidia_cards));
    tcase_add_test(tcase, amd_and_intel_get_shapes_that_do_not_spill);
    tcase_add_test(tcase, a_row_that_does_not_fit_gives_way);
    tcase_add_test(tcase, a_portable_workgroup_must_fit_in_shared_memory);
    tcase_add_loop_test(tcase, the_cautious_row_fits_every_device, 0, ARRAY_LENGTH(lane_counts));
    return harness_run(suite);
}

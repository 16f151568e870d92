/* The tuning table against made-up devices. A row that one cannot hold is silently dropped. */
#include "daemon/gpu/tuning.h"

#include <string.h>

#include "daemon/util.h"
#include "shaders/abi.h"
#include "tests/support/harness.h"

#define VENDOR_OTHER 1

/* 0 stands for no usable subgroups. */
static const uint32_t lane_counts[] = {0, 4, 8, 16, 32, 64, 128};

static struct adapter adapter_of(uint32_t vendor, uint32_t lanes, uint32_t max_threads,
                                 uint32_t shared_bytes)
{
    return (struct adapter){
        .properties.vendorID = vendor,
        .properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
        .properties.limits.maxComputeSharedMemorySize = shared_bytes,
        .properties.limits.maxComputeWorkGroupCount = {65535, 65535, 65535},
        .has_subgroups = lanes != 0,
        .subgroup_size = lanes ? lanes : PORTABLE_LANES,
        .max_threads = max_threads,
    };
}

static struct tuning tuning_for(struct adapter adapter)
{
    struct tuning tuning;
    struct error error;

    ck_assert_msg(tuning_init(&tuning, &adapter, NULL, 0, &error), "%s", error.message);
    for (unsigned family = 0; family < FAMILIES; family++)
        ck_assert_uint_eq(tuning_most_keys(&tuning, &tuning.shapes[family]), MAX_KEYS);
    return tuning;
}

START_TEST(nvidia_gets_its_row)
{
    struct tuning tuning = tuning_for(adapter_of(VENDOR_NVIDIA, 32, 1024, 48 * KIB));

    ck_assert_ptr_nonnull(strstr(tuning.hardware, "NVIDIA"));
    ck_assert(tuning.subgroups && tuning.chained);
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

int main(void)
{
    Suite *suite = suite_create("tuning");
    TCase *tcase = harness_case(suite, "rows");

    tcase_add_test(tcase, nvidia_gets_its_row);
    tcase_add_test(tcase, a_row_that_does_not_fit_gives_way);
    tcase_add_loop_test(tcase, the_cautious_row_fits_every_device, 0, ARRAY_LENGTH(lane_counts));
    return harness_run(suite);
}

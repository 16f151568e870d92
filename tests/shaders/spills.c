/*
 * Has the best Vulkan device compile every kernel, runs none, and logs what the driver says of
 * each: its registers, and whether it spills. The arguments are KEY=VALUE, as for --tune.
 * docs/drivers.md says how to use it with no hardware.
 */
#include <stdlib.h>

#include "daemon/gpu/sort/pipelines.h"
#include "daemon/gpu/tuning_setup.h"
#include "daemon/log.h"

static bool compile_set(struct pipelines *pipelines, const struct job *job, struct error *error)
{
    struct pipeline_set *set = pipelines_for_job(pipelines, job);
    uint64_t wanted = KERNEL_BIT(KERNELS) - 1;

    for (unsigned i = 0; i < MEDIUM_CLASSES; i++)
        wanted &= set->mediums[i].capacity ? UINT64_MAX : ~KERNEL_BIT(KERNEL_SORT_MEDIUM + i);
    log_info("%s keys with %u bytes of payload", key_traits[job->key_type].name,
             job->value_size_bytes);
    return pipelines_build(pipelines, set, wanted, error);
}

static bool compile_all(const struct physical_device *physical, struct tuning *tuning,
                        struct error *error)
{
    struct device *device = device_new(physical, physical->reports_statistics, error);
    struct pipelines *pipelines = device ? pipelines_new(device, tuning, error) : NULL;
    bool compiled = pipelines != NULL;

    tuning->profile = 1;
    tuning_log(tuning);
    for (struct job job = {0}; job.key_type < KEY_TYPE_COUNT; job.key_type++) {
        if (key_is_small(job.key_type))
            continue;
        for (job.value_size_bytes = 0; job.value_size_bytes <= 8; job.value_size_bytes += 4)
            compiled = compiled && compile_set(pipelines, &job, error);
    }
    pipelines_free(pipelines);
    device_free(device);
    return compiled;
}

int main(int argc, const char *const *argv)
{
    struct error error;
    struct tuning tuning;
    struct physical_devices *all_devices = physical_devices_new(&error);
    const struct physical_device *physical =
        all_devices ? physical_devices_choose(all_devices, NULL, true, &error) : NULL;
    bool compiled = physical && tuning_init(&tuning, physical, argv + 1, argc - 1, &error) &&
                    compile_all(physical, &tuning, &error);

    if (!compiled)
        log_error("%s", error.message);
    physical_devices_free(all_devices);
    return compiled ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Implements backend.h for a Vulkan device. It owns all the other objects in this folder. */
#include "daemon/gpu/gpu.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/gpu/exporter.h"
#include "daemon/gpu/sort/sorter.h"
#include "daemon/gpu/tuning_setup.h"
#include "daemon/log.h"
#include "daemon/util.h"

#define LANE_COUNT 6

struct gpu {
    struct backend backend;
    struct physical_devices *all_devices;
    struct tuning tuning;
    struct device *device;
    struct exporter exporter;
    struct memory_pool *pool;
    struct sorter *sorter;
    struct lane lanes[LANE_COUNT];
    struct shared_lane shared;

    atomic_bool lost;
    atomic_flag staging_reported;
};

static struct gpu *gpu_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct gpu, backend);
}

/* Returns `succeeded`, and remembers if the error says that the device was lost. */
static bool note_loss(struct gpu *gpu, bool succeeded, const struct error *error)
{
    if (!succeeded && error->code == ERROR_DEVICE_LOST)
        gpu->lost = true;
    return succeeded;
}

static bool check_alive(struct gpu *gpu, struct error *error)
{
    return !gpu->lost || error_set(error, ERROR_DEVICE_LOST, "the GPU was lost");
}

static void gpu_free(struct backend *backend)
{
    struct gpu *gpu = gpu_of(backend);

    lane_deinit(&gpu->shared.lane);
    for (unsigned i = 0; i < LANE_COUNT; i++)
        lane_deinit(&gpu->lanes[i]);
    sorter_free(gpu->sorter);
    pool_free(gpu->pool);
    exporter_deinit(&gpu->exporter);
    device_free(gpu->device);
    physical_devices_free(gpu->all_devices);
    free(gpu);
}

/* A buffer that the driver refuses is left without an allocation, and is staged. */
static void import_buffer(struct gpu *gpu, struct buffer *buffer)
{
    struct error refusal;

    if (!gpu->tuning.import)
        return;
    buffer->attachment = allocation_import(gpu->device, buffer->host,
                                           round_up(buffer->size_bytes, getpagesize()), &refusal);
    if (!buffer->attachment && !atomic_flag_test_and_set(&gpu->staging_reported))
        log_info("staging the shared buffers that the driver will not import: %s", refusal.message);
}

/* Between jobs, an exported allocation is the importer's. */
static bool release_to_importer(struct lane *lane, const struct allocation *allocation,
                                struct error *error)
{
    struct command_stream *stream = &lane->bulk;

    if (!stream_begin(stream, error))
        return false;
    stream_release(stream, &(struct buffer_range){{allocation, 0}, allocation->size_bytes}, 1);
    return (stream_submit(stream, error) && stream_drain(stream, error)) ||
           lane_abandon(lane, error);
}

static bool create_buffer(struct gpu *gpu, struct buffer *buffer, struct error *error)
{
    bool is_exported = buffer->kind == BUFFER_EXPORTED;
    struct allocation *allocation = is_exported
                                        ? pool_pin_exported(gpu->pool, buffer->size_bytes, error)
                                        : pool_pin(gpu->pool, buffer->size_bytes, error);

    if (!allocation)
        return false;

    pthread_mutex_lock(&gpu->shared.lock);
    bool zeroed = lane_zero(&gpu->shared.lane, allocation, error) &&
                  (!is_exported || release_to_importer(&gpu->shared.lane, allocation, error));
    pthread_mutex_unlock(&gpu->shared.lock);
    if (zeroed)
        buffer->attachment = allocation;
    else
        pool_unpin(gpu->pool, allocation);
    return zeroed;
}

static bool gpu_attach(struct backend *backend, struct buffer *buffer, struct error *error)
{
    struct gpu *gpu = gpu_of(backend);

    if (!check_alive(gpu, error))
        return false;
    if (buffer->size_bytes == 0)
        return true;
    if (buffer->kind != BUFFER_SHARED)
        return note_loss(gpu, create_buffer(gpu, buffer, error), error);
    import_buffer(gpu, buffer);
    return true;
}

static void gpu_detach(struct backend *backend, struct buffer *buffer)
{
    if (buffer->kind == BUFFER_SHARED)
        allocation_free(buffer->attachment);
    else if (buffer->attachment)
        pool_unpin(gpu_of(backend)->pool, buffer->attachment);
}

static bool gpu_prepare(struct backend *backend, const struct job *largest, uint64_t *scratch_bytes,
                        struct error *error)
{
    struct gpu *gpu = gpu_of(backend);

    return check_alive(gpu, error) &&
           note_loss(gpu, sorter_prepare(gpu->sorter, largest, scratch_bytes, error), error);
}

static bool gpu_accepts(struct backend *backend, const struct job *job, struct error *error)
{
    return job->kind == JOB_COPY || sorter_accepts(gpu_of(backend)->sorter, job, error);
}

static bool gpu_run(struct backend *backend, unsigned lane_index, const struct job *job,
                    struct outcome *outcome, struct error *error)
{
    struct gpu *gpu = gpu_of(backend);
    struct lane *lane = &gpu->lanes[lane_index];

    *outcome = (struct outcome){0};
    if (!check_alive(gpu, error))
        return false;
    if (job->kind == JOB_COPY)
        return note_loss(gpu, lane_copy(lane, &job->keys_out, &job->keys, error), error);
    return note_loss(gpu, sorter_run(gpu->sorter, lane, job, outcome, error), error);
}

static bool gpu_batches(struct backend *backend, const struct job *job)
{
    return job->kind == JOB_SORT && sorter_batches(gpu_of(backend)->sorter, job);
}

static bool gpu_run_batch(struct backend *backend, unsigned lane, const struct job *const *jobs,
                          size_t count, struct outcome *outcomes, struct error *error)
{
    struct gpu *gpu = gpu_of(backend);

    if (!check_alive(gpu, error))
        return false;

    bool sorted = sorter_run_batch(gpu->sorter, &gpu->lanes[lane], jobs, count, outcomes, error);
    return note_loss(gpu, sorted, error);
}

static void gpu_trim(struct backend *backend)
{
    pool_trim(gpu_of(backend)->pool);
}

static struct backend_usage gpu_usage(struct backend *backend)
{
    struct gpu *gpu = gpu_of(backend);

    return (struct backend_usage){
        .memory_bytes = pool_used_bytes(gpu->pool),
        .memory_limit_bytes = pool_limit_bytes(gpu->pool),
        .plans = sorter_plan_count(gpu->sorter),
        .allocations = pool_allocation_count(gpu->pool),
    };
}

static const struct backend_ops gpu_ops = {
    .free = gpu_free,
    .attach = gpu_attach,
    .detach = gpu_detach,
    .footprint = pool_size_class,
    .prepare = gpu_prepare,
    .accepts = gpu_accepts,
    .run = gpu_run,
    .batches = gpu_batches,
    .run_batch = gpu_run_batch,
    .trim = gpu_trim,
    .usage = gpu_usage,
};

static bool open_device(struct gpu *gpu, const struct physical_device *physical,
                        const struct gpu_options *options, struct error *error)
{
    if (!tuning_init(&gpu->tuning, physical, options->tunes, options->tune_count, error))
        return false;
    gpu->tuning.verify = options->verify == VERIFY_UNLESS_MEASURED
                             ? !gpu->tuning.is_measured
                             : options->verify == VERIFY_ALWAYS;
    gpu->device = device_new(physical, gpu->tuning.profile && physical->reports_statistics, error);
    return gpu->device && exporter_init(&gpu->exporter, gpu->device, error);
}

static bool create_lanes_and_sorter(struct gpu *gpu, const struct gpu_options *options,
                                    struct error *error)
{
    /* The driver needs some memory of its own. */
    uint64_t usable_bytes = gpu->device->physical->memory_bytes / 16 * 15;

    if (options->memory_limit_bytes)
        usable_bytes = min_u64(usable_bytes, options->memory_limit_bytes);
    else if (gpu->device->physical->uses_host_memory)
        usable_bytes = min_u64(usable_bytes, options->host_memory_bytes);
    gpu->pool = pool_new(gpu->device, usable_bytes, error);
    if (!gpu->pool)
        return false;

    for (unsigned i = 0; i < LANE_COUNT; i++) {
        if (!lane_init(&gpu->lanes[i], i, gpu->device, &gpu->tuning, error))
            return false;
    }
    if (!lane_init(&gpu->shared.lane, LANE_COUNT - 1, gpu->device, &gpu->tuning, error))
        return false;
    gpu->sorter = sorter_new(gpu->device, &gpu->tuning, gpu->pool, &gpu->shared, error);
    return gpu->sorter != NULL;
}

static struct backend *gpu_new(struct physical_devices *all_devices,
                               const struct physical_device *physical,
                               const struct gpu_options *options, struct error *error)
{
    struct gpu *gpu = error_calloc(sizeof *gpu, error);

    if (!gpu)
        return NULL;
    pthread_mutex_init(&gpu->shared.lock, NULL);
    gpu->all_devices = physical_devices_ref(all_devices);
    if (!open_device(gpu, physical, options, error) ||
        !create_lanes_and_sorter(gpu, options, error)) {
        gpu_free(&gpu->backend);
        return NULL;
    }

    tuning_log(&gpu->tuning);
    gpu->backend = (struct backend){
        .ops = &gpu_ops,
        .kind = BACKEND_GPU,
        .device_name = gpu->device->physical->properties.deviceName,
        .lane_count = LANE_COUNT,
        .verifies = gpu->tuning.verify,
        .uses_host_memory = gpu->device->physical->uses_host_memory,
        .worthwhile_count = gpu->tuning.gpu_from,
        .sharing = &gpu->exporter.sharing,
    };
    return &gpu->backend;
}

/* Returns how many it chose; 0 comes with an error. */
static unsigned choose_devices(const struct physical_devices *all_devices,
                               const struct gpu_options *options,
                               const struct physical_device **chosen, struct error *error)
{
    bool allow_software = options->allow_software;

    if (options->all_devices)
        return min_u64(physical_devices_rank(all_devices, allow_software, chosen, error),
                       MAX_DEVICES);
    if (options->index_count == 0) {
        chosen[0] = physical_devices_choose(all_devices, options->device, allow_software, error);
        return chosen[0] != NULL;
    }
    for (unsigned i = 0; i < options->index_count; i++) {
        chosen[i] = physical_devices_at(all_devices, options->indices[i], allow_software, error);
        if (!chosen[i])
            return 0;
    }
    return options->index_count;
}

static void name_device_in(struct error *error, const struct physical_devices *all_devices,
                           const struct physical_device *physical)
{
    struct error cause = *error;

    error_format(error, cause.code, "cannot open Vulkan device %td, %.60s: %.150s",
                 physical - all_devices->all, physical->properties.deviceName, cause.message);
}

static bool open_devices(struct physical_devices *all_devices, const struct gpu_options *options,
                         struct backends *backends, struct error *error)
{
    const struct physical_device *chosen[MAX_PHYSICAL_DEVICES];
    unsigned count = choose_devices(all_devices, options, chosen, error);
    struct gpu_options each = *options;
    unsigned in_host_count = 0;

    for (unsigned i = 0; i < count; i++)
        in_host_count += chosen[i]->uses_host_memory;
    each.host_memory_bytes /= max_u64(in_host_count, 1);

    for (unsigned i = 0; i < count; i++) {
        struct backend *backend = gpu_new(all_devices, chosen[i], &each, error);

        if (backend) {
            backends->list[backends->count++] = backend;
            continue;
        }
        if (count > 1)
            name_device_in(error, all_devices, chosen[i]);
        if (count == 1 || !options->all_devices || error->code == ERROR_INVALID)
            return false;
        log_warning("%s; leaving it out", error->message);
    }
    return backends->count > 0;
}

bool gpu_backends_new(const struct gpu_options *options, struct backends *backends,
                      struct error *error)
{
    struct physical_devices *all_devices = physical_devices_new(error);
    bool opened = all_devices && open_devices(all_devices, options, backends, error);

    physical_devices_free(all_devices);
    return opened;
}

bool gpu_check_tune(const char *tune, struct error *error)
{
    struct tuning unused;

    return tuning_override(&unused, tune, error);
}

void gpu_list_tunes(FILE *stream)
{
    tuning_print_keys(stream);
}

bool gpu_list_devices(FILE *stream, struct error *error)
{
    struct physical_devices *all_devices = physical_devices_new(error);

    if (!all_devices)
        return false;
    physical_devices_print(all_devices, stream);
    physical_devices_free(all_devices);
    return true;
}

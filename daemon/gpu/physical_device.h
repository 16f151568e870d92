/* The machine's Vulkan devices: what each offers, and which ones to use. Used at start only. */
#pragma once

#include <stdio.h>

#include "daemon/gpu/vk.h"

#define MAX_PHYSICAL_DEVICES 32
#define VENDOR_NVIDIA 0x10de
#define DRIVER_NVK ((VkDriverId)24) /* newer than Debian 12's headers */

struct queue_family {
    uint32_t index;
    uint32_t queue_count; /* 0 if the device has no such family */
};

struct physical_device {
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory;

    /* What it lacks, or NULL if sortd can use it. The fields below are set only if it can. */
    const char *missing;

    struct queue_family compute;
    struct queue_family transfer; /* copy engines that do nothing else */
    uint32_t timestamp_bits;

    VkDriverId driver;

    bool has_subgroups;         /* with all that the kernels ask of them */
    uint32_t subgroup_size;     /* the driver's default */
    uint32_t min_subgroup_size; /* if these two differ, a pipeline must require a size */
    uint32_t max_subgroup_size;
    uint32_t max_subgroups; /* in a workgroup, where a size is required */
    uint32_t max_threads;

    uint64_t memory_bytes; /* in the largest device-local heap */
    uint64_t max_buffer_bytes;
    uint64_t max_import_bytes;
    bool uses_host_memory; /* that heap is a part of the host's memory */
    bool imports_host_memory;
    bool reports_statistics;
};

struct physical_devices {
    VkInstance instance;
    unsigned ref_count;
    struct physical_device all[MAX_PHYSICAL_DEVICES];
    uint32_t count;
};

struct physical_devices *physical_devices_new(struct error *error);
struct physical_devices *physical_devices_ref(struct physical_devices *all_devices);

/* Drops one reference. Accepts NULL. */
void physical_devices_free(struct physical_devices *all_devices);

/* The one that `wanted` gives by index or by a part of its name; with NULL, the best. */
const struct physical_device *physical_devices_choose(const struct physical_devices *all_devices,
                                                      const char *wanted, bool allow_software,
                                                      struct error *error);

const struct physical_device *physical_devices_at(const struct physical_devices *all_devices,
                                                  unsigned index, bool allow_software,
                                                  struct error *error);

/*
 * Lists the usable ones, the best first, and returns how many there are; 0 comes with an error.
 * Software devices are listed only if there is no other kind.
 */
unsigned physical_devices_rank(const struct physical_devices *all_devices, bool allow_software,
                               const struct physical_device *ranked[MAX_PHYSICAL_DEVICES],
                               struct error *error);

void physical_devices_print(const struct physical_devices *all_devices, FILE *stream);

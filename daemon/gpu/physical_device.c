#include "daemon/gpu/physical_device.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/util.h"
#include "shaders/abi.h"

#define MAX_QUEUE_FAMILIES 16

#define SUBGROUP_OPERATIONS                                         \
    (VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT | \
     VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT)

static const struct device_kind {
    const char *name;
    int preference;
} kinds[] = {
    [VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU] = {"discrete GPU", 4},
    [VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU] = {"integrated GPU", 3},
    [VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU] = {"virtual GPU", 2},
    [VK_PHYSICAL_DEVICE_TYPE_OTHER] = {"other", 1},
    [VK_PHYSICAL_DEVICE_TYPE_CPU] = {"software", 0},
};

static const struct device_kind *kind_of(const struct physical_device *physical)
{
    size_t type = physical->properties.deviceType;

    return &kinds[type < ARRAY_LENGTH(kinds) ? type : VK_PHYSICAL_DEVICE_TYPE_OTHER];
}

static bool has_extension(VkPhysicalDevice device, const char *name)
{
    VkExtensionProperties extensions[512];
    uint32_t count = ARRAY_LENGTH(extensions);

    if (vkEnumerateDeviceExtensionProperties(device, NULL, &count, extensions) < VK_SUCCESS)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(extensions[i].extensionName, name) == 0)
            return true;
    }
    return false;
}

static bool imports_host_memory(VkPhysicalDevice device)
{
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT host = {
        VK_TYPE(PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT)};
    VkPhysicalDeviceProperties2 all = {VK_TYPE(PHYSICAL_DEVICE_PROPERTIES_2), .pNext = &host};

    if (!has_extension(device, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME))
        return false;
    vkGetPhysicalDeviceProperties2(device, &all);
    return host.minImportedHostPointerAlignment <= (uint64_t)getpagesize();
}

/* Prefers a compute family without graphics, so that sorts do not queue behind drawing. */
static void find_queues(struct physical_device *physical)
{
    const VkQueueFlags heavy = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t count = MAX_QUEUE_FAMILIES;

    vkGetPhysicalDeviceQueueFamilyProperties(physical->handle, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        VkQueueFlags flags = families[i].queueFlags & ~VK_QUEUE_SPARSE_BINDING_BIT;
        struct queue_family family = {i, families[i].queueCount};

        if (flags == VK_QUEUE_TRANSFER_BIT)
            physical->transfer = family;
        if (!(flags & VK_QUEUE_COMPUTE_BIT) || families[i].timestampValidBits == 0)
            continue;
        if (physical->compute.queue_count == 0 || (flags & heavy) != heavy) {
            physical->compute = family;
            physical->timestamp_bits = families[i].timestampValidBits;
        }
    }
}

/* Where the subgroup size can vary, a driver may run fewer lanes than it reports unless told. */
static void query_subgroups(struct physical_device *physical,
                            const VkPhysicalDeviceVulkan11Properties *v11,
                            const VkPhysicalDeviceVulkan13Properties *v13)
{
    bool varies = v13->minSubgroupSize != v13->maxSubgroupSize;

    physical->has_subgroups =
        (v11->subgroupSupportedOperations & SUBGROUP_OPERATIONS) == SUBGROUP_OPERATIONS &&
        v11->subgroupSize >= 4 &&
        (!varies || v13->requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT);
    physical->subgroup_size = physical->has_subgroups ? v11->subgroupSize : PORTABLE_LANES;
    physical->min_subgroup_size = physical->max_subgroup_size = physical->subgroup_size;
    if (physical->has_subgroups && varies) {
        physical->min_subgroup_size = v13->minSubgroupSize;
        physical->max_subgroup_size = v13->maxSubgroupSize;
        physical->max_subgroups = v13->maxComputeWorkgroupSubgroups;
    }
}

static void query_limits(struct physical_device *physical)
{
    const VkPhysicalDeviceLimits *limits = &physical->properties.limits;
    VkPhysicalDeviceVulkan13Properties v13 = {VK_TYPE(PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES)};
    VkPhysicalDeviceVulkan12Properties v12 = {VK_TYPE(PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES),
                                              .pNext = &v13};
    VkPhysicalDeviceVulkan11Properties v11 = {VK_TYPE(PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES),
                                              .pNext = &v12};
    VkPhysicalDeviceProperties2 all = {VK_TYPE(PHYSICAL_DEVICE_PROPERTIES_2), .pNext = &v11};

    vkGetPhysicalDeviceProperties2(physical->handle, &all);
    physical->driver = v12.driverID;
    physical->max_threads =
        min_u64(limits->maxComputeWorkGroupInvocations, limits->maxComputeWorkGroupSize[0]);
    query_subgroups(physical, &v11, &v13);

    /* NVIDIA's own driver grants far more than its largest allocation, which Vulkan allows. */
    physical->max_buffer_bytes = v13.maxBufferSize;
    if (physical->driver != VK_DRIVER_ID_NVIDIA_PROPRIETARY)
        physical->max_buffer_bytes = min_u64(v13.maxBufferSize, v11.maxMemoryAllocationSize);

    /* ANV keeps an import's size in 32 bits, though it reports a limit of 4 GiB. */
    physical->max_import_bytes = physical->max_buffer_bytes;
    if (physical->driver == VK_DRIVER_ID_INTEL_OPEN_SOURCE_MESA)
        physical->max_import_bytes = min_u64(physical->max_buffer_bytes, UINT32_MAX);
}

/* Returns what the device lacks. Vulkan 1.3 itself promises every other feature that is used. */
static const char *query_device(struct physical_device *physical)
{
    VkPhysicalDeviceFeatures features;

    vkGetPhysicalDeviceProperties(physical->handle, &physical->properties);
    if (physical->properties.apiVersion < VK_API_VERSION_1_3)
        return "Vulkan 1.3";

    vkGetPhysicalDeviceFeatures(physical->handle, &features);
    if (!features.shaderInt64)
        return "64-bit integers in shaders";

    find_queues(physical);
    if (physical->compute.queue_count == 0)
        return "a compute queue with timestamps";

    vkGetPhysicalDeviceMemoryProperties(physical->handle, &physical->memory);
    for (uint32_t i = 0; i < physical->memory.memoryHeapCount; i++) {
        const VkMemoryHeap *heap = &physical->memory.memoryHeaps[i];

        if (heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
            physical->memory_bytes = max_u64(physical->memory_bytes, heap->size);
    }
    physical->uses_host_memory =
        physical->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ||
        physical->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    physical->imports_host_memory = imports_host_memory(physical->handle);
    physical->reports_statistics =
        has_extension(physical->handle, VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME);
    query_limits(physical);
    return NULL;
}

static bool enumerate(struct physical_devices *all_devices, struct error *error)
{
    const VkApplicationInfo application = {VK_TYPE(APPLICATION_INFO), .pApplicationName = "sortd",
                                           .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info = {VK_TYPE(INSTANCE_CREATE_INFO),
                                       .pApplicationInfo = &application};
    VkPhysicalDevice handles[MAX_PHYSICAL_DEVICES];
    VkInstance instance;

    if (volkInitialize() != VK_SUCCESS)
        return error_set(error, ERROR_UNSUPPORTED,
                         "the Vulkan loader, libvulkan.so.1, is not installed");
    if (!VK_TRY(error, vkCreateInstance, &info, NULL, &instance))
        return false;
    all_devices->instance = instance;

    /* volk has one set of pointers. These lead to the loader, which finds each device's driver. */
    volkLoadInstance(instance);

    all_devices->count = MAX_PHYSICAL_DEVICES;
    if (!VK_TRY(error, vkEnumeratePhysicalDevices, instance, &all_devices->count, handles))
        return false;
    for (uint32_t i = 0; i < all_devices->count; i++) {
        all_devices->all[i].handle = handles[i];
        all_devices->all[i].missing = query_device(&all_devices->all[i]);
    }
    return true;
}

struct physical_devices *physical_devices_new(struct error *error)
{
    struct physical_devices *all_devices = error_calloc(sizeof *all_devices, error);

    if (!all_devices)
        return NULL;
    all_devices->ref_count = 1;
    if (!enumerate(all_devices, error)) {
        physical_devices_free(all_devices);
        return NULL;
    }
    return all_devices;
}

struct physical_devices *physical_devices_ref(struct physical_devices *all_devices)
{
    all_devices->ref_count++;
    return all_devices;
}

void physical_devices_free(struct physical_devices *all_devices)
{
    if (!all_devices || --all_devices->ref_count > 0)
        return;
    if (all_devices->instance)
        vkDestroyInstance(all_devices->instance, NULL);
    free(all_devices);
}

static bool matches(const struct physical_device *physical, uint32_t index, const char *wanted)
{
    char *end;
    unsigned long number = strtoul(wanted, &end, 10);

    /* A larger number is a model, as in "4090". */
    if (end != wanted && *end == '\0' && number < MAX_PHYSICAL_DEVICES)
        return number == index;
    return strcasestr(physical->properties.deviceName, wanted) != NULL;
}

static bool is_better(const struct physical_device *a, const struct physical_device *b)
{
    if (!a->missing != !b->missing)
        return !a->missing;
    if (kind_of(a) != kind_of(b))
        return kind_of(a)->preference > kind_of(b)->preference;
    return a->memory_bytes > b->memory_bytes;
}

static bool is_software(const struct physical_device *physical)
{
    return physical->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
}

static bool check_usable(const struct physical_device *physical, bool allow_software,
                         enum error_code code, struct error *error)
{
    const char *name = physical->properties.deviceName;

    if (physical->missing)
        return error_set(error, code, "%s lacks %s", name, physical->missing);
    if (is_software(physical) && !allow_software)
        return error_set(error, code, "%s is a software device, which only --backend gpu uses",
                         name);
    return true;
}

const struct physical_device *physical_devices_choose(const struct physical_devices *all_devices,
                                                      const char *wanted, bool allow_software,
                                                      struct error *error)
{
    enum error_code code = wanted ? ERROR_INVALID : ERROR_UNSUPPORTED;
    const struct physical_device *best = NULL;

    for (uint32_t i = 0; i < all_devices->count; i++) {
        const struct physical_device *physical = &all_devices->all[i];

        if ((!wanted || matches(physical, i, wanted)) && (!best || is_better(physical, best)))
            best = physical;
    }

    if (!best && wanted)
        error_format(error, code, "no Vulkan device matches '%s'; see --list-devices", wanted);
    else if (!best)
        error_format(error, code, "there is no Vulkan device");
    else if (check_usable(best, allow_software, code, error))
        return best;
    return NULL;
}

const struct physical_device *physical_devices_at(const struct physical_devices *all_devices,
                                                  unsigned index, bool allow_software,
                                                  struct error *error)
{
    if (index >= all_devices->count)
        error_format(error, ERROR_INVALID, "there is no Vulkan device %u; see --list-devices",
                     index);
    else if (check_usable(&all_devices->all[index], allow_software, ERROR_INVALID, error))
        return &all_devices->all[index];
    return NULL;
}

unsigned physical_devices_rank(const struct physical_devices *all_devices, bool allow_software,
                               const struct physical_device *ranked[MAX_PHYSICAL_DEVICES],
                               struct error *error)
{
    const struct physical_device *best =
        physical_devices_choose(all_devices, NULL, allow_software, error);
    unsigned count = 0;

    for (uint32_t i = 0; best && i < all_devices->count; i++) {
        const struct physical_device *physical = &all_devices->all[i];

        if (physical->missing || is_software(physical) != is_software(best))
            continue;

        unsigned place = count++;
        for (; place > 0 && is_better(physical, ranked[place - 1]); place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = physical;
    }
    return count;
}

void physical_devices_print(const struct physical_devices *all_devices, FILE *stream)
{
    for (uint32_t i = 0; i < all_devices->count; i++) {
        const struct physical_device *physical = &all_devices->all[i];

        fprintf(stream, "%" PRIu32 ": %s (%s", i, physical->properties.deviceName,
                kind_of(physical)->name);
        if (physical->missing)
            fprintf(stream, "; unusable: it lacks %s)\n", physical->missing);
        else if (!physical->has_subgroups)
            fprintf(stream, ", %" PRIu64 " MiB, portable kernels only)\n",
                    physical->memory_bytes / MIB);
        else
            fprintf(stream, ", %" PRIu64 " MiB, subgroups of %" PRIu32 ")\n",
                    physical->memory_bytes / MIB, physical->subgroup_size);
    }
}

#include "daemon/gpu/device.h"

#include <stdlib.h>

#include "daemon/util.h"

/* Large jobs use the first compute queues, and small ones the rest if there are more. */
#define BULK_QUEUES 2

static VkDeviceQueueCreateInfo request_queues(struct queue_family family)
{
    static const float priorities[MAX_QUEUES] = {0, 0, 1, 1, 1, 1, 1, 1};

    return (VkDeviceQueueCreateInfo){
        VK_TYPE(DEVICE_QUEUE_CREATE_INFO),
        .queueFamilyIndex = family.index,
        .queueCount = min_u64(family.queue_count, MAX_QUEUES),
        .pQueuePriorities = priorities,
    };
}

static void queues_init(struct device_queues *queues, VkDevice device, struct queue_family family)
{
    queues->count = request_queues(family).queueCount;
    for (uint32_t i = 0; i < queues->count; i++) {
        queues->all[i] =
            (struct device_queue){.family = family.index, .lock = PTHREAD_MUTEX_INITIALIZER};
        vkGetDeviceQueue(device, family.index, i, &queues->all[i].handle);
    }
}

static struct export_support query_exports(const struct physical_device *physical)
{
    const VkPhysicalDeviceExternalBufferInfo buffer = {
        VK_TYPE(PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO),
        .usage = BUFFER_USAGE,
        .handleType = EXPORTED_MEMORY,
    };
    const VkSemaphoreTypeCreateInfo type = {VK_TYPE(SEMAPHORE_TYPE_CREATE_INFO),
                                            .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkPhysicalDeviceExternalSemaphoreInfo semaphore = {
        VK_TYPE(PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO),
        .pNext = &type,
        .handleType = EXPORTED_SEMAPHORE,
    };
    VkExternalBufferProperties of_buffer = {VK_TYPE(EXTERNAL_BUFFER_PROPERTIES)};
    VkExternalSemaphoreProperties of_semaphore = {VK_TYPE(EXTERNAL_SEMAPHORE_PROPERTIES)};

    vkGetPhysicalDeviceExternalBufferProperties(physical->handle, &buffer, &of_buffer);
    vkGetPhysicalDeviceExternalSemaphoreProperties(physical->handle, &semaphore, &of_semaphore);

    VkExternalMemoryFeatureFlags memory = of_buffer.externalMemoryProperties.externalMemoryFeatures;
    return (struct export_support){
        .memory = memory & VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT,
        .needs_dedicated = memory & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT,
        .timelines =
            of_semaphore.externalSemaphoreFeatures & VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT,
    };
}

static bool open_device(struct device *device, bool statistics, struct error *error)
{
    const struct physical_device *physical = device->physical;
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR executables = {
        VK_TYPE(PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR),
        .pipelineExecutableInfo = VK_TRUE,
    };
    VkPhysicalDeviceVulkan13Features v13 = {
        VK_TYPE(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES),
        .pNext = statistics ? &executables : NULL,
        .subgroupSizeControl = VK_TRUE,
        .computeFullSubgroups = VK_TRUE,
    };
    VkPhysicalDeviceVulkan12Features v12 = {
        VK_TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES),
        .pNext = &v13,
        .hostQueryReset = VK_TRUE,
        .timelineSemaphore = VK_TRUE,
        .bufferDeviceAddress = VK_TRUE,
        .vulkanMemoryModel = VK_TRUE,
        .vulkanMemoryModelDeviceScope = VK_TRUE,
    };
    const VkPhysicalDeviceFeatures features = {.shaderInt64 = VK_TRUE};
    const VkDeviceQueueCreateInfo queues[] = {request_queues(physical->compute),
                                              request_queues(physical->transfer)};
    const char *extensions[4];
    VkDeviceCreateInfo info = {
        VK_TYPE(DEVICE_CREATE_INFO),
        .pNext = &v12,
        .queueCreateInfoCount = physical->transfer.queue_count ? 2 : 1,
        .pQueueCreateInfos = queues,
        .ppEnabledExtensionNames = extensions,
        .pEnabledFeatures = &features,
    };

    if (physical->imports_host_memory)
        extensions[info.enabledExtensionCount++] = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;
    if (device->exports.memory)
        extensions[info.enabledExtensionCount++] = VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME;
    if (device->exports.timelines)
        extensions[info.enabledExtensionCount++] = VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME;
    if (statistics)
        extensions[info.enabledExtensionCount++] =
            VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
    return VK_TRY(error, vkCreateDevice, physical->handle, &info, NULL, &device->handle);
}

struct device *device_new(const struct physical_device *physical, bool statistics,
                          struct error *error)
{
    struct device *device = error_calloc(sizeof *device, error);

    if (!device)
        return NULL;
    device->physical = physical;
    device->exports = query_exports(physical);
    if (!open_device(device, statistics, error)) {
        free(device);
        return NULL;
    }
    queues_init(&device->compute, device->handle, physical->compute);
    queues_init(&device->transfer, device->handle, physical->transfer);
    return device;
}

void device_free(struct device *device)
{
    if (device)
        vkDestroyDevice(device->handle, NULL);
    free(device);
}

struct device_queue *device_queue(struct device *device, enum queue_role role, unsigned lane)
{
    struct device_queues *compute = &device->compute;

    if (role == QUEUE_QUICK && compute->count > BULK_QUEUES)
        return &compute->all[BULK_QUEUES + lane % (compute->count - BULK_QUEUES)];
    if (role == QUEUE_QUICK)
        return &compute->all[compute->count - 1];
    if (role == QUEUE_BULK || device->transfer.count == 0)
        return &compute->all[lane % min_u64(compute->count, BULK_QUEUES)];

    /*
     * The bus can upload and download at once, but a second queue in one direction gains nothing.
     */
    return &device->transfer.all[role == QUEUE_UPLOAD ? 0 : device->transfer.count - 1];
}

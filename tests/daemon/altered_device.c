/*
 * altered-sortd is the real daemon, linked so that its Vulkan device passes for an integrated GPU
 * with one queue and no known driver. These variables alter it further:
 *
 *   ALTERED_ALLOCATION_BYTES  the largest allocation that it reports. A larger one aborts
 *   ALTERED_ALLOCATIONS       the most allocations that it reports. One more aborts
 *   ALTERED_BROKEN_DEVICE     the device that does not open, counting the attempts from 0
 *   ALTERED_LOST_FROM         from this submission on, it runs nothing and still reports success,
 *                             as RADV can after a reset
 *   ALTERED_TIMEOUT_NS        the longest that it waits for a semaphore, whatever it is asked
 */
#include <err.h>
#include <stdlib.h>
#include <volk.h>

#include "daemon/util.h"
#include "tests/daemon/wrap.h"

static PFN_vkGetPhysicalDeviceProperties get_properties;
static PFN_vkGetPhysicalDeviceProperties2 get_properties2;
static PFN_vkGetPhysicalDeviceQueueFamilyProperties get_queue_families;
static PFN_vkCreateDevice create_device;
static PFN_vkAllocateMemory allocate_memory;
static PFN_vkFreeMemory free_memory;
static PFN_vkQueueSubmit queue_submit;
static PFN_vkWaitSemaphores wait_semaphores;

static uint64_t device_count;
static _Atomic uint64_t allocation_count;
static _Atomic uint64_t submission_count;

static uint64_t setting(const char *name)
{
    const char *text = getenv(name);

    return text ? strtoull(text, NULL, 10) : INT32_MAX;
}

static void altered_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties)
{
    get_properties(device, properties);
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    properties->limits.maxMemoryAllocationCount = setting("ALTERED_ALLOCATIONS");
}

static void altered_properties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties)
{
    get_properties2(device, properties);
    for (VkBaseOutStructure *next = properties->pNext; next; next = next->pNext) {
        if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES)
            ((VkPhysicalDeviceVulkan11Properties *)next)->maxMemoryAllocationSize =
                setting("ALTERED_ALLOCATION_BYTES");
        if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES)
            ((VkPhysicalDeviceVulkan12Properties *)next)->driverID = 0;
    }
}

static void altered_queue_families(VkPhysicalDevice device, uint32_t *count,
                                   VkQueueFamilyProperties *families)
{
    *count = 1;
    get_queue_families(device, count, families);
    families->queueCount = 1;
}

static VkResult altered_allocate(VkDevice device, const VkMemoryAllocateInfo *info,
                                 const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory)
{
    if (info->allocationSize > setting("ALTERED_ALLOCATION_BYTES") ||
        ++allocation_count > setting("ALTERED_ALLOCATIONS")) {
        warnx("an allocation passed the device's limits");
        abort();
    }

    VkResult result = allocate_memory(device, info, callbacks, memory);

    allocation_count -= result != VK_SUCCESS;
    return result;
}

static void altered_free(VkDevice device, VkDeviceMemory memory,
                         const VkAllocationCallbacks *callbacks)
{
    allocation_count -= memory != VK_NULL_HANDLE;
    free_memory(device, memory, callbacks);
}

static VkResult altered_submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos,
                               VkFence fence)
{
    VkSubmitInfo info = *infos;

    if (++submission_count >= setting("ALTERED_LOST_FROM"))
        info.commandBufferCount = 0;
    return queue_submit(queue, count, &info, fence);
}

static VkResult altered_wait(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout_ns)
{
    return wait_semaphores(device, info, min_u64(timeout_ns, setting("ALTERED_TIMEOUT_NS")));
}

static VkResult altered_create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                                      const VkAllocationCallbacks *callbacks, VkDevice *device)
{
    if (device_count++ == setting("ALTERED_BROKEN_DEVICE"))
        return VK_ERROR_INITIALIZATION_FAILED;
    return create_device(physical, info, callbacks, device);
}

#define REPLACE(function, original, replacement) \
    ((original) = (function), (function) = (replacement))

WRAP(void, volkLoadInstance, VkInstance instance)
{
    real_volkLoadInstance(instance);
    REPLACE(vkGetPhysicalDeviceProperties, get_properties, altered_properties);
    REPLACE(vkGetPhysicalDeviceProperties2, get_properties2, altered_properties2);
    REPLACE(vkGetPhysicalDeviceQueueFamilyProperties, get_queue_families, altered_queue_families);
    REPLACE(vkCreateDevice, create_device, altered_create_device);
    REPLACE(vkAllocateMemory, allocate_memory, altered_allocate);
    REPLACE(vkFreeMemory, free_memory, altered_free);
    REPLACE(vkQueueSubmit, queue_submit, altered_submit);
    REPLACE(vkWaitSemaphores, wait_semaphores, altered_wait);
}

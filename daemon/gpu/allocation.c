#include "daemon/gpu/allocation.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/util.h"

#define HOST_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT
#define COHERENT (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)

struct allocation_request {
    uint64_t size_bytes;
    VkMemoryPropertyFlags needed;
    VkMemoryPropertyFlags preferred;
    uint32_t allowed_types;                      /* one bit each */
    VkExternalMemoryHandleTypeFlags handle_type; /* 0 unless it is imported or exported */
    void *imported_pages;
    bool is_dedicated;
};

/* Drivers list their best types first. Returns -1 if there is none. */
static int find_type(const struct physical_device *physical, uint32_t allowed,
                     VkMemoryPropertyFlags flags)
{
    for (int i = 0; i < (int)physical->memory.memoryTypeCount; i++) {
        if ((allowed >> i & 1) && (physical->memory.memoryTypes[i].propertyFlags & flags) == flags)
            return i;
    }
    return -1;
}

static bool create_buffer(struct allocation *allocation, const struct physical_device *physical,
                          const struct allocation_request *request, struct error *error)
{
    bool is_concurrent = physical->transfer.queue_count && !allocation->is_exported;
    uint64_t max_bytes =
        request->imported_pages ? physical->max_import_bytes : physical->max_buffer_bytes;
    const uint32_t families[] = {physical->compute.index, physical->transfer.index};
    const VkExternalMemoryBufferCreateInfo external = {VK_TYPE(EXTERNAL_MEMORY_BUFFER_CREATE_INFO),
                                                       .handleTypes = request->handle_type};
    const VkBufferCreateInfo info = {
        VK_TYPE(BUFFER_CREATE_INFO),
        .pNext = request->handle_type ? &external : NULL,
        .size = request->size_bytes,
        .usage = BUFFER_USAGE,
        .sharingMode = is_concurrent ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = 2,
        .pQueueFamilyIndices = families,
    };
    VkBuffer buffer;

    if (request->size_bytes > max_bytes)
        return error_set(error, ERROR_NO_MEMORY, "the GPU's largest buffer is %" PRIu64 " MiB",
                         max_bytes / MIB);
    if (!VK_TRY(error, vkCreateBuffer, allocation->device->handle, &info, NULL, &buffer))
        return false;
    allocation->buffer = buffer;
    return true;
}

static bool allocate_memory(struct allocation *allocation, const struct allocation_request *request,
                            uint64_t size_bytes, struct error *error)
{
    const VkImportMemoryHostPointerInfoEXT imported = {
        VK_TYPE(IMPORT_MEMORY_HOST_POINTER_INFO_EXT),
        .handleType = HOST_HANDLE,
        .pHostPointer = request->imported_pages,
    };
    const VkMemoryDedicatedAllocateInfo dedicated = {VK_TYPE(MEMORY_DEDICATED_ALLOCATE_INFO),
                                                     .buffer = allocation->buffer};
    const VkExportMemoryAllocateInfo exported = {
        VK_TYPE(EXPORT_MEMORY_ALLOCATE_INFO),
        .pNext = request->is_dedicated ? &dedicated : NULL,
        .handleTypes = EXPORTED_MEMORY,
    };
    VkMemoryAllocateFlagsInfo flags = {VK_TYPE(MEMORY_ALLOCATE_FLAGS_INFO),
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo info = {
        VK_TYPE(MEMORY_ALLOCATE_INFO),
        .pNext = &flags,
        .allocationSize = size_bytes,
        .memoryTypeIndex = allocation->memory_type,
    };
    VkDeviceMemory memory;

    if (request->imported_pages)
        flags.pNext = &imported;
    else if (allocation->is_exported)
        flags.pNext = &exported;
    if (!VK_TRY(error, vkAllocateMemory, allocation->device->handle, &info, NULL, &memory))
        return false;
    allocation->memory = memory;
    return true;
}

static bool bind_memory(struct allocation *allocation, const struct physical_device *physical,
                        const struct allocation_request *request, struct error *error)
{
    VkMemoryRequirements needs;

    vkGetBufferMemoryRequirements(allocation->device->handle, allocation->buffer, &needs);
    uint32_t allowed = needs.memoryTypeBits & request->allowed_types;
    int type = find_type(physical, allowed, request->needed | request->preferred);
    if (type < 0)
        type = find_type(physical, allowed, request->needed);

    /* Padding is refused: an import has no pages for it, and an export's could not be zeroed. */
    if (type < 0 || (request->handle_type && needs.size > request->size_bytes))
        return error_set(error, ERROR_UNSUPPORTED, "the GPU has no suitable kind of memory");

    allocation->memory_type = type;
    return allocate_memory(allocation, request, needs.size, error) &&
           VK_TRY(error, vkBindBufferMemory, allocation->device->handle, allocation->buffer,
                  allocation->memory, 0);
}

/* An import can be staged instead, so imports leave half of the allocations to the rest. */
static bool count_allocation(struct device *device, const struct allocation_request *request,
                             struct error *error)
{
    uint32_t limit = device->physical->properties.limits.maxMemoryAllocationCount;

    return ++device->allocation_count <= (request->imported_pages ? limit / 2 : limit) ||
           error_set(error, ERROR_NO_MEMORY,
                     "too little GPU memory: the driver allows only %" PRIu32 " allocations",
                     limit);
}

static struct allocation *
allocation_new(struct device *device, const struct allocation_request *request, struct error *error)
{
    struct allocation *allocation = error_calloc(sizeof *allocation, error);

    if (!allocation)
        return NULL;
    allocation->device = device;
    allocation->size_bytes = request->size_bytes;
    allocation->is_exported = request->handle_type == EXPORTED_MEMORY;
    if (!count_allocation(device, request, error) ||
        !create_buffer(allocation, device->physical, request, error) ||
        !bind_memory(allocation, device->physical, request, error)) {
        allocation_free(allocation);
        return NULL;
    }

    const VkBufferDeviceAddressInfo info = {VK_TYPE(BUFFER_DEVICE_ADDRESS_INFO),
                                            .buffer = allocation->buffer};
    allocation->address = vkGetBufferDeviceAddress(allocation->device->handle, &info);
    return allocation;
}

struct allocation *allocation_new_local(struct device *device, uint64_t size_bytes,
                                        struct error *error)
{
    const struct allocation_request request = {
        .size_bytes = size_bytes,
        .needed = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
        .allowed_types = UINT32_MAX,
    };

    return allocation_new(device, &request, error);
}

struct allocation *allocation_new_exported(struct device *device, uint64_t size_bytes,
                                           struct error *error)
{
    const struct allocation_request request = {
        .size_bytes = size_bytes,
        .needed = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
        .allowed_types = UINT32_MAX,
        .handle_type = EXPORTED_MEMORY,
        .is_dedicated = device->exports.needs_dedicated,
    };

    return allocation_new(device, &request, error);
}

struct allocation *allocation_new_staging(struct device *device, uint64_t size_bytes,
                                          struct error *error)
{
    const struct allocation_request request = {
        .size_bytes = size_bytes,
        .needed = COHERENT,
        .preferred = VK_MEMORY_PROPERTY_HOST_CACHED_BIT, /* reading any other kind is very slow */
        .allowed_types = UINT32_MAX,
    };
    struct allocation *allocation = allocation_new(device, &request, error);

    if (allocation && !VK_TRY(error, vkMapMemory, allocation->device->handle, allocation->memory, 0,
                              size_bytes, 0, &allocation->host)) {
        allocation_free(allocation);
        return NULL;
    }
    return allocation;
}

struct allocation *allocation_import(struct device *device, void *pages, uint64_t size_bytes,
                                     struct error *error)
{
    VkMemoryHostPointerPropertiesEXT host = {VK_TYPE(MEMORY_HOST_POINTER_PROPERTIES_EXT)};

    if (!VK_TRY(error, vkGetMemoryHostPointerPropertiesEXT, device->handle, HOST_HANDLE, pages,
                &host))
        return NULL;

    const struct allocation_request request = {
        .size_bytes = size_bytes,
        .needed = COHERENT,
        .allowed_types = host.memoryTypeBits,
        .handle_type = HOST_HANDLE,
        .imported_pages = pages,
    };
    return allocation_new(device, &request, error);
}

void allocation_free(struct allocation *allocation)
{
    if (!allocation)
        return;
    vk_advance_epoch();
    vkDestroyBuffer(allocation->device->handle, allocation->buffer, NULL);
    vkFreeMemory(allocation->device->handle, allocation->memory, NULL);
    allocation->device->allocation_count--;
    free(allocation);
}

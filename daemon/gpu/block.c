#include "daemon/gpu/block.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/util.h"

#define HOST_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT
#define COHERENT (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)

struct recipe {
    uint64_t size_bytes;
    VkMemoryPropertyFlags needed;
    VkMemoryPropertyFlags preferred;
    uint32_t allowed_types; /* one bit each */
    void *imported_pages;
};

/* Drivers list their best types first. Returns -1 if there is none. */
static int find_type(const struct adapter *adapter, uint32_t allowed, VkMemoryPropertyFlags flags)
{
    for (int i = 0; i < (int)adapter->memory.memoryTypeCount; i++) {
        if ((allowed >> i & 1) && (adapter->memory.memoryTypes[i].propertyFlags & flags) == flags)
            return i;
    }
    return -1;
}

static bool create_buffer(struct block *block, const struct adapter *adapter,
                          const struct recipe *recipe, struct error *error)
{
    const uint32_t families[] = {adapter->compute.index, adapter->transfer.index};
    const VkExternalMemoryBufferCreateInfo external = {VK_TYPE(EXTERNAL_MEMORY_BUFFER_CREATE_INFO),
                                                       .handleTypes = HOST_HANDLE};
    const VkBufferCreateInfo info = {
        VK_TYPE(BUFFER_CREATE_INFO),
        .pNext = recipe->imported_pages ? &external : NULL,
        .size = recipe->size_bytes,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
                 VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
        .sharingMode =
            adapter->transfer.queue_count ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = 2,
        .pQueueFamilyIndices = families,
    };
    VkBuffer buffer;

    /* maxMemoryAllocationSize is not checked: it only warns, and NVIDIA grants far more. */
    if (recipe->size_bytes > adapter->max_buffer_bytes)
        return error_set(error, ERROR_NO_MEMORY, "the GPU's largest buffer is %" PRIu64 " MiB",
                         adapter->max_buffer_bytes / MIB);
    if (!VK_TRY(error, vkCreateBuffer, block->device, &info, NULL, &buffer))
        return false;
    block->buffer = buffer;
    return true;
}

static bool bind_memory(struct block *block, const struct adapter *adapter,
                        const struct recipe *recipe, struct error *error)
{
    VkMemoryRequirements needs;
    VkDeviceMemory memory;

    vkGetBufferMemoryRequirements(block->device, block->buffer, &needs);
    uint32_t allowed = needs.memoryTypeBits & recipe->allowed_types;
    int type = find_type(adapter, allowed, recipe->needed | recipe->preferred);
    if (type < 0)
        type = find_type(adapter, allowed, recipe->needed);
    if (type < 0 || (recipe->imported_pages && needs.size > recipe->size_bytes))
        return error_set(error, ERROR_UNSUPPORTED, "the GPU has no suitable kind of memory");

    const VkImportMemoryHostPointerInfoEXT import = {
        VK_TYPE(IMPORT_MEMORY_HOST_POINTER_INFO_EXT),
        .handleType = HOST_HANDLE,
        .pHostPointer = recipe->imported_pages,
    };
    const VkMemoryAllocateFlagsInfo flags = {
        VK_TYPE(MEMORY_ALLOCATE_FLAGS_INFO),
        .pNext = recipe->imported_pages ? &import : NULL,
        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT,
    };
    const VkMemoryAllocateInfo info = {
        VK_TYPE(MEMORY_ALLOCATE_INFO),
        .pNext = &flags,
        .allocationSize = needs.size,
        .memoryTypeIndex = type,
    };

    if (!VK_TRY(error, vkAllocateMemory, block->device, &info, NULL, &memory))
        return false;
    block->memory = memory;
    return VK_TRY(error, vkBindBufferMemory, block->device, block->buffer, memory, 0);
}

static struct block *block_new(const struct device *device, const struct recipe *recipe,
                               struct error *error)
{
    struct block *block = error_calloc(sizeof *block, error);

    if (!block)
        return NULL;
    block->device = device->handle;
    block->size_bytes = recipe->size_bytes;
    if (!create_buffer(block, device->adapter, recipe, error) ||
        !bind_memory(block, device->adapter, recipe, error)) {
        block_free(block);
        return NULL;
    }

    const VkBufferDeviceAddressInfo info = {VK_TYPE(BUFFER_DEVICE_ADDRESS_INFO),
                                            .buffer = block->buffer};
    block->address = vkGetBufferDeviceAddress(block->device, &info);
    return block;
}

struct block *block_new_local(const struct device *device, uint64_t size_bytes, struct error *error)
{
    const struct recipe recipe = {
        .size_bytes = size_bytes,
        .needed = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
        .allowed_types = UINT32_MAX,
    };

    return block_new(device, &recipe, error);
}

struct block *block_new_staging(const struct device *device, uint64_t size_bytes,
                                struct error *error)
{
    const struct recipe recipe = {
        .size_bytes = size_bytes,
        .needed = COHERENT,
        .preferred = VK_MEMORY_PROPERTY_HOST_CACHED_BIT, /* reading any other kind is very slow */
        .allowed_types = UINT32_MAX,
    };
    struct block *block = block_new(device, &recipe, error);

    if (block &&
        !VK_TRY(error, vkMapMemory, block->device, block->memory, 0, size_bytes, 0, &block->host)) {
        block_free(block);
        return NULL;
    }
    return block;
}

struct block *block_import(const struct device *device, void *pages, uint64_t size_bytes,
                           struct error *error)
{
    VkMemoryHostPointerPropertiesEXT host = {VK_TYPE(MEMORY_HOST_POINTER_PROPERTIES_EXT)};

    if (!VK_TRY(error, vkGetMemoryHostPointerPropertiesEXT, device->handle, HOST_HANDLE, pages,
                &host))
        return NULL;

    const struct recipe recipe = {
        .size_bytes = size_bytes,
        .needed = COHERENT,
        .allowed_types = host.memoryTypeBits,
        .imported_pages = pages,
    };
    return block_new(device, &recipe, error);
}

void block_free(struct block *block)
{
    if (!block)
        return;
    vkDestroyBuffer(block->device, block->buffer, NULL);
    vkFreeMemory(block->device, block->memory, NULL);
    free(block);
}

/* Vulkan, through volk, which opens the loader at run time. */
#pragma once

#include <volk.h>

#include "daemon/error.h"

#define VK_TYPE(name) .sType = VK_STRUCTURE_TYPE_##name

/* Fills in the error for a call that failed. */
void vk_explain(VkResult result, const char *call, struct error *error);

static inline bool vk_succeeded(VkResult result, const char *call, struct error *error)
{
    if (result < VK_SUCCESS)
        vk_explain(result, call, error);
    return result >= VK_SUCCESS;
}

/*
 * Destroying a buffer or a pipeline spoils the command buffers that use it, and a new one may get
 * its handle. So the epoch, which is never 0, is advanced first.
 */
uint64_t vk_epoch(void);
void vk_advance_epoch(void);

/* Makes a Vulkan call, and is true if it succeeded. Every call that can fail goes through here. */
#define VK_TRY(error, function, ...) vk_succeeded(function(__VA_ARGS__), #function, error)

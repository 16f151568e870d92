#define VOLK_IMPLEMENTATION
#include "daemon/gpu/vk.h"

#include "daemon/util.h"

static const struct {
    VkResult result;
    enum error_code code;
    const char *text;
} failures[] = {
    {VK_ERROR_OUT_OF_HOST_MEMORY, ERROR_NO_MEMORY, "out of host memory"},
    {VK_ERROR_OUT_OF_DEVICE_MEMORY, ERROR_NO_MEMORY, "out of GPU memory"},
    {VK_ERROR_TOO_MANY_OBJECTS, ERROR_NO_MEMORY, "too many GPU allocations"},
    {VK_ERROR_MEMORY_MAP_FAILED, ERROR_NO_MEMORY, "cannot map GPU memory"},
    {VK_ERROR_DEVICE_LOST, ERROR_DEVICE_LOST, "the GPU was lost"},
    {VK_ERROR_INCOMPATIBLE_DRIVER, ERROR_UNSUPPORTED, "no Vulkan driver is installed"},
    {VK_ERROR_INITIALIZATION_FAILED, ERROR_UNSUPPORTED, "the Vulkan driver did not start"},
};

void vk_explain(VkResult result, const char *call, struct error *error)
{
    for (size_t i = 0; i < ARRAY_LENGTH(failures); i++) {
        if (failures[i].result == result) {
            error_format(error, failures[i].code, "%s (%s)", failures[i].text, call);
            return;
        }
    }
    error_format(error, ERROR_FAILED, "%s failed with Vulkan error %d", call, result);
}

static _Atomic uint64_t epoch = 1;

uint64_t vk_epoch(void)
{
    return epoch;
}

void vk_advance_epoch(void)
{
    epoch++;
}

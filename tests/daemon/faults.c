/* The linker's --wrap sends the daemon's own calls here, and not those of its libraries. */
#include "tests/daemon/faults.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <protobuf-c/protobuf-c.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>
#include <volk.h>

#include "daemon/util.h"
#include "tests/daemon/wrap.h"

#define STRIKES(kind) strikes(kind, __builtin_return_address(0))

static struct faults *faults;
static _Atomic int64_t mapped_bytes;
static _Atomic int64_t vulkan_objects;
static _Atomic bool device_lost;

static bool strikes(enum fault_kind kind, const void *site)
{
    if (!faults || !(faults->kinds & kind) || --faults->countdown != 0)
        return false;
    faults->last_site = (uintptr_t)site;
    errno = ENOMEM;
    return true;
}

/* The system ---------------------------------------------------------------------------------- */

WRAP(void *, malloc, size_t size)
{
    return STRIKES(FAULT_SYSTEM) ? NULL : real_malloc(size);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return STRIKES(FAULT_SYSTEM) ? NULL : real_calloc(count, size);
}

WRAP(void *, reallocarray, void *old, size_t count, size_t size)
{
    return STRIKES(FAULT_SYSTEM) ? NULL : real_reallocarray(old, count, size);
}

WRAP(void *, mmap, void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (STRIKES(FAULT_SYSTEM))
        return MAP_FAILED;

    void *memory = real_mmap(address, size, protection, flags, fd, offset);

    if (memory != MAP_FAILED)
        mapped_bytes += (int64_t)round_up(size, getpagesize());
    return memory;
}

WRAP(int, munmap, void *address, size_t size)
{
    mapped_bytes -= (int64_t)round_up(size, getpagesize());
    return real_munmap(address, size);
}

WRAP(ssize_t, sendmsg, int fd, const struct msghdr *message, int flags)
{
    return STRIKES(FAULT_SYSTEM) ? -1 : real_sendmsg(fd, message, flags);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*start)(void *), void *argument)
{
    return STRIKES(FAULT_SYSTEM) ? EAGAIN
                                 : real_pthread_create(thread, attributes, start, argument);
}

static void *allocate_field(void *context, size_t size)
{
    (void)context;
    return wrapped_malloc(size);
}

static void free_field(void *context, void *field)
{
    (void)context;
    free(field);
}

WRAP(ProtobufCMessage *, protobuf_c_message_unpack, const ProtobufCMessageDescriptor *descriptor,
     const ProtobufCAllocator *allocator, size_t size, const uint8_t *bytes)
{
    ProtobufCAllocator failing = {.alloc = allocate_field, .free = free_field};

    (void)allocator;
    return real_protobuf_c_message_unpack(descriptor, &failing, size, bytes);
}

/* Vulkan -------------------------------------------------------------------------------------- */

#define MAKER(X, name, Info, Handle)                                                            \
    X(name, 1,                                                                                  \
      (VkDevice device, const Info *info, const VkAllocationCallbacks *callbacks, Handle made), \
      (device, info, callbacks, made))

/* Each with the objects that it makes, its parameters and its arguments. */
#define FALLIBLE(X)                                                                               \
    MAKER(X, vkAllocateMemory, VkMemoryAllocateInfo, VkDeviceMemory *)                            \
    MAKER(X, vkCreateBuffer, VkBufferCreateInfo, VkBuffer *)                                      \
    MAKER(X, vkCreateCommandPool, VkCommandPoolCreateInfo, VkCommandPool *)                       \
    MAKER(X, vkCreatePipelineLayout, VkPipelineLayoutCreateInfo, VkPipelineLayout *)              \
    MAKER(X, vkCreateQueryPool, VkQueryPoolCreateInfo, VkQueryPool *)                             \
    MAKER(X, vkCreateSemaphore, VkSemaphoreCreateInfo, VkSemaphore *)                             \
    MAKER(X, vkCreateShaderModule, VkShaderModuleCreateInfo, VkShaderModule *)                    \
    X(vkCreateComputePipelines, count,                                                            \
      (VkDevice device, VkPipelineCache cache, uint32_t count,                                    \
       const VkComputePipelineCreateInfo *infos, const VkAllocationCallbacks *callbacks,          \
       VkPipeline *made),                                                                         \
      (device, cache, count, infos, callbacks, made))                                             \
    X(vkAllocateCommandBuffers, 0,                                                                \
      (VkDevice device, const VkCommandBufferAllocateInfo *info, VkCommandBuffer *made),          \
      (device, info, made))                                                                       \
    X(vkBindBufferMemory, 0,                                                                      \
      (VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset),             \
      (device, buffer, memory, offset))                                                           \
    X(vkMapMemory, 0,                                                                             \
      (VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,            \
       VkMemoryMapFlags flags, void **host),                                                      \
      (device, memory, offset, size, flags, host))                                                \
    X(vkGetMemoryHostPointerPropertiesEXT, 0,                                                     \
      (VkDevice device, VkExternalMemoryHandleTypeFlagBits type, const void *host,                \
       VkMemoryHostPointerPropertiesEXT *properties),                                             \
      (device, type, host, properties))                                                           \
    X(vkGetMemoryFdKHR, 0, (VkDevice device, const VkMemoryGetFdInfoKHR *info, int *fd),          \
      (device, info, fd))                                                                         \
    X(vkGetSemaphoreFdKHR, 0, (VkDevice device, const VkSemaphoreGetFdInfoKHR *info, int *fd),    \
      (device, info, fd))                                                                         \
    X(vkSignalSemaphore, 0, (VkDevice device, const VkSemaphoreSignalInfo *info), (device, info)) \
    X(vkResetCommandBuffer, 0, (VkCommandBuffer commands, VkCommandBufferResetFlags flags),       \
      (commands, flags))                                                                          \
    X(vkBeginCommandBuffer, 0, (VkCommandBuffer commands, const VkCommandBufferBeginInfo *info),  \
      (commands, info))                                                                           \
    X(vkEndCommandBuffer, 0, (VkCommandBuffer commands), (commands))

/* These can report a lost device too. A wait still waits, so that the real one comes to rest. */
#define LOSING(X)                                                                                  \
    X(vkQueueSubmit, (VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence),    \
      (queue, count, infos, fence), false)                                                         \
    X(vkWaitSemaphores, (VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout_ns),   \
      (device, info, timeout_ns), true)                                                            \
    X(vkGetQueryPoolResults,                                                                       \
      (VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, size_t size, void *data, \
       VkDeviceSize stride, VkQueryResultFlags flags),                                             \
      (device, pool, first, count, size, data, stride, flags), false)

#define DESTROYERS(X)                            \
    X(vkFreeMemory, VkDeviceMemory)              \
    X(vkDestroyBuffer, VkBuffer)                 \
    X(vkDestroyCommandPool, VkCommandPool)       \
    X(vkDestroyPipeline, VkPipeline)             \
    X(vkDestroyPipelineLayout, VkPipelineLayout) \
    X(vkDestroyQueryPool, VkQueryPool)           \
    X(vkDestroySemaphore, VkSemaphore)           \
    X(vkDestroyShaderModule, VkShaderModule)

/* NOLINTBEGIN(bugprone-macro-parentheses): these take lists that bring their own. */
#define DEFINE_FALLIBLE(name, object_count, parameters, arguments)                         \
    static PFN_##name real_##name;                                                         \
    static VkResult hooked_##name parameters                                               \
    {                                                                                      \
        VkResult result =                                                                  \
            STRIKES(FAULT_VULKAN) ? VK_ERROR_OUT_OF_DEVICE_MEMORY : real_##name arguments; \
                                                                                           \
        vulkan_objects += result == VK_SUCCESS ? (object_count) : 0;                       \
        return result;                                                                     \
    }

#define DEFINE_LOSING(name, parameters, arguments, runs_when_lost) \
    static PFN_##name real_##name;                                 \
    static VkResult hooked_##name parameters                       \
    {                                                              \
        if (STRIKES(FAULT_VULKAN))                                 \
            return VK_ERROR_OUT_OF_HOST_MEMORY;                    \
        if (STRIKES(FAULT_DEVICE_LOSS))                            \
            device_lost = true;                                    \
        if (!device_lost)                                          \
            return real_##name arguments;                          \
        if (runs_when_lost)                                        \
            real_##name arguments;                                 \
        return VK_ERROR_DEVICE_LOST;                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define DEFINE_DESTROYER(name, Handle)                                \
    static PFN_##name real_##name;                                    \
    static void hooked_##name(VkDevice device, Handle handle,         \
                              const VkAllocationCallbacks *callbacks) \
    {                                                                 \
        vulkan_objects -= handle != VK_NULL_HANDLE;                   \
        real_##name(device, handle, callbacks);                       \
    }

FALLIBLE(DEFINE_FALLIBLE)
LOSING(DEFINE_LOSING)
DESTROYERS(DEFINE_DESTROYER)

static PFN_vkGetSemaphoreCounterValue real_vkGetSemaphoreCounterValue;

/* The daemon polls this as often as time allows, so each poll outlasts that, to keep the count. */
static VkResult hooked_vkGetSemaphoreCounterValue(VkDevice device, VkSemaphore semaphore,
                                                  uint64_t *value)
{
    if (STRIKES(FAULT_VULKAN))
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    usleep(1000);
    return real_vkGetSemaphoreCounterValue(device, semaphore, value);
}

#define HOOK(name, ...) \
    real_##name = name; \
    (name) = hooked_##name;

WRAP(void, volkLoadInstance, VkInstance instance)
{
    real_volkLoadInstance(instance);
    FALLIBLE(HOOK)
    LOSING(HOOK)
    DESTROYERS(HOOK)
    HOOK(vkGetSemaphoreCounterValue, )
}

/* The process --------------------------------------------------------------------------------- */

__attribute__((constructor)) static void open_faults(void)
{
    const char *path = getenv("SORTD_FAULTS");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

    faults = real_mmap(NULL, sizeof *faults, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (faults == MAP_FAILED)
        err(EXIT_FAILURE, "$SORTD_FAULTS");
    close(fd);
}

__attribute__((destructor)) static void check_for_leaks(void)
{
    if (mapped_bytes == 0 && vulkan_objects == 0)
        return;
    warnx("%jd mapped bytes and %jd Vulkan objects leaked", (intmax_t)mapped_bytes,
          (intmax_t)vulkan_objects);
    _exit(FAULTS_LEAKED);
}

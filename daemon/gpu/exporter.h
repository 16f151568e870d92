/* The sharing interface over Vulkan's opaque descriptors. */
#pragma once

#include "daemon/gpu/device.h"
#include "daemon/sharing.h"

struct exporter {
    struct sharing sharing;
    const struct device *device;

    /* A private timeline that every sleep waits for too, since a driver's wait has no other end. */
    VkSemaphore alarm;
    _Atomic uint64_t rings;
    uint64_t rings_heard;
};

/* The exporter starts zeroed. */
bool exporter_init(struct exporter *exporter, const struct device *device, struct error *error);
void exporter_deinit(struct exporter *exporter);

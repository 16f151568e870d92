/* The open Vulkan device and its queues, shared by every lane. Only the queues change. */
#pragma once

#include <pthread.h>

#include "daemon/gpu/adapter.h"

#define MAX_QUEUES 8

struct queue {
    VkQueue handle;
    uint32_t family;
    pthread_mutex_t lock; /* held while submitting */
};

struct queues {
    struct queue all[MAX_QUEUES];
    uint32_t count;
};

enum queue_role {
    QUEUE_QUICK, /* compute, for small jobs, ahead of the bulk queues where the driver allows */
    QUEUE_BULK,
    QUEUE_UPLOAD,
    QUEUE_DOWNLOAD,
};

struct device {
    const struct adapter *adapter;
    VkDevice handle;
    struct queues compute;
    struct queues transfer;
};

/* With `statistics`, the driver can be asked what it made of each kernel. */
struct device *device_new(const struct adapter *adapter, bool statistics, struct error *error);
void device_free(struct device *device);

/* The queue that a lane uses in this role. Roles and lanes share queues where there are too few. */
struct queue *device_queue(struct device *device, enum queue_role role, unsigned lane);

#include "tests/daemon/mock_sharing.h"

#include <stdatomic.h>

#include "daemon/backend.h"
#include "daemon/util.h"
#include "tests/daemon/shared_counter.h"

enum {
    POLL_US = 200
};

static struct mock_sharing {
    struct sharing sharing;
    atomic_bool is_woken;
} mocks[MAX_DEVICES];

static struct mock_sharing *mock_of(struct sharing *sharing)
{
    return CONTAINER_OF(sharing, struct mock_sharing, sharing);
}

static struct shared_counter *shared_counter_of(struct timeline *timeline)
{
    return (struct shared_counter *)timeline;
}

/* The descriptor leads nowhere. */
static bool export_buffer(struct sharing *sharing, const struct buffer *buffer,
                          struct handout *handout, struct error *error)
{
    (void)sharing, (void)error;
    *handout =
        (struct handout){.fd = shared_counter_create(), .allocation_bytes = buffer->size_bytes};
    return true;
}

static struct timeline *timeline_new(struct sharing *sharing, struct handout *handout,
                                     struct error *error)
{
    (void)sharing, (void)error;
    *handout = (struct handout){.fd = shared_counter_create()};
    return (struct timeline *)shared_counter_map(handout->fd);
}

static void timeline_free(struct sharing *sharing, struct timeline *timeline)
{
    (void)sharing;
    shared_counter_unmap(shared_counter_of(timeline));
}

static bool timeline_read(struct sharing *sharing, struct timeline *timeline, uint64_t *value,
                          struct error *error)
{
    struct shared_counter *counter = shared_counter_of(timeline);

    (void)sharing;
    *value = counter->value;
    counter->read_count++;
    return !counter->is_lost || error_set(error, ERROR_DEVICE_LOST, "the device is lost");
}

static bool timeline_raise(struct sharing *sharing, struct timeline *timeline, uint64_t value,
                           struct error *error)
{
    uint64_t reached;

    if (!timeline_read(sharing, timeline, &reached, error))
        return false;
    if (reached < value)
        shared_counter_of(timeline)->value = value;
    return true;
}

static bool is_any_reached(const struct milestone *milestones, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct shared_counter *counter = shared_counter_of(milestones[i].timeline);

        if (counter->value >= milestones[i].value || counter->is_lost)
            return true;
    }
    return false;
}

static bool mock_sleep(struct sharing *sharing, const struct milestone *milestones, size_t count,
                       struct error *error)
{
    (void)error;
    while (!atomic_exchange(&mock_of(sharing)->is_woken, false) &&
           !is_any_reached(milestones, count))
        usleep(POLL_US);
    return true;
}

static void mock_wake(struct sharing *sharing)
{
    mock_of(sharing)->is_woken = true;
}

static const struct sharing_ops mock_ops = {
    .export_buffer = export_buffer,
    .timeline_new = timeline_new,
    .timeline_free = timeline_free,
    .timeline_read = timeline_read,
    .timeline_raise = timeline_raise,
    .sleep = mock_sleep,
    .wake = mock_wake,
};

struct sharing *mock_sharing(unsigned index)
{
    mocks[index].sharing = (struct sharing){&mock_ops, .has_buffers = true, .has_timelines = true,
                                            .device_uuid = {(uint8_t)(index + 1)}};
    return &mocks[index].sharing;
}

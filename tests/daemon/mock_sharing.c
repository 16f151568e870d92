#include "tests/daemon/mock_sharing.h"

#include <stdatomic.h>

#include "tests/daemon/dial.h"

enum {
    POLL_US = 200
};

static atomic_bool is_woken;

static struct dial *dial_of(struct timeline *timeline)
{
    return (struct dial *)timeline;
}

/* The descriptor leads nowhere. */
static bool export_buffer(struct sharing *sharing, const struct buffer *buffer,
                          struct handout *handout, struct error *error)
{
    (void)sharing, (void)error;
    *handout = (struct handout){.fd = dial_create(), .allocation_bytes = buffer->size_bytes};
    return true;
}

static struct timeline *timeline_new(struct sharing *sharing, struct handout *handout,
                                     struct error *error)
{
    (void)sharing, (void)error;
    *handout = (struct handout){.fd = dial_create()};
    return (struct timeline *)dial_map(handout->fd);
}

static void timeline_free(struct sharing *sharing, struct timeline *timeline)
{
    (void)sharing;
    dial_unmap(dial_of(timeline));
}

static bool timeline_read(struct sharing *sharing, struct timeline *timeline, uint64_t *value,
                          struct error *error)
{
    struct dial *dial = dial_of(timeline);

    (void)sharing;
    *value = dial->value;
    dial->read_count++;
    return !dial->is_lost || error_set(error, ERROR_DEVICE_LOST, "the device is lost");
}

static bool timeline_raise(struct sharing *sharing, struct timeline *timeline, uint64_t value,
                           struct error *error)
{
    uint64_t reached;

    if (!timeline_read(sharing, timeline, &reached, error))
        return false;
    if (reached < value)
        dial_of(timeline)->value = value;
    return true;
}

static bool is_any_reached(const struct milestone *milestones, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct dial *dial = dial_of(milestones[i].timeline);

        if (dial->value >= milestones[i].value || dial->is_lost)
            return true;
    }
    return false;
}

static bool mock_sleep(struct sharing *sharing, const struct milestone *milestones, size_t count,
                       struct error *error)
{
    (void)sharing, (void)error;
    while (!atomic_exchange(&is_woken, false) && !is_any_reached(milestones, count))
        usleep(POLL_US);
    return true;
}

static void mock_wake(struct sharing *sharing)
{
    (void)sharing;
    is_woken = true;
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

struct sharing mock_sharing = {.ops = &mock_ops, .has_buffers = true, .has_timelines = true};

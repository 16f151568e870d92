#include "daemon/server/placement.h"

/* The device that the client chose, else the one that holds what was placed for it, else any. */
static unsigned required_device(const struct session *session, unsigned chosen)
{
    return chosen == ANY_DEVICE && session->handles.placed_count ? session->placed_device : chosen;
}

static unsigned device_to_export_from(const struct session *session, unsigned chosen)
{
    unsigned device = required_device(session, chosen);

    return device == ANY_DEVICE ? 0 : device;
}

/* Follows the adding of a handle that lies on `device`. */
static void note_placed(struct session *session, unsigned chosen, unsigned device)
{
    if (chosen != ANY_DEVICE)
        return;
    session->placed_device = device;
    handle_table_mark_placed(&session->handles);
}

/* Tries the devices from the least busy up, while they lack room. */
static struct buffer *allocate_anywhere(struct session *session, uint64_t size_bytes,
                                        struct error *error)
{
    struct server_state *state = session->state;

    for (uint32_t tried = 0;;) {
        unsigned device = scheduler_expect(state->scheduler, &session->sched, size_bytes, tried);
        if (device == ANY_DEVICE)
            return NULL;

        struct buffer *buffer =
            store_allocate(state->store, session->user, device, size_bytes, error);
        if (buffer)
            return buffer;

        bool lacks_room = error->code == ERROR_NO_MEMORY || error->code == ERROR_LIMIT;
        tried |= lacks_room ? UINT32_C(1) << device : UINT32_MAX;
    }
}

struct buffer *place_buffer(struct session *session, unsigned chosen, uint64_t size_bytes,
                            uint64_t *id, struct error *error)
{
    unsigned device = required_device(session, chosen);

    if (!handle_table_make_room(&session->handles, error))
        return NULL;

    struct buffer *buffer =
        device == ANY_DEVICE
            ? allocate_anywhere(session, size_bytes, error)
            : store_allocate(session->state->store, session->user, device, size_bytes, error);
    if (handle_table_add(&session->handles, HANDLE_BUFFER, buffer, id))
        note_placed(session, chosen, buffer->backend);
    return buffer;
}

struct buffer *place_export(struct session *session, unsigned chosen, uint64_t size_bytes,
                            struct handout *handout, uint64_t *id, struct error *error)
{
    unsigned device = device_to_export_from(session, chosen);

    if (!handle_table_make_room(&session->handles, error))
        return NULL;

    struct buffer *buffer =
        store_export(session->state->store, session->user, device, size_bytes, handout, error);
    if (handle_table_add(&session->handles, HANDLE_BUFFER, buffer, id))
        note_placed(session, chosen, device);
    return buffer;
}

struct semaphore *place_semaphore(struct session *session, unsigned chosen, struct handout *handout,
                                  uint64_t *id, struct error *error)
{
    unsigned device = device_to_export_from(session, chosen);

    if (!handle_table_make_room(&session->handles, error))
        return NULL;

    struct semaphore *semaphore =
        semaphore_new(&session->state->backends, device, session->user, handout, error);
    if (handle_table_add(&session->handles, HANDLE_SEMAPHORE, semaphore, id))
        note_placed(session, chosen, device);
    return semaphore;
}

struct reservation *place_reservation(struct session *session, unsigned chosen,
                                      const struct job *largest, uint64_t *id, struct error *error)
{
    struct server_state *state = session->state;
    struct reservation *reservation = NULL;
    unsigned device = chosen;
    struct route route;

    if (!handle_table_make_room(&session->handles, error))
        return NULL;
    if (device == ANY_DEVICE && job_is_in_host_memory(largest))
        device = scheduler_expect(state->scheduler, &session->sched, largest->keys.size_bytes, 0);
    if (route_job(&state->backends, &(struct loads){0}, device, largest, &route, error))
        reservation =
            reservation_new(state->store, session->user, &state->backends, largest, route, error);
    if (!handle_table_add(&session->handles, HANDLE_RESERVATION, reservation, id))
        scheduler_expect_nothing(state->scheduler, &session->sched);
    return reservation;
}

bool place_release(struct session *session, uint64_t id, struct error *error)
{
    bool is_released = handle_table_release(&session->handles, id, error);

    if (session->handles.placed_count == 0)
        scheduler_expect_nothing(session->state->scheduler, &session->sched);
    return is_released;
}

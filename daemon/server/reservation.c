#include "daemon/server/reservation.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/util.h"

/* Something about a job that its plan depends on. Its name is the two strings joined. */
struct job_property {
    const char *prefix;
    const char *name;
    uint64_t value;
    bool may_be_lower;
};

struct job_properties {
    struct job_property all[PROPERTY_COUNT];
};

/*
 * The kind of buffer that an array is in, and whether it is sorted in place. A back end may use
 * some kinds of output as scratch, and must copy some kinds of input.
 */
static uint64_t placement(const struct job *job, enum array_role role)
{
    const struct array *array = &job->arrays[role];
    bool is_in_place =
        array_traits[role].is_output && array_same(array, &job->arrays[array_traits[role].input]);

    return array->buffer ? 2 * (array->buffer->kind + UINT64_C(1)) + is_in_place : 0;
}

static struct job_properties properties_of(const struct job *job)
{
    uint64_t offset_count = job->segments.size_bytes / sizeof(uint64_t);
    struct job_properties properties;
    struct job_property *next = properties.all;

    *next++ = (struct job_property){"", "key type", job->key_type, false};
    *next++ = (struct job_property){"", "algorithm", job->algorithm, false};
    *next++ =
        (struct job_property){"", "bit range", (uint64_t)job->bit_high << 32 | job->bit_low, false};
    *next++ = (struct job_property){"", "payload size", job->value_size_bytes, false};
    *next++ = (struct job_property){"", "use of top", job->is_top, false};
    *next++ =
        (struct job_property){"", "use of indices_in_segment", job->indices_in_segment, false};
    for (enum array_role role = 0; role < JOB_ARRAY_COUNT; role++)
        *next++ = (struct job_property){"kind of place for ", array_traits[role].name,
                                        placement(job, role), false};
    *next++ = (struct job_property){"", "count", job->count, true};
    *next++ = (struct job_property){"", "top count", job->top_count, true};
    *next = (struct job_property){"", "segment count", offset_count - (offset_count > 0), true};
    return properties;
}

static struct buffer *allocate_scratch(struct buffer_store *store, struct user *user,
                                       const struct backends *backends, unsigned index,
                                       const struct job *largest, struct error *error)
{
    struct backend *backend = backends->list[index];
    uint64_t size_bytes;

    if (!backend->ops->prepare(backend, largest, &size_bytes, error))
        return NULL;

    /* So that the size which the client is told is the one that it is charged. */
    size_bytes = backend_footprint(backend, max_u64(size_bytes, 1));
    return store_allocate(store, user, index, size_bytes, error);
}

struct reservation *reservation_new(struct buffer_store *store, struct user *user,
                                    const struct backends *backends, const struct job *largest,
                                    struct route route, struct error *error)
{
    struct job_properties properties = properties_of(largest);
    struct reservation *reservation = error_calloc(sizeof *reservation, error);
    if (!reservation)
        return NULL;

    reservation->backend = route.backend;
    reservation->scratch = allocate_scratch(store, user, backends, route.backend, largest, error);
    if (!reservation->scratch && error_allows_cpu(error) && route.has_fallback) {
        reservation->backend = route.fallback;
        reservation->scratch =
            allocate_scratch(store, user, backends, route.fallback, largest, error);
    }
    if (!reservation->scratch) {
        free(reservation);
        return NULL;
    }

    reservation->count = largest->count;
    reservation->top_count = largest->top_count;
    for (size_t i = 0; i < PROPERTY_COUNT; i++)
        reservation->properties[i] = properties.all[i].value;
    return reservation;
}

void reservation_free(struct reservation *reservation)
{
    buffer_unref(reservation->scratch);
    free(reservation);
}

static bool check_property(const struct job_property *property, uint64_t reserved,
                           struct error *error)
{
    if (property->may_be_lower && property->value > reserved)
        return error_set(error, ERROR_INVALID,
                         "the job's %s is %" PRIu64 ", and the reservation is for %" PRIu64
                         " at most",
                         property->name, property->value, reserved);
    if (!property->may_be_lower && property->value != reserved)
        return error_set(error, ERROR_INVALID, "the job differs from the reserved one in its %s%s",
                         property->prefix, property->name);
    return true;
}

bool reservation_apply(const struct reservation *reservation, const struct backends *backends,
                       struct job *job, struct route *route, struct error *error)
{
    struct backend *backend = backends->list[reservation->backend];
    struct job_properties properties = properties_of(job);
    unsigned device = reservation->backend;

    for (size_t i = 0; i < PROPERTY_COUNT; i++)
        if (!check_property(&properties.all[i], reservation->properties[i], error))
            return false;
    if (!job_find_device(job, &device, error))
        return false;
    if (device != reservation->backend)
        return error_set(error, ERROR_INVALID,
                         "the job's buffers are on device %u, and the reservation is on device %u",
                         device, reservation->backend);

    job->scratch = (struct array){reservation->scratch, 0, reservation->scratch->size_bytes};
    job->reserved_count = reservation->count;
    job->reserved_top_count = reservation->top_count;
    *route = (struct route){.backend = reservation->backend};
    return backend->ops->accepts(backend, job, error);
}
